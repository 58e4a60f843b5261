package secret

import (
	"net/url"
	"strings"
	"testing"
)

// What net/url would send as a password or a token must be masked, however the rest is written.
func FuzzMaskURLAgreesWithNetURL(f *testing.F) {
	f.Add("https://me:", "@host/path?a=b")
	f.Add("https://host/?a=b&api%5Fkey=", "&c#d")
	f.Fuzz(func(t *testing.T, before, after string) {
		const credential = "confidential"
		address := before + credential + after
		masked := MaskURL(address)
		if ReplaceInURL(address, func(value string) string { return value }) != address {
			t.Fatal("replacing nothing changed it")
		}
		parsed, err := url.Parse(address)
		if err != nil || parsed.Scheme == "" || parsed.Host == "" || strings.Count(address, credential) > 1 || strings.Contains(address, "${") {
			return
		}
		sent, _ := parsed.User.Password()
		for name, values := range parsed.Query() {
			if IsCredentialName(name) {
				sent += strings.Join(values, " ")
			}
		}
		if strings.Contains(sent, credential) && strings.Contains(masked, credential) {
			t.Fatalf("got %q", masked)
		}
	})
}
