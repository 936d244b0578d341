package reach

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func covers(rule inet.Ports, protocol inet.Protocol, port int32) bool {
	return rule.Protocol == inet.AnyProtocol ||
		(rule.Protocol == protocol && (!protocol.HasPorts() || (rule.From <= port && port <= rule.To)))
}

// groups applies the union of a class's security groups. They are stateful, so a reply needs no rule.
func (p packet) groups(gate Gate, own, peer *Class, address netip.Addr) Step {
	direction, preposition := "inbound", " from "
	if gate == GroupOut {
		direction, preposition = "outbound", " to "
	}
	step := Step{
		Gate:  gate,
		Place: direction + " rules of " + strings.Join(own.Groups, ", "),
		Refs:  aws.SecurityGroups.Refs(slices.Concat(own.Groups, peer.Groups)...),
	}
	step.Cause = direction + " rules of " + strings.Join(own.Groups, ", ")
	var gap *fact.Gap
	var from fact.Origin
	if len(own.Groups) == 0 {
		gap = aws.Interfaces.Need("the security groups of the " + own.Name)
	}
	for _, id := range own.Groups {
		group, ok := aws.SecurityGroups.Find(p.s, id)
		if !ok {
			gap = aws.SecurityGroups.GapForMore(p.s)
			continue
		}
		from = cmp.Or(from, group.From)
		if !group.HasRules {
			gap = aws.SecurityGroups.Need(
				"all rules of the security groups, of which a state, a plan or a redacted reply shows only some")
		}
		rules := group.In
		if gate == GroupOut {
			rules = group.Out
		}
		for _, rule := range rules {
			if !covers(rule.Ports, p.Port.Protocol, p.Port.From) {
				continue
			}
			matches := p.matches(rule, peer, address)
			gap = cmp.Or(gap, matches.Gap())
			if matches.Is(true) {
				step.Place, step.Passes = direction+" rules of "+id, fact.Known(true, group.From)
				step.Rule = rule.String() + preposition + cmp.Or(rule.Group, rule.PrefixList, rule.Range.String())
				return step
			}
		}
	}
	step.Rule, step.Passes = "none for "+p.Port.String()+preposition+peer.Label(), fact.Known(false, from)
	if gap != nil {
		step.Passes = fact.Unknown[bool](gap)
	}
	return step
}

// Label returns what a rule would have to name to admit the class. With groups it is the same in every subnet.
func (c *Class) Label() string {
	if c == Internet {
		return "the " + c.Name
	}
	if len(c.Groups) > 0 {
		return strings.Join(c.Groups, ", ") + " or the addresses of the " + c.Name
	}
	return strings.Join(xslices.Map(c.Subnet.Ranges, netip.Prefix.String), " or ")
}

func (p packet) matches(rule aws.GroupRule, peer *Class, address netip.Addr) fact.Fact[bool] {
	switch {
	case rule.PrefixList != "":
		return fact.Map(prefixList(p.s, rule.PrefixList), func(ranges []netip.Prefix) bool {
			return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(address) })
		})
	case rule.Group == terraform.AfterApply || (rule.Group != "" && slices.Contains(peer.Groups, terraform.AfterApply)):
		return fact.Unknown[bool](
			fact.Need("the peer of a security group rule, which is known only after apply",
				"apply what it depends on first, and plan again"),
		)
	case rule.Group != "" && len(peer.Groups) == 0 && !peer.Unfiltered:
		return fact.Unknown[bool](aws.Interfaces.Need("the security groups of the " + peer.Name))
	}
	return fact.Of(rule.Range.Contains(address) || slices.Contains(peer.Groups, rule.Group))
}

func prefixList(s *snapshot.Snapshot, id string) fact.Fact[[]netip.Prefix] {
	list, ok := aws.PrefixLists.Find(s, id)
	if !ok || list.Partial {
		return fact.Unknown[[]netip.Prefix](aws.PrefixLists.GapForMore(s))
	}
	return fact.Known(list.Ranges, list.From)
}

// AdmitsAnyone reports whether some rule lets a port in, whatever its source. It is for traffic that keeps its client's address.
func AdmitsAnyone(s *snapshot.Snapshot, to *Class, port inet.Ports) Answer {
	step := Step{Gate: GroupIn, Place: "inbound rules of " + strings.Join(to.Groups, ", "), Rule: "none for " + port.String()}
	step.Cause, step.Refs = "inbound rules of "+strings.Join(to.Groups, ", "), aws.SecurityGroups.Refs(to.Groups...)
	gap := aws.SecurityGroups.GapForMore(s)
	read := 0
	for _, id := range to.Groups {
		if group, ok := aws.SecurityGroups.Find(s, id); ok && group.HasRules {
			read++
			step.Passes = fact.Known(false, group.From)
			if slices.ContainsFunc(group.In, func(r aws.GroupRule) bool {
				return r.Group == "" && covers(r.Ports, port.Protocol, port.From)
			}) {
				return Answer{Allowed: fact.Known(true, group.From)}
			}
		}
	}
	if read == 0 || read < len(to.Groups) {
		return Answer{Allowed: fact.Unknown[bool](gap)}
	}
	return Answer{step.Passes, []Step{step}}
}

var aclsBySubnet = snapshot.IndexEach(aws.NetworkACLs.Seen, func(acl *aws.NetworkACL) []string { return acl.Subnets })

// aclOf is never absent: every subnet is associated with one.
func aclOf(s *snapshot.Snapshot, subnet *aws.Subnet) fact.Fact[*aws.NetworkACL] {
	if acls := aclsBySubnet(s, subnet.ID); len(acls) > 0 {
		return fact.Known(acls[0], acls[0].From)
	}
	return fact.Unknown[*aws.NetworkACL](aws.NetworkACLs.GapForMore(s))
}

// toleratedShare is the part of the reply ports that an ACL may deny. Hardening guides have it deny a few, such as 3389.
const toleratedShare = 10

// LastEntry is the number of the entry that ends every ACL, and denies the rest.
const LastEntry = 32767

// acl applies the first entry that matches, to each of the ports.
func (p packet) acl(gate Gate, own *Class, peer netip.Addr, ports inet.Ports) Step {
	found := aclOf(p.s, own.Subnet)
	acl, ok := found.Get()
	if !ok {
		return Step{Gate: gate, Passes: fact.Unknown[bool](found.Gap())}
	}
	direction, entries := "inbound", acl.In
	if gate == ACLOut || gate == ReplyACLOut {
		direction, entries = "outbound", acl.Out
	}
	step := Step{
		Gate:  gate,
		ACL:   acl,
		Cause: acl.ID,
		Place: fmt.Sprintf("%s rules of %s, for %s", direction, acl.ID, own.Subnet.ID),
	}
	step.Refs = subject.List(aws.NetworkACLs.Ref(acl.ID), own.Subnet.Subject())
	if slices.ContainsFunc(entries, func(e aws.ACLEntry) bool { return !e.Range.IsValid() }) {
		step.Passes = fact.Unknown[bool](aws.NetworkACLs.Need("a range in a network ACL, which was redacted"))
		return step
	}
	starts := []int32{ports.From, ports.To + 1}
	for _, entry := range entries {
		starts = append(starts, max(min(entry.From, ports.To+1), ports.From), max(min(entry.To, ports.To)+1, ports.From))
	}
	slices.Sort(starts)
	starts = slices.Compact(starts)
	var denied int32
	// Of the entries that agree, the one that settles most ports is named: it is the one to mend.
	deciding, settled := map[bool]aws.ACLEntry{}, map[int32]int32{}
	for i, start := range starts[:len(starts)-1] {
		entry := aws.ACLEntry{Number: LastEntry}
		if j := slices.IndexFunc(entries, func(e aws.ACLEntry) bool {
			return e.Range.Contains(peer) && covers(e.Ports, ports.Protocol, start)
		}); j >= 0 {
			entry = entries[j]
		}
		settled[entry.Number] += starts[i+1] - start
		if earlier, seen := deciding[entry.Allows]; !seen || settled[entry.Number] > settled[earlier.Number] {
			deciding[entry.Allows] = entry
		}
		if !entry.Allows {
			denied += starts[i+1] - start
		}
	}
	passes := denied*toleratedShare < ports.To-ports.From+1
	step.Passes, step.Entry = fact.Known(passes, acl.From), deciding[passes].Number
	step.Rule = describeEntry(deciding[passes], ports, gate >= ReplyACLOut)
	return step
}

func describeEntry(entry aws.ACLEntry, ports inet.Ports, isReply bool) string {
	what := ports.String()
	if isReply {
		what = "replies on " + what
	}
	switch {
	case entry.Number >= LastEntry:
		return "no entry allows " + what
	case entry.Allows:
		return fmt.Sprintf("entry %d allows %s with %s", entry.Number, what, entry.Range)
	}
	return fmt.Sprintf("entry %d denies %s with %s", entry.Number, what, entry.Range)
}

// route takes the longest prefix. Within a VPC that is the local route, unless a more specific one sends the traffic to an
// appliance.
func (p packet) route(gate Gate, own *Class, to netip.Addr) Step {
	table, gap := routes.Table(p.s, own.Subnet).Unpack()
	if gap != nil {
		return Step{Gate: gate, Passes: fact.Unknown[bool](gap)}
	}
	// Every table has a local route for each range of its VPC, so a shorter prefix never wins.
	best := aws.Route{Target: "local"}
	for _, route := range table.Routes {
		if route.Destination.Contains(to) && route.Destination.Bits() > max(best.Destination.Bits(), shortestVPC-1) {
			best = route
		}
	}
	step := Step{
		Gate:   gate,
		Place:  "route of " + table.ID + " for " + to.String(),
		Rule:   best.Target,
		Passes: fact.Known(!best.Blackhole, table.From),
	}
	step.Cause, step.Refs = "route of "+table.ID, aws.RouteTables.Refs(table.ID)
	if best.Blackhole {
		step.Rule = best.Destination.String() + " to " + best.Target + ", which is gone"
	} else if best.Target != "local" {
		step.Passes = fact.Unknown[bool](
			fact.Need("what "+best.Target+" does with traffic between subnets", "see that appliance's own rules"))
	}
	return step
}

// shortestVPC is the prefix length of the largest range that a VPC can have.
const shortestVPC = 16
