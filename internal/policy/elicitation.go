package policy

import (
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Handling is what happens to a server's question.
type Handling string

// The ways to handle a question.
const (
	Forward Handling = "forward" // put it to the caller
	Accept  Handling = "accept"  // accept it with no content
	Decline Handling = "decline"
)

// Elicitation decides on the params of an elicitation/create request, under a
// server's "elicitation" setting.
func Elicitation(setting config.Permission, params rawjson.Value) Handling {
	switch {
	case setting == config.Deny:
		return Decline
	case setting == config.Allow && isOptionalForm(params):
		return Accept
	default:
		return Forward
	}
}

// isOptionalForm is false for whatever it does not understand, so that a person sees it.
func isOptionalForm(params rawjson.Value) bool {
	if mode := rawjson.Get(params, "mode"); !rawjson.IsNull(mode) && rawjson.Text(mode) != "form" {
		return false
	}
	schema := rawjson.Get(params, "requestedSchema")
	var form struct {
		Required []string `json:"required"`
	}
	return !rawjson.IsNull(schema) && rawjson.Decode(schema, &form) == nil && len(form.Required) == 0
}
