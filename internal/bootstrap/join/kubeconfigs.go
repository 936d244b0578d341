package join

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/safefile"
)

const (
	adminConf     = "/etc/kubernetes/admin.conf"
	bootstrapConf = "/etc/kubernetes/bootstrap-kubelet.conf"
	kubeletConf   = "/etc/kubernetes/kubelet.conf"

	// watchInterval is far less than a kubelet takes from writing its kubeconfig to having a certificate.
	watchInterval = 10 * time.Millisecond
)

// route gives the current cluster of a kubeconfig the way to the API server that discovery took,
// if it is to have that. It returns the address that the file had.
func (j *joiner) route(path string, isToHave func(inet.Address) bool) (inet.Address, error) {
	file, err := clientcmd.LoadFromFile(j.onHost(path))
	if err != nil {
		return inet.Address{}, fmt.Errorf("read %s: %w", path, err)
	}
	var cluster *clientcmdapi.Cluster
	if current := file.Contexts[file.CurrentContext]; current != nil {
		cluster = file.Clusters[current.Cluster]
	}
	if cluster == nil {
		return inet.Address{}, fmt.Errorf("%s has no current cluster", path)
	}
	had, want := inet.ParseAddress(cluster.Server, inet.HTTPSPort), j.cluster
	if !isToHave(had) ||
		cluster.Server == want.Server && cluster.TLSServerName == want.TLSServerName && cluster.ProxyURL == want.ProxyURL {
		return had, nil
	}
	cluster.Server = want.Server
	cluster.TLSServerName = want.TLSServerName
	cluster.ProxyURL = want.ProxyURL
	text, err := clientcmd.Write(*file)
	if err == nil {
		err = safefile.Write(j.onHost(path), text, private)
	}
	if err != nil {
		return had, fmt.Errorf("write %s: %w", path, err)
	}
	return had, nil
}

func (j *joiner) repointAdminConf() error {
	_, err := j.route(adminConf, func(inet.Address) bool { return true })
	return err
}

// watchKubeletConf puts back tls-server-name and proxy-url, which the kubelet leaves out of the kubeconfig that it writes.
// That cannot wait for kubeadm to end: up to 1.33 it uses the file itself, to annotate the Node.
func (j *joiner) watchKubeletConf() (stop func()) {
	if j.cluster.TLSServerName == "" && j.cluster.ProxyURL == "" {
		return func() {}
	}
	// A file from before is that of a node which kubeadm is about to refuse.
	seen, _ := os.Stat(j.onHost(kubeletConf))
	mend := func() {
		now, err := os.Stat(j.onHost(kubeletConf))
		if err != nil || seen != nil && now.ModTime().Equal(seen.ModTime()) && now.Size() == seen.Size() {
			return
		}
		if _, err := j.route(kubeletConf,
			j.address.Is); err == nil { // otherwise it is half written, or confirmKubelet reports it
			seen = now
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { wait.Until(mend, watchInterval, ctx.Done()) })
	return func() {
		cancel()
		wg.Wait()
		mend()
	}
}

// awaitKubeletConf gives the kubelet time to read the token before that is removed, where kubeadm's own wait was skipped.
func (j *joiner) awaitKubeletConf(ctx context.Context) {
	const startTime = time.Minute
	exists := func(path string) bool {
		info, err := os.Stat(j.onHost(path))
		return err == nil && info.Size() > 0
	}
	// If the time runs out, confirmKubelet reports what is missing.
	_ = wait.PollUntilContextTimeout(ctx, watchInterval, startTime, true, func(context.Context) (bool, error) {
		return !exists(bootstrapConf) || exists(kubeletConf), nil
	})
}

// confirmKubelet returns the address in the kubelet's kubeconfig, which is zero if skipped phases left none.
func (j *joiner) confirmKubelet() (inet.Address, error) {
	address, err := j.route(kubeletConf, j.address.Is)
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(j.skipPhases) > 0:
		return address, nil
	case err != nil:
		return address, fmt.Errorf("kubeadm has finished, but the kubelet may not keep %s: %w", j.address, err)
	case !address.Is(j.address) && !j.controlPlane:
		return address, fmt.Errorf(
			"kubeadm has finished, but the kubelet uses %s, from the %s of an earlier join; run kubeadm reset, and join again",
			address,
			kubeletConf,
		)
	}
	return address, nil
}
