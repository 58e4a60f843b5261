package auth

import (
	"net/http"
	"strings"
	"testing"
)

func parseHeaders(headers ...string) bearerChallenge {
	return parseChallenge(http.Header{"Www-Authenticate": headers})
}

func TestParseChallenge(t *testing.T) {
	for headers, want := range map[string]string{
		`Bearer resource_metadata="https://a/b?c=1,2", scope="x y"`:                  "https://a/b?c=1,2|x y|",
		`bearer SCOPE = "x" error=insufficient_scope`:                                "|x|insufficient_scope",
		`Bearer resource_metadata=https://a/b?c=1`:                                   "https://a/b?c=1||",
		`Basic realm="Bearer scope=no", Bearer scope="x", DPoP scope="no"`:           "|x|",
		"Negotiate YWJj==\nBearer error_description=\"a \\\"scope=no\\\"\", scope=x": "|x|",
		`Basic scope="no"`:       "||",
		`Bearer scope="unclosed`: "|unclosed|",
	} {
		c := parseHeaders(strings.Split(headers, "\n")...)
		equal(t, headers, c.ResourceMetadata+"|"+strings.Join(c.Scopes, " ")+"|"+c.problem, want)
	}
}

func FuzzParseChallenge(f *testing.F) {
	f.Add(`a "quoted\", scope=x`)
	f.Fuzz(func(t *testing.T, value string) {
		parseHeaders(value)
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)
		c := parseHeaders(`Bearer error_description="` + quoted + `", error=x`)
		equal(t, "description", c.description, value)
		equal(t, "error", c.problem, "x")
	})
}
