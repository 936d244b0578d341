// Package refusal words why a gate of AWS refuses a flow, and the narrowest change that opens it.
package refusal

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Judge asks about a flow. If it is refused, the gates that refuse it are added to the fault.
func Judge(s *snapshot.Snapshot, flow reach.Flow, fault check.Fault) check.Verdict {
	return JudgeAnswer(s, flow, reach.Ask(s, flow), fault)
}

// JudgeAnswer is Judge for a flow that has been asked about.
func JudgeAnswer(s *snapshot.Snapshot, flow reach.Flow, answer reach.Answer, fault check.Fault) check.Verdict {
	if !answer.IsRefused() {
		return check.OK().Unless(answer.Allowed.Gap())
	}
	return check.Fail(Explain(s, flow, answer, fault))
}

// Explain gives a fault the gates that refuse a flow, and what opens them.
func Explain(s *snapshot.Snapshot, flow reach.Flow, answer reach.Answer, fault check.Fault) check.Fault {
	// All flows that one rule refuses have the same cause.
	first := answer.Refusal()
	fault.Cause = strings.TrimSpace(fault.Cause + " " + first.Cause)
	fault.Why = strings.TrimSpace(whyRefused[first.Gate] + " " + fault.Why)
	// Every gate that refuses is shown, so that the traffic flows once the remedy is pasted.
	for _, gate := range answer.Steps {
		if gate.Refuses() {
			fault.Examples = append(fault.Examples, gate.Evidence())
			fault.Remedy.Add(open(s, flow, gate))
		}
	}
	return fault
}

const (
	aclOrder  = "The first entry of a network ACL that matches decides."
	stateless = "A network ACL keeps no state, so replies need an entry of their own."
	deadRoute = "A more specific route than the local one leads to something that was deleted."
)

var whyRefused = map[reach.Gate]string{
	reach.GroupOut:    "None of the sender's security groups lets it out.",
	reach.GroupIn:     "None of the receiver's security groups lets it in.",
	reach.ACLOut:      aclOrder,
	reach.ACLIn:       aclOrder,
	reach.ReplyACLOut: stateless,
	reach.ReplyACLIn:  stateless,
	reach.Route:       deadRoute,
	reach.ReplyRoute:  deadRoute,
}

// open returns the narrowest rule that lets a flow pass the gate.
func open(s *snapshot.Snapshot, flow reach.Flow, step reach.Step) check.Remedy {
	if peerAt(flow, step.Gate) == reach.Internet {
		return allowInternet(flow, step)
	}
	switch step.Gate {
	case reach.GroupIn:
		return allowInGroup(s, flow, flow.To, flow.From, false)
	case reach.GroupOut:
		return allowInGroup(s, flow, flow.From, flow.To, true)
	case reach.Route, reach.ReplyRoute:
		return check.Do("Delete that route, or point it at the appliance's successor.")
	}
	return allowInACL(s, flow, step)
}

// peerAt returns the end of a flow whose addresses a gate's rules name.
func peerAt(flow reach.Flow, gate reach.Gate) *reach.Class {
	if gate == reach.GroupOut || gate == reach.ACLOut || gate == reach.ReplyACLIn {
		return flow.To
	}
	return flow.From
}

// allowInternet has no command, since kubeseam never proposes a rule that is open to the world.
func allowInternet(flow reach.Flow, step reach.Step) check.Remedy {
	traffic := flow.Port.String() + " to"
	if step.Gate == reach.ReplyACLIn {
		traffic = fmt.Sprintf("replies on ports %d-%d from", reach.AWSPorts[0], reach.AWSPorts[1])
	}
	return check.Do("In the " + step.Place + ", allow " + traffic + " the public addresses that the nodes need.").
		About(step.Refs...)
}

func rangeOf(c *reach.Class, ipv6 bool) string {
	for _, own := range c.Subnet.Ranges {
		if own.Addr().Is6() == ipv6 {
			return own.String()
		}
	}
	return ""
}

// ownGroup prefers the group that has the cluster's tag. A load balancer's shared backend group has it too.
func ownGroup(s *snapshot.Snapshot, c *reach.Class) string {
	for _, id := range c.Groups {
		if group, ok := aws.SecurityGroups.Find(s, id); ok && group.Tags.Has(aws.ClusterKey(s.Name.Or(""))) {
			return id
		}
	}
	return c.Groups[0]
}

func allowInGroup(s *snapshot.Snapshot, flow reach.Flow, own, peer *reach.Class, egress bool) check.Remedy {
	rule := aws.RulePiece{Of: ownGroup(s, own), Egress: egress, GroupRule: aws.GroupRule{Ports: flow.Port}}
	if len(peer.Groups) > 0 {
		rule.Group = ownGroup(s, peer)
	} else if rule.Range, _ = netip.ParsePrefix(rangeOf(peer, flow.IPv6)); !rule.Range.IsValid() {
		return check.Do("Allow "+flow.Port.String()+" with subnet "+peer.Subnet.ID+" in "+rule.Of+".").
			About(aws.SecurityGroups.Ref(rule.Of), peer.Subnet.Subject())
	}
	return check.Edit(s, "Allow it, here and in the code that owns the group:", edit.Allow(rule))
}

// allowInACL allows the whole VPC range that holds the peer, so that one entry serves all its subnets.
func allowInACL(s *snapshot.Snapshot, flow reach.Flow, step reach.Step) check.Remedy {
	peer := peerAt(flow, step.Gate)
	ports := flow.Port
	entries := step.ACL.In
	direction := "--ingress"
	if step.Gate == reach.ACLOut || step.Gate == reach.ReplyACLOut {
		entries, direction = step.ACL.Out, "--egress"
	}
	if step.Gate >= reach.ReplyACLOut {
		ports.From, ports.To = reach.AWSPorts[0], reach.AWSPorts[1]
	}
	number, ok := freeNumber(entries, step.Entry, ports)
	if !ok {
		return check.Do(fmt.Sprintf("Remove or narrow entry %d of %s, so that it allows %s with %s.",
			step.Entry, step.ACL.ID, ports, vpcRange(s, peer, flow.IPv6)))
	}
	rangeFlag := "--cidr-block"
	if flow.IPv6 {
		rangeFlag = "--ipv6-cidr-block"
	}
	words := []string{
		"ec2",
		"create-network-acl-entry",
		"--network-acl-id",
		step.ACL.ID,
		direction,
		"--rule-number",
		fmt.Sprint(number),
		"--rule-action",
		"allow",
		"--protocol",
		strconv.Itoa(int(ports.Protocol)),
		rangeFlag,
		vpcRange(s, peer, flow.IPv6),
	}
	if ports.Protocol.HasPorts() {
		words = append(words, "--port-range", fmt.Sprintf("From=%d,To=%d", ports.From, ports.To))
	}
	text := "Allow it, here and in the code that owns the ACL:"
	if step.Entry < reach.LastEntry {
		text = fmt.Sprintf(
			"Remove or narrow entry %d of %s. Or allow it ahead of that entry, here and in the code that owns the ACL:",
			step.Entry,
			step.ACL.ID,
		)
	}
	return check.Do(text, s.AWS(words...))
}

// freeNumber returns a number just ahead of the deciding entry, so that earlier denials still hold.
// It depends on the port, so that the commands for several ports can all be pasted.
func freeNumber(entries []aws.ACLEntry, deciding int32, ports inet.Ports) (int32, bool) {
	end, previous := min(deciding, reach.LastEntry), int32(0)
	for _, entry := range entries {
		if entry.Number < end {
			previous = max(previous, entry.Number)
		}
	}
	room := end - previous - 1
	if room <= 0 {
		return 0, false
	}
	return previous + 1 + (ports.From+int32(ports.Protocol))%room, true //nolint:gosec // A protocol's number is small.
}

func vpcRange(s *snapshot.Snapshot, c *reach.Class, ipv6 bool) string {
	if vpc, ok := aws.VPCs.Find(s, c.Subnet.VPC); ok {
		for _, whole := range vpc.Ranges {
			if whole.Addr().Is6() == ipv6 && slices.ContainsFunc(c.Subnet.Ranges, whole.Overlaps) {
				return whole.String()
			}
		}
	}
	return rangeOf(c, ipv6)
}
