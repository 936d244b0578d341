package reach

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ForEveryClient returns the target's gates for a flow from a load balancer that keeps its clients' addresses.
// A step passes only if it does so whatever the address.
func ForEveryClient(s *snapshot.Snapshot, f Flow) []Step {
	const anyone = "every client"
	steps := []Step{applyGroups(s, GroupIn, f.To, f.Port, anyone, func(rule aws.GroupRule) fact.Fact[bool] {
		if rule.Group != "" { // a reference to the load balancer's group holds for its clients too
			return isNamedBy(rule, f.From)
		}
		return fact.Of(rule.Range.Bits() == 0 && rule.Range.Addr().Is6() == f.IPv6)
	})}
	acl, ok := xslices.First(aclsBySubnet(s, f.To.Subnet.ID))
	if !ok {
		return append(steps, Step{Gate: ACLIn}.lacking(aws.NetworkACLs.GapForMore(s)))
	}
	// The worst address meets every entry that denies, and only those that allow all.
	apply := func(gate Gate, direction string, ports inet.Ports, entries []aws.ACLEntry) Step {
		step := Step{Gate: gate, Ports: ports, Peer: &Class{Name: "clients"}, From: acl.From}
		step.Place, step.Refs = direction+" rules of "+acl.ID, aws.NetworkACLs.Refs(acl.ID)
		return applyEntries(step, xslices.Filter(entries, func(e aws.ACLEntry) bool {
			return (!e.Range.IsValid() || e.Range.Addr().Is6() == f.IPv6) && (!e.Allows || e.Range.Bits() == 0)
		}))
	}
	replies := inet.Ports{Protocol: f.Port.Protocol, From: AWSPorts[0], To: AWSPorts[1]}
	return append(steps, apply(ACLIn, "inbound", f.Port, acl.In), apply(ACLOut, "outbound", replies, acl.Out))
}
