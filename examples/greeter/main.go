// Command greeter is a small MCP server on standard input and output, to try toolpost on.
package main

import (
	"encoding/json"
	"fmt"
	"os"
)

type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Arguments struct {
			Name string `json:"name"`
		} `json:"arguments"`
	} `json:"params"`
}

const (
	introduction = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"greeter","version":"1"}}`
	tools        = `{"tools":[{"name":"greet","description":"Say hello to someone.","annotations":{"readOnlyHint":true},` +
		`"inputSchema":{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}}]}`
)

func main() {
	for requests := json.NewDecoder(os.Stdin); ; {
		var r request
		if requests.Decode(&r) != nil {
			return
		}
		if r.ID != nil {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", r.ID, answer(r))
		}
	}
}

func answer(r request) string {
	switch r.Method {
	case "initialize":
		return `"result":` + introduction
	case "ping":
		return `"result":{}`
	case "tools/list":
		return `"result":` + tools
	case "tools/call":
		greeting, _ := json.Marshal("Hello, " + r.Params.Arguments.Name + "!")
		return fmt.Sprintf(`"result":{"content":[{"type":"text","text":%s}]}`, greeting)
	default:
		return `"error":{"code":-32601,"message":"Method not found"}`
	}
}
