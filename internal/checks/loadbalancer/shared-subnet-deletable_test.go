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

func init() { scenarios[sharedSubnetDeletable] = sharedSubnetDeletableScenarios }

var sharedSubnetDeletableScenarios = []scenario{
	{
		Name:  "the legacy tag alone",
		Build: With(OnKops("v1.32.1"), kopsSpec, legacyTagged("")),
		Want:  check.Failed,
		Says:  []string{subnetID("private-b"), "cluster.yaml:1", "Value=shared"},
	},
	{Name: "only shared spares it", Build: With(OnKops("v1.32.1"), kopsSpec, legacyTagged("true")), Want: check.Failed},
	{
		Name:  "also another cluster's",
		Build: With(OnKops("v1.32.1"), legacyTagged("owned", "kubernetes.io/cluster/staging", "shared")),
		Want:  check.Failed,
		Says:  []string{"staging"},
	},
	{
		Name:    "Kubernetes 1.5 needs the tag",
		Build:   With(OnKops("v1.5.2"), kopsSpec, legacyTagged("")),
		Want:    check.Failed,
		SaysNot: []string{"delete-tags"},
	},

	{Name: "legacy and shared", Build: With(OnKops("v1.32.1"), kopsSpec, legacyTagged("shared")), Want: check.Passed},
	{
		Name:  "owned without the legacy tag",
		Build: With(OnKops("v1.32.1"), kopsSpec, func(c *Cluster) { c.RetagSubnets("", c.Key(), "owned") }),
		Want:  check.Passed,
	},
	{
		Name:  "kops named it",
		Build: With(OnKops("v1.32.1"), legacyTagged("owned", "Name", "us-east-1b.k8s.example.com")),
		Want:  check.Passed,
	},
	{
		Name:  "another cluster's own",
		Build: With(OnKops("v1.32.1"), kopsSpec, legacyTagged("shared", "KubernetesCluster", "other.example.com")),
		Want:  check.Passed,
	},
	{Name: "EKS", Build: With(OnEKS(""), legacyTagged("owned")), Want: check.NotApplicable},
	{
		Name:  "no spec says who made it",
		Build: With(OnKops("v1.32.1"), legacyTagged("")),
		Want:  check.Undecided,
		Says:  []string{"kops get cluster"},
	},
	{Name: "subnets not read", Build: With(OnKops("v1.32.1"), kopsSpec, Without("aws/subnets.json")), Want: check.Undecided},
}
