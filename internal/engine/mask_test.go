package engine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/secret"
)

func TestACredentialThatLooksLikeAnExpressionIsMasked(t *testing.T) {
	const credential, written = "p4ss${w0rd}-of-the-db", "${file:key-of-the-db}"
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "key-of-the-db"), []byte(credential), 0o600); err != nil {
		t.Fatal(err)
	}
	env := environ.Env{"HOME": dir}
	e := New(Options{Dirs: home.Dirs{Config: dir, State: dir}, Env: env})
	defer e.Close()
	data := []byte(`{"mcpServers":{"db":{"command":"db","env":{"DB_PASSWORD":"` + written + `"}}}}`)
	s, err := e.Open(SessionOptions{Source: config.Source{Env: env, Dir: dir, Data: data}, Route: policy.Library})
	if err != nil {
		t.Fatal(err)
	}
	s.teach(s.settings.Load())
	if _, err := e.resolve(t.Context(), &definition{s.Config(), s.Config().Server("db")}); err != nil {
		t.Fatal(err)
	}
	if got, want := e.Redactor.String(credential+" "+written), secret.Mask+" "+written; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
