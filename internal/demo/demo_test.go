package demo

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/source"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var update = flag.Bool("update", false, "write the incidents' files again")

var builders = map[string]func() *Cluster{
	"one-subnet": func() *Cluster {
		c := Kops("v1.32.1")
		c.RetagSubnets(c.Key(), "kubernetes.io/cluster/staging", "shared")
		c.AddClassic(c.AddService("orders", "internal", "true"), "internal", "private-a")
		for _, states := range c.InstanceHealth {
			for i := 1; i < len(states); i++ {
				states[i].State = new("OutOfService")
				states[i].Description = new(
					"Instance is in the EC2 Availability Zone for which LoadBalancer is not configured to route traffic to.")
			}
		}
		c.Withhold("k8s/bindings.json", "k8s/ingressclasses.json", "k8s/webhooks.json", "aws/target-groups.json")
		return c
	},
	"two-security-groups": func() *Cluster {
		c := EKS("v2.4.6")
		c.Attach("nodes", "eks-cluster-sg-prod")
		c.AddNodeGroup("workers", "nodes", "eks-cluster-sg-prod")
		_, balancer := c.AddNLB("web", "internet-facing", "ip", Public...)
		c.Empty(balancer)
		c.Extra["controller.log"] = fmt.Sprintf(
			`{"level":"error","ts":1772701200,"logger":"controller.targetGroupBinding","msg":"Reconciler error","name":%q,"namespace":"shop",`+
				`"error":"expect exactly one securityGroup tagged with %s for eni %s, got: [%s %s] (clusterName: prod)"}`+"\n",
			*balancer.Group.TargetGroupName,
			c.Key(),
			*c.Instances[0].NetworkInterfaces[0].NetworkInterfaceId,
			*c.Groups[0].GroupId,
			*c.Groups[1].GroupId,
		)
		c.Withhold("k8s/ingressclasses.json", "k8s/webhooks.json", "aws/elb.json")
		return c
	},
	"windows-proxy-name": With(
		OnManagedEKS,
		Only("k8s/nodes.json", "aws/cluster.json", "aws/vpcs.json", "aws/dhcp.json", "windows-node/*", "windows-node/*/*"),
		DHCPDomain(""),
		func(c *Cluster) {
			node := c.Nodes[0]
			c.Nodes = c.Nodes[:1]
			node.Labels["kubernetes.io/os"] = "windows"
			label, _, _ := strings.Cut(node.Name, ".")
			c.Extra["windows-node/meta-data/local-hostname"] = label + "\n"
			c.Extra["windows-node/kube-proxy.txt"] = WindowsProxy(label)
		},
	),
	"guessed-dns": With(
		OnManagedEKS,
		Only("k8s/nodes.json", "k8s/services.json", "aws/cluster.json", "ubuntu-node/*/*", "ubuntu-node/var/snap/*/*/*"),
		func(c *Cluster) {
			c.Nodes = c.Nodes[:1]
			c.Extra["ubuntu-node/system/instance-id.txt"] = *c.Instances[0].InstanceId + "\n"
			c.Extra["ubuntu-node/system/pkglist.txt"] = "ii  awscli  1.18.69-1ubuntu0.20.04.1  all  Universal Command Line Environment for AWS\n"
			c.Extra["ubuntu-node/var/snap/kubelet-eks/70/args"] = "--cloud-provider=\"external\"\n--cluster-dns=\"172.20.0.10\"\n"
		},
	),
	"swapped-address": With(
		OnKubeadm,
		Only("k8s/nodes.json", "k8s/configmaps.json", "join.log"),
		Publishes("10.0.1.10:6443"),
		JoinFails("api.example.com:6443", "10.0.1.10:6443"),
		func(c *Cluster) {
			c.Nodes = c.Nodes[3:]
			c.Nodes[0].Status.Addresses[0].Address = "10.0.1.10"
		},
	),
	"challenge-401":   ClasslessSolver,
	"stranded-volume": StrandedVolume,
	"locked-key":      LockedOut,
	"module-upgrade":  With(OnEKS(""), Wire, UpgradesModule),
	"closed-database": With(OnEKS(""), Wire, HasDatabase, ClosesDatabase,
		AppVariable("DATABASE_URL", "postgres://web:not-a-real-password@"+DatabaseHost+":5432/orders"),
		Without("k8s/ingress*", "k8s/webhooks.json", "k8s/bindings.json", "aws/elb*", "aws/target-groups.json", "aws/dns-*")),
	"unattached-route": With(
		WithGateways(),
		ServedGateway,
		UnadmittedRoute,
		Without("k8s/ingress*", "k8s/webhooks.json", "aws/dns-*"),
	),
	"overdue-upgrade": With(OverdueUpgrade,
		Without("k8s/ingress*", "k8s/webhooks.json", "k8s/bindings.json", "aws/elb*", "aws/target-groups.json", "aws/dns-*")),
}

func TestEachIncidentShowsItsCause(t *testing.T) {
	for name, want := range map[string]string{
		"windows-proxy-name": "kube-proxy-name-mismatch", "guessed-dns": "cluster-dns-mismatch", "swapped-address": "api-address-mismatch",
		"one-subnet": "lb-zone-missing", "challenge-401": "acme-challenge-blocked", "stranded-volume": "volume-zone-stranded",
		"locked-key": "kms-key-unusable", "closed-database": "dependency-unreachable", "unattached-route": "gateway-unserved",
	} {
		findings := check.Run(checks.All(), Read(t, builders[name]().Files()).Clusters[0], "").Findings
		findings = slices.DeleteFunc(findings, func(f check.Finding) bool { return strings.Contains(f.Summary, "was retired") })
		if len(findings) != 1 || findings[0].Check != want || findings[0].Severity != check.Error {
			t.Errorf("%s: got %+v, want one error of %s", name, findings, want)
		}
	}
}

func TestTheOverdueUpgradeBreaksWhatIsHealthyToday(t *testing.T) {
	incident, err := Find("overdue-upgrade")
	if err != nil {
		t.Fatal(err)
	}
	input := ReadWith(t, builders[incident.Name]().Files(), source.Options{UpgradeTo: &incident.UpgradeTo})
	var introduced []string
	for _, f := range check.Run(checks.All(), input.Clusters[0], "").Findings {
		if introduced = append(introduced, f.Check); f.Change != check.Introduced {
			t.Errorf("is there today: %+v", f)
		}
	}
	if want := strings.Split(incident.Only, ","); !slices.Equal(xslices.Sorted(introduced), xslices.Sorted(want)) {
		t.Errorf("got %v, want %v", introduced, want)
	}
}

func TestEmbeddedFilesAreCurrent(t *testing.T) {
	for _, incident := range Incidents {
		want := builders[incident.Name]().Files()
		if *update {
			dir := filepath.Join("incidents", incident.Name)
			if err := os.RemoveAll(dir); err != nil {
				t.Fatal(err)
			}
			if err := os.CopyFS(dir, want); err != nil {
				t.Fatal(err)
			}
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if got, err := fs.ReadFile(incident.Files(), name); err != nil || string(got) != string(want[name].Data) {
				t.Errorf("%s/%s is stale (%v); run go test ./internal/demo -update", incident.Name, name, err)
			}
		}
	}
}
