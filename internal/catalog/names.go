package catalog

import (
	"slices"
	"strconv"
	"strings"
)

// Separator joins a server's name to a tool's.
const Separator = "__"

const (
	maxName    = 48 // hosts add a prefix of their own within 64
	maxPrefix  = 20 // of the server's name, in a name that is cut
	suffixSize = 8
)

// Prefix returns what every visible name of the server begins with.
func Prefix(server string) string {
	name := sanitize(server)
	if len(name) > maxPrefix {
		return name[:maxPrefix]
	}
	return name + Separator
}

// assignNames gives each item a visible name that depends only on this server
// and its items, in any order. Adding another server thus renames nothing.
func assignNames(server string, items []*Item) map[string]*Item {
	// Another server's names could spell the same as this one's, unless the
	// first separator in a name is sure to be the real one.
	distinct := sanitize(server) == server && !strings.Contains(server+"_", Separator)
	wanted := make(map[string]int, len(items))
	for _, item := range items {
		item.Visible = server + Separator + sanitize(item.Name)
		wanted[item.Visible]++
	}
	names := make(map[string]*Item, len(items))
	var hashed []*Item
	for _, item := range items {
		unchanged := strings.HasSuffix(item.Visible, Separator+item.Name)
		if distinct && len(item.Visible) <= maxName && (unchanged || wanted[item.Visible] == 1) {
			names[item.Visible] = item
		} else {
			hashed = append(hashed, item)
		}
	}
	slices.SortFunc(hashed, func(a, b *Item) int { return strings.Compare(a.Name, b.Name) }) // in case two hashes collide
	for _, item := range hashed {
		item.Visible = hashedName(server, item.Name, 0)
		for attempt := 1; names[item.Visible] != nil; attempt++ {
			item.Visible = hashedName(server, item.Name, attempt)
		}
		names[item.Visible] = item
	}
	return names
}

func hashedName(server, name string, attempt int) string {
	suffix := "_" + digest([]byte(server + "\x00" + name + "\x00" + strconv.Itoa(attempt)))[:suffixSize]
	stem := strings.TrimSuffix(Prefix(server), Separator) + Separator + sanitize(name)
	return stem[:min(len(stem), maxName-len(suffix))] + suffix
}

func sanitize(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z' {
			return r
		}
		return '_'
	}, name)
}
