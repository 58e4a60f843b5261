package glob

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzMatch(f *testing.F) {
	f.Add("*__de?ete_*", "files__delete_é")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		got := Match(pattern, name)
		reference, err := regexp.Compile("(?s)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".", `\\`, `\\`).Replace(regexp.QuoteMeta(pattern)) + "$")
		if err == nil && strings.ToValidUTF8(name, "") == name && got != reference.MatchString(name) {
			t.Fatalf("Match(%q, %q) = %v", pattern, name, got)
		}
	})
}
