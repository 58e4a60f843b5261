package control

import (
	"context"
	"time"

	"github.com/toolpost/toolpost/internal/audit"
)

// Operations on the audit trail, which every engine of the profile writes to.
const (
	// ReadAudit gives the newest records first.
	ReadAudit Op[audit.Query, audit.Page] = "audit.read"
	// FollowAudit takes a page's Follow as its cursor, and gives what has ended since, oldest
	// first. It waits for that, and after a while gives an empty page with a cursor to go on from.
	FollowAudit Op[audit.Query, audit.Page]  = "audit.follow"
	AuditStats  Op[audit.Query, audit.Stats] = "audit.stats"
)

const (
	followPatience = 25 * time.Second
	followInterval = 100 * time.Millisecond // the writers are other processes
)

func handleAudit(s *Server) {
	dirs := s.Engine.Dirs()
	ReadAudit.Handle(s, func(_ context.Context, _ *Request, query audit.Query) (audit.Page, error) {
		return audit.Read(dirs, query)
	})
	AuditStats.Handle(s, func(_ context.Context, _ *Request, query audit.Query) (audit.Stats, error) {
		return audit.Summarize(dirs, query)
	})
	FollowAudit.Handle(s, func(ctx context.Context, _ *Request, query audit.Query) (audit.Page, error) {
		ctx, cancel := context.WithTimeout(ctx, followPatience)
		defer cancel()
		for {
			page, err := audit.Follow(dirs, query)
			if err != nil || len(page.Records) > 0 {
				return page, err
			}
			query.Cursor = page.Follow
			select {
			case <-ctx.Done():
				return page, nil
			case <-time.After(followInterval):
			}
		}
	})
}
