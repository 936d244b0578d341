package loadbalancer

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hairpins"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var hairpin = &check.Check{
	Name:       "lb-hairpin",
	Title:      "A workload calls an internal NLB that can hand the call back to its own node, where it times out",
	Severity:   check.Warning,
	Needs:      snapshot.Inputs{hairpins.Needs},
	Hops:       hop.Hairpin,
	AffectedBy: []edit.Kind{edit.Annotation},
	ByHand:     "the targets may rely on their clients' addresses",
	Lines: check.Explains("NLB hairpinning: connections from a target to its own load balancer time out",
		`(?i)hairpin`, `(?i)NAT loopback`),
	Terraform: check.InTerraform("set preserve_client_ip = false.", "aws_lb_target_group"),
	Run:       check.Each(balancers.BoundRequests, judgeHairpins),
}

func judgeHairpins(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
	if isProne, gap := hairpins.IsProne(r).Unpack(); !isProne {
		return check.Unknown(gap)
	}
	return check.ForEach(r.Backends, func(b *lbowner.Backend) check.Verdict {
		return judgeHairpin(s, b).About(subjectsOfBackend(b)...)
	})
}

func subjectsOfBackend(b *lbowner.Backend) subject.Refs {
	return subject.Sorted(subject.List(b.Subject, kube.Services.Ref(b.ServiceKey)))
}

const hairpinWhy = "The target sees the caller's own address, so on the caller's node its reply goes straight back, and not " +
	"through the load balancer. The caller drops a reply from an address that it did not dial."

func judgeHairpin(s *snapshot.Snapshot, b *lbowner.Backend) check.Verdict {
	keeps, gap := targets.KeepsClients(s, b).Unpack()
	if !keeps.IsOn {
		return check.OK().Unless(gap)
	}
	callers := hairpins.CallersOf(s, b.Request)
	known := xslices.Filter(callers.All, func(c hairpins.Caller) bool { return c.Reaches(b) })
	remedy := hairpinRemedy(s, b, keeps)
	if len(callers.All) == 0 {
		return check.Fail(check.Fault{
			Cause: "uncalled " + b.ServiceKey, Severity: check.Note, Evidence: keeps.Evidence, Why: hairpinWhy, Remedy: remedy,
			Summary: "Calls from inside the cluster to the internal load balancer of " + b.ServiceKey +
				" would time out now and then. No workload is known to make any.",
		}).Unless(callers.Gap)
	}
	verdict := check.All(check.OK(), check.Unknown(callers.Gap))
	for _, caller := range known {
		met := caller.Meets(s, b)
		verdict.Add(check.Unknown(met.Gap()))
		if where, meets := met.Get(); meets {
			verdict.Add(check.Fail(check.Fault{
				Cause: b.ServiceKey, Subjects: append(subjectsOfBackend(b), caller.Subject),
				Examples: fact.EvidenceList{caller.Setting, where}, Evidence: keeps.Evidence, Why: hairpinWhy, Remedy: remedy,
				Summary: "Calls from inside the cluster to the internal load balancer of " + b.ServiceKey +
					" time out whenever it hands them back to the caller's own node.",
			}))
		}
	}
	return verdict
}

func hairpinRemedy(s *snapshot.Snapshot, b *lbowner.Backend, keeps targets.Attribute) check.Remedy {
	byName := "the Service by its name in the cluster, which never reaches the load balancer"
	if service, ok := b.Service.Get(); ok {
		byName = service.Name + "." + service.Namespace + ".svc, which never reaches the load balancer"
	}
	if keeps.IsForced {
		return check.Do("With UDP, " + aws.PreserveClientIP + " cannot be switched off. Have the callers use " + byName + ".")
	}
	return setAttribute(s, b, aws.PreserveClientIP, keeps, "Switch "+aws.PreserveClientIP+" off").
		Beware("The targets then see the load balancer's addresses. Their security groups and policies have to admit those.").
		Do("Or have the callers use " + byName + ".")
}
