package control

import (
	"context"
	"time"

	"github.com/toolpost/toolpost/internal/serverlog"
)

// Operations on a server's log, which all engines share.
const (
	TailLog Op[LogTail, LogPage] = "logs.tail"
	// FollowLog answers as soon as there are lines after the cursor, and with none after 25 s.
	FollowLog Op[LogFollow, LogPage] = "logs.follow"
)

const (
	logPatience = 25 * time.Second
	logInterval = 100 * time.Millisecond // other processes write the log, and tell nobody
)

// LogTail asks for a server's last lines.
type LogTail struct {
	Name  string `json:"name"`
	Lines int    `json:"lines"`
}

// LogFollow asks for the lines after an earlier page.
type LogFollow struct {
	Name   string           `json:"name"`
	Cursor serverlog.Cursor `json:"cursor"`
}

// LogPage is some lines, oldest first, and where the next ones start.
type LogPage struct {
	Lines  []serverlog.Line `json:"lines"`
	Cursor serverlog.Cursor `json:"cursor"`
}

func handleLogs(s *Server) {
	TailLog.Handle(s, func(_ context.Context, r *Request, in LogTail) (LogPage, error) {
		session, err := r.Open()
		if err != nil {
			return LogPage{}, err
		}
		defer session.Close()
		if _, err := session.Server(in.Name); err != nil {
			return LogPage{}, err
		}
		return s.logPage(serverlog.Tail(s.Engine.Dirs(), in.Name, in.Lines))
	})
	FollowLog.Handle(s, func(ctx context.Context, _ *Request, in LogFollow) (LogPage, error) {
		for deadline := time.Now().Add(logPatience); ; {
			page, err := s.logPage(serverlog.After(s.Engine.Dirs(), in.Name, in.Cursor))
			if err != nil || len(page.Lines) > 0 || time.Now().After(deadline) {
				return page, err
			}
			select {
			case <-time.After(logInterval):
			case <-ctx.Done():
				return page, ctx.Err()
			}
		}
	})
}

// logPage masks the credentials that became known after a line was written.
func (s *Server) logPage(lines []serverlog.Line, cursor serverlog.Cursor, err error) (LogPage, error) {
	for i := range lines {
		lines[i].Text = s.Engine.Redactor.String(lines[i].Text)
	}
	return LogPage{lines, cursor}, err
}
