package chat

import (
	"slices"
	"strings"
)

// suggestion is a word that may come next in a command.
type suggestion struct{ word, about string }

// completion is a walk through the suggestions by repeated Tab.
type completion struct {
	stem    string // the line before the word
	options []suggestion
	at      int
}

// suggest returns the words that may replace the last word of line, and what comes before it.
func (m *model) suggest(line string) (stem string, options []suggestion) {
	if !isCommand(line) || strings.Contains(line, "\n") {
		return "", nil
	}
	stem = line[:strings.LastIndexByte(line, ' ')+1]
	before, typed := strings.Fields(stem), line[len(stem):]
	offer := func(word, about string) {
		if strings.HasPrefix(word, typed) && !slices.ContainsFunc(options, func(s suggestion) bool { return s.word == word }) {
			options = append(options, suggestion{word, about})
		}
	}
	for _, c := range m.commands() {
		switch words := strings.Fields(c.name); {
		case len(words) < len(before) || !slices.Equal(words[:len(before)], before):
		case len(words) == len(before)+1:
			offer(words[len(before)], c.about)
		case len(words) > len(before):
			offer(words[len(before)], "sign in, sign out, or see who is signed in") // only auth has words of its own
		case c.values != nil:
			for _, value := range c.values() {
				offer(value, "")
			}
		}
	}
	return stem, options
}

// complete finishes the word as far as it is certain, and after that walks through the suggestions.
func (m *model) complete(step int) {
	c := &m.completion
	if c.options == nil {
		line := m.input.String()
		stem, options := m.suggest(line)
		switch shared := sharedPrefix(options); {
		case len(options) == 0:
			return
		case len(options) == 1:
			m.input.set(stem + shared + " ")
			return
		case len(stem+shared) > len(line):
			m.input.set(stem + shared)
			return
		}
		*c = completion{stem, options, min(-step, 0)}
	}
	c.at = (c.at + step + len(c.options)) % len(c.options)
	m.input.set(c.stem + c.options[c.at].word)
}

func sharedPrefix(options []suggestion) (shared string) {
	for i, option := range options {
		if i == 0 {
			shared = option.word
		}
		for !strings.HasPrefix(option.word, shared) {
			shared = shared[:len(shared)-1]
		}
	}
	return strings.ToValidUTF8(shared, "")
}

func (m *model) drawSuggestions() []string {
	options, at := m.completion.options, m.completion.at
	if options == nil {
		_, options = m.suggest(m.input.String())
		at = -1
	}
	var rows [][]string
	for i, option := range options {
		rows = append(rows, []string{pointer(i == at) + cyan.of(option.word), dim.of(option.about)})
	}
	lines := around(columns(rows), at, min(suggestHeight, m.height/3))
	if hidden := len(options) - len(lines); hidden > 0 {
		return append(slices.Clone(lines), dim.of("  "+count(hidden, "other")+" · tab"))
	}
	return lines
}
