package web

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"testing"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

func TestInternalAddressesAreNeverDialled(t *testing.T) {
	hosts := []string{
		"127.0.0.1", "127.0.0.1.", "127.1", "2130706433", "0x7f000001", "0177.0.0.1", "0", "0.0.0.0", "１２７。０。０。１", "localhost", "LocalHost.", "a.localhost",
		"10.0.0.1", "172.16.0.1", "192.168.1.1", "100.100.100.200", "169.254.169.254", "168.63.129.16", "224.0.0.1",
		"[::1]", "[::]", "[::ffff:127.0.0.1]", "[::ffff:a9fe:a9fe]", "[::127.0.0.1]", "[64:ff9b::a00:1]", "[2002:7f00:1::]", "[fe80::1%25eth0]", "[fd00:ec2::254]",
		"private.test", "mixed.test", "mapped.test",
	}
	for name, env := range map[string]environ.Env{"direct": nil, "proxy": {"HTTP_PROXY": "http://proxy.test:3128"}} {
		t.Run(name, func(t *testing.T) {
			n := newNetwork(t, redirectByQuery)
			n.options.Env = env
			n.names = map[string][]string{"private.test": {"10.1.1.1"}, "mixed.test": {publicAddress, "::1"}, "mapped.test": {"::ffff:192.168.0.1"}}
			for _, host := range hosts {
				target := "http://" + host + "/"
				for dials, start := range []string{target, "http://public.test/?to=" + url.QueryEscape(target)} {
					n.dialled = nil
					if _, err := n.Fetch(t.Context(), urlArgs(start), permitAll); !fault.Is(err, fault.Denied) || len(n.dialled) != dials {
						t.Errorf("%s: dialled %q, error %v", start, n.dials(), err)
					}
				}
			}
		})
	}
}

func TestEachHopDialsTheAddressThatWasChecked(t *testing.T) {
	n := newNetwork(t, redirectByQuery)
	answers := []string{publicAddress, "127.0.0.1"}
	n.options.Resolver = func(context.Context, string, string) ([]netip.Addr, error) {
		answer := netip.MustParseAddr(answers[0])
		answers = answers[1:]
		return []netip.Addr{answer}, nil
	}
	if _, err := n.Fetch(t.Context(), urlArgs("http://rebind.test/?to=/next"), permitAll); !fault.Is(err, fault.Denied) || n.dials() != publicAddress+":80" {
		t.Errorf("dialled %q, error %v", n.dials(), err)
	}
}

func TestPublicTargetGoesThroughTheProxy(t *testing.T) {
	n := newNetwork(t, redirectByQuery)
	n.options.Env, n.names["unknown.test"] = environ.Env{"http_proxy": "http://proxy.test:3128"}, nil
	expect(t, n.fetch(t, `{"url":"http://public.test"}`), "arrived at public.test")
	if _, err := n.Fetch(t.Context(), urlArgs("http://unknown.test"), permitAll); !fault.Is(err, fault.Unavailable) || n.dials() != "proxy.test:3128" {
		t.Errorf("dialled %q, error %v", n.dials(), err)
	}
}

func TestAllowHostsLiftsTheGuardHostByHost(t *testing.T) {
	n := newNetwork(t, redirectByQuery)
	n.options.Settings.AllowHosts = []string{"Wiki.Corp", "localhost:3000", "::1"}
	n.names = map[string][]string{"wiki.corp": {"10.0.0.1"}, "a.wiki.corp": {"10.0.0.1"}}
	for target, allowed := range map[string]bool{
		"http://wiki.corp:81": true, "http://localhost:3000": true, "http://[::1]": true,
		"http://a.wiki.corp": false, "http://localhost": false, "http://wiki.corp/?to=http://10.0.0.1": false,
	} {
		if _, err := n.Fetch(t.Context(), urlArgs(target), permitAll); (err == nil) != allowed {
			t.Errorf("%s: %v", target, err)
		}
	}
}

func TestRedirectToAnotherHostNeedsPermission(t *testing.T) {
	n, refusal := newNetwork(t, redirectByQuery), errors.New("no")
	var asked []string
	_, err := n.Fetch(t.Context(), urlArgs("http://a.test/?to=http://A.test/?to=http://b.test/?to=http://c.test"), func(_ context.Context, host string) error {
		if asked = append(asked, host); host == "c.test" {
			return refusal
		}
		return nil
	})
	if !errors.Is(err, refusal) || !slices.Equal(asked, []string{"b.test", "c.test"}) || len(n.dialled) != 3 {
		t.Errorf("asked %v, dialled %q, error %v", asked, n.dials(), err)
	}
}

func FuzzTargetKeepsItsHost(f *testing.F) {
	for _, seed := range []string{"http://Example.com.:80/a?b c#d", "https://[::ffff:1.2.3.4]", "http://[fe80::1%25x]/", "http://ｅ。com"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		if target, err := parseTarget(raw); err == nil {
			if again, err := url.Parse(target.String()); err != nil || again.Hostname() != target.Hostname() {
				t.Errorf("%q became %q, which reads as %v, %v", raw, target, again, err)
			}
		}
	})
}
