package schema

import (
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Tool is what a signature is made from. Output may be nil.
type Tool struct {
	Name, Description string
	Input, Output     rawjson.Value
}

// Signature returns a tool as a TypeScript method, with its description as a comment.
func Signature(tool Tool) string {
	input := parse(ForModel(tool.Input))
	parameter := "args: " + objectType(input, "")
	switch {
	case len(input.members()) == 0 && (input.additional == nil || input.additional.possible == 0):
		parameter = ""
	case len(input.needed) == 0:
		parameter = "args?" + strings.TrimPrefix(parameter, "args")
	}
	result := "ToolResult"
	if kindOf(tool.Output) == kindObject {
		result += "<" + typeOf(parse(inline(tool.Output)), "") + ">"
	}
	return comment(tool.Description, "") + propertyName(tool.Name) + "(" + parameter + "): Promise<" + result + ">"
}

// Declarations returns a .d.ts file for scripts that call the tools.
func Declarations(tools []Tool) string {
	var file strings.Builder
	file.WriteString(globals + "\ndeclare const tools: {\n")
	for _, tool := range tools {
		file.WriteString("  " + strings.ReplaceAll(Signature(tool), "\n", "\n  ") + ";\n")
	}
	return file.String() + "};\n"
}

const globals = `// The globals of a toolpost script. Write this file again with: toolpost types

interface ToolContent {
  /** text, image, audio, resource, resource_link, or a type of the server's own */
  type: string;
  text?: string;
  /** base64 */
  data?: string;
  mimeType?: string;
  [key: string]: any;
}

interface ToolResult<Structured = any> {
  content: ToolContent[];
  structuredContent?: Structured;
  isError?: boolean;
}

/** What a call rejects with when it is refused or gets no result. */
interface ToolError extends Error {
  code: string;
  hint: string;
  retryable: boolean;
  ran: "yes" | "no" | "unknown";
}

interface Console {
  log(...values: any[]): void;
  info(...values: any[]): void;
  warn(...values: any[]): void;
  error(...values: any[]): void;
  debug(...values: any[]): void;
}
declare var console: Console;

/** The value of --args. */
declare const args: any;
/** Finds tools by what they do, best first. */
declare function searchTools(query: string, options?: { server?: string; limit?: number }): Promise<any>;
/** Returns a tool's description and signature. */
declare function describeTool(name: string): Promise<string>;
`

// typeOf writes the type of a schema whose references have been inlined.
func typeOf(n *node, indent string) string { return strings.Join(alternatives(n, indent), " | ") }

func alternatives(n *node, indent string) []string {
	const longestEnum = 100
	var types []string
	switch branches := slices.Concat(n.anyOf, n.oneOf); {
	case n.possible == 0:
		return []string{"never"}
	case n.enum != nil && len(n.enum) <= longestEnum && n.possible&(kindObject|kindArray) == 0:
		types = literals(n.enum)
	case branches != nil && n.properties == nil && n.items == nil:
		for _, branch := range branches {
			types = append(types, alternatives(branch, indent)...)
		}
	case len(n.all) == 1 && n.properties == nil:
		types = alternatives(n.all[0], indent)
	}
	if types == nil || slices.Contains(types, "any") && len(n.anyOf)+len(n.oneOf) > 0 && n.kinds != kindAny {
		types = kindTypes(n, indent)
	}
	if slices.Contains(types, "any") {
		return []string{"any"}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(types, func(t string) bool {
		repeated := seen[t]
		seen[t] = true
		return repeated
	})
}

func kindTypes(n *node, indent string) []string {
	possible := n.possible
	if possible == kindAny {
		switch {
		case len(n.members()) > 0:
			possible = kindObject
		case n.element(0) != nil:
			possible = kindArray
		default:
			return []string{"any"}
		}
	}
	types, _ := possible.words()
	for i, name := range types {
		switch name {
		case "integer":
			types[i] = "number"
		case "array":
			types[i] = arrayType(n, indent)
		case "object":
			types[i] = objectType(n, indent)
		}
	}
	return types
}

func arrayType(n *node, indent string) string {
	if n.prefix != nil {
		types := make([]string, len(n.prefix))
		for i, element := range n.prefix {
			types[i] = typeOf(element, indent)
		}
		return "[" + strings.Join(types, ", ") + "]"
	}
	types := alternatives(orAnything(n.element(0)), indent)
	if len(types) > 1 {
		return "(" + strings.Join(types, " | ") + ")[]"
	}
	return types[0] + "[]"
}

// objectType takes one line unless a member has a comment.
func objectType(n *node, indent string) string {
	members := n.members()
	if len(members) == 0 {
		if n.additional == nil || n.additional.possible == 0 {
			return "Record<string, any>"
		}
		return "Record<string, " + typeOf(n.additional, indent) + ">"
	}
	inner := indent + "  "
	lines := make([]string, len(members))
	for i, p := range members {
		colon := "?: "
		if p.required {
			colon = ": "
		}
		lines[i] = comment(notes(p.schema), inner) + propertyName(p.name) + colon + typeOf(p.schema, inner)
	}
	if line := strings.Join(lines, "; "); !strings.Contains(line, "\n") {
		return "{ " + line + " }"
	}
	return "{\n" + inner + strings.Join(lines, ";\n"+inner) + ";\n" + indent + "}"
}

// notes returns what a caller should know of a value that its type does not say.
func notes(n *node) string {
	f := describe(n)
	var facts []string
	add := func(name string, value rawjson.Value) {
		const safeInteger = "9007199254740991" // zod bounds every integer by it
		if !rawjson.IsNull(value) && strings.TrimPrefix(string(value), "-") != safeInteger {
			facts = append(facts, name+" "+string(value))
		}
	}
	if f.Format != "" {
		facts = append(facts, f.Format)
	}
	add("min", f.Minimum)
	add("max", f.Maximum)
	add("default", f.Default)
	if facts != nil {
		f.Description += " (" + strings.Join(facts, ", ") + ")"
	}
	return strings.Join(strings.Fields(f.Description), " ")
}

// comment returns a documentation comment and the start of the next line, or nothing.
func comment(text, indent string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return "/** " + strings.ReplaceAll(text, "*/", `*\/`) + " */\n" + indent
}

func propertyName(name string) string {
	bare := name != "" && name != "new" // new(…) would declare a constructor
	for i, r := range name {
		bare = bare && (r == '_' || r == '$' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || i > 0 && '0' <= r && r <= '9')
	}
	if bare {
		return name
	}
	return string(rawjson.String(name))
}
