package testcluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"math/big"
)

// issue signs with a key that comes from the seed. Ed25519 uses no randomness, so the result is always the same.
func issue(seed string, certificate *x509.Certificate) []byte {
	key := ed25519.NewKeyFromSeed([]byte(digest(seed))[:ed25519.SeedSize])
	certificate.SerialNumber = big.NewInt(1)
	certificate.NotBefore = Created
	certificate.NotAfter = Created.AddDate(10, 0, 0)
	der, err := x509.CreateCertificate(rand.Reader, certificate, certificate, key.Public(), key)
	if err != nil {
		panic(err) // a test gave a name that no certificate can hold
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// EncodedCA returns a CA as certificate-authority-data. Each seed gives another.
func EncodedCA(seed string) string {
	return base64.StdEncoding.EncodeToString(
		issue(seed, &x509.Certificate{Subject: pkix.Name{CommonName: "kubernetes"}, IsCA: true, BasicConstraintsValid: true}))
}

// ServingCertificate returns an API server's certificate with the DNS names, in PEM.
func ServingCertificate(names ...string) string {
	return string(
		issue("prod", &x509.Certificate{Subject: pkix.Name{CommonName: "kube-apiserver"}, DNSNames: append(names, "kubernetes")}))
}
