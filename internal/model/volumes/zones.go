// Package volumes says which class and driver serve a claim, and where its volume can be attached.
package volumes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The labels that hold a zone. Only a registered node plugin of the EBS driver gives a node DriverZoneKey.
const (
	ZoneKey       = corev1.LabelTopologyZone
	LegacyZoneKey = corev1.LabelFailureDomainBetaZone
	DriverZoneKey = "topology.ebs.csi.aws.com/zone"
	AutoZoneKey   = "topology.ebs.csi.eks.amazonaws.com/zone"
	ZoneIDKey     = "topology.k8s.aws/zone-id"
)

// ZoneKeys are the labels that hold a zone's name.
var ZoneKeys = []string{ZoneKey, LegacyZoneKey, DriverZoneKey, AutoZoneKey}

// LabelValues splits the value of a volume's zone or region label.
func LabelValues(value string) []string { return strings.Split(value, "__") }

// Zones returns the zones that a volume is tied to, sorted, or nil if it is tied to none.
func Zones(volume *kube.Volume) []string {
	if volume.Affinity != nil {
		if zones := valuesOfEveryTerm(volume.Affinity.NodeSelectorTerms, ZoneKeys); zones != nil {
			return zones
		}
	}
	for _, key := range []string{ZoneKey, LegacyZoneKey} {
		if value := volume.Labels[key]; value != "" {
			return xslices.Sorted(LabelValues(value))
		}
	}
	return nil
}

// valuesOfEveryTerm returns the values that the terms allow under the keys, or nil if a term allows any.
func valuesOfEveryTerm(terms []corev1.NodeSelectorTerm, keys []string) (values []string) {
	for _, term := range terms {
		i := slices.IndexFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator == corev1.NodeSelectorOpIn && slices.Contains(keys, r.Key)
		})
		if i < 0 {
			return nil
		}
		values = append(values, term.MatchExpressions[i].Values...)
	}
	return xslices.SortedSet(values)
}

// Topology returns where a class may make volumes, or nil for anywhere.
func Topology(class *kube.StorageClass) *corev1.NodeSelector {
	var terms []corev1.NodeSelectorTerm
	for _, allowed := range class.Topologies {
		var term corev1.NodeSelectorTerm
		for _, e := range allowed.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, In(e.Key, e.Values...))
		}
		terms = append(terms, term)
	}
	if terms == nil {
		return nil
	}
	return &corev1.NodeSelector{NodeSelectorTerms: terms}
}

// AllowedZones returns the names or ids of the zones that a class is limited to, or nil if it is not.
func AllowedZones(class *kube.StorageClass) []string {
	if topology := Topology(class); topology != nil {
		return valuesOfEveryTerm(topology.NodeSelectorTerms, slices.Concat(ZoneKeys, []string{ZoneIDKey}))
	}
	var zones []string
	for key, value := range class.Parameters {
		if class.Provisioner == kube.InTreeEBS && (strings.EqualFold(key, "zone") || strings.EqualFold(key, "zones")) {
			zones = append(zones, strings.Fields(strings.ReplaceAll(value, ",", " "))...)
		}
	}
	return xslices.SortedSet(zones)
}

// In returns the requirement that a label has one of the values.
func In(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// Translated returns an in-tree volume's affinity as the scheduler sees it on a node where the CSI driver
// serves it. It mirrors translateTopologyFromInTreeToCSI of k8s.io/csi-translation-lib.
func Translated(volume *kube.Volume) *corev1.NodeSelector {
	affinity := volume.Affinity.DeepCopy()
	if affinity == nil {
		affinity = &corev1.NodeSelector{}
	}
	terms := affinity.NodeSelectorTerms
	key, inAffinity := zoneKeyOf(volume, terms)
	if key == LegacyZoneKey {
		rename(terms, corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion)
	}
	if inAffinity {
		rename(terms, key, DriverZoneKey)
		return affinity
	}
	if volume.Labels[key] == "" {
		return volume.Affinity
	}
	if len(terms) == 0 {
		terms = make([]corev1.NodeSelectorTerm, 1)
	}
	for i := range terms {
		terms[i].MatchExpressions = append(terms[i].MatchExpressions, In(DriverZoneKey, LabelValues(volume.Labels[key])...))
	}
	return &corev1.NodeSelector{NodeSelectorTerms: terms}
}

func zoneKeyOf(volume *kube.Volume, terms []corev1.NodeSelectorTerm) (key string, inAffinity bool) {
	for _, key := range []string{ZoneKey, LegacyZoneKey} {
		for _, term := range terms {
			if slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return r.Key == key }) {
				return key, true
			}
		}
	}
	if volume.Labels[ZoneKey] != "" {
		return ZoneKey, false
	}
	return LegacyZoneKey, false
}

func rename(terms []corev1.NodeSelectorTerm, from, to string) {
	for _, term := range terms {
		for i := range term.MatchExpressions {
			if term.MatchExpressions[i].Key == from {
				term.MatchExpressions[i].Key = to
			}
		}
	}
}
