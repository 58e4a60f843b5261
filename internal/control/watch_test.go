package control

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
)

// sluggish returns a client of an engine that takes requests until it is frozen, and finishes none.
func sluggish(frozen *atomic.Bool) *Client {
	dial := func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			if _, err := http.ReadRequest(bufio.NewReader(far)); err == nil && !frozen.Load() {
				_, _ = io.WriteString(far, "HTTP/1.1 200 OK\r\n\r\n")
			}
		}()
		return near, nil
	}
	return &Client{dial: dial, watcher: &Client{dial: dial}}
}

func TestASlowDaemonIsAwaitedAndAFrozenOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var frozen atomic.Bool
		time.AfterFunc(time.Hour, func() { frozen.Store(true) })
		began := time.Now()
		_, err := sluggish(&frozen).Do(t.Context(), "slow", nil)
		late := time.Since(began) - time.Hour
		if !errors.Is(err, ErrFrozen) || fault.From(err).ExitCode() != 6 || late < 0 || late > pingInterval+answerPatience {
			t.Errorf("%v after the freeze: %v", late, err)
		}
	})
}
