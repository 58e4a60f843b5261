package chat

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// markdown renders headings, code, bold text, lists and tables; anything else shows as written.
func markdown(text string, width int) (out []string) {
	lines := strings.Split(strings.Trim(printable(text), "\n"), "\n")
	fenced := false
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		body := strings.TrimLeft(line, " ")
		marker, rest, _ := strings.Cut(body, " ")
		indent := line[:min(len(line)-len(body), width/2)]
		switch {
		case strings.HasPrefix(body, "```"):
			fenced = !fenced
		case fenced:
			out = append(out, hang("  ", cyan.wrap(line, width-2))...)
		case strings.HasPrefix(body, "|"):
			first := i
			for i+1 < len(lines) && strings.HasPrefix(strings.TrimLeft(lines[i+1], " "), "|") {
				i++
			}
			out = append(out, table(lines[first:i+1], width)...)
		case marker != "" && strings.Trim(marker, "#") == "":
			out = append(out, bold.wrap(strings.ReplaceAll(rest, "`", ""), width)...)
		case marker == "-" || marker == "*":
			out = append(out, hang(indent+"• ", spans(rest, width-len(indent)-2))...)
		case isNumbering(marker) && len(marker) < width/4:
			out = append(out, hang(indent+marker+" ", spans(rest, width-len(indent)-len(marker)-1))...)
		default:
			out = append(out, hang(indent, spans(body, width-len(indent)))...)
		}
	}
	return out
}

func isNumbering(marker string) bool { return strings.TrimLeft(marker, "0123456789") == "." }

// spans styles `code` and **bold** word by word, so that a line may break anywhere.
func spans(safe string, width int) []string { return fold(styleSpans(safe), width) }

func styleSpans(safe string) string {
	var out strings.Builder
	for {
		at := strings.IndexAny(safe, "`*")
		if at < 0 {
			return out.String() + safe
		}
		mark, s := "`", cyan
		if safe[at] == '*' {
			mark, s = "**", bold
		}
		after, opens := strings.CutPrefix(safe[at:], mark)
		var inside, rest string
		if opens {
			inside, rest, opens = strings.Cut(after, mark)
		}
		if !opens {
			out.WriteString(safe[:at+1])
			safe = safe[at+1:]
			continue
		}
		words := strings.Split(inside, " ")
		for i, word := range words {
			words[i] = s.paint(word)
		}
		out.WriteString(safe[:at] + strings.Join(words, " "))
		safe = rest
	}
}

// table aligns the rows or, when they are too wide, puts each row's other cells under its first.
func table(lines []string, width int) (out []string) {
	var rows [][]string
	for _, line := range lines {
		if strings.Trim(line, "|-: ") == "" {
			continue
		}
		// Inert text holds no NUL, so one can stand in for an escaped bar.
		cells := strings.Split(strings.Trim(strings.ReplaceAll(strings.TrimSpace(line), `\|`, "\x00"), "|"), "|")
		for i, cell := range cells {
			cells[i] = styleSpans(strings.TrimSpace(strings.ReplaceAll(cell, "\x00", "|")))
		}
		rows = append(rows, cells)
	}
	aligned := columns(rows)
	if len(rows) == 0 {
		return nil
	}
	if !slices.ContainsFunc(aligned, func(line string) bool { return ansi.StringWidth(line) > width }) {
		aligned[0] = dim.of(ansi.Strip(aligned[0]))
		return aligned
	}
	header := rows[0]
	for _, row := range rows[min(1, len(rows)-1):] {
		out = append(out, fold(row[0], width)...)
		for i, cell := range row[1:] {
			if len(header) > 2 && i+1 < len(header) && cell != "" {
				cell = dim.of(ansi.Strip(header[i+1])+":") + " " + cell
			}
			if cell != "" {
				out = append(out, hang("    ", fold(cell, width-4))...)
			}
		}
	}
	return out
}

// reflow joins the lines of each paragraph of the manual, which is wrapped for wider screens.
func reflow(page string) string {
	var out []string
	fenced, joinable := false, false
	for line := range strings.SplitSeq(page, "\n") {
		body := strings.TrimSpace(line)
		marker, _, _ := strings.Cut(body, " ")
		fence := strings.HasPrefix(body, "```")
		fenced = fenced != fence
		prose := !fenced && !fence && body != "" && body[0] != '|' && body[0] != '#'
		item := marker == "-" || marker == "*" || isNumbering(marker)
		if prose && joinable && !item {
			out[len(out)-1] += " " + body
		} else {
			out = append(out, line)
		}
		joinable = prose
	}
	return strings.Join(out, "\n")
}
