package join

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/api"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/apiaddress"
	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// An Error is a refusal that comes with its remedy.
type Error struct {
	Message string
	Remedy  check.Remedy
}

func (e *Error) Error() string { return e.Message }

// commonName is in the certificate of every API server that kubeadm sets up.
const commonName = "kubernetes"

func covers(leaf *x509.Certificate, name string) bool {
	return apiaddress.Covers(new(snapshot.Snapshot), config.Serving(leaf, fact.Origin{}), name)
}

// explainCertificate says why a certificate was refused, and returns any other error as it is.
func (j *joiner) explainCertificate(err error, authorities []byte) error {
	refusal, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok || len(refusal.UnverifiedCertificates) == 0 {
		return err
	}
	// Go looks at the name first, but another name is no remedy for a stranger's certificate.
	leaf, options := refusal.UnverifiedCertificates[0], x509.VerifyOptions{Intermediates: x509.NewCertPool()}
	if len(authorities) > 0 {
		options.Roots = x509.NewCertPool()
		options.Roots.AppendCertsFromPEM(authorities)
	}
	for _, intermediate := range refusal.UnverifiedCertificates[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := leaf.Verify(options); err != nil {
		if _, isStranger := errors.AsType[x509.UnknownAuthorityError](err); isStranger {
			return fmt.Errorf(
				"the certificate at %s is not from the cluster's CA; a load balancer or proxy there must pass TLS through",
				j.address,
			)
		}
		return fmt.Errorf("the certificate at %s is refused: %w", j.address, err)
	}
	name, names := cmp.Or(j.serverName, j.address.Host), config.Serving(leaf, fact.Origin{}).Names
	if covers(leaf, name) {
		return err
	}
	missing := &Error{
		Message: fmt.Sprintf("the API server's certificate at %s lacks the name %s. It has: %s", j.address, name,
			prose.Commas(names)),
	}
	if j.serverName == "" {
		missing.Remedy = api.AddNameWithKubeadm(name)
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !strings.Contains(name, "*") }); i >= 0 {
		other := names[i]
		if covers(leaf, commonName) {
			other = commonName
		}
		lead := "Or leave the certificate as it is, and have"
		if j.serverName != "" {
			lead = "Have"
		}
		missing.Remedy = missing.Remedy.Do(
			lead + " this node check a name that it has: run the same command with " + shell.Join("--tls-server-name", other))
	}
	return missing
}

// validateLocalName is needed because kubeadm keeps tls-server-name when it turns the kubelet to the node's own API server.
func (j *joiner) validateLocalName() error {
	name := strings.ToLower(j.serverName)
	if !j.controlPlane || slices.Contains([]string{"", commonName, "kubernetes.default", "kubernetes.default.svc"}, name) {
		return nil
	}
	return fmt.Errorf(
		"with --control-plane, this node's own API server must have the name %s too; use --tls-server-name %s, which every one has",
		j.serverName,
		commonName,
	)
}
