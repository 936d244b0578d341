package autoscaler

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A nextNode is what an empty group's next node will really be like.
type nextNode struct {
	*kube.Node
	// sources says for the labels that come from EKS or from user data where that is.
	sources map[string]fact.Evidence
	// guessed holds the labels of which the user data shows only the key. They are given the value that the pod asks for.
	guessed map[string]bool
	// unseen is set if it may have more labels, and unread if it may have more taints too.
	unseen, unread *fact.Gap
}

func (g *Group) next(s *snapshot.Snapshot, d *placement.Demand, zone string) nextNode {
	n := nextNode{Node: g.bare(s, zone), sources: map[string]fact.Evidence{}, guessed: map[string]bool{}}
	maps.Copy(n.Labels, g.tagged(LabelTag))
	for _, key := range []string{volumes.ZoneKey, volumes.LegacyZoneKey, volumes.DriverZoneKey} {
		n.Labels[key] = zone // whatever a tag says
	}
	n.Labels[corev1.LabelTopologyRegion] = aws.RegionOfZone(zone)
	if managed, ok := g.Described(s).Get(); ok {
		addManaged(n.Node, managed)
		n.Taints = append(n.Taints, managed.Taints...)
		if strings.HasPrefix(managed.AMIType, "WINDOWS") {
			n.Labels[corev1.LabelOSStable] = "windows"
		}
		for key, value := range managed.Labels {
			n.sources[key] = fact.Shows("label of node group "+g.Name, key+"="+value, managed.From)
		}
	}
	template, gap := g.launchTemplate(s).Unpack()
	n.unread = gap
	if template != nil && template.UserData != nil {
		n.addUserData(template, d)
	}
	return n
}

func (n *nextNode) addUserData(template *aws.LaunchTemplate, d *placement.Demand) {
	hidden := template.UserData.Unseen != "" || template.UserData.Edits
	for _, bootstrap := range template.UserData.Bootstraps {
		flags := &bootstrap.KubeletFlags
		hidden = hidden || bootstrap.Open || flags.Open
		for _, setting := range flags.All("node-labels") {
			hidden = hidden || setting.Computed
			for label := range strings.SplitSeq(setting.Value, ",") {
				n.addLabel(label, d, fact.Shows("node label in "+templates.Name(template), label, setting.From))
			}
		}
		// The taints themselves are not kept, but a pod that has no toleration of its own gets past none.
		if len(flags.All("register-with-taints")) > 0 && len(n.Taints) == 0 && !toleratesSomething(d) {
			n.Taints = []kube.Taint{{Key: "of --register-with-taints"}}
		}
	}
	if hidden {
		n.unseen = fact.Need("the labels that "+templates.Name(template)+" works out at boot", "start a node of the group")
	}
}

func toleratesSomething(d *placement.Demand) bool {
	return slices.ContainsFunc(d.Tolerations, func(t corev1.Toleration) bool { return !placement.IsTemporary(t.Key) })
}

func (n *nextNode) addLabel(label string, d *placement.Demand, source fact.Evidence) {
	key, value, hasValue := strings.Cut(label, "=")
	if _, told := n.Labels[key]; key == "" || (told && !hasValue) {
		return
	}
	if !hasValue {
		n.guessed[key] = true
		for _, r := range slices.Backward(d.Requirements()) {
			if r.Key == key && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) > 0 {
				value = r.Values[0]
			}
		}
	}
	n.Labels[key], n.sources[key] = value, source
}
