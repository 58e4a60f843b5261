package cli

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/schema"
)

// typing returns an App at which the lines, separated by |, are typed.
func typing(lines string) (*App, *strings.Builder) {
	screen := new(strings.Builder)
	return &App{Env: Env{Vars: environ.Env{}, In: strings.NewReader(strings.ReplaceAll(lines+"|", "|", "\n")), Err: screen}}, screen
}

func TestFormAsksUntilTheAnswerFits(t *testing.T) {
	const pets = `{"type":"array","maxItems":2,"items":{"anyOf":[{"const":"c","title":"Cat"},{"const":"d","title":"Dog"},{"const":"f","title":"Fish"}]}}`
	for _, test := range []struct {
		field, typed, want string
		complaints         int
	}{
		{`{"type":"string"}`, `007`, `"007"`, 0},
		{`{"type":"string","minLength":2}`, `|a|ab`, `"ab"`, 2},
		{`{"type":"string","format":"email"}`, `ada|Ada <a@example.com>|a@example.com`, `"a@example.com"`, 2},
		{`{"type":"string","format":"uri"}`, `example|https://example.com`, `"https://example.com"`, 1},
		{`{"type":"string","format":"date"}`, `2026-02-30|2026-02-28`, `"2026-02-28"`, 1},
		{`{"type":"string","format":"date-time"}`, `2026-02-28|2026-02-28T10:00:00Z`, `"2026-02-28T10:00:00Z"`, 1},
		{`{"type":"integer","maximum":9}`, `ten|1.5|10|9`, `9`, 3},
		{`{"type":"number","default":1.10}`, ``, `1.10`, 0},
		{`{"type":"boolean"}`, `maybe|N`, `false`, 1},
		{`{"type":"string","enum":["p","q"],"enumNames":["Pea","Queue"]}`, `3|queue`, `"q"`, 1},
		{`{"type":"string","enum":["2","1"]}`, `1`, `"1"`, 0},
		{pets, `1,2,3|3, cat, 3`, `["f","c"]`, 1},
	} {
		app, screen := typing("y|" + test.typed + "|y")
		answer, err := app.fillForm(t.Context(), rawjson.Value(`{"type":"object","required":["x"],"properties":{"x":`+test.field+`}}`))
		if want := `{"action":"accept","content":{"x":` + test.want + `}}`; err != nil || string(answer) != want || strings.Count(screen.String(), "required)") != test.complaints+1 {
			t.Errorf("%s with %q gave %s, %v after:\n%s", test.field, test.typed, answer, err, screen)
		}
	}
}

func TestFormCanBeEditedAndDeclined(t *testing.T) {
	const form = `{"type":"object","properties":{"a":{"type":"string","title":"\u001b[2J"},"b":{"type":"integer","default":1}}}`
	for typed, want := range map[string]string{
		"y|||y":           `{"action":"accept","content":{"b":1}}`,
		"y|x|2|edit|-||y": `{"action":"accept","content":{"b":2}}`,
		"y|x|2||n":        `{"action":"decline"}`,
		"|n":              `{"action":"decline"}`,
	} {
		app, screen := typing(typed)
		if answer, err := app.fillForm(t.Context(), rawjson.Value(form)); err != nil || string(answer) != want || strings.Contains(screen.String(), "\x1b") {
			t.Errorf("%q gave %s, %v after %q", typed, answer, err, screen)
		}
	}
}

func TestApprovalNeedsAnOfferedWord(t *testing.T) {
	prompt := approval.Prompt{Server: "db", Tool: "drop", Arguments: rawjson.Value("{}"), Choices: []approval.Choice{approval.Once, approval.ForSession, approval.No}}
	for typed, want := range map[string]approval.Choice{"o": approval.Once, "|always|Session": approval.ForSession, "|y": approval.No} {
		app, _ := typing(typed)
		answer, err := app.askApproval(t.Context(), prompt)
		if got, _ := prompt.Read(answer); err != nil || got != want {
			t.Errorf("%q gave %s, %v", typed, answer, err)
		}
	}
}

func TestLinkIsShownWithItsTrueHost(t *testing.T) {
	for _, test := range []struct{ link, action, shown string }{
		{"https://bank.example@evil.example/login", "accept", "Host: evil.example\n"},
		{"https://xn--bnk-6cd.example/", "accept", "can imitate"},
		{"https://bаnk.example/", "accept", "can imitate"},
		{"file:///etc/passwd", "decline", "not a web address"},
	} {
		app, screen := typing("myself")
		answer, err := app.offerLink(t.Context(), test.link)
		if err != nil || rawjson.Text(rawjson.Get(answer, "action")) != test.action || !strings.Contains(screen.String(), test.shown) {
			t.Errorf("%s gave %s, %v after %q", test.link, answer, err, screen)
		}
	}
}

func TestPromptThatWasGivenUpLeavesItsLineToTheNext(t *testing.T) {
	in, keys := io.Pipe()
	app := &App{Env: Env{In: in, Err: io.Discard}}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := app.Ask(ended, "first"); !fault.Is(err, fault.Cancelled) {
		t.Fatal(err)
	}
	app.Err = onWrite(func() { _, _ = io.WriteString(keys, "typed\n") })
	if line, err := app.Ask(t.Context(), "second"); line != "typed" || err != nil {
		t.Errorf("got %q, %v", line, err)
	}
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func FuzzTypedAnswerIsJSON(f *testing.F) {
	f.Add(`{"properties":{"a":{"type":"array","items":{"enum":[1,"x"]}},"b":{"type":"number"}}}`, "1, x,\xff")
	f.Fuzz(func(t *testing.T, form, line string) {
		for _, field := range schema.Fields(rawjson.Value(form)) {
			if value := typedValue(field, line); value != nil && rawjson.Valid([]byte(form)) && !rawjson.Valid(value) {
				t.Errorf("%q for %+v gave %s", line, field, value)
			}
		}
	})
}
