package engine_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/transport"
)

// changeCounter is a host that only takes note of changes.
type changeCounter struct {
	engine.Caller
	changes atomic.Int32
}

func (c *changeCounter) Changed() { c.changes.Add(1) }

func TestSlowAndSilentServersHoldUpNobody(t *testing.T) {
	dirs := home.Dirs{Config: t.TempDir(), State: t.TempDir()}
	settings := `{"defaults": {"share": "user"}, "mcpServers": {"healthy": {"command": "x"}, "slow": {"command": "x"}, "silent": {"command": "x"}}}`
	if err := home.Write(dirs.ConfigFile(), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		// Borrowing is the way to reach servers in memory, which a fake clock needs.
		flags := map[string][]string{"slow": {"--start-delay=45s"}, "silent": {"--silent"}}
		e := engine.New(engine.Options{Dirs: dirs, Borrow: func(_ context.Context, _ config.Source, name string, to transport.Receiver) (transport.Conn, error) {
			return fakemcp.New(append(flags[name], "--tools=echo")...).Dial(to), nil
		}})
		defer e.Close()
		session, err := e.Open(engine.SessionOptions{Source: config.Source{Dir: dirs.Config}, Route: policy.Host})
		if err != nil {
			t.Fatal(err)
		}
		host := new(changeCounter)
		session.Attach(host)

		began := time.Now()
		list := func(at time.Duration, want ...string) {
			t.Helper()
			var names []string
			for _, tool := range session.Declarations(t.Context()) {
				if name := rawjson.Text(rawjson.Get(tool, "name")); strings.HasSuffix(name, "__echo") {
					names = append(names, name)
				}
			}
			if !slices.Equal(names, want) || time.Since(began) != at {
				t.Fatalf("listed %v at %v, want %v at %v", names, time.Since(began), want, at)
			}
		}
		session.Prefetch()
		if _, err := session.Call(t.Context(), engine.Call{Name: "healthy__echo"}); err != nil || time.Since(began) != 0 {
			t.Fatalf("the healthy server's call ended after %v with %v", time.Since(began), err)
		}
		list(8*time.Second, "healthy__echo")
		list(8*time.Second, "healthy__echo")

		host.changes.Store(0)
		time.Sleep(38 * time.Second)
		if host.changes.Load() == 0 {
			t.Error("the late server was not announced")
		}
		list(46*time.Second, "healthy__echo", "slow__echo")

		time.Sleep(15 * time.Second)
		list(61*time.Second, "healthy__echo", "slow__echo")
		if silent, err := session.Server("silent"); err != nil || !strings.Contains(silent.Error, `server "silent" did not answer`) {
			t.Errorf("the silent server is described as %+v, %v", silent, err)
		}
	})
}
