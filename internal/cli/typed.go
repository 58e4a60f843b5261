package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/muesli/cancelreader"
	"golang.org/x/term"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/secret"
)

// errInterrupted is Ctrl-C or Ctrl-D at a prompt.
var errInterrupted = errors.New("interrupted")

// ReadSecret returns a credential, from a hidden prompt or from standard input.
// None is taken as an argument, since other programs and the shell's history can read those.
func (a *App) ReadSecret(ctx context.Context, what string) (value string, err error) {
	switch {
	case !IsTerminal(a.In):
		var data []byte
		data, err = a.ReadInput(ctx, "-")
		value = string(data)
	case a.Interactive():
		value, err = a.readTyped(ctx, what+" (hidden):", false)
	default:
		return "", fault.New(fault.Usage, "nobody can be asked for the value").WithHint("pipe it to standard input")
	}
	if errors.Is(err, errInterrupted) || ctx.Err() != nil {
		a.Notef("Nothing was changed.")
		return "", ErrReported
	}
	if err != nil {
		return "", err
	}
	value = strings.TrimRight(value, "\r\n")
	return value, secret.CheckValue(value)
}

// readTyped reads an answer at the terminal, and leaves no read behind when ctx ends. It
// uses raw mode because a terminal's own line editor cuts a token short, at 1,024 bytes on macOS.
func (a *App) readTyped(ctx context.Context, prompt string, echo bool) (string, error) {
	terminal, own := a.In.(*os.File)
	if !own { // the daemon runs a call for another process, and never one that reads a secret
		return a.Ask(ctx, prompt+" ")
	}
	fd := int(terminal.Fd())
	keys, err := cancelreader.NewReader(terminal)
	if err != nil {
		return "", err
	}
	defer func() { _ = keys.Close() }()
	defer context.AfterFunc(ctx, func() { keys.Cancel() })()
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	_, _ = fmt.Fprint(a.Err, inert.Line(prompt), " ")
	defer a.Notef("")
	defer func() { _ = term.Restore(fd, before) }()
	if !echo {
		return editLine(keys, io.Discard)
	}
	return editLine(keys, a.Err)
}

// editLine reads keys up to Enter. A line end with more behind it is part of a paste, such as a PEM key.
func editLine(keys io.Reader, echo io.Writer) (string, error) {
	const ctrlC, ctrlD, ctrlU, escape, del = 0x03, 0x04, 0x15, 0x1b, 0x7f
	var line []rune
	erase := func(n int) {
		line = line[:len(line)-n]
		_, _ = io.WriteString(echo, strings.Repeat("\b \b", n))
	}
	for buffer := make([]byte, 1<<16); ; {
		n, err := keys.Read(buffer)
		if err != nil {
			return "", errInterrupted
		}
		if n == 0 || buffer[0] == escape { // an arrow key, say
			continue
		}
		for _, key := range string(bytes.ReplaceAll(buffer[:n], []byte("\r\n"), []byte("\n"))) {
			switch {
			case key == ctrlC || key == ctrlD:
				return "", errInterrupted
			case key == del || key == '\b':
				erase(min(1, len(line)))
			case key == ctrlU:
				erase(len(line))
			case key == '\r' || key == '\n':
				line = append(line, '\n')
			case key == '\t' || !unicode.IsControl(key):
				line = append(line, key)
				_, _ = io.WriteString(echo, inert.Text(string(key)))
			}
		}
		if last := buffer[n-1]; last == '\r' || last == '\n' {
			return strings.TrimRight(string(line), "\n"), nil
		}
	}
}
