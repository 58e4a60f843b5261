package cli

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
)

// unsavedFlags name a server on the command line: a --url, or a command after --.
type unsavedFlags struct {
	url, transport string
	headers, env   []string
}

func (u *unsavedFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&u.url, "url", "", "the `URL` of a remote server")
	flags.StringVar(&u.transport, "transport", "", "stdio, http, sse or ws (inferred)")
	flags.StringArrayVarP(&u.headers, "header", "H", nil, "a `HEADER` to send, as 'Name: value' or Name=value")
	flags.StringArrayVarP(&u.env, "env", "e", nil, "a `NAME=VALUE` for the command's environment")
}

// entry splits the arguments at --, and returns the server that they and the flags name, if any.
func (u *unsavedFlags) entry(cmd *cobra.Command, args []string) (_ *config.Entry, rest []string, err error) {
	entry := &config.Entry{URL: u.url, Type: config.Transport(strings.ToLower(u.transport))}
	if dash := cmd.ArgsLenAtDash(); dash >= 0 && dash < len(args) {
		args, entry.Command, entry.Args = args[:dash], args[dash], args[dash+1:]
	}
	switch {
	case entry.URL != "" && entry.Command != "":
		return nil, nil, fault.New(fault.Usage, "give a --url or a command after --, not both")
	case entry.URL == "" && entry.Command == "" && len(u.headers)+len(u.env)+len(u.transport) > 0:
		return nil, nil, fault.New(fault.Usage, "--header, --env and --transport need a --url or a command after --").
			WithHint("change a saved server with `toolpost set`")
	case entry.URL == "" && entry.Command == "":
		return nil, args, nil
	}
	if entry.Headers, err = splitPairs("--header", u.headers, ":=", strings.TrimSpace); err != nil {
		return nil, nil, err
	}
	entry.Env, err = splitPairs("--env", u.env, "=", func(value string) string { return value })
	return entry, args, err
}

// splitPairs cuts each word at the first of separators. An error never repeats a word, which may be a credential.
func splitPairs(flag string, words []string, separators string, clean func(string) string) (map[string]string, error) {
	if len(words) == 0 {
		return nil, nil
	}
	pairs := map[string]string{}
	for _, word := range words {
		at := strings.IndexAny(word, separators)
		if at < 0 || strings.TrimSpace(word[:at]) == "" {
			return nil, fault.New(fault.Usage, "a %s has no name and value", flag).WithHint("write it as %s NAME=VALUE", flag)
		}
		pairs[strings.TrimSpace(word[:at])] = clean(word[at+1:])
	}
	return pairs, nil
}

// useUnsaved makes the command work on the server that its line names, if it names one,
// and returns the other arguments, of which there must be from least to most.
func (a *App) useUnsaved(u *unsavedFlags, cmd *cobra.Command, args []string, least, most int) ([]string, error) {
	entry, args, err := u.entry(cmd, args)
	if err != nil {
		return nil, err
	}
	if err := Arguments(least, most)(cmd, args); err != nil {
		return nil, fault.New(fault.Usage, "%w", err).WithHint("see `%s --help`", cmd.CommandPath())
	}
	if entry != nil {
		if entry.Command != "" { // its paths were typed for the current folder
			entry.Cwd = strings.ReplaceAll(a.Dir, "${", "$${")
		}
		a.unsaved.Adhoc, a.unsaved.Stderr = entry, inertWriter{a.Err}
	}
	return args, nil
}

// aboutUnsaved completes a hint whose commands or keys work only on a saved server.
func (a *App) aboutUnsaved(failure *fault.Error) *fault.Error {
	mentions := func(word string) bool { return strings.Contains(failure.Hint, word) }
	if a.unsaved.Adhoc == nil || !slices.ContainsFunc([]string{" " + config.AdhocName, "allowInsecure", "caFile", "startupTimeoutMs"}, mentions) {
		return failure
	}
	return failure.WithHint("%s (first save it with `toolpost add %s …`)", failure.Hint, config.AdhocName)
}

type inertWriter struct{ to io.Writer }

func (w inertWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.to, inert.Text(string(p)))
	return len(p), err
}
