package upstream

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// acknowledgePatience bounds the wait for a modern server to take a subscription.
const acknowledgePatience = 2 * time.Second

// subscription is the interest of some clients in one resource. It outlives connections.
type subscription struct {
	clients int
	stop    func() // ends it on the current connection
}

// Subscribe asks to be notified when a resource changes, until stop is called.
func (i *Instance) Subscribe(ctx context.Context, uri string) (stop func(), err error) {
	c, err := i.acquire(ctx, true)
	if err != nil {
		return nil, err
	}
	defer i.release(c)
	i.subscribing.Lock()
	defer i.subscribing.Unlock()
	s := i.subscriptions[uri]
	if s == nil {
		s = new(subscription)
		if s.stop, err = c.subscribe(ctx, uri); err != nil {
			return nil, i.failed(c, protocol.Subscribe, err)
		}
		i.subscriptions[uri] = s
	}
	s.clients++
	i.subscribers.Add(1)
	return sync.OnceFunc(func() {
		i.subscribing.Lock()
		defer i.subscribing.Unlock()
		i.subscribers.Add(-1)
		if s.clients--; s.clients == 0 {
			delete(i.subscriptions, uri)
			s.stop()
		}
	}), nil
}

func (i *Instance) resubscribe(ctx context.Context, c *connection) {
	i.subscribing.Lock()
	defer i.subscribing.Unlock()
	for uri, s := range i.subscriptions {
		if stop, err := c.subscribe(ctx, uri); err == nil {
			s.stop = stop
		} else {
			i.spec.Owner.Log(LogEvent, "cannot subscribe again to "+uri+": "+err.Error())
		}
	}
}

func (c *connection) subscribe(ctx context.Context, uri string) (stop func(), err error) {
	if c.modern {
		uris := rawjson.Array([]rawjson.Value{rawjson.String(uri)})
		return c.listen(ctx, new(rawjson.Object).Add("resourceSubscriptions", uris).Value()), nil
	}
	params := new(rawjson.Object).Add("uri", rawjson.String(uri)).Value()
	if _, err := c.exchange(ctx, &Request{Method: protocol.Subscribe, Params: params, Timeout: probePatience}); err != nil {
		return nil, err
	}
	return func() {
		_, _ = c.exchange(c.ctx, &Request{Method: protocol.Unsubscribe, Params: params, Timeout: acknowledgePatience})
	}, nil
}

// watchLists opts in to a modern server's list changes; a legacy one sends them unasked.
func (c *connection) watchLists(ctx context.Context) {
	var filter rawjson.Object
	for _, list := range []string{"tools", "prompts", "resources"} {
		if c.modern && rawjson.IsTrue(rawjson.Get(c.offer.Capabilities, list, "listChanged")) {
			filter.Add(list+"ListChanged", rawjson.Value("true"))
		}
	}
	if !filter.Empty() {
		c.listen(ctx, filter.Value())
	}
}

// listen keeps a modern subscription open until stop or the end of the
// connection. It returns once the server has taken it, or after a short wait.
func (c *connection) listen(ctx context.Context, filter rawjson.Value) (stop func()) {
	life, stop := context.WithCancel(c.ctx)
	taken := make(chan struct{})
	markTaken := sync.OnceFunc(func() { close(taken) })
	go func() {
		defer markTaken()
		const first, longest = 250 * time.Millisecond, 30 * time.Second
		params := new(rawjson.Object).Add("notifications", filter).Value()
		acknowledged := markTaken
		for failures := 0; ; failures++ {
			opened := time.Now()
			_, err := c.exchange(life, &Request{Method: protocol.Listen, Params: params, onProgress: acknowledged})
			if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
				return
			}
			if time.Since(opened) > longest {
				failures = 0
			}
			markTaken()
			acknowledged = c.outdate // a change may have been missed in between
			select {
			case <-time.After(backoff(first, longest, failures)):
			case <-life.Done():
				return
			}
		}
	}()
	select {
	case <-taken:
	case <-time.After(acknowledgePatience):
	case <-ctx.Done():
	}
	return stop
}

// applyLogLevel turns a caller's log level into the setting that a legacy server
// keeps. Callers share that setting, so it only ever falls; each filters its own.
func (c *connection) applyLogLevel(ctx context.Context, level string) {
	if c.modern || level == "" || rawjson.IsNull(rawjson.Get(c.offer.Capabilities, "logging")) {
		return
	}
	if set, ok := c.logLevel.Load().(string); ok && slices.Index(protocol.LogLevels, set) <= slices.Index(protocol.LogLevels, level) {
		return
	}
	c.logLevel.Store(level)
	params := new(rawjson.Object).Add("level", rawjson.String(level)).Value()
	_, _ = c.exchange(ctx, &Request{Method: protocol.SetLogLevel, Params: params, Timeout: acknowledgePatience})
}
