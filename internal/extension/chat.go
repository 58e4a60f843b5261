//go:build !nochat

package extension

import (
	"github.com/toolpost/toolpost/internal/agent"
	"github.com/toolpost/toolpost/internal/assistant"
	"github.com/toolpost/toolpost/internal/chat"
	"github.com/toolpost/toolpost/internal/cli"
)

func chatAgent() []cli.Extension {
	return []cli.Extension{{Commands: chat.Commands, Host: agent.Host, Assistant: assistant.Open}}
}
