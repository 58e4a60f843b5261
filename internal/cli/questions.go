package cli

import (
	"context"

	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// capabilities says what the shell can be asked.
func (a *App) capabilities() rawjson.Value { return rawjson.Value("{}") }

// answer puts a server's or the gate's question to the person at the terminal.
func (a *App) answer(_ context.Context, input protocol.Input) (rawjson.Value, error) {
	return nil, jsonrpc.MethodNotFound(input.Method)
}
