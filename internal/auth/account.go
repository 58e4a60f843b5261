package auth

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/secret"
)

// account is what the store holds for one name and URL.
type account struct {
	Bearer string `json:"bearer,omitzero"`
	Grant  *grant `json:"grant,omitzero"`
}

// grant is an OAuth sign-in, with all that discovery found and a refresh needs.
// When it lapses it loses its tokens and keeps its scopes for the next login.
type grant struct {
	Issuer   string `json:"issuer"`
	TokenURL string `json:"tokenUrl"`
	Resource string `json:"resource"` // as published
	Client   client `json:"client"`
	// ConfiguredID is oauth.clientId as it was at the sign-in.
	ConfiguredID string   `json:"configuredId,omitzero"`
	Requested    []string `json:"requested"`
	Scopes       []string `json:"scopes"`

	Access  string    `json:"access,omitzero"`
	Refresh string    `json:"refresh,omitzero"`
	Expiry  time.Time `json:"expiry,omitzero"`
	RenewAt time.Time `json:"renewAt,omitzero"`
}

func (g *grant) expired() bool { return passed(g.Expiry) }

func passed(moment time.Time) bool { return !moment.IsZero() && !time.Now().Before(moment) }

// kind settles the one choice that the config leaves to the store.
func (a account) kind(configured Kind) Kind {
	if configured == KindAutomatic && a.Bearer != "" {
		return KindBearer
	}
	return configured
}

// grantFor returns the grant, unless it was made for another oauth.clientId.
func (a account) grantFor(e *config.Endpoint) *grant {
	if a.Grant == nil || a.Grant.ConfiguredID != e.OAuth.ClientID {
		return nil
	}
	return a.Grant
}

// accountKey has the URL only as a digest, since keys are not encrypted.
func accountKey(e *config.Endpoint) string { return digest(e.Name) + "/" + digest(e.URL) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (m *Manager) loadAccount(key string) (account, error) {
	contents, err := m.store.Peek()
	if err != nil && !m.store.MayHold(key) {
		return account{}, nil
	}
	if err != nil {
		contents, err = m.store.Load()
	}
	if err != nil {
		return account{}, err
	}
	return m.accountIn(contents, key)
}

func (m *Manager) accountIn(contents *secret.Contents, key string) (account, error) {
	var a account
	record, ok := contents.Records[key]
	if !ok {
		return a, nil
	}
	if err := json.Unmarshal(record.Data, &a); err != nil {
		return a, fault.New(fault.Config, "a stored sign-in cannot be read").WithHint("upgrade toolpost, or log out of the server and in again")
	}
	return a, m.store.Teach(m.redactor)
}

// lockAccounts keeps a refresh, a login and a logout of one name from overlapping.
func (m *Manager) lockAccounts(ctx context.Context, name string) (unlock func(), err error) {
	return m.dirs.Lock(ctx, "sign-in of "+name)
}

// saveAccount is called with lockAccounts held.
func (m *Manager) saveAccount(ctx context.Context, e *config.Endpoint, a account) error {
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	record := secret.Record{Data: data, Secrets: []string{a.Bearer}}
	if g := a.Grant; g != nil {
		record.Secrets = []string{g.Access, g.Refresh, g.Client.Secret}
	}
	err = m.store.Update(ctx, func(c *secret.Contents) error {
		c.Records[accountKey(e)] = record
		return nil
	})
	if err != nil {
		return err
	}
	return m.store.Teach(m.redactor)
}

func (m *Manager) replaceAccount(ctx context.Context, e *config.Endpoint, a account) error {
	unlock, err := m.lockAccounts(ctx, e.Name)
	if err != nil {
		return err
	}
	defer unlock()
	return m.saveAccount(ctx, e, a)
}

// proveWritable is done before spending anything that cannot be had again.
func (m *Manager) proveWritable(ctx context.Context) error {
	return m.store.Update(ctx, func(*secret.Contents) error { return nil })
}

// Accounts counts the URLs at which something is stored for the name.
func (m *Manager) Accounts(name string) (int, error) { return m.count(digest(name)) }

// Holds reports whether anything is stored for the server.
func (m *Manager) Holds(e *config.Endpoint) (bool, error) {
	n, err := m.count(accountKey(e))
	return n > 0, err
}

func (m *Manager) count(prefix string) (n int, err error) {
	contents, err := m.store.Load()
	if err != nil {
		return 0, err
	}
	for key := range contents.Records {
		if strings.HasPrefix(key, prefix) {
			n++
		}
	}
	return n, nil
}

// Logout forgets what is stored for the server, and reports whether there was anything.
func (m *Manager) Logout(ctx context.Context, e *config.Endpoint) (bool, error) {
	return m.forget(ctx, e.Name, accountKey(e), m.challengeFile(e))
}

// LogoutAll is [Manager.Logout] for the name at every URL, and so in every project.
func (m *Manager) LogoutAll(ctx context.Context, name string) (bool, error) {
	return m.forget(ctx, name, digest(name), m.dirs.In(challengeFolder, digest(name)))
}

func (m *Manager) forget(ctx context.Context, name, prefix, challenges string) (bool, error) {
	unlock, err := m.lockAccounts(ctx, name)
	if err != nil {
		return false, err
	}
	defer unlock()
	if err := os.RemoveAll(challenges); err != nil {
		return false, err
	}
	if n, err := m.count(prefix); n == 0 {
		return false, err
	}
	err = m.store.Update(ctx, func(c *secret.Contents) error {
		maps.DeleteFunc(c.Records, func(key string, _ secret.Record) bool { return strings.HasPrefix(key, prefix) })
		return nil
	})
	return err == nil, err
}
