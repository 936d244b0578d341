package reach

import (
	"cmp"
	"net/netip"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// anywhere stands for the addresses of the internet that no rule singles out.
var anywhere = netip.MustParseAddr("198.51.100.1")

// Internet is the far end of a flow that leaves AWS. It has no Subnet, so only Outward takes it.
var Internet = &Class{Name: "internet", Unfiltered: true}

// Outward returns whether security groups and network ACLs let a flow out to the Internet. It leaves the routes to its
// caller, who names the subnet of the NAT gateway, or nil. It is unknown if they let only some public ranges through.
func Outward(s *snapshot.Snapshot, flow Flow, through *aws.Subnet) Answer {
	from := flow.From
	source, ok := xslices.First(from.standIns(nil, false))
	if !ok {
		return Answer{Allowed: fact.Unknown[bool](aws.Subnets.Need("an IPv4 range of subnet " + from.Subnet.ID))}
	}
	answer := packet{s, flow, source, anywhere}.leave(through)
	if !answer.IsRefused() {
		return answer
	}
	for _, r := range rangesOf(s, Flow{From: from, To: &Class{Subnet: cmp.Or(through, from.Subnet)}}) {
		isPublic := r.Addr().Is4() && r.Addr().IsGlobalUnicast() && !r.Addr().IsPrivate() && !carrierRange.Overlaps(r)
		if isPublic && !(packet{s, flow, source, r.Addr()}).leave(through).IsRefused() {
			return Answer{
				Allowed: fact.Unknown[bool](fact.Need("whether the public ranges that the "+from.Name+" may reach are enough",
					"on a node: curl -sI https://sts.amazonaws.com")),
			}
		}
	}
	return answer
}

// carrierRange is what VPCs use for pods beside the private ranges.
var carrierRange = netip.MustParsePrefix("100.64.0.0/10")

func (p packet) leave(through *aws.Subnet) Answer {
	reply := inet.Ports{Protocol: p.Port.Protocol, From: p.From.SourcePorts[0], To: p.From.SourcePorts[1]}
	steps := []Step{
		p.groups(GroupOut, p.From, p.To, p.target),
		p.acl(ACLOut, p.From, p.target, p.Port),
		p.acl(ReplyACLIn, p.From, p.target, reply),
	}
	if through == nil {
		return conclude(steps)
	}
	// The ACL of the gateway's subnet is crossed on both sides, and on the outer one the gateway uses ports of its own.
	gateway, outerReply := &Class{Subnet: through}, inet.Ports{Protocol: p.Port.Protocol, From: AWSPorts[0], To: AWSPorts[1]}
	steps = append(steps, p.acl(ACLIn, gateway, p.source, p.Port), p.acl(ACLOut, gateway, p.target, p.Port),
		p.acl(ReplyACLIn, gateway, p.target, outerReply), p.acl(ReplyACLOut, gateway, p.source, reply))
	return conclude(steps)
}
