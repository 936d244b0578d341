package targets

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// PoolNeeds is what tells the targets of a load balancer too.
var PoolNeeds = snapshot.Inputs{Needs, lbowner.Needs, aws.TargetHealth, aws.InstanceHealth}

// A Pool is a set of targets in use: a target group of a load balancer, or a classic load balancer.
type Pool struct {
	Balancer *aws.Balancer
	Group    *aws.TargetGroup // nil for a classic load balancer
	// Backend is the Service port that it is for, or nil if that cannot be told.
	Backend *lbowner.Backend

	Type        inet.TargetType
	HealthCheck aws.HealthCheck
	// Registered leaves out draining targets.
	Registered fact.Fact[[]aws.Target]
	// Health is Registered with the targets' states, which a classic load balancer's own reply lacks.
	Health fact.Fact[[]aws.Target]
}

// IsOutdated reports whether a change moves the ports of the pool's targets or its health check, so that what was seen of
// them says nothing of what will be.
func (p *Pool) IsOutdated(s *snapshot.Snapshot) bool {
	if p.Backend == nil || s.Before == nil {
		return false
	}
	service, exists := p.Backend.Service.Get()
	was, existed := kube.Services.Find(s.Before, p.Backend.ServiceKey)
	if !exists || !existed {
		return false
	}
	if in := p.Backend.Ingress; in != nil {
		old, existed := kube.Ingresses.Find(s.Before, in.Key())
		if existed && !maps.Equal(checkSettings(&in.Meta), checkSettings(&old.Meta)) {
			return true
		}
	}
	if p.Backend.Route != nil && isReconfigured(s, p.Backend) {
		return true
	}
	// Where the Gateway or the route was not read, only the binding is left, and any configuration may be its.
	if p.Backend.Route == nil && p.Backend.Binding != nil && lbowner.IsMadeForGateway(p.Backend.Binding) &&
		changesTargetConfigs(s) {
		return true
	}
	return !slices.Equal(service.Ports, was.Ports) || !maps.Equal(checkSettings(&service.Meta), checkSettings(&was.Meta)) ||
		slices.ContainsFunc(kube.RolloutsBehind(s, service), func(r *kube.Rollout) bool { return r.MovesPorts })
}

var changesTargetConfigs = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	return kube.TargetConfigs.Any(s, (*kube.TargetConfig).IsProposed) ||
		kube.BalancerConfigs.Any(s, (*kube.BalancerConfig).IsProposed)
})

// isReconfigured reports whether a change gives the target group of a route another type or health check.
func isReconfigured(s *snapshot.Snapshot, b *lbowner.Backend) bool {
	was := routeBackends(s.Before)[b.ResourceID()]
	if was == nil {
		return false
	}
	if fact.FirstGap(HealthCheckOf(was).Gap(), HealthCheckOf(b).Gap()) != nil && changesTargetConfigs(s) {
		return true
	}
	return was.TargetType.Or("") != b.TargetType.Or("") ||
		HealthCheckOf(was).Or(aws.HealthCheck{}) != HealthCheckOf(b).Or(aws.HealthCheck{})
}

var routeBackends = snapshot.Derive(func(s *snapshot.Snapshot) map[string]*lbowner.Backend {
	byID := map[string]*lbowner.Backend{}
	for _, r := range lbowner.Requests(s) {
		for _, b := range r.Backends {
			if b.Route != nil {
				byID[b.ResourceID()] = b
			}
		}
	}
	return byID
})

// ChangesPods reports whether a change gives the pool's Service other pods, so that the registered ones will not stay.
func (p *Pool) ChangesPods(s *snapshot.Snapshot) bool {
	if p.Backend == nil || s.Before == nil || p.Type != inet.IPTargets {
		return false
	}
	service, exists := p.Backend.Service.Get()
	was, existed := kube.Services.Find(s.Before, p.Backend.ServiceKey)
	if !exists || !existed {
		return false
	}
	return !maps.Equal(service.Selector, was.Selector) ||
		slices.ContainsFunc(kube.RolloutsBehind(s, service), func(r *kube.Rollout) bool {
			return r.Template == nil || r.IsUnplaced || len(xslices.Without(r.Labels, service.Selects)) > 0
		})
}

// checkSettings returns an object's annotations on the health check.
func checkSettings(object *kube.Meta) map[string]string {
	settings := maps.Clone(object.Annotations)
	maps.DeleteFunc(settings, func(key, _ string) bool {
		return !strings.Contains(key, "healthcheck-") && !strings.HasSuffix(key, "success-codes")
	})
	return settings
}

// Name returns the pool as a sentence names it.
func (p *Pool) Name() string {
	if p.Group == nil {
		return "load balancer " + p.Balancer.Name
	}
	return "target group " + p.Group.Name
}

// From returns where the pool was read.
func (p *Pool) From() fact.Origin {
	if p.Group == nil {
		return p.Balancer.From
	}
	return p.Group.From
}

// Pools are those of one load balancer.
type Pools struct {
	All []*Pool
	// Gap is set if there may be more.
	Gap *fact.Gap
}

// PoolsOf returns the pools of a request's load balancer, if it has one.
var PoolsOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, r *lbowner.Request) Pools {
	balancer, ok := r.Existing.Get()
	switch {
	case !ok:
		return Pools{Gap: r.Existing.Gap()}
	case balancer.Type == aws.Classic:
		return Pools{All: []*Pool{classicPool(s, r, balancer)}}
	}
	var pools []*Pool
	groups := aws.TargetGroupsFor(s, balancer.ID)
	for _, group := range groups {
		p := &Pool{
			Balancer:    balancer,
			Group:       group,
			Type:        group.Type,
			HealthCheck: group.HealthCheck,
			Backend:     backendOf(s, r, group, len(groups)),
		}
		// A shared load balancer may also serve things that are not the cluster's.
		isOurs := p.Backend != nil || (r.Owner != lbowner.Outside && isMadeByController(s, group))
		if isOurs && (group.Type == inet.InstanceTargets || group.Type == inet.IPTargets) {
			p.Health = health(s, aws.TargetHealth, group.ID)
			p.Registered = p.Health
			pools = append(pools, p)
		}
	}
	// People save target groups load balancer by load balancer, so a list may lack those that a backend must have.
	lacksGroup := func(b *lbowner.Backend) bool {
		if b.Binding != nil {
			return aws.TargetGroups.Require(s, b.Binding.TargetGroup).Gap() != nil
		}
		return len(groups) == 0 && !b.Service.IsAbsent()
	}
	switch isLacking := slices.ContainsFunc(r.Backends, lacksGroup); {
	case isLacking && aws.TargetGroups.All(s).From().Live:
		return Pools{pools, fact.Need("target groups that "+balancer.Name+" has yet to get", "check again once they are made")}
	case isLacking || (len(groups) == 0 && r.Gap != nil):
		return Pools{pools, aws.TargetGroups.GapForMore(s)}
	}
	return Pools{pools, aws.TargetGroups.Incomplete(s)}
})

func classicPool(s *snapshot.Snapshot, r *lbowner.Request, balancer *aws.Balancer) *Pool {
	p := &Pool{Balancer: balancer, Type: inet.InstanceTargets, HealthCheck: balancer.HealthCheck}
	if len(r.Backends) > 0 {
		p.Backend = r.Backends[0] // the health check is on the first port
	}
	registered := make([]aws.Target, len(balancer.Instances))
	for i, id := range balancer.Instances {
		registered[i].ID = id
	}
	p.Registered = fact.Known(registered, balancer.From)
	p.Health = p.Registered
	if len(registered) > 0 {
		p.Health = health(s, aws.InstanceHealth, balancer.ID)
	}
	return p
}

func health(s *snapshot.Snapshot, kind *snapshot.KindOf[*aws.Health], id string) fact.Fact[[]aws.Target] {
	return fact.Map(kind.Require(s, id), func(reply *aws.Health) []aws.Target {
		return xslices.Filter(reply.Targets, func(t aws.Target) bool { return t.State != aws.Draining })
	})
}

// resourceTag returns the tag in which a controller says what a target group is for.
func resourceTag(s *snapshot.Snapshot, group *aws.TargetGroup) string {
	tags := aws.TagsOf(s, group.ID)
	return cmp.Or(tags["service.k8s.aws/resource"], tags["ingress.k8s.aws/resource"],
		tags["service.eks.amazonaws.com/resource"], tags["ingress.eks.amazonaws.com/resource"],
		tags["gateway.k8s.aws.alb/resource"], tags["gateway.k8s.aws.nlb/resource"])
}

func isMadeByController(s *snapshot.Snapshot, group *aws.TargetGroup) bool {
	return resourceTag(s, group) != "" || strings.HasPrefix(group.Name, "k8s-")
}

func backendOf(s *snapshot.Snapshot, r *lbowner.Request, group *aws.TargetGroup, groups int) *lbowner.Backend {
	tag := resourceTag(s, group)
	for _, matches := range []func(*lbowner.Backend) bool{
		func(b *lbowner.Backend) bool { return b.Binding != nil && b.Binding.TargetGroup == group.ID },
		func(b *lbowner.Backend) bool { return tag != "" && tag == b.ResourceID() },
		func(b *lbowner.Backend) bool {
			if r.Service == nil || !b.Service.Is(r.Service) {
				return false
			}
			port, _ := r.Service.Port(b.Port)
			return port.NodePort == group.Port || port.Target.IntVal == group.Port
		},
		func(b *lbowner.Backend) bool {
			return r.Service != nil || (tag == "" && groups == 1 && len(r.Backends) == 1 && b.Binding == nil)
		},
	} {
		if i := slices.IndexFunc(r.Backends, matches); i >= 0 {
			return r.Backends[i]
		}
	}
	return nil
}

// BackendGap returns what would tell which Service a pool without a backend is for.
func BackendGap(s *snapshot.Snapshot, r *lbowner.Request) *fact.Gap {
	return fact.FirstGap(r.Gap, kube.Bindings.Incomplete(s), aws.BalancerTags.GapForMore(s))
}
