// Package modeltest is a scripted model for tests, served over loopback HTTP.
//
// Start with [Start]. It speaks the streaming forms of both APIs, and fails the
// test on a request that breaks the rule on which both insist: every call is
// followed by exactly one result.
package modeltest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// APIs lists the values of a provider's api.
func APIs() []string { return []string{"anthropic", "openai"} }

// Request is what the model was sent, in a form common to both APIs.
type Request struct {
	Context  context.Context
	Header   http.Header
	Body     rawjson.Value
	System   string
	Tools    []string
	Schemas  map[string]string
	Messages []Message
}

// Message is one input, reply or result in a request.
type Message struct {
	Role, Text, CallID string
	Calls              []Call
	Images             []string // their media types
}

// Last returns the last message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Call is a tool call. In a Reply, one without an ID is given one.
type Call struct{ ID, Name, Arguments string }

// Reply is what the model answers.
type Reply struct {
	Text     string
	Calls    []Call
	Thinking string // Anthropic only
	TooLong  bool   // stop at the length limit
	// Midway runs after the text is sent. If it returns false, the stream ends there.
	Midway func() bool
	// Status, when set, is sent with Body in place of a stream.
	Status int
	Body   string
}

// Streaming returns a reply that is these server-sent events, whatever the API.
func Streaming(events ...string) Reply {
	return Reply{Status: http.StatusOK, Body: strings.Join(events, "\n\n") + "\n\n"}
}

// Calling returns a reply that makes one call.
func Calling(name, arguments string) Reply {
	return Reply{Calls: []Call{{Name: name, Arguments: arguments}}}
}

// Script decides each reply.
type Script func(Request) Reply

// InOrder gives the replies one after another, and then says "done".
func InOrder(replies ...Reply) Script {
	var mu sync.Mutex
	return func(Request) (next Reply) {
		mu.Lock()
		defer mu.Unlock()
		if len(replies) == 0 {
			return Reply{Text: "done"}
		}
		next, replies = replies[0], replies[1:]
		return next
	}
}

// Server is a running scripted model.
type Server struct {
	URL string // the base URL for either API

	mu       sync.Mutex
	requests []Request
}

// Start serves script until the test ends.
func Start(t testing.TB, script Script) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		parse, write := parseOpenAI, writeOpenAI
		if r.URL.Path == "/v1/messages" {
			parse, write = parseAnthropic, writeAnthropic
		} else if r.URL.Path != "/v1/chat/completions" {
			t.Errorf("the model was asked at %s", r.URL.Path)
		}
		request := Request{Context: r.Context(), Header: r.Header, Body: body, Schemas: map[string]string{}}
		parse(&request)
		checkResults(t, request.Messages)
		number := s.add(request)
		reply := script(request)
		if reply.Status != 0 {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Retry-After-Ms", "1")
			w.WriteHeader(reply.Status)
			fmt.Fprint(w, reply.Body)
			return
		}
		reply.Calls = slices.Clone(reply.Calls)
		for i, call := range reply.Calls {
			if call.ID == "" {
				reply.Calls[i].ID = fmt.Sprintf("call_%d_%d", number, i)
			}
		}
		w.Header().Set("Content-Type", "text/event-stream")
		write(w, reply)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/v1"
	return s
}

func (s *Server) add(request Request) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	return len(s.requests)
}

// Requests returns the requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func checkResults(t testing.TB, messages []Message) {
	if len(messages) == 0 || messages[0].Role != "user" {
		t.Errorf("a request does not begin with the user: %+v", messages)
	}
	var open []Call
	for _, m := range messages {
		switch {
		case m.Role != "tool" && len(open) == 0:
			open = m.Calls
		case m.Role == "tool" && len(open) > 0 && open[0].ID == m.CallID:
			open = open[1:]
		default:
			t.Errorf("message %+v came while the calls %+v had no result", m, open)
		}
	}
	if len(open) > 0 {
		t.Errorf("the calls %+v have no result", open)
	}
}

func text(value rawjson.Value, path ...string) string {
	return rawjson.Text(rawjson.Get(value, path...))
}

// pieces splits s as a stream would.
func pieces(s string) []string {
	if s == "" {
		return nil
	}
	runes := []rune(s)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func send(w http.ResponseWriter, event, format string, args ...any) {
	var out strings.Builder
	if event != "" {
		fmt.Fprintf(&out, "event: %s\n", event)
	}
	fmt.Fprintf(&out, "data: "+format+"\n\n", args...)
	fmt.Fprint(w, out.String())
	_ = http.NewResponseController(w).Flush()
}

func quote(s string) string { return string(rawjson.String(s)) }
