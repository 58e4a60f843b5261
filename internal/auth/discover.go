package auth

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/shellword"
)

// resourceMetadata is what an MCP server publishes about itself (RFC 9728).
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// serverMetadata is what an authorization server publishes (RFC 8414, OpenID Connect).
type serverMetadata struct {
	Issuer            string   `json:"issuer"`
	AuthorizeURL      string   `json:"authorization_endpoint"`
	TokenURL          string   `json:"token_endpoint"`
	RegisterURL       string   `json:"registration_endpoint"`
	Scopes            []string `json:"scopes_supported"`
	Grants            []string `json:"grant_types_supported"`
	ClientMethods     []string `json:"token_endpoint_auth_methods_supported"`
	PKCEMethods       []string `json:"code_challenge_methods_supported"`
	SendsIssuer       bool     `json:"authorization_response_iss_parameter_supported"`
	TakesMetadataURLs bool     `json:"client_id_metadata_document_supported"`
}

// discovery is one search for a server's authorization server.
type discovery struct {
	*authorizer
	web    *guard
	tried  []string // each URL with what was wrong with it
	outage error    // the first failure that may pass, or that a setting can mend

	resource *resourceMetadata
	server   *serverMetadata
	guessed  bool // nothing was published, so server has the endpoints of revision 2025-03-26
}

func (a *authorizer) newDiscovery() *discovery { return &discovery{authorizer: a, web: a.guard()} }

// run fills in resource and server.
func (d *discovery) run(ctx context.Context, asked challenge) (*discovery, error) {
	var err error
	if d.resource, err = d.findResource(ctx, asked); err != nil {
		return nil, err
	}
	base := origin(d.web.server)
	unpublished := d.resource == nil
	if unpublished {
		if d.outage != nil {
			return nil, d.notFound()
		}
		// Under revision 2025-03-26 a server is its own authorization server.
		d.resource = &resourceMetadata{Resource: d.canonicalURL(), Issuers: []string{base}}
	}
	const maxIssuers = 5
	answered := false
	for _, issuer := range d.resource.Issuers[:min(maxIssuers, len(d.resource.Issuers))] {
		if d.server, answered = d.findServer(ctx, issuer); d.server != nil {
			return d, nil
		}
	}
	// A guess is safe only where a registration will put it to the test.
	if !unpublished || answered || d.outage != nil || asked.ResourceMetadata != "" || d.Endpoint.OAuth.ClientID != "" && !d.hasMetadataURL() {
		return nil, d.notFound()
	}
	d.guessed = true
	d.server = &serverMetadata{
		Issuer: base, AuthorizeURL: base + "/authorize", TokenURL: base + "/token", RegisterURL: base + "/register",
		PKCEMethods: []string{"S256"},
	}
	return d, nil
}

// canonicalURL leaves out the password and query, which are not the authorization server's to see.
func (d *discovery) canonicalURL() string {
	if path := d.web.server.EscapedPath(); path != "/" {
		return origin(d.web.server) + path
	}
	return origin(d.web.server)
}

// findResource returns nil when the server publishes nothing.
func (d *discovery) findResource(ctx context.Context, asked challenge) (*resourceMetadata, error) {
	root := origin(d.web.server) + "/.well-known/oauth-protected-resource"
	candidates := []string{root + strings.TrimSuffix(d.web.server.EscapedPath(), "/"), root}
	if named, err := d.web.server.Parse(asked.ResourceMetadata); err == nil && asked.ResourceMetadata != "" {
		named.User = nil
		candidates = slices.Insert(candidates, 0, named.String())
	}
	for _, address := range union(candidates) {
		var found resourceMetadata
		if !d.fetch(ctx, address, &found) {
			continue
		}
		if len(found.Issuers) == 0 {
			d.note(address, "it names no authorization server")
			continue
		}
		found.Resource = cmp.Or(found.Resource, d.canonicalURL())
		if configured := d.Endpoint.OAuth.Resource; (configured == nil || *configured == "") && !covers(found.Resource, d.web.server) {
			// Otherwise a server could collect tokens that are meant for another.
			return nil, fault.New(fault.Config, "server %q asks for a token for %.200q, which is not its own address", d.Endpoint.Name, found.Resource).
				WithHint("check its url; if both are the same service, set oauth.resource to that value")
		}
		return &found, nil
	}
	return nil, nil
}

// covers reports whether server is at or below resource.
func covers(resource string, server *url.URL) bool {
	r, err := url.Parse(resource)
	if err != nil {
		return false
	}
	r.Scheme = strings.Replace(r.Scheme, "ws", "http", 1)
	return origin(r) == origin(server) && strings.HasPrefix(server.Path+"/", strings.TrimSuffix(r.Path, "/")+"/")
}

// findServer also reports whether any document was there, usable or not.
func (d *discovery) findServer(ctx context.Context, issuer string) (_ *serverMetadata, answered bool) {
	parsed, err := url.Parse(issuer)
	if err != nil {
		d.note(issuer, "it is not a URL")
		return nil, false
	}
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	base, path := origin(parsed), strings.TrimSuffix(parsed.EscapedPath(), "/")
	for _, address := range union([]string{base + oauth + path, base + openID + path, base + path + openID}) {
		var found serverMetadata
		if !d.fetch(ctx, address, &found) {
			continue
		}
		answered = true
		switch {
		case !sameIssuer(found.Issuer, issuer):
			d.note(address, fmt.Sprintf("its issuer is %.200q, not %.200q", found.Issuer, issuer))
		case found.TokenURL == "":
			d.note(address, "it has no token_endpoint")
		default:
			return &found, true
		}
	}
	return nil, answered
}

// sameIssuer overlooks a final slash, as both spellings lead to the same document.
func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func (d *discovery) fetch(ctx context.Context, address string, into any) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		d.note(address, "it is not a URL")
		return false
	}
	response, err := d.web.client().Do(request)
	if err != nil {
		d.outage = cmp.Or(d.outage, d.unreachable(address, err))
		d.note(address, "no answer")
		return false
	}
	defer response.Body.Close()
	if isOutage(response.StatusCode) {
		d.outage = cmp.Or(d.outage, d.answerError(address, response.StatusCode, "", ""))
	}
	if response.StatusCode != http.StatusOK {
		d.note(address, fmt.Sprintf("HTTP %d", response.StatusCode))
		return false
	}
	if readJSON(response.Body, into) != nil {
		d.note(address, "it is not valid metadata of at most 1 MiB")
		return false
	}
	return true
}

func readJSON(body io.Reader, into any) error {
	data, err := io.ReadAll(io.LimitReader(body, 1<<20))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), into, jsontext.AllowDuplicateNames(true))
}

func (d *discovery) note(address, problem string) {
	d.tried = append(d.tried, fmt.Sprintf("%.300s (%s)", secret.MaskURL(address), problem))
}

func (d *discovery) notFound() error {
	name, tried := d.Endpoint.Name, strings.Join(d.tried, ", ")
	if d.outage != nil {
		return fault.From(fmt.Errorf("%w; tried %s", d.outage, tried))
	}
	return fault.New(fault.SignInRequired, "cannot find the authorization server of %q; tried %s", name, tried).
		WithHint("if it takes an API key or token, run: toolpost auth set %s", shellword.Quote(name))
}

// firstScopes chooses what to ask for when nothing has been granted yet.
func (a *authorizer) firstScopes(found *discovery, asked challenge) []string {
	switch {
	case a.Endpoint.OAuth.Scope != "":
		return strings.Fields(a.Endpoint.OAuth.Scope)
	case len(asked.Scopes) > 0:
		return asked.Scopes
	}
	return found.resource.Scopes
}

func (a *authorizer) newGrant(found *discovery, c client, scopes []string) *grant {
	return &grant{
		Issuer: found.server.Issuer, TokenURL: found.server.TokenURL, Resource: found.resource.Resource,
		Client: c, ConfiguredID: a.Endpoint.OAuth.ClientID, Requested: scopes, Scopes: scopes,
	}
}
