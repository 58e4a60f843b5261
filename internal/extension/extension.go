// Package extension lists the features that plug into the command line, for the program and its man pages.
package extension

import (
	"github.com/toolpost/toolpost/internal/cli"
	dashboard "github.com/toolpost/toolpost/internal/dashboard/command"
)

// All returns them.
func All() []cli.Extension { return append(chatAgent(), dashboard.Extension()) }
