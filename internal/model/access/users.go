package access

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Users returns the actors that make their calls as a role or one of its sessions. That of a node has its instance's name, and
// is also used by the pods there that have no role of their own.
func Users(s *snapshot.Snapshot, arn string) []*Actor {
	wanted := OfRole(s, arn)
	if h, ok := xslices.First(hostsByInstance(s, wanted.session)); ok && wanted.session != "" {
		return xslices.Filter(actorsOn(s, h), func(a *Actor) bool { return a.Role == wanted.Role })
	}
	return usersOfRole(s, wanted.Role)
}

var (
	hostsByInstance = snapshot.Index(allHosts, (*hosts.Host).InstanceID)
	hostsByRole     = snapshot.Index(
		allHosts,
		func(h *hosts.Host) string { return strings.ToLower(h.Role.Or(hosts.Role{}).Name) },
	)
	podsOn = snapshot.Index(currentPods, func(pod *kube.Pod) string { return pod.Node })
)

func currentPods(s *snapshot.Snapshot) []*kube.Pod {
	return xslices.Without(kube.Pods.Seen(s), func(pod *kube.Pod) bool { return pod.Finished || pod.Deleting })
}

var actorsOn = snapshot.DeriveBy(func(s *snapshot.Snapshot, h *hosts.Host) []*Actor {
	actors := OfHosts(s, h)
	if h.Node != nil {
		actors = append(actors, OfPods(s, xslices.Map(podsOn(s, h.Node.Name), Present)...)...)
	}
	return actors
})

// podsByRole holds the pods that may have a role, by its name in lower case.
// Those whose role is not known are under redact.SetElsewhere.
var podsByRole = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]*kube.Pod {
	return xslices.GroupByEach(currentPods(s), func(pod *kube.Pod) []string {
		key := pod.Namespace + "/" + pod.ServiceAccount
		arns := []string{credentials.Variable(pod.Containers, credentials.RoleVariable)}
		if account, ok := kube.ServiceAccounts.Find(s, key); ok {
			arns = append(arns, account.Role)
		}
		if association, ok := aws.Associations.Find(s, key); ok && association.Role != "" {
			arns = append(arns, association.Role, association.Target.Fact(association.From).Or(""))
		} else if credentials.Variable(pod.Containers, credentials.AgentVariable) != "" {
			arns = append(arns, redact.SetElsewhere)
		}
		return xslices.Distinct(xslices.Map(xslices.Remove(arns, ""), lowerName))
	})
})

func lowerName(arn string) string { return strings.ToLower(aws.NameInARN(arn)) }

var usersOfRole = snapshot.DeriveBy(func(s *snapshot.Snapshot, role string) []*Actor {
	name := lowerName(role)
	actors := append(OfHosts(s, hostsByRole(s, name)...), OfPods(s, xslices.Map(podsByRole(s)[name], Present)...)...)
	return xslices.Filter(actors, func(a *Actor) bool { return a.Role == role })
})

// UnseenUsers returns the gap if Users may have missed some.
func UnseenUsers(s *snapshot.Snapshot, arn string) *fact.Gap {
	wanted := OfRole(s, arn)
	if !strings.HasPrefix(wanted.session, "i-") {
		return unseenPods(s, lowerName(wanted.Role))
	}
	if h, ok := xslices.First(hostsByInstance(s, wanted.session)); ok {
		return h.Role.Gap()
	}
	return fact.FirstGap(kube.Nodes.Unlisted(s), aws.Instances.Unlisted(s))
}

var unseenPods = snapshot.DeriveBy(func(s *snapshot.Snapshot, name string) *fact.Gap {
	gap := kube.Pods.Unlisted(s)
	for _, a := range OfPods(s, xslices.Map(slices.Concat(podsByRole(s)[name], podsByRole(s)[redact.SetElsewhere]), Present)...) {
		gap = fact.FirstGap(gap, a.Gap)
	}
	return gap
})

// EveryRole returns the ARNs of the roles that any pod, ServiceAccount or machine has.
func EveryRole(s *snapshot.Snapshot) []string {
	roles := xslices.FlatMap(OfHosts(s, allHosts(s)...), (*Actor).Roles)
	for _, account := range kube.ServiceAccounts.Seen(s) {
		roles = append(roles, account.Role)
	}
	for _, association := range aws.Associations.Seen(s) {
		roles = append(roles, association.Role, association.Target.Fact(association.From).Or(""))
	}
	for _, pod := range kube.Pods.Seen(s) {
		roles = append(roles, credentials.Variable(pod.Containers, credentials.RoleVariable))
	}
	return xslices.Remove(xslices.Distinct(roles), "")
}
