package web

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"code.dny.dev/ssrf"
	"golang.org/x/net/idna"

	"github.com/toolpost/toolpost/internal/fault"
)

// parseTarget reads a URL and gives its host the one spelling that is shown to a
// person, checked and dialled.
func parseTarget(raw string) (*url.URL, error) {
	if len(raw) > maxURLBytes {
		return nil, fault.New(fault.Limit, "the URL is longer than %d bytes", maxURLBytes).WithHint("shorten it")
	}
	target, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return nil, fault.New(fault.InvalidArgs, "webfetch needs an http or https URL").WithHint("pass a whole one, such as https://example.com/page")
	}
	if target.User != nil {
		return nil, fault.New(fault.InvalidArgs, "the URL holds a user name or password").WithHint("remove what comes before the @")
	}
	host, err := canonicalHost(target.Hostname())
	if err != nil {
		return nil, err
	}
	target.Host = strings.TrimSuffix(net.JoinHostPort(host, target.Port()), ":")
	target.Fragment, target.RawFragment = "", ""
	target.RawQuery = strings.ReplaceAll(target.RawQuery, " ", "%20")
	if target.Path == "" {
		target.Path = "/"
	}
	return target, nil
}

func canonicalHost(host string) (string, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().WithZone("").String(), nil
	}
	name, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(host)
	name = strings.TrimRight(name, ".")
	if err != nil || name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return "", fault.New(fault.InvalidArgs, "%q is not a host name", host).WithHint("check the URL")
	}
	// Resolvers and proxies read 2130706433, 0x7f.1 and 0177.0.0.1 as addresses, and not all alike.
	if _, err := netip.ParseAddr(name); err != nil && endsInNumber(name) {
		return "", fault.New(fault.Denied, "%q is an address in an ambiguous spelling", host).WithHint("write it as four decimal numbers")
	}
	return name, nil
}

func endsInNumber(name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	return strings.HasPrefix(last, "0x") || strings.Trim(last, "0123456789") == ""
}

// addresses resolves a target's host, and refuses it if any answer is not public.
// The caller dials these and never the name, which could resolve otherwise next time.
func (c *Client) addresses(ctx context.Context, host string) ([]netip.Addr, error) {
	var addresses []netip.Addr
	if literal, err := netip.ParseAddr(host); err == nil {
		addresses = []netip.Addr{literal}
	} else if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		addresses = []netip.Addr{netip.IPv6Loopback()}
	} else if addresses, err = c.options.Resolver(ctx, "ip", host); err != nil {
		return nil, fault.New(fault.Unavailable, "cannot resolve %s: %w", host, err).
			WithHint("check the name; if only your proxy can resolve it, add it to web.allowHosts in your own config file")
	}
	if !slices.ContainsFunc(addresses, isInternal) {
		return addresses, nil
	}
	return nil, fault.New(fault.Denied, "%s is a loopback, private, link-local or reserved address", host).
		WithHint("to let webfetch reach it, add %q to web.allowHosts in your own config file", host)
}

func isInternal(address netip.Addr) bool {
	address = address.Unmap()
	if ssrf.IPv6NAT64Prefix.Contains(address) {
		bytes := address.As16()
		address = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	azureMetadata := netip.MustParsePrefix("168.63.129.16/32") // the one such service at a public address
	guardian := ssrf.New(ssrf.WithAnyNetwork(), ssrf.WithAnyPort(), ssrf.WithDeniedV4Prefixes(azureMetadata))
	return guardian.Safe("tcp", netip.AddrPortFrom(address, 0).String(), nil) != nil
}

// isAllowed reports whether web.allowHosts names the target, as a host or as host:port.
func (c *Client) isAllowed(target *url.URL) bool {
	return slices.ContainsFunc(c.options.Settings.AllowHosts, func(entry string) bool {
		host, port, err := net.SplitHostPort(entry)
		if err != nil {
			host, port = strings.Trim(entry, "[]"), portOf(target)
		}
		host, err = canonicalHost(host)
		return err == nil && host == target.Hostname() && port == portOf(target)
	})
}

func portOf(target *url.URL) string {
	switch {
	case target.Port() != "":
		return target.Port()
	case target.Scheme == "https":
		return "443"
	default:
		return "80"
	}
}
