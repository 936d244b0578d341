// Package subnets works out which subnets a load balancer's owner picks, and
// why it passes over the others.
//
// It mirrors findELBSubnets of cloud-provider-aws from Kubernetes 1.4 to 1.37,
// and defaultSubnetsResolver of the AWS Load Balancer Controller 2.0 to 3.8.
package subnets

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// RoleKey returns the tag that offers a subnet to load balancers of a scheme.
func RoleKey(scheme aws.Scheme) string {
	if scheme == aws.Internal {
		return "kubernetes.io/role/internal-elb"
	}
	return "kubernetes.io/role/elb"
}

// A Query is all that a discovery depends on besides the subnets. Many load
// balancers share one, and so share its result.
type Query struct {
	Owner      lbowner.Owner
	Controller *controllers.Controller
	Cluster    string
	VPC        string
	Scheme     aws.Scheme
	Type       aws.BalancerType
	DualStack  bool
	// OwnAddresses is set for an internal network load balancer that names its private addresses.
	OwnAddresses bool
	// Selector is the choice of an IngressClassParams by tags, which takes the place of the role tag.
	Selector *lbowner.SubnetChoice
}

// QueryOf returns what a request's owner would ask for. It is absent if the owner rejects the scheme.
func QueryOf(s *snapshot.Snapshot, r *lbowner.Request) fact.Fact[Query] {
	if !r.IsAWS() {
		return fact.Absent[Query](fact.Origin{})
	}
	asked := r.Scheme()
	scheme, gap := asked.Unpack()
	if gap := fact.FirstGap(r.Gap, gap); gap != nil {
		return fact.Unknown[Query](gap)
	}
	if asked.IsAbsent() || r.Owner == lbowner.Outside {
		return fact.Absent[Query](asked.From())
	}
	cluster, clusterGap := r.ClusterName(s).Unpack()
	vpc, vpcGap := r.VPC(s).Unpack()
	if gap := fact.FirstGap(versionGap(s, r), aws.Subnets.Unlisted(s), vpcGap, clusterGap); gap != nil {
		return fact.Unknown[Query](gap)
	}
	q := Query{
		Owner:      r.Owner,
		Controller: r.Controller,
		Cluster:    cluster,
		VPC:        vpc,
		Scheme:     scheme,
		Type:       r.Type,
		DualStack:  r.DualStack,
	}
	if r.Service != nil {
		q.OwnAddresses = q.Scheme == aws.Internal &&
			r.Service.Annotations[lbannotation.ServicePrefix+"private-ipv4-addresses"] != ""
	}
	if gap := aws.TagsGap(s, slices.Collect(maps.Keys(r.Subnets.Tags))...); gap != nil {
		return fact.Unknown[Query](gap)
	}
	if len(r.Subnets.Tags) > 0 {
		q.Selector = &r.Subnets
	}
	return fact.Known(q, asked.From())
}

// versionGap returns what would tell which release's rules apply. They differ too much to guess.
func versionGap(s *snapshot.Snapshot, r *lbowner.Request) *fact.Gap {
	switch c := r.Controller; {
	case r.Owner == lbowner.AutoMode:
		return nil
	case !c.Installed.IsKnown():
		return c.Flag("cluster-name", "").Gap()
	case c.Version.Known():
		return nil
	case r.Owner == lbowner.Cloud:
		return kube.ServerVersions.GapForMore(s)
	}
	return fact.Need("the version of the AWS Load Balancer Controller",
		"a version in its image's tag, or its Deployment's label app.kubernetes.io/version")
}

// A Site is a subnet with what discovery looks up about it.
type Site struct {
	*aws.Subnet
	Public   fact.Fact[bool]
	ZoneType string
}

const (
	ordinaryZone = "availability-zone"
	outpost      = "outpost"
)

// locale is where a subnet is, in the AWS Load Balancer Controller's terms.
func (site Site) locale() string {
	if site.Outpost {
		return outpost
	}
	return site.ZoneType
}

// Sites returns all subnets of a VPC, sorted by id.
var Sites = snapshot.DeriveBy(func(s *snapshot.Snapshot, vpc string) fact.Fact[[]Site] {
	listed := aws.Subnets.In(s, vpc)
	all, gap := listed.Unpack()
	if gap != nil || len(all) == 0 { // a cluster's VPC has subnets, so this list is of another
		return fact.Unknown[[]Site](aws.Subnets.GapForMore(s))
	}
	sites := make([]Site, len(all))
	for i, subnet := range all {
		if subnet.Zone == "" {
			return fact.Unknown[[]Site](aws.Subnets.GapForMore(s))
		}
		sites[i] = Site{Subnet: subnet, Public: routes.IsPublic(s, subnet), ZoneType: zoneType(s, subnet.Zone)}
	}
	return fact.Known(sites, listed.From())
})

var localZone = regexp.MustCompile(`-\d+-[a-z]+-\d+[a-z]$`)

// zoneType falls back on the zone's name, as in us-west-2-lax-1a and us-east-1-wl1-bos-wlz-1.
func zoneType(s *snapshot.Snapshot, name string) string {
	switch zone, ok := aws.Zones.Find(s, name); {
	case ok && zone.Type != "":
		return zone.Type
	case strings.Contains(name, "-wlz-"):
		return "wavelength-zone"
	case localZone.MatchString(name):
		return "local-zone"
	}
	return ordinaryZone
}
