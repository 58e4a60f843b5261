//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/protocol"
)

var shared = &lab{programs: map[string]string{direct: "unused", product: os.Getenv("TOOLPOST_BINARY")}}

var built = sync.OnceValue(shared.build)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "payloads" {
		serveStdio(os.Args[2])
		return
	}
	var err error
	if shared.dir, err = os.MkdirTemp("", "bench"); err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	_ = os.RemoveAll(shared.dir)
	os.Exit(status)
}

// setup is a profile whose servers s0, s1 and so on are this test binary.
type setup struct {
	*room
	b   *testing.B
	env []string
}

func newSetup(b *testing.B, servers, tools int) *setup {
	s := &setup{b: b}
	self, err := os.Executable()
	s.check(errors.Join(err, built()))
	s.room, err = shared.room(product, map[string]server{})
	s.check(err)
	for i := range servers {
		s.servers["s"+strconv.Itoa(i)] = server{Command: self, Args: []string{"payloads", fmt.Sprint(i, " ", tools)}}
	}
	s.configure(plainConfig, s.servers)
	s.env, s.leftover = s.room.command(s.program).Env, []string{s.program, "daemon", "stop"}
	b.Cleanup(s.close)
	return s
}

// check may be called from any goroutine.
func (s *setup) check(err error) {
	if err != nil {
		panic(err)
	}
}

func (s *setup) configure(format string, servers map[string]server) {
	_, err := s.room.configure(format, servers)
	s.check(err)
}

func (s *setup) command(words ...string) *exec.Cmd {
	cmd := s.room.command(words...)
	cmd.Env, cmd.Stderr = s.env, os.Stderr
	return cmd
}

// run runs toolpost, and returns how much it printed.
func (s *setup) run(args ...string) int {
	cmd := s.command(append([]string{s.program}, args...)...)
	out, err := cmd.StdoutPipe()
	s.check(errors.Join(err, cmd.Start()))
	size, err := io.Copy(io.Discard, out)
	s.check(errors.Join(err, cmd.Wait()))
	return int(size)
}

// sender makes one request, and returns the size and the beginning of the answer. It parses nothing.
type sender func(method, params string) (size int, head []byte)

// caller calls one tool, and returns the size of the result.
type caller func(arguments string) int

func (send sender) calling(tool string) caller {
	return func(arguments string) int {
		size, _ := send("tools/call", `{"name":"`+tool+`","arguments":`+arguments+`}`)
		return size
	}
}

const hello = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`

func requestLine(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + "}\n"
}

func (s *setup) readAnswer(from *bufio.Reader) (size int, head []byte) {
	for err := bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		if piece, err = from.ReadSlice('\n'); size == 0 {
			head = bytes.Clone(piece[:min(len(piece), 300)])
		}
		size += len(piece)
	}
	if !bytes.Contains(head, []byte(`"result"`)) || bytes.Contains(head, []byte(`"isError":true`)) || bytes.Contains(head, []byte("hint: ")) {
		s.check(fmt.Errorf("the answer is %s", head))
	}
	return size, head
}

func (s *setup) startStream(words ...string) (send sender, stop func()) {
	cmd := s.command(words...)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	s.check(errors.Join(inErr, outErr, cmd.Start()))
	answers := bufio.NewReaderSize(out, 64*kib)
	send = func(method, params string) (int, []byte) {
		_, err := io.WriteString(in, requestLine(method, params))
		s.check(err)
		return s.readAnswer(answers)
	}
	send("initialize", hello)
	return send, func() { s.check(errors.Join(in.Close(), cmd.Wait())) }
}

// startHTTP starts a gateway, and returns the way to open sessions on it.
func (s *setup) startHTTP() (connect func() sender) {
	token, err := output(s.room.command(s.program, "token", "create", "bench"))
	cmd := s.room.command(s.program, "serve", "--http", s.address())
	s.check(errors.Join(err, cmd.Start()))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}
	s.b.Cleanup(func() {
		client.CloseIdleConnections()
		s.check(errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()))
	})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial("tcp", s.address()); err == nil {
			s.check(conn.Close())
			break
		}
	}
	return func() sender {
		header := http.Header{
			"Authorization": {"Bearer " + strings.TrimSpace(string(token))},
			"Content-Type":  {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		answers := bufio.NewReaderSize(nil, 64*kib)
		send := func(method, params string) (int, []byte) {
			request, err := http.NewRequest(http.MethodPost, "http://"+s.address()+"/mcp", strings.NewReader(requestLine(method, params)))
			s.check(err)
			request.Header = header
			response, err := client.Do(request)
			s.check(err)
			defer func() { _ = response.Body.Close() }()
			if method == "initialize" {
				header = header.Clone()
				header.Set(protocol.HeaderSession, response.Header.Get(protocol.HeaderSession))
			}
			answers.Reset(response.Body)
			return s.readAnswer(answers)
		}
		send("initialize", hello)
		return send
	}
}
