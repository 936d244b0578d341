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

// ToInternet returns whether security groups and network ACLs let a class out to the internet on a port. It leaves the routes
// to its caller, who names the subnet of the NAT gateway, or nil. It is unknown if they let only some public ranges through.
func ToInternet(s *snapshot.Snapshot, from *Class, through *aws.Subnet, port inet.Ports) Answer {
	flow := Flow{From: from, To: &Class{Name: "internet", Unfiltered: true, IsOutside: true}, Port: port}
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
	if through != nil && through != p.From.Subnet {
		gateway := &Class{Subnet: through}
		steps = append(steps, p.acl(ACLIn, gateway, p.source, p.Port), p.acl(ACLOut, gateway, p.target, p.Port),
			p.acl(ReplyACLOut, gateway, p.source, reply))
	}
	return conclude(steps)
}
