package schema

import (
	"bytes"
	"math"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Past these bounds a schema, or that part of it, accepts anything.
const (
	maxDepth       = 64
	maxSchemaBytes = 4 << 20
)

// node is one schema in a compiled tree. References can make the tree cyclic.
type node struct {
	raw      rawjson.Value
	kinds    kinds
	partial  bool // it has a keyword that is not checked
	nullable bool // OpenAPI's keyword, which generators put beside any other
	enum     []rawjson.Value
	inEnum   map[string]bool // by identity

	title, description, format string
	defaultValue, example      rawjson.Value
	enumTitles                 []string

	minimum, maximum, above, below, multipleOf rawjson.Value
	length, size, memberCount, matchCount      span
	pattern                                    *pattern

	prefix          []*node
	items, contains *node
	unique          bool

	names             []string // of properties, in order
	properties        map[string]*node
	patterned         []patterned
	additional, keys  *node
	required          []string
	dependent         []dependency
	all, anyOf, oneOf []*node // all has the target of $ref, and allOf
	not               *node
	when, then, other *node

	// Worked out from the above by settle.
	settled  bool
	possible kinds
	needed   map[string]bool
}

type span struct{ least, most int }

type pattern struct {
	source  string
	compile func() (*regexp.Regexp, error)
}

type patterned struct {
	pattern *pattern
	schema  *node
}

// dependency is a schema that an object must fit when it has a certain member.
type dependency struct {
	name   string
	schema *node
}

func newNode(raw rawjson.Value) *node {
	open := span{most: math.MaxInt}
	return &node{
		raw: raw, kinds: kindAny, possible: kindAny,
		length: open, size: open, memberCount: open, matchCount: span{1, math.MaxInt},
	}
}

func newPattern(source string) *pattern {
	return &pattern{source, sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(source) })}
}

// document finds the targets of local references.
type document struct {
	root    rawjson.Value
	indexes map[*byte]map[string]rawjson.Value
}

func newDocument(root rawjson.Value) *document {
	return &document{root: root, indexes: map[*byte]map[string]rawjson.Value{}}
}

// find follows a JSON Pointer reference, and returns nil for any other.
func (d *document) find(ref string) rawjson.Value {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" || len(steps) > 2*maxDepth {
		return nil
	}
	value := d.root
	for _, step := range steps[1:] {
		if d.indexes[&value[0]] == nil {
			d.indexes[&value[0]] = index(value)
		}
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		if value = d.indexes[&value[0]][step]; value == nil {
			return nil
		}
	}
	return value
}

type parser struct {
	doc      *document
	oldDraft bool            // keywords beside $ref are ignored
	nodes    map[*byte]*node // by where their text starts
	order    []*node
}

func parse(schema rawjson.Value) *node {
	if schema = bytes.TrimSpace(schema); len(schema) > maxSchemaBytes || kindOf(schema) != kindObject || !rawjson.Valid(schema) {
		schema = emptyObject()
	}
	p := parser{
		doc:      newDocument(schema),
		oldDraft: strings.Contains(rawjson.Text(rawjson.Get(schema, "$schema")), "/draft-0"),
		nodes:    map[*byte]*node{},
	}
	root := p.node(schema, 0)
	for _, n := range p.order {
		n.settle()
	}
	return root
}

func (p *parser) node(raw rawjson.Value, depth int) *node {
	if len(raw) > 0 && p.nodes[&raw[0]] != nil {
		return p.nodes[&raw[0]]
	}
	n := newNode(raw)
	p.order = append(p.order, n)
	switch {
	case string(raw) == "false":
		n.kinds = 0
	case kindOf(raw) == kindObject && depth <= maxDepth:
		p.nodes[&raw[0]] = n
		p.fill(n, depth)
	default:
		n.raw, n.partial = emptyObject(), !rawjson.IsTrue(raw)
	}
	return n
}

func (p *parser) list(array rawjson.Value, depth int) []*node {
	var nodes []*node
	for element := range rawjson.Elements(array) {
		nodes = append(nodes, p.node(element, depth))
	}
	return nodes
}

func (p *parser) fill(n *node, depth int) {
	keywords := index(n.raw)
	n.annotate(keywords)
	if id := rawjson.Text(keywords["$id"]); id != "" && id[0] != '#' && depth > 0 {
		outer := p.doc // references inside an embedded resource start from it
		p.doc = newDocument(n.raw)
		defer func() { p.doc = outer }()
	}
	n.nullable = rawjson.IsTrue(keywords["nullable"])
	if ref, ok := keywords["$ref"]; ok {
		n.all = append(n.all, p.node(p.doc.find(rawjson.Text(ref)), depth+1))
		if p.oldDraft {
			n.partial = len(keywords) > 1 // some validators apply them all the same
			return
		}
	}
	for keyword, value := range rawjson.Members(n.raw) {
		n.readAssertion(string(keyword), value)
		p.readApplicator(n, string(keyword), value, depth+1)
	}
	if n.nullable {
		n.kinds |= kindNull
	}
	if keywords["discriminator"] != nil && n.anyOf == nil { // a member picks the branch, however many fit
		n.anyOf, n.oneOf = n.oneOf, nil
	}
	if rest := keywords["additionalItems"]; rest != nil && kindOf(keywords["items"]) == kindArray {
		n.items = p.node(rest, depth+1)
	}
}

func (n *node) annotate(keywords map[string]rawjson.Value) {
	n.title, n.description = rawjson.Text(keywords["title"]), rawjson.Text(keywords["description"])
	n.format, n.defaultValue = rawjson.Text(keywords["format"]), keywords["default"]
	n.enumTitles = texts(keywords["enumNames"])
	for n.example = range rawjson.Elements(keywords["examples"]) {
		break
	}
}

// readAssertion reads the keywords that hold no schema.
func (n *node) readAssertion(keyword string, value rawjson.Value) {
	switch keyword {
	case "type":
		n.kinds = 0
		for name := range rawjson.Elements(value) {
			n.kinds |= kindsNamed(plain(name))
		}
		if n.kinds == 0 {
			n.kinds = kindsNamed(rawjson.Text(value))
		}
		n.partial = n.partial || n.kinds == kindAny
	case "const":
		n.partial = n.partial || n.enum != nil
		n.enum, n.inEnum = []rawjson.Value{value}, map[string]bool{identity(value): true}
	case "enum":
		n.partial = n.partial || n.enum != nil
		n.enum, n.inEnum = nil, map[string]bool{}
		for option := range rawjson.Elements(value) {
			n.enum, n.inEnum[identity(option)] = append(n.enum, option), true
		}
		n.partial = n.partial || n.enum == nil
	case "minimum":
		n.minimum = number(value)
	case "maximum":
		n.maximum = number(value)
	case "exclusiveMinimum":
		n.above, n.partial = number(value), n.partial || rawjson.IsTrue(value) // a flag in draft 4
	case "exclusiveMaximum":
		n.below, n.partial = number(value), n.partial || rawjson.IsTrue(value)
	case "multipleOf":
		n.multipleOf = number(value)
	case "minLength", "maxLength":
		n.length.read(keyword, value)
	case "minItems", "maxItems":
		n.size.read(keyword, value)
	case "minProperties", "maxProperties":
		n.memberCount.read(keyword, value)
	case "minContains", "maxContains":
		n.matchCount.read(keyword, value)
	case "pattern":
		n.pattern = newPattern(rawjson.Text(value))
	case "uniqueItems":
		n.unique = rawjson.IsTrue(value)
	case "required":
		n.required = texts(value)
	case "format", "unevaluatedProperties", "unevaluatedItems", "$dynamicRef", "$recursiveRef":
		n.partial = true
	}
}

func (s *span) read(keyword string, value rawjson.Value) {
	if strings.HasPrefix(keyword, "min") {
		s.least = count(value, s.least)
	} else {
		s.most = count(value, s.most)
	}
}

func number(value rawjson.Value) rawjson.Value {
	if kindOf(value)&kindNumber == 0 {
		return nil
	}
	return value
}

// readApplicator reads the keywords that hold schemas.
func (p *parser) readApplicator(n *node, keyword string, value rawjson.Value, depth int) {
	switch keyword {
	case "properties":
		n.names, n.properties = nil, map[string]*node{}
		for name, schema := range rawjson.Members(value) {
			n.names = append(n.names, string(name))
			n.properties[string(name)] = p.node(schema, depth)
		}
	case "patternProperties":
		for source, schema := range rawjson.Members(value) {
			n.patterned = append(n.patterned, patterned{newPattern(string(source)), p.node(schema, depth)})
		}
	case "dependencies", "dependentRequired", "dependentSchemas":
		for name, schema := range rawjson.Members(value) {
			if kindOf(schema) == kindArray {
				schema = new(rawjson.Object).Add("required", schema).Value()
			}
			n.dependent = append(n.dependent, dependency{string(name), p.node(schema, depth)})
		}
	case "items", "prefixItems":
		if kindOf(value) == kindArray {
			n.prefix = p.list(value, depth)
		} else if keyword == "items" {
			n.items = p.node(value, depth)
		}
	case "additionalProperties":
		n.additional = p.node(value, depth)
	case "propertyNames":
		n.keys = p.node(value, depth)
	case "contains":
		n.contains = p.node(value, depth)
	case "allOf":
		n.all = append(n.all, p.list(value, depth)...)
	case "anyOf":
		n.anyOf = p.list(value, depth)
	case "oneOf":
		n.oneOf = p.list(value, depth)
	case "not":
		n.not = p.node(value, depth)
	case "if":
		n.when = p.node(value, depth)
	case "then":
		n.then = p.node(value, depth)
	case "else":
		n.other = p.node(value, depth)
	}
}
