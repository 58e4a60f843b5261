package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/upstream"
)

// Item is a resource, template or prompt as its server defines it.
type Item struct {
	Server     string
	Definition rawjson.Value
}

// ServerFailure is one server's share of a failed listing.
type ServerFailure struct {
	Server string `json:"server"`
	Error  string `json:"error"`
}

// Listed is the answer to a listing of resources or templates.
type Listed struct {
	Items      []Item
	NextCursor string
	Errors     []ServerFailure
}

// Resources lists all pages of one server's resources or templates or, for "", of every
// server that has them. Only the failure of a server that was named is an error.
func (s *Session) Resources(ctx context.Context, listing protocol.Listing, server string) (Listed, error) {
	members, err := s.settings.Load().selected(server)
	if err != nil {
		return Listed{}, err
	}
	if server == "" {
		return s.gather(ctx, members, listing, s.fetchItems), nil
	}
	if err := s.barred(members[0]); err != nil {
		return Listed{}, err
	}
	items, err := s.fetchItems(ctx, members[0], listing)
	return Listed{Items: itemsFrom(server, items)}, s.engine.Masked(err)
}

func itemsFrom(server string, definitions []rawjson.Value) []Item {
	items := make([]Item, len(definitions))
	for i, definition := range definitions {
		items[i] = Item{server, definition}
	}
	return items
}

// barred says why the session gets nothing but tools from a server, or returns nil.
func (s *Session) barred(m *member) error {
	if err := m.unusable(); err != nil || s.shows(m) {
		return err
	}
	return fault.New(fault.Denied, "policy refused server %q", m.server.Name).WithHint("see its permission and exposure in %s", m.server.Defined)
}

// withResources returns the members that are known to have resources for this session.
func (s *Session) withResources(members []*member) []*member {
	return slices.DeleteFunc(slices.Clone(members), func(m *member) bool {
		offered := s.known(m)
		return offered == nil || !offered.Offers(protocol.Resources) || !s.shows(m)
	})
}

type itemSource func(context.Context, *member, protocol.Listing) ([]rawjson.Value, error)

// gather asks servers side by side, and waits a bounded time for the slowest.
func (s *Session) gather(ctx context.Context, members []*member, listing protocol.Listing, source itemSource) Listed {
	ctx, cancel := context.WithTimeout(ctx, s.patience())
	defer cancel()
	s.discover(ctx, members, false)
	var listed Listed
	for _, m := range members {
		if s.shows(m) {
			if err := s.lacksCatalog(m); err != nil {
				listed.Errors = append(listed.Errors, ServerFailure{m.server.Name, err.Error()})
			}
		}
	}
	members = s.withResources(members)
	items, failures := make([][]rawjson.Value, len(members)), make([]error, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		asking.Go(func() { items[i], failures[i] = source(ctx, m, listing) })
	}
	asking.Wait()
	for i, m := range members {
		if listed.Items = append(listed.Items, itemsFrom(m.server.Name, items[i])...); failures[i] != nil {
			listed.Errors = append(listed.Errors, ServerFailure{m.server.Name, s.engine.masked(failures[i]).Message})
		}
	}
	return listed
}

// sender returns the way to list a server's resources, or nil if it has none.
func (s *Session) sender(ctx context.Context, m *member) (*slot, upstream.Sender, error) {
	s.teach(s.settings.Load())
	sl, offered, err := s.connect(ctx, m)
	if err != nil || !offered.Offers(protocol.Resources) {
		return nil, nil, err
	}
	return sl, func(ctx context.Context, r *upstream.Request) (rawjson.Value, error) { return s.request(ctx, sl, r) }, nil
}

func (s *Session) fetchItems(ctx context.Context, m *member, listing protocol.Listing) ([]rawjson.Value, error) {
	sl, send, err := s.sender(ctx, m)
	if send == nil {
		return nil, err
	}
	items, err := send.All(ctx, listing, 0)
	if err == nil {
		sl.keepItems(listing, items)
	}
	return items, err
}

// recallItems is fetchItems that starts a server only if its items were never seen.
func (s *Session) recallItems(ctx context.Context, m *member, listing protocol.Listing) ([]rawjson.Value, error) {
	if sl, err := s.slot(m); err == nil {
		if items, ok := sl.keptItems(listing); ok {
			return items, nil
		}
	}
	return s.fetchItems(ctx, m, listing)
}

// freshItems asks a server that is running, and recalls the items of one that is not.
func (s *Session) freshItems(ctx context.Context, m *member, listing protocol.Listing) ([]rawjson.Value, error) {
	if sl := m.slot.Load(); sl != nil && sl.instance.Status().State == upstream.Ready {
		return s.fetchItems(ctx, m, listing)
	}
	return s.recallItems(ctx, m, listing)
}

func (sl *slot) keepItems(listing protocol.Listing, items []rawjson.Value) {
	sl.engine.catalogs.SaveItems(sl.server().CatalogKeys, listing, items)
	sl.mu.Lock()
	defer sl.mu.Unlock()
	if sl.items == nil {
		sl.items = map[protocol.Listing][]rawjson.Value{}
	}
	sl.items[listing] = items
}

func (sl *slot) keptItems(listing protocol.Listing) ([]rawjson.Value, bool) {
	sl.mu.Lock()
	items, kept := sl.items[listing]
	outdated := sl.items != nil
	sl.mu.Unlock()
	if kept || outdated && sl.running() {
		return items, kept
	}
	return sl.engine.catalogs.Items(sl.server().CatalogKeys, listing)
}

func (sl *slot) forgetItems() {
	sl.mu.Lock()
	defer sl.mu.Unlock()
	sl.items = map[protocol.Listing][]rawjson.Value{}
}
