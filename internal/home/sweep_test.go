package home

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestUpdateRemovesOnlyWhatAKilledWriterLeft(t *testing.T) {
	dir := t.TempDir()
	stays := map[string]bool{".config.json.123.tmp": false, ".config.json.mine.tmp": true, ".other.json.123.tmp": true}
	for name := range stays {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))); err != nil {
			t.Fatal(err)
		}
	}
	err := Dirs{State: dir}.Update(t.Context(), filepath.Join(dir, "config.json"), 0o600, func([]byte) ([]byte, error) { return []byte("{}"), nil })
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
