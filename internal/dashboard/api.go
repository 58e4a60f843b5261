package dashboard

import (
	"io"
	"net/http"
	"slices"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// operations are all that a page may run. None gives out a stored credential.
var operations = []string{
	string(control.Glance), string(control.Probe), string(control.Reload), string(control.Stop), string(control.TailLog),
	string(control.AddServer), string(control.PasteServers), string(control.EnableServer), string(control.ReadEntry), string(control.ReplaceEntry),
	string(control.PlanRemoval), string(control.RemoveServer), string(control.ReviewProject), string(control.TrustProject),
	string(control.AuthStatus), string(control.StartLogin), string(control.PasteLogin), string(control.AwaitLogin), string(control.CancelLogin), string(control.Logout),
	string(control.ListTools), string(control.GetTool), string(control.SetToolRule),
	string(control.FormFields), string(control.CheckForm), string(control.ShellCommand), string(control.ListResources), string(control.KnownPrompts),
	string(control.ListApprovals), string(control.Approve), string(control.Reject), string(control.Revoke),
	string(control.ReadAudit), string(control.FollowAudit), string(control.AuditStats),
}

// serveOperation answers {"output": …} or {"error": …}. An operation that fails is still a request that worked.
func (s *site) serveOperation(w http.ResponseWriter, r *http.Request) {
	op := r.PathValue("op")
	if !slices.Contains(operations, op) {
		http.NotFound(w, r)
		return
	}
	s.pages.enter() // a page has no MCP stream while the config does not load
	defer s.pages.leave()
	var output rawjson.Value
	input, err := io.ReadAll(http.MaxBytesReader(w, r.Body, jsonrpc.MaxMessage))
	if err != nil {
		err = fault.New(fault.Limit, "the request cannot be read, or is past the limit of %d MiB", jsonrpc.MaxMessage>>20)
	} else {
		output, err = s.client.Do(r.Context(), op, input)
	}
	name := "output"
	if err != nil {
		name, output = "error", rawjson.Encode(fault.From(err))
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(new(rawjson.Object).Add(name, output).Value())
}
