package lab

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	joinToken      = tokenID + "." + tokenSecret
	certificateKey = "5ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2"
	kubeletConf    = "/etc/kubernetes/kubelet.conf"
	// nodeFolders are all that a throw-away node has of its own.
	nodeFolders = "/etc /run /var/lib /var/log"
)

// bootBehindClosedAddress returns a machine whose cluster advertises an address that no longer answers, and the CA's pin.
// settings is a line for the ClusterConfiguration, and script runs on the machine while the address still answers.
func bootBehindClosedAddress(t *testing.T, settings, script string) (m *labMachine, pin string) {
	c := newCluster(t)
	first := c.forward(firstAddress)
	c.forward(secondAddress)
	c.forward(uncertifiedAddress)
	m = c.boot()
	m.initKubeadm(t, firstAddress)
	t.Cleanup(func() {
		cleanUp(
			t,
			`kubectl get -n kube-system daemonsets,configmaps,roles,rolebindings -o name | grep -E '/(kube-proxy|kubeadm.kubeadm-certs)' | xargs -r kubectl delete -n kube-system
			kubectl delete pods --all -n kube-system --force`,
		)
	})
	m.sh(t, `sed -i '/^kind: ClusterConfiguration/a `+settings+`' /run/kubeadm.yaml
		phase() { kubeadm init phase "$@" --config /run/kubeadm.yaml --kubeconfig /run/admin.conf; }
		phase upload-config kubeadm
		phase addon kube-proxy
		`+script+`
		rm /run/kubeadm.yaml /run/admin.conf
		mkdir /run/tmp`).expect(t, 0)
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	return m, "sha256:" +
		sh(t, "", `openssl x509 -pubkey -noout -in "$KUBESEAM_LAB/ca.crt" | openssl pkey -pubin -outform der | sha256sum`)[:64]
}

func joinLine(address, token, pin string) string {
	return fmt.Sprintf("%s --token %s --discovery-token-ca-cert-hash %s --ignore-preflight-errors=all", address, token, pin)
}

// nodeJoin runs the command, and requires that it leaves no secret in its output or on the machine.
func (m *labMachine) nodeJoin(t *testing.T, line string) outcome {
	t.Helper()
	o := m.sh(t, "TMPDIR=/run/tmp kubeseam node join "+line)
	m.expectNoSecret(t, o)
	return o
}

func (m *labMachine) expectNoSecret(t *testing.T, o outcome) {
	t.Helper()
	o.expectNo(t, tokenSecret)
	o.expectNo(t, certificateKey)
	if left := m.sh(
		t,
		fmt.Sprintf("ls -A /run/tmp; grep -rlF -D skip -e %s -e %s %s", tokenSecret, certificateKey, nodeFolders),
	); left.stdout+left.stderr != "" {
		t.Fatalf("left on the machine:\n%s%s", left.stdout, left.stderr)
	}
}

func (m *labMachine) expectServer(t *testing.T, file, address, name string) {
	t.Helper()
	config := must(clientcmd.LoadFromFile(m.path(file)))(t)
	got := *config.Clusters[config.Contexts[config.CurrentContext].Cluster]
	want := clientcmdapi.Cluster{Server: "https://" + address, TLSServerName: name}
	if got.Server != want.Server || got.TLSServerName != want.TLSServerName || got.InsecureSkipTLSVerify {
		t.Fatalf("%s has %s as %q, unverified %v; want %s as %q", file, got.Server, got.TLSServerName, got.InsecureSkipTLSVerify,
			want.Server, name)
	}
	if mode := must(os.Stat(m.path(file)))(t).Mode().Perm(); mode != 0o600 {
		t.Errorf("%s has the mode %o", file, mode)
	}
}

// expectReadyAgain marks the Node as lost while the kubelet is down, which only a kubelet that reaches the cluster takes back.
func (m *labMachine) expectReadyAgain(t *testing.T) {
	t.Helper()
	m.awaitReady(t)
	m.sh(t, "systemctl stop kubelet").expect(t, 0)
	must(
		m.kube.CoreV1().
			Nodes().
			PatchStatus(t.Context(), m.name, []byte(`{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`)),
	)(t)
	began := time.Now()
	m.sh(t, "systemctl restart kubelet").expect(t, 0)
	m.awaitReady(t)
	t.Logf("Ready again after %s", time.Since(began).Round(100*time.Millisecond))
}

// adminCommands returns the commands for kube-proxy in a report, as they would be pasted.
func adminCommands(o outcome) string {
	_, steps, _ := strings.Cut(o.stdout, "kube-proxy: pending")
	steps, _, _ = strings.Cut(steps, "kubeadm upgrade rewrites")
	var script strings.Builder
	isInside := false
	for line := range strings.Lines(steps) {
		if isInside = isInside || strings.HasSuffix(line, "<<'EOF'\n"); isInside || strings.HasPrefix(line, "  kubectl ") {
			script.WriteString(line)
		}
		isInside = isInside && line != "EOF\n"
	}
	return script.String()
}

// expectOwnProxy applies the printed commands, and runs what they schedule on the machine as a container runtime would.
func (m *labMachine) expectOwnProxy(t *testing.T, joined outcome) {
	t.Helper()
	sh(t, "", adminCommands(joined))
	var pods metav1.ListOptions
	eventually(t, "only the copy of kube-proxy has a pod", func() bool {
		// No scheduler runs. The controller looks at an unbound pod again only when that changes, as binding would change it.
		sh(t, "", "kubectl annotate pods --all -n kube-system --overwrite seen=$RANDOM || true")
		all := must(m.kube.CoreV1().Pods(metav1.NamespaceSystem).List(t.Context(), pods))(t).Items
		return len(all) == 1 && all[0].OwnerReferences[0].Name != "kube-proxy"
	})
	pod := must(m.kube.CoreV1().Pods(metav1.NamespaceSystem).List(t.Context(), pods))(t).Items[0].Spec
	stock := must(
		m.kube.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(t.Context(), "kube-proxy", metav1.GetOptions{}),
	)(t).Spec.Template.Spec
	container := pod.Containers[0]
	if want := stock.Containers[0]; container.Image != want.Image ||
		fmt.Sprint(container.Command, container.Env) != fmt.Sprint(want.Command, want.Env) {
		t.Errorf("the copy runs %+v, and kubeadm's %+v", container, want)
	}
	for name, text := range must(m.kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(t.Context(), pod.Volumes[0].ConfigMap.Name, metav1.GetOptions{}))(t).Data {
		m.write(container.VolumeMounts[0].MountPath+"/"+name, text)
	}
	const account, log = "/run/secrets/kubernetes.io/serviceaccount/", "/var/log/kube-proxy.log"
	m.write(account+"token", sh(t, "", "kubectl create token -n kube-system "+pod.ServiceAccountName))
	m.write(account+"ca.crt", sh(t, "", `cat "$KUBESEAM_LAB/ca.crt"`))
	m.write(log, "")
	args := strings.ReplaceAll(strings.Join(container.Command[1:], " "), "$(NODE_NAME)", m.name)
	m.sh(t, fmt.Sprintf(`program=$(command -v kube-proxy); PATH=/none "$program" %s >%s 2>&1 &`, args, log)).expect(t, 0)
	m.awaitLogs(t, fmt.Sprintf(`"Successfully retrieved NodeIPs" NodeIPs=[%q]`, *m.instance.PrivateIpAddress), log)
}

func TestNodeJoinKeepsTheAddress(t *testing.T) {
	m, pin := bootBehindClosedAddress(t, "# as it is", "")
	good := joinLine(secondAddress, joinToken, pin)

	t.Run("refusals and a dry run write nothing", func(t *testing.T) {
		const expired = "expire." + tokenSecret
		sh(t, "", `kubectl create secret generic bootstrap-token-expire -n kube-system --type bootstrap.kubernetes.io/token \
			--from-literal={token-id=expire,token-secret=`+tokenSecret+`,expiration=2020-01-01T00:00:00Z,usage-bootstrap-{signing,authentication}=true}`)
		t.Cleanup(func() { cleanUp(t, "kubectl delete --ignore-not-found secret bootstrap-token-expire -n kube-system") })
		files := func() string { return m.sh(t, "find "+nodeFolders+" -printf '%p %T@\\n'").expect(t, 0).stdout }
		before := files()
		for line, says := range map[string]string{
			joinLine(secondAddress, joinToken, "sha256:"+strings.Repeat("0", 64)): "matches the pin",
			joinLine(secondAddress, tokenID+".0000000000000000", pin):             "does not fit the token abcdef",
			joinLine(secondAddress, expired, pin) + " --discovery-timeout 2s":     "no signature for the token expire",
			good + " --tls-bootstrap-token " + expired:                            "refuses the token expire",
			joinLine(uncertifiedAddress, joinToken, pin):                          "lacks the name 10.30.0.3",
		} {
			m.nodeJoin(t, line).expect(t, 2, says)
		}
		// This user has no rights, and no kubeadm on the PATH. It could not reach the program by its name.
		o := m.sh(
			t,
			`exec 9<"$(command -v kubeseam)"; as=$(command -v setpriv); [[ $(wc -w </proc/self/uid_map) == 3 && $(</proc/self/uid_map) == *4294967295 ]] || as=
			PATH=/none ${as:+"$as" --reuid 65534 --regid 65534 --clear-groups} /proc/self/fd/9 node join --dry-run `+good,
		)
		o.expect(t, 0, "typed address "+secondAddress, "advertised address "+firstAddress, "kubeadm join --discovery-file").
			expectNo(t, tokenSecret)
		if after := files(); after != before {
			t.Errorf("the machine had:\n%s\nand now has:\n%s", before, after)
		}
	})

	m.sh(t, "kubeadm join "+good).expect(t, 1, "unable to fetch the kubeadm-config ConfigMap", firstAddress)

	t.Run("a signal while kubeadm waits", func(t *testing.T) {
		m.setKubeletFlags("--keeps-the-kubelet-from-starting")
		defer m.setKubeletFlags()
		o := m.sh(t, `TMPDIR=/run/tmp kubeseam node join `+good+` & join=$!
			until [[ -s /var/log/kubelet.log ]]; do kill -0 $join; sleep 0.05; done
			stat -c 'mode %a' /run/tmp/* /run/tmp/*/* /etc/kubernetes/bootstrap-kubelet.conf
			for child in $(grep -ls "^PPid:.$join$" /proc/[0-9]*/status); do tr '\0' ' ' <"${child%status}cmdline"; done
			kill -HUP $join; kill -TERM $join || true
			wait $join`)
		m.expectNoSecret(t, o.expect(t, 2, "mode 700 mode 600 mode 600", "kubeadm join --discovery-file", "interrupted"))
	})

	began := time.Now()
	joined := m.nodeJoin(t, good+" -v 9").
		expect(t, 0, "It keeps "+secondAddress, "kube-proxy: pending", "pods still reach the kubernetes Service")
	t.Logf("joined in %s", time.Since(began).Round(100*time.Millisecond))
	m.expectServer(t, kubeletConf, secondAddress, "")
	m.expectReadyAgain(t)
	m.expectOwnProxy(t, joined)
	m.nodeJoin(t, good+" --dry-run").expect(t, 0, "kube-proxy: applied")

	t.Run("kubeadm's next write of the DaemonSet takes the patch away", func(t *testing.T) {
		m.write("/run/admin.conf", kubeconfigFor(t, secondAddress))
		m.write("/run/newer.yaml", `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 10.30.0.1}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.4
certificatesDir: /run/none # a worker's CA has no key, which kubeadm init objects to
`)
		m.sh(t, "kubeadm init phase addon kube-proxy --kubeconfig /run/admin.conf --config /run/newer.yaml").expect(t, 0)
		sh(
			t,
			"",
			adminCommands(
				m.nodeJoin(t, good+" --dry-run").expect(t, 0, "kube-proxy: pending", "patch daemonset", "kube-proxy:v1.34.4")),
		)
		m.nodeJoin(t, good+" --dry-run").expect(t, 0, "kube-proxy: applied")
	})

	// kubeadm refuses this after it has written the token, and leaves that file.
	m.nodeJoin(t, good).expect(t, 2, "already exists in the cluster")
}

func TestNodeJoinOutsideTheCertificate(t *testing.T) {
	// Without this gate kubeadm uses kubelet.conf before it ends, as it did up to 1.33.
	m, pin := bootBehindClosedAddress(t, "featureGates: {NodeLocalCRISocket: false}", "")
	file := t.TempDir() + "/join.yaml"
	writeFile(t, file, fmt.Sprintf(`apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  bootstrapToken: {apiServerEndpoint: %q, token: %s, caCertHashes: [%q]}
  tlsBootstrapToken: %[2]s
nodeRegistration:
  ignorePreflightErrors: [all]
  kubeletExtraArgs: [{name: node-labels, value: site=far}]
`, uncertifiedAddress, joinToken, pin))

	m.nodeJoin(t, "--config "+file).expect(t, 2, "lacks the name 10.30.0.3", "apiServer.certSANs", "--tls-server-name kubernetes")
	joined := m.nodeJoin(t, "--config "+file+" --tls-server-name kubernetes").expect(t, 0, "It keeps "+uncertifiedAddress)
	m.expectServer(t, kubeletConf, uncertifiedAddress, "kubernetes")
	m.expectReadyAgain(t)
	node := must(m.kube.CoreV1().Nodes().Get(t.Context(), m.name, metav1.GetOptions{}))(t)
	if node.Labels["site"] != "far" || node.Annotations["kubeadm.alpha.kubernetes.io/cri-socket"] == "" {
		t.Errorf("want the file's label and kubeadm's annotation, got %v and %v", node.Labels, node.Annotations)
	}
	m.expectOwnProxy(t, joined)
}

// No container runs, so a forwarder stands in for the node's own API server, and the phases for static pods and etcd are skipped.
func TestNodeJoinAsControlPlane(t *testing.T) {
	lab := os.Getenv("KUBESEAM_LAB")
	m, pin := bootBehindClosedAddress(t, "controlPlaneEndpoint: "+firstAddress, `
		sed -i -e '/^kind: InitConfiguration/a certificateKey: `+certificateKey+`' -e '/^kind: ClusterConfiguration/a encryptionAlgorithm: ECDSA-P256' /run/kubeadm.yaml
		install -D -t /etc/kubernetes/pki `+lab+`/ca.{crt,key}
		for part in front-proxy-ca etcd-ca; do kubeadm init phase certs $part --config /run/kubeadm.yaml; done
		(cd /etc/kubernetes/pki; openssl genrsa -out sa.key 2048; openssl pkey -in sa.key -pubout -out sa.pub)
		phase upload-config kubeadm
		phase upload-certs --upload-certs
		rm -r /etc/kubernetes`)
	sh(t, "",
		"kubectl create clusterrolebinding kubeadm:cluster-admins --clusterrole cluster-admin --group kubeadm:cluster-admins")
	t.Cleanup(func() {
		cleanUp(t, "kubectl delete clusterrolebinding kubeadm:cluster-admins; kubectl delete secrets -n kube-system --all")
	})

	m.nodeJoin(t, joinLine(uncertifiedAddress, joinToken, pin)+
		" --tls-server-name kubernetes --control-plane --certificate-key "+certificateKey+
		" --apiserver-advertise-address 10.30.0.2 --skip-phases control-plane-prepare/control-plane,check-etcd,etcd-join,control-plane-join/etcd,wait-control-plane",
	).
		expect(t, 0, "its own API server, "+secondAddress)
	m.expectServer(t, kubeletConf, secondAddress, "")
	m.expectServer(t, "/etc/kubernetes/admin.conf", uncertifiedAddress, "kubernetes")
	m.expectReadyAgain(t)
	node := must(m.kube.CoreV1().Nodes().Get(t.Context(), m.name, metav1.GetOptions{}))(t)
	if _, isMarked := node.Labels["node-role.kubernetes.io/control-plane"]; !isMarked {
		t.Errorf("kubeadm did not mark the Node: %v", node.Labels)
	}
}
