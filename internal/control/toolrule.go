package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
)

// SetToolRule changes one tool's exposure or permission, and gives those that apply afterwards.
const SetToolRule Op[ToolRule, ToolRule] = "tools.rule"

// ToolRule is how a tool is reached, and by whom.
type ToolRule struct {
	Server     string            `json:"server"`
	Tool       string            `json:"tool"`
	Exposure   config.Exposure   `json:"exposure,omitzero"`
	Permission config.Permission `json:"permission,omitzero"`
	Warnings   []string          `json:"warnings,omitzero"`
}

func setToolRule(ctx context.Context, r *Request, wanted ToolRule) (rule ToolRule, err error) {
	var edit config.Edit
	if wanted.Exposure != "" {
		edit, err = config.SetToolExposure(ctx, r.Source(), wanted.Server, wanted.Tool, wanted.Exposure)
	} else {
		edit, err = config.SetToolPermission(ctx, r.Source(), wanted.Server, wanted.Tool, wanted.Permission)
	}
	if err != nil {
		return rule, err
	}
	session, err := r.Open()
	if err != nil {
		return rule, err
	}
	defer session.Close()
	tools, _, err := session.Tools(ctx, engine.ToolQuery{Server: wanted.Server, Denied: true, Known: true})
	rule = ToolRule{Server: wanted.Server, Tool: wanted.Tool, Warnings: edit.Warnings}
	if i := slices.IndexFunc(tools, func(tool engine.Tool) bool { return tool.Name == wanted.Tool }); i >= 0 {
		rule.Exposure, rule.Permission = tools[i].Exposure, tools[i].Permission
	}
	if err == nil && wanted.Permission != "" && rule.Permission != wanted.Permission {
		var why engine.Explanation
		why, err = session.Explain(ctx, wanted.Server+"."+wanted.Tool)
		rule.Warnings = append(rule.Warnings, fmt.Sprintf("another rule decides: `%s`, at %s", why.Rule, why.Origin))
	}
	return rule, err
}
