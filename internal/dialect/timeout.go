package dialect

import (
	"math"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
)

// timeout maps one of a program's timeouts to one of toolpost's.
type timeout struct {
	key      string
	fallback string // the file's default for it
	unit     unit
	least    float64 // a smaller value is taken for a mistake
	sets     func(*config.Entry) *int
}

type unit int

const (
	milliseconds unit = iota
	seconds
	secondsOnceMilliseconds // older versions of the program counted milliseconds
)

func bothTimeouts(e *config.Entry) *int   { return &e.TimeoutMs }
func startupTimeout(e *config.Entry) *int { return &e.StartupTimeoutMs }
func callTimeout(e *config.Entry) *int    { return &e.CallTimeoutMs }

func (e *entry) readTimeouts() {
	for _, t := range e.file.dialect.timeouts {
		node := e.peek(t.key)
		// A server's own number for both timeouts beats the file's defaults for each.
		if node == nil && t.fallback != "" && !e.peek("timeout").IsScalar() {
			node = e.file.root.Get(strings.Split(t.fallback, ".")...)
		}
		if !node.IsScalar() {
			continue
		}
		e.taken[node] = true
		if target := t.sets(&e.Entry); *target == 0 {
			*target = e.milliseconds(t, node.Text)
		}
	}
}

func (e *entry) milliseconds(t timeout, text string) int {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	case err != nil || math.IsNaN(value) || value <= 0:
		e.warn("%s %s is not a positive number and was not carried over", t.key, text)
		return 0
	case value < t.least:
		e.warn("%s %s is too short to be meant as milliseconds and was not carried over", t.key, text)
		return 0
	case t.unit == secondsOnceMilliseconds && value >= 1000:
		e.warn("%s %s was read as milliseconds, as older versions of %s did", t.key, text, e.file.Dialect)
	case t.unit != milliseconds:
		value *= 1000
	}
	return int(min(max(1, math.Round(value)), math.MaxInt32))
}
