package join

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeseam/kubeseam/internal/inet"
)

// discoverByFile returns the cluster of the user's discovery file, and its credentials or nil.
func (j *joiner) discoverByFile(ctx context.Context) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	text, err := j.readDiscoveryFile(ctx)
	if err != nil {
		return nil, nil, err
	}
	file, err := clientcmd.Load(text)
	if err != nil {
		return nil, nil, errUnparsed("as a kubeconfig", err)
	}
	current := cmp.Or(file.Contexts[file.CurrentContext], new(clientcmdapi.Context))
	cluster, user := cmp.Or(file.Clusters[""], file.Clusters[current.Cluster]), file.AuthInfos[current.AuthInfo]
	if cluster == nil {
		return nil, nil, errors.New("it has neither a cluster without a name nor a current context")
	}
	if !j.address.IsZero() {
		cluster.Server = j.address.URL()
	}
	cluster.TLSServerName = cmp.Or(j.serverName, cluster.TLSServerName)
	j.address, j.serverName = inet.ParseAddress(cluster.Server, inet.HTTPSPort), cluster.TLSServerName
	switch {
	case cluster.InsecureSkipTLSVerify:
		return nil, nil, errors.New(
			"insecure-skip-tls-verify is refused; give the cluster's CA, and --tls-server-name if the certificate lacks the address",
		)
	case !strings.HasPrefix(cluster.Server, "https://") || !j.address.IsPlain() || strings.ContainsAny(cluster.Server, "@?#"):
		return nil, nil, errors.New("its server must be https://HOST:PORT")
	}
	err = j.embed(&cluster.CertificateAuthority, &cluster.CertificateAuthorityData)
	if user != nil && j.bootstrapToken == "" {
		var token []byte
		err = cmp.Or(
			err,
			j.embed(&user.ClientCertificate, &user.ClientCertificateData),
			j.embed(&user.ClientKey, &user.ClientKeyData),
			j.embed(&user.TokenFile, &token),
		)
		user.Token = cmp.Or(strings.TrimSpace(string(token)), user.Token)
	}
	return cluster, user, err
}

func (j *joiner) readDiscoveryFile(ctx context.Context) (text []byte, err error) {
	if !strings.HasPrefix(j.discoveryFile, "https://") {
		return readFile(j.onHost(strings.TrimPrefix(j.discoveryFile, "file://")))
	}
	const mostRedirects = 10
	web := &http.Client{Timeout: requestTimeout, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if next.URL.Scheme != "https" || len(earlier) > mostRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	err = j.retry(ctx, func(ctx context.Context) (err error) {
		text, _, err = download(ctx, web, j.discoveryFile)
		return markTransient(err)
	})
	return text, err
}

// embed replaces a path by its file's content, so that kubeseam and kubeadm use the same bytes.
func (j *joiner) embed(path *string, data *[]byte) (err error) {
	if *path != "" && len(*data) == 0 {
		if *data, err = readFile(j.onHost(*path)); err != nil {
			return errors.New("it names " + *path + ": " + err.Error())
		}
	}
	*path = ""
	return nil
}
