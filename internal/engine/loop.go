package engine

import (
	"crypto/rand"
	"errors"
	"hash/maphash"
	"maps"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/shellword"
)

// Gateways that lead back to each other would list each other's tools without end. So each
// server is handed a trail: marks for itself and for the servers through which its gateway
// was reached. A gateway that finds one of its own servers on a trail is part of a loop.
const (
	// trailVariable takes the trail to a process. To a remote server the Via header takes its hops.
	trailVariable = "TOOLPOST_STARTED_BY"
	// hopPrefix begins the mark that an HTTP gateway gives a server.
	hopPrefix = "toolpost-"
	maxHops   = 32
)

// ErrOwnUpstream is the failure of a server whose URL leads back to the HTTP gateway that calls it.
var ErrOwnUpstream = errors.New("the URL leads to this gateway itself, which cannot be its own upstream")

// listensAt reports whether a URL plainly names the engine's own gateway.
func (e *Engine) listensAt(address string) bool {
	own := e.options.Listening
	parsed, err := url.Parse(address)
	if !own.IsValid() || err != nil || parsed.Port() != strconv.Itoa(int(own.Port())) {
		return false
	}
	host, err := netip.ParseAddr(strings.Replace(parsed.Hostname(), "localhost", "127.0.0.1", 1))
	return err == nil && (host == own.Addr().Unmap() || host.IsLoopback() && own.Addr().IsUnspecified())
}

// hopMaker marks an HTTP gateway's servers, in a way that tells a stranger nothing.
type hopMaker struct {
	prefix string
	seed   maphash.Seed
}

func newHopMaker() *hopMaker {
	return &hopMaker{hopPrefix + strings.ToLower(rand.Text()[:12]) + "-", maphash.MakeSeed()}
}

func (h *hopMaker) of(server *config.Server) string {
	return h.prefix + strconv.FormatUint(maphash.String(h.seed, server.Key), 36)
}

func hopsIn(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == ',' })
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, hopPrefix) || len(word) > 64 })
}

// trail returns the marks that lead to the slot's server, with spaces between.
func (sl *slot) trail() string {
	d := sl.definition.Load()
	trail := d.config.Source.Env.Get(trailVariable)
	if hops := sl.engine.hops; hops != nil {
		sl.mu.Lock()
		defer sl.mu.Unlock()
		trail += " " + strings.Join(sl.heard, " ") + " " + hops.of(d.server)
	}
	return trail
}

// via returns the Via header of the next request, or "".
func (sl *slot) via() string {
	hops := hopsIn(sl.trail())
	if len(hops) == 0 {
		return ""
	}
	return "1.1 " + strings.Join(hops, ", 1.1 ")
}

// withTrail returns env for whoever runs the slot's server, with one more mark if that is not "".
func (sl *slot) withTrail(env environ.Env, mark string) environ.Env {
	marked := environ.Env{}
	maps.Copy(marked, env)
	marked[trailVariable] = strings.Join(strings.Fields(sl.trail()+" "+mark), " ")
	return marked
}

// Sent reports whether a request with these Via headers came from this engine, through no other gateway.
func (e *Engine) Sent(via []string) bool {
	hops := hopsIn(strings.Join(via, ","))
	return e.hops != nil && len(hops) > 0 && strings.HasPrefix(hops[len(hops)-1], e.hops.prefix)
}

// ReachedVia takes the Via headers of a request to an HTTP gateway. It fails if
// the request came through one of the servers that it could reach.
func (s *Session) ReachedVia(via []string) error {
	hops := hopsIn(strings.Join(via, ","))
	if len(hops) == 0 || s.engine.hops == nil {
		return nil
	}
	members := s.settings.Load().members
	for _, m := range members {
		if s.reaches(m) && slices.Contains(hops, s.engine.hops.of(m.server)) {
			return fault.New(fault.Config, "that gateway's server %q leads back here, and a gateway cannot be its own upstream", m.server.Name).
				WithHint("remove one of the two, or name a single server in its URL: /mcp/SERVER")
		}
	}
	for _, m := range members {
		if sl, err := s.slot(m); err == nil {
			sl.hear(hops)
		}
	}
	return nil
}

func (sl *slot) hear(hops []string) {
	sl.mu.Lock()
	defer sl.mu.Unlock()
	for _, hop := range hops[:min(len(hops), maxHops)] {
		if !slices.Contains(sl.heard, hop) {
			sl.heard = append(sl.heard[max(0, len(sl.heard)+1-maxHops):], hop)
		}
	}
}

// processMark identifies a local server as it is written, which is the same in every gateway that reads it.
func processMark(server *config.Server) string {
	words := slices.Concat([]string{server.Name, server.Command, server.Cwd}, server.Args, slices.Sorted(slices.Values(environ.Env(server.Env).List())))
	return digest([]byte(strings.Join(words, "\x00")))[:16]
}

// refuseLoop keeps a gateway from starting a server by which it was itself started. If that is
// plainly toolpost the whole gateway fails, which shows the mistake to the one that started it.
// Any other may be an agent with toolpost among its own servers, and keeps the rest.
func (s *Session) refuseLoop(set *settings) error {
	trail := strings.Fields(set.config.Source.Env.Get(trailVariable))
	if len(trail) == 0 || s.options.Route != policy.Host {
		return nil
	}
	for _, m := range set.members {
		if m.disabled || !slices.Contains(trail, processMark(m.server)) {
			continue
		}
		refused := *m.server
		refused.Problem = fault.New(fault.Config, "%s: server %q leads back to this gateway, which cannot be its own upstream", refused.Defined, refused.Name).
			WithHint("run: toolpost remove %s", shellword.Quote(refused.Name))
		if line := filepath.Base(refused.Command) + " " + strings.Join(refused.Args, " "); strings.Contains(line, "toolpost") && strings.Contains(line, "serve") {
			return refused.Problem
		}
		s.engine.warn(refused.Problem.Message)
		m.server = &refused
	}
	return nil
}
