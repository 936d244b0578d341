package karpenter

import (
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{kube.NodeClasses, kube.AutoNodeClasses, kube.NodePools, aws.SecurityGroups}

// An Obstacle is what keeps a NodePool from launching a node for a pod.
type Obstacle int

// The values of Obstacle.
const (
	None Obstacle = iota
	Unsuited
	ZoneExcluded
	NoSubnet
	NotWorking
	AtLimit
)

// An Answer is what one NodePool does for a demand.
type Answer struct {
	Obstacle Obstacle
	Reason   string
}

// Installed returns Karpenter's workload. In Auto Mode it runs unseen, and that does not count here.
func Installed(s *snapshot.Snapshot) fact.Fact[string] {
	return controllers.Of(s, kube.Karpenter)[0].Installed
}

// Unread returns what would show further NodePools, or nil.
var Unread = snapshot.Derive(func(s *snapshot.Snapshot) *fact.Gap {
	if Installed(s).IsAbsent() && !s.AutoMode {
		return nil
	}
	return kube.NodePools.Incomplete(s)
})

// Unlisted is Unread for a check that has the pools as its subjects. It asks first for what tells whether Karpenter runs.
func Unlisted(s *snapshot.Snapshot) *fact.Gap {
	gap := Unread(s)
	if gap == nil || gap.Tried || Installed(s).Gap() == nil {
		return gap
	}
	return Installed(s).Gap().For(Installed(s).Gap().Needs)
}

// Try says whether a pool will launch a node for a demand. EC2 is taken to offer a type that is large enough in every zone.
func Try(s *snapshot.Snapshot, pool *kube.NodePool, d *placement.Demand) fact.Fact[Answer] {
	refuse := func(obstacle Obstacle, reason string) fact.Fact[Answer] {
		return fact.Known(Answer{obstacle, reason}, pool.From)
	}
	if taint, kept := placement.Untolerated(d.Placement, pool.Taints); kept {
		return refuse(Unsuited, "it "+placement.Tainted(taint))
	}
	own, controller := ofPool(pool), controllers.Of(s, kube.Karpenter)[0]
	var key string
	possible := slices.DeleteFunc(alternatives(d, !controller.Version.AtLeast(1, 7)), func(r requirements) bool {
		key = conflict(own, r)
		return key != ""
	})
	allowed := xslices.Filter(d.Zones, func(zone string) bool { return own.admit(volumes.ZoneKey, zone) })
	switch {
	case len(possible) == 0 && (key != volumes.ZoneKey || !d.Zonal):
		return refuse(Unsuited, "it cannot give a node the label "+key+" that the pod asks for")
	case d.Zonal && len(allowed) == 0:
		return refuse(ZoneExcluded, "its requirements leave out "+prose.List(d.Zones))
	case len(possible) == 0:
		return refuse(Unsuited, "the pod and its volumes ask for different zones")
	}
	if answer := tryWorking(s, pool, controller); !isClear(answer) {
		return answer
	}
	if answer := trySubnets(s, pool, d, possible); !isClear(answer) {
		return answer
	}
	if resource := exhausted(pool, d.Requests); resource != "" {
		return refuse(AtLimit, "it has reached its limit on "+resource)
	}
	return fact.Known(Answer{Reason: "it can launch a node for the pod"}, pool.From)
}

// isClear reports whether an answer is known, and names no obstacle.
func isClear(found fact.Fact[Answer]) bool {
	answer, ok := found.Get()
	return ok && answer.Obstacle == None
}

func tryWorking(s *snapshot.Snapshot, pool *kube.NodePool, controller *controllers.Controller) fact.Fact[Answer] {
	broken := func(reason string, from fact.Origin) fact.Fact[Answer] {
		return fact.Known(Answer{NotWorking, reason}, from)
	}
	switch {
	case pool.Deleting:
		return broken("it is being deleted", pool.From)
	case pool.Unready != "":
		return broken("it is not ready: "+pool.Unready, pool.From)
	case pool.IsAutoMode():
		return fact.Known(Answer{}, pool.From)
	case controller.Installed.IsAbsent():
		return broken("Karpenter is not installed", controller.Installed.From())
	case controller.Idle:
		return broken("Karpenter has no ready pod", controller.Installed.From())
	}
	found := kube.NodeClasses.Get(s, pool.Class)
	if found.IsAbsent() {
		return broken("its EC2NodeClass "+pool.Class+" does not exist", found.From())
	}
	class, gap := found.Unpack()
	if gap := fact.FirstGap(controller.Installed.Gap(), gap); gap != nil {
		return fact.Unknown[Answer](gap)
	}
	groups := Groups(s, class)
	selection, gap := groups.Unpack()
	if gap != nil {
		return fact.Unknown[Answer](gap)
	}
	if len(selection.Picked) == 0 {
		return broken("its EC2NodeClass "+pool.Class+" selects no security group", groups.From())
	}
	return fact.Known(Answer{}, pool.From)
}

func trySubnets(s *snapshot.Snapshot, pool *kube.NodePool, d *placement.Demand, possible []requirements) fact.Fact[Answer] {
	subnets, gap := subnetsOf(s, pool)
	own := ofPool(pool)
	var zones []string
	for _, subnet := range subnets {
		zones = append(zones, subnet.Zone)
		for _, r := range possible {
			both := own.with(r[volumes.ZoneKey]...).with(r[volumes.ZoneIDKey]...)
			switch {
			case !d.Allows(subnet.Zone) || !both.admit(volumes.ZoneKey, subnet.Zone):
			case subnet.ZoneID == "" && len(both[volumes.ZoneIDKey]) > 0:
				gap = kube.NodeClasses.Need("the zone ids in the status of node class " + pool.Class)
			case both.admit(volumes.ZoneIDKey, subnet.ZoneID):
				return fact.Known(Answer{}, pool.From)
			}
		}
	}
	if gap != nil {
		return fact.Unknown[Answer](gap)
	}
	if slices.ContainsFunc(zones, d.Allows) {
		return fact.Known(Answer{Unsuited, "it has no subnet in a zone that both it and the pod allow"}, pool.From)
	}
	slices.Sort(zones)
	reason := "its node class " + pool.Class + " selects no subnet"
	if len(zones) > 0 {
		reason = "its node class " + pool.Class + " has subnets only in " + prose.List(slices.Compact(zones))
	}
	from := pool.From
	if class, ok := kube.NodeClasses.Find(s, pool.Class); ok && !pool.IsAutoMode() {
		from = Subnets(s, class).From()
	}
	return fact.Known(Answer{NoSubnet, reason}, from)
}

// subnetsOf returns where a pool can launch. With a gap there may be more.
func subnetsOf(s *snapshot.Snapshot, pool *kube.NodePool) (subnets []kube.Selected, gap *fact.Gap) {
	if pool.IsAutoMode() {
		return autoModeSubnets(s, pool)
	}
	class, _ := kube.NodeClasses.Find(s, pool.Class)
	selection, gap := Subnets(s, class).Unpack()
	for _, pick := range selection.Picked {
		subnets = append(subnets, pick.Selected)
	}
	return subnets, gap
}

// Where a NodeClass was not read, the built-in one uses the cluster's subnets, and of any other only its nodes tell.
func autoModeSubnets(s *snapshot.Snapshot, pool *kube.NodePool) (subnets []kube.Selected, gap *fact.Gap) {
	subnets = slices.Clone(zonesByPool(s)[pool.Name])
	if class, ok := kube.AutoNodeClasses.Find(s, pool.Class); ok && len(class.Selects().Or(kube.Selectors{}).SubnetTerms) > 0 {
		selection, gap := Subnets(s, class).Unpack()
		return append(subnets, xslices.Map(selection.Picked, func(pick Pick) kube.Selected { return pick.Selected })...), gap
	}
	eks, described := aws.EKS(s)
	if !described || pool.Class != kube.BuiltInClass || len(eks.Subnets) == 0 {
		return subnets, fact.NeedKubectl("the subnets of Auto Mode's NodeClass "+pool.Class, "get",
			"nodeclasses.eks.amazonaws.com", "-o", "yaml")
	}
	for _, id := range eks.Subnets {
		subnet, subnetGap := aws.Subnets.Require(s, id).Unpack()
		gap = fact.FirstGap(gap, subnetGap)
		if subnetGap == nil {
			subnets = append(subnets, kube.Selected{ID: id, Zone: subnet.Zone})
		}
	}
	return subnets, gap
}

var zonesByPool = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]kube.Selected {
	zones := map[string][]kube.Selected{}
	for _, node := range kube.Nodes.Seen(s) {
		pool, zone := PoolOf(node), kube.Selected{Zone: node.Zone(), ZoneID: node.Labels[volumes.ZoneIDKey]}
		zones[pool] = xslices.AppendNew(zones[pool], zone)
	}
	return zones
})

var poolsByClass = snapshot.Index(kube.NodePools.Seen, func(pool *kube.NodePool) subject.Ref {
	if pool.Deleting {
		return subject.Ref{}
	}
	return pool.KindOfClass().Ref(pool.Class)
})

// PoolsOf returns the NodePools that were read and use the class.
func PoolsOf(s *snapshot.Snapshot, class kube.SelectingClass) []*kube.NodePool {
	return poolsByClass(s, class.Subject())
}

// UnlistedAutoClasses returns what would show further NodeClasses of Auto Mode that a pool may use, or nil.
func UnlistedAutoClasses(s *snapshot.Snapshot) *fact.Gap {
	isUnread := func(pool *kube.NodePool) bool {
		return pool.IsAutoMode() && kube.AutoNodeClasses.Get(s, pool.Class).Gap() != nil
	}
	if kube.NodePools.Any(s, isUnread) || (s.AutoMode && kube.NodePools.Unlisted(s) != nil) {
		return kube.AutoNodeClasses.Incomplete(s)
	}
	return nil
}

// PoolOf returns the name of the NodePool that launched a node, or "".
func PoolOf(node *kube.Node) string { return node.Labels["karpenter.sh/nodepool"] }

// Room returns the CPU and memory that a pool's limits leave. Try compares a demand's with no others.
func Room(pool *kube.NodePool) kube.Resources {
	return kube.Resources{CPU: pool.Limits["cpu"] - pool.Used["cpu"], Memory: pool.Limits["memory"] - pool.Used["memory"]}
}

// exhausted returns the first resource of which a further node would take a pool past its limit, or "".
func exhausted(pool *kube.NodePool, requests kube.Resources) string {
	// Every node has some of these, whatever the pod asks for.
	least := map[string]int64{"cpu": max(requests.CPU, 1), "memory": max(requests.Memory, 1), "nodes": 1}
	maps.Copy(least, requests.Other)
	for name, limit := range xslices.InKeyOrder(pool.Limits) {
		if pool.Used[name]+least[name] > limit {
			return name
		}
	}
	return ""
}
