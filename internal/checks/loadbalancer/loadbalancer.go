// Package loadbalancer holds the checks on Services' and Ingresses' load balancers.
package loadbalancer

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const topic = "loadbalancer"

// Checks lists the topic's checks.
var Checks = []*check.Check{
	zoneMissing,
	subnetDiscovery,
	publicInPrivateSubnet,
	internalInPublicSubnet,
	annotationIgnored,
	unowned,
	noTargets,
	targetTypeMismatch,
	healthCheckMismatch,
	clusterTagAmbiguous,
	sharedSubnetDeletable,
}

// What the models read, for the checks to declare.
var (
	ownerNeeds = []*snapshot.Kind{
		snapshot.ServerVersions, snapshot.DaemonSets, snapshot.MutatingWebhooks, snapshot.Ingresses, snapshot.IngressClasses,
		snapshot.IngressClassParams, snapshot.AutoModeParams, snapshot.Bindings, snapshot.TargetGroups,
	}
	subnetNeeds   = []*snapshot.Kind{snapshot.RouteTables, snapshot.Zones}
	endpointNeeds = []*snapshot.Kind{snapshot.EndpointSlices, snapshot.Endpoints}
)

// requests returns the selected requests for load balancers of AWS's, and declares the lists that they come from.
func requests(p *check.Pass) []*lbowner.Request {
	s := p.Snapshot
	if gap := s.Services.Unlisted(); len(s.Services.Seen()) > 0 {
		p.DrawsOn(gap)
	} else {
		p.Lacks(nil, gap) // load balancers' tags stand in for some Services, and never for all
	}
	if controller := controllers.LoadBalancer(s)[0]; !controller.Installed.IsAbsent() || controllers.HasAutoMode(s).Value() {
		p.DrawsOn(s.Ingresses.Unlisted())
		if lbowner.HasUnattributedALB(s) {
			p.Lacks(nil, s.Ingresses.Unlisted())
		}
	}
	return slices.DeleteFunc(slices.Clone(lbowner.Requests(s)), func(r *lbowner.Request) bool {
		return !r.IsAWS() || !p.Selects(r.Subjects...)
	})
}

// boundRequests is requests for the checks that also judge load balancers made elsewhere, which only bindings show.
func boundRequests(p *check.Pass) []*lbowner.Request {
	if !controllers.LoadBalancer(p.Snapshot)[0].Installed.IsAbsent() {
		p.DrawsOn(p.Snapshot.Bindings.Unlisted())
	}
	return requests(p)
}

// ownerName returns the owner as a sentence names it.
func ownerName(r *lbowner.Request) string {
	if r.Owner == lbowner.AutoMode {
		return r.Controller.Name
	}
	return "the " + r.Controller.Name
}

// ownerEvidence shows whose rules were applied, if there is a release to name.
func ownerEvidence(r *lbowner.Request) []fact.Evidence {
	if r.Owner == lbowner.Undecided || r.Owner == lbowner.Outside || r.Controller.VersionFrom.Source == "" {
		return nil
	}
	return []fact.Evidence{r.Controller.Evidence()}
}

// said returns what a controller logged or reported on a topic about the subjects. It takes the
// first such line: each retry may name another instance, and the report should not change with it.
func said(s *snapshot.Snapshot, subjects []string, topics ...snapshot.Topic) []fact.Evidence {
	var first *snapshot.Line
	for _, subject := range subjects {
		for _, line := range s.LinesAbout(subject) {
			if slices.Contains(topics, line.Topic) && (first == nil || line.First.Before(first.First)) {
				first = line
			}
		}
	}
	if first == nil {
		return nil
	}
	return []fact.Evidence{quote(first)}
}

func quote(line *snapshot.Line) fact.Evidence {
	return fact.Shows("the controller said", line.Text, line.From)
}
