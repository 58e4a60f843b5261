// Command manuals writes toolpost's man pages and shell completions into a folder, for a release.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost/internal/cli"
	"github.com/toolpost/toolpost/internal/extension"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: manuals FOLDER VERSION")
	}
	if err := write(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func write(folder, version string) error {
	man, completions := filepath.Join(folder, "man"), filepath.Join(folder, "completions")
	for _, dir := range []string{man, completions} {
		if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
			return err
		}
	}
	root := cli.Commands(extension.All()...)
	root.InitDefaultCompletionCmd()
	root.DisableAutoGenTag = true
	escapeMarkdown(root)
	return errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "toolpost " + version, Manual: "toolpost manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "toolpost.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_toolpost")),
		root.GenFishCompletionFile(filepath.Join(completions, "toolpost.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "toolpost.ps1")),
	)
}

// escapeMarkdown keeps help texts as they are written. Cobra reads them as Markdown,
// in which server__tool would lose its underscores and <(…) would be a tag.
func escapeMarkdown(cmd *cobra.Command) {
	escape := strings.NewReplacer(`\`, `\\`, "_", `\_`, "*", `\*`, "<", `\<`).Replace
	cmd.Short, cmd.Long = escape(cmd.Short), escape(cmd.Long)
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage = escape(flag.Usage) })
	for _, child := range cmd.Commands() {
		escapeMarkdown(child)
	}
}
