package tree

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
)

// Statement is one table header or one assignment of a TOML document, with the
// rest of its last line.
type Statement struct {
	Start, End int
	Key        string // as spelt
	Header     bool

	decimals [][]int // where its numbers with a fraction are
}

var tomlToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"""(?s:\\.|[^\\])*?"{3,5}|'''(?s:.)*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'` +
		`|#[^\n]*|[\[\]{}=,\n]|[^\s\[\]{}=,#"']+`)
})

// Statements splits a TOML document. The TOML library gives values but not their places.
func Statements(text string) ([]Statement, error) {
	var (
		all   []Statement
		open  *Statement
		depth int
	)
	tokens := tomlToken().FindAllStringIndex(text, -1)
	for i, at := range tokens {
		token := text[at[0]:at[1]]
		if token[0] == '#' || token == "\n" && open == nil {
			continue
		}
		if open == nil {
			start := strings.LastIndexByte(text[:at[0]], '\n') + 1
			all = append(all, Statement{Start: start, End: len(text), Header: token == "["})
			open = &all[len(all)-1]
		}
		if open.Key == "" && (token == "=" || token == "]") {
			open.Key = strings.Trim(text[open.Start:at[0]], "[ \t")
		}
		switch {
		case token == "[" || token == "{":
			if depth++; depth > maxDepth {
				return nil, errTooDeep
			}
		case token == "]" || token == "}":
			depth--
		case token == "\n" && depth <= 0:
			open.End, open, depth = at[1], nil, 0
		case open.Key != "" && isDecimal(token) && (i+1 == len(tokens) || text[tokens[i+1][0]] != '='):
			open.decimals = append(open.decimals, at)
		}
	}
	return all, nil
}

func isDecimal(token string) bool {
	_, err := strconv.ParseFloat(token, 64)
	return err == nil && strings.ContainsAny(token, ".eE")
}

// Path splits the statement's dotted key.
func (s Statement) Path() []string {
	meta, err := toml.Decode(s.Key+"=0", new(map[string]any))
	if err != nil {
		return nil
	}
	return meta.Keys()[len(meta.Keys())-1]
}

// parseTOML decodes twice, the second time with decimals in quotes, because the
// library would turn the version number 1.10 into 1.1.
func parseTOML(text string) (*Node, error) {
	statements, err := Statements(text)
	if err != nil {
		return nil, err
	}
	var values, spelt map[string]any
	meta, err := toml.Decode(text, &values)
	if err != nil {
		return nil, err
	}
	if _, err := toml.Decode(quoteDecimals(text, statements), &spelt); err != nil {
		return nil, err
	}
	order := map[string]int{}
	for i, key := range slices.Backward(meta.Keys()) {
		for n := range key {
			order[key[:n+1].String()] = i
		}
	}
	return tomlNode(values, spelt, nil, order), nil
}

func quoteDecimals(text string, statements []Statement) string {
	var out strings.Builder
	done := 0
	for _, statement := range statements {
		for _, at := range statement.decimals {
			out.WriteString(text[done:at[0]] + "'" + text[at[0]:at[1]] + "'")
			done = at[1]
		}
	}
	return out.String() + text[done:]
}

func tomlNode(value, spelt any, path toml.Key, order map[string]int) *Node {
	switch value := value.(type) {
	case map[string]any:
		table, _ := spelt.(map[string]any)
		node := &Node{Kind: Map}
		rank := make(map[string]int, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner := append(slices.Clip(path), key)
			rank[key] = order[inner.String()]
			node.Items = append(node.Items, tomlNode(value[key], table[key], inner, order).Named(key))
		}
		slices.SortStableFunc(node.Items, func(a, b *Node) int { return cmp.Compare(rank[a.Key], rank[b.Key]) })
		return node
	case []map[string]any:
		return tomlList(value, spelt, path, order)
	case []any:
		return tomlList(value, spelt, path, order)
	case bool:
		return &Node{Kind: Bool, Text: strconv.FormatBool(value)}
	case int64, float64:
		return &Node{Kind: Number, Text: fmt.Sprint(spelt)}
	default:
		return &Node{Kind: String, Text: fmt.Sprint(value)}
	}
}

func tomlList[T any](values []T, spelt any, path toml.Key, order map[string]int) *Node {
	node := &Node{Kind: List}
	for i, value := range values {
		node.Items = append(node.Items, tomlNode(value, spelt.([]T)[i], path, order))
	}
	return node
}
