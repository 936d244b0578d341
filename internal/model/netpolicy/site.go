package netpolicy

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/fargate"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A site is the enforcers of some nodes. Nodes that have the same ones share a site.
type site struct {
	// enforcers leaves out those that are known not to run.
	enforcers []*enforcer
	// dormant is one that is there and switched off, or nil.
	dormant *enforcer
	// idle says why there is none.
	idle  fact.Evidence
	nodes []*kube.Node
}

func siteWith(all []*enforcer) *site {
	at := &site{idle: fact.Shows(enforcerFact, "none, so they refuse nothing", fact.Origin{})}
	for _, e := range all {
		if at.idle.From.Source == "" {
			at.idle.From = e.runs.From()
		}
		if !e.runs.Is(false) {
			at.enforcers = append(at.enforcers, e)
		} else if e.isPresent {
			at.dormant = e
		}
	}
	return at
}

// doubted returns a site whose enforcers may or may not be the pod's.
func doubted(all []*enforcer, gap *fact.Gap) *site {
	return siteWith(xslices.Map(all, func(e *enforcer) *enforcer {
		doubtful := *e
		doubtful.runs = fact.And(e.runs, fact.Unknown[bool](gap))
		return &doubtful
	}))
}

func exempt(where string, from fact.Origin) *site {
	return &site{idle: fact.Shows(enforcerFact, "none on "+where+", so they refuse nothing", from)}
}

var onFargate = exempt("Fargate", fact.Origin{Source: "EKS"})

// siteKey tells nodes apart. sets has a bit for each installed enforcer that is on the node.
type siteKey struct {
	isWindows, isAuto bool
	class             *kube.AutoNodeClass
	sets              uint64
}

type siteIndex struct {
	byNode map[string]*site
	// all leaves out Fargate.
	all []*site
}

var sites = snapshot.Derive(func(s *snapshot.Snapshot) siteIndex {
	index, byKey := siteIndex{byNode: map[string]*site{}}, map[siteKey]*site{}
	for _, node := range kube.Nodes.Seen(s) {
		key := siteKey{isWindows: node.IsWindows(), isAuto: node.ComputeType() == "auto"}
		if node.ComputeType() == "fargate" {
			index.byNode[node.Name] = onFargate
			continue
		}
		var here []*enforcer
		for i, e := range installed(s) {
			if e.set == nil || placement.RunsOn(e.set, node) {
				here, key.sets = append(here, e), key.sets|1<<(i%64)
			}
		}
		if key.isAuto {
			key.class = kube.AutoClassOf(s, node).Or(nil)
		}
		if byKey[key] == nil {
			byKey[key] = newSite(s, node, here)
			index.all = append(index.all, byKey[key])
		}
		index.byNode[node.Name] = byKey[key]
		byKey[key].nodes = append(byKey[key].nodes, node)
	}
	return index
})

func newSite(s *snapshot.Snapshot, node *kube.Node, here []*enforcer) *site {
	switch {
	case node.ComputeType() == "auto": // it runs no other plugin
		return siteWith([]*enforcer{autoMode(s, kube.AutoClassOf(s, node))})
	case !node.IsWindows():
		return siteWith(here)
	}
	mayBeThere := func(e *enforcer) bool {
		return !e.runs.Is(false) && (e.software == kube.Calico || e.software == kube.OtherCNI)
	}
	if others := xslices.Filter(installed(s), mayBeThere); others != nil {
		return doubted(others, unmodelled("the network plugin of Windows nodes"))
	}
	return exempt("Windows", node.From)
}

// unreadSite is that of a node which was not read. It may be one of Windows or of Auto Mode.
var unreadSite = snapshot.Derive(func(s *snapshot.Snapshot) *site {
	all, gap := installed(s), kube.Nodes.GapForMore(s)
	if controllers.MayBeEKS(s) {
		all = append(slices.Clip(all), autoMode(s, fact.Unknown[*kube.AutoNodeClass](gap)))
	}
	return doubted(all, gap)
})

// siteOf returns where a pod runs, or will.
func siteOf(s *snapshot.Snapshot, pod *kube.Pod) *site {
	if at := sites(s).byNode[pod.Node]; at != nil {
		return at
	}
	switch {
	case placement.IsOnFargate(pod):
		return onFargate
	case pod.Node != "" || kube.Nodes.Unlisted(s) != nil:
		return unreadSite(s)
	case pod.IsOfDaemonSet():
		return siteFor(s, pod.Placement)
	}
	profile := fargate.Selecting(s, fargate.Pod{Namespace: pod.Namespace, Labels: pod.Labels})
	hosting := pod.Hosting.Fact(pod.From).Or(nil)
	switch {
	case hosting != nil && hosting.OnEC2:
	case profile.IsKnown():
		return onFargate
	case profile.Gap() != nil && usesFargate(s):
		return perhapsOnFargate(s, siteFor(s, pod.Placement))
	}
	return siteFor(s, pod.Placement)
}

var usesFargate = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	return kube.Nodes.Any(s, func(node *kube.Node) bool { return node.ComputeType() == "fargate" })
})

var perhapsOnFargate = snapshot.DeriveBy(func(s *snapshot.Snapshot, otherwise *site) *site {
	return doubted(otherwise.enforcers, fact.FirstGap(fargate.Unlisted(s), fargate.Undescribed))
})

// siteFor returns where a pod without a node may run. The placement may be nil.
var siteFor = snapshot.DeriveBy(func(s *snapshot.Snapshot, p *kube.Placement) *site {
	possible := sites(s).all
	narrow := func(test func(*kube.Node) bool) {
		if len(possible) < 2 {
			return
		}
		if left := xslices.Filter(possible, func(at *site) bool { return slices.ContainsFunc(at.nodes, test) }); left != nil {
			possible = left
		}
	}
	if p != nil {
		narrow(func(node *kube.Node) bool { return placement.RunsOn(&kube.Workload{Placement: *p}, node) })
	}
	narrow(func(node *kube.Node) bool { return !node.IsWindows() }) // a pod for Windows has to ask for it
	switch len(possible) {
	case 0:
		return anyNewNode(s)
	case 1:
		return possible[0]
	}
	mixed := &site{idle: possible[0].idle, dormant: possible[0].dormant}
	for _, e := range xslices.Distinct(xslices.FlatMap(possible, func(at *site) []*enforcer { return at.enforcers })) {
		if slices.ContainsFunc(possible, func(at *site) bool { return !slices.Contains(at.enforcers, e) }) {
			e = doubted([]*enforcer{e}, unplaced).enforcers[0]
		}
		mixed.enforcers = append(mixed.enforcers, e)
	}
	return mixed
})

var unplaced = fact.Need("the node of a pod that is yet to be placed, since the nodes differ in what enforces NetworkPolicies",
	"check again once it runs")

// anyNewNode is for a cluster that has none yet.
var anyNewNode = snapshot.Derive(func(s *snapshot.Snapshot) *site {
	if controllers.HasAutoMode(s).Is(true) {
		return unreadSite(s)
	}
	return siteWith(installed(s))
})
