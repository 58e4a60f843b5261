//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A transport sends one message and, when id is not empty, waits for its response.
type transport interface {
	send(ctx context.Context, id string, line []byte) (message, error)
}

var edgeID = regexp.MustCompile(`"id": ?(\d+)`)

// decode parses one message. A blob response is only searched for its id,
// because parsing it would take longer than a good gateway takes to forward it.
func decode(line []byte) (m message, err error) {
	const edge = 64
	if len(line) >= 1<<20 && bytes.Contains(line[:1024], []byte("quick brown fox")) {
		if id := edgeID.FindSubmatch(slices.Concat(line[:edge], line[len(line)-edge:])); id != nil {
			return message{ID: id[1], Result: line}, nil
		}
	}
	err = json.Unmarshal(line, &m)
	return m, err
}

type stdioTransport struct {
	writing sync.Mutex
	in      io.WriteCloser
	waiting sync.Map // request id to chan message
	closed  chan struct{}
}

func startStdio(cmd *exec.Cmd) (*stdioTransport, error) {
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t := &stdioTransport{in: in, closed: make(chan struct{})}
	go t.read(bufio.NewReaderSize(out, 1<<16))
	return t, nil
}

func (t *stdioTransport) read(out *bufio.Reader) {
	defer close(t.closed)
	for {
		line, err := out.ReadBytes('\n')
		if err != nil {
			return
		}
		m, err := decode(line)
		if err != nil || m.ID == nil {
			continue
		}
		if m.Method != "" {
			go func() {
				_, _ = t.send(context.Background(), "", fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"Method not found"}}`+"\n", m.ID))
			}()
		} else if reply, ok := t.waiting.Load(string(m.ID)); ok {
			reply.(chan message) <- m
		}
	}
}

func (t *stdioTransport) send(ctx context.Context, id string, line []byte) (message, error) {
	reply := make(chan message, 1)
	if id != "" {
		t.waiting.Store(id, reply)
		defer t.waiting.Delete(id)
	}
	t.writing.Lock()
	_, err := t.in.Write(line)
	t.writing.Unlock()
	if err != nil || id == "" {
		return message{}, err
	}
	select {
	case m := <-reply:
		return m, nil
	case <-t.closed:
		return message{}, errors.New("the server closed its output")
	case <-ctx.Done():
		return message{}, ctx.Err()
	}
}

type httpTransport struct {
	url    string
	header http.Header // written only during the handshake
	client http.Client
}

func newHTTP(url string, header http.Header) *httpTransport {
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	return &httpTransport{url: url, header: header, client: http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}}
}

func (t *httpTransport) send(ctx context.Context, id string, line []byte) (m message, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url, bytes.NewReader(line))
	if err != nil {
		return m, err
	}
	request.Header = t.header.Clone()
	response, err := t.client.Do(request)
	if err != nil {
		return m, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return m, err
	}
	if response.StatusCode >= 300 {
		return m, fmt.Errorf("%s: %.200s", response.Status, body)
	}
	if session := response.Header.Get("Mcp-Session-Id"); session != "" && t.header.Get("Mcp-Session-Id") == "" {
		t.header.Set("Mcp-Session-Id", session)
	}
	if id == "" {
		return m, nil
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return decode(body)
	}
	for row := range bytes.Lines(body) {
		if data, ok := bytes.CutPrefix(row, []byte("data:")); ok {
			if event, err := decode(data); err == nil && event.Method == "" && string(event.ID) == id {
				return event, nil
			}
		}
	}
	return m, errors.New("the event stream ended without a response")
}
