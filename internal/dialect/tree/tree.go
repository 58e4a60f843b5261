// Package tree reads JSONC, TOML and YAML into one ordered shape, so that code
// about other programs' settings is written once for all three.
//
// Start with [Parse]. Every method of [Node] accepts a nil receiver, which stands
// for a setting that is absent.
package tree

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format is the syntax of a file.
type Format string

// The formats.
const (
	JSON Format = "JSON"
	TOML Format = "TOML"
	YAML Format = "YAML"
)

const maxDepth = 1000

var errTooDeep = fmt.Errorf("values are nested more than %d deep", maxDepth)

// FormatOf returns the format that a file's name promises, or "".
func FormatOf(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json", ".jsonc", ".code-workspace":
		return JSON
	case ".toml":
		return TOML
	case ".yaml", ".yml":
		return YAML
	}
	return ""
}

// Kind is the type of a value.
type Kind string

// The kinds.
const (
	Null   Kind = "null"
	String Kind = "string"
	Number Kind = "number"
	Bool   Kind = "bool"
	List   Kind = "list"
	Map    Kind = "map"
)

// Node is one value.
type Node struct {
	Kind  Kind    `json:"kind"`
	Key   string  `json:"key,omitzero"`   // its name, inside a Map
	Text  string  `json:"text,omitzero"`  // a scalar as spelt, without quotes
	Items []*Node `json:"items,omitzero"` // of a List or Map, in the file's order

	// Line is where a YAML member or item starts, counted from 1.
	Line int `json:"-"`
}

// Decode turns a saved file into UTF-8 without a byte order mark.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err == nil && !utf8.Valid(text) {
		err = errors.New("the text is not UTF-8")
	}
	return text, err
}

// Parse reads a document. An empty one is an empty Map.
func Parse(format Format, data []byte) (*Node, error) {
	text, err := Decode(data)
	if err != nil {
		return nil, err
	}
	switch format {
	case TOML:
		return parseTOML(string(text))
	case YAML:
		return parseYAML(text)
	default:
		return parseJSON(text)
	}
}

// Is reports whether n is present and of the given kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsScalar reports whether n is a string, a number or a boolean.
func (n *Node) IsScalar() bool { return n.Is(String) || n.Is(Number) || n.Is(Bool) }

// IsEmpty reports whether n is absent, null, or a List or Map of nothing.
func (n *Node) IsEmpty() bool { return !n.IsScalar() && len(n.All()) == 0 }

// Value returns a scalar's text, else "".
func (n *Node) Value() string {
	if !n.IsScalar() {
		return ""
	}
	return n.Text
}

// All returns the items of a List or the members of a Map.
func (n *Node) All() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Values returns the scalars in a List; a lone scalar counts as a list of one.
func (n *Node) Values() []string {
	if n.IsScalar() {
		return []string{n.Text}
	}
	var values []string
	for _, item := range n.All() {
		if n.Is(List) && item.IsScalar() {
			values = append(values, item.Text)
		}
	}
	return values
}

// Name is a member's key, or the name field of a list's item.
func (n *Node) Name() string {
	if n.Key != "" {
		return n.Key
	}
	return n.Get("name").Value()
}

// At follows exact names. Of two members with one name the last counts, as in JavaScript.
func (n *Node) At(path ...string) *Node {
	for _, name := range path {
		n = n.last(func(item *Node) bool { return item.Name() == name })
	}
	return n
}

// Get follows keywords, which may be spelt in any way that [Fold] equates.
// A null counts as absent.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		found := n.last(func(item *Node) bool { return item.Key == key })
		if found == nil {
			folded := Fold(key)
			found = n.last(func(item *Node) bool { return Fold(item.Key) == folded })
		}
		n = found
	}
	if n.Is(Null) {
		return nil
	}
	return n
}

func (n *Node) last(match func(*Node) bool) *Node {
	for _, item := range slices.Backward(n.All()) {
		if match(item) {
			return item
		}
	}
	return nil
}

// Fold drops from a keyword its letter case, dashes, underscores and spaces.
func Fold(keyword string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(keyword))
}

// Named returns a copy of n under another key.
func (n *Node) Named(key string) *Node {
	named := *n
	named.Key = key
	return &named
}
