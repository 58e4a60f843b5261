package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// rootSections end toolpost(1).
const rootSections = `.SH EXIT STATUS
.nf
0  Done
1  The tool or script reported an error, or a check failed
2  Wrong usage, arguments, name or config
3  Refused by policy, or waiting for approval
4  The server is unavailable: the call did not run
5  A sign-in is required
6  The connection was lost, time ran out or the call was cancelled: it may have run
.fi
.SH SEE ALSO
Each command has a page, such as \fBtoolpost\-call\fR(1).
\fBtoolpost help config\fR describes the settings and the files, and \fBtoolpost help\fR lists the other topics.
`

// page is a man page in roff. Cobra's own would read help texts as Markdown, and show each flag as --flag="".
type page struct{ strings.Builder }

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func manPage(cmd *cobra.Command, version string) string {
	var p page
	p.add(`.TH %s 1 "" "toolpost %s" "toolpost manual"`+"\n.nh\n.ad l", strings.ToUpper(pageName(cmd)), version)
	p.add(".SH NAME\n%s \\- %s", pageName(cmd), cmd.Short)
	if cmd.HasAvailableSubCommands() {
		p.add(".SH SYNOPSIS\n%s [COMMAND] [flags]", cmd.CommandPath())
	} else {
		p.add(".SH SYNOPSIS\n%s", cmd.UseLine())
	}
	p.add(".SH DESCRIPTION")
	for paragraph := range strings.SplitSeq(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")), "\n\n") {
		if strings.HasPrefix(paragraph, "\t") {
			p.add(".IP\n.nf\n%s\n.fi", strings.ReplaceAll(paragraph, "\t", ""))
		} else {
			p.add(".PP\n%s", strings.TrimPrefix(paragraph, "#### "))
		}
	}
	if cmd.HasAvailableSubCommands() {
		p.add(".SH COMMANDS")
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			p.add(".TP 16\n.B %s\n%s", child.Name(), child.Short)
		}
	}
	p.addFlags("OPTIONS", cmd.NonInheritedFlags())
	p.addFlags("GLOBAL OPTIONS", cmd.InheritedFlags())
	if cmd.HasExample() {
		p.add(".SH EXAMPLES\n.nf\n%s\n.fi", strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n"))
	}
	if !cmd.HasParent() {
		return p.String() + rootSections
	}
	p.add(".SH SEE ALSO\n.BR %s (1)", pageName(cmd.Parent()))
	return p.String()
}

func (p *page) addFlags(title string, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		p.add(".SH %s", title)
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if strings.Trim(flag.DefValue, "0[]") != "" && flag.DefValue != "false" {
			usage += " (" + flag.DefValue + ")"
		}
		if !flag.Hidden {
			p.add(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", name, value, usage)
		}
	})
}

// add writes lines of roff with texts in them, which read as they are written and can be pasted into a shell.
func (p *page) add(format string, texts ...string) {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "\n.", "\n\\&.")
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = escape.Replace("\n" + text)[1:]
	}
	fmt.Fprintf(p, format+"\n", escaped...)
}
