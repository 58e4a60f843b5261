package store

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// filled returns a store with one conversation of count messages.
func filled(t testing.TB, dirs home.Dirs, count int, text string) (*Store, string) {
	t.Helper()
	s, err := Open(t.Context(), dirs)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	conversation, err := s.Create("", nil, "")
	check(t, err)
	check(t, s.change(func(tx *sql.Tx) error {
		for i := range count {
			role := []convo.Role{convo.User, convo.Assistant}[i%2]
			check(t, appendMessage(tx, conversation.ID, &convo.Message{Role: role, Text: text}))
		}
		return nil
	}))
	return s, conversation.ID
}

func TestDeletedTextLeavesTheDisk(t *testing.T) {
	const text = "a private matter"
	s, id := filled(t, home.Dirs{State: filepath.Join(t.TempDir(), "odd #name 100%")}, 4, text)
	claim, err := s.Claim(t.Context(), id)
	check(t, err)
	check(t, claim.Delete())
	files, err := os.ReadDir(s.dir)
	check(t, err)
	for _, file := range files {
		if data, _ := os.ReadFile(filepath.Join(s.dir, file.Name())); bytes.Contains(data, []byte(text)) {
			t.Errorf("%s still holds the text", file.Name())
		}
	}
}

func TestTheWindowIsLedByTheInputOfItsTurn(t *testing.T) {
	s, id := filled(t, home.Dirs{State: t.TempDir()}, 6, "x")
	claim, err := s.Claim(t.Context(), id)
	check(t, err)
	defer claim.Release()
	check(t, claim.MoveWindow(4))
	window, err := claim.Window()
	if err != nil || len(window) != 4 || window[0].Seq != 3 {
		t.Errorf("window = %+v, %v; want messages 3 to 6", window, err)
	}
}

func TestANewerOrDamagedFileIsLeftAlone(t *testing.T) {
	dirs := home.Dirs{State: t.TempDir()}
	s, _ := filled(t, dirs, 0, "")
	_, err := s.db.Exec("PRAGMA user_version = 99")
	check(t, err)
	check(t, s.Close())
	if _, err := Open(t.Context(), dirs); !fault.Is(err, fault.Config) {
		t.Errorf("a newer format gave %v", err)
	}
	path, junk := filepath.Join(s.dir, "conversations.db"), bytes.Repeat([]byte("junk"), 1000)
	check(t, os.WriteFile(path, junk, 0o600))
	if _, err := Open(t.Context(), dirs); err == nil || fault.From(err).Hint == "" {
		t.Errorf("a damaged file gave %v", err)
	}
	if data, _ := os.ReadFile(path); !bytes.Equal(data, junk) {
		t.Error("the damaged file was changed")
	}
}

// BenchmarkOpen opens a conversation of 10,000 messages from a closed database.
// A chat reads the newest page; "whole" reads every message.
func BenchmarkOpen(b *testing.B) {
	const count = 10_000
	dirs := home.Dirs{State: b.TempDir()}
	s, id := filled(b, dirs, count, strings.Repeat("Fifty characters of a message, give or take none. ", 10))
	check(b, s.Close())
	for name, limit := range map[string]int{"newest": 200, "whole": count} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s, err := Open(b.Context(), dirs)
				check(b, err)
				check(b, s.Recover(id))
				_, err = s.Execution(id, "")
				check(b, err)
				page, err := s.History(convo.HistoryQuery{SessionID: id, Limit: limit, Backward: true})
				if err != nil || len(page.Messages) != limit {
					b.Fatalf("read %d messages: %v", len(page.Messages), err)
				}
				check(b, s.Close())
			}
		})
	}
}
