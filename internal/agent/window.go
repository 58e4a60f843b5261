package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/model"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Token counts are estimated, on the high side.
const (
	bytesPerToken = 3
	messageTokens = 10
	imageTokens   = 1600
	// imageBytesPerToken makes large images count for more, as APIs also limit a request's bytes.
	imageBytesPerToken = 150
)

const maxToolName = 64

const (
	omittedNote     = "[Earlier messages of this conversation are left out, to fit your window.]"
	interruptedNote = "The run was interrupted before this call returned. It may have run, and it was not sent again."
)

// room returns the tokens that history may take; a fifth of the window is kept for the reply.
func (r *run) room(request model.Request) int {
	room := r.model.Window*4/5 - len(request.System)/bytesPerToken
	for _, tool := range request.Tools {
		room -= toolTokens(tool)
	}
	return room
}

func toolTokens(tool model.Tool) int {
	return messageTokens + (len(tool.Name)+len(tool.Description)+len(tool.Schema))/bytesPerToken
}

func textBytes(m convo.Message) int {
	size := len(m.Text)
	for _, call := range m.Calls {
		size += len(call.ID) + len(call.Name) + len(call.Arguments) + len(call.Malformed)
	}
	return size
}

// sizes estimates the tokens of each message in the window, as [render] will send it.
func (r *run) sizes() []int {
	sizes := make([]int, len(r.window))
	calls := 1
	for i, m := range r.window {
		if m.Role == convo.Assistant {
			calls = len(m.Calls)
		}
		size := max(textBytes(m), len(m.Extra.Native))
		if m.Role == convo.Tool {
			size = min(size, resultBytes(r.model.Window, calls))
		}
		sizes[i] = messageTokens + size/bytesPerToken
		for _, image := range m.Extra.Images {
			sizes[i] += max(imageTokens, len(image.Data)/imageBytesPerToken)
		}
	}
	return sizes
}

func (r *run) tokens() int { return sum(r.sizes()) }

func sum(sizes []int) (total int) {
	for _, size := range sizes {
		total += size
	}
	return total
}

// fit drops the oldest messages once the window takes more than room. It goes
// down to half, so that the prefix then stays the same, and cached, for many
// requests. A call stays with its results, and a turn keeps the input that opened it.
func (r *run) fit(room int) (moved bool, err error) {
	sizes := r.sizes()
	rest := sum(sizes)
	if rest <= room {
		return false, nil
	}
	var kept []convo.Message
	var start, lead int
	for i, m := range r.window {
		if m.OpensTurn() {
			lead = i
		}
		if m.OpensTurn() || m.Role == convo.Assistant {
			start, kept = i, nil
			leading := 0
			if lead < i {
				kept, leading = []convo.Message{r.window[lead]}, sizes[lead]
			}
			if leading+rest <= room/2 {
				break
			}
		}
		rest -= sizes[i]
	}
	if start == len(kept) {
		return false, nil
	}
	if err := r.claim.MoveWindow(r.window[start].Seq); err != nil {
		return false, err
	}
	r.window = append(kept, r.window[start:]...)
	r.emit(convo.Event{Type: convo.EventNotice, Text: "The oldest messages no longer fit the model's window. They stay in the conversation."})
	return true, nil
}

// prefix identifies all that can change what is sent ahead of a stored reply.
func (r *run) prefix(request model.Request) string {
	if !r.model.SignsHistory() {
		return r.model.String()
	}
	start := r.window[0].Seq
	if len(r.window) > 1 && r.window[1].Seq != start+1 {
		start = r.window[1].Seq
	}
	hash := sha256.New()
	fmt.Fprintln(hash, r.model.String(), r.model.BaseURL, r.model.Window, start, request.System)
	hash.Write(rawjson.Encode(request.Tools))
	if r.imagesFrom > 0 {
		fmt.Fprintln(hash, r.imagesFrom)
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// render turns the window into what the APIs demand: each call followed by one
// result, in the calls' order, even where a crash left it with none.
func render(window []convo.Message, prefix string, windowTokens int) []convo.Message {
	results := map[string]convo.Message{}
	for _, m := range window {
		if m.CallID != "" {
			results[m.CallID] = m
		}
	}
	var out []convo.Message
	var previous int64
	for _, m := range window {
		if m.Seq != previous+1 {
			out = append(out, convo.Message{Role: convo.User, Text: omittedNote})
		}
		if previous = m.Seq; m.CallID != "" {
			continue
		}
		if m.Extra.Prefix != prefix {
			m.Extra.Native = nil
		}
		m.Calls = slices.Clone(m.Calls)
		for i, call := range m.Calls { // a model can make up a name that its own API then refuses
			m.Calls[i].Name = identifier(call.Name, maxToolName)
		}
		out = append(out, m)
		for _, call := range m.Calls {
			result, ok := results[call.ID]
			if !ok {
				result = convo.Message{CallID: call.ID, Text: interruptedNote, IsError: true}
			}
			if result.Role == convo.Tool {
				result.Text = shorten(result.Text, resultBytes(windowTokens, len(m.Calls)))
			}
			result.Role = convo.Tool // the user's answer is the result of ask_user
			out = append(out, result)
		}
	}
	return out
}

// identifier fits text to the form that the APIs demand of names and ids.
func identifier(text string, limit int) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	text = strings.Map(func(r rune) rune {
		if strings.ContainsRune(letters, r) {
			return r
		}
		return '_'
	}, text)
	return cmp.Or(text[:min(len(text), limit)], "_")
}

// resultBytes is a result's share when the results of one reply may fill a third of the window.
func resultBytes(windowTokens, calls int) int {
	return windowTokens / 3 * bytesPerToken / max(calls, 1)
}

// shorten cuts the middle out of a text. The end is kept because it may name a handle.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := text[:limit*2/3], text[len(text)-limit/3:]
	note := fmt.Sprintf("\n[%d bytes left out to fit your window]\n", len(text)-len(head)-len(tail))
	return strings.ToValidUTF8(head+note+tail, "")
}
