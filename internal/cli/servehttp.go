package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"log"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/httpgate"
	"github.com/toolpost/toolpost/internal/loopback"
	"github.com/toolpost/toolpost/internal/token"
	"github.com/toolpost/toolpost/internal/tune"
)

// httpFlags are those of serve --http.
type httpFlags struct {
	address, certFile, keyFile string
	hosts                      []string
	noAuth, allowInsecure      bool
}

func (h *httpFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&h.address, "http", "", "serve Streamable HTTP on `ADDRESS`: HOST:PORT, or a port on loopback")
	flags.BoolVar(&h.noAuth, "no-auth", false, "need no token (on loopback only)")
	flags.StringVar(&h.certFile, "tls-cert", "", "serve HTTPS with the certificate in this PEM `FILE`")
	flags.StringVar(&h.keyFile, "tls-key", "", "the PEM `FILE` with the certificate's key")
	flags.BoolVar(&h.allowInsecure, "allow-insecure", false, "serve plain HTTP off loopback, such as behind a proxy")
	flags.StringSliceVar(&h.hosts, "allow-host", nil, "also answer to this `NAME` in Host and Origin")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

// check refuses what would open the servers to more than was meant, and completes the address.
func (h *httpFlags) check(cmd *cobra.Command) error {
	if !cmd.Flags().Changed("http") {
		for _, name := range []string{"no-auth", "tls-cert", "allow-insecure", "allow-host"} {
			if cmd.Flags().Changed(name) {
				return fault.New(fault.Usage, "--%s needs --http", name).WithHint("add --http 127.0.0.1:PORT")
			}
		}
		return nil
	}
	typed := h.address
	if !strings.Contains(typed, ":") {
		h.address = "127.0.0.1:" + typed
	}
	host, port, err := net.SplitHostPort(h.address)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return fault.New(fault.Usage, "--http %q is not an address", typed).WithHint("give HOST:PORT, such as 127.0.0.1:8808")
	}
	for _, name := range h.hosts {
		if name == "" || strings.ContainsAny(name, "/* ") {
			return fault.New(fault.Usage, "--allow-host %q is not a host name", name).WithHint("give each name in full, such as host.docker.internal")
		}
	}
	switch {
	case loopback.Is(host):
	case h.noAuth:
		return fault.New(fault.Usage, "--no-auth is for loopback only, and other machines can reach %s", typed).
			WithHint("use --http 127.0.0.1:%s, or make a token with `toolpost token create NAME`", port)
	case h.certFile == "" && !h.allowInsecure:
		return fault.New(fault.Usage, "plain HTTP on %s would show tokens to the network", typed).
			WithHint("use --http 127.0.0.1:%s, give --tls-cert and --tls-key, or add --allow-insecure behind a proxy or on a container bridge", port)
	case host != "":
		h.hosts = append(h.hosts, host)
	}
	return nil
}

func runServeHTTP(ctx context.Context, app *App, opts serveOptions) error {
	tune.CollectLessOften()
	h := opts.http
	options := httpgate.Options{Hosts: h.hosts, ErrorLog: log.New(inertWriter{app.Err}, "toolpost: ", 0), InFlight: tune.Process(ctx, app.Vars)}
	address := url.URL{Scheme: "http", Path: httpgate.Path}
	if h.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(app.Path(h.certFile), app.Path(h.keyFile))
		if err != nil {
			return fault.New(fault.Usage, "cannot load the certificate: %w", err).WithHint("give --tls-cert and --tls-key a matching pair of PEM files")
		}
		options.Certificate, address.Scheme = &certificate, "https"
	}
	if err := app.enterWorkspace(opts.workspace); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.address)
	if err != nil {
		return fault.New(fault.Failed, "%w", err).WithHint("choose another address; port 0 takes a free one")
	}
	defer func() { _ = listener.Close() }()
	address.Host = listener.Addr().String()

	e, stop := app.startGateway(engine.Options{Listening: listener.Addr().(*net.TCPAddr).AddrPort()})
	defer stop()
	options.Engine, options.Session = e, app.hostSession(opts)
	options.Session.Confined, options.Session.Source.Exact = opts.workspace != "", opts.workspace != ""
	session, err := app.openHost(options.Session) // a mistake shows now, not at the first request
	if err != nil {
		return err
	}
	session.Close()
	if !h.noAuth {
		options.Tokens = token.Open(app.Dirs)
		if tokens, err := options.Tokens.List(); err == nil && len(tokens) == 0 {
			app.Notef("toolpost: nobody can connect until you make a token: toolpost token create NAME")
		}
	}
	if opts.assistant {
		options.Tools = func(ctx context.Context, holder token.Token) (gateway.ToolSet, error) {
			scoped := *app
			scoped.Dir = cmp.Or(holder.Workspace, app.Dir)
			owner := "http" // even without a token, a client must not see the user's own conversations
			if !h.noAuth {
				owner = holder.Owner()
			}
			return scoped.assistant(ctx, owner, holder.Servers)
		}
	}

	if app.JSON {
		_ = app.PrintJSON(struct { // the gateway serves whether or not anyone reads this
			URL string `json:"url"`
		}{address.String()})
	} else {
		app.Printf("%s", address.String())
	}
	return httpgate.New(options).Serve(ctx, listener)
}
