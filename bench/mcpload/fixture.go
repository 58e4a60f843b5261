//go:build linux

package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// awkward is a value that changes when a gateway decodes and re-encodes it.
const awkward = `{"z":1,"a":9007199254740993,"f":1.10,"s":"<&>"}`

// lingerFor bounds the life of a fixture that refuses to stop.
const lingerFor = 2 * time.Minute

var versions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// fixture is an upstream MCP server that costs almost nothing to call.
type fixture struct {
	tools       json.RawMessage
	description string
	delay       time.Duration
	logPath     string
}

func runFixture(args []string) error {
	var f fixture
	flags := flag.NewFlagSet("fixture", flag.ExitOnError)
	addr := flags.String("http", "", "serve Streamable HTTP on this loopback `address` and print the URL")
	count := flags.Int("tools", 0, "pad the tool list to this length")
	catalog := flags.String("catalog", "", "advertise the tools of -server from this catalog.jsonl")
	server := flags.String("server", "", "server name within -catalog")
	noise := flags.Bool("noise", false, "print a banner on stdout before speaking MCP")
	linger := flags.Bool("linger", false, "ignore EOF and SIGTERM, and start a detached child")
	child := flags.Bool("child", false, "be the detached child of -linger")
	flags.DurationVar(&f.delay, "delay", 0, "wait this long before answering initialize")
	flags.StringVar(&f.logPath, "log", "", "append 'start PID', 'child PID' and 'call TOOL' lines to this `file`")
	_ = flags.Parse(args)

	if *child {
		f.log("child", os.Getpid())
		time.Sleep(lingerFor)
		return nil
	}
	f.tools = builtinTools(*count)
	if *catalog != "" {
		if err := f.loadCatalog(*catalog, *server); err != nil {
			return err
		}
	}
	f.log("start", os.Getpid())
	if *addr != "" {
		listener, err := net.Listen("tcp", *addr)
		if err != nil {
			return err
		}
		fmt.Printf("http://%s/mcp\n", listener.Addr())
		return http.Serve(listener, &f)
	}
	if *noise {
		fmt.Println("Fixture server running on stdio\n{not json")
	}
	if *linger {
		signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
		detached := exec.Command(os.Args[0], "fixture", "-child", "-log", f.logPath)
		detached.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := detached.Start(); err != nil {
			return err
		}
		defer time.Sleep(lingerFor)
	}
	f.serveStdio()
	return nil
}

func builtinTools(count int) json.RawMessage {
	var tools []any
	add := func(name, description string, readOnly bool, param, kind string) {
		properties := map[string]any{}
		if param != "" {
			properties[param] = map[string]string{"type": kind}
		}
		tools = append(tools, map[string]any{
			"name": name, "description": description,
			"inputSchema": map[string]any{"type": "object", "properties": properties},
			"annotations": map[string]bool{"readOnlyHint": readOnly},
		})
	}
	add("echo", "Return the given text.", true, "text", "string")
	add("blob", "Return text of the given size in bytes.", true, "bytes", "integer")
	add("sleep", "Answer after the given milliseconds.", true, "ms", "integer")
	add("raw", "Return the received arguments and a value that re-encoding changes.", true, "n", "integer")
	add("pid", "Return the process id.", true, "", "")
	add("getenv", "Return an environment variable.", true, "name", "string")
	add("write", "Stand in for a tool with side effects.", false, "text", "string")
	add("crash", "Exit without answering.", false, "", "")
	for i := len(tools); i < count; i++ {
		add(fmt.Sprintf("filler_%d", i), fmt.Sprintf("Look up record kind %d by its identifier and return its fields.", i), true, "id", "string")
	}
	return encode(tools)
}

func (f *fixture) loadCatalog(path, server string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); ; {
		var entry struct {
			Server, Description string
			Tools               json.RawMessage
		}
		if err := decoder.Decode(&entry); err != nil {
			return fmt.Errorf("looking for server %q in %s: %w", server, path, err)
		}
		if entry.Server == server {
			f.tools, f.description = entry.Tools, entry.Description
			return nil
		}
	}
}

func (f *fixture) log(event string, detail any) {
	if f.logPath == "" {
		return
	}
	if file, err := os.OpenFile(f.logPath, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(file, event, detail)
		file.Close()
	}
}

func (f *fixture) serveStdio() {
	var writing sync.Mutex
	respond := func(request message) {
		if reply := f.reply(request); reply != nil {
			writing.Lock()
			defer writing.Unlock()
			_, _ = os.Stdout.Write(reply)
		}
	}
	for in := bufio.NewReaderSize(os.Stdin, 1<<16); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		var request message
		if json.Unmarshal(line, &request) != nil {
			continue
		}
		if request.Method == "initialize" || strings.Contains(string(request.Params), `"sleep"`) {
			go respond(request)
		} else {
			respond(request)
		}
	}
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request message
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
	} else if body, _ := io.ReadAll(r.Body); json.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
	} else if reply := f.reply(request); reply == nil {
		w.WriteHeader(http.StatusAccepted)
	} else {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply)
	}
}

// reply returns the response line, or nil when the message needs none.
func (f *fixture) reply(request message) []byte {
	if request.ID == nil || request.Method == "" {
		return nil
	}
	var params struct {
		ProtocolVersion, Name string
		Arguments             json.RawMessage
	}
	_ = json.Unmarshal(request.Params, &params)
	field, body := "result", "{}"
	switch request.Method {
	case "ping":
	case "initialize":
		time.Sleep(f.delay)
		body = string(encode(map[string]any{
			"protocolVersion": versions[max(0, slices.Index(versions, params.ProtocolVersion))],
			"capabilities":    map[string]any{"tools": struct{}{}},
			"serverInfo":      map[string]string{"name": "fixture", "version": "1"},
			"instructions":    f.description,
		}))
	case "tools/list":
		body = `{"tools":` + string(f.tools) + `}`
	case "tools/call":
		body = f.call(params.Name, params.Arguments)
	default:
		field, body = "error", `{"code":-32601,"message":"Method not found"}`
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"%s":%s}`+"\n", request.ID, field, body)
}

func (f *fixture) call(tool string, arguments json.RawMessage) string {
	f.log("call", tool)
	var args struct {
		Text, Name string
		Bytes, MS  int
	}
	_ = json.Unmarshal(arguments, &args)
	text, rest := encode(args.Text), ""
	switch tool {
	case "blob":
		const row = `The quick brown fox jumps over the lazy dog, once more and on. \n` // 64 bytes decoded
		text = []byte(`"` + strings.Repeat(row, args.Bytes/64) + `"`)
	case "sleep":
		time.Sleep(time.Duration(args.MS) * time.Millisecond)
	case "raw":
		text = encode(string(arguments))
		rest = `,"structuredContent":` + awkward + `,"x-unknown":true`
	case "pid":
		text = encode(fmt.Sprint(os.Getpid()))
	case "getenv":
		text = encode(cmp.Or(os.Getenv(args.Name), "(unset)"))
	case "crash":
		os.Exit(3)
	}
	return `{"content":[{"type":"text","text":` + string(text) + `}]` + rest + `}`
}
