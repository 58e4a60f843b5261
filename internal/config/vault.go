package config

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/shellword"
)

// vault takes the literal credentials out of an edit. It opens the store only
// when it meets one, and writes nothing before [vault.save].
type vault struct {
	store   *secret.Store
	pending map[string]string
	notes   []string
	err     error
}

func newVault(src Source) *vault {
	return &vault{store: secret.Open(src.Dirs, src.Env), pending: map[string]string{}}
}

// keep returns the expression that stands for value. It never overwrites a
// secret, since another project may use the same name.
func (v *vault) keep(server, key, value string) string {
	stored, err := v.store.Load()
	if err == nil {
		err = secret.CheckValue(value)
	}
	if err != nil {
		v.err = err
		return ""
	}
	base := strings.Map(func(r rune) rune {
		if isWordCharacter(r) || r == '.' {
			return r
		}
		return '_'
	}, server+"."+key[strings.IndexByte(key, '.')+1:])
	name := base
	for n := 2; holdsOther(stored.Secrets, name, value) || holdsOther(v.pending, name, value); n++ {
		name = base + "-" + strconv.Itoa(n)
	}
	v.pending[name] = value
	reference := "${" + kindSecret + ":" + name + "}"
	v.notes = append(v.notes, fmt.Sprintf("server %q: %s: the credential is now in the secret store, as %s", server, key, reference))
	return reference
}

func holdsOther(secrets map[string]string, name, value string) bool {
	held, ok := secrets[name]
	return ok && held != value
}

func (v *vault) save(ctx context.Context) error {
	if v.err != nil || len(v.pending) == 0 {
		return v.err
	}
	return v.store.Update(ctx, func(c *secret.Contents) error {
		for name, value := range v.pending {
			if holdsOther(c.Secrets, name, value) {
				return fault.New(fault.Failed, "another command has just stored the secret %q", name).WithHint("try again").WithRetry(true)
			}
		}
		maps.Copy(c.Secrets, v.pending)
		return nil
	})
}

// conceal returns e with references in place of the literal credentials that old does not have.
func (v *vault) conceal(server string, e, old Entry) Entry {
	return replaceCredentials(e, old, func(key, value string) string { return v.keep(server, key, value) })
}

// Conceal returns entries as a project file may hold them, with references in place of
// their literal credentials. Nothing is written before save puts those in the secret store.
func Conceal(src Source, additions ...Addition) (concealed []Addition, save func(context.Context) error) {
	v := newVault(src)
	for _, a := range additions {
		a.Entry = v.conceal(a.Name, a.Entry, Entry{})
		concealed = append(concealed, a)
	}
	return concealed, v.save
}

// WithoutCredentials returns e with mask in place of each literal credential, and how many there were.
func (e Entry) WithoutCredentials(mask string) (masked Entry, count int) {
	masked = replaceCredentials(e, Entry{}, func(string, string) string { count++; return mask })
	return masked, count
}

func replaceCredentials(e, old Entry, replace func(key, value string) string) Entry {
	named := func(key, name, text, before string) string {
		if text == before {
			return text
		}
		return concealNamed(name, text, func(value string) string { return replace(key, value) })
	}
	e.URL = named("url", "", e.URL, old.URL)
	e.OAuth.ClientSecret = named("oauth.clientSecret", "secret", e.OAuth.ClientSecret, old.OAuth.ClientSecret)
	e.Env, e.Headers = maps.Clone(e.Env), maps.Clone(e.Headers)
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		e.Env[name] = named("env."+name, name, e.Env[name], old.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		e.Headers[name] = named("headers."+name, name, e.Headers[name], old.Headers[name])
	}
	args := slices.Clone(e.Args)
	for i, arg := range e.Args {
		if name, value := nameArgument(e.Args, i); !slices.Contains(old.Args, arg) {
			args[i] = strings.TrimSuffix(arg, value) + named("args", name, value, "")
		}
	}
	e.Args = args
	return e
}

// nameArgument reads --name=value, NAME=value, "Name: value" and --name value.
func nameArgument(args []string, i int) (name, value string) {
	arg := args[i]
	// What follows a flag may be no value of it, so it must look like one.
	const shortest = 8
	if i > 0 && len(arg) >= shortest && !strings.ContainsAny(arg[:1], "-/.~@") && !strings.Contains(arg, "://") {
		flag := args[i-1]
		if strings.HasPrefix(flag, "-") && !strings.HasPrefix(flag, "--no-") && !strings.Contains(flag, "=") && secret.IsCredentialName(flag) {
			return flag, arg
		}
	}
	for value = arg; ; { // twice in --env=NAME=value
		end := strings.IndexFunc(value, func(r rune) bool { return !isWordCharacter(r) && r != '-' && r != '.' })
		if end <= 0 || value[end] != '=' && value[end] != ':' || strings.HasPrefix(value[end:], "://") {
			return "", value
		}
		if name, value = value[:end], strings.TrimLeft(value[end+1:], " "); secret.IsCredentialName(name) {
			return name, value
		}
	}
}

// concealNamed passes the literal credentials in a named value through keep.
func concealNamed(name, text string, keep func(string) string) string {
	switch {
	case secret.IsCredentialName(name):
		if scheme, token, ok := strings.Cut(text, " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
			return scheme + " " + concealLiteral(token, keep)
		}
		return concealLiteral(text, keep)
	case strings.Contains(text, "://"):
		return secret.ReplaceInURL(text, func(value string) string { return concealLiteral(value, keep) })
	default:
		return text
	}
}

func concealLiteral(text string, keep func(string) string) string {
	concealed, isLiteral := text, true
	literal, malformed := substitute(text, func(e expression) string {
		if isLiteral = false; e.fallback != "" {
			head := strings.TrimSuffix(e.written, e.fallback+"}")
			concealed = strings.Replace(concealed, e.written, head+concealLiteral(e.fallback, keep)+"}", 1)
		}
		return ""
	})
	if !isLiteral || malformed != nil || isPlaceholder(literal) {
		return concealed
	}
	return keep(literal)
}

// isPlaceholder reports whether text is a switch, or a slip for ${VAR} or ${cmd:…}.
func isPlaceholder(text string) bool {
	name, isDollar := strings.CutPrefix(text, "$")
	return slices.Contains([]string{"", "true", "false", "0", "1", "yes", "no", "on", "off", "none"}, strings.ToLower(strings.TrimSpace(text))) ||
		isDollar && isVariable(name) && name == strings.ToUpper(name) ||
		strings.HasPrefix(text, "!") && strings.Contains(text, " ")
}

// withhold says how to put back a credential that was removed, and stores a literal one.
func (v *vault) withhold(server string, f field) {
	if !strings.HasPrefix(f.key, "auth.") {
		f.text = concealNamed("secret", f.text, func(value string) string { return v.keep(server, f.key, value) })
	}
	v.notes = append(v.notes, fmt.Sprintf("server %q: %s was for the old URL and is removed; to send it to the new one, run: %s",
		server, f.key, shellword.Join([]string{"toolpost", "set", server, f.key, f.text})))
}
