package control

import (
	"context"
	"io"
	"sync"

	"github.com/toolpost/toolpost/internal/daemon"
)

// silentEngines holds the engines that left a request unanswered and have not been heard from since.
// A suspended agent's gateway stays so for hours, and must not delay every look at the others.
type silentEngines struct{ sockets sync.Map }

func (e *silentEngines) has(socket daemon.Socket) bool {
	_, silent := e.sockets.Load(socket)
	return silent
}

// add holds an engine until it answers or ends. It waits on one connection, as each would stay in the engine's backlog.
func (e *silentEngines) add(life context.Context, socket daemon.Socket) {
	if _, held := e.sockets.LoadOrStore(socket, true); held {
		return
	}
	go func() {
		defer e.sockets.Delete(socket)
		conn, err := socket.Dial(life)
		if err != nil {
			return
		}
		defer func() { _ = conn.Close() }()
		defer context.AfterFunc(life, func() { _ = conn.Close() })()
		_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n") // a refusal is answer enough
		_, _ = conn.Read(make([]byte, 1))
	}()
}
