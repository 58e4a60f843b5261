package result

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/sandbox"
)

// This file and jq.go run in the child process.

const (
	queryRole      sandbox.Role = "toolpost-filter"
	maxQueryMemory              = 512 << 20
	maxQueryOutput              = 4 << 20
)

// The kinds of answer.
const (
	answerWhole  = iota
	answerCut    // at maxQueryOutput
	answerFailed // Body is the message and Name the hint
)

func init() { sandbox.Serve(queryRole, answerQuery) }

func answerQuery(link *sandbox.Link) {
	sandbox.LimitHeap(maxQueryMemory)
	request, err := link.Receive()
	var a readArgs
	if err != nil || rawjson.Decode([]byte(request.Name), &a) != nil {
		return
	}
	text, whole := request.Body, true
	if a.JQ != "" {
		text, whole, err = runJQ(a.JQ, text)
	}
	if err == nil && a.Grep != "" {
		text, err = grep(a.Grep, text)
	}
	answer := sandbox.Message{Kind: answerWhole, Body: text}
	switch {
	case err != nil:
		answer = sandbox.Message{Kind: answerFailed, Name: fault.From(err).Hint, Body: fmt.Appendf(nil, "%.500s", err)}
	case !whole || len(text) > maxQueryOutput:
		answer = sandbox.Message{Kind: answerCut, Body: text[:characterStart(text, min(len(text), maxQueryOutput))]}
	}
	_ = link.Send(answer) // nobody is left to tell
}

// grep lists matches as "LINE:BYTE: text", where BYTE is the offset of the text shown.
func grep(pattern string, text []byte) ([]byte, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fault.New(fault.InvalidArgs, "grep: %w", err).WithHint(`use RE2 syntax, and put \ before punctuation that stands for itself`)
	}
	var out []byte
	number, offset := 0, 0
	for line := range bytes.Lines(text) {
		number++
		for _, span := range excerpts(re, bytes.TrimRight(line, "\r\n")) {
			if out = fmt.Appendf(out, "%d:%d: %s\n", number, offset+span[0], line[span[0]:span[1]]); len(out) > maxQueryOutput {
				return out, nil
			}
		}
		offset += len(line)
	}
	return out, nil
}

// excerpts returns the spans to show of a line that matches: all of a short
// one, and the surroundings of each match in a long one, such as compact JSON.
func excerpts(re *regexp.Regexp, line []byte) (spans [][2]int) {
	const shortLine, around = 500, 100
	if len(line) <= shortLine {
		if re.Match(line) {
			return [][2]int{{0, len(line)}}
		}
		return nil
	}
	shown := 0
	for _, match := range re.FindAllIndex(line, maxQueryOutput) {
		if match[1] > shown || spans == nil {
			start := characterStart(line, max(match[0]-around, 0))
			shown = characterStart(line, min(match[1]+around, len(line)))
			spans = append(spans, [2]int{start, shown})
		}
	}
	return spans
}
