package catalog

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	formatVersion = "1"
	maxFiles      = 4000
	maxBytes      = 256 << 20
	// rememberFor is how long a parsed file is kept after its last use. Each workspace,
	// environment and edit of a server has a file of its own.
	rememberFor = 5 * time.Minute
)

// Store is the cache of catalogues, shared by all engines of a profile. Losing
// it costs only a discovery, so a file that cannot be read counts as absent and
// one that cannot be written is done without. It is safe for concurrent use.
type Store struct {
	dir string

	mu        sync.Mutex
	parsed    map[string]parsedFile
	lastPrune time.Time
}

type parsedFile struct {
	server  string
	info    os.FileInfo
	catalog *Catalog
	expiry  *time.Timer
}

// OpenStore does no I/O.
func OpenStore(dirs home.Dirs) *Store {
	return &Store{dir: dirs.In("catalogs"), parsed: map[string]parsedFile{}}
}

// Load returns the catalogue under the first of keys that has one, or nil.
func (s *Store) Load(server string, keys []string) *Catalog {
	for _, key := range keys {
		if c := s.load(server, s.path(key, "offer")); c != nil {
			return c
		}
	}
	return nil
}

func (s *Store) load(server, path string) *Catalog {
	info, err := home.Stat(path)
	if err != nil {
		return nil
	}
	s.mu.Lock()
	known := s.parsed[path]
	s.mu.Unlock()
	if known.catalog != nil && known.server == server && home.SameVersion(known.info, info) {
		known.expiry.Reset(rememberFor)
		return known.catalog
	}
	data := read(path)
	if data == nil {
		return nil
	}
	c := build(server, decodeOffer(data), data)
	s.mu.Lock()
	defer s.mu.Unlock()
	if outdated, ok := s.parsed[path]; ok {
		outdated.expiry.Stop()
	}
	s.parsed[path] = parsedFile{server, info, c, time.AfterFunc(rememberFor, func() { s.forget(path) })}
	return c
}

func (s *Store) forget(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.parsed, path)
}

// Save stores a catalogue under all of keys, and forgets an earlier failure.
func (s *Store) Save(keys []string, c *Catalog) {
	for _, key := range keys {
		s.write(s.path(key, "offer"), c.encoded)
		_ = home.Remove(s.path(key, "failure"))
	}
}

// SaveFailure remembers that discovery failed, so that the next list need not wait for it.
func (s *Store) SaveFailure(keys []string, failure *fault.Error) {
	if len(keys) > 0 {
		s.write(s.path(keys[0], "failure"), versioned().Add("failure", rawjson.Encode(failure)).Value())
	}
}

// Failure returns why the last discovery failed, or nil.
func (s *Store) Failure(keys []string) *fault.Error {
	var failure fault.Error
	if len(keys) > 0 && rawjson.Decode(rawjson.Get(read(s.path(keys[0], "failure")), "failure"), &failure) == nil {
		return &failure
	}
	return nil
}

// SaveItems stores a listing that is not part of the catalogue, such as resources.
func (s *Store) SaveItems(keys []string, listing protocol.Listing, items []rawjson.Value) {
	if len(keys) > 0 {
		s.write(s.path(keys[0], listing.Member), versioned().Add("items", rawjson.Array(items)).Value())
	}
}

// Items returns what [Store.SaveItems] stored.
func (s *Store) Items(keys []string, listing protocol.Listing) ([]rawjson.Value, bool) {
	if len(keys) == 0 {
		return nil, false
	}
	items := rawjson.Get(read(s.path(keys[0], listing.Member)), "items")
	return slices.Collect(rawjson.Elements(items)), items != nil
}

func (s *Store) path(key, kind string) string { return filepath.Join(s.dir, key+"."+kind+".json") }

func versioned() *rawjson.Object {
	return new(rawjson.Object).Add("version", rawjson.Value(formatVersion))
}

func read(path string) rawjson.Value {
	data, err := home.Read(path)
	if err != nil || !rawjson.Valid(data) || string(rawjson.Get(data, "version")) != formatVersion {
		return nil
	}
	return data
}

func (s *Store) write(path string, data []byte) {
	if old, err := home.Read(path); err == nil && string(old) == string(data) {
		return
	}
	_ = home.WriteCache(path, data)
	s.mu.Lock()
	due := time.Since(s.lastPrune) > time.Minute
	if due {
		s.lastPrune = time.Now()
	}
	s.mu.Unlock()
	if due {
		s.prune()
	}
}

// prune removes the oldest files past the bounds.
func (s *Store) prune() {
	entries, _ := os.ReadDir(s.dir)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return cmp.Compare(b.ModTime().UnixNano(), a.ModTime().UnixNano()) })
	var size int64
	for i, file := range files {
		if size += file.Size(); i >= maxFiles || size > maxBytes {
			_ = os.Remove(filepath.Join(s.dir, file.Name()))
		}
	}
}

func (o Offer) encode() rawjson.Value {
	return versioned().
		Add("protocolVersion", rawjson.String(o.ProtocolVersion)).
		Add("serverInfo", o.ServerInfo).
		Add("capabilities", o.Capabilities).
		Add("instructions", rawjson.String(o.Instructions)).
		Add("skipped", rawjson.Encode(o.Skipped)).
		Add("prompts", rawjson.Array(o.Prompts)).
		Add("tools", rawjson.Array(o.Tools)).Value()
}

func decodeOffer(data rawjson.Value) Offer {
	var o Offer
	for name, value := range rawjson.Members(data) {
		switch string(name) {
		case "protocolVersion":
			o.ProtocolVersion = rawjson.Text(value)
		case "serverInfo":
			o.ServerInfo = value
		case "capabilities":
			o.Capabilities = value
		case "instructions":
			o.Instructions = rawjson.Text(value)
		case "skipped":
			for reason := range rawjson.Elements(value) {
				o.Skipped = append(o.Skipped, rawjson.Text(reason))
			}
		case "prompts":
			o.Prompts = slices.Collect(rawjson.Elements(value))
		case "tools":
			o.Tools = slices.Collect(rawjson.Elements(value))
		}
	}
	return o
}
