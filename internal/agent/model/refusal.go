package model

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Errors that a failure of [Model.Stream] may wrap.
var (
	ErrTooLong = errors.New("the conversation does not fit the model's window")
	ErrContent = errors.New("something in the conversation was refused")
)

// refusal is an API's own error, whichever SDK reported it.
type refusal struct {
	status int    // 200 when it came in the middle of a reply
	body   string // as sent
	shown  string // its message, safe to show
}

func (r *refusal) Error() string { return r.shown }

func (r *refusal) Is(target error) bool {
	has := func(words string) bool { return strings.Contains(r.body, words) }
	switch target {
	case ErrTooLong:
		// Only OpenAI gives the overflow a code. The others are Anthropic's, vLLM's and llama.cpp's words.
		marks := []string{"context_length_exceeded", "prompt is too long", "maximum context length", "exceed_context_size", "available context size"}
		return r.status == http.StatusRequestEntityTooLarge || slices.ContainsFunc(marks, has)
	case ErrContent:
		return r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity || has("image")
	}
	return false
}

// message finds the explanation, which compatible servers put in different places.
func (r *refusal) message() string {
	body := rawjson.Value(strings.TrimSpace(r.body))
	if !rawjson.Valid(body) {
		return cmp.Or(string(body), http.StatusText(r.status))
	}
	for body = range rawjson.Elements(body) {
		break
	}
	at := func(path ...string) string { return rawjson.Text(rawjson.Get(body, path...)) }
	return cmp.Or(at("error", "message"), at("error"), at("message"), at("detail"), string(body))
}

// passing reports whether err cut a reply short for a reason that a new request may not meet.
func passing(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.status == http.StatusOK && !errors.Is(refused, ErrTooLong)
}

func (m *Model) explain(err error) error {
	refused, answered := errors.AsType[*refusal](err)
	if !answered {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err // the URL may hold a key
		}
		return fault.New(fault.Unavailable, "ask %s: %s", m.Target, m.safe(err.Error())).
			WithHint("check the network, and the baseUrl of provider %q", m.Provider)
	}
	refused.shown = m.safe(refused.message())
	failure := func(code fault.Code) *fault.Error {
		return fault.New(code, "%s answered %d: %w", m.Target, refused.status, refused)
	}
	switch status := refused.status; {
	case errors.Is(refused, ErrTooLong):
		return fault.New(fault.Limit, "%w: %s", ErrTooLong, refused.shown).
			WithHint("set contextTokens of provider %q to the model's window; if that is small, lower directBudgetTokens too", m.Provider)
	case status == http.StatusOK:
		return fault.New(fault.Unavailable, "%s broke off its reply: %s", m.Target, refused.shown).WithHint("send another message to go on")
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return failure(fault.Config).WithHint("check the API key of provider %q", m.Provider)
	case status == http.StatusNotFound || status/100 == 3:
		return failure(fault.Config).WithHint("check the model's name, and the baseUrl of provider %q", m.Provider)
	case status == http.StatusTooManyRequests || status/100 != 4:
		return failure(fault.Unavailable).WithHint("try again in a while")
	default:
		return failure(fault.Failed).WithHint("if the conversation is too long, lower contextTokens of provider %q", m.Provider)
	}
}

func (m *Model) safe(message string) string {
	if m.APIKey != "" {
		message = strings.ReplaceAll(message, m.APIKey, "[api key]")
	}
	return inert.Clip(message, 500)
}
