package lab

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

var applyAll = []string{"fix", "--apply", "--yes", "--allow-disruptive"}

// mendAndUndo takes a fault through the whole cycle. mended waits for the controllers, and broken for their return to the fault.
func (c *cluster) mendAndUndo(t *testing.T, check string, mended, broken func() bool, flags ...string) {
	t.Helper()
	gate, before := c.newGate(t), c.state()
	preview := gate.kubeseam(t, append([]string{"fix"}, flags...)...).expect(t, 0, "disruptive "+check, "Nothing was changed")
	t.Log("\n" + preview.stdout)
	gate.kubeseam(t, append([]string{"fix", "--apply", "--yes"}, flags...)...).
		expect(t, 0, "needs --allow-disruptive", "Nothing was changed")
	gate.kubeseam(t, "check").expect(t, 1)
	gate.kubeseam(t, "why", "service/default/web").expect(t, 1)
	gate.expectWrites(t, 0)

	done := gate.kubeseam(t, append(applyAll, flags...)...).
		expect(t, 0, "cluster demo at", "AWS account 123456789012", "mended: "+check)
	t.Log("\n" + strings.TrimPrefix(done.stdout, strings.Split(preview.stdout, "Nothing was")[0]) + done.stderr)
	eventually(t, "the controller has acted", mended)
	after := c.state()

	gate.reset()
	gate.kubeseam(t, append(applyAll, flags...)...).expect(t, 0, "No finding to fix", "Nothing was changed")
	t.Log("\n" + gate.kubeseam(t, "undo").expect(t, 0, "To restore", "add --apply").stdout)
	gate.expectWrites(t, 0)

	gate.kubeseam(t, "undo", "--apply", "--yes").expect(t, 0)
	c.expectState(t, before)
	gate.kubeseam(t, "undo", "--apply", "--yes").expect(t, 0, "Nothing is left to restore")
	eventually(t, "the fault is back", broken)

	for _, command := range preview.printedCommands() {
		sh(t, "", command)
	}
	eventually(t, "the controller has acted on the pasted commands", mended)
	c.expectState(t, after)
}

func TestFixMendsOneSubnet(t *testing.T) {
	c := newCluster(t)
	c.tag(map[string]string{"kubernetes.io/cluster/other": "shared"}, c.allSubnets()...)
	c.addWorkers()
	c.startCloudController(c.subnets["public-a"])
	service := c.addService(serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, nil))
	eventually(t, "the Service has an address", func() bool { return c.hasAddress(service) })
	hasZones := func(count int) func() bool { return func() bool { return len(c.balancerOf(service).Subnets) == count } }
	c.mendAndUndo(t, "lb-zone-missing", hasZones(len(zones)), hasZones(1))
}

func TestFixMendsTwoTaggedGroups(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers(c.addGroup("eks-cluster-sg-demo-1234567890"))
	c.startCloudController(c.subnets["private-a"])
	service := c.addService(serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, nil))
	refuses := func() bool { return strings.Contains(c.warnings(service), "Multiple tagged security groups found") }
	eventually(t, "the controller refuses", refuses)
	registers := func() bool { return len(c.balancerOf(service).Instances) == len(zones) && c.hasAddress(service) }
	c.mendAndUndo(t, "sg-cluster-tag-ambiguous", registers, refuses)
}

func TestFixMendsStaleClusterInfo(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	first := c.forward(firstAddress)
	c.forward(secondAddress)
	m := c.boot()
	m.initKubeadm(t, firstAddress)
	sh(t, "", `kubectl get configmap kubeadm-config -n kube-system -o json |
		jq '.data.ClusterConfiguration += "controlPlaneEndpoint: `+secondAddress+`\n"' | kubectl replace -f -`)
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	m.join(t, "", 1, firstAddress)
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	before := c.state()
	resigned := func(change func()) {
		signature := c.signature()
		change()
		eventually(t, "cluster-info is signed again", func() bool { return c.signature() != signature })
	}

	kubeseam(t, applyAll...).expect(t, 0, "manual "+addressCheck, "--probe has not verified", "Nothing was changed")
	commands := kubeseam(t, "fix", "--probe").expect(t, 0, "disruptive "+addressCheck).printedCommands()
	resigned(func() { sh(t, "", strings.Join(commands, "")) })
	pasted := c.state()
	resigned(func() {
		sh(
			t,
			"",
			"kubectl get configmap cluster-info -n kube-public -o yaml | sed s/"+secondAddress+"/"+firstAddress+
				"/ | kubectl replace -f -",
		)
	})

	resigned(func() { kubeseam(t, append(applyAll, "--probe")...).expect(t, 0, "mended: "+addressCheck) })
	c.expectState(t, pasted)
	m.join(t, "", 0, "This node has joined the cluster")
	m.awaitReady(t)
	kubeseam(t, append(applyAll, "--only", addressCheck)...).expect(t, 0, "No finding to fix")
	kubeseam(t, "undo", "--apply", "--yes").expect(t, 0)
	c.expectState(t, before)
}

func TestFixMendsThisNode(t *testing.T) {
	const wrongDNS = "172.20.0.10"
	c := newCluster(t)
	c.tagRoles()
	m := c.boot()
	m.startKubelet(wrongDNS)
	access := "KUBECONFIG=" + os.Getenv("KUBECONFIG") +
		" XDG_STATE_HOME=/run/state AWS_ACCESS_KEY_ID=lab AWS_SECRET_ACCESS_KEY=lab AWS_REGION=" + region
	serves := func(address string) {
		t.Helper()
		eventually(t, "the kubelet serves "+address, func() bool {
			return strings.Contains(sh(t, "", "kubectl get --raw /api/v1/nodes/"+m.name+"/proxy/configz || true"),
				`"clusterDNS":["`+address+`"]`)
		})
	}
	cycle := func(file string) {
		t.Helper()
		before := string(must(os.ReadFile(m.path(file)))(t))
		m.sh(t, access+" kubeseam fix --node --apply --yes --allow-disruptive").
			expect(t, 0, "machine "+m.name, "file/"+file, "mended: "+dnsCheck)
		serves(dnsAddress)
		kubeseam(
			t,
			"undo",
			m.path("/run/state/kubeseam/journals/")+"/"+
				strings.TrimSpace(m.sh(t, "ls /run/state/kubeseam/journals | tail -n 1").stdout),
		).expect(t, 2, "is for machine "+m.name)
		m.sh(t, access+" kubeseam undo --apply --yes").expect(t, 0)
		serves(wrongDNS)
		if after := string(must(os.ReadFile(m.path(file)))(t)); after != before {
			t.Errorf("%s was:\n%s\nand is:\n%s", file, before, after)
		}
	}
	cycle(kubeletConfigFile)
	m.setKubeletFlags("--cluster-dns", wrongDNS)
	m.restartKubelet(t)
	cycle("/etc/default/kubelet")
}
