package dashboard

import (
	"embed"
	"fmt"
	"path"
	"strings"
)

//go:embed static
var static embed.FS

func source(name string) string {
	text, err := static.ReadFile(path.Join("static", name))
	if err != nil {
		panic(err) // the files are compiled in
	}
	return string(text)
}

func stylesheet() string {
	return source("css/theme.css") + source("css/layout.css") + source("css/controls.css") + source("css/data.css")
}

// script links the page's modules into one, since a browser takes longer to fetch them one by one
// than to run them. They may use only `import {a, b} from "./file.js";` and exported declarations.
func script() string {
	l := linker{linked: map[string]bool{}}
	l.link("js/main.js")
	return "const modules = {};\n" + l.out.String()
}

type linker struct {
	out    strings.Builder
	linked map[string]bool
}

// link writes a module as a block of its own, after those that it imports.
func (l *linker) link(module string) {
	if l.linked[module] {
		return
	}
	l.linked[module] = true
	var code strings.Builder
	var exports []string
	for line := range strings.Lines(source(module)) {
		if clause, ok := strings.CutPrefix(line, "import "); ok {
			names, file, _ := strings.Cut(clause, " from ")
			imported := path.Join(path.Dir(module), strings.Trim(file, "\";\r\n"))
			l.link(imported)
			line = fmt.Sprintf("const %s = modules[%q];\n", names, imported)
		} else if declaration, ok := strings.CutPrefix(line, "export "); ok {
			_, name, _ := strings.Cut(strings.TrimPrefix(declaration, "async "), " ")
			line, exports = declaration, append(exports, name[:strings.IndexAny(name, " (")])
		}
		code.WriteString(line)
	}
	fmt.Fprintf(&l.out, "{\n%smodules[%q] = { %s };\n}\n", &code, module, strings.Join(exports, ", "))
}
