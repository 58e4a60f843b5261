//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// conformanceRevisions are the revisions of MCP for which the official suite states requirements.
var conformanceRevisions = []string{"2025-11-25", "2026-07-28"}

// conformanceScores says why each scenario that ran did not pass, or holds "" for a pass.
type conformanceScores map[string]string

// conformanceFolder matches the suite's name for a scenario's results.
var conformanceFolder = regexp.MustCompile(`^(.*)-\d{4}-\d\d-\d\dT[\d-]+Z$`)

// conformance runs the official suite's "client" or "server" scenarios, and scores them from
// their checks. The suite's own verdict is of no use: it passes a scenario in which nothing happened.
func (u *user) conformance(leg string, args ...string) conformanceScores {
	u.t.Helper()
	results := u.t.TempDir()
	run := u.finish(u.command(npmBin("conformance"), slices.Concat([]string{leg, "-o", results}, args)...))
	scores := conformanceScores{}
	err := fs.WalkDir(os.DirFS(results), ".", func(path string, _ fs.DirEntry, err error) error {
		folder, isChecks := strings.CutSuffix(path, "/checks.json")
		if err != nil || !isChecks {
			return err
		}
		scenario := strings.TrimPrefix(conformanceFolder.ReplaceAllString(folder, "$1"), leg+"-")
		scores[scenario], err = scoreConformance(filepath.Join(results, folder))
		return err
	})
	if err != nil || len(scores) == 0 {
		u.t.Fatalf("the suite left no results: %v\n%s%s", err, run.stdout, run.stderr)
	}
	return scores
}

// scoreConformance passes a scenario with at least one SUCCESS and no FAILURE.
func scoreConformance(folder string) (why string, err error) {
	var checks []struct{ ID, Status, Description, ErrorMessage string }
	data, err := os.ReadFile(filepath.Join(folder, "checks.json"))
	if err == nil {
		err = json.Unmarshal(data, &checks)
	}
	succeeded := false
	for _, check := range checks {
		succeeded = succeeded || check.Status == "SUCCESS"
		if check.Status == "FAILURE" {
			why += fmt.Sprintf("%s: %s %s\n", check.ID, check.Description, check.ErrorMessage)
		}
	}
	if why == "" && !succeeded {
		why = "no check succeeded\n"
	}
	if why != "" {
		printed, _ := os.ReadFile(filepath.Join(folder, "stderr.txt")) // only a client leaves one
		why += string(printed)
	}
	return why, err
}

func (u *user) requiredScenarios(leg, revision string) []string {
	u.t.Helper()
	var requirements struct{ Client, Server []string }
	data, err := os.ReadFile(here(filepath.Join("node_modules", "@modelcontextprotocol", "conformance", "requirements", revision+".yaml")))
	if err == nil {
		err = yaml.Unmarshal(data, &requirements)
	}
	required := map[string][]string{"client": requirements.Client, "server": requirements.Server}[leg]
	if err != nil || len(required) == 0 {
		u.t.Fatalf("no %s scenario is required for %s: %v", leg, revision, err)
	}
	return required
}

// requireConformance fails the test for each scenario that the revision requires and that did not pass.
func (u *user) requireConformance(leg, revision string, args ...string) conformanceScores {
	u.t.Helper()
	required := u.requiredScenarios(leg, revision)
	scores, passed := u.conformance(leg, append(args, "--requirements", revision)...), 0
	for _, scenario := range required {
		if scores.want(u, scenario) {
			passed++
		}
	}
	u.t.Logf("%d of %d required %s scenarios of %s pass", passed, len(required), leg, revision)
	return scores
}

// want fails the test unless the scenario ran and passed.
func (s conformanceScores) want(u *user, scenario string) bool {
	u.t.Helper()
	why, ran := s[scenario]
	if !ran {
		why = "it did not run"
	}
	if why != "" {
		u.t.Errorf("%s: %s", scenario, why)
	}
	return why == ""
}
