package config

import (
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
)

func TestToolPermissionMovesBetweenListsAndKeepsComments(t *testing.T) {
	w := newWorld(t)
	w.user(`{"mcpServers": {"db": {"command": "db", "disabledTools": ["drop", "x*"]}}, "policy": {"ask": ["other__*" /* why */]}}`)
	w.edited(SetToolPermission(t.Context(), w.Source, "db", "drop", Ask))
	w.equal(w.server("db").DisabledTools, []string{"x*"})
	w.equal(w.load().Policy.Ask[1].Pattern, "db__drop")

	w.edited(SetToolPermission(t.Context(), w.Source, "db", "drop", Deny))
	policy := w.load().Policy
	w.equal(list(len(policy.Ask), policy.Deny[0].Pattern), list(1, "db__drop"))
	w.contains(w.read(w.UserFile()), "/* why */")

	w.edited(SetToolPermission(t.Context(), w.Source, "db", "drop", PermissionAuto))
	w.equal(len(w.load().Policy.Deny), 0)
	w.fails(errorOf(SetToolPermission(t.Context(), w.Source, "db", "*", Allow)), fault.Usage, "wildcards")
}

func TestRuleForAProjectsToolStaysInItsRepository(t *testing.T) {
	w := newWorld(t)
	w.project(servers(`"db": {"command": "db"}`))
	w.trust()
	w.edited(SetToolPermission(t.Context(), w.Source, "db", "drop", Allow))
	w.equal(w.load().Policy.Allow[0].Origin.Scope, ScopeLocal)
	w.equal(len(w.in("other").load().Policy.Allow), 0)
}

func TestToolExposureInAnOverrideKeepsTheRulesBeneath(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"db": {"command": "db", "toolExposure": {"secret*": "hidden"}}`))
	w.edited(SetEnabled(t.Context(), w.Source, "db", ScopeLocal, true))
	w.edited(SetToolExposure(t.Context(), w.Source, "db", "a.b", Direct))
	w.equal(w.server("db").ToolExposure, ToolExposure{{"secret*", Hidden}, {"a.b", Direct}})

	w.edited(SetToolExposure(t.Context(), w.Source, "db", "a.b", ExposureAuto))
	w.equal(w.server("db").ToolExposure, ToolExposure{{"secret*", Hidden}})
	w.fails(errorOf(SetToolExposure(t.Context(), w.Source, "db", "a.b", "loud")), fault.Config)
}

func TestToolPermissionReplacesADottedRule(t *testing.T) {
	w := newWorld(t)
	w.user(`{"mcpServers": {"db": {"command": "db"}}, "policy": {"deny": ["db.drop"]}}`)
	w.edited(SetToolPermission(t.Context(), w.Source, "db", "drop", Allow))
	w.equal(len(w.load().Policy.Deny), 0)
}
