package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
)

// captured returns what a real program of Kubernetes 1.34 printed.
func captured(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestLogsOfANode(t *testing.T) {
	wrong, right := captured(t, "kube-proxy-wrong-name.log"), captured(t, "kube-proxy-right-name.log")
	const (
		refused = `E0101 10:00:00.0 1 s.go:1] "Unable to register node with API server" err="nodes \"a\" is forbidden: node \"b\" is not allowed to modify node \"a\""` +
			"\n"
		registered = `I0101 10:00:01.0 1 s.go:1] "Successfully registered node" node="a"` + "\n"
		badFlag    = `E0101 10:00:00.0 1 run.go:1] "command failed" err="failed to parse kubelet flag: unknown flag: --dns-cluster-ip"` +
			"\n"
	)
	flags := func(pairs ...string) (log string) {
		for _, pair := range pairs {
			log += "I0101 10:00:00.0 1 flags.go:64] FLAG: --" + pair + "\n"
		}
		return log
	}
	is := func(key machine.Key, value string) string { return string(key) + ": " + value }
	christmas, newYear := undated(machine.ProxyLogDate, "25 December"), undated(machine.KubeletLogDate, "1 January")
	for name, test := range map[string]struct {
		log  string
		want []string
	}{
		"a wrong name":     {right + wrong, []string{is(machine.ProxyMissed, "ip-10-20-0-10"), christmas}},
		"mended":           {wrong + right, []string{is(machine.ProxyFound, "10.20.0.10"), christmas}},
		"in Docker's JSON": {fmt.Sprintf(`{"log":%q}`, proxyMissed), []string{is(machine.ProxyMissed, "wrong"), proxyDateFact}},
		"another identity": {refused, []string{is(machine.LoggedIdentity, "b"), is(machine.LoggedName, "a"), newYear}},
		"registered at last": {badFlag + `I0101 10:00:00.0 1 s.go:1] "Attempting to register node" node="a"` + "\n" + refused +
			registered, []string{is(machine.LoggedName, "a"), newYear}},
		"an unknown flag": {registered +
			badFlag, []string{is(machine.LoggedName, "a"), is(machine.LoggedFlag, "dns-cluster-ip"), newYear}},
		"in an old release": {"Jan 01 10:00:00 a kubelet[1]: F0101 10:00:00.0 1 server.go:156] unknown flag: --allow-privileged\n", []string{is(machine.LoggedFlag, "allow-privileged"), newYear}},
		"the last start's flags": {
			flags(`cluster-dns="[10.9.9.9]"`, `register-node="true"`, `cluster-dns="[10.0.0.10]"`, `hostname-override=""`, `max-pods="110"`, `register-node="true"`),
			[]string{"kubelet --cluster-dns=10.0.0.10"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			reads, _ := readAll(t, tree{"log": test.log})
			expectMachine(t, reads, test.want...)
		})
	}
}

func TestJoinLogs(t *testing.T) {
	const refusal = `: tls: failed to verify certificate: x509: certificate is valid for a, 10.0.0.1, not lb.example"` + "\n"
	const ofKubelet = `E0101 10:00:00.0 1 s.go:1] "Unable to register node" err="Post \"https://lb.example/api/v1/nodes\"` +
		refusal
	stale := captured(t, "kubeadm-join-stale.log")
	for name, test := range map[string]struct{ log, want string }{
		"quiet":   {stale, ": 127.0.0.3:6443 127.0.0.3:6443 "},
		"verbose": {captured(t, "kubeadm-join-stale-v5.log"), "127.0.0.2:7443 127.0.0.3:6443 127.0.0.3:6443 "},
		"with its command": {"$ kubeadm join --discovery-token-ca-cert-hash sha256:1234 lb:6443\n" +
			stale, "lb:6443 127.0.0.3:6443 127.0.0.3:6443 "},
		"a second try":    {stale + captured(t, "kubeadm-join-discovery-file.log"), "127.0.0.2:7443 127.0.0.3:6443 : "},
		"only advice":     {"[preflight] Running pre-flight checks\nkubeadm join lb:6443 --token x\n", ""},
		"a refused name":  {ofKubelet, ": : : lb.example"},
		"accepted later":  {ofKubelet + `I0101 10:00:01.0 1 s.go:1] "Successfully registered node" node="a"`, ""},
		"a kubelet's own": {`E0101 10:00:00.0 1 s.go:1] err="Get https://api/api/v1/nodes/a/proxy/metrics` + refusal, ""},
	} {
		_, s := readOne(t, test.log)
		got := ""
		for _, j := range machine.Joins.Seen(s) {
			got += fmt.Sprint(j.Typed, j.Published, j.Unreachable) + " " + j.Uncovered
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func podLog(container, pod, log string) string {
	return fmt.Sprintf("==== START logs for container %s of pod %s ====\n%s==== END logs for container %[1]s of pod %[2]s ====\n",
		container, pod, log)
}

func TestADumpPastedTwiceKeepsItsPodsApart(t *testing.T) {
	dump := servicesJSON + podLog("kube-proxy", "kube-system/kube-proxy-a", proxyMissed) + podLog("kube-proxy",
		"kube-system/kube-proxy-b", proxyFound)
	_, s := readAll(t, tree{"dump": dump + dump})
	machines := machine.Machines.Seen(s)
	if len(machines) != 2 || !machines[0].Settings.Has(machine.ProxyMissed) || !machines[1].Settings.Has(machine.ProxyFound) {
		t.Errorf("got %+v", machines)
	}
}

func TestAClusterInfoDump(t *testing.T) {
	proxy := podLog("kube-proxy", "kube-system/kube-proxy-a", strings.TrimSpace(proxyMissed))
	// Another pod's log quotes a node's log and a document, and ends in the middle of one.
	shipper := podLog("main", "logging/shipper", proxyFound+packedNode+"\nkind: x\n{\n  \"apiVersion\":\n")
	for form, files := range map[string]tree{
		"JSON stream": {"dump": servicesJSON + shipper + proxy + servicesJSON},
		"YAML stream": {"dump": servicesYAML + shipper + proxy + servicesYAML},
		"folder":      {"services.json": servicesJSON, "kube-system/kube-proxy-a/logs.txt": proxy, "logging/shipper/logs.txt": shipper},
	} {
		t.Run(form, func(t *testing.T) {
			reads, s := readAll(t, files)
			expectMachine(t, reads, string(machine.ProxyMissed)+": wrong", proxyDateFact)
			if pod := machine.Machines.Seen(s)[0].Pod; pod != "kube-system/kube-proxy-a" || len(kube.Services.Seen(s)) != 2 ||
				len(kube.Nodes.Seen(s)) != 0 {
				t.Errorf("the log of %q, %d Services and %d Nodes", pod, len(kube.Services.Seen(s)), len(kube.Nodes.Seen(s)))
			}
		})
	}
}

func TestDescribedNodes(t *testing.T) {
	first := captured(t, "describe-node.txt")
	second := strings.NewReplacer("worker1", "worker2", "Addresses:\n", "Addresses:\n  InternalIP:  fd00::1\n",
		"Non-terminated", "ProviderID:  aws:///eu-west-1a/i-0a\nNon-terminated").Replace(first)
	cut, _, _ := strings.Cut(strings.ReplaceAll(first, "worker1", "worker3"), "Unschedulable")
	const binding = "$ kubectl describe clusterrolebinding\nName:         admins\nLabels:       <none>\nRole:\n  Kind:  ClusterRole\n"
	_, s := readOne(t, "$ kubectl describe nodes\n"+first+"\n\n"+second+cut+binding)
	nodes := kube.Nodes.Seen(s)
	if len(nodes) != 3 {
		t.Fatalf("%d nodes", len(nodes))
	}
	if n := nodes[0]; n.Ready != "True" || n.KubeletVersion != "v1.34.3" || n.Labels["kubernetes.io/os"] != "linux" ||
		n.Created.IsZero() ||
		n.Heartbeat.IsZero() ||
		n.CutShort ||
		n.Proposed {
		t.Errorf("got %+v", n)
	}
	if n := nodes[1]; n.InstanceID() != "i-0a" || n.Address.String() != "fd00::1" {
		t.Errorf("got %+v", n)
	}
	if n := nodes[2]; !n.CutShort || len(n.Taints) != 1 || n.Taints[0].Effect != "NoSchedule" {
		t.Errorf("got %+v", n)
	}
}

func TestADescriptionFromATerminalHasPaddedLines(t *testing.T) {
	_, s := readOne(t, strings.ReplaceAll(captured(t, "describe-node.txt"), "\n", "  \n"))
	if _, ok := kube.Nodes.Find(s, "worker1"); !ok {
		t.Errorf("got %+v", kube.Nodes.Seen(s))
	}
}

func BenchmarkLog(b *testing.B) {
	log := strings.Repeat(
		`I0101 10:00:00.000000 1 reconciler.go:245] "operationExecutor.VerifyControllerAttachedVolume started for volume" pod="kube-system/aws-node-abcde"`+
			"\n",
		50_000,
	)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		readOne(b, log)
	}
}
