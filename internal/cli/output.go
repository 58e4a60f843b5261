package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Printf prints a line of data that is meant to be read. It is made inert, as it may hold a server's words.
func (a *App) Printf(format string, args ...any) {
	a.printLine(inert.Text(fmt.Sprintf(format, args...)))
}

// printLine keeps a failure to print for the end of the command.
func (a *App) printLine(line string) {
	if _, err := fmt.Fprintln(a.Out, line); err != nil {
		a.unprinted = err
	}
}

// Notef prints an inert line that is not data.
func (a *App) Notef(format string, args ...any) {
	_, _ = fmt.Fprintln(a.Err, inert.Text(fmt.Sprintf(format, args...)))
}

// PrintJSON prints one of toolpost's own values.
func (a *App) PrintJSON(value any) error { return a.printRaw(rawjson.Encode(value)) }

// printRaw prints JSON: indented on a terminal, and otherwise byte for byte.
func (a *App) printRaw(raw rawjson.Value) error {
	if IsTerminal(a.Out) {
		raw = raw.Clone()
		_ = raw.Indent(jsontext.WithIndent("  ")) // what cannot be indented is printed as it is
	}
	return printText(a.Out, raw)
}

// printText ends text with a line end. A pipe gets every byte; a terminal gets it inert.
func printText[Text ~string | ~[]byte](to io.Writer, text Text) error {
	if IsTerminal(to) {
		text = Text(inert.Text(string(text)))
	}
	_, err := to.Write([]byte(text))
	if err == nil && (len(text) == 0 || text[len(text)-1] != '\n') {
		_, err = io.WriteString(to, "\n")
	}
	return err
}

// Table prints rows in columns, each cell inert and on one line.
func (a *App) Table(rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = inert.Line(cell)
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush()
	for line := range strings.Lines(text.String()) {
		a.printLine(strings.TrimRight(line, " \n"))
	}
}

// Width is how many columns a line of output may take.
func (a *App) Width() int {
	if file, ok := a.Out.(*os.File); ok && IsTerminal(file) {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return 160
}

// report shows a failure of toolpost's own.
func (a *App) report(failure *fault.Error) {
	if a.JSON && a.printRaw(new(rawjson.Object).Add("error", rawjson.Encode(failure)).Value()) == nil {
		return
	}
	a.Notef("toolpost: %s", failure.Message)
	if failure.Hint != "" {
		a.Notef("hint: %s", failure.Hint)
	}
}

// Count returns a number with its noun, such as "1 tool" and "2 tools".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
