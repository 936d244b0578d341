package join

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	tokenapi "k8s.io/cluster-bootstrap/token/api"
	"k8s.io/cluster-bootstrap/token/jws"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/parse/config"
)

const (
	clusterInfoPath = "/api/v1/namespaces/kube-public/configmaps/" + tokenapi.ConfigMapClusterInfo
	// signingTime is enough for a controller manager to win its election and sign for a new token.
	signingTime = 30 * time.Second
	newToken    = "On a control-plane node, kubeadm token create --print-join-command makes a new one"
)

// discoverByToken mirrors kubeadm's retrieveValidatedConfigInfo, but returns the typed address with the CA.
func (j *joiner) discoverByToken(ctx context.Context) (*clientcmdapi.Cluster, error) {
	signed, err := j.fetchSigned(ctx)
	if err != nil {
		return nil, err
	}
	published, err := clientcmd.Load([]byte(signed))
	if err != nil || len(published.Clusters) != 1 {
		return nil, fmt.Errorf("cluster-info at %s does not hold a kubeconfig with one cluster", j.address)
	}
	cluster := &clientcmdapi.Cluster{Server: j.address.URL(), TLSServerName: j.serverName}
	for _, only := range published.Clusters {
		cluster.CertificateAuthorityData, j.advertised = only.CertificateAuthorityData, inet.ParseAddress(only.Server,
			inet.HTTPSPort)
	}
	// Whoever has the token can sign a bundle with a CA of their own beside the pinned one, so only that one vouches for the
	// rest.
	pinned, err := j.pinnedOf(config.Certificates(cluster.CertificateAuthorityData))
	if err != nil {
		return nil, err
	}
	verified, err := newClient(&rest.Config{
		Host: cluster.Server, TLSClientConfig: rest.TLSClientConfig{CAData: pinned, ServerName: j.serverName},
	})
	if err != nil {
		return nil, err
	}
	var again corev1.ConfigMap
	if err := j.retry(ctx, func(ctx context.Context) error { return j.getClusterInfo(ctx, verified, &again) }); err != nil {
		return nil, j.explainCertificate(err, pinned)
	}
	if again.Data[tokenapi.KubeConfigKey] != signed {
		return nil, fmt.Errorf(
			"cluster-info at %s was another once the certificate was checked, so something else answered first, or it has just been changed",
			j.address,
		)
	}
	return cluster, nil
}

// fetchSigned makes the one request that checks no certificate. It sends no credential, and trusts only what the token has
// signed.
func (j *joiner) fetchSigned(ctx context.Context) (string, error) {
	unverified, err := newClient(&rest.Config{
		Host: j.address.URL(), TLSClientConfig: rest.TLSClientConfig{Insecure: true, ServerName: j.serverName},
	})
	if err != nil {
		return "", err
	}
	id, secret, _ := strings.Cut(j.discoveryToken, ".")
	var info corev1.ConfigMap
	var firstSeen time.Time
	err = j.retry(ctx, func(ctx context.Context) error {
		info = corev1.ConfigMap{}
		if err := j.getClusterInfo(ctx, unverified, &info); err != nil || info.Data[tokenapi.JWSSignatureKeyPrefix+id] != "" {
			return err
		}
		if firstSeen.IsZero() {
			firstSeen = time.Now()
		}
		unsigned := fmt.Errorf(
			"cluster-info at %s has no signature for the token %s, which has expired, is of another cluster, or is too new",
			j.address,
			id,
		)
		if j.timeout == 0 && time.Since(firstSeen) > signingTime {
			return unsigned
		}
		return transient{unsigned}
	})
	switch kubeconfig := info.Data[tokenapi.KubeConfigKey]; {
	case err != nil && ctx.Err() == nil && !firstSeen.IsZero():
		return "", fmt.Errorf("%w. %s", err, newToken)
	case err != nil:
		return "", err
	case !jws.DetachedTokenIsValid(info.Data[tokenapi.JWSSignatureKeyPrefix+id], kubeconfig, id, secret):
		return "", fmt.Errorf(
			"the signature of cluster-info at %s does not fit the token %s: the token's secret is wrong, or the answer was altered",
			j.address,
			id,
		)
	default:
		return kubeconfig, nil
	}
}

func (j *joiner) getClusterInfo(ctx context.Context, c *client, into *corev1.ConfigMap) error {
	err := c.get(ctx, clusterInfoPath, into)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errUnauthorized):
		return fmt.Errorf("%s takes no anonymous request, which token discovery needs; use --discovery-file", j.address)
	case errors.Is(err, errForbidden), errors.Is(err, errNotFound):
		return transient{
			fmt.Errorf("%s does not publish cluster-info (%w), as kubeadm init phase bootstrap-token makes it do", j.address,
				err),
		}
	}
	return markTransient(fmt.Errorf("get cluster-info from %s: %w", j.address, err))
}

// pinnedOf returns, in PEM, the authorities that a pin names. It does not show the others' pins, which would invite pasting them.
func (j *joiner) pinnedOf(authorities []*x509.Certificate) (pinned []byte, err error) {
	for _, ca := range authorities {
		sum := sha256.Sum256(ca.RawSubjectPublicKeyInfo)
		if slices.ContainsFunc(j.pins, func(pin string) bool {
			return strings.EqualFold(pin, "sha256:"+hex.EncodeToString(sum[:]))
		}) {
			pinned = append(pinned, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw})...)
		}
	}
	if pinned == nil {
		return nil, fmt.Errorf(
			"no CA in cluster-info at %s matches the pin: the pin is wrong, or this is not the cluster that was meant. "+
				"On a control-plane node, kubeadm token create --print-join-command prints the pin",
			j.address,
		)
	}
	return pinned, nil
}
