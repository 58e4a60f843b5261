// Package transport carries JSON-RPC messages to and from one MCP server.
//
// Every kind of connection is a [Conn] that delivers to a [Receiver], and code
// above this seam cannot tell them apart. A Conn lives once: reconnecting, and
// deciding what may be sent again, belong to package upstream.
package transport

import (
	"context"
	"errors"
	"net/http"

	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Conn is one connection to a server. All its methods may overlap.
type Conn interface {
	// Send delivers m. On Streamable HTTP it returns once a request's response has
	// gone to the Receiver, and ending ctx drops that one HTTP request; elsewhere it
	// returns at once. header holds the protocol's own headers for this message and
	// may be nil. An error is a *fault.Error whose Ran is "no" only when the server
	// provably did not act on m.
	Send(ctx context.Context, m *jsonrpc.Message, header http.Header) error
	// Ready says that the handshake agreed on a protocol version.
	Ready(version string)
	// Close ends the connection and waits for its goroutines. Closing twice is safe.
	Close()
}

// Receiver takes what arrives on a Conn. Its methods must not block or close the Conn.
type Receiver interface {
	// Receive takes one message. related is the id of the request on whose response
	// stream it came, where the transport knows that.
	Receive(m *jsonrpc.Message, related rawjson.Value)
	// Note takes a line for the server's log, such as output that is not a message.
	Note(text string)
	// Lost is called at most once, when the connection ends other than by Close.
	Lost(err error)
}

// Authorizer supplies the credential of a remote server.
type Authorizer interface {
	// Authorization returns the header's value for the next request, or "" for none.
	Authorization(ctx context.Context) (string, error)
	// Rejected is told of a 401 or 403 to a request that carried sent. It returns nil
	// when a fresh credential makes one more try worthwhile, else the error to report.
	Rejected(ctx context.Context, sent string, response *http.Response) error
}

// ErrGone is wrapped by a Send error when the message provably did not run and
// the connection is finished: an expired session, a refused dial, a closed Conn.
// The message may be sent once more on a new connection.
var ErrGone = errors.New("the connection is gone")

// ErrScope is wrapped by an [Authorizer]'s error when one request needs a wider
// sign-in. The connection still serves the others.
var ErrScope = errors.New("needs more permission")
