package result

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/sandbox"
	"github.com/toolpost/toolpost/internal/schema"
)

// ReadTool is the definition of the tool that [Store.Read] carries out.
const ReadTool = `{"name":"read_result",` +
	`"description":"Read more of a shortened result without calling its tool again. Applies jq, then grep, then returns one page.",` +
	`"inputSchema":` + readSchema + `,"annotations":{"readOnlyHint":true,"openWorldHint":false}}`

const readSchema = `{"type":"object","properties":{"handle":{"type":"string"},` +
	`"jq":{"type":"string","description":"jq filter; strings print raw"},` +
	`"grep":{"type":"string","description":"regular expression; (?i) ignores case"},` +
	`"offset":{"type":"integer","minimum":0,"description":"in bytes"},` +
	`"limit":{"type":"integer","minimum":0,"description":"in bytes, up to 20000"}},"required":["handle"]}`

const (
	maxPage      = 20000 // with its note, a page stays within DefaultLimit
	maxQueryTime = 10 * time.Second
	maxQueries   = 64 // at once, each with a process of its own
)

// queries counts the running filters of all stores.
var queries atomic.Int32

type readArgs struct {
	Handle string `json:"handle"`
	JQ     string `json:"jq"`
	Grep   string `json:"grep"`
	// Floats, because a model may write 100.0 or 1e9.
	Offset float64 `json:"offset"`
	Limit  float64 `json:"limit"`
}

// Read is the read_result tool. Its result needs no further shaping.
func (s *Store) Read(ctx context.Context, args rawjson.Value) (rawjson.Value, error) {
	a, err := parseReadArgs(args)
	if err != nil {
		return nil, err
	}
	text, err := s.load(a.Handle)
	if err != nil {
		return nil, err
	}
	whole := true
	if a.JQ != "" || a.Grep != "" {
		if text, whole, err = s.query(ctx, a, text); err != nil {
			return nil, err
		}
	}
	if len(text) == 0 {
		return protocol.TextResult("[Nothing matched.]", false), nil
	}
	if a.Offset >= float64(len(text)) {
		return nil, fault.New(fault.InvalidArgs, "offset %.0f is past the end", a.Offset).WithHint("use an offset below %d", len(text))
	}
	return page(text, int(a.Offset), int(a.Limit), whole), nil
}

func parseReadArgs(args rawjson.Value) (readArgs, error) {
	input := schema.Compile(rawjson.Value(readSchema))
	args = input.Coerce(args)
	var a readArgs
	// Decoding comes first so that null counts as absent; the schema then has the words for what is wrong.
	if err := rawjson.Decode(args, &a); err != nil || a.Handle == "" || a.Offset < 0 || a.Limit < 0 {
		if err := input.Validate(args); err != nil {
			return a, err
		}
	}
	if a.Limit < 1 || a.Limit > maxPage {
		a.Limit = maxPage
	}
	return a, nil
}

// page returns at least one character, and a second block that says where it lies.
func page(text []byte, offset, limit int, whole bool) rawjson.Value {
	start := characterStart(text, offset)
	_, first := utf8.DecodeRune(text[start:])
	end := max(characterStart(text, min(start+limit, len(text))), start+first)
	content := []rawjson.Value{protocol.TextBlock(string(text[start:end]))}
	if end-start < len(text) {
		note := fmt.Sprintf("Bytes %d to %d of %d.", start, end, len(text))
		if end < len(text) {
			note += fmt.Sprintf(" Continue with offset %d.", end)
		}
		if !whole {
			note += fmt.Sprintf(" The output was stopped at %d MiB; narrow the filter.", maxQueryOutput>>20)
		}
		content = append(content, protocol.TextBlock("["+note+"]"))
	}
	return new(rawjson.Object).Add("content", rawjson.Array(content)).Value()
}

// query runs the filters in a child process, because one step of jq can
// allocate gigabytes and a search cannot be interrupted.
func (s *Store) query(ctx context.Context, a readArgs, text []byte) (output []byte, whole bool, err error) {
	defer queries.Add(-1)
	if queries.Add(1) > maxQueries {
		return nil, false, fault.New(fault.Limit, "%d filters are running already", maxQueries).WithRetry(true).WithHint("wait for one to end")
	}
	child, err := sandbox.Start(queryRole)
	if err != nil {
		return nil, false, err
	}
	timed, cancel := context.WithTimeout(ctx, s.queryTime)
	defer cancel()
	context.AfterFunc(timed, func() { _ = child.Stop() })

	_ = child.Send(sandbox.Message{Name: string(rawjson.Encode(a)), Body: text}) // Receive fails too
	answer, err := child.Receive()
	ended := child.Stop()
	const hint = "use a simpler filter, or page with offset"
	switch {
	case err == nil && answer.Kind == answerFailed:
		return nil, false, fault.New(fault.InvalidArgs, "%s", answer.Body).WithHint("%s", answer.Name)
	case err == nil:
		return answer.Body, answer.Kind == answerWhole, nil
	case ctx.Err() != nil:
		return nil, false, ctx.Err()
	case timed.Err() != nil:
		return nil, false, fault.New(fault.Limit, "the filter took more than %s", s.queryTime).WithHint(hint)
	case errors.Is(ended, sandbox.ErrMemory):
		return nil, false, fault.New(fault.Limit, "the filter needed more than %d MiB of memory", maxQueryMemory>>20).WithHint(hint)
	}
	return nil, false, fault.New(fault.Failed, "the filter failed: %w", ended).WithHint(hint)
}
