package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
)

// String returns FILE:LINE, or as much of it as is known.
func (o Origin) String() string {
	if o.File == "" || o.Line == 0 {
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line)
}

// Err returns the problem as an error that begins with its place.
func (p Problem) Err() *fault.Error {
	message := p.Message
	if p.Origin.File != "" {
		message = p.Origin.String() + ": " + message
	}
	return fault.New(cmp.Or(p.code, fault.Config), "%s", message).WithHint("%s", p.Hint)
}

func newProblem(origin Origin, server, message, hint string) Problem {
	if server != "" {
		message = fmt.Sprintf("server %q: %s", server, message)
	}
	return Problem{Origin: origin, Server: server, Message: message, Hint: hint}
}

// flaw is what is wrong with one field, before its place is known. It never
// quotes the value, which may be a credential.
type flaw struct {
	field      []string // such as env, TOKEN
	text, hint string
	code       fault.Code
	// outside is set when the file is right and something that it needs is missing.
	outside bool
}

func (f *flaw) at(field ...string) *flaw {
	if f != nil {
		f.field = field
	}
	return f
}

func (f *flaw) problem(origin Origin, server string) Problem {
	message := f.text
	if len(f.field) > 0 {
		message = strings.Join(f.field, ".") + ": " + message
	}
	p := newProblem(origin, server, message, f.hint)
	p.code, p.outside = f.code, f.outside
	return p
}
