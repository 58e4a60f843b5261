package cli

import (
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/fault"
)

func TestAHintThatNeedsASavedServerSaysSo(t *testing.T) {
	app := &App{unsaved: control.Unsaved{Adhoc: new(config.Entry)}}
	for hint, want := range map[string]bool{"run: toolpost login adhoc": true, `set "allowInsecure": true`: true, "add path (string)": false} {
		if got := app.aboutUnsaved(fault.New(fault.Usage, "failed").WithHint("%s", hint)).Hint; strings.Contains(got, "first save it") != want {
			t.Errorf("the hint is %q", got)
		}
	}
}
