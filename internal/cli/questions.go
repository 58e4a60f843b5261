package cli

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"unicode"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// capabilities says what the shell can be asked.
func (a *App) capabilities() rawjson.Value {
	if a.Interactive() {
		return rawjson.Value(`{"elicitation":{"form":{},"url":{}}}`)
	}
	return rawjson.Value("{}")
}

// answer puts a server's or the gate's question to the person at the terminal.
func (a *App) answer(ctx context.Context, input protocol.Input) (rawjson.Value, error) {
	if !input.Supports(a.capabilities()) {
		return nil, jsonrpc.MethodNotFound(input.Method)
	}
	if prompt, ok := approval.PromptOf(input); ok {
		return a.askApproval(ctx, prompt)
	}
	text := func(path ...string) string { return rawjson.Text(rawjson.Get(input.Params, path...)) }
	a.Notef("The server %q asks:\n%s", text("_meta", protocol.MetaAsker), indented(text("message")))
	var answer rawjson.Value
	var err error
	if text("mode") == "url" {
		answer, err = a.offerLink(ctx, text("url"))
	} else {
		answer, err = a.fillForm(ctx, rawjson.Get(input.Params, "requestedSchema"))
	}
	if errors.Is(err, io.EOF) {
		return rawjson.Value(`{"action":"cancel"}`), nil
	}
	return answer, err
}

// indented keeps a server's words apart from toolpost's own.
func indented(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

func (a *App) askApproval(ctx context.Context, prompt approval.Prompt) (rawjson.Value, error) {
	a.Notef("%s\n%s", prompt.Question(), indented(prompt.Details()))
	words := make([]string, len(prompt.Choices))
	for i, choice := range prompt.Choices {
		words[i] = string(choice)
	}
	word, err := a.choose(ctx, "Allow it?", words...)
	if errors.Is(err, io.EOF) {
		return approval.No.Answer(), nil
	}
	return approval.Choice(word).Answer(), err
}

// offerLink shows the whole address and its host, and opens nothing until it is told to.
func (a *App) offerLink(ctx context.Context, link string) (rawjson.Value, error) {
	a.Notef("URL:  %s", inert.Line(link))
	address, err := url.Parse(link)
	if err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http" {
		a.Notef("Declined, because that is not a web address.")
		return protocol.Declined(), nil //nolint:nilerr // declining is the answer to a bad address
	}
	host := strings.ToLower(address.Hostname())
	a.Notef("Host: %s", host)
	if strings.Contains(host, "xn--") || strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		a.Notef("warning: this name has international characters, which can imitate another name")
	}
	switch word, err := a.choose(ctx, "Open it in the browser?", "yes", "myself", "no"); {
	case err != nil:
		return nil, err
	case word == "no":
		return protocol.Declined(), nil
	case word == "yes":
		if err := auth.OpenBrowser(a.Vars, link); err != nil {
			a.Notef("toolpost: %v; open the link yourself", err)
		}
	}
	return rawjson.Value(`{"action":"accept"}`), nil
}
