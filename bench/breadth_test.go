//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Each benchmark has a usual size and one about ten times that, to show how its cost grows.

const kib, mib = 1 << 10, 1 << 20

var interfaces = []string{direct, "stdio", "http", "script", "library", "shell"}

func BenchmarkResult(b *testing.B) {
	for _, kind := range []string{"text", "json", "base64"} {
		for _, size := range []int{kib, mib, 10 * mib, 100 * mib} {
			for _, way := range interfaces {
				if way == "script" && size == 100*mib { // past a script's memory limit
					continue
				}
				b.Run(fmt.Sprintf("%s/%dKiB/%s", kind, size/kib, way), func(b *testing.B) {
					repeat(b, newSetup(b, 1, 1).open(way), kind, size)
				})
			}
		}
	}
}

func BenchmarkMasking(b *testing.B) {
	for _, size := range []int{kib, mib, 10 * mib} {
		for _, kind := range []string{"json", "leaky"} {
			b.Run(fmt.Sprintf("%s/%dKiB", kind, size/kib), func(b *testing.B) {
				s := newSetup(b, 1, 1)
				for i := range 20 {
					s.env = append(s.env, fmt.Sprintf("SERVICE_%d_TOKEN=%s%d", i, credential, i))
				}
				repeat(b, s.open("stdio"), kind, size)
			})
		}
	}
}

func BenchmarkHTTPUpstream(b *testing.B) {
	for _, size := range []int{kib, mib, 10 * mib} {
		b.Run(fmt.Sprintf("%dKiB", size/kib), func(b *testing.B) {
			upstream := httptest.NewServer(http.HandlerFunc(serveHTTP))
			b.Cleanup(upstream.Close)
			s := newSetup(b, 1, 1)
			s.configure(plainConfig, map[string]server{"s0": {URL: upstream.URL}})
			repeat(b, s.open("stdio"), "text", size)
		})
	}
}

func BenchmarkPolicy(b *testing.B) {
	for _, globs := range []int{0, 1000, 10000} {
		for _, way := range []string{"stdio", "shell"} {
			b.Run(fmt.Sprintf("%dglobs/%s", globs, way), func(b *testing.B) {
				rules := make([]string, globs)
				for i := range rules {
					rules[i] = fmt.Sprintf([]string{`"team%d__*"`, `"*__drop_%d"`, `"*secret%d*"`}[i%3], i)
				}
				s := newSetup(b, 1, 1)
				s.configure(`{"policy":{"deny":[`+strings.Join(rules, ",")+`]},"mcpServers":%s}`, s.servers)
				repeat(b, s.open(way), "text", 16)
			})
		}
	}
}

func BenchmarkServers(b *testing.B) {
	for _, count := range []int{20, 200} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			s := newSetup(b, count, 50)
			s.run("tools")
			s.run("daemon", "stop")
			for _, line := range []string{"list", "status", "tools", "tools s0.tool_7", "search invoice", "call s0.payload"} {
				b.Run(line, func(b *testing.B) {
					for s.run(strings.Fields(line)...); b.Loop(); {
						s.run(strings.Fields(line)...)
					}
				})
			}
			b.Run("stdio launch and list", func(b *testing.B) {
				for b.Loop() {
					send, stop := s.startStream(s.program, "serve")
					send("tools/list", "{}")
					stop()
				}
			})
			b.Run("stdio call", func(b *testing.B) { repeat(b, s.open("stdio"), "text", 16) })
			b.Run("stdio search", func(b *testing.B) {
				send, stop := s.startStream(s.program, "serve")
				defer stop()
				const query = `{"name":"search_tools","arguments":{"query":"find an unpaid invoice"}}`
				for send("tools/call", query); b.Loop(); {
					send("tools/call", query)
				}
			})
		})
	}
}

// BenchmarkSessions gives the time per call while that many HTTP clients call at once.
func BenchmarkSessions(b *testing.B) {
	for _, count := range []int{10, 100} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			s := newSetup(b, 1, 1)
			connect := s.startHTTP()
			clients := make([]caller, count)
			for i := range clients {
				clients[i] = connect().calling("s0__payload")
				clients[i]("{}")
			}
			var made atomic.Int64
			var calling sync.WaitGroup
			b.ResetTimer()
			for _, call := range clients {
				calling.Go(func() {
					for made.Add(1) <= int64(b.N) {
						call("{}")
					}
				})
			}
			calling.Wait()
			b.StopTimer()
		})
	}
}

// BenchmarkBesideAHugeResult times one client's small calls while another keeps fetching 100 MiB from another server.
func BenchmarkBesideAHugeResult(b *testing.B) {
	connect := newSetup(b, 2, 1).startHTTP()
	small, huge := connect().calling("s0__payload"), connect().calling("s1__payload")
	small("{}")
	var done atomic.Bool
	var fetching sync.WaitGroup
	fetching.Go(func() {
		for !done.Load() {
			huge(`{"kind":"text","bytes":104857600}`)
		}
	})
	var slowest time.Duration
	for b.Loop() {
		began := time.Now()
		small("{}")
		slowest = max(slowest, time.Since(began))
	}
	done.Store(true)
	fetching.Wait()
	b.ReportMetric(float64(slowest.Microseconds())/1000, "slowest-ms")
}

func BenchmarkScript(b *testing.B) {
	for _, calls := range []int{0, 100, 1000} {
		b.Run(fmt.Sprintf("%dcalls", calls), func(b *testing.B) {
			s := newSetup(b, 1, 1)
			send, stop := s.startStream(s.program, "serve")
			defer stop()
			script := fmt.Sprintf(`{"name":"run_code","arguments":{"code":"for (let i = 0; i < %d; i++) await tools.s0__payload({})"}}`, calls)
			for send("tools/call", script); b.Loop(); {
				send("tools/call", script)
			}
		})
	}
}

func repeat(b *testing.B, call caller, kind string, size int) {
	arguments := fmt.Sprintf(`{"kind":%q,"bytes":%d}`, kind, size)
	if got := call(arguments); got < size*3/4 {
		b.Fatalf("got %d of about %d bytes", got, size)
	}
	for b.Loop() {
		call(arguments)
	}
}

// open returns the way to call s0.payload through an interface.
func (s *setup) open(way string) caller {
	switch way {
	case "http":
		return s.startHTTP()().calling("s0__payload")
	case "shell":
		return func(arguments string) int { return s.run("call", "s0.payload", "--json", "--args", arguments) }
	case "library":
		client, err := toolpost.Open(toolpost.Options{Dir: s.dir, Env: s.env})
		s.check(err)
		s.b.Cleanup(client.Close)
		return func(arguments string) int {
			result, err := client.Call(context.Background(), "s0.payload", json.RawMessage(arguments))
			s.check(err)
			return len(result.Raw)
		}
	case direct:
		send, stop := s.startStream(append([]string{s.servers["s0"].Command}, s.servers["s0"].Args...)...)
		s.b.Cleanup(stop)
		return send.calling("payload")
	}
	send, stop := s.startStream(s.program, "serve")
	s.b.Cleanup(stop)
	if way == "stdio" {
		return send.calling("s0__payload")
	}
	return func(arguments string) int {
		code := "const [block] = (await tools.s0__payload(" + arguments + ")).content; return (block.text ?? block.data).length"
		_, answer := send("tools/call", fmt.Sprintf(`{"name":"run_code","arguments":{"code":%q}}`, code))
		length, _ := strconv.Atoi(protocol.ParseResult(rawjson.Get(answer, "result")).Text())
		return length
	}
}
