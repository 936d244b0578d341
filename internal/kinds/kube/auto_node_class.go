package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// AutoNodeClasses is the kind of Auto Mode's NodeClass objects.
var AutoNodeClasses = define(Type{
	ID: "auto-node-classes", Name: "NodeClasses of Auto Mode", Object: "NodeClass", Plural: "nodeclasses",
}, version(convertAutoNodeClass, "eks.amazonaws.com/v1"))

// An AutoNodeClass holds the role and the network settings of some of Auto Mode's nodes.
type AutoNodeClass struct {
	Meta
	// KeepsSource is set if pods keep their addresses beyond the VPC.
	KeepsSource bool `json:"KeepsSource"`
	// DeniesByDefault is set if a pod that no NetworkPolicy selects is closed.
	DeniesByDefault bool `json:"DeniesByDefault"`
	// PlacesPods is set if it gives pods other subnets or security groups than their nodes.
	PlacesPods bool `json:"PlacesPods"`

	Selectors snapshot.Added[Selectors] `json:"Selectors"`
	// PodSelectors has the terms for pods, and no status.
	PodSelectors snapshot.Added[Selectors]    `json:"PodSelectors"`
	Identity     snapshot.Added[NodeIdentity] `json:"Identity"`
	Unmet        snapshot.Added[Unmet]        `json:"Unmet"`
}

// A NodeIdentity is the name of a role or of an instance profile. A class has one of them.
type NodeIdentity struct {
	Role    string `json:"Role"`
	Profile string `json:"Profile"`
}

// Subject returns the class as findings name it.
func (c *AutoNodeClass) Subject() subject.Ref { return AutoNodeClasses.Ref(c.Name) }

// Type implements SelectingClass.
func (c *AutoNodeClass) Type() *Type { return TypeOf(AutoNodeClasses) }

// Selects implements SelectingClass.
func (c *AutoNodeClass) Selects() fact.Fact[Selectors] { return c.Selectors.Fact(c.From) }

// SelectsForPods returns the terms that choose its pods' network. It has none if they share their nodes'.
func (c *AutoNodeClass) SelectsForPods() fact.Fact[Selectors] { return c.PodSelectors.Fact(c.From) }

// SetSelectors implements SelectingClass.
func (c *AutoNodeClass) SetSelectors(to Selectors) { c.Selectors = snapshot.Keep(to) }

// Inherit keeps what the status says to be selected.
func (c *AutoNodeClass) Inherit(present snapshot.Record) {
	old := present.(*AutoNodeClass)
	c.Meta.Inherit(old)
	if own, ok := c.Selects().Get(); ok {
		c.SetSelectors(own.withStatusOf(old.Selects().Or(Selectors{})))
	}
}

type autoNodeClass struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		selectorSpec
		Role          string         `json:"role"`
		Profile       string         `json:"instanceProfile"`
		SourceNAT     string         `json:"snatPolicy"`
		NetworkPolicy string         `json:"networkPolicy"`
		PodSubnets    []selectorTerm `json:"podSubnetSelectorTerms"`
		PodGroups     []selectorTerm `json:"podSecurityGroupSelectorTerms"`
	} `json:"spec"`
	Status selectorStatus `json:"status"`
}

func convertAutoNodeClass(in *autoNodeClass, meta Meta) *AutoNodeClass {
	return &AutoNodeClass{
		Meta:            meta,
		KeepsSource:     in.Spec.SourceNAT == "Disabled",
		DeniesByDefault: in.Spec.NetworkPolicy == "DefaultDeny",
		PlacesPods:      len(in.Spec.PodSubnets)+len(in.Spec.PodGroups) > 0,
		Selectors:       snapshot.Keep(convertSelectors(in.Spec.selectorSpec, in.Status, meta)),
		PodSelectors: snapshot.Keep(
			convertSelectors(selectorSpec{in.Spec.PodGroups, in.Spec.PodSubnets}, selectorStatus{}, meta),
		),
		Identity: snapshot.Keep(NodeIdentity{Role: in.Spec.Role, Profile: in.Spec.Profile}),
		Unmet:    unmetOf(in.Status.Conditions, meta),
	}
}

// BuiltInClass is the name of the NodeClass that EKS makes, and that cannot be changed.
const BuiltInClass = "default"

// builtInClass has the defaults for all its settings.
var builtInClass = &AutoNodeClass{Meta: Meta{Name: BuiltInClass}}

// AutoClassOf returns the NodeClass of one of Auto Mode's nodes.
func AutoClassOf(s *snapshot.Snapshot, node *Node) fact.Fact[*AutoNodeClass] {
	name := node.Labels["eks.amazonaws.com/nodeclass"]
	if pool, ok := NodePools.Find(s, node.Labels["karpenter.sh/nodepool"]); ok && name == "" {
		name = pool.Class
	}
	if _, isRead := AutoNodeClasses.Find(s, name); !isRead && name == builtInClass.Name {
		return fact.Known(builtInClass, node.From)
	}
	return AutoNodeClasses.Require(s, name)
}
