package loadbalancer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/annotations"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// AnnotationIgnored is exported for the other packages that refer to it.
var AnnotationIgnored = &check.Check{
	Name:       "lb-annotation-ignored",
	Title:      "A load balancer annotation is misplaced, misspelt, rejected or unread, and the result differs from what it asks",
	Severity:   check.Warning,
	Needs:      subnets.Needs,
	Hops:       hop.Owner,
	AffectedBy: []edit.Kind{edit.Annotation},
	Lines: check.Explains(`cannot unmarshal object into Go struct field ObjectMeta.metadata.labels of type string`, `metadata\.labels\S* of type string`).
		Or(`failed to parse bool annotation, service.beta.kubernetes.io/aws-load-balancer-internal`, `failed to parse \w+ annotation`, `unknown scheme:`, `unknown targetType`),
	Run: checkAnnotations,
}

func checkAnnotations(p *check.Pass) check.Verdict {
	return balancers.Requests(p).Judge(p, func(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
		if len(r.Objects()) == 0 {
			return check.Unknown(r.Gap)
		}
		problems, gap := annotations.Review(s, r)
		verdict := check.OK().Unless(gap)
		for _, problem := range problems {
			if p.Selects(problem.Subject) || problem.IsOnBackend {
				verdict.Add(check.Fail(annotationFault(s, r, problem)))
			}
		}
		return verdict
	})
}

func annotationFault(s *snapshot.Snapshot, r *lbowner.Request, problem annotations.Problem) check.Fault {
	_, prefix := kindOf(r)
	place := cmp.Or(
		map[annotations.Flaw]string{annotations.AsLabel: "label", annotations.Indented: "labels.annotations"}[problem.Flaw],
		"annotation",
	)
	fault := check.Fault{
		// Each object's own text is the cause, and is mended by itself.
		Cause:    problem.Subject.String() + " " + place + " " + problem.Key,
		Subjects: subject.List(problem.Subject),
		Summary:  "The load balancer does not get the setting that " + problem.Key + " asks for.",
		Evidence: slices.Concat(
			fact.EvidenceList{
				fact.Shows(place+" "+problem.Key, fmt.Sprintf("%q", redact.Shown(problem.Value)), problem.Object.From).
					About(aws.Subnets.Refs(r.Subnets.Named...)...),
				problem.Outcome,
			},
			ownerEvidence(r),
		),
		Why: map[annotations.Flaw]string{
			annotations.AsLabel:  "It is written as a label, and controllers read only annotations.",
			annotations.Indented: "The annotations block is indented under labels. Old API servers drop it without a word, and current ones refuse the manifest.",
			annotations.Misspelt: "No controller knows this key, and unknown keys raise no error. It looks like " +
				problem.Meant + ".",
			annotations.Unread: "The load balancer is made by " + ownerName(r) +
				", which does not read this annotation at this version and for this type of load balancer.",
			annotations.Rejected:  "Until the value is mended, " + ownerName(r) + " neither makes nor updates the load balancer.",
			annotations.Misread:   "To " + ownerName(r) + ", which compares exactly, this value means something else.",
			annotations.Overruled: "The annotation " + prefix + "scheme says the opposite, and comes first.",
			annotations.TooLate:   "The cloud controller applies this only when it makes a load balancer, and this one was made without it.",
		}[problem.Flaw],
		Remedy: annotationRemedy(s, r, problem),
	}
	if problem.IsOnBackend {
		fault.Subjects = append(fault.Subjects, r.Subjects...)
	}
	if problem.Flaw == annotations.Unread && r.Owner == lbowner.AutoMode {
		fault.Why = "The load balancer is made by EKS Auto Mode, which does not read all that the AWS Load Balancer Controller does."
	}
	if r.Gateway != nil {
		fault.Why = "The AWS Load Balancer Controller reads such annotations on Services and Ingresses. " +
			"A Gateway's settings come from a LoadBalancerConfiguration and from TargetGroupConfigurations."
	}
	if problem.Flaw == annotations.Rejected {
		fault.Summary = "The controller fails on the value of " + problem.Key + "."
		if r.Creates().Is(true) && r.Existing.IsAbsent() {
			fault.Severity, fault.Summary = check.Error, "No load balancer gets made: the controller fails on the value of "+problem.Key+"."
		}
	}
	if problem.Flaw == annotations.Rejected && problem.Name == "subnets" {
		fault.SymptomOf = ReferenceUnusable.On(aws.Subnets.Refs(r.Subnets.Named...)...)
	}
	if problem.LeavesPublic {
		fault.Severity, fault.Summary = check.Error, "The load balancer is meant to be internal, and is open to the internet."
		if r.Creates().Is(true) {
			fault.Summary = "The load balancer is meant to be internal, and will be open to the internet."
		}
	}
	return fault
}

func annotationRemedy(s *snapshot.Snapshot, r *lbowner.Request, problem annotations.Problem) check.Remedy {
	if r.Gateway != nil {
		return gatewayAnnotationRemedy(s, r, problem)
	}
	kind, _ := kindOf(r)
	if problem.IsOnBackend {
		kind = kube.Services
	}
	object := problem.Object
	var steps check.Remedy
	if problem.Flaw == annotations.Indented {
		steps.Add(
			check.Do("In " + object.From.String() + ", move the annotations block out of labels, to the same depth as labels."))
	}
	setting := problem.RightKey + "=" + problem.RightValue
	switch {
	case problem.RightPlace != "":
		return steps.Do("Remove " + problem.Key + ", and put its value in " + problem.RightPlace + ".")
	case problem.RightKey == "":
		return steps.Do(
			"Nothing makes " + ownerName(r) + " do this here. Remove " + problem.Key +
				", or use an owner and a type of load balancer that read it.",
		)
	case problem.RightValue == "":
		return steps.Do("Correct the value of " + problem.RightKey + " in " + problem.Subject.String() + ".")
	case redact.IsCut(problem.RightValue) && problem.Flaw != annotations.Indented:
		return steps.Do(
			"Give " + problem.Subject.String() + " the annotation " + problem.RightKey + ", with the value that " + problem.Key +
				" has now.",
		)
	// Neither of these two is a command to paste unread.
	case problem.Replaces && r.Owner == lbowner.Cloud:
		return steps.Do("Delete "+problem.Subject.String()+" and create it again with the annotation "+setting+
			", which gives it a new DNS name. "+
			"The cloud controller does not apply this to a load balancer that exists. Where the AWS Load Balancer Controller's webhook runs, that controller takes the new Service.").
			ManualIf(true, replaces)
	case problem.Replaces:
		return steps.Do("Set the annotation "+setting+" on "+problem.Subject.String()+
			". The controller then replaces the load balancer, which changes its DNS name and cuts its connections.").ManualIf(true, replaces)
	case problem.Flaw == annotations.Indented && problem.RightKey == problem.Key:
		return steps
	}
	return steps.Then(
		annotate(s, "Set the annotation that "+ownerName(r)+" reads:", kind, []*kube.Meta{object}, problem.RightKey,
			problem.RightValue),
	)
}

// gatewayAnnotationRemedy moves the annotation's value to the field that the controller reads.
func gatewayAnnotationRemedy(s *snapshot.Snapshot, r *lbowner.Request, problem annotations.Problem) check.Remedy {
	switch {
	case problem.Backend != nil:
		return balancers.ConfigureTargets(s, problem.Backend, "Set the target type for Service "+problem.Backend.ServiceKey+":",
			kube.TargetSettings.HasTargetType, balancers.Fields{"targetType": problem.RightValue})
	case problem.Name == "subnets":
		_, setBy := r.Config.Subnets()
		entries := xslices.Map(lbannotation.SplitList(problem.Value), func(name string) balancers.Fields {
			return balancers.Fields{"identifier": name}
		})
		return balancers.Configure(s, r, "Name the subnets in the Gateway's configuration:", setBy,
			balancers.Fields{"loadBalancerSubnets": entries})
	case problem.Replaces: // not a command to paste unread
		return check.Do("Set spec.scheme to "+problem.RightValue+" in the LoadBalancerConfiguration of "+problem.Subject.String()+
			". The controller then replaces the load balancer, which changes its DNS name and cuts its connections.").ManualIf(true, replaces)
	}
	_, setBy := r.Config.Scheme()
	return balancers.Configure(
		s,
		r,
		"Set the scheme in the Gateway's configuration:",
		setBy,
		balancers.Fields{"scheme": problem.RightValue},
	)
}
