package main

import (
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
)

func TestDaemonDoesNotTrustItsFirstCallersCA(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(fakemcp.New())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	r := newRig(t)
	r.configure(`{"mcpServers": {"private": {"url": %q}}}`, server.URL)
	file := filepath.Join(r.home, "ca.pem")
	r.check(os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	r.in("work", "SSL_CERT_FILE="+file).run("call", "private.echo")
	r.call("private.echo", "{}").wantFailure(t, fault.Unavailable, fault.RanNo, "certificate")
}
