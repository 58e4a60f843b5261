package agent

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/modeltest"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestASignInIsOfferedOnlyWhereItWouldHelp(t *testing.T) {
	for _, server := range []string{"wiki", ""} {
		refusal, offered := fault.New(fault.SignInRequired, "refused"), ""
		refusal.SignInTo = server
		err := offerSignIn(t.Context(), Call{Name: "read_mcp_resource", Ask: func(_ context.Context, q convo.Question) (convo.Answer, error) {
			offered = q.Server
			return convo.Answer{Action: convo.Accept}, nil
		}}, refusal)
		equal(t, "the server offered", offered, server)
		equal(t, "the refusal stands", err.Error() == "refused", server == "")
	}
}

func TestTheCallsOfAReplyReachAServerInItsOrder(t *testing.T) {
	var reply modeltest.Reply
	var want []string
	for n := range 3 * maxParallelCalls {
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
		reply.Calls = append(reply.Calls, modeltest.Call{Name: "a__echo", Arguments: want[n]})
	}
	dir, journal := t.TempDir(), fakemcp.NewJournal(t)
	command, args := fakemcp.Command(journal.Flag())
	source := config.Source{Dir: dir, Env: environ.Env{"HOME": dir, "TOOLPOST_HOME": dir}, Data: fmt.Appendf(nil,
		`{"model":"mock/m","providers":{"mock":{"api":"openai","baseUrl":%q}},"mcpServers":{"a":{"command":%s,"args":%s,"permission":"allow"}}}`,
		modeltest.Start(t, modeltest.InOrder(reply)).URL, rawjson.String(command), rawjson.Encode(args))}
	f := &fixture{t: t, dirs: home.Dirs{Config: dir, State: dir}}
	e := engine.New(engine.Options{Dirs: f.dirs, Env: source.Env})
	defer e.Close()
	var err error
	if f.Agent, err = Open(t.Context(), f.dirs, func(context.Context, Caller, string, func()) (Toolbox, error) {
		s, err := e.Open(engine.SessionOptions{Source: source, Route: policy.Chat})
		return &sessionBox{s, func() (*http.Client, error) { return http.DefaultClient, nil }, func() {}}, err
	}); err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	ended(t, f.say("", "go"), convo.Success, convo.EndTurn)
	equal(t, "the order", fmt.Sprint(journal.Lines("call echo ")), fmt.Sprint(want))
}
