package cli

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestLongTrailIsPrintedWholeAndInOrder(t *testing.T) {
	root := t.TempDir()
	vars := environ.Env{"HOME": root, "TOOLPOST_HOME": root}
	dirs, err := home.Find(vars)
	if err != nil {
		t.Fatal(err)
	}
	trail, all := audit.Open(dirs), make([]string, 2*recordsPerPage+7)
	for i := range all {
		all[i] = strconv.Itoa(i)
		if err := trail.Append(audit.Record{Tool: all[i]}); err != nil {
			t.Fatal(err)
		}
	}
	if err := trail.Close(); err != nil {
		t.Fatal(err)
	}
	for flag, count := range map[string]int{"--json": len(all), "-n3": 3, "-n" + strconv.Itoa(recordsPerPage+1): recordsPerPage + 1} {
		var out strings.Builder
		status := Main(t.Context(), Env{Vars: vars, Dir: root, Out: &out, Err: &out}, []string{"audit", "--json", flag})
		var got []string
		for line := range strings.Lines(out.String()) {
			got = append(got, rawjson.Text(rawjson.Get(rawjson.Value(line), "tool")))
		}
		if status != 0 || !slices.Equal(got, all[len(all)-count:]) {
			t.Errorf("%s: status %d and %d lines: %.300s", flag, status, len(got), &out)
		}
	}
}

func TestSinceIsAnAgeOrATime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("east", 3600))
	for text, want := range map[string]string{
		"90m": "2026-03-10 09:30:00", "7d": "2026-03-03 11:00:00", "2026-01-02": "2026-01-01 23:00:00", "2026-01-02T03:04:05Z": "2026-01-02 03:04:05",
		"-1h": "", "d": "", "yesterday": "",
	} {
		since, err := parseSince(text, now)
		if (err != nil) != (want == "") || err == nil && since.UTC().Format(time.DateTime) != want {
			t.Errorf("%s is %v, %v", text, since, err)
		}
	}
}
