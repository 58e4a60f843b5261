package home

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAWriteRemovesOnlyWhatAKilledWriterLeft(t *testing.T) {
	dir := t.TempDir()
	stays := map[string]bool{".config.json.123" + tempSuffix: false, ".other.json.123" + tempSuffix: false, ".config.json.123.tmp": true}
	for name := range stays {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))); err != nil {
			t.Fatal(err)
		}
	}
	inUse := ".third.json.123" + tempSuffix
	stays[inUse] = true
	if err := errors.Join(os.WriteFile(filepath.Join(dir, inUse), nil, 0o600), WriteCache(filepath.Join(dir, "config.json"), nil)); err != nil {
		t.Fatal(err)
	}
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
