package handoff

import (
	"testing"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/home"
)

func TestTheGuessedFolderIsTheProfiles(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "")
	t.Setenv("TOOLPOST_HOME", "")
	for _, variable := range []string{"HOME", "XDG_STATE_HOME", "TOOLPOST_HOME"} {
		t.Setenv(variable, "/"+variable)
		if dirs, err := home.Find(environ.Current()); err != nil || dirs.In("run") != likelyFolder() {
			t.Errorf("with %s: guessed %s for %s, %v", variable, likelyFolder(), dirs.State, err)
		}
	}
}
