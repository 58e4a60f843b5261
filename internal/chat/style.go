package chat

import (
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/toolpost/toolpost/internal/inert"
)

// style is the parameters of an SGR sequence. Only the terminal's own palette is
// used, so that light and dark themes both work.
//
// Text reaches the screen through [style.of] or [style.wrap], which make it inert.
type style string

const (
	plain   style = ""
	bold    style = "1"
	dim     style = "2"
	reverse style = "7"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	cyan    style = "36"
	accent  style = "1;36"
)

// minWidth keeps the arithmetic of margins sound in a tiny window.
const minWidth = 10

func printable(text string) string { return strings.ReplaceAll(inert.Text(text), "\t", "    ") }

// of styles text as one line.
func (s style) of(text string) string {
	return s.paint(strings.ReplaceAll(printable(text), "\n", " "))
}

func (s style) paint(safe string) string {
	if s == plain || safe == "" {
		return safe
	}
	return "\x1b[" + string(s) + "m" + safe + ansi.ResetStyle
}

// wrap styles text as lines of at most width cells.
func (s style) wrap(text string, width int) []string {
	lines := fold(printable(text), width)
	for i, line := range lines {
		lines[i] = s.paint(line)
	}
	return lines
}

// fold breaks lines that are inert already, and may be styled.
func fold(safe string, width int) []string {
	width = max(width, minWidth)
	return strings.Split(ansi.Hardwrap(ansi.Wrap(safe, width, ""), width, true), "\n")
}

// hang puts lead before the first line and indents the rest to match.
func hang(lead string, lines []string) []string {
	hung := make([]string, len(lines))
	for i, line := range lines {
		hung[i] = lead + line
		if i == 0 {
			lead = strings.Repeat(" ", ansi.StringWidth(lead))
		}
	}
	return hung
}

func pad(line string, width int) string {
	return line + strings.Repeat(" ", max(width-ansi.StringWidth(line), 0))
}

// columns aligns rows of styled cells.
func columns(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			lines[n] += pad(cell, widths[i]+2)
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}

func rule(title string, width int) string {
	if title != "" {
		title = dim.of("── ") + ansi.Truncate(bold.of(title), width-6, "…") + " "
	}
	return title + dim.of(strings.Repeat("─", max(width-ansi.StringWidth(title), 0)))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
