package home

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestAReaderDoesNotFailAWriteOrARemoval(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for name, change := range map[string]func() error{
		"write":  func() error { return Write(path, []byte("new"), 0o600) },
		"remove": func() error { return Remove(path) },
	} {
		synctest.Test(t, func(t *testing.T) {
			written := os.WriteFile(path, []byte("old"), 0o600)
			reader, err := Open(path)
			if err = errors.Join(written, err); err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(busyPatience/2, func() { _ = reader.Close() })
			err = change()
			if data, _ := Read(path); err != nil || string(data) == "old" {
				t.Errorf("%s left %q: %v", name, data, err)
			}
			time.Sleep(busyPatience)
		})
	}
}

func TestAReplacedFileIsAnotherFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	var seen [2]os.FileInfo
	for i := range seen {
		err := WriteCache(path, nil)
		if seen[i], _ = Stat(path); err != nil || seen[i] == nil {
			t.Fatal(err)
		}
	}
	if os.SameFile(seen[0], seen[1]) {
		t.Error("it passes for the same")
	}
}
