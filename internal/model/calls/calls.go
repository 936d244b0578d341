// Package calls says which calls to AWS each known component needs, by its version and settings, with the resources and tags
// that it sends. Each component has a file. Beyond the newest release that is known, that one's rules apply.
package calls

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/fargate"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	access.Needs, fargate.Needs, karpenter.Needs, nodename.Needs, subnets.Needs,
	kube.Claims, kube.StorageClasses, kube.Volumes, aws.ScalingGroups,
}

// A User is one installation of a component, or the nodes.
type User struct {
	// Name reads as in "the EBS CSI controller". Key tells it from every other user.
	Name, Key string
	// Workload is empty for the nodes.
	Workload subject.Refs
	// Facts show whose rules were applied.
	Facts fact.EvidenceList
	// Harm says in a sentence what goes wrong when a call fails.
	Harm  string
	Parts []Part
	// Unlisted holds the gap, or nil, of each list that may give it further needs.
	Unlisted []*fact.Gap
	// Predicted is set if it has pods that were not read. Those may be older than its role.
	Predicted *fact.Gap
}

// A Part is some calls, each of which each of the actors has to be able to make.
type Part struct {
	Actors []*access.Actor
	Needs  []Need
}

// A Need is a call that a component makes.
type Need struct {
	access.Call
	// Within is the call that AWS also judges as this one, as it does a creation with tags. Otherwise it is "".
	Within string
	// IsOptional is set if the component carries on without it.
	IsOptional bool
	// HasWork is false while nothing in the cluster has the component make it.
	HasWork fact.Fact[bool]
	// Doubt is set if a setting that was not read decides whether it is made, and TagsGap if one decides its tags.
	Doubt, TagsGap *fact.Gap
	// Because shows the setting that brings it about, if there is one.
	Because fact.EvidenceList
}

// A component is a program that calls AWS.
type component struct {
	software   kube.Software
	name, harm string
	// newest is the newest minor release whose calls are known.
	newest [2]int
	// needs adds to the list. It adds nothing for an installation that does not call AWS.
	needs func(list, *installation)
}

var components = []*component{
	balancerController,
	karpenterController,
	clusterAutoscaler,
	ebsDriver,
	efsDriver,
	externalDNS,
	vpcCNI,
}

// Users returns every user that the snapshot shows. Auto Mode's own controllers are none: they run unseen.
var Users = snapshot.Derive(func(s *snapshot.Snapshot) (users []*User) {
	for _, c := range components {
		for _, in := range c.installations(s) {
			if user := in.user(s); user != nil {
				users = append(users, user)
			}
		}
	}
	if nodes := nodesOf(s); nodes != nil {
		users = append(users, nodes)
	}
	return users
})

// Unlisted returns the gap, or nil, of each list that may hold further users.
func Unlisted(s *snapshot.Snapshot) (gaps []*fact.Gap) {
	if controllers.MayBeEKS(s) {
		gaps = slices.Clone(hosts.Lists(s))
	}
	gaps = append(gaps, kube.Deployments.Unlisted(s), kube.DaemonSets.Unlisted(s))
	for _, c := range components {
		gaps = append(gaps, c.controllers(s)[0].Installed.Gap())
	}
	return gaps
}

// Roles returns the ARNs of the roles whose policies have a say in the calls of any user.
func Roles(s *snapshot.Snapshot) (roles []string) {
	for _, user := range Users(s) {
		for _, part := range user.Parts {
			for _, actor := range part.Actors {
				roles = append(roles, actor.Roles()...)
			}
		}
	}
	slices.Sort(roles)
	return slices.Compact(roles)
}
