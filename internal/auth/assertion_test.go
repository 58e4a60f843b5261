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
	"math/big"
	"net/url"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
)

func TestAssertionVerifiesWithThePublicKey(t *testing.T) {
	sign := func(key any, algorithm string) (sum, signature []byte) {
		der, err := x509.MarshalPKCS8PrivateKey(key)
		must(t, err)
		form := url.Values{}
		must(t, addAssertion(form, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), "ci", "https://idp.example"))
		parts := strings.Split(form.Get("client_assertion"), ".")
		decode := func(part string) []byte {
			data, err := base64.RawURLEncoding.DecodeString(part)
			must(t, err)
			return data
		}
		equal(t, "header", string(decode(parts[0])), `{"alg":"`+algorithm+`","typ":"JWT"}`)
		equal(t, "claims", strings.HasPrefix(string(decode(parts[1])), `{"iss":"ci","sub":"ci","aud":"https://idp.example",`), true)
		digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
		return digest[:], decode(parts[2])
	}
	curveKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	sum, signature := sign(curveKey, "ES256")
	equal(t, "verifies", ecdsa.Verify(&curveKey.PublicKey, sum, new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])), true)

	rsaKey, err := rsa.GenerateKey(rand.Reader, 1024)
	must(t, err)
	sum, signature = sign(rsaKey, "RS256")
	must(t, rsa.VerifyPKCS1v15(&rsaKey.PublicKey, crypto.SHA256, sum, signature))

	wantFault(t, addAssertion(url.Values{}, "-----BEGIN PRIVATE KEY-----", "ci", ""), fault.Config, "PKCS #8")
}
