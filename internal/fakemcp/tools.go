package fakemcp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

type tool struct {
	name, description string
	readOnly          bool
	properties        string // name:type, separated by spaces
}

func builtins() []tool {
	return []tool{
		{"echo", "Returns its arguments", true, "text:string"},
		{"write", "Pretends to change something", false, "text:string"},
		{"params", "Returns the parameters of the request", true, ""},
		{"raw", "Returns the given result or error", true, "result:object error:object"},
		{"fail", "Reports an error", true, "text:string"},
		{"blob", "Returns a large text or image", true, "bytes:integer image:boolean"},
		{"sleep", "Waits and reports progress", true, "ms:integer until:string progressMs:integer"},
		{"crash", "Ends without a reply", false, ""},
		{"hang", "Stops answering", false, ""},
		{"pid", "Returns the process id", true, ""},
		{"cwd", "Returns the current folder", true, ""},
		{"getenv", "Returns an environment variable", true, "name:string"},
		{"roots", "Asks for the roots", true, ""},
		{"elicit", "Asks the user", false, "message:string url:string"},
		{"sample", "Asks the model", false, "prompt:string"},
		{"log", "Logs a message", true, "level:string text:string stderr:boolean"},
		{"swap", "Replaces the tools", false, "names:array broken:boolean"},
		{"touch", "Changes a resource", false, "uri:string"},
	}
}

func define(names []string) []rawjson.Value {
	tools := make([]rawjson.Value, len(names))
	for i, name := range names {
		tools[i] = definition(name)
	}
	return tools
}

func definition(name string) rawjson.Value {
	t := tool{name: name, description: "The tool " + name}
	for _, builtin := range builtins() {
		if builtin.name == name {
			t = builtin
		}
	}
	var properties rawjson.Object
	for property := range strings.FieldsSeq(t.properties) {
		name, kind, _ := strings.Cut(property, ":")
		properties.Add(name, jsonf(`{"type":%s}`, kind))
	}
	return fmt.Appendf(nil, `{"name":%s,"description":%s,"inputSchema":{"type":"object","properties":%s},"annotations":{"readOnlyHint":%t}}`,
		rawjson.String(name), rawjson.String(t.description), properties.Value(), t.readOnly)
}

func (r *request) call() (rawjson.Value, *jsonrpc.Error) {
	switch r.tool {
	case "echo", "write":
		return r.echo(), nil
	case "params":
		return text(string(r.Params))
	case "raw":
		if err := new(jsonrpc.Error); rawjson.Decode(rawjson.Get(r.args, "error"), err) == nil {
			return nil, err
		}
		return rawjson.Get(r.args, "result"), nil
	case "fail":
		return protocol.TextResult(cmp.Or(r.text("text"), "it failed"), true), nil
	case "blob":
		return r.blob()
	case "sleep":
		return r.sleep()
	case "crash":
		r.session.end(errCut)
	case "hang":
		r.session.hung.Store(true)
		r.wait()
	case "pid":
		return text(strconv.Itoa(os.Getpid()))
	case "cwd":
		dir, _ := os.Getwd()
		return text(dir)
	case "getenv":
		return text(os.Getenv(r.text("name")))
	case "roots":
		return r.ask(protocol.ListRoots, rawjson.Value("{}"))
	case "elicit":
		return r.ask(protocol.Elicit, r.elicitation())
	case "sample":
		return r.ask(protocol.Sample, jsonf(`{"messages":[{"role":"user","content":{"type":"text","text":%s}}],"maxTokens":100}`, r.text("prompt")))
	case "log":
		r.log()
	case "swap":
		r.swap()
	case "touch":
		r.session.server.announce(cmp.Or(r.text("uri"), "fake://text"))
	default:
		if !r.session.server.lists(r.tool) {
			return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "Unknown tool: %s", r.tool)
		}
		return r.echo(), nil
	}
	return text("done")
}

func text(s string) (rawjson.Value, *jsonrpc.Error) { return protocol.TextResult(s, false), nil }

func (r *request) text(name string) string { return rawjson.Text(rawjson.Get(r.args, name)) }
func (r *request) flag(name string) bool   { return rawjson.IsTrue(rawjson.Get(r.args, name)) }

func (r *request) number(name string) int {
	n, _ := strconv.Atoi(string(rawjson.Get(r.args, name)))
	return n
}

func (s *Server) lists(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.tools, func(tool rawjson.Value) bool { return rawjson.Text(rawjson.Get(tool, "name")) == name })
}

func (r *request) echo() rawjson.Value {
	return rawjson.Set(protocol.TextResult(string(r.args), false), "structuredContent", r.args)
}

func (r *request) blob() (rawjson.Value, *jsonrpc.Error) {
	size := r.number("bytes")
	if r.flag("image") {
		return jsonf(`{"content":[{"type":"image","mimeType":"image/png","data":%s}]}`, base64.StdEncoding.EncodeToString(make([]byte, size))), nil
	}
	return text(strings.Repeat("z", size))
}

func (r *request) sleep() (rawjson.Value, *jsonrpc.Error) {
	end := time.Now().Add(time.Duration(r.number("ms")) * time.Millisecond)
	every, file := time.Duration(r.number("progressMs"))*time.Millisecond, r.text("until")
	token := r.param("_meta", protocol.MetaProgress)
	for step := int64(1); ; step++ {
		wait := time.Until(end)
		if _, err := os.Stat(file); file != "" && err != nil {
			wait = cmp.Or(every, 2*time.Millisecond)
		}
		if wait <= 0 || !r.pause(min(wait, cmp.Or(every, wait))) {
			return text("slept")
		}
		if every > 0 && token != nil {
			r.notify(protocol.Progress, new(rawjson.Object).Add(protocol.MetaProgress, token).Add("progress", rawjson.Int(step)).Value())
		}
	}
}

func (r *request) elicitation() rawjson.Value {
	message := cmp.Or(r.text("message"), "What is your name?")
	switch url := r.text("url"); {
	case url == "":
		return jsonf(`{"message":%s,"requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}}`, message)
	case r.modern:
		return jsonf(`{"mode":"url","message":%s,"url":%s}`, message, url)
	default:
		return jsonf(`{"mode":"url","message":%s,"url":%s,"elicitationId":"one"}`, message, url)
	}
}

// ask returns the client's answer as text. In the modern era that takes two calls.
func (r *request) ask(method string, params rawjson.Value) (rawjson.Value, *jsonrpc.Error) {
	if r.modern {
		if answer := r.param("inputResponses", "question"); answer != nil && rawjson.Text(r.param("requestState")) == "asked" {
			return text(string(answer))
		}
		return fmt.Appendf(nil, `{"resultType":"input_required","requestState":"asked","inputRequests":{"question":{"method":%q,"params":%s}}}`, method, params), nil
	}
	question, _ := r.session.questions.Start(struct{}{}) // the table is never ended
	defer r.session.questions.Forget(question)
	r.send(&jsonrpc.Message{ID: question.ID, Method: method, Params: params})
	select {
	case reply := <-question.Reply:
		if reply.Error != nil {
			return protocol.TextResult(reply.Error.Error(), true), nil
		}
		return text(string(reply.Result))
	case <-r.ctx.Done():
		r.abandoned.Store(true)
		return nil, nil
	}
}

func (r *request) log() {
	switch {
	case r.flag("stderr"):
		fmt.Fprintln(os.Stderr, r.text("text"))
	case !r.modern || r.param("_meta", protocol.MetaLogLevel) != nil:
		r.notify(protocol.LogMessage, jsonf(`{"level":%s,"data":%s}`, cmp.Or(r.text("level"), "info"), r.text("text")))
	}
}

func (r *request) swap() {
	var names []string
	_ = rawjson.Decode(rawjson.Get(r.args, "names"), &names) // none is an empty list
	s := r.session.server
	s.mu.Lock()
	if s.broken = r.flag("broken"); !s.broken {
		s.tools = define(names)
	}
	s.mu.Unlock()
	s.announce("")
}
