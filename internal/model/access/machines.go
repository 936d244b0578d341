package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var hostsByNode = snapshot.IndexEach(
	allHosts,
	func(h *hosts.Host) []string {
		if h.Node == nil {
			return nil
		}
		return []string{h.Node.Name}
	},
)

// OfHosts returns the actors that machines are, or a group's next ones will be.
func OfHosts(s *snapshot.Snapshot, all ...*hosts.Host) []*Actor {
	return merge(xslices.FlatMap(all, func(h *hosts.Host) []*Actor { return ofHost(s, h) }))
}

// OfNode returns the actor that a Node is. On Fargate it has the execution role of the profile that runs its pod.
var OfNode = snapshot.DeriveBy(func(s *snapshot.Snapshot, name string) *Actor {
	if h, ok := xslices.First(hostsByNode(s, name)); ok {
		return ofHost(s, h)[0]
	}
	gap := kube.Nodes.GapForMore(s)
	if node, ok := kube.Nodes.Find(s, name); ok && node.Deleting {
		gap = fact.Need("the role of a node that is being deleted", "check again once its pods have moved")
	}
	return &Actor{Subjects: kube.Nodes.Refs(name), Way: Machine, Gap: gap, place: vaguePlace(s, gap)}
})

var podsByNode = snapshot.IndexEach(kube.Pods.Seen, func(pod *kube.Pod) []string {
	if !placement.IsOnFargate(pod) {
		return nil
	}
	return []string{pod.Node}
})

func ofHost(s *snapshot.Snapshot, h *hosts.Host) []*Actor {
	a := Actor{Subjects: h.Subjects(), Way: Machine, session: h.InstanceID()}
	role, gap := h.Role.Unpack()
	switch {
	case h.Compute == hosts.Fargate:
		a.Gap = kube.Pods.Need("the pod of a Fargate node, which names its profile")
		if pod, ok := xslices.First(podsByNode(s, h.Node.Name)); ok {
			a.takeProfile(s, placement.ProfileOf(pod).Key())
		}
	case h.IsHybrid():
		a.Gap = fact.Need("the role of a hybrid node", "run aws sts get-caller-identity on it")
		a.place.isNowhere = true
		return []*Actor{&a}
	case gap != nil:
		a.Gap = gap
	case h.Role.IsAbsent():
		a.Lack = "its instance profile holds no role"
		a.Facts.Show("role of "+h.Label(), "none in its instance profile", h.Role.From())
	default:
		a.Role = withPath(s, cmp.Or(role.ARN, RoleNamed(s, role.Name)))
		a.Facts.Add(fact.Shows("role of "+h.Label(), a.Role, h.Role.From()).About(aws.RoleRef(a.Role)))
	}
	return a.at(placesOf(s, h))
}

// OfProfile returns the actors that the next nodes of a Fargate profile will be.
func OfProfile(s *snapshot.Snapshot, profile *aws.FargateProfile) []*Actor {
	a := Actor{Subjects: aws.FargateProfiles.Refs(profile.ID), Way: Machine}
	a.takeProfile(s, profile.ID)
	return a.at(placesIn(s, profile.Subnets, nil))
}

func (a *Actor) takeProfile(s *snapshot.Snapshot, name string) {
	profile, ok := aws.FargateProfiles.Find(s, name)
	if !ok || profile.Role == "" {
		a.Gap = missing(s, aws.FargateProfiles, name, "the execution role of Fargate profile "+name)
		return
	}
	a.Role, a.Gap = withPath(s, profile.Role), nil
	a.Facts.Add(fact.Shows("execution role of Fargate profile "+name, a.Role, profile.From).About(aws.RoleRef(a.Role)))
}

// at returns a copy of the actor for each place.
func (a *Actor) at(places []place) []*Actor {
	return xslices.Map(places, func(p place) *Actor {
		own := *a
		own.place = p
		return &own
	})
}

// alikeNodes holds one Node for each set of them that no pod's selector and no policy is likely to tell apart.
var alikeNodes = snapshot.Derive(func(s *snapshot.Snapshot) (nodes []*kube.Node) {
	isSeen := map[string]bool{}
	for _, node := range kube.Nodes.Seen(s) {
		labels := maps.Clone(node.Labels)
		delete(labels, "kubernetes.io/hostname")
		a := OfNode(s, node.Name)
		key := fmt.Sprint(labels, node.Taints, a.Role, a.place.gateways, a.place.isVague)
		if !isSeen[key] && !node.Deleting && node.ComputeType() != "fargate" {
			isSeen[key], nodes = true, append(nodes, node)
		}
	}
	return nodes
})

// A home is a machine that a pod runs on, or may.
type home struct {
	*Actor
	// node is "" for one that does not exist yet.
	node      string
	isFargate bool
}

// homesOf returns the pod's node or, if it has none, one of each sort that could take it.
func homesOf(s *snapshot.Snapshot, p Pod) (homes []home) {
	if p.Node != "" {
		return []home{{Actor: OfNode(s, p.Node), node: p.Node}}
	}
	switch profile, gap := p.profile(s).Unpack(); {
	case gap != nil:
		return unknownHome(s, gap)
	case profile != nil:
		return xslices.Map(OfProfile(s, profile), func(a *Actor) home { return home{Actor: a, isFargate: true} })
	}
	for _, node := range alikeNodes(s) {
		_, isRepelled := placement.Untolerated(p.Placement, placement.Settled(node).Taints)
		if !isRepelled && placement.Selects(p.Placement, node) {
			homes = append(homes, home{Actor: OfNode(s, node.Name), node: node.Name})
		}
	}
	if len(homes) > 0 {
		return homes
	}
	// Any group may add the node, so the role is known only if they all have the same.
	next := OfHosts(s, xslices.Filter(hosts.All(s), func(h *hosts.Host) bool { return h.Next })...)
	if len(next) > 0 && !slices.ContainsFunc(next, func(a *Actor) bool { return a.Role != next[0].Role }) {
		return xslices.Map(next, func(a *Actor) home { return home{Actor: a} })
	}
	return unknownHome(
		s,
		fact.FirstGap(kube.Nodes.Incomplete(s), fact.Need("the node that a pod gets", "check again once it has one")),
	)
}

func unknownHome(s *snapshot.Snapshot, gap *fact.Gap) []home {
	return []home{{Actor: &Actor{Way: Machine, Gap: gap, place: vaguePlace(s, gap)}}}
}

// Beneath returns the actors that the pods' machines are, which pull their images. Each has its pods as its subjects.
func Beneath(s *snapshot.Snapshot, pods ...Pod) []*Actor {
	return merge(xslices.FlatMap(pods, func(p Pod) []*Actor {
		return xslices.Map(homesOf(s, p), func(h home) *Actor {
			own := *h.Actor
			own.Subjects = subject.List(p.Subject)
			return &own
		})
	}))
}
