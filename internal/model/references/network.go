package references

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A tagged is a Name tag within a VPC.
type tagged struct{ vpc, name string }

func nameTagOf[T aws.Record](record T) tagged {
	return tagged{record.Common().VPC, record.Common().Tags["Name"]}
}

var (
	subnetsByTag = snapshot.Index(aws.Subnets.Seen, nameTagOf[*aws.Subnet])
	groupsByTag  = snapshot.Index(aws.SecurityGroups.Seen, nameTagOf[*aws.SecurityGroup])
	groupsByName = snapshot.Index(aws.SecurityGroups.Seen, func(g *aws.SecurityGroup) tagged { return tagged{g.VPC, g.Name} })
)

func (j judge) subnet() answer {
	return fact.Then(j.request.VPC(j.s), func(vpc string) answer {
		switch {
		case strings.HasPrefix(j.Name, "subnet-"):
			return byID(j, aws.Subnets, vpc, func(b *aws.Balancer) []string { return b.Subnets })
		case len(subnetsByTag(j.s, tagged{vpc, j.Name})) > 0:
			return serves
		}
		return lacking(j, aws.Subnets, vpc, "with the Name tag "+j.Name)
	})
}

func (j judge) group() answer {
	return fact.Then(j.request.VPC(j.s), func(vpc string) answer {
		if strings.HasPrefix(j.Name, "sg-") {
			return byID(j, aws.SecurityGroups, vpc, func(b *aws.Balancer) []string { return b.Groups })
		}
		bearers := groupsByTag(j.s, tagged{vpc, j.Name})
		if strings.ContainsAny(j.Name, "*?") { // the name goes into one of EC2's filters
			bearers = xslices.Filter(aws.SecurityGroups.SeenIn(j.s, vpc), func(g *aws.SecurityGroup) bool {
				return g.Tags.Has("Name") && aws.MatchesWildcards(j.Name, g.Tags["Name"])
			})
		}
		if len(bearers) > 0 && j.request.Owner != lbowner.Cloud {
			return serves
		}
		found := lacking(j, aws.SecurityGroups, vpc, "with the Name tag "+j.Name)
		if j.request.Owner == lbowner.Cloud {
			found = fact.Of(j.has(OwnName, fact.Shows("what the cloud controller takes", "only ids", j.Place.Object.From)))
		}
		meant, isNamed := xslices.First(slices.Concat(groupsByName(j.s, tagged{vpc, j.Name}), bearers))
		if problem, ok := found.Get(); ok && isNamed {
			problem.Flaw, problem.Meant = OwnName, meant.ID
			tag := "not set"
			if meant.Tags.Has("Name") {
				tag = meant.Tags["Name"]
			}
			problem.Evidence.Add(
				fact.Shows("Name tag of "+meant.ID+", the group "+meant.Name, tag, meant.From).
					About(aws.SecurityGroups.Ref(meant.ID)),
			)
		}
		return found
	})
}

type resource interface {
	snapshot.Record
	aws.Record
}

// byID judges an id. inUse returns those of its sort that a load balancer has.
func byID[T resource](j judge, kind *snapshot.KindOf[T], vpc string, inUse func(*aws.Balancer) []string) answer {
	record, isRead := kind.Find(j.s, j.Name)
	existing, exists := j.request.Existing.Get()
	isAttached := exists && slices.Contains(inUse(existing), j.Name)
	switch {
	case j.isDeleted(kind):
		return lacking(j, kind, vpc, j.Name)
	case isAttached, isRead && record.Common().VPC == vpc: // a group can be shared with further VPCs
		return serves
	case j.request.Existing.Gap() != nil:
		return unknown(j.request.Existing.Gap())
	case !isRead:
		return lacking(j, kind, vpc, j.Name)
	case record.Common().VPC == "" || kind.In(j.s, vpc).Gap() != nil:
		return unknown(kind.GapForMore(j.s))
	}
	other := record.Common()
	return fact.Of(j.has(Elsewhere,
		fact.Shows("VPC of "+j.Name, other.VPC, other.From).About(kind.Ref(j.Name), aws.VPCs.Ref(other.VPC)),
		fact.Shows("VPC of the load balancer", vpc, j.request.VPC(j.s).From()).About(aws.VPCs.Ref(vpc)),
	))
}

// lacking says that the VPC has no such subnet or group, if its list shows that.
func lacking[T resource](j judge, kind *snapshot.KindOf[T], vpc, such string) answer {
	list := kind.In(j.s, vpc)
	all, gap := list.Unpack()
	if gap == nil && len(all) == 0 { // every VPC has some, so this list is of another
		gap = kind.GapForMore(j.s)
	}
	none := fact.ShowsAbsence(string(j.Sort)+" "+such+" in "+vpc, "none", list.From()).About(kind.Ref(j.Name), aws.VPCs.Ref(vpc))
	return unless(fact.Of(j.has(Missing, none)), kind.Unlisted(j.s), gap)
}
