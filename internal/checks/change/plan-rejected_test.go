package change

import (
	"maps"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// freeAddresses gives the cluster two subnets, with that many free addresses in each.
func freeAddresses(count int32) func(*Cluster) {
	return func(c *Cluster) {
		c.VPCConfig()["subnetIds"] = []string{ID("subnet", "private-a"), ID("subnet", "private-b")}
		c.Subnet("private-a").AvailableIpAddressCount, c.Subnet("private-b").AvailableIpAddressCount = &count, &count
	}
}

func roomy(changes ...func(*Cluster)) func() *Cluster {
	return With(With(OnManagedEKS, freeAddresses(200)), changes...)
}

func changesCluster(before, changed Object) func(*Cluster) {
	state := ClusterInState(nil)
	maps.Copy(state, before)
	return Plans(Updates("aws_eks_cluster.main", state, changed))
}

func setsVersion(version string) func(*Cluster) {
	return changesCluster(nil, Object{"version": version})
}

func setsMode(from, to string) func(*Cluster) {
	mode := func(name string) Object { return Object{"access_config": []Object{{"authentication_mode": name}}} }
	return func(c *Cluster) {
		AuthMode(from)(c)
		changesCluster(mode(from), mode(to))(c)
	}
}

// upgraded has the cluster come to 1.33 some time ago, with its nodes still at 1.32.
func upgraded(ago time.Duration) func(*Cluster) {
	return func(c *Cluster) {
		AtVersion("1.32")(c)
		c.Described()["version"] = "1.33"
		c.Extra["aws/updates.json"] = Object{"updateIds": []string{"b5f0ba18"}}
		c.Extra["aws/update.json"] = Object{"update": Object{
			"id": "b5f0ba18", "type": "VersionUpdate", "status": "Successful", "createdAt": Now.Add(-ago),
			"params": []Object{{"type": "Version", "value": "1.33"}},
		}}
	}
}

func newEntry(name, principal string) Change {
	return Creates("aws_eks_access_entry."+name, Object{"cluster_name": "prod", "principal_arn": principal, "type": "STANDARD"})
}

func addOnInState(version any) Object {
	return Object{"cluster_name": "prod", "addon_name": "coredns", "addon_version": version}
}

func movesAddOn(to any) func(*Cluster) {
	return func(c *Cluster) {
		AddOnAt("coredns", "v1.11.4-eksbuild.14")(c)
		Offers("coredns", "v1.13.1-eksbuild.1 1.34", "v1.12.4-eksbuild.1 1.34 1.33", "v1.11.4-eksbuild.14 1.33")(c)
		Plans(Updates("aws_eks_addon.dns", addOnInState("v1.11.4-eksbuild.14"), addOnInState(to)))(c)
	}
}

func init() { scenarios[planRejected] = rejectionScenarios }

var rejectionScenarios = []testcheck.Scenario{
	{
		Name:  "two minor versions",
		Build: roomy(setsVersion("1.35")),
		Want:  check.Failed,
		Says:  []string{"Set the version to 1.34"},
	},
	{Name: "one", Build: roomy(setsVersion("1.34")), Want: check.Passed},
	{Name: "back within a week", Build: roomy(upgraded(2*day), setsVersion("1.32")), Want: check.Passed},
	{
		Name:  "back too late",
		Build: roomy(upgraded(30*day), setsVersion("1.32")),
		Want:  check.Failed,
		Says:  []string{"30 days earlier"},
	},
	{Name: "back on the eighth day", Build: roomy(upgraded(7*day+time.Hour), setsVersion("1.32")), Want: check.Undecided},
	{
		Name: "back, with the updates unread", Build: roomy(upgraded(day), setsVersion("1.32"), Without("aws/update*")),
		Want: check.Undecided, Says: []string{"list-updates"},
	},
	{
		Name: "back from where it was created",
		Want: check.Failed,
		Says: []string{"created at its version"},
		Build: roomy(
			upgraded(day),
			setsVersion("1.32"),
			Without("aws/update.json"),
			File("aws/updates.json", Object{"updateIds": []string{}}),
		),
	},
	{
		Name:  "the mode goes back",
		Build: roomy(setsMode("API", "API_AND_CONFIG_MAP")),
		Want:  check.Failed,
		Says:  []string{"Keep authentication_mode"},
	},
	{
		Name:  "the mode skips a step",
		Build: roomy(setsMode("CONFIG_MAP", "API")),
		Want:  check.Failed,
		Says:  []string{"API_AND_CONFIG_MAP first"},
	},
	{Name: "the mode goes on", Build: roomy(setsMode("API_AND_CONFIG_MAP", "API")), Want: check.Passed},
	{
		Name: "an entry that exists", Build: roomy(Plans(newEntry("admin", AdminRole))), Want: check.Failed,
		Says: []string{"terraform import aws_eks_access_entry.admin prod:" + AdminRole},
	},
	{Name: "a new entry", Build: roomy(Plans(newEntry("ci", RoleARN("ci")))), Want: check.Passed},
	{
		Name: "a new entry twice", Build: roomy(Plans(newEntry("ci", RoleARN("ci")), newEntry("creator", RoleARN("ci")))),
		Want: check.Failed, Says: []string{"for one principal"},
	},
	{
		Name:  "an entry, with the cluster's own unread",
		Build: roomy(Plans(newEntry("ci", RoleARN("ci"))), Without("aws/entries.json")),
		Want:  check.Undecided,
	},
	{
		Name:  "an entry for a cluster that takes none",
		Build: roomy(AuthMode("CONFIG_MAP"), Plans(newEntry("ci", RoleARN("ci")))),
		Want:  check.Failed,
		Says:  []string{"only the ConfigMap"},
	},
	{
		Name: "an add-on that exists", Want: check.Failed, Says: []string{"prod:coredns"},
		Build: roomy(AddOnAt("coredns", "v1.11.4-eksbuild.14"), Plans(Creates("aws_eks_addon.dns", addOnInState(nil)))),
	},
	{
		Name: "an add-on's version for a later Kubernetes", Build: roomy(movesAddOn("v1.13.1-eksbuild.1")), Want: check.Failed,
		Says: []string{"such as v1.12.4-eksbuild.1"},
	},
	{Name: "one that is offered", Build: roomy(movesAddOn("v1.12.4-eksbuild.1")), Want: check.Passed},
	{Name: "one that is known after apply", Build: roomy(movesAddOn(Ref{"local.version"})), Want: check.Undecided},
	{
		Name: "no room for the new control plane", Build: roomy(freeAddresses(2)), UpgradeTo: "1.34", Want: check.Failed,
		Says: []string{"free addresses in"},
	},
	{Name: "room only in both subnets together", Build: roomy(freeAddresses(4)), UpgradeTo: "1.34", Want: check.Undecided},
	{Name: "room in each", Build: roomy(freeAddresses(5)), UpgradeTo: "1.34", Want: check.Passed},
	{Name: "no plan", Build: roomy(), Want: check.NotApplicable},
}
