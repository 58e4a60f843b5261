//go:build e2e

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// serveHTTP starts the HTTP gateway on a free port, and returns its URL.
func (u *user) serveHTTP(args ...string) (url string, process *exec.Cmd) {
	u.t.Helper()
	process = u.command(toolpost, append([]string{"serve", "--http", "127.0.0.1:0"}, args...)...)
	return await(u.t, `(?m)^(https?://\S+)\n`, u.start(process).String), process
}

// gatewayMismatches are the required scenarios that the SDK's server fails for a client of
// the other era, by the client's revision. No gateway could mend them.
var gatewayMismatches = map[string][]string{
	// These tools send requests to the client, which the SDK refuses to do in the modern era.
	"2025-11-25": {"elicitation-sep1034-defaults", "elicitation-sep1330-enums", "tools-call-elicitation", "tools-call-sampling"},
	"2026-07-28": {
		"input-required-result-basic-elicitation",       // it wants the server's key for the input, and a legacy request has none
		"input-required-result-multiple-input-requests", // it wants three inputs at once, and legacy requests come one by one
		"server-stateless",                              // it wants a call refused by the caller's capabilities, which a legacy server sees only at the start
	},
}

func TestGatewayConformance(t *testing.T) {
	server := filepath.Join(t.TempDir(), "everything-server")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", server, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	if printed, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	for _, clientRevision := range conformanceRevisions {
		for _, serverRevision := range conformanceRevisions {
			t.Run("client "+clientRevision+" server "+serverRevision, func(t *testing.T) {
				t.Parallel()
				u := newUser(t)
				u.configure(`{"mcpServers": {"everything": {"command": %q, "protocolVersion": %q}}}`, server, serverRevision)
				url, _ := u.serveHTTP("--only", "everything", "--no-auth") // the suite sends no token
				if clientRevision == serverRevision {
					u.requireConformance("server", clientRevision, "--url", url)
					return
				}
				scores := u.conformance("server", "--url", url, "--requirements", clientRevision)
				for _, scenario := range u.requiredScenarios("server", clientRevision) {
					if !slices.Contains(gatewayMismatches[clientRevision], scenario) {
						scores.want(u, scenario)
					} else if scores[scenario] == "" {
						t.Errorf("%s is listed as a mismatch, and did not fail", scenario)
					}
				}
			})
		}
	}
}

// gatewayCertificate writes the certificate and key that the standard library has for tests on loopback.
func (u *user) gatewayCertificate() (certFile, keyFile string) {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		u.t.Fatal(err)
	}
	certFile, keyFile = filepath.Join(u.home, "cert.pem"), filepath.Join(u.home, "key.pem")
	u.write(certFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	u.write(keyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return certFile, keyFile
}

func TestGatewayServesATokenOverTLS(t *testing.T) {
	owner, guest := newUser(t), newUser(t)
	owner.configure(`{"mcpServers": {"files": {"command": %q, "args": ["${workspaceFolder}"]}}}`, npmBin("mcp-server-filesystem"))
	owner.write("shop/note.txt", "for the guest")
	owner.write("private.txt", "not for the guest")
	secret := strings.TrimSpace(owner.run("token", "create", "guest", "--servers", "files", "--workspace", "shop"))
	certFile, keyFile := owner.gatewayCertificate()
	url, process := owner.serveHTTP("--tls-cert", certFile, "--tls-key", keyFile)

	guest.configure(`{"defaults": {"caFile": %q, "headers": {"Authorization": "Bearer %s"}}, "mcpServers": {
		"all": {"url": %q}, "one": {"url": "%[3]s/files", "protocolVersion": "2025-11-25"}}}`, certFile, secret, url)
	note := "path=" + filepath.Join(owner.workspace, "shop", "note.txt")
	wantText(t, guest.run("call", "all.files__read_text_file", note), "for the guest")
	wantText(t, guest.run("call", "one.read_text_file", note), "for the guest")
	outside := guest.try("call", "one.read_text_file", "path="+filepath.Join(owner.workspace, "private.txt"))
	wantText(t, outside.stdout+outside.stderr, "Access denied")
	wantText(t, owner.run("audit", "--json"), `"session":"token:guest"`)

	owner.run("token", "revoke", "guest")
	if refused := guest.try("call", "all.files__read_text_file", note); refused.status != 5 {
		t.Errorf("after the revocation: %+v", refused)
	}
	if err := process.Process.Signal(syscall.SIGTERM); err != nil || wait(process) != nil {
		t.Errorf("the gateway did not stop in good order: %v %v", err, process.ProcessState)
	}
}

func TestGatewayServesTheAssistantByToken(t *testing.T) {
	owner, guest := newUser(t), newUser(t)
	secret := strings.TrimSpace(owner.run("token", "create", "guest"))
	url, _ := owner.serveHTTP("--assistant")
	guest.configure(`{"mcpServers": {"assistant": {"url": %q, "headers": {"Authorization": "Bearer %s"}}}}`, url, secret)
	wantText(t, guest.run("tools", "assistant"), "messages_send")
	wantText(t, guest.run("call", "assistant.conversations_list", "--json"), `"isError":false`)
}
