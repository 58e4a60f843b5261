package fault

import (
	"cmp"
	"slices"
	"strings"
)

// Nearest returns up to three candidates that the user may have meant by
// typed, best first.
func Nearest(typed string, candidates []string) []string {
	type scored struct {
		name     string
		distance int
	}
	const longest = 200
	if typed == "" || len(typed) > longest {
		return nil
	}
	typed = strings.ToLower(typed)
	allowed := min(4, max(1, len(typed)/3))
	var near []scored
	for _, name := range candidates {
		lower := strings.ToLower(name)
		if gap := len(lower) - len(typed); max(gap, -gap) <= allowed {
			if d := editDistance(typed, lower); d <= allowed {
				near = append(near, scored{name, d})
				continue
			}
		}
		if len(typed) >= 3 && strings.Contains(lower, typed) {
			near = append(near, scored{name, allowed + len(lower)})
		}
	}
	slices.SortStableFunc(near, func(a, b scored) int { return cmp.Compare(a.distance, b.distance) })
	var names []string
	for _, s := range near[:min(3, len(near))] {
		names = append(names, s.name)
	}
	return names
}

// Suggest sets the hint to the nearest candidates, when there are any.
func (e *Error) Suggest(typed string, candidates []string) *Error {
	if near := Nearest(typed, candidates); len(near) > 0 {
		return e.WithHint("did you mean %s?", strings.Join(near, " or "))
	}
	return e
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b string) int {
	before, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		for j := range len(b) {
			cost := 1
			if a[i] == b[j] {
				cost = 0
			}
			row[j+1] = min(previous[j]+cost, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
		before, previous, row = previous, row, before
	}
	return previous[len(b)]
}
