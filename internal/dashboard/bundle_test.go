package dashboard

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"
)

func TestEveryFileIsServedAndEveryImportIsLinked(t *testing.T) {
	script := script()
	all := script + stylesheet()
	for _, pattern := range []string{"static/js/*/*.js", "static/css/*.css"} {
		files, _ := fs.Glob(static, pattern)
		for _, file := range files {
			if title, _, _ := strings.Cut(source(strings.TrimPrefix(file, "static/")), "\n"); strings.Count(all, title) != 1 {
				t.Errorf("%s is served %d times", file, strings.Count(all, title))
			}
		}
	}
	if line := regexp.MustCompile(`(?m)^(import|export)\b.*`).FindString(script); line != "" {
		t.Errorf("cannot link: %s", line)
	}
	for _, use := range regexp.MustCompile(`const \{ (.*) \} = (modules\[".*"\]);`).FindAllStringSubmatchIndex(script, -1) {
		names, module := script[use[2]:use[3]], script[use[4]:use[5]]
		_, exported, _ := strings.Cut(script[:use[0]], module+" = {")
		exported, _, _ = strings.Cut(exported, " }")
		for name := range strings.SplitSeq(names, ", ") {
			if !strings.Contains(exported+",", " "+name+",") {
				t.Errorf("%s has not exported %s where it is imported", module, name)
			}
		}
	}
}
