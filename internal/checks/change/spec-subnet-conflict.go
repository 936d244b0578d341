package change

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var specSubnetConflict = &check.Check{
	Name:     "spec-subnet-conflict",
	Title:    "A kops or eksctl file gives one subnet two roles, overlapping ranges, or a type that its routes contradict",
	Severity: check.Error,
	Needs:    snapshot.Inputs{aws.RouteTables},
	Lines: check.Explains(`InvalidSubnet.Conflict: The CIDR '10.0.3.0/24' conflicts with another subnet`, `InvalidSubnet\.Conflict`, `conflicts with another subnet`).
		Or(`subnet "utility-us-east-1a" cidr "10.0.3.0/24" must not overlap subnet "us-east-1a" cidr "10.0.0.0/20"`, `must not overlap subnet`, `subnets? .*overlapping CIDR`),
	Run: checkSpecs,
}

// A listedSubnet is an entry of the file, with the subnet that it means if that was read.
type listedSubnet struct {
	*iac.SpecSubnet
	observed *aws.Subnet
	id       string
}

func (l listedSubnet) subjects() subject.Refs { return aws.Subnets.Refs(l.id) }

func checkSpecs(p *check.Pass) check.Verdict {
	specs := xslices.Filter(iac.Plans.Seen(p.Snapshot), func(plan *iac.Plan) bool { return plan.Spec != nil })
	return check.ForEach(specs, func(plan *iac.Plan) check.Verdict { return judgeSpec(p.Snapshot, plan) })
}

func judgeSpec(s *snapshot.Snapshot, plan *iac.Plan) (verdict check.Verdict) {
	var all []listedSubnet
	for _, entry := range plan.Spec.Subnets {
		l := listedSubnet{SpecSubnet: entry, id: entry.ID}
		if subnet, ok := iac.SubnetOf(s, plan.Cluster, plan.Spec, entry); ok {
			l.observed, l.id = subnet, subnet.ID
		}
		// Ids that were blanked alike are not one subnet.
		if gap := redact.Gap("a subnet's id", l.id); gap != nil && l.observed == nil && !aws.IsStandIn(l.id) {
			verdict.Add(check.Unknown(gap).About(l.subjects()...))
		} else {
			all = append(all, l)
		}
	}
	byID := xslices.GroupBy(all, func(l listedSubnet) string { return l.id })
	for _, l := range all {
		same := byID[l.id]
		if i := slices.IndexFunc(same, func(o listedSubnet) bool {
			return o.Role != "" && l.Role != "" && o.Public != l.Public
		}); i < 0 {
			verdict.Add(judgeSubnetType(s, plan.Spec, l).About(l.subjects()...))
		} else if !l.Public {
			verdict.Add(check.Fail(twoRolesFault(plan.Spec, l, same[i])))
		}
	}
	return check.All(verdict, judgeSubnetRanges(s, plan, all))
}

func twoRolesFault(spec *iac.Spec, private, public listedSubnet) check.Fault {
	return check.Fault{
		Cause:    "two roles",
		Subjects: private.subjects(),
		Summary:  "The " + spec.Tool + " file lists the same subnet as both " + private.Role + " and " + public.Role + ".",
		Evidence: fact.EvidenceList{
			fact.Shows(private.Field, private.id+" as "+private.Role, private.From),
			fact.Shows(public.Field, public.id+" as "+public.Role, public.From),
		},
		Why: "A subnet has one route table, so it is either public or private. Nodes or load balancers that count on the other role are cut off.",
		Remedy: check.Do(
			"In " + private.From.Source + ", give " + public.Field +
				" the id of a subnet that routes to an internet gateway, or remove the entry whose role is wrong.",
		),
	}
}

func judgeSubnetType(s *snapshot.Snapshot, spec *iac.Spec, l listedSubnet) check.Verdict {
	if !l.Existing || l.Role == "" || l.Implied {
		return check.OK()
	}
	// A table may name a subnet that was not read. The main one cannot be assumed for it.
	subnet := cmp.Or(l.observed, &aws.Subnet{Resource: aws.Resource{ID: l.id}})
	table, gap := routes.Table(s, subnet).Unpack()
	if gap != nil && l.observed == nil && aws.RouteTables.Unlisted(s) == nil {
		gap = aws.Subnets.GapForMore(s)
	}
	if gap != nil {
		return check.Unknown(gap)
	}
	exit, target := routes.Default(table)
	if exit == routes.Blackhole {
		target += ", which is gone"
	}
	fault := check.Fault{
		Cause: "type " + l.Role,
		Evidence: fact.EvidenceList{
			fact.Shows(l.Field, l.id+" as "+l.Role, l.From),
			fact.Shows("default route of "+l.id+" in "+table.ID, cmp.Or(target, "none"), table.From).
				About(routes.Refs(subnet, table)...),
		},
	}
	mend := map[string]string{kube.Kops: "correct its type", kube.Eksctl: "move it to the other list under vpc.subnets"}[spec.Tool]
	switch {
	case !l.Public && exit == routes.Internet:
		fault.Summary = "The " + spec.Tool + " file calls a subnet " + l.Role + " that routes to an internet gateway."
		fault.Why = "An internet gateway serves only machines with a public address. Private nodes there either have no way out, or get such an address and are not private."
		fault.Remedy = check.Do("In " + l.From.Source + ", give " + l.Field + " a subnet behind a NAT gateway, or " + mend + ".")
	case l.Public && exit == routes.Opaque:
		return check.Unknown(
			fact.Need("whether the internet reaches a subnet through "+target,
				"see the routes of the firewall or transit gateway"),
		)
	// A subnet for IPv6 alone has its gateway on another route.
	case l.Public && exit != routes.Internet && (exit != routes.Missing || !routes.IsPublic(s, subnet).Is(true)):
		fault.Summary = "The " + spec.Tool + " file calls a subnet " + l.Role +
			" that has no default route to an internet gateway."
		fault.Why = "Public load balancers, bastions and NAT gateways are put there, and the internet cannot reach them. " +
			spec.Tool + " leaves an existing subnet's routes as they are."
		fault.Remedy = check.Do(
			"In " + l.From.Source + ", give " + l.Field + " a subnet that routes to an internet gateway, or " + mend + ".")
	default:
		return check.OK()
	}
	return check.Fail(fault)
}

// judgeSubnetRanges compares the file's ranges with each other, and those that are yet to be made with what the VPC holds.
func judgeSubnetRanges(s *snapshot.Snapshot, plan *iac.Plan, all []listedSubnet) (verdict check.Verdict) {
	var ranged []listedSubnet
	for _, l := range all {
		switch {
		case l.Hidden && l.observed == nil:
			verdict.Add(
				check.Unknown(fact.Need("a subnet's range, which was redacted or is a placeholder", "the same input with the value in it")).
					About(l.subjects()...),
			)
		case l.Range.IsValid():
			ranged = append(ranged, l)
		}
	}
	// Ranges nest or are apart, so in this order each needs comparing only with the widest before it.
	slices.SortStableFunc(ranged, func(a, b listedSubnet) int { return a.Range.Compare(b.Range) })
	var outer listedSubnet
	for _, l := range ranged {
		switch {
		case outer.SpecSubnet == nil || !outer.Range.Overlaps(l.Range):
			outer = l
		case outer.id != l.id || !l.Existing:
			verdict.Add(
				check.Fail(
					rangesFault(l, outer.Range, fact.Shows(outer.Field, outer.Range.String(), outer.From), outer.subjects()...)),
			)
			continue
		}
		if l.Existing || l.Implied || l.observed != nil || aws.IsStandIn(plan.Spec.VPC) {
			continue
		}
		verdict.Add(check.Unknown(aws.Subnets.In(s, plan.Spec.VPC).Gap()).About(l.subjects()...))
		for _, other := range aws.Subnets.SeenIn(s, plan.Spec.VPC) {
			isListed := slices.ContainsFunc(ranged, func(o listedSubnet) bool { return o.id == other.ID })
			if i := slices.IndexFunc(other.Ranges, l.Range.Overlaps); i >= 0 && !isListed && !aws.IsStandIn(other.ID) {
				verdict.Add(
					check.Fail(
						rangesFault(l, other.Ranges[i],
							fact.Shows("range of "+other.Label(), other.Ranges[i].String(), other.From).About(other.Subject())),
					),
				)
			}
		}
	}
	return verdict
}

func rangesFault(l listedSubnet, other netip.Prefix, evidence fact.Evidence, subjects ...subject.Ref) check.Fault {
	return check.Fault{
		Cause:    other.String() + " " + l.Range.String(),
		Subjects: append(subjects, l.subjects()...),
		Summary:  "Two subnets are to have the same addresses: " + l.Range.String() + " overlaps " + other.String() + ".",
		Evidence: fact.EvidenceList{evidence, fact.Shows(l.Field, l.Range.String(), l.From)},
		Why:      "The subnets of a VPC cannot overlap, so the second is refused and the cluster is not made.",
		Remedy: check.Do(
			"In " + l.From.Source + ", give " + l.Field +
				" a cidr that is free in the VPC. If it means an existing subnet, give it that one's id and range.",
		),
	}
}
