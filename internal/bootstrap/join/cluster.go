package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	tokenapi "k8s.io/cluster-bootstrap/token/api"
	"sigs.k8s.io/yaml"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/config"
)

const configMapsPath = "/api/v1/namespaces/kube-system/configmaps/"

// settings are the fields in use of the cluster's ClusterConfiguration.
type settings struct {
	Endpoint   string `json:"controlPlaneEndpoint"`
	Version    string `json:"kubernetesVersion"`
	Repository string `json:"imageRepository"`
}

// discover makes the kubeconfig that kubeadm will join with, and a client that uses it.
func (j *joiner) discover(ctx context.Context) (err error) {
	var user *clientcmdapi.AuthInfo
	if j.discoveryFile == "" {
		j.cluster, err = j.discoverByToken(ctx)
	} else if j.cluster, user, err = j.discoverByFile(ctx); err != nil {
		err = fmt.Errorf("read the discovery file: %w", err)
	}
	if err = cmp.Or(err, j.validateLocalName()); err != nil {
		return err
	}
	if j.bootstrapToken != "" {
		user = &clientcmdapi.AuthInfo{Token: j.bootstrapToken}
	}
	if user == nil || user.Token == "" && len(user.ClientKeyData) == 0 && user.Exec == nil && user.AuthProvider == nil {
		return errors.New("the discovery file has no credentials; give --tls-bootstrap-token")
	}
	j.hidden = append(j.hidden, secretsOf(user.Token)...)
	// The names are those that kubeadm would give.
	const cluster, account, both = "kubernetes", "tls-bootstrap-token-user", "tls-bootstrap-token-user@kubernetes"
	j.kubeconfig = clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			cluster: j.cluster,
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{account: user},
		Contexts:       map[string]*clientcmdapi.Context{both: {Cluster: cluster, AuthInfo: account}},
		CurrentContext: both,
	}
	access, err := clientcmd.NewNonInteractiveClientConfig(j.kubeconfig, both, new(clientcmd.ConfigOverrides), nil).ClientConfig()
	if err == nil {
		j.client, err = newClient(access)
	}
	if err != nil {
		return fmt.Errorf("the result of discovery cannot be used: %w", err)
	}
	if j.discoveryFile != "" {
		j.readAdvertised(ctx, access)
	}
	return nil
}

// readAdvertised asks without credentials, since kubeadm lets only anonymous users read cluster-info.
// A cluster that is joined by file may let nobody, so a failure only leaves the address unknown.
func (j *joiner) readAdvertised(ctx context.Context, access *rest.Config) {
	var info corev1.ConfigMap
	if anonymous, err := newClient(rest.AnonymousClientConfig(access)); err == nil &&
		anonymous.get(ctx, clusterInfoPath, &info) == nil {
		if published := kubeconfigIn(info.Data[tokenapi.KubeConfigKey]); published != nil {
			j.advertised = published.Server
		}
	}
}

// read gets an object with the joining node's credentials. One that is absent or forbidden is not found, and no error.
func (j *joiner) read(ctx context.Context, path string, into any) (found bool, err error) {
	err = j.retry(ctx, func(ctx context.Context) error {
		if err := j.client.get(ctx, path, into); err != nil {
			return markTransient(fmt.Errorf("get %s from %s: %w", path, j.address, err))
		}
		return nil
	})
	switch {
	case errors.Is(err, errForbidden), errors.Is(err, errNotFound):
		return false, nil
	case errors.Is(err, errUnauthorized) && j.bootstrapToken == "":
		return false, fmt.Errorf("%s refuses the credentials in the discovery file, which may have expired", j.address)
	case errors.Is(err, errUnauthorized):
		id, _, _ := strings.Cut(j.bootstrapToken, ".")
		return false, fmt.Errorf("%s refuses the token %s: it has expired, is wrong, or is not for authentication. %s", j.address,
			id, newToken)
	}
	return err == nil, j.explainCertificate(err, j.cluster.CertificateAuthorityData)
}

// readCluster also tries the credentials, since kubeadm would go on for minutes with bad ones.
func (j *joiner) readCluster(ctx context.Context) error {
	var kubeadm corev1.ConfigMap
	found, err := j.read(ctx, configMapsPath+"kubeadm-config", &kubeadm)
	if err != nil {
		return err
	}
	if !found {
		return errors.New("the ConfigMap kube-system/kubeadm-config, which kubeadm needs, is missing or may not be read. " +
			"A token must be in the group " + tokenGroup + ", as those of kubeadm token create are")
	}
	if err := yaml.Unmarshal([]byte(kubeadm.Data["ClusterConfiguration"]), &j.settings); err != nil {
		return fmt.Errorf("read the ConfigMap kube-system/kubeadm-config: %w", errUnparsed("YAML", err))
	}
	return nil
}

// kubeconfigIn reads a ConfigMap's kubeconfig as the checks do. It returns nil if there is none.
func kubeconfigIn(text string) *machine.Kubeconfig {
	documents, _ := config.Documents(text)
	for _, raw := range documents {
		if contexts, _ := config.Kubeconfig(raw, fact.Origin{}); len(contexts) > 0 {
			return contexts[0]
		}
	}
	return nil
}
