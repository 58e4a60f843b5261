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

func TestDaemonReadsEachCallersOwnConfig(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	as := func(folder, policy string) *rig {
		text := `{"mcpServers": {"fake": {"command": "fakemcp"}}, "policy": ` + policy + "}"
		r.check(os.WriteFile(filepath.Join(r.folder(folder+"/toolpost"), "config.json"), []byte(text), 0o600))
		return r.in("work", "TOOLPOST_HOME=", "XDG_CONFIG_HOME="+r.folder(folder))
	}
	lax, strict := as("lax", "{}"), as("strict", `{"deny": ["fake__*"]}`)
	defer lax.try("daemon", "stop")
	lax.run("call", "fake.pid")
	strict.call("fake.pid", "{}").wantFailure(t, fault.Denied, fault.RanNo, "policy")
}

func TestWarmServerDoesNotStayInADeletedFolder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(rigOneServer)
	before := r.run("call", "fake.cwd")
	r.check(os.Remove(r.dir))
	if after := r.in("work").try("call", "fake.cwd"); after.stdout != before {
		t.Errorf("the server is in %+v, want %s", after, before)
	}
}
