package lab

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const (
	proxyCheck = "kube-proxy-name-mismatch"
	// At --v=2 kube-proxy logs its flags. By default only its search for the Node tells its name.
	verboseLog, quietLog = "/var/log/kube-proxy.log", "/run/kube-proxy.log"
)

// The subtests share a cluster so that the mixes can run while kube-proxy waits 30 seconds for a Node that does not exist.
func TestRunningNodes(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	misnamed, healthy := c.boot(), c.boot()
	misnamed.startKubelet(dnsAddress)
	healthy.startKubelet(dnsAddress)
	// Instance metadata gives such a name where the DHCP option set has a domain of its own.
	wrongName := strings.Replace(misnamed.name, "ec2.internal", "corp.example", 1)
	misnamed.startProxy(wrongName)
	t.Run("check --node sees the running kube-proxy, with no cluster access", func(t *testing.T) {
		misnamed.awaitLogs(t, "FLAG: --proxy-mode", verboseLog)
		if found := misnamed.sh(t, "kubeseam check --node -o json").
			expect(t, 1).
			finding(t, proxyCheck); !shows(found, wrongName, misnamed.name) {
			t.Errorf("want both names, got %+v", found)
		}
	})
	healthy.startProxy(healthy.name)
	healthy.awaitLogs(t, "Successfully retrieved NodeIPs", verboseLog, quietLog)
	healthyFiles := healthy.save(t)

	t.Run("the kubelet model agrees with the kubelet", func(t *testing.T) { testKubeletModel(t, healthy) })

	t.Run("kube-proxy under another name", func(t *testing.T) {
		misnamed.awaitLogs(t, "assuming loopback", verboseLog, quietLog)
		nodes := t.TempDir()
		sh(
			t,
			nodes,
			"kubectl get nodes "+misnamed.name+" -o yaml > misnamed.yaml; kubectl get nodes "+healthy.name+
				" -o yaml > healthy.yaml",
		)
		files := misnamed.save(t)
		for _, inputs := range [][]string{
			{files}, {files, "--live"}, {files, nodes +
				"/misnamed.yaml"}, {files + verboseLog, "--live"}, {misnamed.path(quietLog), "--live"},
		} {
			found := kubeseam(t, append([]string{"check", "-o", "json"}, inputs...)...).expect(t, 1).finding(t, proxyCheck)
			if !shows(found, wrongName, misnamed.name) {
				t.Errorf("with %v: want both names, got %+v", inputs, found)
			}
		}
		for _, inputs := range [][]string{
			{healthyFiles}, {healthyFiles, "--live"}, {healthyFiles, nodes +
				"/healthy.yaml"}, {healthyFiles + verboseLog, "--live"}, {healthy.path(quietLog), "--live"},
		} {
			o := kubeseam(t, append([]string{"check", "-o", "json"}, inputs...)...)
			if o.expectSound(t, proxyCheck); slices.Contains(inputs, "--live") {
				o.expectSilence(t, proxyCheck)
			}
		}
	})
}

// startProxy runs one kube-proxy for each log. It looks for its Node, and then ends because it finds no iptables.
func (m *labMachine) startProxy(name string) {
	m.write("/var/lib/kube-proxy/kubeconfig", sh(m.t, "", "kubectl config view --flatten"))
	for log, level := range map[string]int{verboseLog: 2, quietLog: 0} {
		m.write(log, "")
		m.sh(m.t, fmt.Sprintf(`program=$(command -v kube-proxy)
			PATH=/none "$program" --v=%d --kubeconfig=/var/lib/kube-proxy/kubeconfig --hostname-override=%s >%s 2>&1 &`, level, name, log)).expect(m.t, 0)
	}
}

func (m *labMachine) awaitLogs(t *testing.T, words string, logs ...string) {
	t.Helper()
	for _, log := range logs {
		eventually(t, log+" has "+words, func() bool {
			return strings.Contains(string(must(os.ReadFile(m.path(log)))(t)), words)
		})
	}
}

func TestKubeProxyDaemonSetWithoutItsVariable(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	dir := t.TempDir()
	writeFile(t, dir+"/set.yaml", `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: kube-proxy}}
  template:
    metadata: {labels: {k8s-app: kube-proxy}}
    spec:
      containers:
      - {name: kube-proxy, image: "registry.k8s.io/kube-proxy:v1.34.3", command: [kube-proxy, --v=2, "--hostname-override=$(HOST)"]}
`)
	sh(t, dir, "kubectl create -f set.yaml")
	t.Cleanup(func() {
		cleanUp(t, "kubectl delete daemonset kube-proxy -n kube-system; kubectl delete pods --all -n kube-system --force")
	})

	commands := kubeseam(t, "check").expect(t, 1, proxyCheck, "this one has none").printedCommands()
	if len(commands) != 2 {
		t.Fatalf("want two patches, got %q", commands)
	}
	for _, command := range commands {
		sh(t, "", command)
	}
	kubeseam(t, "check", "-o", "json").expectSilence(t, proxyCheck)
}
