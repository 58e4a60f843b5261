package cli

import (
	"context"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
)

// Confirm asks a question that has the default no, and returns nil for yes. Where
// nobody can be asked, the error names the flag that answers, such as "--force".
func (a *App) Confirm(ctx context.Context, question, flag string) error {
	if !a.Interactive() {
		return fault.New(fault.Usage, "nobody can be asked: %s", question).WithHint("pass %s, or run the command in a terminal", flag)
	}
	line, _ := a.Ask(ctx, inert.Line(question)+" [y/N] ") // Ctrl-C and the end of input mean no
	if strings.EqualFold(line, "y") || strings.EqualFold(line, "yes") {
		return nil
	}
	a.Notef("Nothing was changed.")
	return ErrReported
}
