package policy

import (
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/glob"
)

// Name is a tool as policy sees it. A built-in tool has no Server.
type Name struct{ Server, Tool string }

// spelling is a name as server__tool and as server.tool.
type spelling struct{ joined, dotted string }

func (n Name) spell() spelling {
	if n.Server == "" {
		return spelling{joined: n.Tool}
	}
	return spelling{n.Server + "__" + n.Tool, n.Server + "." + n.Tool}
}

// Unmatched returns the rules that fit none of names, which are likely typos.
func Unmatched(policy config.Policy, names []Name) []config.Rule {
	rules := slices.Concat(policy.Deny, policy.Ask, policy.Allow)
	set, matched := newRuleSet(rules), make([]bool, len(rules))
	for _, name := range names {
		set.each(name.spell(), func(i int) { matched[i] = true })
	}
	var unmatched []config.Rule
	for i, rule := range rules {
		if !matched[i] {
			unmatched = append(unmatched, rule)
		}
	}
	return unmatched
}

// ruleSet finds the rules that fit a name without trying them all. Each rule is
// filed under a piece of literal text that any name it fits must contain.
type ruleSet struct {
	rules    []config.Rule
	prefixes affixes
	suffixes affixes
	inner    map[string][]int // by the last innerKeyLength bytes of the longest literal
	rest     []int
}

const innerKeyLength = 4

// affixes files rules by the text with which they begin, or end.
type affixes struct {
	rules   map[string][]int
	lengths []int
}

func (a *affixes) add(text string, rule int) {
	if a.rules == nil {
		a.rules = map[string][]int{}
	}
	a.rules[text] = append(a.rules[text], rule)
	if !slices.Contains(a.lengths, len(text)) {
		a.lengths = append(a.lengths, len(text))
	}
}

func newRuleSet(rules []config.Rule) ruleSet {
	set := ruleSet{rules: rules, inner: map[string][]int{}}
	for i, rule := range rules {
		literal := longestLiteral(rule.Pattern)
		switch {
		case literal != "" && strings.HasPrefix(rule.Pattern, literal):
			set.prefixes.add(literal, i)
		case literal != "" && strings.HasSuffix(rule.Pattern, literal):
			set.suffixes.add(literal, i)
		case len(literal) >= innerKeyLength:
			key := literal[len(literal)-innerKeyLength:]
			set.inner[key] = append(set.inner[key], i)
		default:
			set.rest = append(set.rest, i)
		}
	}
	return set
}

func longestLiteral(pattern string) (longest string) {
	for literal := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '*' || r == '?' }) {
		if len(literal) > len(longest) {
			longest = literal
		}
	}
	return longest
}

// first returns the earliest rule that fits name, passing over those that skip reports.
func (s *ruleSet) first(name spelling, skip func(config.Rule) bool) (config.Rule, bool) {
	best := len(s.rules)
	s.each(name, func(i int) {
		if i < best && (skip == nil || !skip(s.rules[i])) {
			best = i
		}
	})
	if best == len(s.rules) {
		return config.Rule{}, false
	}
	return s.rules[best], true
}

// each visits every rule that fits name, in any order and perhaps more than once.
// Only a pattern that holds a dot is tried on the dotted spelling.
func (s *ruleSet) each(name spelling, visit func(rule int)) {
	s.candidates(name.joined, func(i int) {
		if glob.Match(s.rules[i].Pattern, name.joined) {
			visit(i)
		}
	})
	s.candidates(name.dotted, func(i int) {
		if pattern := s.rules[i].Pattern; strings.Contains(pattern, ".") && glob.Match(pattern, name.dotted) {
			visit(i)
		}
	})
}

func (s *ruleSet) candidates(name string, try func(rule int)) {
	tryAll := func(rules []int) {
		for _, i := range rules {
			try(i)
		}
	}
	for _, n := range s.prefixes.lengths {
		if n <= len(name) {
			tryAll(s.prefixes.rules[name[:n]])
		}
	}
	for _, n := range s.suffixes.lengths {
		if n <= len(name) {
			tryAll(s.suffixes.rules[name[len(name)-n:]])
		}
	}
	for end := innerKeyLength; len(s.inner) > 0 && end <= len(name); end++ {
		tryAll(s.inner[name[end-innerKeyLength:end]])
	}
	tryAll(s.rest)
}
