package store

import (
	"database/sql"
	"math"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Append stores a message at the end of the conversation, and sets its Seq and Time.
func (c *Claim) Append(m *convo.Message) error {
	return c.store.change(func(tx *sql.Tx) error { return appendMessage(tx, c.id, m) })
}

func appendMessage(tx *sql.Tx, id string, m *convo.Message) error {
	m.Time, m.ImageCount = time.Now().UTC().Truncate(time.Millisecond), len(m.Extra.Images)
	err := tx.QueryRow(`UPDATE conversations SET messages = messages + 1, updated = `+nextUse+` WHERE id = ? RETURNING messages`,
		m.Time.UnixMicro(), id).Scan(&m.Seq)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?)`,
		id, m.Seq, m.SubmissionID, m.OpensTurn(), []byte(rawjson.Encode(m)), []byte(rawjson.Encode(m.Extra)))
	if err == nil && m.Role == convo.User { // the message now holds the input
		_, err = tx.Exec(`UPDATE submissions SET input = NULL WHERE id = ?`, m.SubmissionID)
	}
	return err
}

func scanMessage(rows *sql.Rows, m *convo.Message) error {
	var body, extra sql.RawBytes
	err := rows.Scan(&body, &extra)
	if err == nil {
		err = rawjson.Decode(body, m)
	}
	if err == nil && len(extra) > 0 {
		err = rawjson.Decode(extra, &m.Extra)
	}
	return err
}

// History returns a page of messages.
func (s *Store) History(query convo.HistoryQuery) (convo.MessagePage, error) {
	which, from := `seq > ? ORDER BY seq`, query.Cursor
	if query.Backward {
		which = `seq < ? ORDER BY seq DESC`
		if from == 0 {
			from = math.MaxInt64
		}
	}
	found, err := collect(s.db, scanMessage, `SELECT body, NULL FROM messages WHERE conversation = ? AND `+which+` LIMIT ?`,
		query.SessionID, from, query.Limit+1)
	page := convo.MessagePage{Messages: found[:min(len(found), query.Limit)], More: len(found) > query.Limit, NextCursor: query.Cursor}
	if n := len(page.Messages); n > 0 {
		page.NextCursor = page.Messages[n-1].Seq
	}
	if query.Backward {
		slices.Reverse(page.Messages)
	}
	return page, err
}

// RunMessages returns the messages of one submission's run.
func (s *Store) RunMessages(submission string) ([]convo.Message, error) {
	return collect(s.db, scanMessage, `SELECT body, NULL FROM messages WHERE submission = ? ORDER BY seq`, submission)
}

// Window returns the messages that the model still sees, whole: those from the
// window's start, led by the input whose turn the start falls in.
func (c *Claim) Window() ([]convo.Message, error) {
	return collect(c.store.db, scanMessage, `
		WITH start(at) AS (SELECT window_start FROM conversations WHERE id = ?1),
		lead(at) AS (SELECT seq FROM messages WHERE conversation = ?1 AND seq <= (SELECT at FROM start) AND opens_turn ORDER BY seq DESC LIMIT 1)
		SELECT body, extra FROM (
			SELECT seq, body, extra FROM messages WHERE conversation = ?1 AND seq = (SELECT at FROM lead) AND seq < (SELECT at FROM start)
			UNION ALL
			SELECT seq, body, extra FROM messages WHERE conversation = ?1 AND seq >= (SELECT at FROM start)
			ORDER BY seq)`, c.id)
}

// MoveWindow makes the model's view begin at a later message.
func (c *Claim) MoveWindow(start int64) error {
	_, err := c.store.db.Exec(`UPDATE conversations SET window_start = ? WHERE id = ?`, start, c.id)
	return err
}
