//go:build unix

package home

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

func TestFind(t *testing.T) {
	for want, env := range map[Dirs]environ.Env{
		{"/p", "/p/state"}:                                  {"TOOLPOST_HOME": "/p", "XDG_CONFIG_HOME": "/c"},
		{"/h/p", "/h/p/state"}:                              {"TOOLPOST_HOME": "~/p", "HOME": "/h"},
		{"/c/toolpost", "/s/toolpost"}:                      {"XDG_CONFIG_HOME": "/c", "XDG_STATE_HOME": "/s"},
		{"/h/.config/toolpost", "/h/.local/state/toolpost"}: {"HOME": "/h", "XDG_CONFIG_HOME": "relative"},
	} {
		if got, err := Find(env); got != want || err != nil {
			t.Errorf("Find(%v) = %v, %v; want %v", env, got, err, want)
		}
	}
	if _, err := Find(nil); !fault.Is(err, fault.Config) {
		t.Errorf("with no home: %v", err)
	}
}

func TestUpdatesThroughADanglingLinkAndItsTargetLoseNothing(t *testing.T) {
	dirs, folder := Dirs{State: t.TempDir()}, t.TempDir()
	paths := []string{filepath.Join(folder, "link"), filepath.Join(folder, "file")}
	if err := os.Symlink("file", paths[0]); err != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			if err := dirs.Update(t.Context(), paths[i%2], 0o600, func(old []byte) ([]byte, error) { return append(old, 'x'), nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	refused := errors.New("refused")
	if err := dirs.Update(t.Context(), paths[1], 0o600, func([]byte) ([]byte, error) { return nil, refused }); !errors.Is(err, refused) {
		t.Errorf("a failed change gave %v", err)
	}
	if info, err := os.Stat(paths[1]); err != nil || info.Size() != 8 || info.Mode() != 0o600 {
		t.Errorf("got %v, %v; want 8 private bytes", info, err)
	}
	if entries, _ := os.ReadDir(folder); len(entries) != 2 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestWaitingForALockCanBeCancelled(t *testing.T) {
	dirs := Dirs{State: t.TempDir()}
	unlock, err := dirs.Lock(t.Context(), "a")
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := dirs.Lock(ctx, "a"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
