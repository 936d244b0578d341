package loadbalancer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var subnetDiscovery = &check.Check{
	Name:       "lb-subnet-discovery",
	Title:      "Subnet discovery for a new load balancer fails, or misses a zone that holds its targets",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{subnets.Needs, targets.Needs, kube.Events},
	Hops:       hop.Subnets,
	AffectedBy: []edit.Kind{edit.SubnetTag, edit.Resync, edit.Annotation},
	Lines: check.Explains(`could not find any suitable subnets for creating the ELB`, `could not find any suitable subnets`).
		Or(`couldn't auto-discover subnets: unable to resolve at least one subnet`, `auto-discover subnets`, `unable to (?:resolve|discover) at least one subnet`, `subnets count less than minimal required count`, `subnets in multiple locales`, `at least (?:two|2) subnets`).
		Or(`No tagged subnets found; will fall-back to the current subnet only`, `No tagged subnets found`),
	Terraform: subnetTagSettings,
	Kops:      "list under subnets one of the right type in each zone, Utility or Public for a public load balancer, and leave their tagging on.",
	Eksctl:    "give availabilityZones two zones or more. eksctl tags only the subnets that it makes.",
	Run:       checkDiscovery,
}

func checkDiscovery(p *check.Pass) check.Verdict {
	requests := balancers.Requests(p)
	if gap := kube.Ingresses.Unlisted(p.Snapshot); gap != nil && !gap.Tried && servesAnyIngress(p.Snapshot) {
		requests.Rest = check.All(balancers.UnlistedServices(p.Snapshot), check.Unlisted(lbowner.UnlistedGateways(p.Snapshot)...))
	}
	return check.All(requests.Judge(p, judgeSubnets), judgeLoggedDiscoveries(p))
}

// servesAnyIngress reports whether discovery covers the VPC under either scheme, so that it does not matter which Ingresses
// there are. That holds only while no class is seen to choose subnets of its own.
func servesAnyIngress(s *snapshot.Snapshot) bool {
	choosesSubnets := func(params *kube.ClassParams) bool { return len(params.SubnetIDs)+len(params.SubnetTags) > 0 }
	namesParams := func(class *kube.IngressClass) bool { return class.Params != "" }
	if kube.IngressClassParams.Any(s, choosesSubnets) || kube.IngressClasses.Any(s, namesParams) ||
		!controllers.HasAutoMode(s).Is(false) || lbowner.HasUnattributedALB(s) {
		return false
	}
	for _, controller := range controllers.LoadBalancer(s) {
		for _, scheme := range []aws.Scheme{aws.Internal, aws.InternetFacing} {
			r := &lbowner.Request{
				Owner: lbowner.LoadBalancerController, Controller: controller, Type: aws.Application,
				Asked: fact.Of(scheme), Existing: fact.Absent[*aws.Balancer](fact.Origin{}),
			}
			choice, ok := subnets.Discovered(s, r).Get()
			if !ok || choice.Failure != "" || !coversVPC(s, r.VPC(s).Or(""), choice.Zones()) {
				return false
			}
		}
	}
	return true
}

func judgeSubnets(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
	switch creates := r.Creates(); {
	case r.Owner == lbowner.Outside, r.HasAddress() && !r.Proposed():
		return check.Skip()
	case !creates.Is(true):
		return check.Unknown(creates.Gap())
	case r.Gap == nil && r.Subnets.Named != nil:
		return judgeParamsSubnets(s, r)
	}
	return judgeDiscovery(s, r)
}

// judgeParamsSubnets covers those that an IngressClassParams or a Gateway's configuration names. Those in an annotation are lb-annotation-ignored's.
func judgeParamsSubnets(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
	cause, field, namer := "params "+r.Subnets.Params, "spec.subnets.ids", "IngressClassParams "+r.Subnets.Params
	whose := "class"
	if config := r.Subnets.Config; config != nil {
		cause, field, namer = "config "+config.Key(), "spec.loadBalancerSubnets", "LoadBalancerConfiguration "+config.Key()
		whose = "configuration"
	} else if r.Subnets.Params == "" {
		return check.OK()
	}
	named := subnets.Named(s, r)
	choice, gap := named.Unpack()
	if gap != nil || choice.Failure == "" {
		return check.OK().Unless(gap)
	}
	return check.Fail(check.Fault{
		Cause:   cause,
		Summary: "No load balancer gets made: the subnets that its " + whose + " names cannot be used.",
		Evidence: fact.EvidenceList{
			fact.Shows("subnets of "+namer, strings.Join(r.Subnets.Named, ","), r.Subnets.From).
				About(aws.Subnets.Refs(r.Subnets.Named...)...),
			fact.ShowsAbsence("the controller", "fails: "+choice.Failure, named.From()),
		},
		SymptomOf: ReferenceUnusable.On(aws.Subnets.Refs(r.Subnets.Named...)...),
		Why:       "Named subnets take the place of discovery, and there is no fall-back.",
		Remedy:    check.Do("Set " + field + " of " + namer + " to one subnet of the VPC in each of at least two zones."),
	})
}

func judgeDiscovery(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
	choice, gap := subnets.Plan(s, r).Unpack()
	q, isDiscovered := subnets.QueryOf(s, r).Get()
	switch line := loggedFailure(s, r); {
	case gap != nil && line != nil: // the controller's own word decides where the facts cannot
		return check.Fail(loggedDiscoveryFault(line))
	case gap != nil || !isDiscovered:
		return check.Unknown(gap)
	}
	held := plannedZones(s, r)
	missing := held.Outside(choice.Zones())
	subnetUnknown := choice.OwnSubnet && len(choice.Picked) == 0 && choice.Failure == ""
	switch {
	case subnetUnknown && len(missing) <= 1: // one subnet may just be enough
		return check.Unknown(held.Gap, subnets.OwnSubnetGap)
	case choice.Failure != "" || len(missing) > 0:
		return check.Fail(discoveryFault(s, r, q, choice, held, missing))
	case held.Gap != nil && !coversVPC(s, q.VPC, choice.Zones()):
		return check.Unknown(held.Gap)
	}
	return check.OK()
}

func discoveryFault(
	s *snapshot.Snapshot,
	r *lbowner.Request,
	q subnets.Query,
	choice *subnets.Choice,
	held targets.Zones,
	missing []string,
) check.Fault {
	fault := check.Fault{
		Evidence: fact.EvidenceList{fact.Shows("scheme of "+r.Subjects[0].String(), string(q.Scheme), r.Objects()[0].From)},
		Why:      fallBack(choice, q),
	}
	if !choice.OwnSubnet {
		fault.Why += "Discovery by " + ownerName(r) + " passes over subnets for the reasons shown."
	}
	fault.Why = strings.TrimSpace(fault.Why)
	list := subnets.Sites(s, q.VPC).From()
	if choice.Failure != "" {
		fault.Cause = fmt.Sprint(r.Owner, q.Scheme, r.Subnets.Params, "fails")
		fault.Summary = "No " + string(q.Scheme) + " load balancer gets made: subnet discovery fails."
		fault.Evidence = slices.Concat(fault.Evidence, fact.EvidenceList{fact.ShowsAbsence("discovery", choice.Failure, list)},
			droppedEvidence(s, q, choice, nil), said(s, r.Subjects, logs.SaysNoSubnets))
	} else {
		found, lost := strings.Join(choice.Zones(), ", "), prose.List(missing)
		if found == "" {
			found, lost = "the one that the controller runs in", "all but one of "+lost
		}
		fault.Cause = fmt.Sprint(r.Owner, q.Scheme, r.Subnets.Params, missing)
		fault.Zones = missing
		fault.Summary = fmt.Sprintf("The new %s load balancer gets no subnet in %s, so its targets there will get no traffic.",
			q.Scheme, lost)
		fault.Evidence = slices.Concat(
			fault.Evidence,
			fact.EvidenceList{fact.ShowsAbsence("zones that discovery finds", found, list)},
			targetEvidence(held, missing),
			droppedEvidence(s, q, choice, missing),
		)
	}
	fault.Evidence.Add(ownerEvidence(r)...)
	fault.Remedy = discoveryRemedy(s, r, q, held.Names())
	return fault
}

func discoveryRemedy(s *snapshot.Snapshot, r *lbowner.Request, q subnets.Query, zones []string) check.Remedy {
	if needsLegacyTag(r) {
		return check.Do("Once the load balancer exists, attach its subnets by hand with aws elb attach-load-balancer-to-subnets.").
			Do(legacyTagWarning)
	}
	plan := subnets.Retag(s, q, zones)
	steps := retagSteps(s, q, plan, "Tag the subnets:")
	if len(steps) == 0 {
		_, prefix := kindOf(r)
		place := "the annotation " + prefix + "subnets"
		if r.Gateway != nil {
			place = "loadBalancerSubnets of a LoadBalancerConfiguration"
		}
		return check.Do("Mend what is shown for one subnet in each zone, or name the subnets in " + place +
			". For exact commands, the route tables have to be among the input.")
	}
	if plan.Works {
		steps = append(steps, resync(s, r)...)
	}
	return steps
}

// loggedFailure returns the line in which the controller has logged that it found no subnets for the request, or nil.
func loggedFailure(s *snapshot.Snapshot, r *lbowner.Request) *logs.Line {
	for _, ref := range r.Subjects {
		for _, line := range kube.LinesAbout(s, ref) {
			if _, logged := logs.Lines.Find(s, line.Key()); logged && line.Topic == logs.SaysNoSubnets {
				return line
			}
		}
	}
	return nil
}

// judgeLoggedDiscoveries covers the objects that only a log shows.
func judgeLoggedDiscoveries(p *check.Pass) check.Verdict {
	return check.ForEach(logs.Lines.Seen(p.Snapshot), func(line *logs.Line) check.Verdict {
		isRequest := slices.Contains([]subject.Type{"service", "ingress", "gateway"}, line.Subject.Type)
		if line.Topic != logs.SaysNoSubnets || !isRequest || !p.Misses(line.Subject) || !p.Selects(line.Subject) {
			return check.Skip()
		}
		return check.Fail(loggedDiscoveryFault(line)).About(line.Subject)
	})
}

func loggedDiscoveryFault(line *logs.Line) check.Fault {
	return check.Fault{
		Cause: "logged",

		Summary:  "No load balancer got made when this was logged: subnet discovery failed.",
		Evidence: fact.EvidenceList{quote(line), line.Dated()},
		Why:      "Only the controller's log shows this. Which subnets it passed over, and whether it still does, cannot be told from what was read.",
		Remedy: check.Do(
			"Tag one subnet in each zone with kubernetes.io/role/elb=1 if it is public, or kubernetes.io/role/internal-elb=1 if it is private. " +
				"For the reason for each subnet and exact commands, run kubeseam check on the live cluster.",
		),
	}
}
