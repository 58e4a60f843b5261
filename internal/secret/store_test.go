package secret

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

type fakeKeyring struct {
	items  map[string]string
	locked error
	reads  int
}

func (*fakeKeyring) IsDefault() bool { return true }

func (k *fakeKeyring) Get(item string) (string, error) {
	k.reads++
	return k.items[item], k.locked
}

func (k *fakeKeyring) Set(item, value string) error {
	if k.locked == nil {
		k.items[item] = value
	}
	return k.locked
}

func (k *fakeKeyring) Delete(item string) error {
	delete(k.items, item)
	return nil
}

func newKeyring() *fakeKeyring { return &fakeKeyring{items: map[string]string{}} }

// openAt is a new process's view of the store in state.
func openAt(state string, ring keyring) *Store {
	s := Open(home.Dirs{State: state}, nil)
	if ring != nil {
		s.keyring = ring
	}
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantSecret(t *testing.T, s *Store, name, want string) {
	t.Helper()
	if got, err := s.Get(name); got != want || err != nil {
		t.Fatalf("secret %s: got %q, %v; want %q", name, got, err, want)
	}
}

func wantKeyIn(t *testing.T, s *Store, ring *fakeKeyring, want string) {
	t.Helper()
	got, err := s.KeyLocation()
	_, noFile := os.Stat(s.keyFile())
	if got != want || err != nil || (noFile == nil) != (want == KeyInFile) || (ring.items[s.dirs.State] != "") != (want == KeyInKeyring) {
		t.Fatalf("the key is in %q (%v; file: %v; keyring: %v), want only %q", got, err, noFile, ring.items, want)
	}
}

func TestEmptyStoreTouchesNothing(t *testing.T) {
	ring := newKeyring()
	s := openAt(t.TempDir(), ring)
	_, err := s.Get("a")
	must(t, s.Teach(NewRedactor()))
	if !fault.Is(err, fault.NotFound) || !fault.Is(s.Remove(t.Context(), "a"), fault.NotFound) {
		t.Errorf("got %v, want not found", err)
	}
	wantKeyIn(t, s, ring, "")
	if files, _ := os.ReadDir(s.dirs.State); len(files) > 0 || ring.reads > 0 {
		t.Errorf("%d files, %d keyring reads", len(files), ring.reads)
	}
}

func TestSecretsAreEncryptedAndPrivate(t *testing.T) {
	s := openAt(t.TempDir(), nil)
	must(t, s.Set(t.Context(), "WIKI_KEY", "a marked value"))
	wantSecret(t, openAt(s.dirs.State, nil), "WIKI_KEY", "a marked value")
	for _, path := range []string{s.path, s.keyFile()} {
		data, err := os.ReadFile(path)
		must(t, err)
		info, _ := os.Stat(path)
		if bytes.Contains(data, []byte("marked")) || (runtime.GOOS != "windows" && info.Mode() != 0o600) {
			t.Errorf("%s has mode %v and holds %s", path, info.Mode(), data)
		}
	}
	must(t, s.Remove(t.Context(), "WIKI_KEY"))
	if names, err := s.Names(); len(names) > 0 || err != nil {
		t.Errorf("left: %v, %v", names, err)
	}
}

func TestBadNamesAndValuesAreRefused(t *testing.T) {
	s := openAt(t.TempDir(), nil)
	for name, value := range map[string]string{"": "v", "a}b": "v", "empty": "", "utf16": "\xff\xfea\x00", "masked": "x" + Mask} {
		if err := s.Set(t.Context(), name, value); !fault.Is(err, fault.Usage) {
			t.Errorf("%q = %q: got %v", name, value, err)
		}
	}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	state := t.TempDir()
	errs := make([]error, 10)
	var writers sync.WaitGroup
	for i := range errs {
		writers.Go(func() { errs[i] = openAt(state, nil).Set(t.Context(), fmt.Sprint(i), "value") })
	}
	writers.Wait()
	must(t, errors.Join(errs...))
	if names, _ := openAt(state, nil).Names(); len(names) != len(errs) {
		t.Errorf("got %v", names)
	}
}

func TestLoadNoticesEveryChangeAndNothingElse(t *testing.T) {
	reader := openAt(t.TempDir(), nil)
	writer := openAt(reader.dirs.State, nil)
	for i := range 10 {
		must(t, writer.Set(t.Context(), "n", fmt.Sprint(i)))
		if old := time.Now().Add(-time.Hour); i%2 == 0 {
			must(t, os.Chtimes(writer.path, old, old))
		}
		wantSecret(t, reader, "n", fmt.Sprint(i))
		first, _ := reader.Load()
		if second, _ := reader.Load(); first != second {
			t.Fatal("an unchanged store was decoded again")
		}
	}
}

func TestKeyMovesBetweenKeyringAndFile(t *testing.T) {
	ring := newKeyring()
	s, other := openAt(t.TempDir(), ring), openAt(t.TempDir(), ring)
	must(t, s.Set(t.Context(), "a", "1"))
	must(t, other.Set(t.Context(), "a", "2"))
	wantKeyIn(t, s, ring, KeyInKeyring)
	for _, to := range []string{KeyInFile, KeyInFile, KeyInKeyring, KeyInKeyring} {
		must(t, s.MoveKey(t.Context(), to))
		wantKeyIn(t, s, ring, to)
		wantSecret(t, openAt(s.dirs.State, ring), "a", "1")
		wantSecret(t, openAt(other.dirs.State, ring), "a", "2")
	}
}

func TestWithoutAKeyringTheKeyGoesToAFile(t *testing.T) {
	ring := &fakeKeyring{locked: errors.New("no service")}
	s := openAt(t.TempDir(), ring)
	must(t, s.Set(t.Context(), "a", "1"))
	if err := s.MoveKey(t.Context(), KeyInKeyring); !fault.Is(err, fault.Config) {
		t.Errorf("got %v", err)
	}
	wantKeyIn(t, s, ring, KeyInFile)
}

func TestUnreadableStoreIsNeverReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*fakeKeyring, []byte) []byte
		hint  string
	}{
		"locked keyring": {func(k *fakeKeyring, data []byte) []byte { k.locked = errors.New("locked"); return data }, "toolpost auth store file"},
		"missing item":   {func(k *fakeKeyring, data []byte) []byte { clear(k.items); return data }, "toolpost auth store file"},
		"newer version":  {func(*fakeKeyring, []byte) []byte { return []byte(`{"version":2}`) }, "upgrade"},
		"cut short":      {func(_ *fakeKeyring, data []byte) []byte { return data[:20] }, "backup"},
		"emptied":        {func(*fakeKeyring, []byte) []byte { return nil }, "backup"},
	} {
		ring := newKeyring()
		s := openAt(t.TempDir(), ring)
		must(t, s.Set(t.Context(), "a", "1"))
		data, _ := os.ReadFile(s.path)
		data = c.spoil(ring, data)
		must(t, os.WriteFile(s.path, data, 0o600))
		s, ring.reads = openAt(s.dirs.State, ring), 0
		_, readErr := s.Get("a")
		for _, err := range []error{readErr, s.Set(t.Context(), "b", "2"), s.MoveKey(t.Context(), KeyInFile)} {
			if !fault.Is(err, fault.Config) || !bytes.Contains([]byte(fault.From(err).Hint), []byte(c.hint)) {
				t.Errorf("%s: got %#v", name, err)
			}
		}
		if after, _ := os.ReadFile(s.path); !bytes.Equal(after, data) || ring.reads > 1 {
			t.Errorf("%s: the store was replaced, or the keyring was asked %d times", name, ring.reads)
		}
	}
}

func TestLockedKeyringPromptsOnlyThoseWhoNeedIt(t *testing.T) {
	ring, state := newKeyring(), t.TempDir()
	must(t, openAt(state, ring).Set(t.Context(), "a", "a-stored-credential"))
	synctest.Test(t, func(t *testing.T) {
		s, r := openAt(state, ring), NewRedactor()
		ring.locked, ring.reads = errors.New("locked"), 0
		for range 3 {
			if err := s.Teach(r); err == nil {
				t.Fatal("the store opened")
			}
			time.Sleep(time.Hour)
		}
		if ring.reads != 1 {
			t.Errorf("the keyring was asked %d times", ring.reads)
		}
		ring.locked = nil
		wantSecret(t, s, "a", "a-stored-credential")
		must(t, s.Teach(r))
	})
}
