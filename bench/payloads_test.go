//go:build linux

package main

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// credential begins each of the values that BenchmarkMasking has masked.
const credential = "tok-7f3a9c1e5b2d8046-"

// payloads holds each result once it is made, so that the server costs next to nothing.
var payloads sync.Map

// serveStdio is a server whose tool payload{kind, bytes} returns about that much. size is "SEED TOOLS".
func serveStdio(size string) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		respond(os.Stdout, lines.Bytes(), size)
	}
}

func serveHTTP(w http.ResponseWriter, r *http.Request) {
	request, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	respond(w, request, "0 1")
}

func respond(to io.Writer, request rawjson.Value, size string) {
	id := rawjson.Get(request, "id")
	if id == nil {
		return
	}
	var result []byte
	switch rawjson.Text(rawjson.Get(request, "method")) {
	case protocol.Initialize:
		result = []byte(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"payloads","version":"1"}}`)
	case protocol.ListTools:
		result = toolList(size)
	case protocol.CallTool:
		arguments := rawjson.Get(request, "params", "arguments")
		made, ok := payloads.Load(string(arguments))
		if !ok {
			bytes, _ := strconv.Atoi(string(rawjson.Get(arguments, "bytes")))
			made = payload(rawjson.Text(rawjson.Get(arguments, "kind")), bytes)
			payloads.Store(string(arguments), made)
		}
		result = made.([]byte)
	default:
		result = []byte("{}")
	}
	out := bufio.NewWriter(to)
	_, _ = fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":`, []byte(id))
	_, _ = out.Write(result)
	_, _ = out.WriteString("}\n")
	_ = out.Flush()
}

var words = strings.Fields("create list update delete find send export invoice customer order ticket page branch image café 日本語 unpaid recent the of a")

func sentence(random *mathrand.Rand, length int) string {
	picked := make([]string, length)
	for i := range picked {
		picked[i] = words[random.IntN(len(words))]
	}
	return strings.Join(picked, " ")
}

func toolList(size string) []byte {
	var seed, count uint64
	_, _ = fmt.Sscan(size, &seed, &count)
	random := mathrand.New(mathrand.NewPCG(seed, 1))
	list := []byte(`{"tools":[{"name":"payload","inputSchema":{"type":"object","properties":{"kind":{"type":"string"},"bytes":{"type":"integer"}}},"annotations":{"readOnlyHint":true}}`)
	for i := uint64(1); i < count; i++ {
		list = fmt.Appendf(list, `,{"name":"tool_%d","description":%q,"inputSchema":{"type":"object","properties":{"id":{"type":"string","description":%q}}}}`,
			i, sentence(random, 30), sentence(random, 12))
	}
	return append(list, "]}"...)
}

// payload makes prose, JSON records inside a text (with a credential in one of a hundred, if leaky), or an image.
func payload(kind string, size int) []byte {
	random := mathrand.New(mathrand.NewPCG(uint64(size), 2))
	text := make([]byte, 0, size+kib)
	for n := 0; len(text) < size; n++ {
		switch {
		case kind == "base64":
			text = base64.StdEncoding.AppendEncode(text, fmt.Appendf(nil, "%024x", random.Uint64()))
		case kind == "leaky" && n%100 == 0:
			text = append(text, `{\"key\":\"`+credential+`7\"},`...)
		case kind == "json" || kind == "leaky":
			text = fmt.Appendf(text, `{\"id\":%d,\"title\":\"%s\",\"tags\":[\"a\",\"b\"],\"open\":true},`, random.Uint32(), sentence(random, 3))
		default:
			text = append(text, sentence(random, 12)+`.\n`...)
		}
	}
	if kind == "base64" {
		return fmt.Appendf(nil, `{"content":[{"type":"image","mimeType":"image/png","data":"%s"}]}`, text)
	}
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":"%s"}]}`, text)
}
