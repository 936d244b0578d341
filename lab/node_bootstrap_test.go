package lab

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	unchanged   = "The node has these values already. Nothing was changed."
	powerShell  = "/Windows/System32/WindowsPowerShell/v1.0/powershell.exe"
	ownConfig   = "/etc/eks/nodeadm.d/zz-kubeseam.yaml"
	extraArgs   = "/etc/systemd/system/kubelet.service.d/30-kubelet-extra-args.conf"
	scriptCalls = "/var/tmp/calls"
)

// dnsFiles holds where each Linux system keeps the DNS address.
var dnsFiles = map[string]string{
	"al2":    "/etc/kubernetes/kubelet/kubelet-config.json",
	"ubuntu": "/var/snap/kubelet-eks/current/args",
	"al2023": "/etc/kubernetes/kubelet/config.json",
}

func (i *image) nodeConfig(serviceRange, more string) string {
	return fmt.Sprintf(
		"apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster:\n    name: %s\n    apiServerEndpoint: %s\n"+
			"    certificateAuthority: %s\n    cidr: %s\n%s",
		clusterName,
		i.endpoint,
		encodedCA(i),
		serviceRange,
		more,
	)
}

// bootAsInIncident sets the node up without kubeseam.
func (i *image) bootAsInIncident(system string, more ...string) {
	switch system {
	case "al2023":
		i.write("/var/tmp/launched-with", i.nodeConfig("172.20.0.0/16", ""))
		i.reboot(system)
	case "windows":
		i.run(
			powerShell,
			"-Command",
			fmt.Sprintf("& '%s' -EKSClusterName %s -APIServerEndpoint %s -Base64ClusterCA %s", windowsScript, clusterName,
				i.endpoint, encodedCA(i)),
		)
	default:
		i.run(
			append([]string{linuxScript, clusterName, "--apiserver-endpoint", i.endpoint, "--b64-cluster-ca", encodedCA(i)},
				more...)...)
	}
}

// reboot runs whatever writes the kubelet's files at a boot.
func (i *image) reboot(system string) {
	switch system {
	case "al2023":
		i.run("/usr/bin/systemctl", "start", "nodeadm-config")
		i.run("/usr/bin/systemctl", "start", "nodeadm-run")
	case "ubuntu":
		i.run("/usr/bin/snap", "refresh", "kubelet-eks")
	}
}

func (i *image) expectRight(system string) {
	i.Helper()
	i.unchangedBy(func() { i.bootstrap().expect(i, 0, unchanged) })
	i.reboot(system)
	i.expectIn(dnsFiles[system], customDNS)
	i.check().expectSound(i, dnsCheck)
}

func TestBootstrapNeverGuessesDNS(t *testing.T) {
	for system := range dnsFiles {
		t.Run(system+" fresh", func(t *testing.T) {
			i := newImage(t, system)
			i.unchangedBy(func() {
				i.bootstrap("--dry-run").
					expect(t, 0, i.name+
						" ec2:DescribeInstances", customRange+" eks:DescribeCluster", customDNS, "Would run", "Nothing was changed")
			})
			t.Log(i.bootstrap().expect(t, 0, "Checks that passed: "+dnsCheck).stdout)
			i.expectRight(system)
		})
		t.Run(system+" after the incident", func(t *testing.T) {
			i := newImage(t, system)
			i.bootAsInIncident(system)
			if found := i.check().expect(t, 1).finding(t, dnsCheck); !shows(found, guessedDNS, customDNS) {
				t.Errorf("want both addresses, got %+v", found)
			}
			i.unchangedBy(func() { i.bootstrap("--dry-run").expect(t, 0, "Would run") })
			i.bootstrap().expect(t, 0)
			if calls := i.read(scriptCalls); strings.Count(calls, "bootstrap.sh") > 1 {
				t.Errorf("the script ran again:\n%s", calls)
			}
			// An early nodeadm only starts the kubelet, which does nothing to one that runs.
			if calls := i.read(scriptCalls); system == "al2023" && !strings.HasSuffix(calls, "systemctl restart kubelet\n") {
				t.Errorf("the kubelet keeps its old settings:\n%s", calls)
			}
			i.expectRight(system)
		})
		t.Run(system+" with an early bootstrapper", func(t *testing.T) {
			i := newImage(t, system)
			i.write("/var/tmp/deaf", "")
			if system == "al2023" {
				i.writeUnit("nodeadm-run", "ExecStart=/usr/bin/nodeadm init --skip config")
			}
			i.bootstrap().
				expect(t, 0, map[string]string{"al2": "restart kubelet", "ubuntu": "snap set kubelet-eks cluster-dns=" + customDNS, "al2023": "file://" +
					ownConfig}[system])
			i.expectRight(system)
		})
	}
	t.Run("a flag that overrides the file", func(t *testing.T) {
		i := newImage(t, "al2")
		i.bootAsInIncident("al2", "--kubelet-extra-args", "--v=2 --cluster-dns 10.100.0.10")
		i.bootstrap().expect(t, 0, "daemon-reload")
		i.expectIn(extraArgs, "'KUBELET_EXTRA_ARGS=--v=2 --cluster-dns "+customDNS+"'")
		i.check().expectSound(t, dnsCheck)
	})
	t.Run("a flag that cannot be corrected", func(t *testing.T) {
		i := newImage(t, "al2023")
		i.write("/var/tmp/launched-with", i.nodeConfig(customRange, "  kubelet:\n    flags:\n    - --cluster-dns=10.100.0.10\n"))
		i.bootstrap().expect(t, 2, "cannot correct", "10.100.0.10", "/etc/eks/kubelet/environment")
	})
}

func TestBootstrapNamesBothWindowsServices(t *testing.T) {
	for _, isFresh := range []bool{true, false} {
		t.Run(fmt.Sprint("fresh ", isFresh), func(t *testing.T) {
			i := newImage(t, "windows")
			if !isFresh {
				i.bootAsInIncident("windows")
				if found := i.check().expect(t, 1).finding(t, proxyCheck); !shows(found, i.bareName(), i.name) {
					t.Errorf("want both names, got %+v", found)
				}
			}
			i.unchangedBy(func() { i.bootstrap("--dry-run").expect(t, 0, "Would run") })
			t.Log(i.bootstrap("--taint", "os=windows:NoSchedule").expect(t, 0).stdout)
			i.expectIn("/kubelet.txt", "--hostname-override="+i.name, `--resolv-conf=""`)
			if applied := strings.Contains(i.read("/kubelet.txt"),
				"--register-with-taints=os=windows:NoSchedule"); applied != isFresh {
				t.Errorf("the taint was applied: %t", applied)
			}
			i.expectIn("/kube-proxy.txt", `"C:\Program Files\kubernetes\kube-proxy.exe"`,
				"--hostname-override="+i.name+" --proxy-mode=kernelspace")
			i.expectIn("/ProgramData/Amazon/EKS/cni/config/vpc-shared-eni.conf", customDNS, customRange, "cluster.local")
			i.expectIn(scriptCalls, "sc.exe config kube-proxy restart kubelet restart kube-proxy")
			i.check().expectSound(t, proxyCheck, dnsCheck)
			i.unchangedBy(func() { i.bootstrap().expect(t, 0, unchanged) })
		})
	}
}

func TestBootstrapKeepsInstanceIDNames(t *testing.T) {
	const gate = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  featureGates:\n    InstanceIdNodeName: true\n"
	for _, file := range []string{"/var/tmp/launched-with", "/etc/eks/nodeadm.d/names.yaml"} {
		i := newImage(t, "al2023")
		i.write(file, gate)
		i.variables[3] = asEKS(t, refusing("UnauthorizedOperation", http.StatusForbidden, 1000))
		i.bootstrap().expect(t, 0, "node name "+i.id).expectNo(t, i.name)
		i.expectIn(ownConfig, "InstanceIdNodeName: true", "--hostname-override="+i.id)
		if mode := must(os.Stat(i.root + ownConfig))(t).Mode().Perm(); mode != 0o600 {
			t.Errorf("the NodeConfig has mode %o", mode)
		}
		i.unchangedBy(func() { i.bootstrap().expect(t, 0, unchanged) })
	}
	i := newImage(t, "al2")
	i.bootAsInIncident("al2", "--kubelet-extra-args", "--hostname-override="+i.id)
	i.bootstrap().expect(t, 0, "node name "+i.id)
	i.expectIn(dnsFiles["al2"], customDNS, `"kubeAPIQPS": 10`)
}

// refusing answers the first calls of DescribeInstances with an error.
func refusing(code string, status int, times int32) func(http.ResponseWriter, []byte) bool {
	var calls atomic.Int32
	return func(w http.ResponseWriter, body []byte) bool {
		if form, _ := url.ParseQuery(string(body)); form.Get("Action") != "DescribeInstances" || calls.Add(1) > times {
			return false
		}
		w.WriteHeader(status)
		if status == http.StatusOK {
			_, _ = fmt.Fprint(
				w,
				"<R><reservationSet><item><instancesSet><item><privateDnsName/></item></instancesSet></item></reservationSet></R>",
			)
		} else {
			_, _ = fmt.Fprintf(w, "<Response><Errors><Error><Code>%s</Code></Error></Errors></Response>", code)
		}
		return true
	}
}

func TestBootstrapWaitsAndRefuses(t *testing.T) {
	i := newImage(t, "al2")
	moto := i.variables[3]
	i.unchangedBy(func() {
		for code, status := range map[string]int{
			"still empty": http.StatusOK, "RequestLimitExceeded": http.StatusServiceUnavailable, "InvalidInstanceID.NotFound": http.StatusBadRequest,
		} {
			reason := strings.Replace(code, "InvalidInstanceID.NotFound", "does not list it", 1)
			i.variables[3] = asEKS(t, refusing(code, status, 2))
			i.bootstrap("--dry-run").expect(t, 0, "waiting to describe instance", reason, i.name)
			i.variables[3] = asEKS(t, refusing(code, status, 1000))
			i.bootstrap("--timeout", "3s").expect(t, 2, "the --timeout of 3s ran out", reason)
		}
		i.variables[3] = asEKS(t, refusing("UnauthorizedOperation", http.StatusForbidden, 1))
		i.bootstrap().expect(t, 2, "the IAM permission ec2:DescribeInstances")
		i.variables[3] = moto
		i.bootstrap("--cluster-name", "missing").expect(t, 2, "no such cluster in "+region)
		i.bootstrap("--label", "node-role.kubernetes.io/worker=").expect(t, 2, "may not set")
	})

	i.bootAsInIncident("al2", "--kubelet-extra-args", "--hostname-override=worker-1")
	i.unchangedBy(func() {
		i.bootstrap().expect(t, 2, "joined under another name", "worker-1", i.name)
		i.bootstrap("--cluster-name", "other").expect(t, 2, "joined another cluster")
	})
	i.write("/var/lib/kubelet/kubeconfig",
		strings.Replace(i.read("/var/lib/kubelet/kubeconfig"), i.endpoint, "https://old.example", 1))
	i.unchangedBy(func() { i.bootstrap().expect(t, 2, "joined another cluster", "https://old.example") })
}

func TestBootstrapGoesOnAfterAFailure(t *testing.T) {
	// The script fails at its last line, when all its files are right.
	i := newImage(t, "al2")
	i.write("/var/tmp/broken", "")
	i.bootstrap().expect(t, 2, linuxScript+" failed")
	i.remove("/var/tmp/broken")
	i.bootstrap("--label", "team=shop", "--max-pods", "58").expect(t, 0, "Run "+linuxScript)
	i.expectIn(extraArgs, "--node-labels=team=shop --max-pods=58")
	i.expectRight("al2")

	// The file is corrected, and the kubelet not yet restarted.
	i = newImage(t, "al2")
	i.bootAsInIncident("al2")
	i.write("/var/tmp/broken", "")
	i.bootstrap().expect(t, 2, "systemctl failed")
	i.remove("/var/tmp/broken")
	i.bootstrap().expect(t, 0, "systemctl restart kubelet")
	i.expectRight("al2")
}
