//go:build linux

// Mcpload measures MCP gateways from the outside. It shares no code with any
// of them, so the same run can time toolpost, a peer and a direct connection.
package main

import (
	"encoding/json"
	"fmt"
	"os"
)

// message is one JSON-RPC request, notification or response.
type message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

func main() {
	commands := map[string]func([]string) error{"fixture": runFixture, "drive": runDrive}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: mcpload fixture [flags] | mcpload drive [flags] (-url URL | -- COMMAND...)")
		os.Exit(2)
	}
	if err := commands[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "mcpload:", err)
		os.Exit(1)
	}
}

// encode marshals a value that is known to be valid JSON.
func encode(v any) json.RawMessage {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return b
}
