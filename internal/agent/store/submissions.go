package store

import (
	"cmp"
	"database/sql"
	"time"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const titleWidth = 80

// Submission is an input that was admitted.
type Submission struct {
	ID    string
	Input convo.Input
}

// Admit puts an input at the end of the queue. One that names no model gets the conversation's.
func (c *Claim) Admit(input convo.Input) (id string, err error) {
	id = NewID()
	return id, c.store.change(func(tx *sql.Tx) error {
		err := tx.QueryRow(`UPDATE conversations SET title = iif(title = '', ?, title), model = coalesce(nullif(?, ''), model),
			updated = `+nextUse+` WHERE id = ? RETURNING model`,
			cmp.Or(inert.Clip(input.Text, titleWidth), "(image)"), input.Model, time.Now().UnixMicro(), c.id).Scan(&input.Model)
		if err != nil {
			return err
		}
		_, err = tx.Exec(`INSERT INTO submissions (id, conversation, state, input) VALUES (?, ?, ?, ?)`,
			id, c.id, convo.Queued, []byte(rawjson.Encode(input)))
		return err
	})
}

func scanSubmission(rows *sql.Rows, s *Submission) error {
	var input sql.RawBytes
	if err := rows.Scan(&s.ID, &input); err != nil {
		return err
	}
	return rawjson.Decode(input, &s.Input)
}

// Queue returns the inputs that wait, in order.
func (s *Store) Queue(id string) ([]Submission, error) {
	return collect(s.db, scanSubmission, `SELECT id, input FROM submissions WHERE state = ? AND conversation = ? ORDER BY position`, convo.Queued, id)
}

// StartNext marks the first queued input as running. It returns nil when there is none.
func (c *Claim) StartNext() (*Submission, error) {
	started, err := collect(c.store.db, scanSubmission, `UPDATE submissions SET state = ?, started = 1
		WHERE position = (SELECT min(position) FROM submissions WHERE state = ? AND conversation = ?) RETURNING id, input`,
		convo.Running, convo.Queued, c.id)
	if len(started) == 0 {
		return nil, err
	}
	return &started[0], err
}

// Settle records how a run ended.
func (c *Claim) Settle(e convo.Execution) error {
	_, err := c.store.db.Exec(`UPDATE submissions SET state = ?, execution = ? WHERE id = ?`, e.State, []byte(rawjson.Encode(e)), e.SubmissionID)
	return err
}

// Clear ends a queued submission unrun or, given none, all of them. It returns their ids.
func (s *Store) Clear(id, submission string) ([]string, error) {
	cleared := convo.Execution{Outcome: convo.Interrupted, StopReason: convo.InputCleared}
	return collect(s.db, scanText, `UPDATE submissions SET state = ?, execution = ?, input = NULL
		WHERE state = ? AND conversation = ? AND ? IN ('', id) RETURNING id`,
		convo.Finished, []byte(rawjson.Encode(cleared)), convo.Queued, id, submission)
}

// Execution describes a submission's run or, given no submission, the one that started last.
func (s *Store) Execution(id, submission string) (convo.Execution, error) {
	which, args := `started = 1 ORDER BY position DESC LIMIT 1`, []any{id}
	if submission != "" {
		which, args = `id = ?`, append(args, submission)
	}
	found, err := collect(s.db, scanExecution, `SELECT id, state, execution FROM submissions WHERE conversation = ? AND `+which, args...)
	e := convo.Execution{State: convo.Idle}
	switch {
	case err != nil:
		return e, err
	case len(found) > 0:
		e = found[0]
	case submission != "":
		return e, fault.New(fault.NotFound, "conversation %s has no submission %q", id, submission).
			WithHint("use the execution_id and submission_id of one receipt")
	}
	e.ID = id
	err = s.db.QueryRow(`SELECT count(*) FROM submissions WHERE state = ? AND conversation = ?`, convo.Queued, id).Scan(&e.Queued)
	return e, err
}

func scanExecution(rows *sql.Rows, e *convo.Execution) error {
	var id string
	var state convo.State
	var ended sql.RawBytes
	err := rows.Scan(&id, &state, &ended)
	if err == nil && len(ended) > 0 {
		err = rawjson.Decode(ended, e)
	}
	e.SubmissionID, e.State = id, state
	return err
}
