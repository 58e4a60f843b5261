//go:build e2e

package e2e

import "testing"

func TestTrustAsksInATerminal(t *testing.T) {
	u := newUser(t)
	u.write(".toolpost.json", `{"mcpServers": {"memory": {"command": "`+npmBin("mcp-server-memory")+`"}}}`)
	screen := u.terminal(200, 40)
	for _, refusal := range []string{"Enter", "C-c"} {
		screen.run("toolpost trust")
		screen.await(`command +\S*mcp-server-memory\s+Trust this file\? \[y/N\]\s*\z`)
		screen.press(refusal)
		screen.await(`Nothing was changed\.\s+status=1`)
		wantText(t, u.try("test", "memory").stdout, "toolpost trust")
	}

	screen.run("toolpost trust")
	screen.await(`\[y/N\]\s*\z`)
	screen.enter("y")
	screen.await("Trusted")
	wantText(t, u.run("test", "memory"), "memory: ready")
	wantText(t, u.run("show", "memory"), "create_entities", "memory-server")
	wantText(t, u.run("__complete", "call", "memory.search_nodes", ""), "query=")
}
