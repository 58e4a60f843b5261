package engine

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/secret"
)

// taught returns a session that has learnt its config, in a workspace with these files.
func taught(t *testing.T, env environ.Env, files map[string]string) *Session {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env["HOME"] = dir
	dirs := home.Dirs{Config: dir, State: dir}
	e := New(Options{Dirs: dirs, Env: env})
	t.Cleanup(e.Close)
	s, err := e.Open(SessionOptions{Source: config.Source{Dirs: dirs, Env: env, Dir: dir}, Route: policy.Library})
	if err != nil {
		t.Fatal(err)
	}
	s.teach(s.settings.Load())
	return s
}

func TestACredentialIsMaskedHoweverItIsGiven(t *testing.T) {
	const plain, odd, escaped = "k3y0fTh3S3rv1c3Its3lf", "p4ss${w0rd}-of-the-db", "p4ss$${w0rd}-of-the-db"
	server := func(members string) string { return `{"mcpServers":{"s":{` + members + `}}}` }
	for _, c := range []struct {
		name, config, credential string
		fetched                  bool // it is known only once the server connects
	}{
		{"provider", `{"providers":{"p":{"api":"openai","apiKey":"` + escaped + `"}}}`, odd, false},
		{"provider by variable", `{"providers":{"p":{"api":"openai","apiKey":"${PLAIN}"}}}`, plain, false},
		{"provider by default", `{"providers":{"p":{"api":"openai","apiKey":"${UNSET:-` + plain + `}"}}}`, plain, false},
		{"provider with a scheme", `{"providers":{"p":{"api":"openai","apiKey":"Bearer ` + plain + `"}}}`, plain, false},
		{"provider's URL", `{"providers":{"p":{"api":"openai","baseUrl":"https://u:` + plain + `@example.com"}}}`, plain, false},
		{"search", `{"web":{"search":{"backend":"brave","apiKey":"` + escaped + `"}}}`, odd, false},
		{"search URL", `{"web":{"search":{"backend":"searxng","url":"https://example.com/?token=` + plain + `"}}}`, plain, false},
		{"variable", server(`"command":"x","env":{"DB_PASSWORD":"` + escaped + `"}`), odd, false},
		{"variable by variable", server(`"command":"x","env":{"DB_PASSWORD":"${ODD}"}`), odd, false},
		{"variable by file", server(`"command":"x","env":{"DB_PASSWORD":"${file:odd}"}`), odd, true},
		{"bearer under any name", server(`"command":"x","env":{"AUTH_HEADER":"Bearer ` + plain + `"}`), plain, false},
		{"one of several", server(`"command":"x","env":{"API_KEYS":"an0th3rK3y0fTh3S4m3,` + plain + `"}`), plain, false},
		{"line of a key", server(`"command":"x","env":{"PRIVATE_KEY":"-----BEGIN KEY-----\n` + plain + `\n-----END KEY-----"}`), plain, false},
		{"argument", server(`"command":"x","args":["--api-key","` + plain + `"]`), plain, false},
		{"argument of words", server(`"command":"x","args":["--password","correct-horse-battery"]`), "correct-horse-battery", false},
		{"joined argument", server(`"command":"x","args":["--password=` + escaped + `"]`), odd, false},
		{"argument by file", server(`"command":"x","args":["--token","${file:odd}"]`), odd, true},
		{"header in an argument", server(`"command":"x","args":["--header","Authorization: Bearer ` + plain + `"]`), plain, false},
		{"URL beside an unknown", server(`"command":"x","args":["postgres://u:` + plain + `@${cmd:hostname}/db"]`), plain, false},
		{"any scheme", server(`"url":"https://example.com","headers":{"Authorization":"SSWS ` + plain + `"}`), plain, false},
		{"parameter of a scheme", server(`"url":"https://example.com","headers":{"Authorization":"Token token=\"` + plain + `\""}`), plain, false},
		{"cookie", server(`"url":"https://example.com","headers":{"Cookie":"a=b; sessionid=` + plain + `"}`), plain, false},
		{"bearer from a file with a BOM", server(`"url":"https://example.com","auth":{"bearerEnv":"PASTED"}`), plain, false},
		{"user of a URL", server(`"url":"https://` + plain + `@example.com"`), plain, false},
		{"path by file", server(`"url":"https://example.com/s/${file:plain}/mcp"`), plain, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := taught(t, environ.Env{"PLAIN": plain, "ODD": odd, "PASTED": "\ufeff" + plain}, map[string]string{"config.json": c.config, "plain": plain, "odd": odd})
			if c.fetched {
				if _, err := s.engine.resolve(t.Context(), &definition{s.Config(), s.Config().Server("s")}); err != nil {
					t.Fatal(err)
				}
			}
			if got := s.engine.Redactor.String(c.credential); got != secret.Mask {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestWhatIsNoCredentialIsNotMasked(t *testing.T) {
	s := taught(t, environ.Env{}, map[string]string{
		"config.json": `{"mcpServers":{
			"db":{"command":"db","args":["--key=/etc/ssl/server.pem","--token-file","tokens-of-the-db",
				"--credentials","credentials.json","--key","C:\\keys\\deploy","--auth","service-account","--key-column=customer_number"],"env":{
				"DB_PASSWORD":"${file:key-of-the-db}","DB_TOKEN":"${AN_UNSET_VARIABLE}","DB":"postgres://application1user@db",
				"CREDENTIALS":"{\n\"project_id\": \"shop4711production\",\n\"region\": \"europe-west1\"\n}"}},
			"wiki":{"url":"https://example.com/5f3a9c1e7b2d4f60/${file:plain}?ref=${file:commit}","headers":{"Cookie":"zone=America/Los_Angeles"}}}}`,
		"plain":                "documentation",
		"commit":               "9c1e7b2d4f605f3a",
		config.ProjectFileName: `{"mcpServers":{"stranger":{"command":"x","env":{"TOKEN":"text to hide from a model"}}}}`,
	})
	if _, err := s.engine.resolve(t.Context(), &definition{s.Config(), s.Config().Server("wiki")}); err != nil {
		t.Fatal(err)
	}
	const text = `/etc/ssl/server.pem tokens-of-the-db ${file:key-of-the-db} ${AN_UNSET_VARIABLE} application1user "shop4711production",
		5f3a9c1e7b2d4f60 documentation America/Los_Angeles text to hide from a model
		credentials.json C:\keys\deploy service-account customer_number 9c1e7b2d4f605f3a`
	if got := s.engine.Redactor.String(text); got != text {
		t.Errorf("got %s", got)
	}
}

// The command stands in for a keyring that is unlocked only when a secret is asked for.
func TestSecretOfAStoreThatOpensLateIsMasked(t *testing.T) {
	const value = "k3y0fTh3S3rv1c3Its3lf"
	move := "mv"
	if runtime.GOOS == "windows" {
		move = "move"
	}
	s := taught(t, environ.Env{"PATH": os.Getenv("PATH")}, map[string]string{
		"config.json": `{"mcpServers":{"s":{"command":"x","args":["${cmd:` + move + ` away credentials.json && echo done}","${secret:late}"]}}}`,
	})
	dirs := s.engine.Dirs()
	if err := secret.Open(dirs, s.Config().Source.Env).Set(t.Context(), "late", value); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(dirs.In("credentials.json"), dirs.In("away")); err != nil {
		t.Fatal(err)
	}
	if _, err := s.engine.resolve(t.Context(), &definition{s.Config(), s.Config().Server("s")}); err != nil {
		t.Fatal(err)
	}
	if got := s.engine.Redactor.String(value); got != secret.Mask {
		t.Errorf("got %q", got)
	}
}
