package loadbalancer

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func legacyTagged(clusterValue string, more ...string) func(*Cluster) {
	return func(c *Cluster) {
		tags := &c.Subnet("private-b").Tags
		Tag(tags, append([]string{"KubernetesCluster", c.Name, c.Key(), clusterValue}, more...)...)
		if clusterValue == "" {
			Untag(tags, c.Key())
		}
	}
}

func kopsSpec(c *Cluster) { c.AddKopsSpec("") }

var sharedSubnetDeletableScenarios = []scenario{
	{name: "the legacy tag alone", build: with(kops("v1.32.1"), kopsSpec, legacyTagged("")), want: check.Failed, says: []string{subnetID("private-b"), "cluster.yaml:1", "Value=shared"}},
	{name: "only shared spares it", build: with(kops("v1.32.1"), kopsSpec, legacyTagged("true")), want: check.Failed},
	{name: "also another cluster's", build: with(kops("v1.32.1"), legacyTagged("owned", "kubernetes.io/cluster/staging", "shared")), want: check.Failed, says: []string{"staging"}},
	{name: "Kubernetes 1.5 needs the tag", build: with(kops("v1.5.2"), kopsSpec, legacyTagged("")), want: check.Failed, saysNot: []string{"delete-tags"}},

	{name: "legacy and shared", build: with(kops("v1.32.1"), kopsSpec, legacyTagged("shared")), want: check.Passed},
	{name: "owned without the legacy tag", build: with(kops("v1.32.1"), kopsSpec, func(c *Cluster) { c.RetagSubnets("", c.Key(), "owned") }), want: check.Passed},
	{name: "kops named it", build: with(kops("v1.32.1"), legacyTagged("owned", "Name", "us-east-1b.k8s.example.com")), want: check.Passed},
	{name: "another cluster's own", build: with(kops("v1.32.1"), kopsSpec, legacyTagged("shared", "KubernetesCluster", "other.example.com")), want: check.Passed},
	{name: "EKS", build: with(eks(""), legacyTagged("owned")), want: check.NotApplicable},
	{name: "no spec says who made it", build: with(kops("v1.32.1"), legacyTagged("")), want: check.Undecided, says: []string{"kops get cluster"}},
	{name: "subnets not read", build: with(kops("v1.32.1"), kopsSpec, without("aws/subnets.json")), want: check.Undecided},
}
