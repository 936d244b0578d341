package lab

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/check"
)

const (
	tokenID, tokenSecret = "abcdef", "plantedsecret123"
	addressCheck         = "api-address-mismatch"
)

// initKubeadm uploads what kubeadm init would, which copies the address into cluster-info. It leaves the machine free to join.
func (m *labMachine) initKubeadm(t *testing.T, address string) {
	t.Helper()
	m.write("/run/admin.conf", kubeconfigFor(t, address))
	m.write("/run/kubeadm.yaml", fmt.Sprintf(`apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens: [{token: %s.%s}]
localAPIEndpoint: {advertiseAddress: %s}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
clusterName: %s
networking: {serviceSubnet: %s}
---
%s`, tokenID, tokenSecret, strings.TrimSuffix(address, ":6443"), clusterName, serviceRange, kubeletConfig))
	t.Cleanup(func() {
		cleanUp(t, `
			kubectl delete --ignore-not-found -n kube-public configmap/cluster-info
			kubectl delete --ignore-not-found -n kube-system configmap/{kubeadm-config,kubelet-config} secret/bootstrap-token-`+tokenID)
	})
	m.sh(t, `for phase in bootstrap-token "upload-config kubeadm" "upload-config kubelet"; do
		kubeadm init phase $phase --config /run/kubeadm.yaml --kubeconfig /run/admin.conf
	done`).expect(t, 0)
	eventually(t, "cluster-info is signed", func() bool { return m.signature() != "" })
}

func (c *cluster) signature() string {
	return must(c.kube.CoreV1().ConfigMaps(metav1.NamespacePublic).Get(c.t.Context(), "cluster-info", metav1.GetOptions{}))(c.t).Data["jws-kubeconfig-"+
		tokenID]
}

// join runs kubeadm join through the second address, and returns the file of its output.
func (m *labMachine) join(t *testing.T, flags string, code int, words ...string) (log string) {
	t.Helper()
	pin := sh(t, "", `openssl x509 -pubkey -noout -in "$KUBESEAM_LAB/ca.crt" | openssl pkey -pubin -outform der | sha256sum`)[:64]
	log = t.TempDir() + "/join.log"
	line := fmt.Sprintf(
		"kubeadm join %s --token %s.%s --discovery-token-ca-cert-hash sha256:%s --ignore-preflight-errors=all %s 2>&1",
		secondAddress,
		tokenID,
		tokenSecret,
		pin,
		flags,
	)
	writeFile(t, log, m.sh(t, line).expect(t, code, words...).stdout)
	return log
}

func TestJoinThroughASecondAddress(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	first := c.forward(firstAddress)
	c.forward(secondAddress)
	m, saved := c.boot(), t.TempDir()
	m.initKubeadm(t, firstAddress)
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	saveClusterInfo := func() { sh(t, saved, "kubectl get configmap cluster-info -n kube-public -o yaml > cluster-info.yaml") }
	saveClusterInfo()

	plain := m.join(t, "", 1, "unable to fetch the kubeadm-config ConfigMap", firstAddress)
	verbose := m.join(t, "--v=5", 1, "unable to fetch the kubeadm-config ConfigMap", firstAddress)
	for _, inputs := range [][]string{{plain}, {plain, saved}, {plain, "--live"}, {verbose}, {verbose, saved}, {verbose, "--live"}} {
		o := kubeseam(t, append([]string{"check", "-o", "json"}, inputs...)...).expect(t, 1)
		found := o.finding(t, addressCheck)
		// Only the verbose log tells which address was typed.
		if found.Severity != check.Error || !shows(found, firstAddress) ||
			(inputs[0] == verbose && !shows(found, secondAddress)) {
			t.Errorf("with %v: want an error that shows the addresses, got %+v", inputs, found)
		}
		o.expectNo(t, tokenSecret)
	}

	found, signature := kubeseam(t, "check", "--live", verbose).expect(t, 1), c.signature()
	for _, command := range found.printedCommands() {
		sh(t, "", command)
	}
	eventually(t, "cluster-info is signed again", func() bool { return c.signature() != signature })
	saveClusterInfo()
	joined := m.join(t, "--v=5", 0, "This node has joined the cluster")
	m.awaitReady(t)
	files := m.save(t)
	kubeseam(t, "check", "-o", "json", joined, files, saved).expectSound(t)
	kubeseam(t, "check", "-o", "json", joined, files, "--live").expectSilence(t, addressCheck, dnsCheck)
}
