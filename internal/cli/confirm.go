package cli

import (
	"bufio"
	"context"
	"fmt"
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
	_, _ = fmt.Fprintf(a.Err, "%s [y/N] ", inert.Line(question))
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.In).ReadString('\n') // the end of input means no
		typed <- line
	}()
	var line string
	select {
	case line = <-typed:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(line, "\n") {
		a.Notef("")
	} else if answer := strings.ToLower(strings.TrimSpace(line)); answer == "y" || answer == "yes" {
		return nil
	}
	a.Notef("Nothing was changed.")
	return ErrReported
}
