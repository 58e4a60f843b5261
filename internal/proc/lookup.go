package proc

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

// resolve finds the command, and returns the environment to run it in. Desktop
// apps start their children with a bare PATH, so when the command or its
// interpreter is not on it, the login shell's folders are added.
func resolve(ctx context.Context, spec Spec) (path string, env environ.Env, err error) {
	if info, err := os.Stat(spec.Dir); spec.Dir != "" && (err != nil || !info.IsDir()) {
		return "", nil, fault.New(fault.Unavailable, "cannot start %q: its folder %s does not exist", spec.Command, spec.Dir).
			WithHint(`create the folder, or correct the server's "cwd"`).WithRetry(false)
	}
	folders := filepath.SplitList(spec.Env.Get("PATH"))
	path = find(spec.Command, folders, spec)
	if path != "" {
		if name := interpreter(path); name == "" || find(name, folders, spec) != "" {
			return path, spec.Env, nil
		}
	} else if hasFolder(spec.Command) {
		return "", nil, notAProgram(spec)
	}
	folders = distinct(append(folders, loginFolders(ctx, spec.Env)...))
	if path = find(spec.Command, folders, spec); path == "" {
		return "", nil, fault.New(fault.Unavailable, "command %q was not found in: %s", spec.Command, strings.Join(folders, ", ")).
			WithHint("%s", missingHint(spec.Command)).WithRetry(false)
	}
	env = environ.Env{}
	maps.Copy(env, spec.Env)
	env["PATH"] = strings.Join(folders, string(filepath.ListSeparator))
	return path, env, nil
}

// distinct leaves out repeated and empty entries.
func distinct(folders []string) (kept []string) {
	for _, folder := range folders {
		if folder != "" && !slices.Contains(kept, folder) {
			kept = append(kept, folder)
		}
	}
	return kept
}

// Find returns the program that [Start] would run, or the error that it would give.
func Find(ctx context.Context, spec Spec) (string, error) {
	path, _, err := resolve(ctx, spec)
	return path, err
}

// find returns "" when there is no such program.
func find(command string, folders []string, spec Spec) string {
	if hasFolder(command) {
		return program(within(spec.Dir, command), spec.Env)
	}
	for _, folder := range folders {
		// An empty entry is a slip, and must not make a project's files into commands.
		if folder == "" {
			continue
		}
		if path := program(within(spec.Dir, filepath.Join(folder, command)), spec.Env); path != "" {
			return path
		}
	}
	return ""
}

func hasFolder(command string) bool { return strings.Contains(filepath.ToSlash(command), "/") }

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	// The dot keeps a bare name from being looked up again.
	if dir == "" {
		return "." + string(filepath.Separator) + path
	}
	return filepath.Join(dir, path)
}

func notAProgram(spec Spec) error {
	path := within(spec.Dir, spec.Command)
	if _, err := os.Stat(path); err == nil {
		return fault.New(fault.Unavailable, "command %s is not an executable file", path).
			WithHint(`make it executable, or set "command" to its interpreter and put the file in "args"`).WithRetry(false)
	}
	return fault.New(fault.Unavailable, "command %s was not found", path).WithHint("%s", missingHint(spec.Command)).WithRetry(false)
}

func missingHint(command string) string {
	if strings.Contains(command, " ") {
		return `"command" names the program alone: check its path, and put its arguments in "args"`
	}
	return "install " + filepath.Base(command) + `, or give its full path as the server's "command"`
}
