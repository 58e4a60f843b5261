package approval

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	lifetime      = time.Hour // of a question, and again of its answer
	maxEntries    = 200
	maxShownBytes = 64 << 10
)

// Answer is what a person said about an inbox entry.
type Answer string

// The answers.
const (
	None     Answer = ""
	Approved Answer = "approved"
	Rejected Answer = "rejected"
)

// Entry is a request in the inbox.
type Entry struct {
	ID string `json:"id"`
	Request
	// Shortened says that Arguments is a string that holds their start and end.
	Shortened bool      `json:"shortened,omitzero"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires"`
	Answer    Answer    `json:"answer,omitzero"`
}

func (e Entry) expired() bool { return !time.Now().Before(e.Expires) }

func (r Request) identity() []string {
	return []string{r.Session, r.Server, r.Tool, r.Subject, r.Definition, r.Digest}
}

func (e Entry) isFor(r Request) bool { return slices.Equal(e.identity(), r.identity()) }

// File puts a request in the inbox, unless it is there already, and returns its id.
func (s *Store) File(ctx context.Context, r Request) (string, error) {
	id := makeID(r.identity()...)
	return id, s.locked(ctx, func() error {
		existing, err := s.live(id)
		if err != nil || existing != nil && existing.isFor(r) {
			return err
		}
		if existing != nil {
			return fault.New(fault.Limit, "another waiting call has the id %s", id).WithHint("answer that call first")
		}
		if err := s.makeRoom(); err != nil {
			return err
		}
		now := time.Now().UTC()
		entry := Entry{ID: id, Request: r, Created: now, Expires: now.Add(lifetime)}
		if len(r.Arguments) > maxShownBytes {
			entry.Arguments, entry.Shortened = shorten(r.Arguments), true
		}
		return s.inbox.write(id, entry)
	})
}

func shorten(arguments rawjson.Value) rawjson.Value {
	const half = maxShownBytes / 2
	text := fmt.Sprintf("%s … %d bytes not shown … %s", arguments[:half], len(arguments)-2*half, arguments[len(arguments)-half:])
	return rawjson.String(strings.ToValidUTF8(text, ""))
}

// makeRoom drops what has expired. If the inbox is still full, the session with
// the most entries loses its oldest, so that a flood does not push out the others.
func (s *Store) makeRoom() error {
	entries, err := s.entries()
	if err != nil {
		return err
	}
	var live int
	var busiest []string
	bySession := map[string][]string{}
	for _, entry := range entries {
		if entry.expired() {
			if err := s.inbox.remove(entry.ID); err != nil {
				return err
			}
			continue
		}
		live++
		bySession[entry.Session] = append(bySession[entry.Session], entry.ID)
		if ids := bySession[entry.Session]; len(ids) > len(busiest) {
			busiest = ids
		}
	}
	if live < maxEntries {
		return nil
	}
	return s.inbox.remove(busiest[0])
}

// Claim takes the answer to a request out of the inbox. Of many callers, one gets it.
func (s *Store) Claim(ctx context.Context, r Request) (Answer, error) {
	id := makeID(r.identity()...)
	if entry, err := s.live(id); entry == nil || entry.Answer == None {
		return None, err
	}
	answer := None
	err := s.locked(ctx, func() error {
		entry, err := s.live(id)
		if entry == nil || entry.Answer == None || !entry.isFor(r) {
			return err
		}
		if err = s.inbox.remove(id); err == nil {
			answer = entry.Answer
		}
		return err
	})
	return answer, err
}

// Pending lists the entries that wait for an answer, oldest first.
func (s *Store) Pending() ([]Entry, error) {
	entries, err := s.entries()
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Answer != None || e.expired() }), err
}

// Approve lets the entry's session make that call once, and returns the entry.
// With always, the tool is remembered as well.
func (s *Store) Approve(ctx context.Context, id string, always bool) (Entry, error) {
	return s.answer(ctx, id, Approved, always)
}

// Reject refuses the entry's call, and returns the entry. It also takes back an
// approval that has not been used.
func (s *Store) Reject(ctx context.Context, id string) (Entry, error) {
	return s.answer(ctx, id, Rejected, false)
}

func (s *Store) answer(ctx context.Context, id string, answer Answer, always bool) (answered Entry, err error) {
	err = s.locked(ctx, func() error {
		entry, err := s.live(id)
		if err != nil {
			return err
		}
		if entry == nil {
			return NotWaiting(id)
		}
		if err := entry.Admits(always); err != nil {
			return err
		}
		if always {
			if err := s.remember(entry.Request); err != nil {
				return err
			}
		}
		entry.Answer, entry.Expires = answer, time.Now().UTC().Add(lifetime)
		answered = *entry
		if err := s.answerEarlier(answered); err != nil {
			return err
		}
		return s.inbox.write(id, answered)
	})
	return answered, err
}

// answerEarlier gives an entry's answer to the subjects before it, which the repeated call meets again.
func (s *Store) answerEarlier(entry Entry) error {
	for i, subject := range entry.Earlier {
		earlier := entry
		earlier.Subject, earlier.Earlier = subject, entry.Earlier[:i]
		earlier.ID = makeID(earlier.identity()...)
		if err := s.inbox.write(earlier.ID, earlier); err != nil {
			return err
		}
	}
	return nil
}

// NotWaiting is the error for an id that no entry has.
func NotWaiting(id string) error {
	return fault.New(fault.NotFound, "no waiting call has the id %q; it may have expired", id).WithHint("run `toolpost approvals` to list them")
}

// Admits says why an entry cannot be approved in that way, or returns nil.
func (e Entry) Admits(always bool) error {
	if always && e.OnceOnly {
		return fault.New(fault.Usage, "policy.ask covers this tool, so it cannot be allowed always").WithHint("approve the call once, or change policy.ask")
	}
	return nil
}

// live returns an entry, or nil if it is missing or has expired.
func (s *Store) live(id string) (*Entry, error) {
	entry, err := s.inbox.read(id)
	if entry == nil || entry.expired() {
		return nil, err
	}
	return entry, nil
}

func (s *Store) entries() ([]Entry, error) {
	entries, err := s.inbox.all()
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Created.Compare(b.Created) })
	return entries, err
}

func (s *Store) locked(ctx context.Context, change func() error) error {
	unlock, err := s.dirs.Lock(ctx, "approvals")
	if err != nil {
		return err
	}
	defer unlock()
	return change()
}
