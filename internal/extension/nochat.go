//go:build nochat

package extension

import "github.com/toolpost/toolpost/internal/cli"

// chatAgent is left out by the tag nochat, for the race detector: the model vendors' SDKs take minutes to compile under it.
func chatAgent() []cli.Extension { return nil }
