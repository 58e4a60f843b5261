package engine

import (
	"testing"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/home"
)

// An HTTP gateway borrows a shared server with its trail, which a shell does not have.
func TestTrailDoesNotKeepAServerFromBeingShared(t *testing.T) {
	dir := t.TempDir()
	key := func(env environ.Env) string {
		cfg, err := config.Load(config.Source{
			Dirs: home.Dirs{Config: dir, State: dir}, Env: env, Dir: dir,
			Data: []byte(`{"mcpServers":{"s":{"command":"x","inheritEnv":true,"share":"user"}}}`),
		})
		if err != nil {
			t.Fatal(err)
		}
		return cfg.Server("s").Key
	}
	if key(environ.Env{"HOME": dir}) != key(environ.Env{"HOME": dir, trailVariable: hopPrefix + "mark"}) {
		t.Error("the trail changed the server's key")
	}
}
