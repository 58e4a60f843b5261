package install

import (
	"os"
	"path/filepath"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

// Executable returns the absolute path of this program. It prefers a link on PATH,
// which outlives an upgrade that moves the file behind it.
func Executable(env environ.Env) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fault.New(fault.Failed, "cannot find toolpost's own path: %w", err).WithHint("run toolpost by its full path")
	}
	for _, folder := range filepath.SplitList(env.Get("PATH")) {
		if path := filepath.Join(folder, filepath.Base(self)); filepath.IsAbs(path) && sameFile(path, self) {
			return path, nil
		}
	}
	return self, nil
}
