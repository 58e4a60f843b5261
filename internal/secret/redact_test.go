package secret

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

func redactorOf(values ...string) *Redactor {
	var r Redactor
	r.Add(values...)
	return &r
}

func quote(text string) string {
	quoted, _ := json.Marshal(text, jsontext.EscapeForHTML(true))
	return string(quoted)
}

func TestJSONMasksEverySpellingAndNothingElse(t *testing.T) {
	r := redactorOf(`pa"ss/wörd+&=12`, "nplain-token-1", "123456789012", "elevenchars")
	for raw, want := range map[string]string{
		`{"b":1e400, "a":"x pa\"ss/wörd+&=12 y","c":"\u00e9"}`: `{"b":1e400, "a":"x M y","c":"\u00e9"}`,
		`"pa\"ss\/w\u00f6rd+&=12"`:                             `"M"`,
		`"pa\u0022ss/w\u00F6rd\u002B\u0026=12"`:                `"M"`,
		`"{\"k\":\"pa\\\"ss/wörd+\\u0026=12\"}"`:               `"{\"k\":\"M\"}"`,
		`"?k=pa%22ss%2Fw%C3%B6rd%2B%26%3D12"`:                  `"?k=M"`,
		`"npl\u0061in-token-1"`:                                `"M"`,
		`{"nplain-token-1":[123456789012]}`:                    `{"M":["M"]}`,
		`"\nplain-token-1"`:                                    `"\nplain-token-1"`,
		`"elevenchars"`:                                        `"elevenchars"`,
		`not JSON: nplain-token-1`:                             `not JSON: M`,
	} {
		if got := string(r.JSON([]byte(raw))); got != strings.ReplaceAll(want, "M", Mask) {
			t.Errorf("%s became %s, want %s", raw, got, want)
		}
	}
}

func TestOverlappingCredentialsLeaveNoPart(t *testing.T) {
	r := redactorOf("aaaaaaaaaaaa", "0123456789ab", "6789abcdefgh")
	if got := r.String("<0123456789abcdefgh " + strings.Repeat("a", 1000) + ">"); got != "<"+Mask+" "+Mask+">" {
		t.Errorf("got %s", got)
	}
}

func TestCredentialIsFoundAtAnyOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`K[a-z"\\/<é😀 %+\n]{10,60}K`).Draw(t, "value")
		r := redactorOf(value, rapid.StringMatching(`[0-9]{0,50}`).Draw(t, "other"))
		around := rapid.StringMatching(`[a-z"\\ ]{0,70}`)
		before, after := around.Draw(t, "before"), around.Draw(t, "after")
		for _, spelled := range []string{value, url.QueryEscape(value), strings.Trim(quote(value), `"`)} {
			text, want := before+spelled+after, before+Mask+after
			var decoded string
			if err := json.Unmarshal(r.JSON([]byte(quote(text))), &decoded); err != nil || decoded != want || r.String(text) != want {
				t.Fatalf("%q became %q and, as JSON, %q (%v)", text, r.String(text), decoded, err)
			}
		}
	})
}

func TestEscapedCharacterIsNoticedAtAnyOffset(t *testing.T) {
	r := redactorOf("plain-token-1")
	for padding := range 2100 {
		before := `"\n` + strings.Repeat(" ", padding)
		for _, spelled := range []string{`\u0070lain-token-1`, `plain-token-\u0031`} {
			if got := string(r.JSON([]byte(before + spelled + `"`))); got != before+Mask+`"` {
				t.Fatalf("%s after %d spaces became %s", spelled, padding, strings.TrimLeft(got, before))
			}
		}
	}
}

func TestCleanJSONIsReturnedWithoutAllocating(t *testing.T) {
	r, raw := redactorOf("a-long-enough-token"), []byte(`{"text":"a-long-enough-toke \u003c\n"}`)
	var got []byte
	if allocs := testing.AllocsPerRun(10, func() { got = r.JSON(raw) }); allocs > 0 || &got[0] != &raw[0] {
		t.Errorf("%v allocations, result %s", allocs, got)
	}
}

func TestCredentialsOfHeadersVariablesAndURLs(t *testing.T) {
	r := NewRedactor()
	r.AddNamed(map[string]string{
		"Authorization": "Bearer in-a-header-1", "GITHUB_TOKEN": "in-a-variable", "REGION": "ordinary-value-1",
		"DATABASE_URL": "postgres://app:in%2Fa-password@db/shop",
	})
	r.AddURL("https://example.com/mcp?team=ordinary-value-2&api_key=in-a-query%2B123")
	got := r.String("in-a-header-1 in-a-variable in/a-password in-a-query+123 ordinary-value-1 ordinary-value-2")
	if got != strings.Repeat(Mask+" ", 4)+"ordinary-value-1 ordinary-value-2" || !HasMask([]byte(got)) {
		t.Errorf("got %s", got)
	}
}

func TestRotatingTokensStayBounded(t *testing.T) {
	r := redactorOf("a-static-credential")
	token := func(i int) string { return fmt.Sprintf("rotating-token-%06d", i) }
	const last = 3 * maxAdded
	for i := range last + 1 {
		r.follow(&Contents{Records: map[string]Record{"wiki": {Secrets: []string{token(i)}}}})
	}
	if got := r.String("a-static-credential " + token(last) + token(last-1) + token(0)); got != Mask+" "+Mask+Mask+token(0) {
		t.Errorf("got %s", got)
	}
	for i := range last {
		r.Add(token(i), "a-static-credential")
	}
	if len(r.added) > maxAdded || r.String("a-static-credential") != Mask {
		t.Errorf("%d values are kept", len(r.added))
	}
}

func TestIsCredentialName(t *testing.T) {
	for names, want := range map[string]bool{
		"API_KEY GITHUB_TOKEN Authorization X-Api-Key password PGPASSWORD apikey accessToken key SECRET_KEY_BASE " +
			"AWS_SECRET_ACCESS_KEY Cookie MYSQL_PWD DB_PASS GITHUB_PAT client_secret X-Auth OPENAI_API_KEY_2 sig": true,
		"SSH_AUTH_SOCK KEYBOARD TOKENIZERS_PARALLELISM TOKEN_FILE KEY_PATH PWD OLDPWD PATH XAUTHORITY GIT_AUTHOR_NAME MAX_TOKENS " +
			"GOOGLE_APPLICATION_CREDENTIALS PASSWORD_STORE_DIR TOKEN_URL PUBLIC_KEY JIRA_PROJECT_KEY Idempotency-Key MONKEY 123": false,
	} {
		for name := range strings.FieldsSeq(names) {
			if IsCredentialName(name) != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}

func TestMaskURL(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:p@ss@host:8443/a:b@c?x=1&token=t#f":           "https://me:M@host:8443/a:b@c?x=1&token=M#f",
		"https://host:bad port/?api%5Fkey=%zz&key=":               "https://host:bad port/?api%5Fkey=M&key=",
		"https://${env:USER}:${secret:P}@host/?key=${secret:KEY}": "https://${env:USER}:${secret:P}@host/?key=${secret:KEY}",
		"${BASE}/mcp?key=${KEY:-literal}":                         "${BASE}/mcp?key=M",
		"https://host/s/Zk3jQ9vLm2XcA7bN4tRw8yPd==/mcp?key=k":     "https://host/s/M/mcp?key=M",
		"https://host/fc-0123456789abcdef0123456789abcdef/v2/mcp": "https://host/M/v2/mcp",
		"https://host/0c7d1f2e-3a4b-4c5d-8e6f-7a8b9c0d1e2f/mcp":   "https://host/0c7d1f2e-3a4b-4c5d-8e6f-7a8b9c0d1e2f/mcp",
		"https://host/my-long-server-name-2024-v2/${KEY}":         "https://host/my-long-server-name-2024-v2/${KEY}",
		"https://me@host:8443":                                    "https://me@host:8443",
	} {
		if got := MaskURL(address); got != strings.ReplaceAll(want, "M", Mask) {
			t.Errorf("%s became %s", address, got)
		}
	}
}

func FuzzRedactor(f *testing.F) {
	f.Add(`nplain-"token`, `["\nplain-\"token",{"nplain-\"token":1}]`)
	f.Add(`111111111111`, `[-0.111111111111e5]`)
	f.Add("https://a:b@c?key=d", "\xff")
	f.Fuzz(func(t *testing.T, value, raw string) {
		r := redactorOf(value)
		r.AddURL(value)
		MaskURL(raw)
		valid := func(data []byte) bool { return jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true)) }
		if masked := r.JSON([]byte(raw)); valid([]byte(raw)) && !valid(masked) {
			t.Errorf("%s became invalid: %s", raw, masked)
		}
	})
}

// The shortest credential sets the matcher's stride, so the set of 20 has one of MinLength.
func BenchmarkJSON(b *testing.B) {
	const token = "ghp_4Kq8ZxT1mWv7Rb2NcY9dLs5HfJ3aUe6PgX0o"
	code := `if err := json.Unmarshal(data, \u0026token); err != nil {\n\treturn fmt.Errorf(\"read key %d: %w\", 12345, err)\n}`
	row := `{"id":48213,"title":"Crash when the token expires","open":true,"labels":["bug","auth"]},`
	for _, mebibytes := range []int{1, 16} {
		fill := func(part string) string { return strings.Repeat(part, mebibytes<<20/len(part)) }
		for _, document := range []struct{ name, raw string }{
			{"text", `"` + fill(code) + `"`},
			{"rows", `[` + fill(row) + `0]`},
			{"text with a hit", `"` + fill(code) + token + `"`},
			{"rows with a hit", `[` + fill(row) + `"` + token + `"]`},
		} {
			for _, count := range []int{0, 1, 20} {
				values := []string{token}
				for i := range 19 {
					values = append(values, (rand.Text() + "/" + rand.Text())[:MinLength+2*i])
				}
				r, raw := redactorOf(values[:count]...), []byte(document.raw)
				r.JSON(nil) // builds the matcher
				b.Run(fmt.Sprintf("%d MiB/%s/%d secrets", mebibytes, document.name, count), func(b *testing.B) {
					b.SetBytes(int64(len(raw)))
					b.ReportAllocs()
					for b.Loop() {
						r.JSON(raw)
					}
				})
			}
		}
	}
}
