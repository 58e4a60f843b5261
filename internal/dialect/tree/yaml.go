package tree

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

// maxAliased bounds what aliases may add, as a few lines of them can stand for billions of values.
const maxAliased = 200_000

func parseYAML(text []byte) (*Node, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(text, &doc); err != nil {
		if bytes.Contains(text, []byte("\n\t")) {
			err = fmt.Errorf("%w (YAML is indented with spaces, not tabs)", err)
		}
		return nil, err
	}
	if len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null" {
		return &Node{Kind: Map}, nil
	}
	return new(yamlReader).read(doc.Content[0], 0)
}

type yamlReader struct{ openAliases, aliased int }

func (y *yamlReader) read(from *yaml.Node, depth int) (*Node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	if y.openAliases > 0 {
		if y.aliased++; y.aliased > maxAliased {
			return nil, fmt.Errorf("aliases stand for more than %d values", maxAliased)
		}
	}
	switch from.Kind {
	case yaml.AliasNode:
		y.openAliases++
		defer func() { y.openAliases-- }()
		return y.read(from.Alias, depth+1)
	case yaml.MappingNode:
		return y.readMap(from, depth)
	case yaml.SequenceNode:
		list := &Node{Kind: List}
		for _, child := range from.Content {
			item, err := y.read(child, depth+1)
			if err != nil {
				return nil, err
			}
			item.Line = child.Line
			list.Items = append(list.Items, item)
		}
		return list, nil
	default:
		return yamlScalar(from), nil
	}
}

func yamlScalar(from *yaml.Node) *Node {
	switch from.ShortTag() {
	case "!!null":
		return &Node{Kind: Null}
	case "!!bool":
		return &Node{Kind: Bool, Text: from.Value}
	case "!!int", "!!float":
		return &Node{Kind: Number, Text: from.Value}
	}
	return &Node{Kind: String, Text: from.Value}
}

func (y *yamlReader) readMap(from *yaml.Node, depth int) (*Node, error) {
	node := &Node{Kind: Map}
	var merged []*Node
	taken := map[string]bool{}
	for pair := range slices.Chunk(from.Content, 2) {
		value, err := y.read(pair[1], depth+1)
		switch {
		case err != nil:
			return nil, err
		case pair[0].ShortTag() != "!!merge":
			value.Key, value.Line = pair[0].Value, pair[0].Line
			node.Items, taken[value.Key] = append(node.Items, value), true
		case value.Is(List):
			merged = append(merged, value.Items...)
		default:
			merged = append(merged, value)
		}
	}
	// A map's own members beat merged ones, and an earlier merge beats a later.
	var inherited []*Node
	for _, source := range merged {
		if !source.Is(Map) {
			return nil, errors.New("a << merges something that is not a map")
		}
		for _, member := range source.Items {
			if !taken[member.Key] {
				inherited, taken[member.Key] = append(inherited, member), true
			}
		}
	}
	node.Items = append(inherited, node.Items...)
	return node, nil
}
