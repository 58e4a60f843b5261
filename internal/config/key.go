package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"os"
	"slices"
	"strconv"

	"github.com/toolpost/toolpost/internal/environ"
)

// anyWorkspace stands for the workspace while a server is fingerprinted, so that
// one expansion gives keys both with and without it.
const anyWorkspace = "/any-workspace-of-toolpost"

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// fingerprint is a sequence of lists that no other sequence is written like.
type fingerprint []byte

func (f *fingerprint) add(list ...string) {
	*f = binary.AppendUvarint(*f, uint64(len(list)))
	for _, text := range list {
		*f = append(binary.AppendUvarint(*f, uint64(len(text))), text...)
	}
}

func (f *fingerprint) addVariables(env environ.Env, counts func(name string) bool) {
	var pairs []string
	for name, value := range env {
		if counts(name) {
			pairs = append(pairs, name+"="+value)
		}
	}
	slices.Sort(pairs)
	f.add(pairs...)
}

// inheritedDigest covers the variables that bear on every server.
func inheritedDigest(env environ.Env) string {
	var f fingerprint
	f.addVariables(env, isRouting)
	return digest(f)
}

// setKeys takes an endpoint that was expanded in anyWorkspace.
func (c *Config) setKeys(s *Server, e *Endpoint, postponed []expression) {
	definition := c.fingerprint(s, e, postponed)
	anywhere := digest(definition)
	here := digest([]byte(anywhere + c.Workspace))
	s.Key, s.CatalogKeys = here, []string{here}
	if s.Share == ShareUser && !bytes.Contains(definition, []byte(anyWorkspace[1:])) {
		s.Key = anywhere
	}
	if s.Defined.Scope == ScopeUser && len(s.Overrides) == 0 {
		s.CatalogKeys = append(s.CatalogKeys, anywhere)
	}
}

func (c *Config) fingerprint(s *Server, e *Endpoint, postponed []expression) fingerprint {
	env := c.Source.Env
	f := make(fingerprint, 0, 256)
	f.add(s.Name, string(e.Type), s.ProtocolVersion, c.inherited, e.Command, e.Dir, e.URL, e.CAFile, strconv.FormatBool(e.AllowInsecure))
	f.add(e.Args...)
	f.add(e.Env.List()...)
	f.add(environ.Env(e.Headers).List()...)
	f.add(string(e.Auth.Kind), e.Auth.Provider, e.Auth.BearerEnv, env.Get(e.Auth.BearerEnv))
	f.add(e.OAuth.ClientID, e.OAuth.ClientSecret, e.OAuth.Scope, e.OAuth.CallbackURL, e.OAuth.Grant)
	if e.OAuth.Resource != nil {
		f.add("resource", *e.OAuth.Resource)
	}
	if e.Type == Stdio && (s.InheritEnv.All || s.InheritEnv.Globs != nil) {
		f.addVariables(env, func(name string) bool { return s.InheritEnv.names(name) && !isVolatile(name) })
	}
	if name := e.Auth.Provider; name != "" {
		x := c.expander()
		f.add(x.text(c.Providers[name].APIKey), env.Get(KeyVariable(name)))
		postponed = append(postponed, x.postponed...)
	}
	for _, late := range postponed {
		f.add(late.kind, late.argument)
		if late.kind == kindCommand { // ${cmd:vault read $DB} is another value for another DB
			f.add(os.Expand(late.argument, func(name string) string {
				if isVolatile(name) {
					return ""
				}
				return env.Get(name)
			}))
		}
	}
	return f
}

// ApprovalKey binds a person's consent to a tool, given the digest of its definition. A project's
// server shares no approval with a namesake, which may be the same program on other data.
func (s *Server) ApprovalKey(toolDigest string) string {
	if s.project == "" {
		return toolDigest
	}
	return digest([]byte(toolDigest + s.project))
}
