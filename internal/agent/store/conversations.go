package store

import (
	"database/sql"
	"os"
	"time"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const selectConversations = `SELECT id, owner, servers, workspace, title, model, messages, created, updated FROM conversations `

// nextUse is the time given to it, raised above every other conversation's so
// that it can serve as a cursor whatever the clock does.
const nextUse = `max(?, coalesce((SELECT max(updated) FROM conversations), 0) + 1)`

// visibleTo holds for the owner given to it. The user, whose name is empty, sees all.
const visibleTo = `? IN ('', owner)`

func scanConversation(rows *sql.Rows, c *convo.Conversation) error {
	var created, updated int64
	var servers []byte
	err := rows.Scan(&c.ID, &c.Owner, &servers, &c.Workspace, &c.Title, &c.Model, &c.Messages, &created, &updated)
	if err == nil && len(servers) > 0 {
		err = rawjson.Decode(servers, &c.Servers)
	}
	c.Created, c.Updated = time.UnixMicro(created).UTC(), time.UnixMicro(updated).UTC()
	return err
}

// Create starts an empty conversation.
func (s *Store) Create(owner string, servers []string, workspace string) (convo.Conversation, error) {
	id, now := NewID(), time.Now().UnixMicro()
	var reach []byte
	if servers != nil {
		reach = rawjson.Encode(servers)
	}
	_, err := s.db.Exec(`INSERT INTO conversations (id, owner, servers, workspace, created, updated) VALUES (?, ?, ?, ?, ?, `+nextUse+`)`,
		id, owner, reach, workspace, now, now)
	if err != nil {
		return convo.Conversation{}, err
	}
	return s.Get(owner, id)
}

// Get finds a conversation. To an owner, one that is not theirs does not exist.
func (s *Store) Get(owner, id string) (convo.Conversation, error) {
	found, err := collect(s.db, scanConversation, selectConversations+`WHERE id = ? AND `+visibleTo, id, owner)
	if err != nil {
		return convo.Conversation{}, err
	}
	if len(found) == 0 {
		return convo.Conversation{}, fault.New(fault.NotFound, "there is no conversation %q", id).
			WithHint("list the conversations to see their ids")
	}
	return found[0], nil
}

// List returns a page of the owner's conversations that have had input.
func (s *Store) List(owner string, query convo.ListQuery) (convo.ConversationPage, error) {
	found, err := collect(s.db, scanConversation, selectConversations+
		`WHERE title != '' AND `+visibleTo+` AND ? IN ('', workspace) AND (? = 0 OR updated < ?) ORDER BY updated DESC LIMIT ?`,
		owner, query.Workspace, query.Cursor, query.Cursor, query.Limit+1)
	page := convo.ConversationPage{More: len(found) > query.Limit, NextCursor: query.Cursor}
	page.Conversations = found[:min(len(found), query.Limit)]
	if n := len(page.Conversations); n > 0 {
		page.NextCursor = page.Conversations[n-1].Updated.UnixMicro()
	}
	return page, err
}

// Delete removes the claimed conversation with all that it holds, and ends the claim.
func (c *Claim) Delete() error {
	_, err := c.store.db.Exec(`DELETE FROM conversations WHERE id = ?`, c.id)
	c.Release()
	if err != nil {
		return err
	}
	_ = os.Remove(c.lock.Path())
	// The deleted text is still in the write-ahead log.
	_, err = c.store.db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}

// DeleteUnused removes a conversation if it never had input.
func (s *Store) DeleteUnused(id string) error {
	_, err := s.db.Exec(`DELETE FROM conversations WHERE id = ? AND title = ''`, id)
	return err
}
