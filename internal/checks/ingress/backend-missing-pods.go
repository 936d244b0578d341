package ingress

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/backends"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// judgePods is for a Service's port to which something sends requests from outside.
func judgePods(s *snapshot.Snapshot, service *kube.Service, port kube.ServicePort) check.Verdict {
	if len(service.Selector) == 0 {
		return judgeOwnEndpoints(s, service)
	}
	selection := backends.SelectionOf(s, service)
	if len(selection.Sources) == 0 {
		return check.Fail(selectsNothing(service, selection)).Unless(selection.Gap)
	}
	if has := backends.HasPort(s, service, port); !has.Is(false) {
		return check.OK().Unless(has.Gap())
	}
	source, name := selection.Sources[0], port.Target.StrVal
	return check.Fail(check.Fault{
		Cause:   "target port " + service.Key() + " " + name,
		Summary: "Requests fail: the Service " + service.Key() + " leads to a port named " + name + ", which its pods do not have.",
		Evidence: fact.EvidenceList{
			fact.Shows(fmt.Sprintf("targetPort of port %d of Service %s", port.Port, service.Key()), name, service.From),
			fact.Shows("named ports of "+source.Ref.String(), prose.Commas(source.Ports), source.From).About(source.Ref),
		},
		Why:    "A pod that declares no port of that name gets no endpoint, however Ready it is.",
		Remedy: check.Do("Name the container's port " + name + ", or set the Service's targetPort to its name or its number."),
	})
}

func selectsNothing(service *kube.Service, selection backends.Selection) check.Fault {
	fault := check.Fault{
		Cause:   "selector " + service.Key(),
		Summary: "Requests fail: the Service " + service.Key() + " selects no pod, and no workload would make one that it does.",
		Evidence: fact.EvidenceList{
			fact.Shows("selector of Service "+service.Key(), labels.Set(service.Selector).String(), service.From),
			fact.ShowsAbsence("pods and workloads with those labels", "none", selection.List),
		},
		Why:    "A Service takes only the pods of its own namespace that have every label of its selector.",
		Remedy: check.Do("Deploy the workload in " + service.Namespace + ", or correct the selector."),
	}
	if near := selection.Nearest; near != nil {
		own := labels.Set(near.Labels).String()
		fault.Evidence.Add(fact.Shows("labels of the pods of "+near.Ref.String(), own, near.From).About(near.Ref))
		fault.Remedy = check.Do("If " + near.Ref.String() + " is meant, give the selector in " + service.From.String() +
			" only labels that its pods have: " + own + ".")
	}
	return fault
}

// judgeOwnEndpoints is for a Service without a selector, whose endpoints a person or a controller writes.
func judgeOwnEndpoints(s *snapshot.Snapshot, service *kube.Service) check.Verdict {
	has := targets.HasEndpoints(s, service)
	isYoung := s.Clock.IsYoung(service.Created)
	switch gap := fact.FirstGap(service.MalformedGap(service.Subject()), has.Gap()); {
	case has.Is(true):
		return check.OK()
	case gap != nil:
		return check.Unknown(gap)
	case !service.Exists() || !isYoung.Is(false):
		return check.Unknown(fact.Need("the endpoints of "+service.Subject().String()+", which has no selector",
			"check again once they are written"))
	}
	return check.Fail(check.Fault{
		Cause:   "selector " + service.Key(),
		Summary: "Requests fail: the Service " + service.Key() + " has neither a selector nor endpoints.",
		Evidence: fact.EvidenceList{
			fact.Shows("selector of Service "+service.Key(), "none", service.From),
			fact.ShowsAbsence("its endpoints", "none", has.From()),
		},
		Why: "Kubernetes writes endpoints only for a Service that has a selector.",
		Remedy: check.Do(
			"Give the Service a selector, or an EndpointSlice with the label kubernetes.io/service-name=" + service.Name + ".",
		),
	})
}
