package kube

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const describedDate = `(\w{3}, \d\d \w{3} \d{4} [\d:]{8} [+-]\d{4})?`

var (
	describedField = regexp.MustCompile(`^([A-Z][\w -]*):\s*(.*)$`)
	describedNode  = regexp.MustCompile(`(?m)^Name: +\S+[ \t\r]*\nRoles?: `)
	describedReady = regexp.MustCompile(`^Ready\s+(\w+)\s+` + describedDate + `\s*` + describedDate + `\s*(\w*)\s*(.*)`)
)

// PortNotShown is the KubeletPort of a Node that was only described, since kubectl leaves that out.
const PortNotShown = -1

// DescribesNodes reports whether text is the output of kubectl describe node.
func DescribesNodes(head []byte) bool {
	return bytes.Contains(head, []byte("\nRole")) && describedNode.Match(head) // the first is much faster
}

// A Describer reads the output of kubectl describe node line by line.
type Describer struct {
	nodes   []*described
	section string
}

type described struct {
	corev1.Node
	from fact.Origin
	// whole is set once the text has got past where the provider ID would stand.
	whole, isNode bool
}

// Add takes the next line.
func (d *Describer) Add(line string, from fact.Origin) {
	value := strings.TrimSpace(line)
	if match := describedField.FindStringSubmatch(line); match != nil {
		// A binding has a role too, further down.
		if d.section == "Name" && strings.HasPrefix(match[1], "Role") {
			d.nodes[len(d.nodes)-1].isNode = true
		}
		d.section, value = match[1], strings.TrimSpace(match[2])
		if d.section == "Name" {
			d.nodes = append(d.nodes, &described{
				Node: corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: value, Labels: map[string]string{}}}, from: from,
			})
		}
	}
	if value != "" && line[0] != ' ' && line[0] != '\t' && !describedField.MatchString(line) {
		d.section = "" // a prompt, or other text that ends a paste
	}
	if len(d.nodes) > 0 {
		d.nodes[len(d.nodes)-1].add(d.section, strings.TrimPrefix(value, "<none>"))
	}
}

func (n *described) add(section, value string) {
	n.whole = n.whole || slices.Contains([]string{"ProviderID", "Non-terminated Pods", "Allocated resources", "Events"}, section)
	if value == "" {
		return
	}
	name, rest, _ := strings.Cut(value, ":")
	switch rest = strings.TrimSpace(rest); section {
	case "Labels":
		key, label, _ := strings.Cut(value, "=")
		n.Labels[key] = label
	case "Annotations":
		if IsKeptOnNodes(name) {
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, name, rest)
		}
	case "CreationTimestamp":
		n.CreationTimestamp = describedTime(value)
	case "Taints":
		key, taint, _ := strings.Cut(name, "=")
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Value: taint, Effect: corev1.TaintEffect(rest)})
	case "Unschedulable":
		n.Spec.Unschedulable = value == "true"
	case "Conditions":
		if match := describedReady.FindStringSubmatch(value); match != nil {
			n.Status.Conditions = []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionStatus(match[1]), Reason: match[4], Message: match[5],
				LastHeartbeatTime: describedTime(match[2]), LastTransitionTime: describedTime(match[3]),
			}}
		}
	case "Addresses":
		n.Status.Addresses = append(n.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeAddressType(name), Address: rest})
	case "System Info":
		switch name {
		case "OS Image":
			n.Status.NodeInfo.OSImage = rest
		case "Container Runtime Version":
			n.Status.NodeInfo.ContainerRuntimeVersion = rest
		case "Kubelet Version":
			n.Status.NodeInfo.KubeletVersion = rest
		}
	case "ProviderID":
		n.Spec.ProviderID = cmp.Or(n.Spec.ProviderID, value)
	}
}

func describedTime(text string) metav1.Time {
	parsed, _ := time.Parse(time.RFC1123Z, text) // no verdict rests on a time that is missing
	return metav1.NewTime(parsed)
}

// Nodes returns what was described.
func (d *Describer) Nodes() (nodes []snapshot.Record) {
	for _, n := range d.nodes {
		if !n.isNode || n.Name == "" {
			continue
		}
		meta := convertMeta(&n.ObjectMeta, TypeOf(Nodes), nil, Place{Origin: n.from})
		meta.Proposed, meta.ResourceVersion = false, "0"
		node := convertNode(&n.Node, meta)
		node.KubeletPort = snapshot.Keep[int32](PortNotShown)
		node.CutShort, nodes = !n.whole, append(nodes, node)
	}
	return nodes
}
