package keys

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/calls"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// actorsOf returns those of a controller. There are none if it is known not to run.
var actorsOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, software kube.Software) []*access.Actor {
	actors, gap := calls.ActorsOf(s, software)
	controller := controllers.Of(s, software)[0]
	if len(actors) == 0 && !controller.Installed.IsAbsent() && !controller.Idle {
		gap = fact.FirstGap(controller.Installed.Gap(), kube.Deployments.Incomplete(s),
			fact.Need("the role of the "+controller.Name+", whose controller was not seen", "add its Deployment and its pods"))
	}
	if gap != nil {
		return []*access.Actor{{Gap: gap}}
	}
	return actors
})
