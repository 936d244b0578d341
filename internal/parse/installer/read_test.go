package installer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/files"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

const (
	eksctlHead = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod, region: eu-west-1}\n"
	kopsHead   = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: k.example.com}\nspec:\n"
	kopsNet    = "  networkCIDR: 10.0.0.0/16\n  subnets:\n  - {name: a, zone: eu-west-1a, type: Private, cidr: 10.0.0.0/20}\n  - {name: utility-a, zone: eu-west-1a, type: Utility, cidr: 10.0.16.0/24}\n"
	kopsGroup  = "apiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nmetadata: {name: nodes}\nspec:\n  role: Node\n  subnets: [a]\n"
)

func read(t *testing.T, saved fstest.MapFS, texts ...string) source.Input {
	t.Helper()
	if saved == nil {
		saved = fstest.MapFS{}
	}
	for i, text := range texts {
		saved[fmt.Sprintf("%d.yaml", i)] = &fstest.MapFile{Data: []byte(text)}
	}
	return testcluster.Read(t, saved)
}

func TestEveryVersionOfKopsMakesTheSameNetwork(t *testing.T) {
	for version, texts := range map[string][]string{
		"no kind": {
			"metadata: {name: k.example.com}\nspec:\n  configBase: s3://state\n  networkCIDR: 10.0.0.0/16\n  topology: {masters: private}\n  zones: [{name: a, privateCIDR: 10.0.0.0/20, cidr: 10.0.16.0/24}]\n",
			"metadata: {name: nodes}\nspec: {role: Node, machineType: m5.large, zones: [a]}\n",
		},
		"v1alpha2, one file": {kopsGroup + "---\n" + kopsHead + kopsNet},
		"v1alpha3": {strings.Replace(kopsHead, "alpha2", "alpha3", 1) + "  networking:" +
			strings.ReplaceAll("\n"+kopsNet, "\n  ", "\n    "), kopsGroup},
	} {
		s := read(t, nil, texts...).Clusters[0].After
		group, hasGroup := aws.ScalingGroups.Find(s, "nodes.k.example.com")
		private, hasSubnet := aws.Subnets.Find(s, "subnet-new:a")
		if !hasGroup || !hasSubnet || !slices.Equal(group.Subnets, []string{private.ID}) ||
			!private.Tags.Has("kubernetes.io/role/internal-elb") ||
			private.Ranges[0].String() != "10.0.0.0/20" ||
			len(aws.NATGateways.Seen(s)) != 1 ||
			iac.FilledIn(s).Spec.DNS.String() != "100.64.0.10" {
			t.Errorf("%s: group %+v, subnet %+v", version, group, private)
		}
	}
}

func TestEksctlCutsItsRange(t *testing.T) {
	s := read(t, nil, eksctlHead+"availabilityZones: [eu-west-1a, eu-west-1b]\n").Clusters[0].After
	var got []string
	for _, subnet := range aws.Subnets.Seen(s) {
		got = append(got, subnet.Ranges[0].String())
	}
	if want := []string{"192.168.64.0/19", "192.168.96.0/19", "192.168.0.0/19", "192.168.32.0/19"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFindingsOnAFileAlone(t *testing.T) {
	const private = "nodeGroups:\n- name: w\n  privateNetworking: true\n"
	for name, c := range map[string]struct{ text, check, remedy string }{
		"eksctl's defaults": {text: eksctlHead + private + "managedNodeGroups: [{name: m}]\n"},
		"a private cluster": {text: eksctlHead + "privateCluster: {enabled: true}\n" + private},
		"kops's defaults": {text: kopsHead + kopsNet + "---\n" + kopsGroup +
			"  nodeLabels: {node-role.kubernetes.io/web: ''}\n"},
		"a cache on nodes": {text: kopsHead + kopsNet +
			"  kubeDNS: {nodeLocalDNS: {enabled: true}}\n  kubelet: {clusterDNS: 169.254.20.10}\n---\n" + kopsGroup},
		"no NAT gateway": {eksctlHead + "vpc: {nat: {gateway: Disable}}\n" + private, "node-no-egress", "vpc.nat.gateway"},
		"no plugin": {eksctlHead + "addonsConfig: {disableDefaultAddons: true}\n" +
			private, "cni-missing", "disableDefaultAddons"},
		"no admin": {eksctlHead +
			"accessConfig: {bootstrapClusterCreatorAdminPermissions: false}\n", "admin-lockout", "accessConfig.accessEntries"},
		"pods in the VPC": {kopsHead + kopsNet +
			"  networking: {calico: {}}\n  podCIDR: 10.0.128.0/17\n", "cidr-overlap", "podCIDR"},
		"a wrong DNS server": {kopsHead + kopsNet + "  kubelet: {clusterDNS: 10.96.0.10}\n---\n" +
			kopsGroup, "cluster-dns-mismatch", "0.yaml:9"},
	} {
		result := check.Run(checks.All(), read(t, nil, c.text).Clusters[0], "")
		var got []string
		for _, f := range result.Findings {
			if got = append(got, f.Check); !strings.Contains(f.Remedy.String(), c.remedy) || len(f.Remedy.Commands()) > 0 {
				t.Errorf("%s: the remedy of %s is %s", name, f.Check, f.Remedy)
			}
		}
		if strings.Join(got, " ") != c.check || len(result.Crashes) > 0 {
			t.Errorf("%s: got %v %v, want %q", name, got, result.Crashes, c.check)
		}
	}
}

func TestAFileOnlyFillsInARunningCluster(t *testing.T) {
	cluster := testcluster.EKS("")
	cluster.AddNodeGroup("old")
	change := read(t, cluster.Files(), eksctlHead+"managedNodeGroups: [{name: old, labels: {a: b}}, {name: fresh}]\n").Clusters[0]
	before, after := change.Before, change.After
	eks, _ := aws.EKS(after)
	old, _ := aws.NodeGroups.Find(after, "old")
	template, _ := aws.LaunchTemplates.Find(after, aws.StandIn("lt", "fresh")+":1")
	if eks.IsNew() || len(aws.Subnets.Seen(after)) != len(aws.Subnets.Seen(before)) || after.VPC.Or("") != cluster.VPC ||
		old.Labels["a"] != "" {
		t.Errorf("the file overrides what was observed: %+v, %+v", eks, old)
	}
	if template == nil || !slices.Equal(template.Groups[0], []string{eks.SecurityGroup}) {
		t.Errorf("the new group has the template %+v", template)
	}
}

func TestBadInputGetsItsLineAndCause(t *testing.T) {
	const space, subnets = `invalid YAML: a space is missing after "cidr:"`, kopsHead + "  subnets:\n"
	for text, want := range map[string]string{
		subnets + "  - cidr:10.0.3.0/24\n    name: a\n":                   "line 6: " + space,
		subnets + "  - name: a\n    cidr:10.0.3.0/24\n    type: Public\n": "line 7: " + space,
		subnets + "  - name: a\n    cidr:10.0.3.0/24\n":                   "line 7: " + space,
		subnets +
			"  - cidr:10.0.3.0/24\n\n\n    name: a\n": "line 9: invalid YAML: mapping values are not allowed in this context",
		subnets + "  - cidr:10.0.3.0/24\n":                                          "line 6: " + space,
		subnets + "  - {name: a, cidr:10.0.3.0/24}\n":                               "line 6: " + space,
		eksctlHead + "vpc:\n  cidr:10.0.3.0/24\n":                                   "line 5: " + space,
		eksctlHead + "vpc:\n  subnets:\n    public:\n      a:\n        cidr:10.0\n": "line 8: " + space,
		subnets +
			"  - name: a\n    cidr: hunter2\n": "line 7: spec.subnets[0].cidr must be a range such as 10.0.0.0/16",
		kopsGroup +
			"  minSize: few\n": "line 7: spec.minSize must be a whole number",
		eksctlHead + "nodeGroups: {name: a}\n": "line 4: nodeGroups must be a list",
	} {
		inputs, err := files.FindIn(fstest.MapFS{"cluster.yaml": {Data: []byte(text)}})
		if err != nil {
			t.Fatal(err)
		}
		if got := files.Read(t.Context(), inputs, files.Options{})[0]; !got.Fatal || got.Detail != want {
			t.Errorf("got %q, want %q for\n%s", got.Detail, want, text)
		}
	}
}
