package karpenter

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// typePrefix begins the labels that describe an instance type. Those of Auto Mode begin with autoTypePrefix.
const (
	typePrefix     = "karpenter.k8s.aws/instance-"
	autoTypePrefix = "eks.amazonaws.com/instance-"
)

var typeName = regexp.MustCompile(`^(([a-z]+)(?:-\d+tb)?(\d+)[\w-]*)\.([\w-]+)$`)

// labelsOf returns those that Karpenter gives a node of a type, as far as its description tells.
func labelsOf(t *aws.InstanceType) map[string]string {
	labels := map[string]string{corev1.LabelInstanceTypeStable: t.ID, corev1.LabelArchStable: t.Architecture}
	own := map[string]string{"cpu": fmt.Sprint(t.CPUs), "memory": fmt.Sprint(t.MemoryMiB), "hypervisor": "nitro"}
	if parts := typeName.FindStringSubmatch(t.ID); parts != nil {
		own["family"], own["category"], own["generation"], own["size"] = parts[1], parts[2], parts[3], parts[4]
	}
	if t.Xen {
		own["hypervisor"] = "xen"
	}
	if t.GPUs > 0 {
		own["gpu-count"] = fmt.Sprint(t.GPUs)
	}
	for name, value := range own {
		labels[typePrefix+name], labels[autoTypePrefix+name] = value, value
	}
	return labels
}

func isOfType(key string) bool {
	return key == corev1.LabelInstanceTypeStable || key == corev1.LabelArchStable || strings.HasPrefix(key, typePrefix) ||
		strings.HasPrefix(key, autoTypePrefix)
}

// admitsType reports whether a type meets the requirements, and whether that is certain. A node of the type tells the rest
// of its labels.
func (r requirements) admitsType(s *snapshot.Snapshot, t *aws.InstanceType) (admits, isCertain bool) {
	labels := labelsOf(t)
	sample, hasSample := xslices.First(nodesByType(s, t.ID))
	isCertain = true
	for key := range r {
		value := labels[key]
		if value == "" && hasSample {
			value = sample.Labels[key]
		}
		switch {
		case !isOfType(key):
		case value != "" && !r.admit(key, value):
			return false, true
		case value == "" && r.needs(key):
			isCertain = false
		}
	}
	return true, isCertain
}

var nodesByType = snapshot.Index(kube.Nodes.Seen, func(n *kube.Node) string {
	if PoolOf(n) == "" || n.Allocatable.Pods == 0 {
		return ""
	}
	return n.Labels[corev1.LabelInstanceTypeStable]
})

// capacityOf returns what a node of the type counts toward its pool's limits.
func capacityOf(t *aws.InstanceType) map[string]int64 {
	const percentLeft = 92.5 // VM_MEMORY_OVERHEAD_PERCENT
	return map[string]int64{
		"cpu": t.CPUs * 1000, "memory": int64(float64(t.MemoryMiB)*percentLeft/100) << 20, "nodes": 1, "nvidia.com/gpu": t.GPUs,
	}
}

// allocatableOf mirrors the overhead in pkg/providers/instancetype, unless a node of the type shows the real thing.
func allocatableOf(s *snapshot.Snapshot, t *aws.InstanceType) kube.Resources {
	if sample, ok := xslices.First(nodesByType(s, t.ID)); ok {
		return sample.Allocatable
	}
	capacity, pods := capacityOf(t), placement.DefaultMaxPods(t)
	reserved := placement.Reserved(t, pods)
	return kube.Resources{
		CPU: capacity["cpu"] - reserved.CPU, Memory: capacity["memory"] - reserved.Memory, Pods: pods,
		Other: map[string]int64{"nvidia.com/gpu": t.GPUs},
	}
}

// Mismatch returns the constraint for which a pool launches no node for a demand, whatever state it is in. It is absent if a
// described type fits. Where the pool leaves its types open, one that was not described may fit, so it is then unknown.
func Mismatch(s *snapshot.Snapshot, pool *kube.NodePool, d *placement.Demand) fact.Fact[*placement.Mismatch] {
	own, key := ofPool(pool), ""
	possible := slices.DeleteFunc(alternatives(d, false), func(r requirements) bool {
		key = conflict(own, r)
		return key != ""
	})
	if len(possible) == 0 {
		has := cmp.Or(placement.RequirementsText(own[key]), "no label "+key)
		return fact.Of(
			&placement.Mismatch{Stage: placement.ByLabel, Key: key, Asks: placement.SelectorText(d.Placement), Has: has},
		)
	}
	if mismatch := d.TaintMismatch(pool.Taints); mismatch != nil {
		return fact.Of(mismatch)
	}
	var found fact.Fact[*placement.Mismatch]
	for i, r := range possible {
		next := tryTypes(s, pool, d, own.with(slices.Concat(slices.Collect(maps.Values(r))...)...))
		if next.IsAbsent() {
			return next
		}
		if i == 0 || !next.IsKnown() {
			found = next
		}
	}
	if name := exhausted(pool, d.Requests); name != "" && !found.IsKnown() {
		return fact.Of(atLimit(pool, name, max(d.Requests.Of(name), 0)))
	}
	return found
}

func atLimit(pool *kube.NodePool, name string, asked int64) *placement.Mismatch {
	asks := "one more node"
	if asked > 0 && name != "nodes" {
		asks += ", with " + placement.Amount(name, asked)
	}
	return &placement.Mismatch{
		Stage: placement.ByLimit, Key: name, Asks: asks,
		Has: fmt.Sprintf("a limit of %s, of which its nodes have %s",
			placement.Amount(name, pool.Limits[name]), placement.Quantity(name, pool.Used[name])),
	}
}

// tryTypes returns the mismatch of the type that gets furthest.
func tryTypes(s *snapshot.Snapshot, pool *kube.NodePool, d *placement.Demand, both requirements) fact.Fact[*placement.Mismatch] {
	if tooSmall := boundedCPU(both, d); tooSmall != nil {
		return fact.Of(tooSmall)
	}
	names, gap := both.namedTypes(), kube.DaemonSets.Unlisted(s)
	if gap != nil {
		return fact.Unknown[*placement.Mismatch](gap)
	}
	if names == nil {
		names = aws.InstanceTypes.Keys(s)
		gap = aws.InstanceTypes.Need("an instance type of NodePool " + pool.Name + " that is large enough for the pod")
	}
	furthest := &placement.Mismatch{
		Stage: placement.ByLabel, Key: corev1.LabelInstanceTypeStable, Asks: placement.SelectorText(d.Placement),
		Has: "the types " + prose.Some(names, 3) + ", of which none has that",
	}
	var largest int64
	for _, name := range names {
		t, missing := aws.InstanceTypes.Require(s, name).Unpack()
		if missing != nil {
			gap = fact.FirstGap(gap, missing)
			continue
		}
		admits, isCertain := both.admitsType(s, t)
		if !admits {
			continue
		}
		mismatch := tryType(s, pool, d, t)
		switch isModelled := mismatch == nil || !strings.Contains(mismatch.Key, "/") || mismatch.Key == "nvidia.com/gpu"; {
		case mismatch == nil && isCertain:
			return fact.Absent[*placement.Mismatch](t.From)
		case mismatch == nil || !isModelled:
			gap = fact.FirstGap(gap, fact.Need("whether "+name+" has all that the pod asks for", "start a node of that type"))
		case mismatch.Stage > furthest.Stage || (mismatch.Stage == furthest.Stage && t.MemoryMiB > largest):
			furthest, largest = mismatch, t.MemoryMiB
		}
	}
	if gap != nil {
		return fact.Unknown[*placement.Mismatch](gap)
	}
	return fact.Of(furthest)
}

func tryType(s *snapshot.Snapshot, pool *kube.NodePool, d *placement.Demand, t *aws.InstanceType) *placement.Mismatch {
	node := &kube.Node{Meta: kube.Meta{Labels: labelsOf(t)}, Taints: pool.Taints}
	node.Labels[corev1.LabelOSStable], node.Labels["karpenter.sh/nodepool"] = "linux", pool.Name
	maps.Copy(node.Labels, pool.NodeLabels)
	room := allocatableOf(s, t)
	room.Storage = math.MaxInt64 / 2 // the class gives it a disk, of a size that is not read
	if mismatch := d.SizeMismatch(room, placement.Overhead(s, node), "DaemonSets"); mismatch != nil {
		mismatch.Has = "at most " + t.ID + ", with " + mismatch.Has
		return mismatch
	}
	// The whole type has to fit within the limits, and not just the pod.
	for name, limit := range xslices.InKeyOrder(pool.Limits) {
		if whole := capacityOf(t)[name]; pool.Used[name]+whole > limit {
			return atLimit(pool, name, whole)
		}
	}
	return nil
}

// boundedCPU returns the mismatch if the requirements allow no type with more CPUs than the pod asks for.
func boundedCPU(both requirements, d *placement.Demand) *placement.Mismatch {
	for _, key := range []string{typePrefix + "cpu", autoTypePrefix + "cpu"} {
		more := corev1.NodeSelectorRequirement{
			Key:      key,
			Operator: corev1.NodeSelectorOpGt,
			Values:   []string{fmt.Sprint(d.Requests.CPU / 1000)},
		}
		if len(both[key]) > 0 && !both.with(more).satisfiable(key) {
			return &placement.Mismatch{
				Stage: placement.BySize,
				Key:   "cpu",
				Asks:  placement.Amount("cpu", d.Requests.CPU),
				Has:   placement.RequirementsText(both[key]),
			}
		}
	}
	return nil
}

// namedTypes returns the types to which the requirements limit a node, or nil if they leave that open.
func (r requirements) namedTypes() []string {
	named, ok := r.named(corev1.LabelInstanceTypeStable)
	if !ok {
		return nil
	}
	return append(
		[]string{},
		xslices.Filter(named, func(name string) bool { return r.admit(corev1.LabelInstanceTypeStable, name) })...)
}

// Allows reports whether a pool may give a node a label with the value.
func Allows(pool *kube.NodePool, key, value string) bool { return ofPool(pool).admit(key, value) }

// Requires spells out what a pool asks of a label.
func Requires(pool *kube.NodePool, key string) string {
	return placement.RequirementsText(ofPool(pool)[key])
}

// Zones returns those in which a pool can launch, by its class's subnets and its own requirements.
func Zones(s *snapshot.Snapshot, pool *kube.NodePool) (zones []string, gap *fact.Gap) {
	subnets, gap := subnetsOf(s, pool)
	for _, subnet := range subnets {
		if Allows(pool, volumes.ZoneKey, subnet.Zone) {
			zones = append(zones, subnet.Zone)
		}
	}
	return xslices.SortedSet(zones), gap
}
