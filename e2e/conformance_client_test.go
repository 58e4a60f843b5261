//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

func TestClientConformance(t *testing.T) {
	client := filepath.Join(t.TempDir(), "client")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-tags", "e2e", "-o", client, "./conformanceclient").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	args := []string{"--command", client, "--timeout", strconv.FormatInt(patience.Milliseconds()/2, 10)}
	for _, revision := range conformanceRevisions {
		t.Run(revision, func(t *testing.T) {
			u := newUser(t)
			scores := u.requireConformance("client", revision, args...)
			for _, optional := range []string{"auth/client-credentials-basic", "auth/client-credentials-jwt", "json-schema-2020-12-preservation"} {
				scores.want(u, optional)
			}
		})
	}
	t.Run("2025-03-26", func(t *testing.T) {
		u := newUser(t)
		for _, scenario := range []string{"auth/2025-03-26-oauth-metadata-backcompat", "auth/2025-03-26-oauth-endpoint-fallback"} {
			u.conformance("client", append(args, "--scenario", scenario, "--spec-version", "2025-03-26")...).want(u, scenario)
		}
	})
}
