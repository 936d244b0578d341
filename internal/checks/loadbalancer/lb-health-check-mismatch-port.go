package loadbalancer

import (
	"cmp"
	"fmt"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func checkHealth(p *check.Pass) check.Verdict {
	verdict := balancers.EachPool(judgeHealth)(p)
	// A check that the controller refuses never reaches AWS, so no target group shows it.
	for _, r := range balancers.Requests(p).All {
		for _, b := range r.Backends {
			port, isUnusable := targets.UnusablePortOf(b)
			if isUnusable && p.Selects(b.Subject) && len(b.Service.Or(nil).Malformed) == 0 {
				verdict.Add(check.Fail(unusablePortFault(b, port)).About(b.Subject))
			}
		}
	}
	return verdict
}

func unusablePortFault(b *lbowner.Backend, port targets.UnusablePort) check.Fault {
	service := b.Service.Or(nil)
	ports := xslices.Map(service.Ports, func(p kube.ServicePort) string {
		return fmt.Sprintf("%s to %s", cmp.Or(p.Name, fmt.Sprint(p.Port)), p.Target.String())
	})
	fault := check.Fault{
		Cause:    "port " + b.ServiceKey + " " + port.Name,
		Subjects: subject.List(b.Subject),
		Summary:  "The load balancer is not made or changed: the controller finds no port for the health check of " + b.ServiceKey + ".",
		Evidence: fact.EvidenceList{
			fact.Shows("health check port for "+b.Subject.String(), cmp.Or(port.Name, "not set"), port.From),
			fact.Shows(
				"Service "+b.ServiceKey,
				"type "+cmp.Or(service.Type, "ClusterIP")+", with "+prose.List(ports),
				service.From,
			),
		},
		Why:    port.Why,
		Remedy: check.Do("Give the health check's port as a number, or as traffic-port."),
	}
	if port.Name == "" {
		fault.Remedy = check.Do("Give the Service externalTrafficPolicy: Cluster, or use IP targets.")
	}
	return fault
}
