// Package loopback tells the hosts to which plain HTTP is safe.
package loopback

import (
	"net/netip"
	"strings"
)

// Is reports whether a host, given without a port, can only be this machine.
func Is(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}
