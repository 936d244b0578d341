package aws

import (
	"maps"
	"slices"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// AddOnOffers is the kind of AddOnOffer.
var AddOnOffers = define(Type{
	ID: "add-on-offers", Name: "the versions of EKS add-ons",
	Commands: byKey("eks describe-addon-versions", "--addon-name").from("eks list-addons", "addons").listedInCluster(clusterFlag),
}, some("addons", addOnOfferFromAPI).common())

// An AddOnOffer is the versions that EKS has of one add-on, whose name is its ID.
type AddOnOffer struct {
	Resource
	// Versions holds, for each version of Kubernetes, those of the add-on that list it. EKS gives the newest first.
	Versions map[string][]string `json:"Versions"`
	// Partial is set if a further page may have more.
	Partial bool `json:"Partial"`
}

func addOnOfferFromAPI(in *ekstypes.AddonInfo, from fact.Origin) *AddOnOffer {
	offer := &AddOnOffer{Resource: named(in.AddonName, nil, from), Versions: map[string][]string{}}
	for _, version := range in.AddonVersions {
		for _, with := range version.Compatibilities {
			cluster := text(with.ClusterVersion)
			offer.Versions[cluster] = xslices.AppendNew(offer.Versions[cluster], text(version.AddonVersion))
		}
	}
	return offer
}

// Merge joins replies that were filtered in different ways, such as one for each version of Kubernetes.
func (o *AddOnOffer) Merge(earlier snapshot.Record) snapshot.Record {
	merged := *o
	merged.Versions = maps.Clone(o.Versions)
	merged.include(earlier.(*AddOnOffer))
	merged.Partial = o.Partial && earlier.(*AddOnOffer).Partial
	return &merged
}

func (o *AddOnOffer) isPartial() bool { return o.Partial }

func (o *AddOnOffer) leaveOpen() { o.Partial = true }

func (o *AddOnOffer) include(other pagedRecord) {
	for cluster, versions := range other.(*AddOnOffer).Versions {
		o.Versions[cluster] = xslices.Distinct(slices.Concat(o.Versions[cluster], versions))
	}
}

// Evidence shows the versions for one of Kubernetes.
func (o *AddOnOffer) Evidence(cluster string) fact.Evidence {
	return fact.Shows("offered for "+cluster, prose.Some(o.Versions[cluster], 3), o.From)
}

// IsOffered reports whether EKS offers an add-on's version for a version of Kubernetes. A saved reply does not show its filter,
// so it speaks only for the versions of Kubernetes that it has.
func IsOffered(s *snapshot.Snapshot, addOn, version, cluster string) fact.Fact[bool] {
	return fact.Then(AddOnOffers.Require(s, addOn), func(offer *AddOnOffer) fact.Fact[bool] {
		isOffered := slices.Contains(offer.Versions[cluster], version)
		switch {
		case isOffered || (len(offer.Versions[cluster]) > 0 && !offer.Partial):
			return fact.Known(isOffered, offer.From)
		case offer.From.Live:
			return fact.Unknown[bool](fact.Need("the add-ons for Kubernetes "+cluster+", of which EKS lists none yet",
				"check again once EKS offers that version"))
		}
		gap := AddOnOffers.Need("the versions of EKS add-ons for Kubernetes " + cluster)
		gap.Key = addOn
		return fact.Unknown[bool](gap)
	})
}
