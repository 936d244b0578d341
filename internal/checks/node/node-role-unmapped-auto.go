package node

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/signin"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// autoModeEntry is the only type of access entry with which Auto Mode takes a NodeClass's role.
const autoModeEntry = "EC2"

// judgeAutoPool covers the next node of one of Auto Mode's NodePools. EKS maps the role of its built-in NodeClass, and no other.
func judgeAutoPool(s *snapshot.Snapshot, next *hosts.Host) check.Verdict {
	pool, _ := kube.NodePools.Find(s, next.Group)
	found := kube.AutoNodeClasses.Get(s, pool.Class)
	class, exists := found.Get()
	if pool.Class == kube.BuiltInClass {
		return check.Skip()
	} else if !exists {
		return check.Unknown(found.Gap())
	}
	h := next.OfAutoClass(s, class)
	mapping := signin.OfHost(s, h)
	m, isMapped := mapping.Get()
	if !isMapped {
		return check.Unknown(mapping.Gap())
	}
	principal := signin.PrincipalOf(s, h.Role.Or(hosts.Role{}))
	if m.Flaw == signin.NoFlaw && m.Entry != nil && m.Entry.Type == autoModeEntry {
		return check.OK().Unless(signin.Described(s, principal).Gap()) // the entry may be older than the role
	}
	fault := roleFault(s, h, principal, m)
	fault.Subjects = poolRefs(pool)
	if aws.Roles.Get(s, principal.Name).IsAbsent() {
		fault.SymptomOf = templateUnlaunchable.On(h.Subject)
	}
	if m.Flaw != signin.EntryTooOld {
		fault.Cause, fault.Remedy = principal.Name, withAutoModePolicy(s, h, principal, mapAsNode(s, h, principal, m))
		fault.Summary = "Auto Mode launches no node with the role " + principal.Name + ": it has no access entry of type EC2."
		fault.Why = "EKS makes that entry only for the role of its built-in NodeClass. Without it, another class is not ready."
	}
	var mayBeMapped *fact.Gap
	if m.Entry == nil && s.Changes(aws.EKSClusters) {
		mayBeMapped = fact.Need(
			"whether the change makes "+principal.Name+" the role of Auto Mode's built-in pools, which EKS maps",
			"check again after the apply",
		)
	}
	return check.Fail(fault).Unless(mayBeMapped)
}

// withAutoModePolicy adds what an entry of type EC2 needs before it gives a node any rights.
func withAutoModePolicy(s *snapshot.Snapshot, h *hosts.Host, principal signin.Principal, remedy check.Remedy) check.Remedy {
	if h.Compute != hosts.AutoMode {
		return remedy
	}
	return remedy.Do("Then give the entry the rights of Auto Mode's nodes:",
		s.AWS("eks", "associate-access-policy", "--cluster-name", s.Name.Or(""), "--principal-arn", principal.ARN(),
			"--policy-arn", "arn:"+principal.Partition+":eks::aws:cluster-access-policy/AmazonEKSAutoNodePolicy",
			"--access-scope", "type=cluster"))
}
