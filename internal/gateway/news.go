package gateway

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// settlePause lets changes that come together be announced together.
const settlePause = 20 * time.Millisecond

// maxMissed bounds the changes that are kept for a client with no stream open.
const maxMissed = 256

const maxSubscriptions = 1024

// filterOf names the member of a listen request that asks for each list's changes.
var filterOf = map[string]string{
	protocol.ToolsChanged: "toolsListChanged", protocol.PromptsChanged: "promptsListChanged", protocol.ResourcesChanged: "resourcesListChanged",
}

// peer is a [Conn] as the engine's session knows it.
type peer struct{ conn *Conn }

func (p peer) Client() any                 { return p.conn }
func (p peer) Capabilities() rawjson.Value { return p.conn.client.Load().capabilities }
func (p peer) LogLevel() string            { return p.conn.client.Load().logLevel }

func (p peer) Changed() {
	select {
	case p.conn.changes <- struct{}{}:
	default:
	}
}

func (p peer) Notify(method string, params rawjson.Value) {
	if method != protocol.LogMessage || wantsLog(p.LogLevel(), params) {
		p.conn.tell(method, params)
	}
}

func (p peer) Answer(ctx context.Context, inputs []protocol.Input) ([]rawjson.Value, error) {
	c := p.conn
	c.mu.Lock()
	stream := c.stream
	c.mu.Unlock()
	if stream == nil || !c.client.Load().initialized {
		return nil, errCannotAsk
	}
	return c.ask(ctx, stream, inputs)
}

// tell sends news to a legacy client, and to the modern listeners that asked for it.
func (c *Conn) tell(method string, params rawjson.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key, m := method+rawjson.Text(rawjson.Get(params, "uri")), &jsonrpc.Message{Method: method, Params: untagged(params)}
	switch {
	case !c.client.Load().initialized:
	case c.stream != nil:
		_ = c.stream.SendLatest(key, m)
	case filterOf[method] != "" || method == protocol.ResourceUpdated && len(c.missed) < maxMissed:
		if c.missed == nil {
			c.missed = map[string]*jsonrpc.Message{}
		}
		c.missed[key] = m
	}
	for l := range c.listeners {
		if filter := filterOf[method]; filter != "" && rawjson.IsTrue(rawjson.Get(l.filter, filter)) {
			l.send(method, nil)
		}
	}
}

// untagged removes the id of toolpost's own subscription at a modern server.
func untagged(params rawjson.Value) rawjson.Value {
	if meta := rawjson.Get(params, "_meta"); rawjson.Get(meta, protocol.MetaSubscription) != nil {
		return rawjson.Set(params, "_meta", rawjson.Set(meta, protocol.MetaSubscription, nil))
	}
	return params
}

// current returns what stands for a list now. It starts nothing.
func (c *Conn) current(notification string) []rawjson.Value {
	switch notification {
	case protocol.ToolsChanged:
		return c.session.KnownDeclarations()
	case protocol.PromptsChanged:
		return promptDefinitions(c.session.KnownPrompts())
	default:
		return []rawjson.Value{rawjson.Encode(c.session.ResourceServers())}
	}
}

func fingerprint(definitions []rawjson.Value) string {
	hash := sha256.New()
	for _, definition := range definitions {
		hash.Write(definition)
	}
	return string(hash.Sum(nil))
}

// listed notes that the client knows a list, whose changes it is told of from then on.
func (c *Conn) listed(notification string, definitions []rawjson.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.announced[notification]; !known && c.options.Tools == nil {
		c.announced[notification] = fingerprint(definitions)
		peer{c}.Changed() // in case it changed while it was being read
	}
}

// announce tells the client of each list that is no longer what it knows.
func (c *Conn) announce() {
	for {
		select {
		case <-c.changes:
		case <-c.life.Done():
			return
		}
		select {
		case <-time.After(settlePause):
		case <-c.life.Done():
			return
		}
		c.mu.Lock()
		known := maps.Clone(c.announced)
		c.mu.Unlock()
		if len(known) > 0 {
			c.session.Prefetch() // a server may have been added
		}
		for notification, before := range known {
			if now := fingerprint(c.current(notification)); now != before {
				c.mu.Lock()
				c.announced[notification] = now
				c.mu.Unlock()
				c.tell(notification, nil)
			}
		}
	}
}

// watch is [engine.Session.Subscribe] within the client's limit.
func (c *Conn) watch(ctx context.Context, uri string, notify func(params rawjson.Value)) (_ func(), err error) {
	var stop func()
	if c.watching.Add(1) > maxSubscriptions {
		err = fault.New(fault.Limit, "this client is at the limit of %d subscriptions", maxSubscriptions)
	} else if stop, err = c.session.Subscribe(ctx, uri, notify); err == nil {
		return func() { c.watching.Add(-1); stop() }, nil
	}
	c.watching.Add(-1)
	return nil, err
}

func (c *Conn) subscribe(ctx context.Context, uri string) error {
	stop, err := c.watch(ctx, uri, func(params rawjson.Value) { c.tell(protocol.ResourceUpdated, params) })
	if err == nil {
		c.swapSubscription(uri, stop)
	}
	return err
}

func (c *Conn) swapSubscription(uri string, stop func()) {
	c.mu.Lock()
	earlier := c.subscriptions[uri]
	if c.subscriptions[uri] = stop; stop == nil {
		delete(c.subscriptions, uri)
	}
	c.mu.Unlock()
	if earlier != nil {
		earlier()
	}
}

// listener is a modern client's open subscriptions/listen request.
type listener struct {
	request *request
	filter  rawjson.Value // the part that was granted
}

func (l *listener) send(method string, params rawjson.Value) {
	meta := rawjson.Set(rawjson.Get(params, "_meta"), protocol.MetaSubscription, l.request.id)
	key := l.request.key + method + rawjson.Text(rawjson.Get(params, "uri"))
	_ = l.request.out.SendLatest(key, &jsonrpc.Message{Method: method, Params: rawjson.Set(params, "_meta", meta)})
}

func (r *request) listen(ctx context.Context) (rawjson.Value, error) {
	c, wanted := r.conn, rawjson.Get(r.params, "notifications")
	l := &listener{request: r}

	var granted rawjson.Object
	for _, notification := range slices.Sorted(maps.Keys(filterOf)) {
		if rawjson.IsTrue(rawjson.Get(wanted, filterOf[notification])) {
			granted.Add(filterOf[notification], rawjson.Value("true"))
			c.listed(notification, c.current(notification))
		}
	}
	var uris []rawjson.Value
	for uri := range rawjson.Elements(rawjson.Get(wanted, "resourceSubscriptions")) {
		stop, err := c.watch(ctx, rawjson.Text(uri), func(params rawjson.Value) {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.listeners[l] { // nothing may come before the acknowledgement
				l.send(protocol.ResourceUpdated, params)
			}
		})
		if err == nil {
			defer stop()
			uris = append(uris, uri)
		}
	}
	if uris != nil {
		granted.Add("resourceSubscriptions", rawjson.Array(uris))
	}
	l.filter = granted.Value()

	c.mu.Lock()
	l.send(protocol.ListenAcknowledged, new(rawjson.Object).Add("notifications", l.filter).Value())
	c.listeners[l] = true
	c.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-c.open.Done():
	}
	c.mu.Lock()
	delete(c.listeners, l)
	c.mu.Unlock()
	return new(rawjson.Object).Add("_meta", new(rawjson.Object).Add(protocol.MetaSubscription, r.id).Value()).Value(), nil
}
