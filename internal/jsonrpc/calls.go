package jsonrpc

import (
	"strconv"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Calls numbers the requests that one side sends, and hands each its response.
// T is what the sender wants to remember about a request while it is in flight.
// The zero value is ready, and it is safe for concurrent use.
type Calls[T any] struct {
	mu      sync.Mutex
	last    int64
	waiting map[int64]*Call[T]
	ended   error
}

// Call is one request in flight.
type Call[T any] struct {
	ID   rawjson.Value
	Data T
	// Reply receives the response, and is closed instead if the connection ends.
	Reply <-chan *Message

	number int64
	reply  chan *Message
}

// Start numbers a request. It fails once [Calls.End] has been called.
func (c *Calls[T]) Start(data T) (*Call[T], error) {
	reply := make(chan *Message, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended != nil {
		return nil, c.ended
	}
	if c.waiting == nil {
		c.waiting = map[int64]*Call[T]{}
	}
	c.last++
	call := &Call[T]{ID: rawjson.Int(c.last), Data: data, Reply: reply, number: c.last, reply: reply}
	c.waiting[c.last] = call
	return call, nil
}

// Forget stops waiting for a response.
func (c *Calls[T]) Forget(call *Call[T]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, call.number)
}

// Find returns the request in flight with the given id, or nil.
func (c *Calls[T]) Find(id rawjson.Value) *Call[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.waiting[number(id)]
}

// All returns the requests in flight.
func (c *Calls[T]) All() []*Call[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := make([]*Call[T], 0, len(c.waiting))
	for _, call := range c.waiting {
		all = append(all, call)
	}
	return all
}

// Resolve delivers a response, and reports whether anything awaited it.
func (c *Calls[T]) Resolve(response *Message) bool {
	n := number(response.ID)
	c.mu.Lock()
	call := c.waiting[n]
	delete(c.waiting, n)
	c.mu.Unlock()
	if call != nil {
		call.reply <- response
	}
	return call != nil
}

// End fails every request in flight and all later ones. The first reason stays.
func (c *Calls[T]) End(reason error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended == nil {
		c.ended = reason
	}
	for _, call := range c.waiting {
		close(call.reply)
	}
	c.waiting = nil
}

// Err returns the reason given to End, or nil.
func (c *Calls[T]) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ended
}

// number reads an id of ours, also from a peer that echoes it as a string.
func number(id rawjson.Value) int64 {
	n, _ := strconv.ParseInt(strings.Trim(string(id), `"`), 10, 64)
	return n
}
