package jsonrpc

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/internal/rawjson"
)

func note(method string, size int) *Message {
	return &Message{Method: method, Params: rawjson.String(strings.Repeat("x", size))}
}

func TestWhatIsSentIsReadInOrder(t *testing.T) {
	size := rapid.OneOf(rapid.IntRange(0, 99), rapid.IntRange(copyLimit-3, copyLimit), rapid.IntRange(chunkSize-48, chunkSize-38))
	rapid.Check(t, func(t *rapid.T) {
		var stream bytes.Buffer
		framing := rapid.SampledFrom([]Framing{{After: "\n"}, {Before: "\n", After: "\r\n"}, {Before: "\n"}}).Draw(t, "framing")
		w := NewFramedWriter(&stream, framing, func(error) {})
		var sent []*Message
		for i, n := range rapid.SliceOfN(size, 0, 5).Draw(t, "sizes") {
			sent = append(sent, note(string(rune('a'+i)), n))
			if err := w.Send(sent[i]); err != nil {
				t.Fatal(err)
			}
		}
		w.Close()
		<-w.Done()
		r := NewReader(&stream)
		for i, want := range sent {
			if got, _, err := r.Next(); err != nil || len(got) != 1 || !bytes.Equal(got[0].Bytes(), want.Bytes()) {
				t.Fatalf("message %d differs: %v", i, err)
			}
		}
		if _, _, err := r.Next(); !errors.Is(err, io.EOF) || buffered.Load() != 0 || !errors.Is(w.Send(note("late", 0)), ErrClosed) {
			t.Fatalf("at the end: %v, with %d bytes held", err, buffered.Load())
		}
	})
}

func TestASlowReaderGetsTheLatestProgressBeforeTheResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, out := io.Pipe()
		w := NewWriter(out, func(err error) { t.Error(err) })
		defer w.Close()
		_ = w.Send(note("first", 0))
		synctest.Wait()
		_ = w.Send(note("large", coalesceAfter))
		_ = w.SendLatest("progress", note("outdated", 0))
		_ = w.SendLatest("progress", note("latest", 0))
		_ = w.Send(note("result", 0))
		r := NewReader(in)
		for _, want := range []string{"first", "large", "latest", "result"} {
			if got, _, err := r.Next(); err != nil || got[0].Method != want {
				t.Fatalf("did not get %s: %v", want, err)
			}
		}
	})
}

func TestAReaderThatStopsIsDisconnected(t *testing.T) {
	in, out := io.Pipe()
	failed := make(chan error, 1)
	w := NewWriter(out, func(err error) { _ = in.Close(); failed <- err })
	large := note("large", 1<<20)
	for sent := 0; w.Send(large) == nil; sent += len(large.Params) {
		if sent > 3*maxBacklog {
			t.Fatal("the queue has no bound")
		}
	}
	<-w.Done()
	if err := <-failed; !errors.Is(err, ErrNotReading) || buffered.Load() != 0 {
		t.Errorf("got %v, with %d bytes held", err, buffered.Load())
	}
}

func TestEachCallGetsItsOwnResponseOnce(t *testing.T) {
	var calls Calls[string]
	waiting, _ := calls.Start("waiting")
	answered, _ := calls.Start("answered")
	forgotten, _ := calls.Start("forgotten")
	calls.Forget(forgotten)
	response := &Message{ID: rawjson.String(string(answered.ID))}
	if !calls.Resolve(response) || <-answered.Reply != response {
		t.Error("an id that was echoed as a string found no call")
	}
	if calls.Resolve(response) || calls.Resolve(&Message{ID: forgotten.ID}) || calls.Resolve(&Message{}) || calls.Find(waiting.ID) != waiting {
		t.Error("a repeated, late or unnumbered response was delivered")
	}
	calls.End(io.EOF)
	calls.End(ErrClosed)
	if _, err := calls.Start(""); <-waiting.Reply != nil || !errors.Is(err, io.EOF) {
		t.Errorf("after the end: %v", err)
	}
}
