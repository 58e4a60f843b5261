package control

import (
	"context"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/fault"
)

// Operations on the inbox and the remembered approvals. None runs a call.
const (
	ListApprovals Op[None, Approvals]         = "approvals.list"
	Approve       Op[Consent, approval.Entry] = "approvals.approve"
	// Reject and Revoke take an id as their name.
	Reject Op[Named, approval.Entry] = "approvals.reject"
	Revoke Op[Named, None]           = "approvals.revoke"
)

// Approvals is what waits for a person, and what a person has allowed for good. Both are oldest first.
type Approvals struct {
	Pending    []approval.Entry `json:"pending"`
	Remembered []approval.Grant `json:"remembered"`
}

// Consent lets a waiting call be made once and, with Always, its tool from then on.
type Consent struct {
	ID     string `json:"id"`
	Always bool   `json:"always,omitzero"`
}

func handleApprovals(s *Server) {
	store := s.Engine.Approvals
	ListApprovals.Handle(s, func(context.Context, *Request, None) (list Approvals, err error) {
		if list.Pending, err = store.Pending(); err == nil {
			list.Remembered, err = store.Grants()
		}
		return list, err
	})
	Approve.Handle(s, func(ctx context.Context, r *Request, consent Consent) (approval.Entry, error) {
		if r.Agent {
			return approval.Entry{}, fault.New(fault.Denied, "only a person may approve a call").WithHint("ask the user to do it")
		}
		return store.Approve(ctx, consent.ID, consent.Always)
	})
	Reject.Handle(s, func(ctx context.Context, _ *Request, entry Named) (approval.Entry, error) {
		return store.Reject(ctx, entry.Name)
	})
	Revoke.Handle(s, func(ctx context.Context, _ *Request, grant Named) (None, error) {
		return None{}, store.Revoke(ctx, grant.Name)
	})
}
