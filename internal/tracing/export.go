package tracing

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/version"
)

// The defaults of OpenTelemetry's batch processor. Past the queue's size spans are
// dropped, because a slow collector must not slow calls.
const (
	maxBatch = 512
	maxQueue = 2048
)

// exporter sends spans from a goroutine that lives only while some are queued.
type exporter struct {
	settings *settings
	client   *http.Client
	hurry    chan struct{} // ends the wait for a fuller batch

	mu      sync.Mutex
	queue   []message
	drained chan struct{} // closed when the goroutine ends; nil while there is none
	failure error
}

func newExporter(settings *settings) *exporter {
	return &exporter{settings: settings, hurry: make(chan struct{}, 1), client: &http.Client{
		Transport: settings.transport,
		Timeout:   settings.timeout,
		// The headers are credentials for this endpoint alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (e *exporter) add(span message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.queue) < maxQueue {
		e.queue = append(e.queue, span)
	}
	if len(e.queue) == maxBatch {
		e.sendNow()
	}
	if e.drained == nil {
		e.drained = make(chan struct{})
		go e.drain()
	}
}

func (e *exporter) sendNow() {
	select {
	case e.hurry <- struct{}{}:
	default:
	}
}

func (e *exporter) drain() {
	select {
	case <-time.After(e.settings.delay):
	case <-e.hurry:
	}
	for batch := e.next(nil); batch != nil; {
		batch = e.next(e.send(batch))
	}
}

// next notes how the last batch went and takes another. With none left it marks
// the goroutine as ended.
func (e *exporter) next(failure error) []message {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failure = cmp.Or(e.failure, failure)
	if len(e.queue) == 0 {
		close(e.drained)
		e.queue, e.drained = nil, nil
		return nil
	}
	batch := e.queue[:min(len(e.queue), maxBatch)]
	e.queue = e.queue[len(batch):]
	return batch
}

func (e *exporter) flush(ctx context.Context) error {
	e.mu.Lock()
	drained := e.drained
	e.mu.Unlock()
	if drained != nil {
		e.sendNow()
		select {
		case <-drained:
		case <-ctx.Done():
			return fmt.Errorf("export traces: %w", ctx.Err())
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	failure := e.failure
	e.failure = nil
	return failure
}

func (e *exporter) send(batch []message) error {
	request, err := http.NewRequest(http.MethodPost, e.settings.endpoint, bytes.NewReader(encodeRequest(e.settings.resource, batch)))
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "toolpost/"+version.Number)
	for name, value := range e.settings.headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	response, err := e.client.Do(request)
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err // the URL may hold a key
		}
		return fmt.Errorf("export traces: %w", err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // lets the connection be used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("export traces: the collector answered HTTP %d", response.StatusCode)
	}
	return nil
}
