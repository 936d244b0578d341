package placement

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Label is a key with one value.
type Label struct{ Key, Value string }

// Musts returns sets of labels. A node that the pod selects has one label of each set, so an index can find the few that may do.
func (d *Demand) Musts() (musts [][]Label) {
	for key, value := range xslices.InKeyOrder(d.Selector) {
		musts = append(musts, []Label{{key, value}})
	}
	if d.Required == nil || len(d.Required.NodeSelectorTerms) == 0 {
		return musts
	}
	terms := d.Required.NodeSelectorTerms
	for _, r := range terms[0].MatchExpressions {
		if labels := namedByAll(terms, r.Key); labels != nil {
			musts = append(musts, labels)
		}
	}
	return musts
}

// namedByAll returns the values that the terms allow for a key, or nil if one of them leaves it open.
func namedByAll(terms []corev1.NodeSelectorTerm, key string) (labels []Label) {
	for _, term := range terms {
		named, ok := xslices.Find(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
			return r.Key == key && r.Operator == corev1.NodeSelectorOpIn
		})
		if !ok {
			return nil
		}
		for _, value := range named.Values {
			labels = append(labels, Label{key, value})
		}
	}
	return xslices.Distinct(labels)
}

var nodesByLabel = snapshot.IndexEach(kube.Nodes.Seen, func(node *kube.Node) (labels []Label) {
	for key, value := range node.Labels {
		labels = append(labels, Label{key, value})
	}
	return labels
})

// A selection is the nodes whose label has one of some values, sorted by the keys of a demand. Lists are joined by line breaks.
type selection struct {
	key, values string
	// keys holds all that the demand looks at, and volumeKeys those that its volumes look at.
	keys, volumeKeys string
}

// selectionOf takes the label that the fewest nodes have. There is none for a pod that needs no particular label.
func selectionOf(s *snapshot.Snapshot, d *Demand) (selection, bool) {
	var rarest []Label
	var fewest int
	for _, labels := range d.Musts() {
		count := 0
		for _, label := range labels {
			count += len(nodesByLabel(s, label))
		}
		if rarest == nil || count < fewest {
			rarest, fewest = labels, count
		}
	}
	if rarest == nil {
		return selection{}, false
	}
	return selection{
		key:        rarest[0].Key,
		values:     strings.Join(xslices.Map(rarest, func(label Label) string { return label.Value }), "\n"),
		keys:       strings.Join(d.Keys(), "\n"),
		volumeKeys: strings.Join((&Demand{Ties: d.Ties}).Keys(), "\n"),
	}, true
}

// Selected is Classes less some that the pod does not select. With a label for each tenant, those are nearly all.
func Selected(s *snapshot.Snapshot, d *Demand) []*Class {
	if by, ok := selectionOf(s, d); ok {
		return selectedBy(s, by)
	}
	return Classes(s, d)
}

var selectedBy = snapshot.DeriveBy(func(s *snapshot.Snapshot, by selection) []*Class {
	var nodes []*kube.Node
	for value := range strings.SplitSeq(by.values, "\n") {
		nodes = append(nodes, nodesByLabel(s, Label{by.key, value})...)
	}
	xslices.SortBy(nodes, (*kube.Node).Key)
	return classesOf(s, slices.Compact(nodes), by.keys)
})

// Contenders is Selected, and of the other classes the first for each way in which they can be refused.
func Contenders(s *snapshot.Snapshot, d *Demand) []*Class {
	if by, ok := selectionOf(s, d); ok {
		return contendersBy(s, by)
	}
	return Classes(s, d)
}

var contendersBy = snapshot.DeriveBy(func(s *snapshot.Snapshot, by selection) []*Class {
	contenders := slices.Clone(selectedBy(s, by))
	isSelected, selectedIn := map[*kube.Node]bool{}, map[*Class]int{}
	for _, class := range contenders {
		selectedIn[classByNode(s, by.volumeKeys)[class.Nodes[0]]] += len(class.Nodes)
		for _, node := range class.Nodes {
			isSelected[node] = true
		}
	}
	// The pod's own labels are tried last, so the others differ only in what comes before.
	for _, wider := range ClassesBy(s, by.volumeKeys) {
		if node, ok := xslices.Find(wider.Nodes, func(node *kube.Node) bool { return !isSelected[node] }); ok {
			first := *classByNode(s, by.keys)[node]
			first.others = len(wider.Nodes) - selectedIn[wider] - len(first.Nodes)
			contenders = append(contenders, &first)
		}
	}
	xslices.SortBy(contenders, func(class *Class) string { return class.Nodes[0].Key() })
	return contenders
})

var classByNode = snapshot.DeriveBy(func(s *snapshot.Snapshot, keys string) map[*kube.Node]*Class {
	index := map[*kube.Node]*Class{}
	for _, class := range ClassesBy(s, keys) {
		for _, node := range class.Nodes {
			index[node] = class
		}
	}
	return index
})
