package approval

import (
	"context"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
)

// Grant is a remembered "always". It applies only while the tool's definition is
// the one that the person saw.
type Grant struct {
	ID         string    `json:"id"`
	Server     string    `json:"server"`
	Tool       string    `json:"tool"`
	Subject    string    `json:"subject,omitzero"`
	Definition string    `json:"definition"`
	Granted    time.Time `json:"granted"`
}

func grantID(r Request) string { return makeID(r.Server, r.Tool, r.Subject, r.Definition) }

// Remember grants the request's tool and subject to every session, with any arguments.
func (s *Store) Remember(ctx context.Context, r Request) error {
	return s.locked(ctx, func() error { return s.remember(r) })
}

func (s *Store) remember(r Request) error {
	id := grantID(r)
	if _, err := s.grants.read(id); err != nil {
		return err
	}
	return s.grants.write(id, Grant{id, r.Server, r.Tool, r.Subject, r.Definition, time.Now().UTC()})
}

// Remembered reports whether a grant covers the request. One that cannot be read does not.
func (s *Store) Remembered(r Request) bool {
	g, _ := s.grants.read(grantID(r))
	return g != nil && g.Server == r.Server && g.Tool == r.Tool && g.Subject == r.Subject && g.Definition == r.Definition
}

// Grants lists the grants, oldest first.
func (s *Store) Grants() ([]Grant, error) {
	grants, err := s.grants.all()
	slices.SortStableFunc(grants, func(a, b Grant) int { return a.Granted.Compare(b.Granted) })
	return grants, err
}

// Revoke forgets a grant.
func (s *Store) Revoke(ctx context.Context, id string) error {
	return s.locked(ctx, func() error {
		grant, err := s.grants.read(id)
		if err != nil {
			return err
		}
		if grant == nil {
			return fault.New(fault.NotFound, "no remembered approval has the id %q", id).WithHint("run `toolpost approvals` to list them")
		}
		return s.grants.remove(id)
	})
}
