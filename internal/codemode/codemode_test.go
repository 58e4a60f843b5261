package codemode

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// hostFunc is a host whose tools are one function.
type hostFunc func(ctx context.Context, name string, args rawjson.Value) (rawjson.Value, error)

func (f hostFunc) Begin(ctx context.Context, name string, args rawjson.Value) func() (rawjson.Value, error) {
	return func() (rawjson.Value, error) { return f(ctx, name, args) }
}

func (hostFunc) Search(_ context.Context, query, server string, limit int) (rawjson.Value, error) {
	return rawjson.Encode([]any{query, server, limit}), nil
}

func (hostFunc) Describe(_ context.Context, name string) (string, error) { return name + "()", nil }

var testHost = hostFunc(func(ctx context.Context, name string, args rawjson.Value) (rawjson.Value, error) {
	switch name {
	case "denied":
		return nil, fault.New(fault.Denied, "policy refuses it").WithHint("ask the user")
	case "broken":
		return rawjson.Value(`{"content":[],"isError":true}`), nil
	case "hang":
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return new(rawjson.Object).Add("tool", rawjson.String(name)).Add("structuredContent", args).Value(), nil
})

func newRunner(t testing.TB) *Runner {
	r := new(Runner)
	t.Cleanup(r.Close)
	return r
}

func TestScriptsReturnValues(t *testing.T) {
	r := newRunner(t)
	for _, c := range [][2]string{
		{``, `null`},
		{`return false // the end`, `false`},
		{"\ufeff#!/usr/bin/env toolpost run\r\nreturn args", `{}`},
		{`const args = 1, tools = 2; return args + tools`, `3`},
		{`return await tools["a-b__c"]({n: null, s: "é\0😀"})`, `{"tool":"a-b__c","structuredContent":{"n":null,"s":"é\u0000😀"}}`},
		{`return tools.a()`, `{"tool":"a","structuredContent":{}}`},
		{`return (await tools.broken()).isError`, `true`},
		{`return [await searchTools("q", {server: "s", limit: 3}), await searchTools("r"), await describeTool("t")]`, `[["q","s",3],["r","",0],"t()"]`},
		{`try { await tools.denied() } catch (e) { return [e instanceof Error, e.message, e.code, e.hint, e.ran] }`, `[true,"policy refuses it","denied","ask the user","no"]`},
		{`return (await Promise.allSettled([tools.denied()]))[0].reason`, `{"name":"ToolError","message":"policy refuses it","code":"denied","hint":"ask the user","retryable":false,"ran":"no"}`},
		{`globalThis.left = 1; Array.prototype.map = null`, `null`},
		{`return [typeof left, typeof [].map]`, `["undefined","function"]`},
		{`return ["require", "process", "fetch", "std", "os", "setTimeout", "send", "print"].filter(name => name in globalThis)`, `[]`},
		{`return Promise.all(["os", "std", "./prelude.js"].map(name => import(name).then(() => true, () => false)))`, `[false,false,false]`},
	} {
		if out, err := r.Run(t.Context(), testHost, Script{Code: c[0]}); err != nil || string(out.Value) != c[1] {
			t.Errorf("%s: got %s, %v; want %s", c[0], out.Value, err, c[1])
		}
	}
}

func TestDigitsAndKeyOrderSurviveAScript(t *testing.T) {
	const exact = `{"z":9007199254740993,"10":[1.10,-0,1e999,2.0],"2":{"b":1E2,"1":0.1},"__proto__":1.50}`
	r := newRunner(t)
	for code, want := range map[string]string{
		`return (await tools.echo(args)).structuredContent`:  exact,
		`return JSON.parse(JSON.stringify(args))`:            exact,
		`return [typeof args.z, args.z + 1n, args[10][0]*2]`: `["bigint",9007199254740994,2.2]`,
		`args[2].b++; args[2].c = 1; return args[2]`:         `{"b":101,"1":0.1,"c":1}`,
		`delete args[2].b; return Object.keys(args[2])`:      `["1"]`,
	} {
		if out, err := r.Run(t.Context(), testHost, Script{Code: code, Args: rawjson.Value(exact)}); err != nil || string(out.Value) != want {
			t.Errorf("%s: got %s, %v; want %s", code, out.Value, err, want)
		}
	}
}

func TestFailureSaysWhereAndWhy(t *testing.T) {
	r := newRunner(t)
	for _, c := range [][2]string{
		{"1;\nnull.x", "at line 2: TypeError"},
		{"1;\r\n\r\nlet = = 1", "at line 3: SyntaxError"},
		{"if (1) {\n1", "at line 2: SyntaxError"},
		{"1;\nawait tools.denied()", "at line 2: ToolError: policy refuses it"},
		{"\nawait tools.echo([1])", "at line 2: TypeError: the arguments of echo must be an object"},
		{"\nJSON.parse('{')", "at line 2: SyntaxError"},
		{`throw {a: 1}`, `failed: {"a":1}`},
		{`throw null`, "it threw null"},
		{`Object.keys(tools)`, "searchTools"},
		{`const a = {}; a.a = a; return a`, "circular"},
		{`await new Promise(() => {})`, "nothing will settle"},
		{`const f = () => f() + 1; f()`, "at line 1: InternalError: stack overflow"},
		{`JSON.parse("[".repeat(1e6))`, "stack overflow"},
		{`const a = []; for (;;) a.push(new ArrayBuffer(1 << 24))`, "out of memory: it may use 256 MiB"},
		{`globalThis.a = []; try { for (;;) a.push(new ArrayBuffer(1 << 20)) } catch {} for (;;) a = [a]`, "out of memory: it may use 256 MiB"},
		{`return "x".repeat(65 << 20)`, "larger than 64 MiB"},
	} {
		out, err := r.Run(t.Context(), testHost, Script{Code: c[0]})
		if !fault.Is(err, fault.ScriptError) || !strings.Contains(err.Error(), c[1]) || fault.From(err).Hint == "" || out.Value != nil {
			t.Errorf("%s: got %v, want %s", c[0], err, c[1])
		}
	}
}

func TestFailureKeepsLogsAndCalls(t *testing.T) {
	out, err := newRunner(t).Run(t.Context(), testHost, Script{Code: `
		console.log("one", {n: 1n}, undefined, new Set([2]));
		await tools.echo(); await tools.broken();
		await Promise.all([tools.hang(), tools.denied()])`})
	want := []CallMade{
		{Name: "echo", Ran: fault.RanYes}, {Name: "broken", Ran: fault.RanYes, IsError: true},
		{Name: "hang", Ran: fault.RanUnknown, Code: fault.Cancelled}, {Name: "denied", Ran: fault.RanNo, Code: fault.Denied},
	}
	if !slices.Equal(out.Calls, want) || !slices.Equal(out.Logs, []string{`one {"n":1} undefined [2]`}) {
		t.Errorf("got %+v", out)
	}
	if failed := fault.From(err); failed.Ran != fault.RanYes || failed.Hint != "ask the user" {
		t.Errorf("got %+v", *failed)
	}
}

func TestEndlessScriptEndsAlone(t *testing.T) {
	r := newRunner(t)
	r.cpuLimit = 200 * time.Millisecond
	for _, loop := range []string{`for (;;) try { for (;;); } catch {}`, `for (;;) await 0`, `/(a+)+b/.test("a".repeat(99))`} {
		out, err := r.Run(t.Context(), testHost, Script{Code: `console.log("before");` + loop})
		if !fault.Is(err, fault.ScriptError) || !strings.Contains(err.Error(), "CPU time") || len(out.Logs) != 1 {
			t.Errorf("%s: got %v, %v", loop, out, err)
		}
	}
	if out, err := r.Run(t.Context(), testHost, Script{Code: `return 1`}); err != nil || string(out.Value) != "1" {
		t.Errorf("afterwards: got %v, %v", out, err)
	}
}

func TestCallsRunTogetherUpToTheBound(t *testing.T) {
	var running, started atomic.Int32
	full := make(chan struct{})
	host := hostFunc(func(_ context.Context, _ string, args rawjson.Value) (rawjson.Value, error) {
		if n := running.Add(1); n > maxConcurrency {
			t.Errorf("%d calls at once", n)
		}
		defer running.Add(-1)
		if started.Add(1) == maxConcurrency {
			close(full)
		}
		<-full
		return args, nil
	})
	out, err := newRunner(t).Run(t.Context(), host, Script{Code: `
		const pad = "x".repeat(1e5), all = await Promise.all(Array.from({length: 100}, (_, i) => tools.echo({i, pad})));
		return all.every((r, i) => r.i === i && r.pad === pad)`})
	if err != nil || string(out.Value) != "true" || len(out.Calls) != 100 {
		t.Errorf("got %s after %d calls, %v", out.Value, len(out.Calls), err)
	}
}

func TestCallsThatAreNotAwaitedStillFinish(t *testing.T) {
	out, err := newRunner(t).Run(t.Context(), testHost, Script{Code: `tools.a().then(() => tools.denied()); return 1`})
	if err != nil || string(out.Value) != "1" || len(out.Calls) != 2 || len(out.Logs) != 1 || !strings.Contains(out.Logs[0], "denied failed after") {
		t.Errorf("got %+v, %v", out, err)
	}
}

func TestLogsAreBounded(t *testing.T) {
	r := newRunner(t)
	for _, code := range []string{`for (let i = 0; i < 40; i++) console.log("x".repeat(1e5))`, `console.log("€".repeat(1e6))`} {
		out, err := r.Run(t.Context(), testHost, Script{Code: code})
		if all := strings.Join(out.Logs, ""); err != nil || len(all) > maxLogBytes+100 || !utf8.ValidString(all) || !strings.HasSuffix(all, "is dropped.]") {
			t.Errorf("%s: got %d bytes, %v", code, len(all), err)
		}
	}
}

func TestTheListOfCallsKeepsLittleOfAHugeName(t *testing.T) {
	out, err := newRunner(t).Run(t.Context(), testHost, Script{Code: `await tools["x".repeat(1e5)]()`})
	if err != nil || len(out.Calls) != 1 || len(out.Calls[0].Name) != maxListedName {
		t.Errorf("got %.300v, %v", out.Calls, err)
	}
}

func TestCancellingOrClosingStopsAScript(t *testing.T) {
	for _, how := range []string{"cancel", "close"} {
		for _, code := range []string{`await tools.first(); for (;;);`, `await tools.hang()`} {
			r := newRunner(t)
			ctx, cancel := context.WithCancel(t.Context())
			host := hostFunc(func(ctx context.Context, name string, args rawjson.Value) (rawjson.Value, error) {
				map[string]func(){"cancel": cancel, "close": r.Close}[how]()
				return testHost(ctx, name, args)
			})
			if out, err := r.Run(ctx, host, Script{Code: code}); !fault.Is(err, fault.Cancelled) || len(out.Calls) != 1 {
				t.Errorf("%s, %s: got %+v, %v", how, code, out, err)
			}
			cancel()
		}
	}
}

func TestScriptsRunSideBySide(t *testing.T) {
	r := newRunner(t)
	var arrived, done sync.WaitGroup
	arrived.Add(3)
	host := hostFunc(func(_ context.Context, _ string, args rawjson.Value) (rawjson.Value, error) {
		arrived.Done()
		arrived.Wait()
		return args, nil
	})
	for i := range 3 {
		done.Go(func() {
			args := fmt.Sprintf(`{"i":%d}`, i)
			if out, err := r.Run(t.Context(), host, Script{Code: `return tools.meet(args)`, Args: rawjson.Value(args)}); err != nil || string(out.Value) != args {
				t.Errorf("got %s, %v; want %s", out.Value, err, args)
			}
		})
	}
	done.Wait()
}

func TestWarmChildIsReusedAndReplaced(t *testing.T) {
	r := newRunner(t)
	runEmpty := func() {
		t.Helper()
		if _, err := r.Run(t.Context(), testHost, Script{}); err != nil {
			t.Fatal(err)
		}
	}
	runEmpty()
	first := r.warm
	if runEmpty(); r.warm != first {
		t.Error("the second script got a new process")
	}
	_ = first.Stop()
	if runEmpty(); r.warm == first {
		t.Error("a dead process is kept")
	}
}

func TestRunToolIsNotReadOnly(t *testing.T) {
	if tool := rawjson.Value(RunTool); !rawjson.Valid(tool) || rawjson.Get(tool, "annotations", "readOnlyHint") != nil {
		t.Errorf("got %s", tool)
	}
}

func BenchmarkEmptyScript(b *testing.B) {
	r := newRunner(b)
	for b.Loop() {
		if _, err := r.Run(b.Context(), testHost, Script{}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkFirstScript(b *testing.B) {
	for b.Loop() {
		var r Runner
		if _, err := r.Run(b.Context(), testHost, Script{}); err != nil {
			b.Fatal(err)
		}
		r.Close()
	}
}

// BenchmarkCall measures what a script adds to a call: the host answers at once.
func BenchmarkCall(b *testing.B) {
	r := newRunner(b)
	for left := b.N; left > 0; left -= maxRequests {
		script := Script{Code: `for (let i = 0; i < args; i++) await tools.echo({message: "hello"})`, Args: rawjson.Int(int64(min(left, maxRequests)))}
		if _, err := r.Run(b.Context(), testHost, script); err != nil {
			b.Fatal(err)
		}
	}
}
