package config

import (
	"strings"
)

// maxExpressionDepth bounds ${A:-${B:-…}}, as each level reads its text again.
const maxExpressionDepth = 16

// The kinds of expression, as their prefixes spell them.
const (
	kindVariable  = "env"
	kindSecret    = "secret"
	kindFile      = "file"
	kindCommand   = "cmd"
	kindWorkspace = "workspaceFolder"
	kindHome      = "userHome"
)

// expression is one ${…}.
type expression struct {
	written     string
	kind        string
	argument    string // a name, a path or a command
	fallback    string
	hasFallback bool
}

// substitute replaces each expression in text. What replace returns is not read again.
func substitute(text string, replace func(expression) string) (string, *flaw) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	var out strings.Builder
	for rest := text; ; {
		start := strings.Index(rest, "${")
		if start < 0 {
			return out.String() + rest, nil
		}
		if start > 0 && rest[start-1] == '$' {
			out.WriteString(rest[:start] + "{")
			rest = rest[start+len("${"):]
			continue
		}
		e, f := parseExpression(rest[start:])
		if f != nil {
			return text, f
		}
		out.WriteString(rest[:start])
		out.WriteString(replace(e))
		rest = rest[start+len(e.written):]
	}
}

// parseExpression reads the expression with which text begins. Braces inside it must balance.
func parseExpression(text string) (expression, *flaw) {
	depth := 0
	for i := 1; i < len(text) && depth <= maxExpressionDepth; i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return classify(text[:i+1])
			}
		}
	}
	if depth > maxExpressionDepth {
		return expression{}, &flaw{text: "an expression nests more than 16 deep", hint: "move the work into a script, and use ${cmd:SCRIPT}"}
	}
	return expression{}, &flaw{text: "${ is never closed", hint: "add the }, or write $${ for a literal ${"}
}

func classify(written string) (expression, *flaw) {
	e := expression{written: written, kind: kindVariable}
	body := written[len("${") : len(written)-1]
	prefix, rest, _ := strings.Cut(body, ":")
	if rest != "" && rest[0] != '-' {
		switch prefix {
		case kindSecret, kindFile, kindCommand:
			e.kind, e.argument = prefix, rest
			return e, nil
		case kindVariable:
			body = rest
		}
	}
	e.argument, e.fallback, e.hasFallback = strings.Cut(body, ":-")
	if prefix == kindWorkspace || prefix == kindHome {
		e.kind = prefix
	}
	if !isVariable(e.argument) {
		return e, &flaw{
			text: "holds a ${…} that is not an expression",
			hint: "use ${VAR}, ${VAR:-default}, ${secret:NAME}, ${file:PATH} or ${cmd:COMMAND}, or write $${ for a literal ${",
		}
	}
	return e, nil
}

// isVariable allows parentheses for the sake of Windows' ProgramFiles(x86).
func isVariable(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return !isWordCharacter(r) && r != '(' && r != ')' })
}

func isWordCharacter(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
