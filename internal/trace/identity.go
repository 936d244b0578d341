package trace

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// identityHops returns the way of a pod's AWS credentials, and none for a pod that uses no AWS identity.
func identityHops(s *snapshot.Snapshot, pod *kube.Pod) (hops []Hop) {
	account, source := credentials.AccountOf(s, pod), credentials.SourceOf(pod)
	association := credentials.AssociationOf(s, account.Key)
	switch {
	case source == credentials.Keys, source == credentials.OptedOut:
	case source == credentials.Agent, association.IsKnown() && source != credentials.WebIdentity:
		hops = podIdentityHops(s, pod, account, association)
	default:
		hops = irsaHops(s, pod, account)
	}
	if d := credentials.DependenceOf(s, pod); d != nil {
		link := Hop{
			Name:     "instance metadata",
			Facts:    slices.Concat(d.Facts, d.Metadata.Facts),
			IDs:      hop.Metadata,
			Subjects: subject.List(pod.Subject()),
		}
		link.Gap = d.Gap()
		hops = append(hops, link)
	}
	return hops
}

// credentialHop has the ID only where the step is broken, since one check speaks for several hops.
func credentialHop(name string, id hop.Set, pod *kube.Pod, step credentials.Step) Hop {
	link := Hop{Name: name, Facts: step.Facts, Gap: step.Gap}
	if step.Problem != "" {
		link.IDs, link.Subjects = id, subject.List(pod.Subject())
	}
	return link
}

func irsaHops(s *snapshot.Snapshot, pod *kube.Pod, account *credentials.Account) []Hop {
	const id = hop.IRSA
	use := credentials.IRSAUse(s, account)
	i := slices.IndexFunc(use.Claims, func(c *credentials.Claim) bool { return slices.Contains(c.Pods, pod) })
	if i < 0 {
		i = slices.IndexFunc(use.Claims, func(c *credentials.Claim) bool { return c.Annotated })
	}
	if i < 0 {
		if record, ok := kube.ServiceAccounts.Find(s, account.Key); ok && record.Role != "" {
			return []Hop{
				{
					Name:  "ServiceAccount",
					Facts: fact.EvidenceList{fact.Shows("role of ServiceAccount "+account.Key, record.Role, record.From)},
					Gap:   use.Gap,
				},
			}
		}
		return nil
	}
	claim := use.Claims[i]
	first := credentials.Step{Facts: fact.EvidenceList{claim.Evidence()}, Gap: use.Gap}
	if slices.Contains(use.Unequipped, pod) {
		first.Problem, first.Facts = credentials.NoVariables, append(first.Facts,
			fact.Shows(credentials.RoleVariable+" of the pod", "not set", pod.From))
	}
	exchange := credentials.Exchanged(s, claim)
	hops := []Hop{
		credentialHop("ServiceAccount", id, pod, first),
		credentialHop("role", id, pod, exchange.Role),
		credentialHop("OIDC provider", id, pod, exchange.Provider),
	}
	if exchange.Role.Problem == "" {
		hops = append(hops, credentialHop("trust", id, pod, exchange.Trust))
	}
	return hops
}

func podIdentityHops(s *snapshot.Snapshot, pod *kube.Pod, account *credentials.Account, found fact.Fact[*aws.Association]) []Hop {
	const id = hop.PodIdentity
	association, ok := found.Get()
	if !ok {
		return []Hop{{Name: "ServiceAccount", Gap: fact.FirstGap(found.Gap(), credentials.NoAssociation)}}
	}
	first := credentials.Step{
		Facts: fact.EvidenceList{
			fact.Shows("association of ServiceAccount "+account.Key, cmp.Or(association.Role, association.AssociationID),
				association.From),
		},
	}
	if credentials.SourceOf(pod) == credentials.Nothing {
		first.Problem, first.Facts = credentials.NoVariables, append(first.Facts, credentials.Equipped(pod, association)...)
	}
	role, trust := credentials.Assumed(s, account, association)
	hops := []Hop{credentialHop("ServiceAccount", id, pod, first), credentialHop("role", id, pod, role)}
	if pod.Node != "" {
		hops = append(hops, credentialHop("agent", id, pod, credentials.AgentOn(s, pod.Node)))
	}
	if role.Problem == "" {
		hops = append(hops, credentialHop("trust", id, pod, trust))
	}
	return hops
}
