// Package audit keeps the trail of calls, approvals and elicitations.
//
// Start with [Open] to write, and [Read], [Follow] and [Summarize] to read. A call
// leaves a line before it is sent and another when it ends, so that one cut short
// by a kill still shows. The second repeats the first, which lets any part of the
// trail be read without the rest. Arguments and results appear only as sizes and
// a digest.
package audit

import (
	"time"

	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/linelog"
)

// Kind is what a record is about.
type Kind string

// The kinds of record.
const (
	Call        Kind = "call"
	Approval    Kind = "approval"
	Elicitation Kind = "elicitation"
)

// Status is how something ended.
type Status string

// The statuses.
const (
	OK         Status = "ok"
	ToolError  Status = "error"   // the tool ran and reported an error
	Failed     Status = "failed"  // toolpost or the server could not carry the call out
	Unknown    Status = "unknown" // the connection was lost or time ran out
	Cancelled  Status = "cancelled"
	Denied     Status = "denied"
	Pending    Status = "pending"    // put in the inbox
	Unfinished Status = "unfinished" // still running, or toolpost was killed

	Approved Status = "approved"
	Rejected Status = "rejected"
	Accepted Status = "accepted"
	Declined Status = "declined"
)

// Record is one call, approval or elicitation.
type Record struct {
	Time           time.Time `json:"time"`        // when it began; the zero time means now
	ID             string    `json:"id,omitzero"` // set by Start
	Kind           Kind      `json:"kind"`        // empty means Call
	Session        string    `json:"session"`
	Route          string    `json:"route"`
	Server         string    `json:"server"`
	Tool           string    `json:"tool"`
	Decision       string    `json:"decision"`
	Rule           string    `json:"rule,omitzero"`
	DecidedBy      string    `json:"decidedBy,omitzero"`
	Outcome        Status    `json:"outcome"`
	DurationMs     float64   `json:"durationMs"`
	ArgumentBytes  int       `json:"argumentBytes"`
	ResultBytes    int       `json:"resultBytes"`
	ArgumentDigest string    `json:"argumentDigest,omitzero"` // its first 16 characters are kept
	ErrorCode      string    `json:"errorCode,omitzero"`
}

// trail has room for about 1.4 million calls with names of the usual length.
func trail(dirs home.Dirs) linelog.Folder {
	return linelog.Folder{Dir: dirs.In("audit"), SegmentBytes: 8 << 20, Segments: 96}
}
