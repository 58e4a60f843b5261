package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestHelpTextStaysText(t *testing.T) {
	cmd := &cobra.Command{Use: "call NAME", Long: ".toolpost.json has server__tool.\n\n\tsource <(a 'b\\n')", Run: func(*cobra.Command, []string) {}}
	cmd.Flags().IntP("limit", "n", 8, "at most `N`")
	(&cobra.Command{Use: "toolpost"}).AddCommand(cmd)
	got := manPage(cmd, "1.0")
	for _, want := range []string{
		"\n\\&.toolpost.json has server__tool.\n", "\n.nf\nsource <(a \\(aqb\\en\\(aq)\n.fi\n", "\n\\fB\\-n, \\-\\-limit\\fR \\fIN\\fR\nat most N (8)\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
