package dialect

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/dialect/tree"
)

const identifier = `[A-Za-z_][A-Za-z0-9_]*`

// place is a set of fields, as programs expand different things in each.
type place int

const (
	inCommand place = 1 << iota // and in args
	inCwd
	inEnv
	inURL
	inHeader
	inClientSecret

	anywhere = ^place(0)
)

// form is one kind of expression.
type form struct {
	pattern func() *regexp.Regexp
	where   place
	leading bool // only at the start of a value
	// replace gets the pattern's groups. It returns nothing to leave the text alone.
	replace func(e *entry, match []string) piece
}

// piece is either an expression of toolpost's or plain text.
type piece struct {
	expression, text string
	isText           bool
}

func live(expression string) piece { return piece{expression: expression} }
func plain(text string) piece      { return piece{text: text, isText: true} }

// meantAsVariables are kept even where the program would not expand them, as their author wanted a variable.
var meantAsVariables = sync.OnceValue(func() []form {
	return within(inEnv|inURL|inHeader|inClientSecret, variable(), variableOrDefault(), envVariable())
})

// translate rewrites a value's expressions as toolpost's. All other text is escaped,
// so that an import never brings inert text to life.
func (e *entry) translate(value string, where place) string {
	var out, text strings.Builder
	flush := func(pending string) {
		if strings.Contains(pending, "${") {
			e.warn("%s is kept as plain text, which toolpost does not expand", excerpt(pending))
		}
		out.WriteString(strings.ReplaceAll(pending, "${", "$${"))
		text.Reset()
	}
	for i := 0; i < len(value); {
		found, size := e.matchAt(value, i, where)
		i += size
		if found.isText {
			text.WriteString(found.text)
			continue
		}
		pending := strings.TrimRight(text.String(), "$")
		if len(pending) < text.Len() {
			e.warn("a $ just before %s cannot be written and was left out", excerpt(found.expression))
		}
		flush(pending)
		out.WriteString(found.expression)
	}
	flush(text.String())
	return out.String()
}

func (e *entry) matchAt(value string, at int, where place) (piece, int) {
	if at > 0 && !strings.ContainsRune("${%", rune(value[at])) {
		return plain(value[at : at+1]), 1
	}
	forms := e.file.dialect.forms
	if at == 0 || value[at-1] != '$' {
		forms = slices.Concat(forms, meantAsVariables())
	}
	for _, f := range forms {
		if f.where&where == 0 || f.leading && at > 0 {
			continue
		}
		if match := f.pattern().FindStringSubmatch(value[at:]); match != nil {
			if found := f.replace(e, match); found != (piece{}) {
				return found, len(match[0])
			}
		}
	}
	return plain(value[at : at+1]), 1
}

var expressionName = pattern(`\$\{(?:[A-Za-z_{][\w {]{0,40}(?:[:.][\w.-]{0,40})? ?\}{1,2})?`)

// excerpt names the first ${…} of a value without quoting what may be a credential around it.
func excerpt(value string) string {
	name := expressionName().FindString(value)
	if name == "${" {
		return "${…}"
	}
	return name
}

func newForm(expr string, replace func(*entry, []string) piece) form {
	return form{pattern: pattern(`^(?:` + expr + `)`), where: anywhere, replace: replace}
}

// kept is a form that toolpost shares.
func kept(expr string) form {
	return newForm(expr, func(_ *entry, match []string) piece { return live(match[0]) })
}

// rewritten puts the pattern's first group into format.
func rewritten(expr, format string) form {
	return newForm(expr, func(_ *entry, match []string) piece { return live(fmt.Sprintf(format, match[1])) })
}

func whole(f form) form {
	f.leading = true
	return f
}

func within(where place, forms ...form) []form {
	for i := range forms {
		forms[i].where = where
	}
	return forms
}

// when limits a form to some files.
func when(applies func(*entry) bool, f form) form {
	replace := f.replace
	f.replace = func(e *entry, match []string) piece {
		if !applies(e) {
			return piece{}
		}
		return replace(e, match)
	}
	return f
}

func variable() form          { return kept(`\$\{` + identifier + `\}`) }
func variableOrDefault() form { return kept(`\$\{` + identifier + `:-[^{}]*\}`) }
func envVariable() form       { return kept(`\$\{env:` + identifier + `\}`) }
func bareVariable() form      { return rewritten(`\$(`+identifier+`)`, "${%s}") }

// percentVariable leaves out names of two hex digits, which are parts of a percent-encoded URL.
func percentVariable() form {
	return within(inEnv, rewritten(`%([A-Za-z_]\w{2,}|[G-Zg-z_]\w?|[A-Fa-f][G-Zg-z_]?)%`, "${%s}"))[0]
}

func leadingTilde(where place) form {
	return within(where, whole(rewritten(`~([/\\]|$)`, "${userHome}%s")))[0]
}

func claudeVariable() form {
	return newForm(`\$\{CLAUDE_(PROJECT_DIR|PLUGIN_ROOT|PLUGIN_DATA)(?::-[^{}]*)?\}`, func(e *entry, match []string) piece {
		if match[1] == "PROJECT_DIR" {
			return live("${workspaceFolder}")
		}
		e.warn("only Claude Code sets ${CLAUDE_%s}: replace it with the plugin's folder", match[1])
		return live(match[0])
	})
}

// editorForms are the variables of VS Code and its descendants.
func editorForms() []form {
	return []form{
		envVariable(),
		kept(`\$\{(?:userHome|workspaceFolder)\}`),
		newForm(`\$\{workspaceRoot\}`, func(*entry, []string) piece { return live("${workspaceFolder}") }),
		newForm(`\$\{(?:pathSeparator|/)\}`, func(*entry, []string) piece { return plain("/") }),
		// Not a variable of the environment, though it looks like one.
		newForm(`\$\{workspaceFolderBasename\}`, func(_ *entry, match []string) piece { return plain(match[0]) }),
	}
}

// portable limits a form to the files that VS Code shares with Claude Code.
func portable(f form) form {
	return when(func(e *entry) bool { return tree.Fold(e.Place[0]) == "mcpservers" }, f)
}

func vscodeInput() form {
	return newForm(`\$\{input:([^{}]+)\}`, func(e *entry, match []string) piece {
		input := vscodeInputNamed(e, match[1])
		for _, key := range []string{"default", "options", "command"} {
			if input.Get(key) != nil {
				e.warn("the %s of input %s was not carried over", key, match[1])
			}
		}
		return live(e.secret(match[1], input.Get("description").Value()))
	})
}

func opencodeForms() []form {
	return []form{
		rewritten(`\{env:([^{}]+)\}`, "${env:%s}"),
		// Written by habit; opencode would leave a stray $ in front of the value.
		envVariable(),
		newForm(`\{file:([^{}]+)\}`, func(e *entry, match []string) piece {
			path := match[1]
			if !strings.HasPrefix(path, "~") && !strings.HasPrefix(path, "/") && !filepath.IsAbs(path) {
				path = filepath.Join(e.file.folder(), path)
			}
			return live("${file:" + path + "}")
		}),
	}
}

// gooseKey is a reference to one of the entry's own variables.
func gooseKey() form {
	return within(inHeader|inURL, newForm(`\$(`+identifier+`)|\$\{\s*(`+identifier+`)\s*\}`, func(e *entry, match []string) piece {
		key := match[1] + match[2]
		if value := e.peekField("env").At(key); value.IsScalar() {
			return plain(value.Text)
		}
		if slices.Contains(e.peek("env_keys").Values(), key) {
			return live(e.secret(key, "it is in goose's keyring"))
		}
		return piece{}
	}))[0]
}

func continueSecret() form {
	return newForm(`\$\{\{\s*(?:secrets|inputs)\.([^{}\s]+)\s*\}\}`, func(e *entry, match []string) piece {
		return live(e.secret(match[1], ""))
	})
}

func anyyForms() []form {
	inYAML := func(e *entry) bool { return e.file.format == tree.YAML }
	return append(within(inEnv|inHeader|inClientSecret,
		whole(newForm(`(?s)!(.+)`, func(e *entry, match []string) piece { return e.enclosed("cmd", match[1]) })),
		when(inYAML, whole(newForm(`(?s)(env|secret|file):(.+)`, func(e *entry, match []string) piece {
			if match[1] == "secret" {
				e.secret(match[2], "it is in anyy's store")
			}
			return e.enclosed(match[1], match[2])
		}))),
		newForm(`\$([$!])`, func(_ *entry, match []string) piece { return plain(match[1]) }),
		variable(), bareVariable(),
	), leadingTilde(inCommand|inCwd))
}

// enclosed makes an expression of free text, unless its braces would end the expression early.
func (e *entry) enclosed(kind, text string) piece {
	depth := 0
	for _, r := range text {
		if r == '{' {
			depth++
		} else if r == '}' {
			if depth--; depth < 0 {
				break
			}
		}
	}
	if depth != 0 {
		e.restricted("a ${%s:…} cannot hold unpaired braces", kind)
		return piece{}
	}
	return live("${" + kind + ":" + text + "}")
}
