// Package store keeps conversations in SQLite.
//
// Start with [Open]. Several processes may use one store, but only the one that
// holds a conversation's [Claim] runs its inputs. A change is on the disk before
// its method returns. No method takes a context: each is brief, and a run that
// was cancelled must still be recorded.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

const version = 1

const tables = `
CREATE TABLE conversations (
	id TEXT PRIMARY KEY, owner TEXT NOT NULL, servers BLOB, workspace TEXT NOT NULL,
	title TEXT NOT NULL DEFAULT '', model TEXT NOT NULL DEFAULT '',
	messages INTEGER NOT NULL DEFAULT 0, window_start INTEGER NOT NULL DEFAULT 0,
	created INTEGER NOT NULL, updated INTEGER NOT NULL
);
CREATE UNIQUE INDEX conversations_by_use ON conversations (updated);
CREATE TABLE submissions (
	position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
	conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
	state TEXT NOT NULL, started INTEGER NOT NULL DEFAULT 0, input BLOB, execution BLOB
);
CREATE INDEX submissions_by_lane ON submissions (conversation, started);
CREATE INDEX submissions_by_state ON submissions (state, conversation);
CREATE TABLE messages (
	conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
	seq INTEGER NOT NULL, submission TEXT NOT NULL, opens_turn INTEGER NOT NULL,
	body BLOB NOT NULL, extra BLOB NOT NULL,
	PRIMARY KEY (conversation, seq)
);
CREATE INDEX messages_by_submission ON messages (submission, seq);`

// Store is the conversations of one profile. It is safe for concurrent use.
type Store struct {
	db  *sql.DB
	dir string
}

// Open opens the profile's store, creating it when there is none.
func Open(ctx context.Context, dirs home.Dirs) (*Store, error) {
	s := &Store{dir: dirs.In("conversations")}
	path := filepath.Join(s.dir, "conversations.db")
	// SQLite does not wait for another process that is switching a new file to WAL.
	unlock, err := dirs.Lock(ctx, path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	if s.db, err = sql.Open("sqlite", dataSource(path)); err != nil {
		return nil, err
	}
	s.db.SetMaxOpenConns(1)
	if err := s.change(func(tx *sql.Tx) error { return prepare(tx, path) }); err != nil {
		s.db.Close()
		if fault.Is(err, fault.Config) {
			return nil, err
		}
		return nil, fault.New(fault.Failed, "open %s: %w", path, err).
			WithHint("if the file is damaged, move it away to start with no conversations")
	}
	return s, nil
}

func dataSource(path string) string {
	options := url.Values{
		"_txlock": {"immediate"},
		// Without a full sync, a power cut could put an input that has run back in the queue.
		"_pragma": {"busy_timeout(10000)", "journal_mode(wal)", "synchronous(full)", "foreign_keys(on)", "secure_delete(on)"},
	}
	absolute := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: absolute, RawQuery: options.Encode()}).String()
}

func prepare(tx *sql.Tx, path string) error {
	var found int
	if err := tx.QueryRow("PRAGMA user_version").Scan(&found); err != nil || found == version {
		return err
	}
	if found > version {
		return fault.New(fault.Config, "%s has format %d, and this toolpost reads format %d", path, found, version).
			WithHint("upgrade toolpost")
	}
	_, err := tx.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", tables, version))
	return err
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// change runs work in one transaction.
func (s *Store) change(work func(*sql.Tx) error) error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// collect runs a query and reads each row with scan.
func collect[T any](db *sql.DB, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

func scanText(rows *sql.Rows, text *string) error { return rows.Scan(text) }

// NewID returns a random id that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }
