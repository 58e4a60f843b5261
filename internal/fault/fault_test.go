package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
)

func TestExitCodes(t *testing.T) {
	for want, errs := range map[int][]*Error{
		1: {New(Failed, ""), New(ServerError, ""), New(ScriptError, ""), New(Limit, "").WithRan(RanYes)},
		2: {New(Usage, ""), New(InvalidArgs, ""), New(NotFound, ""), New(Config, ""), New(Untrusted, ""), New(Limit, "")},
		3: {New(Denied, ""), New(ApprovalPending, "")},
		4: {New(Unavailable, ""), New(Timeout, "").WithRan(RanNo)},
		5: {New(SignInRequired, ""), New(LoginCancelled, "")},
		6: {New(ConnectionLost, ""), New(Timeout, ""), New(Cancelled, "")},
	} {
		for _, e := range errs {
			if got := e.ExitCode(); got != want {
				t.Errorf("%s, ran %s: exit %d; want %d", e.Code, e.Ran, got, want)
			}
		}
	}
}

func TestFromKeepsCodeHintCauseAndWholeText(t *testing.T) {
	inner := New(Unavailable, "read: %w", io.EOF).WithHint("start it")
	got := From(fmt.Errorf("server a: %w", inner))
	if got.Message != "server a: read: EOF" || got.Hint != "start it" || !got.Retryable || !Is(got, Unavailable) || !errors.Is(got, io.EOF) {
		t.Errorf("got %+v", *got)
	}
	_, _, _ = inner.WithHint("other"), inner.WithRan(RanYes), inner.WithRetry(false)
	if inner.Message != "read: EOF" || inner.Hint != "start it" || inner.Ran != RanNo || !inner.Retryable {
		t.Errorf("a shared error was changed: %+v", *inner)
	}
	for err, want := range map[error]Code{context.Canceled: Cancelled, context.DeadlineExceeded: Timeout, io.EOF: Failed} {
		if got := From(err).Code; got != want {
			t.Errorf("From(%v) has the code %s; want %s", err, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	names := []string{"read_text_file", "read_file", "args", "url"}
	for typed, want := range map[string][]string{
		"agrs": {"args"}, "URL": {"url"}, "read_fiel": {"read_file"}, "read": {"read_file", "read_text_file"}, "delete": nil, "": nil,
	} {
		if got := Nearest(typed, names); !slices.Equal(got, want) {
			t.Errorf("Nearest(%q) = %q; want %q", typed, got, want)
		}
	}
}
