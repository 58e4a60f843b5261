package auth

import (
	"errors"
	"net/url"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

// OpenBrowser shows an http(s) link in $BROWSER, else in the desktop's browser,
// and does not wait for it. Call it only on a user's action.
func OpenBrowser(env environ.Env, link string) error {
	parsed, err := url.Parse(link)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" {
		return fault.New(fault.Usage, "only an http or https link is opened in a browser").WithHint("check where the link came from")
	}
	err = errors.New("there is no desktop")
	for _, words := range browserCommands(env, parsed.String()) {
		command := exec.Command(words[0], words[1:]...)
		command.Env = env.List()
		if err = command.Start(); err == nil {
			go func() { _ = command.Wait() }()
			return nil
		}
	}
	return fault.New(fault.Failed, "cannot open a browser: %w", err).WithHint("open the link yourself, or set BROWSER")
}

func browserCommands(env environ.Env, link string) [][]string {
	var commands [][]string
	for _, entry := range filepath.SplitList(env.Get("BROWSER")) {
		words := strings.Fields(entry)
		if _, err := exec.LookPath(entry); err == nil {
			words = []string{entry} // a path with spaces
		}
		if i := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, "%s") }); i > 0 {
			words[i] = strings.ReplaceAll(strings.Trim(words[i], `"'`), "%s", link)
			commands = append(commands, words)
		} else if len(words) > 0 {
			commands = append(commands, append(words, link))
		}
	}
	switch {
	case commands != nil:
		return commands
	case runtime.GOOS == "darwin":
		return [][]string{{"open", link}}
	case runtime.GOOS == "windows":
		return [][]string{{"rundll32", "url.dll,FileProtocolHandler", link}}
	case env.Get("DISPLAY") != "" || env.Get("WAYLAND_DISPLAY") != "":
		return [][]string{{"xdg-open", link}}
	}
	return nil // xdg-open would start a text browser that nobody can see
}
