package serverlog

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/internal/home"
)

func tail(t *testing.T, dirs home.Dirs, server string, count int) (texts []string, cursor Cursor) {
	t.Helper()
	lines, cursor, err := Tail(dirs, server, count)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range lines {
		texts = append(texts, line.Text)
	}
	return texts, cursor
}

func TestTailThenFollow(t *testing.T) {
	dirs := home.Dirs{State: t.TempDir()}
	log := Open(dirs, "db")
	defer log.Close()
	_, empty := tail(t, dirs, "db", 2)
	log.Print(Stderr, "one\r\ntwo\nthree \xff\n")
	texts, cursor := tail(t, dirs, "db", 2)
	if !slices.Equal(texts, []string{"two", "three \uFFFD"}) {
		t.Errorf("tail: %q", texts)
	}
	log.Print(Event, "exited")
	if lines, _, err := After(dirs, "db", cursor); err != nil || len(lines) != 1 || lines[0].Kind != Event || lines[0].Text != "exited" {
		t.Errorf("after: %v, %v", lines, err)
	}
	if lines, _, _ := After(dirs, "db", empty); len(lines) != 4 {
		t.Errorf("from the beginning: %v", lines)
	}
}

func TestAnyNameHasItsOwnLogInsideTheFolder(t *testing.T) {
	dirs := home.Dirs{State: t.TempDir()}
	names := []string{"db", "DB", "../db", "a/b", `a\b`, "CON", "", "..", strings.Repeat("長", 300)}
	for _, name := range names {
		log := Open(dirs, name)
		log.Print(Stderr, "from "+name)
		_ = log.Close()
		if texts, _ := tail(t, dirs, name, 9); !slices.Equal(texts, []string{"from " + name}) {
			t.Errorf("%q: %q", name, texts)
		}
	}
	if folders, _ := os.ReadDir(dirs.In("logs")); len(folders) != len(names) {
		t.Errorf("%d folders for %d names", len(folders), len(names))
	}
}

func TestFloodKeepsItsLastLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dirs := home.Dirs{State: t.TempDir()}
		log := Open(dirs, "db")
		defer log.Close()
		for i := range 100_000 {
			log.Print(Stderr, fmt.Sprint(i))
		}
		time.Sleep(2 * time.Second)
		texts, _ := tail(t, dirs, "db", 100_000)
		if len(texts) != maxLinesPerSecond+1+floodTailLines || !strings.HasPrefix(texts[maxLinesPerSecond], "97950 lines dropped") || texts[len(texts)-1] != "99999" {
			t.Errorf("%d lines, ending %q", len(texts), texts[len(texts)-3:])
		}
	})
}

func TestLongLinesAreCutAndTheLogIsBounded(t *testing.T) {
	dirs := home.Dirs{State: t.TempDir()}
	log := Open(dirs, "db")
	for range 1000 {
		log.Print(Stderr, strings.Repeat("x", 20_000))
	}
	_ = log.Close()
	texts, _ := tail(t, dirs, "db", 1000)
	if size := len(strings.Join(texts, "")); size > 2200<<10 || !strings.HasSuffix(texts[0], "(11808 more bytes)") {
		t.Errorf("kept %d bytes", size)
	}
}
