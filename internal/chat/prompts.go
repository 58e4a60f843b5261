package chat

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/remote"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// prompt is a server's prompt, which is offered as a command.
type prompt struct {
	engine.Prompt
	arguments []argument
}

type argument struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
}

func (p prompt) command() string {
	return "/" + p.Server + "." + strings.NewReplacer(" ", "-", "/", "-").Replace(inert.Line(p.Name))
}

func (m *model) promptCommands() (commands []command) {
	for _, described := range m.prompts {
		p := prompt{Prompt: described}
		commands = append(commands, command{p.command(), "[ARGUMENTS]", inert.Line(p.Description), nil,
			func(typed string) tea.Cmd {
				_ = rawjson.Decode(p.Arguments, &p.arguments) // the server will say what it misses
				return m.usePrompt(p, p.parse(typed))
			}})
	}
	return commands
}

// parse reads NAME=VALUE pairs, where a value runs up to the next name. Text
// before any name is the first argument's.
func (p prompt) parse(typed string) map[string]string {
	values := map[string]string{}
	if len(p.arguments) == 0 {
		return values
	}
	current := p.arguments[0].Name
	for word := range strings.SplitSeq(typed, " ") {
		name, value, paired := strings.Cut(word, "=")
		if paired && slices.ContainsFunc(p.arguments, func(a argument) bool { return a.Name == name }) {
			current, values[name] = name, value
		} else if word != "" || values[current] != "" {
			values[current] = strings.TrimPrefix(values[current]+" "+word, " ")
		}
	}
	return values
}

// usePrompt sends the prompt, after a form if a required argument is missing.
func (m *model) usePrompt(p prompt, values map[string]string) tea.Cmd {
	var properties, object rawjson.Object
	var required []string
	for _, a := range p.arguments {
		properties.Add(a.Name, rawjson.Encode(map[string]string{"type": "string", "description": a.Description, "default": values[a.Name]}))
		if a.Required {
			required = append(required, a.Name)
		}
	}
	if !slices.ContainsFunc(required, func(name string) bool { return values[name] == "" }) {
		return m.sendPrompt(p, rawjson.Encode(values))
	}
	object.Add("properties", properties.Value()).Add("required", rawjson.Encode(required))
	m.open(newForm(p.command(), p.Description, object.Value(), func(action convo.Action, content rawjson.Value) tea.Cmd {
		if action != convo.Accept {
			return nil
		}
		return m.sendPrompt(p, content)
	}))
	return nil
}

func (m *model) sendPrompt(p prompt, arguments rawjson.Value) tea.Cmd {
	target := m.target(p.Server)
	target.Prompt = new(rawjson.Object).Add("name", rawjson.String(p.VisibleName)).Add("arguments", arguments).Value()
	return async(m.ctx, calling(m, remote.GetPrompt, target),
		func(result rawjson.Value, err error) tea.Cmd {
			if err != nil {
				m.transcript.failure(err)
				return nil
			}
			return m.submit(promptInput(result))
		})
}

// promptInput joins a prompt's messages into one input, marking those that are not the user's.
func promptInput(result rawjson.Value) (input convo.Input) {
	var texts []string
	for message := range rawjson.Elements(rawjson.Get(result, "messages")) {
		block := protocol.ParseBlock(rawjson.Get(message, "content"))
		if block.Data != "" && strings.HasPrefix(block.MIMEType, "image/") {
			input.Images = append(input.Images, convo.Image{MIMEType: block.MIMEType, Data: block.Data})
			continue
		}
		text := strings.TrimSpace(block.URI + "\n" + block.Text)
		if rawjson.Text(rawjson.Get(message, "role")) == "assistant" {
			text = "Assistant: " + text
		}
		texts = append(texts, text)
	}
	input.Text = strings.Join(texts, "\n\n")
	return input
}
