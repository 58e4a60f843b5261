package toolpost_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestMain(m *testing.M) {
	fakemcp.RunIfChild()
	os.Exit(m.Run())
}

// open returns a client on one scripted server, in a profile whose own config is broken.
func open(t *testing.T, options toolpost.Options, serverKeys, topKeys string) *toolpost.Client {
	t.Helper()
	profile := t.TempDir()
	if err := os.WriteFile(filepath.Join(profile, "config.json"), []byte("{broken"), 0o600); err != nil {
		t.Fatal(err)
	}
	command, args := fakemcp.Command()
	options.Config = fmt.Appendf(nil, `{"mcpServers":{"fake":{"command":%s,"args":%s,%s}},%s}`, rawjson.String(command), rawjson.Encode(args), serverKeys, topKeys)
	options.Env, options.Dir = []string{"TOOLPOST_HOME=" + profile, "HOME=" + profile}, t.TempDir()
	client, err := toolpost.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func wantCode(t *testing.T, err error, code toolpost.Code) *toolpost.Error {
	t.Helper()
	failure, ok := errors.AsType[*toolpost.Error](err)
	if !ok || failure.Code != code {
		t.Fatalf("got error %v, want code %s", err, code)
	}
	return failure
}

func TestListSearchAndCall(t *testing.T) {
	client := open(t, toolpost.Options{}, `"disabledTools":["write"]`, "")
	tools, err := client.Tools(t.Context())
	has := func(name string) bool {
		return slices.ContainsFunc(tools, func(tool toolpost.Tool) bool { return tool.VisibleName == name })
	}
	if err != nil || !has("fake__echo") || has("fake__write") {
		t.Errorf("tools: %v, %v", tools, err)
	}
	if found, err := client.Search(t.Context(), "getenv", 1); err != nil || len(found) != 1 || found[0].Name != "getenv" {
		t.Errorf("search: %v, %v", found, err)
	}
	const exact = `{"z":9007199254740993,"a":1.10}`
	if result, err := client.Call(t.Context(), "fake.echo", json.RawMessage(exact)); err != nil || result.Text() != exact || string(result.Structured()) != exact {
		t.Errorf("echo: %s, %v", result.Raw, err)
	}
	if result, err := client.Call(t.Context(), "fake.fail", map[string]string{"text": "no"}); err != nil || !result.IsError() {
		t.Errorf("fail: %s, %v", result.Raw, err)
	}
}

func TestErrorsAreTyped(t *testing.T) {
	client := open(t, toolpost.Options{}, `"disabledTools":["write"]`, `"policy":{"ask":["fake__pid"]}`)
	for name, code := range map[string]toolpost.Code{"fake.ecoh": toolpost.NotFound, "fake.write": toolpost.Denied, "fake.pid": toolpost.ApprovalPending} {
		_, err := client.Call(t.Context(), name, nil)
		if failure := wantCode(t, err, code); failure.Ran != toolpost.RanNo || failure.Hint == "" {
			t.Errorf("%s: %+v", name, failure)
		}
	}
	_, err := client.Call(t.Context(), "fake.echo", json.RawMessage(`{"a":1}}`))
	_ = wantCode(t, err, toolpost.InvalidArgs)
	_, err = client.Call(t.Context(), "fake.crash", nil)
	if failure := wantCode(t, err, toolpost.ConnectionLost); failure.Ran != toolpost.RanUnknown {
		t.Errorf("crash: %+v", failure)
	}
	client.Close()
	_, err = client.Call(t.Context(), "fake.echo", nil)
	_ = wantCode(t, err, toolpost.Unavailable)
}

func TestCallbacks(t *testing.T) {
	choices := []toolpost.Choice{toolpost.No, toolpost.Always}
	client := open(t, toolpost.Options{
		Approve: func(_ context.Context, a toolpost.Approval) (choice toolpost.Choice) {
			if a.Server != "fake" || a.Tool != "write" || string(a.Arguments) != `{"n":1}` {
				t.Errorf("asked about %+v", a)
			}
			choice, choices = choices[0], choices[1:]
			return choice
		},
		Elicit: func(_ context.Context, e toolpost.Elicitation) (toolpost.Answer, error) {
			return toolpost.Answer{Accept: true, Content: fmt.Appendf(nil, `{"name":"%s asks %s"}`, e.Server, e.Message)}, nil
		},
	}, "", `"policy":{"ask":["fake__write"]}`)

	_, err := client.Call(t.Context(), "fake.write", json.RawMessage(`{"n":1}`))
	_ = wantCode(t, err, toolpost.Denied)
	for range 2 { // the second needs no asking
		if _, err := client.Call(t.Context(), "fake.write", json.RawMessage(`{"n":1}`)); err != nil {
			t.Fatal(err)
		}
	}
	if result, err := client.Call(t.Context(), "fake.elicit", json.RawMessage(`{"message":"who"}`)); err != nil || !strings.Contains(result.Text(), "fake asks who") {
		t.Errorf("elicit: %s, %v", result.Raw, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	ctx = toolpost.WithProgress(ctx, func(toolpost.Progress) { cancel() })
	_, err = client.Call(ctx, "fake.sleep", json.RawMessage(`{"ms":60000,"progressMs":1}`))
	_ = wantCode(t, err, toolpost.Cancelled)
}

func TestAModelSearchesAndCalls(t *testing.T) {
	client := open(t, toolpost.Options{}, `"exposure":"deferred","toolExposure":{"getenv":"hidden"}`, "")
	declared, instructions := client.Declarations(t.Context())
	if len(declared) == 0 || declared[0].Name != "search_tools" || !strings.Contains(instructions, "- fake") {
		t.Fatalf("declared %v with %q", declared, instructions)
	}
	program, err := client.Call(t.Context(), "fake.pid", nil)
	if model := client.CallForModel(t.Context(), "call_tool", json.RawMessage(`{"name":"fake__pid"}`)); err != nil || model.Text() != program.Text() {
		t.Errorf("the model reached %s and the program %s: %v", model.Raw, program.Raw, err)
	}
	if result := client.CallForModel(t.Context(), "fake__getenv", nil); !result.IsError() || !strings.Contains(result.Text(), "policy refused") {
		t.Errorf("a hidden tool gave %s", result.Raw)
	}
}
