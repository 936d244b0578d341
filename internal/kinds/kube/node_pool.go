package kube

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/content"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// NodePools is the kind of NodePool objects.
var NodePools = define(Type{
	ID: "node-pools", Object: "NodePool",
	Derived: []snapshot.Derivation{
		snapshot.DerivedFrom(NodeClasses, awaitClasses), snapshot.DerivedFrom(AutoNodeClasses, awaitClasses),
	},
}, version(convertNodePool, "karpenter.sh/v1", "karpenter.sh/v1beta1"))

// A NodePool is Karpenter's NodePool.
type NodePool struct {
	Meta
	// Class and ClassKind name its node class. That of Auto Mode has the kind NodeClass.
	Class        string                           `json:"Class"`
	ClassKind    string                           `json:"ClassKind"`
	NodeLabels   map[string]string                `json:"NodeLabels"`
	Requirements []corev1.NodeSelectorRequirement `json:"Requirements"`
	// Taints leaves out startup taints, which do not count for scheduling.
	Taints []Taint `json:"Taints"`
	// Limits holds only what is limited, by resource, and Used what its nodes have. CPU is in thousandths.
	Limits map[string]int64 `json:"Limits"`
	Used   map[string]int64 `json:"Used"`
	// Unready holds the reason if its condition Ready is false, and is otherwise "".
	Unready string                `json:"Unready"`
	Unmet   snapshot.Added[Unmet] `json:"Unmet"`
	// HasGracePeriod is set if its nodes are ended after some time, whatever keeps their pods.
	HasGracePeriod snapshot.Added[bool] `json:"HasGracePeriod"`
}

// IsAutoMode reports whether EKS runs the pool by itself.
func (p *NodePool) IsAutoMode() bool { return p.ClassKind != "EC2NodeClass" }

// KindOfClass returns the kind of the class that it names.
func (p *NodePool) KindOfClass() snapshot.Kind {
	if p.IsAutoMode() {
		return AutoNodeClasses
	}
	return NodeClasses
}

// NamedTypes returns the instance types to which its requirements limit it, or nil if they leave that open.
func (p *NodePool) NamedTypes() []string { return p.allowed(corev1.LabelInstanceTypeStable) }

// IsOnlySpot reports whether it allows nothing but Spot instances.
func (p *NodePool) IsOnlySpot() bool {
	return slices.Equal(p.allowed("karpenter.sh/capacity-type"), []string{"spot"})
}

func (p *NodePool) allowed(key string) []string {
	requirement, _ := xslices.Find(p.Requirements, func(r corev1.NodeSelectorRequirement) bool {
		return r.Key == key && r.Operator == corev1.NodeSelectorOpIn
	})
	return requirement.Values
}

type nodePool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Limits   corev1.ResourceList `json:"limits"`
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				Class struct {
					Name string `json:"name"`
					Kind string `json:"kind"`
				} `json:"nodeClassRef"`
				Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
				Taints       []corev1.Taint                   `json:"taints"`
				GracePeriod  string                           `json:"terminationGracePeriod"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Resources  corev1.ResourceList `json:"resources"`
		Conditions []condition         `json:"conditions"`
	} `json:"status"`
}

func convertNodePool(in *nodePool, meta Meta) *NodePool {
	template := &in.Spec.Template
	pool := &NodePool{
		Meta:           meta,
		Class:          template.Spec.Class.Name,
		ClassKind:      cmp.Or(template.Spec.Class.Kind, "EC2NodeClass"),
		NodeLabels:     template.Metadata.Labels,
		Requirements:   template.Spec.Requirements,
		Taints:         convertTaints(template.Spec.Taints),
		Limits:         amounts(in.Spec.Limits),
		Used:           amounts(in.Status.Resources),
		Unmet:          unmetOf(in.Status.Conditions, meta),
		HasGracePeriod: snapshot.Keep(template.Spec.GracePeriod != ""),
	}
	if ready := conditionOf(in.Status.Conditions, "Ready"); ready.Status == "False" {
		pool.Unready = cmp.Or(ready.Reason, "not ready")
	}
	return pool
}

func amounts(list corev1.ResourceList) map[string]int64 {
	all := map[string]int64{}
	for name, quantity := range list {
		all[string(name)] = quantity.Value()
		if name == corev1.ResourceCPU {
			all[string(name)] = quantity.MilliValue()
		}
	}
	return all
}

// Inherit keeps what the pool's nodes use, since a manifest leaves them as they are.
func (p *NodePool) Inherit(present snapshot.Record) {
	old := present.(*NodePool)
	p.Meta.Inherit(old)
	p.Used = old.Used
}

// awaitClasses drops the condition of each pool whose class has changed, which Karpenter will work out anew.
func awaitClasses(d *snapshot.Draft, pools *snapshot.KindOf[*NodePool], _ map[string]bool) {
	for pool := range pools.Unsorted(d.Snapshot) {
		class, exists := d.Record(pool.KindOfClass(), pool.Class)
		if was, _ := d.Base.Record(pool.KindOfClass(), pool.Class); pool.Unready != "" && exists && !content.Equal(class, was) {
			own := d.Put(pools, pool).(*NodePool)
			own.Unready, own.Unmet = "", snapshot.Keep[Unmet](nil)
		}
	}
}
