// Package fakemcp is a scripted MCP server, for tests of what real servers do
// only now and then. Flags choose how it behaves (see [New]), and tool arguments
// what one call does.
//
// It runs in four ways:
//
//	fakemcp.New(flags...).Dial(receiver)   // in memory, and fit for testing/synctest
//	fakemcp.New(flags...).Listen(t)        // on loopback: add /mcp, /sse or /ws to the URL
//	fakemcp.Command(flags...)              // a stdio child; TestMain must call RunIfChild
//	testscript.Main(m, map[string]func(){"fakemcp": fakemcp.Main})
//
// Its tools, of which those marked * are read-only:
//
//	echo*   {…}                       the arguments' bytes, as text and as structuredContent
//	write   {…}                       the same, but not read-only
//	params* {…}                       the request's whole params, _meta included, as text
//	raw*    {result | error}          exactly that result, or that JSON-RPC error
//	fail*   {text}                    a result with isError
//	blob*   {bytes, image}            that many letters, or an image of that size
//	sleep*  {ms, until, progressMs}   waits that long, or until that file exists, reporting progress
//	crash   {…}                       exits with status 3, or cuts the stream, without a reply
//	hang    {…}                       answers nothing more on this connection
//	pid*, cwd*, getenv* {name}        facts of the process
//	roots*, elicit {message, url}, sample {prompt}   asks the client, in either era, and returns its answer
//	log*    {level, text, stderr}     sends a log message, or prints to stderr
//	swap    {names | broken}          lists those tools from now on, or fails to list, and says so
//	touch   {uri}                     tells subscribers that the resource has changed
//
// Any other tool in its catalogue acts as echo. It also has the resources
// fake://text and fake://blob, the template fake://notes/{id}, and the prompt
// greet{name}, with completion.
package fakemcp

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/rawjson"
)

type options struct {
	era, version, instructions, unknown string
	catalog, names                      string
	count, pageSize                     int
	startDelay                          time.Duration
	silent                              bool
	journal                             string

	exit, exitWhile  string
	junk, grandchild bool
	flood            int
	listen           string
}

func parse(args []string) (options, error) {
	var o options
	f := flag.NewFlagSet("fakemcp", flag.ContinueOnError)
	f.StringVar(&o.era, "era", "legacy", "")
	f.StringVar(&o.version, "version", "", "")
	f.StringVar(&o.instructions, "instructions", "", "")
	f.StringVar(&o.unknown, "unknown", "error", "")
	f.StringVar(&o.catalog, "catalog", "", "")
	f.StringVar(&o.names, "tools", "", "")
	f.IntVar(&o.count, "count", 0, "")
	f.IntVar(&o.pageSize, "page", 0, "")
	f.DurationVar(&o.startDelay, "start-delay", 0, "")
	f.BoolVar(&o.silent, "silent", false, "")
	f.StringVar(&o.journal, "journal", "", "")
	f.StringVar(&o.exit, "exit", "", "")
	f.StringVar(&o.exitWhile, "exit-while", "", "")
	f.BoolVar(&o.junk, "junk", false, "")
	f.BoolVar(&o.grandchild, "grandchild", false, "")
	f.IntVar(&o.flood, "flood", 0, "")
	f.StringVar(&o.listen, "listen", "", "")
	return o, f.Parse(args)
}

// Server is one scripted server, which may have many connections.
type Server struct {
	options

	mu       sync.Mutex
	tools    []rawjson.Value
	broken   bool // tools/list fails
	sessions map[string]*session
}

// New makes a server, and panics on a mistake in the flags, which are:
//
//	--era legacy|modern|both   the era that it speaks (legacy)
//	--version V                answers initialize with V, whatever was asked
//	--instructions TEXT
//	--unknown error|silence|exit   how a legacy server meets server/discover (error)
//	--catalog FILE             lists the tools in FILE: an array, or {"tools": […]}
//	--tools a,b                lists only these, built in or not
//	--count N                  lists tool_0 and so on instead
//	--page N                   pages every list, and ends with "nextCursor": null
//	--start-delay 45s          answers the handshake that late
//	--silent                   never answers
//	--journal FILE             appends what it receives to FILE; see [Journal]
//	--junk                     puts a banner, blank lines and JSON logs between messages on a stream
//
// And for a process:
//
//	--exit REASON              prints REASON to stderr and exits with status 1
//	--exit-while FILE          the same with FILE's content, while FILE exists
//	--flood BYTES              writes that much to stderr first, with no line end
//	--grandchild               starts a child that ignores SIGTERM and the end of stdin
//	--listen FILE              serves on loopback instead of stdio, and writes its URL to FILE
func New(flags ...string) *Server {
	o, err := parse(flags)
	if err != nil {
		panic(err)
	}
	s := &Server{options: o, sessions: map[string]*session{}}
	switch {
	case o.catalog != "":
		data, err := os.ReadFile(o.catalog)
		if err != nil {
			panic(err)
		}
		if inner := rawjson.Get(data, "tools"); inner != nil {
			data = inner
		}
		s.tools = slices.Collect(rawjson.Elements(data))
	case o.names != "":
		s.tools = define(strings.Split(o.names, ","))
	case o.count > 0:
		for i := range o.count {
			s.tools = append(s.tools, definition(fmt.Sprint("tool_", i)))
		}
	default:
		for _, t := range builtins() {
			s.tools = append(s.tools, definition(t.name))
		}
	}
	return s
}

// Restart cuts every connection and forgets every session.
func (s *Server) Restart() {
	for _, c := range s.connected() {
		c.end(errCut)
	}
}

func (s *Server) connected() []*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []*session
	for _, c := range s.sessions {
		all = append(all, c)
	}
	return all
}
