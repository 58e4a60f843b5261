package secret

import (
	"errors"
	"os/user"
	"time"

	oskeyring "github.com/zalando/go-keyring"
)

// keyring is the seam that keeps tests away from the real one.
type keyring interface {
	// IsDefault reports whether a new store should try the keyring.
	IsDefault() bool
	Get(item string) (string, error)
	Set(item, value string) error
	Delete(item string) error
}

const (
	keyringService = "toolpost"
	// keyringPatience leaves time to type a password, and ends a prompt that nobody sees.
	keyringPatience = 20 * time.Second
)

var errKeyringSilent = errors.New("the keyring did not answer")

type systemKeyring struct{ callerHome string }

// IsDefault is false for a caller with a home folder of its own, such as a
// sandbox or a test: the keyring belongs to the login account.
func (k systemKeyring) IsDefault() bool {
	account, err := user.Current()
	return err == nil && account.HomeDir == k.callerHome
}

func (systemKeyring) Get(item string) (string, error) {
	return askKeyring(func() (string, error) { return oskeyring.Get(keyringService, item) })
}

func (systemKeyring) Set(item, value string) error {
	_, err := askKeyring(func() (string, error) { return "", oskeyring.Set(keyringService, item, value) })
	return err
}

func (systemKeyring) Delete(item string) error {
	_, err := askKeyring(func() (string, error) { return "", oskeyring.Delete(keyringService, item) })
	return err
}

// askKeyring bounds a request, since the library takes no context.
func askKeyring(request func() (string, error)) (string, error) {
	type answer struct {
		value string
		err   error
	}
	answered := make(chan answer, 1)
	go func() {
		var a answer
		if a.err = findKeyring(); a.err == nil {
			a.value, a.err = request()
		}
		answered <- a
	}()
	select {
	case a := <-answered:
		return a.value, a.err
	case <-time.After(keyringPatience):
		return "", errKeyringSilent
	}
}
