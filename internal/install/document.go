package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonc"
)

const byteOrderMark = "\ufeff"

var errInline = errors.New("its servers are written inline")

// document is a host's file. An edit splices its text, and is then checked by
// parsing the result, so that a layout we did not foresee is refused, not damaged.
type document struct {
	path   string
	format tree.Format
	data   []byte
	root   *tree.Node
}

func formatOf(path string) tree.Format { return cmp.Or(tree.FormatOf(path), tree.JSON) }

func parseDocument(path string, data []byte) (*document, error) {
	format := formatOf(path)
	root, err := tree.Parse(format, data)
	if err == nil && !root.Is(tree.Map) {
		err = errors.New("it does not hold an object")
	}
	if err != nil {
		return nil, fault.New(fault.Config, "%s is not valid %s: %w", path, format, err).
			WithHint("correct the file and try again; it was left as it is")
	}
	return &document{path: path, format: format, data: data, root: root}, nil
}

// set writes the entry at path, or removes it when value is nil. If listed, the
// entry is an item of a list and the path ends in its name.
func (d *document) set(path []string, value *tree.Node, listed bool) error {
	if sameValue(d.root.At(path...), value) {
		return nil
	}
	data, err := d.splice(path, value, listed)
	var root *tree.Node
	if err == nil {
		root, err = tree.Parse(d.format, data)
	}
	if err == nil && (!sameValue(root.At(path...), value) || !slices.Equal(leavesBut(d.root, path), leavesBut(root, path))) {
		err = errors.New("other settings would change")
	}
	if err != nil {
		return fault.New(fault.Config, "cannot edit %s in %s: %w", strings.Join(path, "."), d.path, err).
			WithHint("give each server a block of its own and try again; the file was left as it is")
	}
	d.data, d.root = data, root
	return nil
}

func (d *document) splice(path []string, value *tree.Node, listed bool) ([]byte, error) {
	if d.format == tree.JSON {
		if value != nil {
			return jsonc.Set(d.data, path, []byte(inline(value, jsonStyle)))
		}
		data, _, err := jsonc.Delete(d.data, path)
		return data, err
	}
	text, marked := strings.CutPrefix(string(d.data), byteOrderMark)
	newline := "\n"
	if bytes.Contains(d.data, []byte("\r\n")) {
		newline = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	var err error
	if d.format == tree.TOML {
		text, err = spliceTOML(text, newline, path, value)
	} else {
		text, err = spliceYAML(text, newline, d.root, path, value, listed)
	}
	if marked {
		text = byteOrderMark + text
	}
	return []byte(text), err
}

func sameValue(a, b *tree.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.Text == b.Text &&
		slices.EqualFunc(a.Items, b.Items, func(a, b *tree.Node) bool { return a.Key == b.Key && sameValue(a, b) })
}

// leavesBut lists every scalar outside path, with its keys.
func leavesBut(root *tree.Node, path []string) (leaves []string) {
	left := root.At(path...)
	var walk func(node *tree.Node, at string)
	walk = func(node *tree.Node, at string) {
		if node == left {
			return
		}
		if node.IsScalar() {
			leaves = append(leaves, at+"="+node.Text)
		}
		for _, item := range node.Items {
			walk(item, at+"/"+item.Key)
		}
	}
	walk(root, "")
	slices.Sort(leaves)
	return leaves
}

// style is how a format spells an object on one line.
type style struct {
	member string
	key    func(string) string
}

var (
	jsonStyle = style{"%s: %s", quote}
	tomlStyle = style{"%s = %s", bareKey}
	yamlStyle = style{"%s: %s", yamlString}
)

func inline(node *tree.Node, s style) string {
	var parts []string
	for _, item := range node.Items {
		if part := inline(item, s); node.Is(tree.Map) {
			parts = append(parts, fmt.Sprintf(s.member, s.key(item.Key), part))
		} else {
			parts = append(parts, part)
		}
	}
	switch node.Kind {
	case tree.Map:
		return "{" + strings.Join(parts, ", ") + "}"
	case tree.List:
		return "[" + strings.Join(parts, ", ") + "]"
	case tree.String:
		return quote(node.Text)
	case tree.Null:
		return "null"
	default:
		return node.Text
	}
}

// quote writes a JSON string, which TOML and YAML read alike.
func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced, and the edit then fails its check
	return string(quoted)
}

func bareKey(key string) string {
	if key == "" || strings.Trim(key, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return quote(key)
	}
	return key
}
