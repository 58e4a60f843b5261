package httpgate

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/loopback"
	"github.com/toolpost/toolpost/internal/token"
)

// guard refuses what a web page may have sent through the user's browser, and what this gateway sent itself.
func (s *Server) guard(r *http.Request) *refusal {
	if host := hostname(r.Host); !s.isOwn(host, r) {
		return refuse(http.StatusForbidden, badHost, fault.New(fault.Denied, "the gateway does not answer to the host %q", host).
			WithHint("if that name is the gateway's, start it with --allow-host"))
	}
	for _, origin := range r.Header["Origin"] {
		if from, err := url.Parse(origin); err != nil || from.Host == "" || !strings.EqualFold(from.Host, r.Host) && !s.isListed(from.Hostname()) {
			return refuse(http.StatusForbidden, badOrigin, fault.New(fault.Denied, "the gateway does not answer to pages of another origin"))
		}
	}
	if via := r.Header["Via"]; via != nil && s.options.Engine.Sent(via) {
		return refuse(http.StatusLoopDetected, ownUpstream, fault.New(fault.Config, "%w", engine.ErrOwnUpstream))
	}
	return nil
}

func (s *Server) isOwn(host string, r *http.Request) bool {
	if loopback.Is(host) || s.isListed(host) {
		return true
	}
	if c := s.options.Certificate; c != nil && c.Leaf != nil && c.Leaf.VerifyHostname(host) == nil {
		return true
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.Equal(net.ParseIP(host))
}

func (s *Server) isListed(host string) bool {
	return slices.ContainsFunc(s.options.Hosts, func(listed string) bool { return strings.EqualFold(hostname(listed), host) })
}

// hostname drops the port, which a tunnel or a container may have changed.
func hostname(host string) string { return (&url.URL{Host: host}).Hostname() }

// authenticate asks the store on every request, so that a revocation holds at once.
func (s *Server) authenticate(r *http.Request) (*tenant, *refusal) {
	var id token.ID
	if s.options.Tokens != nil {
		scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return nil, unauthorized(`Bearer realm="toolpost"`, "the gateway needs a bearer token")
		}
		if id = token.IDOf(strings.TrimSpace(secret)); !s.options.Tokens.Holds(id) {
			return nil, invalidToken()
		}
	}
	if t, ok := s.tenants.Load(id); ok {
		return t.(*tenant), nil
	}
	return s.join(id)
}
