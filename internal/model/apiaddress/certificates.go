package apiaddress

import (
	"crypto/x509"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var parsed = snapshot.DeriveBy(func(_ *snapshot.Snapshot, der string) *x509.Certificate {
	certificate, _ := x509.ParseCertificate([]byte(der)) // it parsed when it was read
	return certificate
})

// Covers reports whether a client that looks for the name accepts the certificate. It is Go's own rule, as in every Kubernetes
// client.
func Covers(s *snapshot.Snapshot, c *machine.Certificate, name string) bool {
	return parsed(s, string(c.DER)).VerifyHostname(name) == nil
}

var signed = snapshot.DeriveBy(func(s *snapshot.Snapshot, pair [2]string) bool {
	leaf := parsed(s, pair[1])
	return parsed(s, pair[0]).CheckSignature(leaf.SignatureAlgorithm, leaf.RawTBSCertificate, leaf.Signature) == nil
})

func trusts(s *snapshot.Snapshot, ca machine.Authority, c *machine.Certificate) bool {
	return slices.ContainsFunc(ca.DER, func(der []byte) bool { return signed(s, [2]string{string(der), string(c.DER)}) })
}

// Answering returns the certificates that a use meets: the one from a handshake, or a control-plane
// node's own for its address, or else all that were read. A use for another cluster meets none of them.
func Answering(s *snapshot.Snapshot, u Use) []*machine.Certificate {
	var handshakes, files []*machine.Certificate
	owner := Owner(s, u.Address)
	for _, c := range machine.Certificates.Seen(s) {
		switch {
		case c.ServedAt.Is(u.Address) && c.AskedFor == u.CheckedName():
			handshakes = append(handshakes, c)
		case !c.ServedAt.IsZero():
		case u.Holder == Client && len(u.Kubeconfig.CA.DER) > 0 && !trusts(s, u.Kubeconfig.CA, c):
		// A copy that was saved by itself is that of the node whose address it has, or of the only one.
		case owner == nil, slices.Contains(owner.Roots, c.Root),
			c.Root == "" && (ControlPlaneCount(s) == 1 || slices.ContainsFunc(c.Names, owner.AnswersTo)):
			files = append(files, c)
		}
	}
	if len(handshakes) > 0 {
		return handshakes
	}
	return files
}

// Verified returns the uses whose clients check this cluster's certificate.
func Verified(s *snapshot.Snapshot) []Use {
	return xslices.Without(Uses(s), func(u Use) bool {
		k := u.Kubeconfig
		if k == nil || u.Holder != Client || k.Unverified {
			return k != nil && k.Unverified
		}
		isIssuer := machine.Certificates.Any(s, func(c *machine.Certificate) bool { return trusts(s, k.CA, c) })
		// Without a CA of its own the client trusts the system's, and so talks to something in front of the API server.
		return !isIssuer && (!IsForCluster(s, k) || (k.CAPath == "" && len(k.CA.DER) == 0))
	})
}

// IsProven reports whether a handshake has shown that the address answers with a certificate for its name, from the CA in
// cluster-info.
func IsProven(s *snapshot.Snapshot, address inet.Address) bool {
	info, ok := kube.ConfigMaps.Find(s, kube.ClusterInfoMap)
	return ok && info.Kubeconfig != nil && machine.Certificates.Any(s, func(c *machine.Certificate) bool {
		return c.ServedAt.Is(address) && strings.EqualFold(c.AskedFor, address.Host) && Covers(s, c, address.Host) &&
			trusts(s, info.Kubeconfig.CA, c)
	})
}
