// Package home says where toolpost keeps its files, and writes them safely.
//
// Start with [Find]. [Update] is the way to change a file that other processes
// may be changing too.
package home

import (
	"cmp"
	"path/filepath"
	"runtime"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

// Dirs are the folders of one profile. They are created on first write.
type Dirs struct {
	Config string // holds config.json
	State  string // holds everything that toolpost writes for itself
}

// Find returns the folders that env selects: TOOLPOST_HOME, else the XDG ones.
func Find(env environ.Env) (Dirs, error) {
	if profile := env.Get("TOOLPOST_HOME"); profile != "" {
		profile, err := filepath.Abs(env.ExpandTilde(profile))
		return Dirs{Config: profile, State: filepath.Join(profile, "state")}, err
	}
	config, state := filepath.Join(env.Home(), ".config"), filepath.Join(env.Home(), ".local", "state")
	if runtime.GOOS == "windows" {
		// A host may pass neither variable, and must still find the shell's files.
		config = cmp.Or(env.Get("APPDATA"), filepath.Join(env.Home(), "AppData", "Roaming"))
		state = cmp.Or(env.Get("LOCALAPPDATA"), filepath.Join(env.Home(), "AppData", "Local"))
	}
	// The XDG specification says to ignore a relative path.
	if dir := env.Get("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		config = dir
	}
	if dir := env.Get("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		state = dir
	}
	if !filepath.IsAbs(config) || !filepath.IsAbs(state) {
		return Dirs{}, fault.New(fault.Config, "cannot find the home folder").WithHint("set HOME or TOOLPOST_HOME")
	}
	return Dirs{Config: filepath.Join(config, "toolpost"), State: filepath.Join(state, "toolpost")}, nil
}

// ConfigFile is the user's settings file.
func (d Dirs) ConfigFile() string { return filepath.Join(d.Config, "config.json") }

// In returns a path inside the state folder.
func (d Dirs) In(elem ...string) string {
	return filepath.Join(append([]string{d.State}, elem...)...)
}
