package reach

import (
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var aclsBySubnet = snapshot.IndexEach(aws.NetworkACLs.Seen, func(acl *aws.NetworkACL) []string { return acl.Subnets })

// toleratedShare is the part of the reply ports that an ACL may deny. Hardening guides have it deny a few, such as 3389.
const toleratedShare = 10

// LastEntry is the number of the entry that ends every ACL, and denies the rest.
const LastEntry = 32767

// acl takes ACLOut or ACLIn, also for a reply.
func (p *packet) acl(gate Gate, subnet *aws.Subnet, l leg) {
	step := l.step(gate, "network ACL")
	acl, ok := xslices.First(aclsBySubnet(p.s, subnet.ID))
	if !ok { // every subnet is associated with one
		p.add(step.lacking(aws.NetworkACLs.GapForMore(p.s)))
		return
	}
	direction, entries, peer := "outbound", acl.Out, l.target
	if gate == ACLIn {
		direction, entries, peer = "inbound", acl.In, l.source
		step.Peer = l.from
	}
	step.ACL, step.Cause, step.From = acl, acl.ID, acl.From
	step.Place = direction + " rules of " + acl.ID + ", for " + subnet.ID
	step.Refs = subject.List(aws.NetworkACLs.Ref(acl.ID), subnet.Subject())
	if slices.ContainsFunc(entries, func(e aws.ACLEntry) bool { return !e.Range.IsValid() }) {
		p.add(step.lacking(aws.NetworkACLs.Need("a range in a network ACL, which was redacted")))
		return
	}
	p.add(applyEntries(step, xslices.Filter(entries, func(e aws.ACLEntry) bool { return p.contains(e.Range, peer) })))
}

// applyEntries applies to each of the ports the first of the entries that covers it.
func applyEntries(step Step, entries []aws.ACLEntry) Step {
	ports := step.Ports
	starts := []int32{ports.From, ports.To + 1}
	for _, entry := range entries {
		starts = append(starts, max(min(entry.From, ports.To+1), ports.From), max(min(entry.To, ports.To)+1, ports.From))
	}
	slices.Sort(starts)
	starts = slices.Compact(starts)
	var denied int32
	// Of the entries that agree, the one that settles most ports is named: it is the one to mend.
	deciding, settled := map[bool]aws.ACLEntry{}, map[int32]int32{}
	for i, entry := range firstCovering(entries, ports.Protocol, starts[:len(starts)-1]) {
		start := starts[i]
		settled[entry.Number] += starts[i+1] - start
		if earlier, seen := deciding[entry.Allows]; !seen || settled[entry.Number] > settled[earlier.Number] {
			deciding[entry.Allows] = entry
		}
		if !entry.Allows {
			denied += starts[i+1] - start
		}
	}
	passes := denied*toleratedShare < ports.To-ports.From+1
	entry := deciding[passes]
	what, why := ports.String(), "The first entry of a network ACL that matches decides."
	if step.Gate.IsReply() {
		what, why = "replies on "+what, "A network ACL keeps no state, so replies need an entry of their own."
	}
	step.Entry = entry.Number
	switch {
	case entry.Number >= LastEntry:
		return step.refusing("no entry allows "+what+" with "+step.Peer.addressLabel(), why)
	case passes:
		return step.passing(fmt.Sprintf("entry %d allows %s with %s", entry.Number, what, entry.Range))
	}
	return step.refusing(fmt.Sprintf("entry %d denies %s with %s", entry.Number, what, entry.Range), why)
}

// firstCovering returns the entry that decides each of some sorted ports.
func firstCovering(entries []aws.ACLEntry, protocol inet.Protocol, ports []int32) []aws.ACLEntry {
	deciding := slices.Repeat([]aws.ACLEntry{{Number: LastEntry}}, len(ports))
	// A port that is decided points to a later one, so that no entry walks over it again. An open one points to itself.
	next := make([]int, len(ports)+1)
	for i := range next {
		next[i] = i
	}
	openFrom := func(i int) int {
		for next[i] != i {
			next[i] = next[next[i]]
			i = next[i]
		}
		return i
	}
	for _, entry := range entries {
		first := 0
		if entry.Protocol != inet.AnyProtocol && protocol.HasPorts() {
			first, _ = slices.BinarySearch(ports, entry.From)
		}
		for i := openFrom(first); i < len(ports) && covers(entry.Ports, protocol, ports[i]); i = openFrom(i) {
			deciding[i], next[i] = entry, i+1
		}
	}
	return deciding
}
