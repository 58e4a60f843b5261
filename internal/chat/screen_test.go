package chat

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/docs"
	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/upstream"
)

// recorder takes the requests that keys lead to.
type recorder struct {
	Conversations
	answers []convo.Answer
	inputs  []string
	refusal error
}

func (r *recorder) Answer(_ context.Context, answer convo.Answer) error {
	r.answers = append(r.answers, answer)
	return nil
}

func (r *recorder) Submit(_ context.Context, input convo.Input) (convo.Receipt, error) {
	r.inputs = append(r.inputs, input.Text)
	return convo.Receipt{}, r.refusal
}

func testModel() (*model, *recorder) {
	r := &recorder{}
	m := newModel(context.Background(), options{Conversations: r})
	m.servers = []engine.Server{{Name: "files", Type: "stdio"}, {Name: "wiki", Type: "http"}, {Name: "work", Type: "sse"}}
	return m, r
}

// press types each word, which is a key's name or else text, and runs what it starts to the end.
func press(m *model, words ...string) {
	named := map[string]rune{
		"enter": tea.KeyEnter, "tab": tea.KeyTab, "esc": tea.KeyEscape, "space": tea.KeySpace, "backspace": tea.KeyBackspace,
		"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "pgdown": tea.KeyPgDown,
	}
	for _, word := range words {
		keys := []tea.KeyPressMsg{{Code: named[word]}}
		if letter, ok := strings.CutPrefix(word, "ctrl+"); ok {
			keys[0] = tea.KeyPressMsg{Code: rune(letter[0]), Mod: tea.ModCtrl}
		} else if named[word] == 0 {
			keys = nil
			for _, r := range word {
				keys = append(keys, tea.KeyPressMsg{Code: r, Text: string(r)})
			}
		}
		for _, key := range keys {
			for cmd := m.typed(key); cmd != nil; {
				cmd = cmd().(resume)()
			}
			m.screen()
		}
	}
}

func shows(t *testing.T, m *model, want string) {
	t.Helper()
	if screen := ansi.Strip(m.screen()); !strings.Contains(screen, want) {
		t.Errorf("%q is not on the screen:\n%s", want, screen)
	}
}

func approvalOf(tool string, arguments rawjson.Value) convo.Question {
	return convo.Question{ID: tool, Kind: convo.Approval, Approval: &approval.Prompt{Tool: tool, Arguments: arguments, Choices: []approval.Choice{approval.Once, approval.No}}}
}

var ownStyles = regexp.MustCompile("\x1b\\[(|1|2|7|31|32|33|36|1;36)m")

// checkScreens puts text wherever a server or a model can, and looks at each screen that results.
func checkScreens(t rapid.TB, text string, width, height int) {
	m, _ := testModel()
	m.width, m.height = width, height
	check := func() {
		lines := strings.Split(ownStyles.ReplaceAllString(m.screen(), ""), "\n")
		for _, line := range lines {
			if strings.ContainsFunc(line, unicode.IsControl) || strings.ContainsRune(line, '\u202e') || ansi.StringWidth(line) > width || len(lines) != height {
				t.Fatalf("one of %d lines on a %dx%d screen is %q", len(lines), width, height, line)
			}
		}
	}
	quoted, failure := string(rawjson.String(text)), fault.New(fault.Failed, "%s", text).WithHint("%s", text)
	arguments := rawjson.Value("{" + quoted + ":" + quoted + "}")
	m.servers, m.prompts = []engine.Server{{Name: text, Endpoint: text, State: upstream.Failed, Error: text}}, []engine.Prompt{{Server: "s", Name: text, Description: text}}
	for _, event := range []convo.Event{
		{Type: convo.EventText, Text: text},
		{Type: convo.EventMessage, Message: &convo.Message{Seq: 1, Role: convo.Assistant, Text: text, Calls: []convo.ToolCall{{ID: "c", Name: text, Arguments: arguments}}}},
		{Type: convo.EventToolProgress, Call: &convo.ToolCall{ID: "c"}, Text: text},
		{Type: convo.EventMessage, Message: &convo.Message{Seq: 2, Role: convo.Tool, CallID: "c", Text: text}},
		{Type: convo.EventMessage, Message: &convo.Message{Seq: 3, Role: convo.User, Text: text}},
		{Type: convo.EventTools, Added: []string{text}},
		{Type: convo.EventState, Text: text, Execution: &convo.Execution{SubmissionID: "q", State: convo.Queued}},
		{Type: convo.EventState, Execution: &convo.Execution{State: convo.Finished, Error: failure}},
	} {
		m.apply(event)
		check()
		m.transcript.foldAll()
		check()
	}
	for _, typed := range []string{"/s", text} {
		m.input.set(typed)
		check()
	}
	form := fmt.Sprintf(`{"message":%s,"requestedSchema":{"properties":{"a":{"type":"string","title":%[1]s,"description":%[1]s,"default":%[1]s},"b":{"enum":[%[1]s,"x"]}}}}`, quoted)
	for _, q := range []convo.Question{
		approvalOf(text, arguments),
		{Kind: convo.Elicitation, Server: text, Params: rawjson.Value(form)},
		{Kind: convo.Elicitation, Server: text, Params: fmt.Appendf(nil, `{"mode":"url","message":%s,"url":%[1]s}`, quoted)},
	} {
		m.openQuestion(q)
		check()
		m.closeQuestion(q.ID)
	}
	for _, d := range []dialog{&panel{}, m.actions(m.servers[0], credential{})} {
		m.open(d)
		check()
	}
}

func TestForeignTextStaysInertAndWithinTheScreen(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\x1b[8m", "\x1b]52;c;eA==\a", "\x1b[2J", "\u009b2J", "\x9b", "\r", "\n", "\t", "\x00", "\u202e", "\xff",
		"word", " ", "漢字", "👩‍👩‍👧", "`", "**", "```", "|", "|-|", "# ", "- ", strings.Repeat("x", 90),
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 15).Draw(t, "text"), "")
		checkScreens(t, text, rapid.IntRange(minWidth, 120).Draw(t, "width"), rapid.IntRange(1, 40).Draw(t, "height"))
	})
}

func FuzzScreen(f *testing.F) {
	f.Add("# a\n| b | `c` |\n|--|\n```\n\x1b[8m**d**")
	f.Fuzz(func(t *testing.T, text string) { checkScreens(t, text, 40, 20) })
}

func TestTypingNeverAnswersAnApproval(t *testing.T) {
	m, r := testModel()
	press(m, "half a thought")
	m.openQuestion(approvalOf("first", rawjson.Value(`{"path":"a"}`)))
	m.openQuestion(approvalOf("second", nil))
	press(m, "yes", "enter", "enter")
	shows(t, m, `path: "a"`)
	press(m, "down", "enter", "enter")
	if len(r.answers) != 1 || r.answers[0].QuestionID != "first" || r.answers[0].Action != "once" || len(r.inputs) > 0 {
		t.Errorf("answers %+v and inputs %q", r.answers, r.inputs)
	}
	m.closeQuestion("second")
	shows(t, m, "› half a thought")
}

func TestAllOfLongArgumentsCanBeRead(t *testing.T) {
	m, _ := testModel()
	m.openQuestion(approvalOf("write", rawjson.Encode(map[string]string{"text": strings.Repeat("line\n", 40) + "the end"})))
	shows(t, m, "of 41")
	press(m, "pgdown", "pgdown", "pgdown", "pgdown")
	shows(t, m, "the end")
	shows(t, m, "Allow once")
}

func TestAFormIsCheckedAndKeepsItsTypes(t *testing.T) {
	m, r := testModel()
	m.openQuestion(convo.Question{Kind: convo.Elicitation, Params: rawjson.Value(`{"requestedSchema":{"type":"object","required":["age"],"properties":{
		"name":{"type":"string"},"age":{"type":"integer","minimum":18},"sure":{"type":"boolean","default":true},"skipped":{"type":"string"},
		"size":{"type":"string","oneOf":[{"const":"s","title":"Small"},{"const":"l","title":"Large"}]},
		"tags":{"type":"array","items":{"type":"string","enum":["a","b","c"]}}}}}`)})
	press(m, "007", "enter", "1", "enter", "enter", "enter", "right", "space", "enter", "space", "right", "right", "space", "enter", "enter")
	shows(t, m, "18")
	press(m, "up", "up", "up", "up", "up", "9", "up", "up", "up", "enter")
	if want := `{"name":"007","age":19,"sure":true,"size":"l","tags":["a","c"]}`; len(r.answers) != 1 || string(r.answers[0].Content) != want {
		t.Errorf("answers = %+v, want one of %s", r.answers, want)
	}
}

func TestTabCompletes(t *testing.T) {
	for keys, want := range map[string]string{
		"/mc,tab":                          "/mcp ",
		"/mcp re,tab":                      "/mcp reconnect",
		"/mcp rec,tab,f,tab":               "/mcp reconnect files ",
		"/mcp a,tab,l,tab":                 "/mcp auth log",
		"/mcp auth login f,tab":            "/mcp auth login f",
		"/mcp auth logout ,tab,tab,tab":    "/mcp auth logout work",
		"/mcp toggle ,tab,tab,tab,tab":     "/mcp toggle files",
		"/help cha,tab":                    "/help chat ",
		"/wi,tab":                          "/wiki.summarise ",
		"one two,ctrl+w,three,left,ctrl+k": "one thre",
		"one,enter,two,up,down":            "two",
	} {
		m, _ := testModel()
		m.prompts = []engine.Prompt{{Server: "wiki", Name: "summarise"}}
		if press(m, strings.Split(keys, ",")...); m.input.String() != want {
			t.Errorf("%s gave %q, want %q", keys, m.input.String(), want)
		}
	}
}

func TestMistakesAreExplainedAndLoseNothing(t *testing.T) {
	m, r := testModel()
	for line, want := range map[string]string{"/mcp lst": "/mcp list", "/mcp toggle": "needs a SERVER", "/mcp toggle file": "files", "/mcp auth login files": "is not a server"} {
		m.transcript = transcript{}
		press(m, line, "enter")
		shows(t, m, want)
	}
	r.refusal = fault.New(fault.Unavailable, "no daemon")
	press(m, "/etc/hosts is odd", "enter")
	shows(t, m, "no daemon")
	shows(t, m, "› /etc/hosts is odd")
}

func TestActionsFollowTheServersStateAndCredentials(t *testing.T) {
	m, _ := testModel()
	const usual = "Reconnect,Disable for this session,View tools,Copy name"
	enabled := engine.Server{Enabled: true}
	for want, test := range map[string]struct {
		engine.Server
		credential
	}{
		usual:                               {enabled, credential{Kind: auth.KindHeader, SignedIn: true}},
		"Enable for this session,Copy name": {},
		usual + ",Show last error,Sign in":  {engine.Server{Enabled: true, Error: "401"}, credential{Kind: auth.KindOAuth}},
		usual + ",Sign in again,Sign out":   {enabled, credential{Kind: auth.KindOAuth, SignedIn: true}},
		usual + ",Sign out":                 {enabled, credential{Kind: auth.KindBearer, SignedIn: true}},
	} {
		var labels []string
		for _, c := range m.actions(test.Server, test.credential).choices {
			labels = append(labels, c.label)
		}
		if got := strings.Join(labels, ","); got != want {
			t.Errorf("actions = %s, want %s", got, want)
		}
	}
}

func TestAnOlderPageJoinsACallToItsResult(t *testing.T) {
	m, _ := testModel()
	m.transcript.message(convo.Message{Seq: 2, Role: convo.Tool, CallID: "c", Tool: "read", Text: "found\nit"}, false)
	m.transcript.prepend([]convo.Message{{Seq: 1, Role: convo.Assistant, Calls: []convo.ToolCall{{ID: "c", Name: "read", Arguments: rawjson.Value(`{"n":1}`)}}}}, m.width)
	shows(t, m, "✓ read n=1\n  ▸ found it\n\n")
	m.transcript.foldAt(0)
	shows(t, m, "✓ read\n    n: 1\n  ▾ found\n    it\n\n")
}

func TestPromptArguments(t *testing.T) {
	p := prompt{arguments: []argument{{Name: "topic"}, {Name: "tone"}}}
	if got := fmt.Sprint(p.parse("cats and a=b tone=very dry")); got != "map[tone:very dry topic:cats and a=b]" {
		t.Errorf("arguments = %s", got)
	}
}

func TestTheManualFitsANarrowScreen(t *testing.T) {
	for _, topic := range docs.Topics() {
		page, _ := docs.Page(topic)
		for _, line := range markdown(reflow(page), 60) {
			if ansi.StringWidth(line) > 60 {
				t.Errorf("%s has the line %q", topic, line)
			}
		}
	}
}

func TestADigitInAMessageApprovesNothing(t *testing.T) {
	for _, typed := range [][2]string{{"", "see issue 1"}, {"", "1 more thing"}, {"see issue ", "1"}, {"/mc", "tab"}} {
		m, r := testModel()
		press(m, strings.Fields(typed[0])...)
		m.openQuestion(approvalOf("write", nil))
		if press(m, typed[1], "enter"); len(r.answers) > 0 {
			t.Errorf("typing %q gave the answer %s", typed, r.answers[0].Action)
		} else if press(m, "2", "enter"); len(r.answers) != 1 || r.answers[0].Action != "no" {
			t.Errorf("after %q a choice gave %+v", typed, r.answers)
		}
	}
}
