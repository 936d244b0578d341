package trace

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A machine is the host whose facts are shown, with all those whose findings count.
type machine struct {
	*hosts.Host
	s        *snapshot.Snapshot
	members  []*hosts.Host
	subjects subject.Refs
}

var hostsBySubject = snapshot.IndexEach(hosts.All, func(h *hosts.Host) subject.Refs {
	if id := h.InstanceID(); id != "" {
		return subject.List(h.Subject, aws.Instances.Ref(id))
	}
	return subject.List(h.Subject)
})

func machineNamed(s *snapshot.Snapshot, ref subject.Ref) machine {
	if found := hostsBySubject(s, ref); len(found) > 0 {
		return machine{found[0], s, found[:1], subject.List(ref, found[0].Subject)}
	}
	h := hosts.Unread(s, ref)
	h.Node, _ = kube.Nodes.Find(s, ref.Key())
	return machine{h, s, []*hosts.Host{h}, subject.List(ref)}
}

func nodeHops(s *snapshot.Snapshot, name string) []Hop {
	m := machineNamed(s, kube.Nodes.Ref(name))
	if len(hostsBySubject(s, m.Subject)) == 0 { // AWS sets it up, as on Fargate, or nothing of it was read
		return []Hop{m.registration()}
	}
	return m.hops()
}

func instanceHops(s *snapshot.Snapshot, id string) []Hop {
	if len(hostsBySubject(s, aws.Instances.Ref(id))) > 0 {
		return machineNamed(s, aws.Instances.Ref(id)).hops()
	}
	if node, ok := kube.NodeOn(s, id); ok {
		return nodeHops(s, node.Name)
	}
	found := aws.Instances.Require(s, id)
	link := Hop{Name: "instance", Subjects: aws.Instances.Refs(id), Gap: found.Gap()}
	switch instance, ok := found.Get(); {
	case !ok:
	case instance.Gone || instance.Stopped:
		link.Fault = "It is not running."
	default:
		link.show("tags and user data", "not those of a node of this cluster", instance.From)
		link.Gap = fact.Need("the cluster that the instance is for", "pass --cluster-name NAME")
	}
	return []Hop{link}
}

func listGroups(s *snapshot.Snapshot, _ string) ([]string, *fact.Gap) {
	names := xslices.Map(hosts.All(s), func(h *hosts.Host) string { return h.Group })
	return xslices.Remove(xslices.SortedSet(append(names, kube.NodePools.Keys(s)...)), ""), aws.ScalingGroups.Unlisted(s)
}

// groupHops shows the next node's facts, or failing that those of a member.
func groupHops(s *snapshot.Snapshot, name string) []Hop {
	m := machine{s: s, subjects: subject.List(aws.NodeGroups.Ref(name), kube.NodePools.Ref(name))}
	var class subject.Ref
	if pool, ok := kube.NodePools.Find(s, name); ok {
		class = kube.NodeClasses.Ref(pool.Class)
	}
	for _, h := range hosts.All(s) {
		if h.Group == name || h.Subject == class {
			m.members, m.subjects = append(m.members, h), append(m.subjects, h.Subject)
		}
	}
	if len(m.members) == 0 {
		return []Hop{{Name: "launch", Subjects: m.subjects, Gap: aws.ScalingGroups.GapForMore(s)}}
	}
	m.Host = m.members[0]
	scaling := Hop{Name: "scaling", Also: []Scope{{hop.NodeClass | hop.ScaleUp, m.subjects}}}
	for _, group := range aws.ScalingGroups.Seen(s) {
		if group.ID == name || group.ManagedBy() == name {
			scaling.show("size", fmt.Sprintf("%d, from %d to %d", group.Size.Desired, group.Size.Min, group.Size.Max), group.From)
			scaling.show("zones", cmp.Or(strings.Join(group.Zones, ", "), "not told"), group.From)
		}
	}
	return append([]Hop{scaling}, m.hops()...)
}

// hops is the order in which a machine comes up.
func (m machine) hops() []Hop {
	hops := []Hop{m.launch(), m.network(), m.apiAddress()}
	if signIn, applies := m.signIn(); applies {
		hops = append(hops, signIn)
	}
	return append(hops, m.name(), m.registration(), m.proxy(), m.podNetwork(), m.dns())
}

func (m machine) hop(name string, all hop.Set) Hop {
	return Hop{Name: name, IDs: all, Subjects: m.subjects}
}
