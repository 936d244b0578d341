package trace

import (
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
	isGroup  bool
}

var hostsBySubject = snapshot.IndexEach(hosts.All, func(h *hosts.Host) subject.Refs {
	if id := h.InstanceID(); id != "" {
		return subject.List(h.Subject, aws.Instances.Ref(id))
	}
	return subject.List(h.Subject)
})

func machineNamed(s *snapshot.Snapshot, ref subject.Ref) machine {
	if found := hostsBySubject(s, ref); len(found) > 0 {
		return machine{Host: found[0], s: s, members: found[:1], subjects: subject.List(ref, found[0].Subject)}
	}
	h := hosts.Unread(s, ref)
	h.Node, _ = kube.Nodes.Find(s, ref.Key())
	return machine{Host: h, s: s, members: []*hosts.Host{h}, subjects: subject.List(ref)}
}

// isSetUp is false for a node that AWS sets up, as on Fargate, and for one of which nothing was read.
func (m machine) isSetUp() bool { return len(hostsBySubject(m.s, m.Subject)) > 0 }

func nodeHops(s *snapshot.Snapshot, name string) []Hop {
	m := machineNamed(s, kube.Nodes.Ref(name))
	if !m.isSetUp() {
		return []Hop{m.registration(), m.dns()}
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
		link.breakWith("It is not running.", fact.Shows("instance "+id, "stopped or terminated", instance.From))
	default:
		link.show("tags and user data", "not those of a node of this cluster", instance.From)
		link.Gap = fact.Need("the cluster that the instance is for", "pass --cluster-name NAME")
	}
	return []Hop{link}
}

// membersOf returns a group or a pool. It shows the next node's facts, or failing that those of a member.
func membersOf(s *snapshot.Snapshot, name string) machine {
	m := machine{s: s, subjects: subject.List(aws.NodeGroups.Ref(name), kube.NodePools.Ref(name)), isGroup: true}
	var class subject.Ref
	if pool, ok := kube.NodePools.Find(s, name); ok {
		class = kube.NodeClasses.Ref(pool.Class)
	}
	for _, h := range hosts.All(s) {
		if h.Group == name || h.Subject == class {
			m.members, m.subjects = append(m.members, h), append(m.subjects, h.Subject)
		}
	}
	m.Host, _ = xslices.First(m.members)
	return m
}

func (m machine) hopsIfAny() []Hop {
	if m.Host == nil {
		return []Hop{{Name: "launch", Gap: fact.FirstGap(aws.ScalingGroups.Unlisted(m.s), notYet("a node of it"))}}
	}
	return m.hops()
}

// hops is the order in which a machine comes up.
func (m machine) hops() []Hop {
	hops := []Hop{rareHop("disk key", hop.Key.On(m.subjects...)), m.launch(), m.network()}
	if setUp, applies := m.setUp(); applies {
		hops = append(hops, setUp)
	}
	hops = append(hops, m.apiAddress())
	if signIn, applies := m.signIn(); applies {
		hops = append(hops, signIn)
	}
	hops = append(
		hops,
		rareHop("permissions", hop.Permissions.On(m.subjects...)),
		rareHop("image pull", hop.Pull.On(m.subjects...)),
	)
	proxy, _ := m.proxy()
	return append(hops, m.name(), m.registration(), rareHop("kubelet port", hop.Kubelet.On(m.subjects...)),
		proxy, m.podNetwork(), m.dns())
}

func (m machine) hop(name string, all hop.Set) Hop {
	return Hop{Name: name, IDs: all, Subjects: m.subjects}
}
