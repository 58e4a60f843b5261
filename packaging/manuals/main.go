// Command manuals writes toolpost's man pages and shell completions into a folder, for a release.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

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
	return errors.Join(
		writePages(man, root, version),
		root.GenBashCompletionFileV2(filepath.Join(completions, "toolpost.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_toolpost")),
		root.GenFishCompletionFile(filepath.Join(completions, "toolpost.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "toolpost.ps1")),
	)
}

func writePages(folder string, cmd *cobra.Command, version string) error {
	err := os.WriteFile(filepath.Join(folder, pageName(cmd)+".1"), []byte(manPage(cmd, version)), 0o644)
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			err = errors.Join(err, writePages(folder, child, version))
		}
	}
	return err
}
