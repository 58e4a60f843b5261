package protocol

import "github.com/toolpost/toolpost/internal/rawjson"

// InputRequired is the resultType with which a modern server asks for input.
const InputRequired = "input_required"

// Input is something that a server needs from its client: an elicitation, a
// sample or the roots. A legacy server asks for one at a time; a modern one
// may ask for several, each under a key.
type Input struct {
	Key    string
	Method string
	Params rawjson.Value
}

// Declined is the answer to an elicitation that nobody accepted.
func Declined() rawjson.Value { return rawjson.Value(`{"action":"decline"}`) }

// Supports reports whether a client with these capabilities can answer the input.
func (in Input) Supports(capabilities rawjson.Value) bool {
	switch in.Method {
	case ListRoots:
		return !rawjson.IsNull(rawjson.Get(capabilities, "roots"))
	case Sample:
		return !rawjson.IsNull(rawjson.Get(capabilities, "sampling"))
	case Elicit:
		modes := rawjson.Get(capabilities, "elicitation")
		url := rawjson.Get(modes, "url") != nil
		if rawjson.Text(rawjson.Get(in.Params, "mode")) == "url" {
			return url
		}
		// A capability that names no mode means forms.
		return !rawjson.IsNull(modes) && (!url || rawjson.Get(modes, "form") != nil)
	default:
		return false
	}
}

// Listing is one of the paged lists that a server offers.
type Listing struct {
	Method     string
	Member     string // of the result, holding the items
	Capability string
}

// The listings.
var (
	Tools     = Listing{ListTools, "tools", "tools"}
	Prompts   = Listing{ListPrompts, "prompts", "prompts"}
	Resources = Listing{ListResources, "resources", "resources"}
	Templates = Listing{ListTemplates, "resourceTemplates", "resources"}
)
