package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/token"
)

var (
	churnCallers = flag.Int("churn.callers", 10, "how many callers come and go in each round")
	churnRounds  = flag.Int("churn.rounds", 2, "how many rounds there are")
)

// churn has callers come and go, and requires that later rounds leave no more than the first.
func (r *rig) churn(visit func(caller int)) {
	var first rigHoldings
	for round := range *churnRounds {
		for i := range *churnCallers {
			visit(round**churnCallers + i)
		}
		r.awaitCount("", 1)
		held := r.holdings()
		if round == 0 {
			first = held
		}
		for deadline := time.Now().Add(rigPatience / 4); held.exceeds(first); held = r.holdings() {
			if time.Now().After(deadline) {
				r.t.Fatalf("after the first round the engine held %+v, and now %+v", first, held)
			}
		}
		r.t.Logf("%d callers: %+v", (round+1)**churnCallers, held)
	}
}

func TestRevokedTokensAndTheirSessionsLeaveNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(rigOneServer)
	gateway := r.command("serve", "--http", "127.0.0.1:0")
	stdout, err := gateway.StdoutPipe()
	r.check(err)
	r.check(gateway.Start())
	t.Cleanup(func() { _, _ = gateway.Process.Kill(), gateway.Wait() })
	url, err := bufio.NewReader(stdout).ReadString('\n')
	r.check(err)

	send := func(method, secret, session, body string) (answer, newSession string) {
		request, err := http.NewRequestWithContext(t.Context(), method, strings.TrimSpace(url), strings.NewReader(body))
		r.check(err)
		request.Close = true
		request.Header = http.Header{"Authorization": {"Bearer " + secret}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if session != "" {
			request.Header.Set("Mcp-Session-Id", session)
		}
		response, err := http.DefaultClient.Do(request)
		r.check(err)
		defer response.Body.Close()
		data, _ := io.ReadAll(response.Body)
		return string(data), response.Header.Get("Mcp-Session-Id")
	}
	tokens := token.Open(r.dirs())
	r.churn(func(caller int) {
		name := fmt.Sprint("caller", caller)
		secret, err := tokens.Create(t.Context(), token.Token{Name: name, Workspace: r.folder(name)})
		r.check(err)
		for i := range 10 {
			_, session := send(http.MethodPost, secret, "", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":`+rigHello+`}`)
			answer, _ := send(http.MethodPost, secret, session, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"fake__echo","arguments":{"text":"here"}}}`)
			if !strings.Contains(answer, "here") {
				t.Fatal(answer)
			}
			if i%2 == 0 { // many clients just leave
				send(http.MethodDelete, secret, session, "")
			}
		}
		r.check(tokens.Revoke(t.Context(), name))
	})
}

func TestWorkspacesAndNamedSessionsLeaveNothingInTheDaemon(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(`{"mcpServers": {"fake": {FAKE(), "idleTimeoutMs": 100}}}`)
	r.churn(func(caller int) {
		user := r.in(fmt.Sprint("project", caller), fmt.Sprint("TOOLPOST_SESSION=s", caller))
		user.run("call", "fake.echo")
		user.run("search", "echo")
	})
}
