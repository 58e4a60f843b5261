package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/fault"
)

func isPrivateKey(clientSecret string) bool {
	return strings.Contains(clientSecret, "PRIVATE KEY-----")
}

// addAssertion proves the client with a signed JWT (RFC 7523) in place of a secret.
func addAssertion(form url.Values, privateKey, clientID, issuer string) error {
	algorithm, sign := signerFor(privateKey)
	if sign == nil {
		return fault.New(fault.Config, "oauth.clientSecret holds a private key that cannot be used").
			WithHint("give an unencrypted P-256 or RSA key in PKCS #8 form, as from: openssl pkcs8 -topk8 -nocrypt")
	}
	now := time.Now()
	claims, err := json.Marshal(struct {
		Issuer   string `json:"iss"`
		Subject  string `json:"sub"`
		Audience string `json:"aud"`
		ID       string `json:"jti"`
		IssuedAt int64  `json:"iat"`
		Expiry   int64  `json:"exp"`
	}{clientID, clientID, issuer, rand.Text(), now.Unix(), now.Add(5 * time.Minute).Unix()})
	if err != nil {
		return err
	}
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"`+algorithm+`","typ":"JWT"}`)) + "." + encode(claims)
	sum := sha256.Sum256([]byte(signed))
	signature, err := sign(sum[:])
	if err != nil {
		return err
	}
	form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
	form.Set("client_assertion", signed+"."+encode(signature))
	return nil
}

// signerFor returns a nil function for a key that it cannot use.
func signerFor(privateKey string) (algorithm string, sign func(sum []byte) ([]byte, error)) {
	block, _ := pem.Decode([]byte(strings.TrimPrefix(privateKey, "\ufeff")))
	if block == nil {
		return "", nil
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	if key, ok := parsed.(*rsa.PrivateKey); ok {
		return "RS256", func(sum []byte) ([]byte, error) { return rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum) }
	}
	key, ok := parsed.(*ecdsa.PrivateKey)
	if !ok || key.Curve != elliptic.P256() {
		return "", nil
	}
	return "ES256", func(sum []byte) ([]byte, error) {
		r, s, err := ecdsa.Sign(rand.Reader, key, sum)
		if err != nil {
			return nil, err
		}
		return append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...), nil
	}
}
