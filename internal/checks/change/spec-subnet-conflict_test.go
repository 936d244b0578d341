package change

import (
	"fmt"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// specFile lies among the manifests: like them it is the change itself, and without it there is none to judge.
const specFile = "manifests/cluster.yaml"

// specOfKops gives a kops cluster a spec with the entries under subnets.
func specOfKops(entries ...string) func() *Cluster {
	return With(OnKops("v1.32.1"), func(c *Cluster) {
		c.Extra[specFile] = fmt.Sprintf(
			"apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: %s}\nspec:\n  networkID: %s\n  subnets:\n  - %s\n",
			c.Name,
			c.VPC,
			strings.Join(entries, "\n  - "),
		)
	})
}

func specEntry(subnet, role string) string {
	return fmt.Sprintf("{name: %s-%s, id: %s, type: %s}", subnet, role, ID("subnet", subnet), role)
}

func specOfEksctl(private, public string) func() *Cluster {
	return With(OnEKS(""), func(c *Cluster) {
		c.Extra[specFile] = fmt.Sprintf("apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: %s}\n"+
			"vpc:\n  subnets:\n    private: {one: {id: %s}}\n    public: {one: {id: %s}}\n", c.Name, ID("subnet", private), ID("subnet", public))
	})
}

func init() { scenarios[specSubnetConflict] = specScenarios }

var specScenarios = []testcheck.Scenario{
	{
		Name: "two roles", Build: specOfKops(specEntry("private-a", "Private"), specEntry("private-a", "Utility")),
		Want: check.Failed, Says: []string{"Private and Utility", "spec.subnets[1]", "cluster.yaml:8"},
	},
	{
		Name: "Utility behind a NAT gateway", Build: specOfKops(specEntry("private-b", "Utility")),
		Want: check.Failed, Says: []string{ID("subnet", "private-b"), "nat-"},
	},
	{
		Name: "private behind an internet gateway", Build: specOfEksctl("public-b", "public-a"),
		Want: check.Failed, Says: []string{"vpc.subnets.private.one", "igw-"},
	},
	{
		Name:  "ranges overlap",
		Build: specOfKops("{name: a, type: Private, cidr: 10.200.0.0/20}", "{name: b, type: Utility, cidr: 10.200.3.0/24}"),
		Want:  check.Failed,
		Says:  []string{"10.200.3.0/24 overlaps 10.200.0.0/20"},
	},
	{
		Name:  "ranges touch",
		Build: specOfKops("{name: a, type: Private, cidr: 10.200.0.0/20}", "{name: b, type: Utility, cidr: 10.200.16.0/24}"),
		Want:  check.Passed,
	},
	{
		Name:  "types agree with routes",
		Build: specOfKops(specEntry("private-a", "Private"), specEntry("public-a", "Utility"), specEntry("public-a", "Public")),
		Want:  check.Passed,
	},
	{Name: "lists agree with routes", Build: specOfEksctl("private-a", "public-a"), Want: check.Passed},
	{
		Name:  "no route tables",
		Build: With(specOfKops(specEntry("private-b", "Utility")), Without("aws/route-tables.json")),
		Want:  check.Undecided,
		Says:  []string{"describe-route-tables"},
	},
	{
		Name:  "ids blanked alike",
		Build: specOfKops("{name: a, id: subnet-xxxx, type: Private}", "{name: b, id: subnet-xxxx, type: Utility}"),
		Want:  check.Undecided,
	},
	{Name: "no file", Build: OnEKS(""), Want: check.NotApplicable},
}
