//go:build linux

package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// subject is one way to reach the fixture, which is configured as the server fx.
type subject struct {
	name     string
	overHTTP bool
	merges   bool   // it lists the tools of several servers as one
	slow     bool   // its calls take milliseconds, so only its launch is measured
	tool     string // the template of a tool's name
	// launch returns the arguments of mcpload drive that start and reach it.
	launch func(r *room) ([]string, error)
	// shell returns a command line that calls echo.
	shell func(r *room) ([]string, error)
}

const plainConfig = `{"mcpServers":%s}`

var subjects = []subject{
	{
		name: direct, merges: true, tool: "{tool}",
		launch: func(r *room) ([]string, error) {
			if len(r.servers) > 1 {
				return []string{"--", r.program, "fixture", "-tools", strconv.Itoa(launchTools)}, nil
			}
			return []string{"--", r.program, "fixture"}, nil
		},
		shell: func(r *room) ([]string, error) { return []string{r.program, "fixture"}, nil },
	},
	{name: direct, overHTTP: true, tool: "{tool}", launch: func(r *room) ([]string, error) {
		return onHTTP(r, "/mcp", r.program, "fixture", "-http", r.address()), nil
	}},
	{name: floor, tool: "{tool}", launch: func(r *room) ([]string, error) {
		return []string{"--", r.program, r.servers["fx"].Command, "fixture"}, nil
	}},
	{name: floor, overHTTP: true, tool: "{tool}", launch: func(r *room) ([]string, error) {
		return onHTTP(r, "/mcp", r.program, "-http", r.address(), r.servers["fx"].Command, "fixture"), nil
	}},
	{
		name: product, merges: true, tool: "fx__{tool}",
		launch: func(r *room) ([]string, error) {
			// A thousand tools would otherwise be deferred, and the list would be short.
			_, err := r.configure(`{"directBudgetTokens":1000000,"mcpServers":%s}`, r.servers)
			return []string{"--", r.program, "serve"}, err
		},
		shell: func(r *room) ([]string, error) {
			_, err := r.configure(plainConfig, r.servers)
			r.leftover = []string{r.program, "daemon", "stop"}
			return []string{r.program, "call", "fx.echo", "text=hello"}, err
		},
	},
	{name: product, overHTTP: true, tool: "fx__{tool}", launch: func(r *room) ([]string, error) {
		_, err := r.configure(plainConfig, r.servers)
		token, tokenErr := output(r.command(r.program, "token", "create", rand.Text()))
		header := []string{"-header", "Authorization: Bearer " + strings.TrimSpace(string(token))}
		return append(header, onHTTP(r, "/mcp", r.program, "serve", "--http", r.address())...), errors.Join(err, tokenErr)
	}},
	{name: "1mcp", merges: true, tool: "fx_1mcp_{tool}", launch: func(r *room) ([]string, error) {
		config, err := r.configure(plainConfig, r.servers)
		return []string{"--", "node", r.program, "serve", "--transport", "stdio", "--config", config}, err
	}},
	{name: "1mcp", overHTTP: true, tool: "fx_1mcp_{tool}", launch: func(r *room) ([]string, error) {
		config, err := r.configure(plainConfig, r.servers)
		return onHTTP(r, "/mcp", "node", r.program, "serve", "--host", "127.0.0.1", "--port", r.port, "--config", config), err
	}},
	{name: "tbxark", overHTTP: true, tool: "{tool}", launch: func(r *room) ([]string, error) {
		config, err := r.configure(`{"mcpProxy":{"baseURL":"http://`+r.address()+`","addr":"`+r.address()+
			`","name":"bench","version":"1","type":"streamable-http","options":{"logEnabled":false}},"mcpServers":%s}`, r.servers)
		return onHTTP(r, "/fx/mcp", r.program, "--config", config), err
	}},
	{name: "mcpproxy-go", overHTTP: true, merges: true, slow: true, tool: "fx__{tool}", launch: func(r *room) ([]string, error) {
		var servers []json.RawMessage
		for name, s := range r.servers {
			args, _ := json.Marshal(s.Args)
			servers = append(servers, fmt.Appendf(nil, `{"name":%q,"command":%q,"args":%s,"protocol":"stdio","enabled":true}`, name, s.Command, args))
		}
		config, err := r.configure(`{"listen":"`+r.address()+`","routing_mode":"direct","quarantine_enabled":false,"tool_response_limit":0,`+
			`"telemetry":{"enabled":false},"update_check":{"enabled":false},"mcpServers":%s}`, servers)
		return onHTTP(r, "/mcp", r.program, "serve", "--config", config, "--data-dir", r.dir), err
	}},
	{
		name: "mcporter", tool: "fx__{tool}",
		launch: func(r *room) ([]string, error) {
			config, err := configureMcporter(r)
			return []string{"--", r.program, "--config", config, "serve"}, err
		},
		shell: func(r *room) ([]string, error) {
			config, err := configureMcporter(r)
			return []string{r.program, "--config", config, "call", "fx.echo", "text=hello"}, err
		},
	},
	{name: "mcptools", shell: func(r *room) ([]string, error) { // it starts the server for each call
		return []string{r.program, "call", "echo", "--params", `{"text":"hello"}`, r.servers["fx"].Command, "fixture"}, nil
	}},
	{name: "mcp-proxy", overHTTP: true, tool: "{tool}", launch: func(r *room) ([]string, error) {
		return onHTTP(r, "/mcp", r.program, "--host", "127.0.0.1", "--port", r.port, "--", r.servers["fx"].Command, "fixture"), nil
	}},
}

func onHTTP(r *room, path string, command ...string) []string {
	return append([]string{"-url", "http://" + r.address() + path, "--"}, command...)
}

func configureMcporter(r *room) (string, error) {
	fixture := r.servers["fx"]
	fixture.Lifecycle = "keep-alive"
	config, err := r.configure(`{"imports":[],"mcpServers":%s}`, map[string]server{"fx": fixture})
	r.leftover = []string{r.program, "--config", config, "daemon", "stop"}
	return config, err
}
