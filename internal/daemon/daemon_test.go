package daemon

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/internal/home"
)

func claimed(t *testing.T, dirs home.Dirs) *Daemon {
	t.Helper()
	d, err := Claim(t.Context(), dirs)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.leave)
	return d
}

func profile(t *testing.T) home.Dirs {
	dirs := home.Dirs{State: t.TempDir()}
	t.Cleanup(func() { _ = os.RemoveAll(folder(dirs)) })
	return dirs
}

func TestDaemonStaysWhileItHasAReason(t *testing.T) {
	const hour = time.Hour
	for name, test := range map[string]struct {
		busyFor, calledFor time.Duration
		drain              bool
		want               time.Duration
	}{
		"unused":               {want: idlePatience},
		"a server is warm":     {busyFor: hour, want: hour + idlePatience},
		"a caller stays":       {calledFor: hour, want: hour},
		"draining":             {busyFor: hour, drain: true},
		"draining with a call": {busyFor: 2 * hour, calledFor: hour, drain: true, want: hour},
	} {
		t.Run(name, func(t *testing.T) {
			d := claimed(t, profile(t))
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				d.draining.Store(test.drain)
				d.callers.Add(1)
				time.AfterFunc(test.calledFor, func() { d.callers.Add(-1) })
				d.stay(t.Context(), func() bool { return time.Since(began) <= test.busyFor })
				if stayed := time.Since(began); stayed < test.want || stayed > test.want+lookInterval {
					t.Errorf("it stayed for %v, want %v", stayed, test.want)
				}
			})
		})
	}
}

func TestLeavingDaemonHearsNoRequest(t *testing.T) {
	d := claimed(t, profile(t))
	d.Drain()
	d.Serve(t.Context(), http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was handled") }), nil, func() bool { return false })
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, http.ErrAbortHandler) {
			t.Errorf("the request ended with %v, want it cut off", err)
		}
	}()
	d.server.Handler.ServeHTTP(httptest.NewRecorder(), nil)
}

func TestDisplacedDaemonLeavesItsSuccessorsSocket(t *testing.T) {
	dirs := profile(t)
	first := claimed(t, dirs)
	if err := errors.Join(os.RemoveAll(dirs.State), os.RemoveAll(folder(dirs))); err != nil {
		t.Skip("this system cannot delete files that are open:", err)
	}
	second := claimed(t, dirs)
	first.Serve(t.Context(), http.NotFoundHandler(), nil, func() bool { return true })
	conn, err := second.Socket.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
}

func TestGatewayPutsBackItsDeletedSocket(t *testing.T) {
	t.Parallel()
	dirs := profile(t)
	socket, stop, err := Announce(dirs, http.NotFoundHandler())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(folder(dirs)); err != nil {
		stop()
		t.Skip("this system cannot delete files that are open:", err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if conn, err := socket.Dial(t.Context()); err == nil {
			_ = conn.Close()
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	if stop(); len(Engines(dirs)) > 0 {
		t.Error("the socket outlived its gateway")
	}
}
