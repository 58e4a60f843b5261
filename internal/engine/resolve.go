package engine

import (
	"context"
	"strings"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/shellword"
)

// resolve finds the tool as its server offers it now. A refusal that the name
// alone decides comes before any server is started.
func (p *passage) resolve(ctx context.Context) error {
	s := p.session
	if p.builtin = s.builtinNamed(p.Name); p.builtin != nil {
		p.tool, p.item = p.Name, p.builtin.item()
		return nil
	}
	ref, err := s.locate(p.settings, protocol.Tools, p.Name)
	if err != nil {
		return err
	}
	p.member, p.tool = ref.member, ref.own
	// Without a catalogue a visible name may differ from the one in an allowlist.
	if ref.own != "" && (ref.item != nil || p.member.server.Allowlists == nil) {
		if p.decision = p.decide(false); p.decision.Verdict == policy.Deny {
			return p.denied()
		}
	}
	if p.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.Timeout)
		defer cancel()
	}
	if p.slot, p.item, err = s.fetch(ctx, ref); err != nil {
		return err
	}
	p.tool = p.item.Name
	return nil
}

// reference is a typed name of a tool or prompt, traced to its server.
type reference struct {
	listing protocol.Listing
	typed   string
	member  *member
	own     string        // the server's own name for it, as far as that can be told
	item    *catalog.Item // nil when no known catalogue has it
}

// locate finds the server that a name belongs to. It starts nothing.
func (s *Session) locate(set *settings, listing protocol.Listing, typed string) (reference, error) {
	best := reference{listing: listing, typed: typed}
	for _, m := range set.members {
		own, claimed := typed, true
		if !s.FrontsOne() {
			own, claimed = m.claims(typed)
		}
		if !claimed {
			continue
		}
		ref := reference{listing: listing, typed: typed, member: m, own: own}
		if ref.item = s.lookUp(s.known(m), ref); ref.item != nil {
			ref.own = ref.item.Name
			return ref, nil
		}
		if best.member == nil || own != "" { // a later name is the longer one
			best = ref
		}
	}
	if best.member == nil {
		return best, s.unknown(set, best)
	}
	return best, nil
}

// claims reports whether typed could name one of the server's items, and by which name of its own.
func (m *member) claims(typed string) (own string, ok bool) {
	if rest, ok := strings.CutPrefix(typed, m.server.Name); ok {
		if own, ok := strings.CutPrefix(rest, catalog.Separator); ok {
			return own, true
		}
		if own, ok := strings.CutPrefix(rest, "."); ok {
			return own, true
		}
	}
	return "", strings.HasPrefix(typed, m.prefix)
}

func itemsOf(offered *catalog.Catalog, listing protocol.Listing) catalog.Items {
	switch {
	case offered == nil:
		return catalog.Items{}
	case listing == protocol.Prompts:
		return offered.Prompts
	default:
		return offered.Tools
	}
}

func (s *Session) lookUp(offered *catalog.Catalog, ref reference) *catalog.Item {
	items := itemsOf(offered, ref.listing)
	if item := items.Visible(ref.typed); item != nil && !s.FrontsOne() {
		return item
	}
	return items.Named(ref.own)
}

// fetch connects to the reference's server, since a cached definition may be out of date.
func (s *Session) fetch(ctx context.Context, ref reference) (*slot, *catalog.Item, error) {
	sl, offered, err := s.connect(ctx, ref.member)
	if err != nil {
		return nil, nil, err
	}
	item := s.lookUp(offered, ref)
	if item == nil {
		return nil, nil, s.unknown(s.settings.Load(), ref)
	}
	return sl, item, nil
}

// unknown is the error for a name that nothing has, with the names that it is near.
func (s *Session) unknown(set *settings, ref reference) error {
	kind := strings.TrimSuffix(ref.listing.Member, "s")
	failure := fault.New(fault.NotFound, "there is no %s %q", kind, ref.typed).WithHint("see `toolpost %s`", ref.listing.Member)
	if ref.member != nil && ref.own != "" {
		server := ref.member.server.Name
		failure = fault.New(fault.NotFound, "server %q has no %s %q", server, kind, ref.own).WithHint("see `toolpost %s %s`", ref.listing.Member, shellword.Quote(server))
	} else if server, _, found := strings.Cut(strings.Replace(ref.typed, catalog.Separator, ".", 1), "."); found && ref.member == nil {
		_, err := set.named(server)
		failure = fault.From(err)
	}
	byModel := s.options.Route == policy.Host || s.options.Route == policy.Chat
	if m := set.find(ref.typed); m != nil && !byModel && !s.FrontsOne() {
		server := shellword.Quote(m.server.Name)
		return failure.WithHint("that is a server: write %s.NAME, with a name from `toolpost %s %[1]s`", server, ref.listing.Member)
	}
	var names []string
	for _, m := range set.members {
		for _, item := range itemsOf(s.known(m), ref.listing).All {
			switch {
			case ref.listing == protocol.Tools && s.refuses(set, m, item.Name), ref.listing == protocol.Prompts && !s.shows(m):
			case s.FrontsOne():
				names = append(names, item.Name)
			case byModel || strings.Contains(ref.typed, catalog.Separator):
				names = append(names, item.Visible)
			default:
				names = append(names, label(m.server.Name, item.Name))
			}
		}
	}
	return failure.Suggest(ref.typed, names)
}
