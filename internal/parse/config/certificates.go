package config

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
)

// Certificates returns those that parse among the PEM blocks of a text. Keys are passed over.
func Certificates(text []byte) (certificates []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// Authority returns the authority that the certificates make up.
func Authority(certificates []*x509.Certificate, from fact.Origin) machine.Authority {
	const length = 8
	var fingerprints []string
	authority := machine.Authority{From: from}
	for _, certificate := range certificates {
		sum := sha256.Sum256(certificate.Raw)
		fingerprints, authority.DER = append(fingerprints, hex.EncodeToString(sum[:length])), append(authority.DER,
			certificate.Raw)
	}
	authority.Fingerprints = strings.Join(fingerprints, ",")
	return authority
}

// EncodedAuthority reads certificate-authority-data. What is no certificate gives an authority that was not read.
func EncodedAuthority(encoded string, from fact.Origin) machine.Authority {
	text, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded), ""))
	return Authority(Certificates(text), from)
}

// IsServing reports whether a certificate is an API server's, by the names that every one has.
func IsServing(certificate *x509.Certificate) bool {
	name := certificate.Subject.CommonName
	return len(certificate.DNSNames)+len(certificate.IPAddresses) > 0 &&
		(name == "kube-apiserver" || name == "kubernetes-master" || slices.Contains(certificate.DNSNames, "kubernetes.default"))
}

// Serving returns the record of a serving certificate.
func Serving(certificate *x509.Certificate, from fact.Origin) *machine.Certificate {
	record := &machine.Certificate{DER: certificate.Raw, Names: slices.Clone(certificate.DNSNames), From: from}
	for _, address := range certificate.IPAddresses {
		record.Names = append(record.Names, address.String())
	}
	return record
}
