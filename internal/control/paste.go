package control

import (
	"context"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect"
)

// PasteServers plans the import of a snippet in any dialect, and with Apply makes it.
const PasteServers Op[Snippet, *dialect.Plan] = "config.paste"

// Snippet is part of a README or of another program's config.
type Snippet struct {
	Text  string       `json:"text"`
	Scope config.Scope `json:"scope,omitzero"`
	Apply bool         `json:"apply,omitzero"`
}

func pasteServers(ctx context.Context, r *Request, snippet Snippet) (*dialect.Plan, error) {
	found, err := dialect.Read([]byte(snippet.Text), dialect.Options{Env: r.Env})
	if err != nil {
		return nil, err
	}
	plan, err := dialect.NewPlan(r.Source(), []dialect.Found{found}, snippet.Scope)
	if err == nil && snippet.Apply {
		err = plan.Apply(ctx)
	}
	return plan, err
}
