package refusal

import (
	"fmt"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func allowInACL(s *snapshot.Snapshot, step reach.Step) check.Remedy {
	ports, peer := step.Ports, vpcRange(s, step.Peer, step.IPv6)
	entries, direction := step.ACL.In, "--ingress"
	if step.Gate.IsOutbound() {
		entries, direction = step.ACL.Out, "--egress"
	}
	if step.Gate.IsReply() {
		ports.From, ports.To = reach.AWSPorts[0], reach.AWSPorts[1]
	}
	number, ok := freeNumber(entries, step.Entry, ports)
	if !ok {
		return check.Do(
			fmt.Sprintf("Remove or narrow entry %d of %s, so that it allows %s with %s.", step.Entry, step.ACL.ID, ports, peer))
	}
	rangeFlag := "--cidr-block"
	if step.IPv6 {
		rangeFlag = "--ipv6-cidr-block"
	}
	words := []string{
		"ec2", "create-network-acl-entry", "--network-acl-id", step.ACL.ID, direction, "--rule-number", fmt.Sprint(number),
		"--rule-action", "allow", "--protocol", strconv.Itoa(int(ports.Protocol)), rangeFlag, peer,
	}
	if ports.Protocol.HasPorts() {
		words = append(words, "--port-range", fmt.Sprintf("From=%d,To=%d", ports.From, ports.To))
	}
	text := "Allow it, here and in the code that owns the ACL:"
	if step.Entry < reach.LastEntry {
		text = fmt.Sprintf("Remove or narrow entry %d of %s. ", step.Entry, step.ACL.ID) +
			"Or allow it ahead of that entry, here and in the code that owns the ACL:"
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
