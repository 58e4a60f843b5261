package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Sender sends one request.
type Sender func(ctx context.Context, r *Request) (rawjson.Value, error)

// Page gets one page of a listing. A server that does not know the method has none of its items.
func (send Sender) Page(ctx context.Context, listing protocol.Listing, cursor string, timeout time.Duration) (items []rawjson.Value, next string, err error) {
	var from rawjson.Value
	if cursor != "" {
		from = rawjson.String(cursor)
	}
	items, following, err := send.page(ctx, listing, from, timeout)
	return items, rawjson.Text(following), err
}

// page takes and returns a cursor as JSON, which is nil for none.
func (send Sender) page(ctx context.Context, listing protocol.Listing, cursor rawjson.Value, timeout time.Duration) (items []rawjson.Value, next rawjson.Value, err error) {
	result, err := send(ctx, &Request{Method: listing.Method, Params: new(rawjson.Object).Add("cursor", cursor).Value(), Timeout: timeout})
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); ok && rpc.Code == jsonrpc.CodeMethodNotFound {
		return nil, nil, nil
	}
	if next = rawjson.Get(result, "nextCursor"); rawjson.IsNull(next) {
		next = nil
	}
	return slices.Collect(rawjson.Elements(rawjson.Get(result, listing.Member))), next, err
}

// All gets every page of a listing.
func (send Sender) All(ctx context.Context, listing protocol.Listing, timeout time.Duration) ([]rawjson.Value, error) {
	var all []rawjson.Value
	size := 0
	seen := map[string]bool{"": true}
	for cursor := rawjson.Value(nil); ; {
		items, next, err := send.page(ctx, listing, cursor, timeout)
		// An empty cursor is a valid one, but many servers mean the end by it, and then refuse it or start again.
		_, refused := errors.AsType[*jsonrpc.Error](err)
		if refused && string(cursor) == `""` || len(all) > 0 && len(items) > 0 && bytes.Equal(all[0], items[0]) {
			return all, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", listing.Method, err)
		}
		for _, item := range items {
			size += len(item)
		}
		switch all = append(all, items...); {
		case max(len(all), len(seen)) > catalog.MaxTools:
			return nil, fault.New(fault.Limit, "it lists more than the limit of %d %s", catalog.MaxTools, listing.Member)
		case size > jsonrpc.MaxMessage:
			return nil, fault.New(fault.Limit, "its list of %s is past the limit of %d MiB", listing.Member, jsonrpc.MaxMessage>>20)
		case seen[string(next)]: // the end, or a server that would page for ever
			return all, nil
		}
		seen[string(next)], cursor = true, next
	}
}

// readCatalog asks the server what it offers now. previous may be nil.
func (c *connection) readCatalog(ctx context.Context, previous *catalog.Catalog) (*catalog.Catalog, error) {
	send := Sender(func(ctx context.Context, r *Request) (rawjson.Value, error) {
		result, err := c.request(ctx, r)
		return c.spec.Owner.Redact(result), err
	})
	offer := c.offer
	var err error
	// Some servers have tools and declare nothing at all.
	if c.offers(protocol.Tools) || !c.offers(protocol.Prompts) && !c.offers(protocol.Resources) {
		if offer.Tools, err = send.All(ctx, protocol.Tools, 0); err != nil && c.offers(protocol.Tools) {
			return nil, err
		}
	}
	if c.modern && c.kind == config.HTTP {
		offer.Tools = slices.DeleteFunc(offer.Tools, func(tool rawjson.Value) bool {
			_, err := protocol.HeaderParams(rawjson.Get(tool, "inputSchema"))
			if err != nil {
				offer.Skipped = append(offer.Skipped, fmt.Sprintf("tool %s was skipped: %v", rawjson.Get(tool, "name"), err))
			}
			return err != nil
		})
	}
	if c.offers(protocol.Prompts) {
		// Broken prompts should not cost the user the tools.
		if offer.Prompts, err = send.All(ctx, protocol.Prompts, probePatience); err != nil {
			offer.Skipped = append(offer.Skipped, err.Error())
			if previous != nil {
				for _, prompt := range previous.Prompts.All {
					offer.Prompts = append(offer.Prompts, prompt.Raw)
				}
			}
		}
	}
	if !c.alive() {
		return nil, context.Cause(c.ctx)
	}
	return catalog.New(c.spec.Name, offer), nil
}

func (c *connection) offers(listing protocol.Listing) bool {
	return !rawjson.IsNull(rawjson.Get(c.offer.Capabilities, listing.Capability))
}
