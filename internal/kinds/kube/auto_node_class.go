package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// AutoNodeClasses is the kind of Auto Mode's NodeClass objects.
var AutoNodeClasses = define(Type{
	ID: "auto-node-classes", Name: "NodeClasses of Auto Mode", Object: "NodeClass", Plural: "nodeclasses",
}, version(convertAutoNodeClass, "eks.amazonaws.com/v1"))

// An AutoNodeClass holds the network settings of some of Auto Mode's nodes.
type AutoNodeClass struct {
	Meta
	// KeepsSource is set if pods keep their addresses beyond the VPC.
	KeepsSource bool `json:"KeepsSource"`
	// DeniesByDefault is set if a pod that no NetworkPolicy selects is closed.
	DeniesByDefault bool `json:"DeniesByDefault"`
	// PlacesPods is set if it gives pods other subnets or security groups than their nodes.
	PlacesPods bool `json:"PlacesPods"`
}

type autoNodeClass struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		SourceNAT     string         `json:"snatPolicy"`
		NetworkPolicy string         `json:"networkPolicy"`
		PodSubnets    []selectorTerm `json:"podSubnetSelectorTerms"`
		PodGroups     []selectorTerm `json:"podSecurityGroupSelectorTerms"`
	} `json:"spec"`
}

func convertAutoNodeClass(in *autoNodeClass, meta Meta) *AutoNodeClass {
	return &AutoNodeClass{
		Meta:            meta,
		KeepsSource:     in.Spec.SourceNAT == "Disabled",
		DeniesByDefault: in.Spec.NetworkPolicy == "DefaultDeny",
		PlacesPods:      len(in.Spec.PodSubnets)+len(in.Spec.PodGroups) > 0,
	}
}

// builtInClass is the NodeClass that EKS makes and that cannot be changed. All its settings are the defaults.
var builtInClass = &AutoNodeClass{Meta: Meta{Name: "default"}}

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
