// Command floor is the least that a gateway with an audit trail could do. It relays messages to
// a stdio server, parses nothing, and writes two log lines a call. It serves one client.
//
//	floor [-http ADDRESS] COMMAND ARG…
package main

import (
	"bufio"
	"bytes"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"sync"
)

func main() {
	address := flag.String("http", "", "serve HTTP on this address, not stdio")
	flag.Parse()
	server := exec.Command(flag.Arg(0), flag.Args()[1:]...)
	toServer, fromServer := must(server.StdinPipe()), must(server.StdoutPipe())
	if err := server.Start(); err != nil {
		log.Fatal(err)
	}
	trail, record := must(os.Create("floor.log")), append(bytes.Repeat([]byte("x"), 250), '\n')
	logged := func(pass func([]byte)) func([]byte) {
		return func(message []byte) {
			must(trail.Write(record))
			pass(message)
		}
	}
	send := logged(func(message []byte) { must(toServer.Write(message)) })
	if *address == "" {
		go eachLine(fromServer, logged(func(message []byte) { must(os.Stdout.Write(message)) }))
		eachLine(os.Stdin, send)
		return
	}

	runtime.GOMAXPROCS(1) // as toolpost does, since it is faster
	var waiting sync.Map
	go eachLine(fromServer, logged(func(message []byte) {
		if reply, ok := waiting.LoadAndDelete(idOf(message)); ok {
			reply.(chan []byte) <- message
		}
	}))
	log.Fatal(http.ListenAndServe(*address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		message, reply := must(io.ReadAll(r.Body)), make(chan []byte, 1)
		id := idOf(message)
		if id == "" {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		waiting.Store(id, reply)
		send(message)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(<-reply) // the client reports a failure
	})))
}

func eachLine(from io.Reader, visit func([]byte)) {
	for lines := bufio.NewReaderSize(from, 1<<16); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		visit(line)
	}
}

// idOf counts on mcpload's way of writing a message.
func idOf(message []byte) string {
	_, rest, _ := bytes.Cut(message, []byte(`"id":`))
	id, _, _ := bytes.Cut(rest, []byte(","))
	return string(id)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
