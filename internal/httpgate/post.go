package httpgate

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// bodyOverhead is what any POST counts as, for the buffers that it holds while it is read.
const bodyOverhead = 64 << 10

var errBodies = errors.New("too many bytes in flight")

// post takes a client's messages, and answers those that are requests.
func (t *tenant) post(w http.ResponseWriter, r *http.Request, server string) *refusal {
	body := &meteredBody{tenant: t, from: http.MaxBytesReader(w, r.Body, t.server.limits.body)}
	defer body.release()
	messages, batch, no := body.messages(r)
	if no != nil {
		return no
	}
	if no = t.deliver(w, r, server, messages, batch); no != nil && !batch && messages[0].IsRequest() {
		no.id = messages[0].ID
	}
	return no
}

func (t *tenant) deliver(w http.ResponseWriter, r *http.Request, server string, messages []*jsonrpc.Message, batch bool) *refusal {
	var requests int64
	for _, m := range messages {
		if m.IsRequest() {
			requests++
		}
	}
	// Answers and cancellations are taken at any time, since they are what ends a call.
	inFlight := t.requests.Add(requests)
	defer t.requests.Add(-requests)
	switch {
	case requests > 0 && inFlight > t.server.limits.requests:
		return tooMany(t.server.limits.requests, "requests in flight")
	case requests > 0 && t.server.draining.Err() != nil:
		return shuttingDown()
	}

	var modern, opens bool
	var no *refusal
	for _, m := range messages {
		if modern, no = eraOf(r.Header, m); no != nil {
			return no
		}
		opens = opens || m.Method == protocol.Initialize && m.IsRequest()
	}
	var c *conversation
	switch {
	case batch && (modern || opens || requests > 0 && !acceptsEvents(r)):
		return malformed(jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "a batch needs an open session, and a client that accepts %s", eventsType))
	case modern && requests == 0: // it could name only another client's request
		w.WriteHeader(http.StatusAccepted)
		return nil
	case modern:
		c, no = t.stateless(server)
	case opens:
		if c, no = t.begin(server); no == nil {
			w.Header().Set(protocol.HeaderSession, c.address.session)
		}
	default:
		c, no = t.session(r, server)
	}
	if no != nil {
		return no
	}
	defer t.release(c)
	if via := r.Header["Via"]; via != nil {
		if err := c.session.ReachedVia(via); err != nil {
			return refuse(http.StatusLoopDetected, ownUpstream, fault.From(err))
		}
	}

	a := newAnswer(w, r, modern)
	ctx := context.Background() // in the legacy era a disconnect cancels nothing
	if modern {
		ctx = r.Context()
	}
	if batch {
		t.runBatch(ctx, c, messages, a)
	} else {
		t.run(ctx, c, messages[0], a)
	}
	a.finish(requests > 0)
	return nil
}

// run does a request's work on the handler's own goroutine.
func (t *tenant) run(ctx context.Context, c *conversation, m *jsonrpc.Message, a *answer) {
	began := time.Now()
	if work := c.Accept(ctx, m, a); work != nil {
		a.keepAlive()
		work()
	}
	if !m.IsRequest() {
		return
	}
	outcome := a.outcome()
	t.server.metrics.answered(m.Method, outcome, time.Since(began))
	if outcome == cancelled && c.life.Err() != nil {
		ended := fault.New(fault.ConnectionLost, "the request was cancelled, since its session or token has ended or the gateway has stopped")
		_ = a.SendLatest("", &jsonrpc.Message{ID: m.ID, Error: protocol.WrapFault(jsonrpc.CodeInternal, ended)})
	}
}

// runBatch is for revision 2025-03-26, the one with batches. Their responses go out as events.
func (t *tenant) runBatch(ctx context.Context, c *conversation, messages []*jsonrpc.Message, a *answer) {
	var working sync.WaitGroup
	for _, m := range messages {
		if m.IsRequest() {
			a.stream()
		}
		if work := c.Accept(ctx, m, a); work != nil {
			working.Go(work)
		}
	}
	a.keepAlive()
	working.Wait()
}

// meteredBody counts a body against its token's bytes in flight, until it is released.
type meteredBody struct {
	tenant  *tenant
	from    io.Reader
	counted int64
}

func (b *meteredBody) count(n int64) bool {
	b.counted += n
	return b.tenant.bodies.Add(n) <= b.tenant.server.limits.bodies
}

func (b *meteredBody) release() { b.tenant.bodies.Add(-b.counted) }

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.from.Read(p)
	if !b.count(int64(n)) {
		return n, errBodies
	}
	return n, err
}

func (b *meteredBody) messages(r *http.Request) (_ []*jsonrpc.Message, batch bool, _ *refusal) {
	limits := b.tenant.server.limits
	// A page can send other types to any address without the browser asking first.
	if kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";"); !strings.EqualFold(strings.TrimSpace(kind), jsonType) {
		return nil, false, refuse(http.StatusUnsupportedMediaType, badRequest, fault.New(fault.Usage, "the Content-Type must be %s", jsonType))
	}
	var messages []*jsonrpc.Message
	var text []byte
	var err error
	switch {
	case r.ContentLength > limits.body:
		err = &http.MaxBytesError{Limit: limits.body}
	case !b.count(bodyOverhead):
		err = errBodies
	default:
		messages, text, err = jsonrpc.ReadAll(b)
	}
	batch = rawjson.Value(text).Kind() == '['
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return nil, false, refuse(http.StatusRequestEntityTooLarge, pastLimit, fault.New(fault.Limit, "the body is past the limit of %d MiB", limits.body>>20))
	case errors.Is(err, errBodies):
		return nil, false, tooMany(limits.bodies>>20, "MiB of requests in flight")
	case err != nil:
		return nil, false, malformed(jsonrpc.Errorf(jsonrpc.CodeParse, "%v", err))
	case !batch && messages[0].Refused != nil && !messages[0].IsResponse():
		no := refuse(http.StatusBadRequest, badRequest, fault.From(messages[0].Refused))
		no.id = messages[0].ID
		return nil, false, no
	}
	return messages, batch, nil
}
