package agent

import (
	"context"
	"testing"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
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
