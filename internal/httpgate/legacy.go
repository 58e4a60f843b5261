package httpgate

import (
	"context"
	"net/http"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/protocol"
)

// session returns, in use, the legacy session that a request names. Another token's is unknown here.
func (t *tenant) session(r *http.Request, server string) (*conversation, *refusal) {
	id, version := r.Header.Get(protocol.HeaderSession), r.Header.Get(protocol.HeaderVersion)
	switch {
	case r.Method != http.MethodPost && (id == "" || version == protocol.Modern):
		return nil, notAllowed()
	case id == "":
		return nil, refuse(http.StatusBadRequest, noSession, fault.New(fault.Usage, "the request has no %s", protocol.HeaderSession).WithHint("send initialize first"))
	case version != "" && !protocol.IsLegacy(version):
		return nil, malformed(gateway.UnsupportedVersion(version))
	}
	if c := t.use(address{server, id}); c != nil {
		return c, nil
	}
	return nil, refuse(http.StatusNotFound, noSession, fault.New(fault.NotFound, "the session has ended").WithHint("send initialize again"))
}

// get opens a session's stream for what belongs to no request. A later one replaces it.
func (t *tenant) get(w http.ResponseWriter, r *http.Request, server string) *refusal {
	c, no := t.session(r, server)
	if no != nil {
		return no
	}
	defer t.release(c)
	if !acceptsEvents(r) {
		return refuse(http.StatusNotAcceptable, badRequest, fault.New(fault.Usage, "a GET must accept %s", eventsType))
	}
	ctx, drop := context.WithCancel(r.Context())
	defer drop()
	a := newAnswer(w, r, false)
	a.stream()
	a.keepAlive()

	t.mu.Lock()
	if c.stream != nil {
		c.dropStream()
	}
	c.stream, c.dropStream = a, drop
	c.SetStream(a)
	t.mu.Unlock()
	a.ping() // sends the headers
	select {
	case <-ctx.Done():
	case <-c.life.Done():
	case <-a.events.Done():
	}
	t.mu.Lock()
	if c.stream == a {
		c.stream, c.dropStream = nil, nil
		c.SetStream(nil)
	}
	t.mu.Unlock()
	a.finish(true)
	return nil
}

func (t *tenant) delete(w http.ResponseWriter, r *http.Request, server string) *refusal {
	c, no := t.session(r, server)
	if no != nil {
		return no
	}
	defer t.release(c)
	if t.remove(func(other *conversation) bool { return other == c }) != nil {
		c.close()
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
