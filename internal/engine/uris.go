package engine

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const qualifiedScheme = "toolpost://"

// QualifiedURI names a resource of one server, whatever other servers have.
func QualifiedURI(server, uri string) string {
	return qualifiedScheme + url.PathEscape(server) + "/" + uri
}

func uriMember(listing protocol.Listing) string {
	if listing == protocol.Templates {
		return "uriTemplate"
	}
	return "uri"
}

// MergedResources returns the resources or templates of all servers as one list for a host.
// A URI stays as it is unless two servers have it. Servers that were listed before are not started.
func (s *Session) MergedResources(ctx context.Context, listing protocol.Listing) []rawjson.Value {
	items := s.gather(ctx, s.settings.Load().members, listing, s.freshItems).Items
	member := uriMember(listing)
	owners := map[string]string{} // "" where there are several
	for _, item := range items {
		uri := rawjson.Text(rawjson.Get(item.Definition, member))
		if other, taken := owners[uri]; taken && other != item.Server {
			owners[uri] = ""
		} else {
			owners[uri] = item.Server
		}
	}
	merged := make([]rawjson.Value, len(items))
	for i, item := range items {
		merged[i] = item.Definition
		if uri := rawjson.Text(rawjson.Get(item.Definition, member)); owners[uri] == "" {
			merged[i] = rawjson.Set(item.Definition, member, rawjson.String(QualifiedURI(item.Server, uri)))
		}
	}
	return merged
}

// locateResource finds the server of a URI or URI template, and that server's own spelling of it.
// It never guesses between servers.
func (s *Session) locateResource(ctx context.Context, uri string) (m *member, own string, err error) {
	set := s.settings.Load()
	rest, qualified := strings.CutPrefix(uri, qualifiedScheme)
	switch own = uri; {
	case s.FrontsOne():
		m, err = s.sole()
	case qualified:
		var escaped string
		escaped, own, _ = strings.Cut(rest, "/")
		name, _ := url.PathUnescape(escaped)
		m, err = set.named(name)
	default:
		m, err = s.ownerOfURI(ctx, set, uri)
	}
	if err != nil {
		return nil, "", err
	}
	return m, own, s.barred(m)
}

func (s *Session) ownerOfURI(ctx context.Context, set *settings, uri string) (*member, error) {
	s.discover(ctx, set.members, false)
	candidates := s.withResources(set.members)
	if len(candidates) > 1 {
		fits := map[string]fit{}
		for _, listing := range []protocol.Listing{protocol.Resources, protocol.Templates} {
			for _, item := range s.gather(ctx, candidates, listing, s.recallItems).Items {
				fits[item.Server] = max(fits[item.Server], fitOf(rawjson.Text(rawjson.Get(item.Definition, uriMember(listing))), uri))
			}
		}
		best := unrelated
		for _, m := range candidates {
			// A link in a tool's result need not be listed, but its server is running.
			if sl := m.slot.Load(); sl != nil && sl.running() {
				fits[m.server.Name] = max(fits[m.server.Name], isRunning)
			}
			best = max(best, fits[m.server.Name])
		}
		candidates = slices.DeleteFunc(candidates, func(m *member) bool { return best == unrelated || fits[m.server.Name] < best })
	}
	switch len(candidates) {
	case 0:
		return nil, fault.New(fault.NotFound, "no server has the resource %q", uri).WithHint("name its server: %s", QualifiedURI("SERVER", uri))
	case 1:
		return candidates[0], nil
	default:
		first, second := candidates[0].server.Name, candidates[1].server.Name
		return nil, fault.New(fault.NotFound, "the resource %q could be that of %q or of %q", uri, first, second).
			WithHint("name its server: %s", QualifiedURI(first, uri))
	}
}

// fit says how surely a URI is a server's.
type fit int

const (
	unrelated fit = iota
	isRunning
	sameScheme
	fitsTemplate
	isListed
)

func fitOf(listed, uri string) fit {
	stem, _, isTemplate := strings.Cut(listed, "{")
	scheme, _, _ := strings.Cut(uri, ":")
	switch {
	case listed == uri:
		return isListed
	case isTemplate && strings.HasPrefix(uri, stem):
		return fitsTemplate
	case strings.HasPrefix(listed, scheme+":"):
		return sameScheme
	default:
		return unrelated
	}
}

// requalify puts the prefix by which a client named a resource back on an object's uri.
func requalify(object rawjson.Value, prefix string) rawjson.Value {
	if prefix == "" {
		return object
	}
	return rawjson.Set(object, "uri", rawjson.String(prefix+rawjson.Text(rawjson.Get(object, "uri"))))
}
