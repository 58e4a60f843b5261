package store

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// claimPatience outlasts another process that only checks for a crash.
const claimPatience = 500 * time.Millisecond

// Claim is the right to run a conversation's inputs. The system takes it back
// from a process that dies, which is how a crash is told from a long run.
type Claim struct {
	store *Store
	id    string
	lock  *flock.Flock
}

func (s *Store) newClaim(id string) *Claim {
	return &Claim{store: s, id: id, lock: flock.New(filepath.Join(s.dir, id+".lock"))}
}

// Claim claims a conversation that is known to exist.
func (s *Store) Claim(ctx context.Context, id string) (*Claim, error) {
	ctx, cancel := context.WithTimeout(ctx, claimPatience)
	defer cancel()
	c := s.newClaim(id)
	_, err := c.lock.TryLockContext(ctx, 5*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.New(fault.Unavailable, "conversation %s is running in another toolpost process", id).
			WithHint("wait for that run to end, or cancel it there")
	}
	if err == nil {
		err = c.markCrashed()
	}
	if err != nil {
		c.Release()
		return nil, err
	}
	return c, nil
}

// Release ends the claim.
func (c *Claim) Release() { _ = c.lock.Unlock() }

// Recover marks a conversation's run as interrupted if its process has died.
func (s *Store) Recover(id string) error {
	var running bool
	err := s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM submissions WHERE state = ? AND conversation = ?)`, convo.Running, id).Scan(&running)
	if err != nil || !running {
		return err
	}
	c := s.newClaim(id)
	if abandoned, err := c.lock.TryLock(); !abandoned {
		return err
	}
	defer c.Release()
	return c.markCrashed()
}

func (c *Claim) markCrashed() error {
	crashed := convo.Execution{Outcome: convo.Interrupted, StopReason: convo.Crashed}
	_, err := c.store.db.Exec(`UPDATE submissions SET state = ?, execution = ? WHERE state = ? AND conversation = ?`,
		convo.Finished, []byte(rawjson.Encode(crashed)), convo.Running, c.id)
	return err
}
