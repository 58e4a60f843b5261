package config

import (
	"context"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonc"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// SetToolExposure gives one tool its own exposure or, with auto, takes that away.
func SetToolExposure(ctx context.Context, src Source, server, tool string, exposure Exposure) (Edit, error) {
	scope, err := toolTarget(src, server, tool, "")
	if err != nil {
		return Edit{}, err
	}
	return commit(ctx, src, scope, change{src: src, scope: scope, names: []string{server}, apply: func(d *draft) error {
		entry := d.entry(server)
		if entry == nil {
			return d.noEntry(server, scope)
		}
		if entry.ToolExposure == nil { // what is written here replaces the rules beneath, so it begins with them
			if err := d.set(rawjson.Encode(d.merge(server, d.layers[server]).ToolExposure), server, "toolExposure"); err != nil {
				return err
			}
		}
		if exposure == ExposureAuto {
			return d.delete(server, "toolExposure", tool)
		}
		return d.set(rawjson.Encode(exposure), server, "toolExposure", tool)
	}})
}

// SetToolPermission puts one tool in one list of the user's policy or, with auto, in none.
// The rule for a server that is not the user's holds in this repository alone. Wider rules stay.
func SetToolPermission(ctx context.Context, src Source, server, tool string, permission Permission) (Edit, error) {
	lists := []Permission{Allow, Ask, Deny}
	if permission != PermissionAuto && !slices.Contains(lists, permission) {
		return Edit{}, fault.New(fault.Usage, "there is no permission %q", permission).WithHint("use auto, allow, ask or deny")
	}
	scope, err := toolTarget(src, server, tool, "type")
	if err != nil {
		return Edit{}, err
	}
	if scope == ScopeProject {
		scope = ScopeLocal
	}
	return commit(ctx, src, scope, change{src: src, scope: scope, names: []string{server}, apply: func(d *draft) (err error) {
		list := func(listed bool, text string, path ...string) {
			if err == nil {
				d.text, err = jsonc.SetListed(d.text, slices.Concat(d.servers[:len(d.servers)-1], path), text, listed)
			}
		}
		for _, name := range lists {
			list(name == permission, server+"__"+tool, "policy", string(name))
			list(false, server+"."+tool, "policy", string(name))
		}
		if permission != Deny {
			list(false, tool, "mcpServers", server, "disabledTools")
		}
		if permission != Allow {
			list(false, tool, "mcpServers", server, "autoApprove")
		}
		return err
	}})
}

func toolTarget(src Source, server, tool, key string) (Scope, error) {
	if strings.ContainsAny(server+tool, "*?") {
		return "", fault.New(fault.Usage, "a rule for %q would fit other tools too, as * and ? are wildcards", server+"."+tool).WithHint("write the rule in the config file")
	}
	return TargetOfKey(src, server, "", key)
}
