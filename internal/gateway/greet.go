package gateway

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/version"
)

// rootPatience is how long requests wait for a host to name its root.
const rootPatience = 2 * time.Second

// A server may be added at any time, so the gateway offers all that one could.
const everyCapability = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},` +
	`"resources":{"subscribe":true,"listChanged":true},"completions":{},"logging":{}}`

// introduce returns what the gateway says of itself: with one server behind it, what that server says.
func (c *Conn) introduce(ctx context.Context) (capabilities, serverInfo, instructions rawjson.Value) {
	capabilities, serverInfo = rawjson.Value(everyCapability), version.Implementation()
	var text string
	switch {
	case c.options.Tools != nil:
		capabilities = rawjson.Value(`{"tools":{}}`)
	case c.session.Options().Route != policy.Host: // toolpost's own client reads none of this
	case c.session.FrontsOne():
		if offered, err := c.session.Fronted(ctx); err == nil {
			capabilities, text = offered.Capabilities, offered.Instructions
			if offered.ServerInfo != nil {
				serverInfo = offered.ServerInfo
			}
		}
	default:
		if c.session.Config().Workspace != "" { // else the host may yet name one
			c.session.Prefetch()
		}
		text = c.session.Instructions()
	}
	if text != "" {
		instructions = rawjson.String(text)
	}
	return capabilities, serverInfo, instructions
}

func (c *Conn) initialize(ctx context.Context, wanted string) rawjson.Value {
	if !protocol.IsLegacy(wanted) {
		wanted = protocol.LatestLegacy
	}
	capabilities, serverInfo, instructions := c.introduce(ctx)
	return new(rawjson.Object).Add("protocolVersion", rawjson.String(wanted)).Add("capabilities", capabilities).
		Add("serverInfo", serverInfo).Add("instructions", instructions).Value()
}

func (c *Conn) discover(ctx context.Context) rawjson.Value {
	capabilities, serverInfo, instructions := c.introduce(ctx)
	return new(rawjson.Object).Add("supportedVersions", rawjson.Encode(protocol.Versions)).Add("capabilities", capabilities).
		Add("instructions", instructions).Add("_meta", new(rawjson.Object).Add(protocol.MetaServerInfo, serverInfo).Value()).Value()
}

// adoptRoot takes the workspace from a local host that was started outside any.
func (c *Conn) adoptRoot() {
	roots, audience := protocol.Input{Method: protocol.ListRoots}, c.session.Options()
	if c.session.Config().Workspace != "" || audience.Persistent || !roots.Supports(c.client.Load().capabilities) {
		return
	}
	located := make(chan struct{})
	if !c.locating.CompareAndSwap(nil, &located) {
		return
	}
	go func() {
		defer close(located)
		ctx, cancel := context.WithTimeout(c.life, rootPatience)
		defer cancel()
		answers, err := peer{c}.Answer(ctx, []protocol.Input{roots})
		if err != nil {
			return
		}
		for root := range rawjson.Elements(rawjson.Get(answers[0], "roots")) {
			if dir := folderOf(rawjson.Text(rawjson.Get(root, "uri"))); dir != "" {
				_ = c.session.Relocate(dir) // it keeps the last good settings, and reports why
				return
			}
		}
	}()
}

// folderOf returns the local folder that a file URI names, or "".
func folderOf(uri string) string {
	address, err := url.Parse(uri)
	if err != nil || address.Scheme != "file" {
		return ""
	}
	path := address.Path
	if filepath.VolumeName(strings.TrimPrefix(path, "/")) != "" {
		path = strings.TrimPrefix(path, "/")
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return ""
	}
	return filepath.FromSlash(path)
}
