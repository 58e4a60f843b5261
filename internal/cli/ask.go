package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
)

// keyboard reads typed lines. A read cannot be interrupted, so one that was given up serves the next prompt.
type keyboard struct {
	reader  *bufio.Reader
	pending chan typedLine
}

type typedLine struct {
	text string
	err  error
}

// Ask shows a prompt and returns the next line, trimmed. It fails when ctx ends, and
// with io.EOF at the end of the input. Calls must not overlap.
func (a *App) Ask(ctx context.Context, prompt string) (string, error) {
	k := &a.keyboard
	if k.reader == nil {
		k.reader = bufio.NewReader(a.In)
	}
	if k.pending == nil || len(k.pending) > 0 { // a line typed with no prompt on the screen answers nothing
		pending := make(chan typedLine, 1)
		k.pending = pending
		go func() {
			text, err := k.reader.ReadString('\n')
			pending <- typedLine{text, err}
		}()
	}
	_, _ = fmt.Fprint(a.Err, inert.Text(prompt))
	var line typedLine
	select {
	case line = <-k.pending:
		k.pending = nil
	case <-ctx.Done():
		line.err = fault.New(fault.Cancelled, "cancelled").WithRan(fault.RanNo)
	}
	if line.err != nil {
		a.Notef("")
		return "", line.err
	}
	return strings.TrimSpace(line.text), nil
}

// choose asks until one of the words, or its first letter, is typed. There is no default, so a stray Enter decides nothing.
func (a *App) choose(ctx context.Context, question string, words ...string) (string, error) {
	shown := make([]string, len(words))
	for i, word := range words {
		shown[i] = "[" + word[:1] + "]" + word[1:]
	}
	for {
		line, err := a.Ask(ctx, question+" "+strings.Join(shown, ", ")+": ")
		if err != nil {
			return "", err
		}
		for _, word := range words {
			if strings.EqualFold(line, word) || strings.EqualFold(line, word[:1]) {
				return word, nil
			}
		}
	}
}
