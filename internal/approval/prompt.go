package approval

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Choice is a person's answer to a [Prompt].
type Choice string

// The choices.
const (
	Once       Choice = "once"
	ForSession Choice = "session"
	Always     Choice = "always"
	No         Choice = "no"
)

const (
	metaPrompt  = protocol.MetaOwnPrefix + "approval"
	choiceField = "decision"
	// shownRunes bounds the arguments in a prompt's message.
	shownRunes = 4000
	shownBytes = shownRunes * utf8.UTFMax
)

// Prompt asks a person whether a call may run. It travels as an elicitation, so
// that the terminal, the chat and a host all get it by the way of any other question.
type Prompt struct {
	Server    string        `json:"server"` // "" for a built-in tool
	Tool      string        `json:"tool"`
	Subject   string        `json:"subject,omitzero"` // the host or query, for web tools
	Arguments rawjson.Value `json:"arguments"`
	Choices   []Choice      `json:"choices"`
}

// Label is the choice as a person reads it.
func (c Choice) Label() string {
	switch c {
	case Once:
		return "Allow once"
	case ForSession:
		return "Allow for this session"
	case Always:
		return "Always allow"
	default:
		return "No"
	}
}

// Question names the call in one inert line.
func (p Prompt) Question() string { return "Run " + Name(p.Server, p.Tool, p.Subject) + "?" }

// Name is a tool as a person reads it, in one inert line. The server and subject may be empty.
func Name(server, tool, subject string) string {
	if server != "" {
		tool = server + "." + tool
	}
	if subject != "" {
		tool += " (" + subject + ")"
	}
	return inert.Line(tool)
}

// Details gives the arguments as inert text. Long ones lose their middle, and say so.
func (p Prompt) Details() string {
	arguments := p.Arguments
	if len(arguments) <= shownBytes { // indenting multiplies the size of deeply nested ones
		arguments = arguments.Clone()
		_ = arguments.Indent(jsontext.WithIndent("  ")) // what cannot be indented is shown as it is
	}
	omitted := utf8.RuneCount(arguments) - shownRunes
	if omitted <= 0 {
		return inert.Text(string(arguments))
	}
	head := bytes.Runes(arguments[:min(len(arguments), shownBytes)])[:shownRunes/2]
	tail := bytes.Runes(arguments[max(len(arguments)-shownBytes, 0):])
	return inert.Text(fmt.Sprintf("%s\n[%d characters not shown]\n%s", string(head), omitted, string(tail[len(tail)-shownRunes/2:])))
}

// Input returns the prompt as an elicitation.
func (p Prompt) Input() protocol.Input {
	var labels []string
	for _, choice := range p.Choices {
		labels = append(labels, choice.Label())
	}
	field := new(rawjson.Object).Add("type", rawjson.String("string")).Add("title", rawjson.String("Decision")).
		Add("enum", rawjson.Encode(p.Choices)).Add("enumNames", rawjson.Encode(labels))
	form := new(rawjson.Object).Add("type", rawjson.String("object")).
		Add("properties", new(rawjson.Object).Add(choiceField, field.Value()).Value()).
		Add("required", rawjson.Encode([]string{choiceField}))
	params := new(rawjson.Object).Add("message", rawjson.String(p.Question()+"\n"+p.Details())).Add("requestedSchema", form.Value()).
		Add("_meta", new(rawjson.Object).Add(metaPrompt, rawjson.Encode(p)).Value())
	return protocol.Input{Key: "approval", Method: protocol.Elicit, Params: params.Value()}
}

// PromptOf tells the gate's question from a server's.
func PromptOf(input protocol.Input) (Prompt, bool) {
	var p Prompt
	err := rawjson.Decode(rawjson.Get(input.Params, "_meta", metaPrompt), &p)
	return p, err == nil
}

// Answer returns the choice as the result of an elicitation.
func (c Choice) Answer() rawjson.Value {
	content := new(rawjson.Object).Add(choiceField, rawjson.String(string(c)))
	return new(rawjson.Object).Add("action", rawjson.String("accept")).Add("content", content.Value()).Value()
}

// Read returns the choice in an elicitation's result. There is none when the prompt
// was dismissed, or accepted by a host that accepts every form unread.
func (p Prompt) Read(answer rawjson.Value) (Choice, bool) {
	switch rawjson.Text(rawjson.Get(answer, "action")) {
	case "decline":
		return No, true
	case "accept":
		choice := Choice(rawjson.Text(rawjson.Get(answer, "content", choiceField)))
		return choice, slices.Contains(p.Choices, choice)
	default:
		return "", false
	}
}
