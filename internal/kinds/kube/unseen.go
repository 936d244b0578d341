package kube

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Unread returns what keeps a controller from being proved absent, once something is installed whose objects are not known.
func Unread(installer string) snapshot.Pieces { return unreadFor(unreadObjects(installer)) }

func unreadFor(gap *fact.Gap) (all snapshot.Pieces) {
	for _, kind := range []snapshot.Kind{Deployments, DaemonSets, IngressClasses, CSIDrivers, CSINodes, StorageClasses} {
		all = append(all, snapshot.Unresolved{Kind: kind, Gap: gap})
	}
	return all
}

func unreadObjects(installer string) *fact.Gap {
	return &fact.Gap{
		Needs: "the objects of " + installer,
		Get:   "check its manifests in a run without the plan, such as the output of helm template, or check again after the apply",
		Tried: true,
	}
}

// Unseen says that a change may bring objects which it does not show, so that none that others refer to is proved absent.
type Unseen struct {
	snapshot.Part
	// Namespace is where it puts those that have one, or "" if that is not known.
	Namespace string    `json:"Namespace"`
	Gap       *fact.Gap `json:"Gap"`
}

// Put implements snapshot.Piece.
func (p Unseen) Put(d *snapshot.Draft) {
	// Controllers make these. The ConfigMaps that checks ask for by name are the cluster's own.
	neverBrought := []snapshot.Kind{Nodes, Pods, NodeClaims, Challenges, ConfigMaps, ServerVersions}
	for _, t := range types {
		switch {
		case d.Layer.Mode != snapshot.Changes || slices.Contains(neverBrought, t.Kind):
		case t.Namespaced:
			d.Expect(t.Kind, p.Namespace, p.Gap)
		default:
			d.Expect(t.Kind, snapshot.Everywhere, p.Gap)
		}
	}
}
