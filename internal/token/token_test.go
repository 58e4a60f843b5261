package token

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

func newStore(t *testing.T) *Store { return Open(home.Dirs{Config: t.TempDir(), State: t.TempDir()}) }

func create(t *testing.T, s *Store, wanted Token) string {
	t.Helper()
	secret, err := s.Create(t.Context(), wanted)
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

func TestASecretIsNotStoredAndHoldsUntilRevoked(t *testing.T) {
	s := newStore(t)
	secret, other := create(t, s, Token{Name: "laptop"}), create(t, s, Token{Name: "ci"})
	files, _ := filepath.Glob(filepath.Join(s.folder, "*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); strings.Contains(file+string(data), strings.TrimPrefix(secret, secretPrefix)) {
			t.Errorf("%s holds the secret", file)
		}
	}
	if len(files) != 2 || !s.Holds(IDOf(secret)) || s.Holds(IDOf(secret+"x")) || s.Holds(IDOf(string(IDOf(secret)))) {
		t.Fatalf("only the secret itself must hold, among %v", files)
	}
	if err := s.Revoke(t.Context(), "laptop"); err != nil || s.Holds(IDOf(secret)) || !s.Holds(IDOf(other)) {
		t.Errorf("revoking must end that token alone: %v", err)
	}
	if err := s.Revoke(t.Context(), "laptop"); !fault.Is(err, fault.NotFound) {
		t.Errorf("revoking twice: %v", err)
	}
}

func TestNoServersIsNotAllServers(t *testing.T) {
	s := newStore(t)
	none, _ := s.Get(IDOf(create(t, s, Token{Name: "none", Servers: []string{}})))
	all, ok := s.Get(IDOf(create(t, s, Token{Name: "all"})))
	if !ok || none.Servers == nil || all.Servers != nil {
		t.Errorf("got %#v and %#v", none.Servers, all.Servers)
	}
}

func TestANameIsValidAndTakenOnce(t *testing.T) {
	s := newStore(t)
	for _, name := range []string{"", "-a", "a b", "a/b", "a\nb", "é", strings.Repeat("a", maxName+1)} {
		if _, err := s.Create(t.Context(), Token{Name: name}); !fault.Is(err, fault.Usage) {
			t.Errorf("%q: %v", name, err)
		}
	}
	var made atomic.Int32
	var racing sync.WaitGroup
	for range 4 {
		racing.Go(func() {
			if _, err := s.Create(t.Context(), Token{Name: "ci"}); err == nil {
				made.Add(1)
			}
		})
	}
	if racing.Wait(); made.Load() != 1 {
		t.Errorf("%d tokens have one name", made.Load())
	}
}

func TestAFileThatIsNotUnderstoodGrantsNothing(t *testing.T) {
	s := newStore(t)
	id := IDOf(create(t, s, Token{Name: "ci"}))
	for _, content := range []string{"", `{"name":"ci"`, `{"name":"ci","version":2}`, `{"name":"ci","servers":"a","version":1}`} {
		if err := os.WriteFile(s.path(id), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, ok := s.Get(id); ok {
			t.Errorf("%q was accepted", content)
		}
	}
}
