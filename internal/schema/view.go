package schema

import (
	"maps"
	"slices"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// This file looks through references and alternatives, to say what a value may
// be before there is one to check.

// settle works out which types a node allows, and which members it always needs.
func (n *node) settle() {
	if n.settled {
		return
	}
	n.settled = true
	possible := n.kinds
	if n.enum != nil {
		var listed kinds
		for _, option := range n.enum {
			listed |= kindOf(option)
		}
		possible &= listed
	}
	needed := map[string]bool{}
	for _, name := range n.required {
		needed[name] = true
	}
	for _, part := range n.all {
		part.settle()
		possible &= part.possible
		maps.Copy(needed, part.needed)
	}
	for _, branches := range [][]*node{n.anyOf, n.oneOf} {
		if branches != nil {
			either, common := settleBranches(branches)
			possible &= either
			maps.Copy(needed, common)
		}
	}
	if n.nullable {
		possible |= kindNull
	}
	n.possible, n.needed = possible, needed
}

func settleBranches(branches []*node) (either kinds, common map[string]bool) {
	for _, branch := range branches {
		branch.settle()
		if branch.possible&kindObject != 0 {
			if either&kindObject == 0 {
				common = maps.Clone(branch.needed)
			}
			maps.DeleteFunc(common, func(name string, _ bool) bool { return !branch.needed[name] })
		}
		either |= branch.possible
	}
	return either, common
}

// parts returns n and every schema that may apply to the same value.
func (n *node) parts() []*node {
	return n.reach(func(at *node) []*node { return slices.Concat(at.all, at.anyOf, at.oneOf, []*node{at.then, at.other}) })
}

// reach returns n and all that next leads to, each once.
func (n *node) reach(next func(*node) []*node) []*node {
	found, seen := []*node{n}, map[*node]bool{n: true, nil: true}
	for i := 0; i < len(found); i++ {
		for _, part := range next(found[i]) {
			if !seen[part] {
				found, seen[part] = append(found, part), true
			}
		}
	}
	return found
}

// either returns a schema for what any of the nodes allows, or nil for none.
func either(nodes []*node) *node {
	var distinct []*node
	var raws []rawjson.Value
	seen := map[string]bool{}
	for _, n := range nodes {
		if n != nil && !seen[string(n.raw)] {
			distinct, raws, seen[string(n.raw)] = append(distinct, n), append(raws, n.raw), true
		}
	}
	switch len(distinct) {
	case 0:
		return nil
	case 1:
		return distinct[0]
	}
	union := newNode(new(rawjson.Object).Add("anyOf", rawjson.Array(raws)).Value())
	union.anyOf = distinct
	union.settle()
	return union
}

// declared returns the schema of a property that is declared by name, or nil.
func (n *node) declared(name string) *node {
	var found []*node
	for _, part := range n.parts() {
		found = append(found, part.properties[name])
	}
	return either(found)
}

// member returns the schema of an object's member, or nil when nothing is said of it.
func (n *node) member(name string) *node {
	if declared := n.declared(name); declared != nil {
		return declared
	}
	var found []*node
	for _, part := range n.parts() {
		for _, p := range part.patterned {
			if matches, _ := p.pattern.match(name); matches {
				found = append(found, p.schema)
			}
		}
		if part.additional != nil && part.additional.possible != 0 {
			found = append(found, part.additional)
		}
	}
	return either(found)
}

// element returns the schema of an array's element, or nil when nothing is said of it.
func (n *node) element(i int) *node {
	var found []*node
	for _, part := range n.parts() {
		found = append(found, part.ownElement(i))
	}
	return either(found)
}

func (n *node) ownElement(i int) *node {
	if i < len(n.prefix) {
		return n.prefix[i]
	}
	return n.items
}

type property struct {
	name     string
	schema   *node
	required bool
}

// members lists the properties of all parts, in the order written.
func (n *node) members() []property {
	var names []string
	schemas := map[string][]*node{}
	parts := n.parts()
	for _, part := range parts {
		for _, name := range part.names {
			if schemas[name] == nil {
				names = append(names, name)
			}
			schemas[name] = append(schemas[name], part.properties[name])
		}
	}
	for _, part := range parts {
		for _, name := range part.required {
			if schemas[name] == nil && n.needed[name] {
				names, schemas[name] = append(names, name), []*node{anything()}
			}
		}
	}
	members := make([]property, len(names))
	for i, name := range names {
		members[i] = property{name, either(schemas[name]), n.needed[name]}
	}
	return members
}

func anything() *node { return parse(nil) }

func orAnything(n *node) *node {
	if n == nil {
		return anything()
	}
	return n
}
