package schema

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// checker holds the state of one validation.
type checker struct {
	// fuel bounds the work, since references can make it exponential.
	fuel  int
	depth int
	// doubts counts what was accepted only because it could not be judged.
	// Keywords that turn a match into a failure must not rely on such a match.
	doubts int
}

func newChecker(value rawjson.Value) *checker { return &checker{fuel: 4<<20 + 64*len(value)} }

// check returns the first thing wrong with value, or nil.
func (c *checker) check(n *node, value rawjson.Value) *problem {
	if n == nil {
		return nil
	}
	if n.nullable && rawjson.IsNull(value) {
		c.doubts++
		return nil
	}
	const stepCost = 32
	if c.fuel -= stepCost + len(value); c.fuel < 0 || c.depth > 4*maxDepth {
		c.doubts++
		return nil
	}
	if n.partial {
		c.doubts++
	}
	c.depth++
	p := c.checkOwn(n, value)
	if p == nil {
		p = c.checkParts(n, value)
	}
	c.depth--
	return p
}

// fits is check for callers that need to know whether a match is certain.
func (c *checker) fits(n *node, value rawjson.Value) (fits, sure bool) {
	before := c.doubts
	fits = c.check(n, value) == nil
	return fits, !fits || c.doubts == before
}

func (c *checker) checkOwn(n *node, value rawjson.Value) *problem {
	kind := kindOf(value)
	if n.kinds&kind == 0 {
		return wrongKind(n.kinds, value)
	}
	if n.enum != nil && !n.inEnum[identity(value)] {
		return notListed(n.enum, value)
	}
	switch kind {
	case kindString:
		return c.checkString(n, value)
	case kindInteger, kindFraction:
		return c.checkNumber(n, value)
	case kindArray:
		return c.checkArray(n, value)
	case kindObject:
		return c.checkObject(n, value)
	}
	return nil
}

func (c *checker) checkParts(n *node, value rawjson.Value) *problem {
	for _, part := range n.all {
		if p := c.check(part, value); p != nil {
			return p
		}
	}
	if p := c.checkBranches(n.anyOf, value, false); p != nil {
		return p
	}
	if p := c.checkBranches(n.oneOf, value, true); p != nil {
		return p
	}
	if n.not != nil {
		if fits, sure := c.fits(n.not, value); fits && sure {
			return wrong("must not have this value")
		}
	}
	if n.when == nil {
		return nil
	}
	switch fits, sure := c.fits(n.when, value); {
	case !sure:
		return nil
	case fits:
		return c.check(n.then, value)
	default:
		return c.check(n.other, value)
	}
}

func (c *checker) checkBranches(branches []*node, value rawjson.Value, onlyOne bool) *problem {
	var problems []*problem
	certain := 0
	for _, branch := range branches {
		before := c.doubts
		switch p := c.check(branch, value); {
		case p != nil:
			problems = append(problems, p)
		case !onlyOne:
			return nil
		case c.doubts == before:
			certain++
		}
	}
	switch {
	case certain > 1:
		return wrong("must fit exactly one of the alternatives in the schema, not %d", certain)
	case len(branches) > 0 && len(problems) == len(branches):
		return closest(branches, problems, value)
	}
	return nil
}

func (c *checker) checkString(n *node, value rawjson.Value) *problem {
	if n.pattern == nil && n.length.least == 0 && n.length.most >= len(value) {
		return nil
	}
	text := rawjson.Text(value)
	if p := n.length.check(utf8.RuneCountInString(text), "character"); p != nil || n.pattern == nil {
		return p
	}
	if matches, sure := n.pattern.match(text); !sure {
		c.doubts++
	} else if !matches {
		return wrong("must match the pattern %s", n.pattern.source)
	}
	return nil
}

// match is not sure where Go's regular expressions differ from a server's: look-around,
// the class [^], the vertical tab, and what counts as a letter or as one character beyond ASCII.
func (p *pattern) match(text string) (matches, sure bool) {
	re, err := p.compile()
	if err != nil || strings.Contains(p.source, "[^]") {
		return false, false
	}
	return re.MatchString(text), !strings.ContainsFunc(text, func(r rune) bool { return r == '\v' || r >= utf8.RuneSelf })
}

func (c *checker) checkNumber(n *node, value rawjson.Value) *problem {
	switch {
	case n.minimum != nil && compareNumbers(value, n.minimum) < 0:
		return wrong("must be at least %s", n.minimum)
	case n.maximum != nil && compareNumbers(value, n.maximum) > 0:
		return wrong("must be at most %s", n.maximum)
	case n.above != nil && compareNumbers(value, n.above) <= 0:
		return wrong("must be more than %s", n.above)
	case n.below != nil && compareNumbers(value, n.below) >= 0:
		return wrong("must be less than %s", n.below)
	case n.multipleOf == nil:
		return nil
	}
	if number, step := exact(value), exact(n.multipleOf); number == nil || step == nil || step.Sign() == 0 {
		c.doubts++
	} else if !new(big.Rat).Quo(number, step).IsInt() {
		return wrong("must be a multiple of %s", n.multipleOf)
	}
	return nil
}

func (c *checker) checkArray(n *node, array rawjson.Value) *problem {
	size, seen := 0, map[string]bool{}
	for element := range rawjson.Elements(array) {
		if p := c.check(n.ownElement(size), element); p != nil {
			return p.inside(strconv.Itoa(size))
		}
		if size++; n.unique {
			if seen[identity(element)] = true; len(seen) < size {
				return wrong("must not repeat an item")
			}
		}
	}
	if p := n.size.check(size, "item"); p != nil || n.contains == nil {
		return p
	}
	matches, before := 0, c.doubts
	for element := range rawjson.Elements(array) {
		if c.check(n.contains, element) == nil {
			matches++
		}
	}
	if c.doubts > before {
		return nil
	}
	return n.matchCount.check(matches, "matching item")
}

func (c *checker) checkObject(n *node, object rawjson.Value) *problem {
	given := index(object)
	absent := func(name string) bool { return given[name] == nil }
	if slices.ContainsFunc(n.required, absent) {
		// Schema generators list an argument with a default as required, and the server fills it in.
		lacking := slices.DeleteFunc(slices.Clone(n.required), func(name string) bool {
			return !absent(name) || n.properties[name] != nil && describe(n.properties[name]).Default != nil
		})
		if len(lacking) > 0 {
			return missing(n, object, lacking)
		}
		c.doubts++
	}
	for name := range rawjson.Members(object) {
		if p := c.checkMember(n, string(name), given[string(name)]); p != nil {
			return p.inside(string(name))
		}
	}
	for _, d := range n.dependent {
		if !absent(d.name) {
			if p := c.check(d.schema, object); p != nil {
				return p
			}
		}
	}
	return n.memberCount.check(len(given), "key")
}

func (c *checker) checkMember(n *node, name string, value rawjson.Value) *problem {
	if n.keys != nil && c.check(n.keys, rawjson.String(name)) != nil {
		return wrong("does not have an allowed name")
	}
	schema, known := n.properties[name]
	for _, p := range n.patterned {
		matches, sure := p.pattern.match(name)
		if known = known || matches || !sure; !sure {
			c.doubts++
		} else if matches {
			if problem := c.check(p.schema, value); problem != nil {
				return problem
			}
		}
	}
	switch {
	case known:
		return c.check(schema, value)
	case n.additional != nil && n.additional.kinds == 0:
		return unknown(n, name)
	default:
		return c.check(n.additional, value)
	}
}

func (s span) check(n int, unit string) *problem {
	switch {
	case n < s.least:
		return wrong("must have at least %s, not %d", plural(s.least, unit), n)
	case n > s.most:
		return wrong("must have at most %s, not %d", plural(s.most, unit), n)
	}
	return nil
}
