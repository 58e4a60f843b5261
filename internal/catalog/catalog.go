// Package catalog holds what a server offers, names it for models, and caches it on disk.
//
// Start with [New]. A [Catalog] is never changed once made: a refresh makes
// another, and [Diff] tells them apart.
package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"sync"

	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/schema"
)

// MaxTools is the most that one server may list, of tools or of anything else.
const MaxTools = 50_000

// Offer is what a server said of itself, in its own bytes.
type Offer struct {
	ProtocolVersion string
	ServerInfo      rawjson.Value
	Capabilities    rawjson.Value
	Instructions    string
	Tools           []rawjson.Value
	Prompts         []rawjson.Value
	// Skipped explains each entry that was left out as unusable.
	Skipped []string
}

// Catalog is an [Offer] ready for use.
type Catalog struct {
	ProtocolVersion string
	ServerInfo      rawjson.Value
	Capabilities    rawjson.Value
	Instructions    string
	Tools           Items
	Prompts         Items
	Warnings        []string
	// Digest is equal for equal offers.
	Digest string

	encoded []byte
}

// Items is a server's tools or prompts, in the server's order.
type Items struct {
	All       []*Item
	byName    map[string]*Item
	byVisible map[string]*Item
}

// Item is one tool or prompt.
type Item struct {
	Name    string // the server's own
	Visible string // the one that a model sees
	Raw     rawjson.Value

	// InputSchema is always a usable object schema; Raw has the original.
	InputSchema  rawjson.Value
	OutputSchema rawjson.Value
	ReadOnly     bool

	description rawjson.Value
	compile     sync.Once
	compiled    *schema.Schema
}

// New names and indexes an offer.
func New(server string, offer Offer) *Catalog { return build(server, offer, offer.encode()) }

func build(server string, offer Offer, encoded []byte) *Catalog {
	c := &Catalog{
		ProtocolVersion: offer.ProtocolVersion, ServerInfo: offer.ServerInfo, Capabilities: offer.Capabilities,
		Instructions: offer.Instructions, Warnings: offer.Skipped, Digest: digest(encoded), encoded: encoded,
	}
	c.Tools = c.index(server, "tool", offer.Tools)
	c.Prompts = c.index(server, "prompt", offer.Prompts)
	for _, tool := range c.Tools.All {
		tool.InputSchema = schema.Repair(tool.InputSchema)
	}
	return c
}

func (c *Catalog) index(server, kind string, entries []rawjson.Value) Items {
	items := Items{All: make([]*Item, 0, len(entries)), byName: make(map[string]*Item, len(entries))}
	for i, raw := range entries {
		switch item := parseItem(raw); {
		case item.Name == "":
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s number %d has no name and was skipped", kind, i+1))
		case items.byName[item.Name] != nil:
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s %q is listed twice; the first is used", kind, item.Name))
		default:
			items.All, items.byName[item.Name] = append(items.All, item), item
		}
	}
	items.byVisible = assignNames(server, items.All)
	return items
}

func parseItem(raw rawjson.Value) *Item {
	item := &Item{Raw: raw}
	for name, value := range rawjson.Members(raw) {
		switch string(name) {
		case "name":
			item.Name = rawjson.Text(value)
		case "description":
			item.description = value
		case "inputSchema":
			item.InputSchema = value
		case "outputSchema":
			item.OutputSchema = value
		case "annotations":
			item.ReadOnly = rawjson.IsTrue(rawjson.Get(value, "readOnlyHint"))
		}
	}
	return item
}

// Offers reports whether the server has the capability behind a listing.
func (c *Catalog) Offers(listing protocol.Listing) bool { return c.Can(listing.Capability) }

// Can reports whether the capability at path is there and not false.
func (c *Catalog) Can(path ...string) bool {
	value := rawjson.Get(c.Capabilities, path...)
	return !rawjson.IsNull(value) && string(value) != "false"
}

// Named finds an item by the server's own name for it.
func (s Items) Named(name string) *Item { return s.byName[name] }

// Visible finds an item by the name that a model sees.
func (s Items) Visible(name string) *Item { return s.byVisible[name] }

// Description returns the server's description of the item.
func (t *Item) Description() string { return rawjson.Text(t.description) }

// Title returns the item's display name, or "".
func (t *Item) Title() string { return rawjson.Text(rawjson.Get(t.Raw, "title")) }

// Digest changes whenever the item's definition does.
func (t *Item) Digest() string { return digest(t.Raw) }

// Schema returns the compiled input schema.
func (t *Item) Schema() *schema.Schema {
	t.compile.Do(func() { t.compiled = schema.Compile(t.InputSchema) })
	return t.compiled
}

// Definition returns the item as the server wrote it, under the given name and
// with the gaps in a tool's input schema filled.
func (t *Item) Definition(name string) rawjson.Value {
	var out rawjson.Object
	input := t.InputSchema
	for member, value := range rawjson.Members(t.Raw) {
		switch string(member) {
		case "name":
			if name != t.Name {
				value = rawjson.String(name)
			}
		case "inputSchema":
			value, input = input, nil
		}
		out.Add(string(member), value)
	}
	return out.Add("inputSchema", input).Value()
}

// Difference names the tools that came, went or changed.
type Difference struct {
	Added   []string `json:"added,omitzero"`
	Removed []string `json:"removed,omitzero"`
	Changed []string `json:"changed,omitzero"`
}

// Diff compares the tools of two catalogues.
func Diff(before, after *Catalog) Difference {
	var d Difference
	for _, tool := range after.Tools.All {
		if old := before.Tools.Named(tool.Name); old == nil {
			d.Added = append(d.Added, tool.Name)
		} else if string(old.Raw) != string(tool.Raw) {
			d.Changed = append(d.Changed, tool.Name)
		}
	}
	for _, tool := range before.Tools.All {
		if after.Tools.Named(tool.Name) == nil {
			d.Removed = append(d.Removed, tool.Name)
		}
	}
	return d
}

// Empty reports whether nothing differs.
func (d Difference) Empty() bool { return len(d.Added)+len(d.Removed)+len(d.Changed) == 0 }

func (d Difference) String() string {
	return fmt.Sprintf("added %v, removed %v, changed %v", d.Added, d.Removed, d.Changed)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
