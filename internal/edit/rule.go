package edit

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Rule adds a rule to a security group. Its Payload is an aws.RulePiece.
var Rule = define(spec{
	ID: "rule", Noun: "rule", Targets: targets{aws.SecurityGroups}, Creates: true, IsShared: true,
	Rights: []string{
		"ec2:DescribeSecurityGroups", "ec2:AuthorizeSecurityGroupIngress", "ec2:AuthorizeSecurityGroupEgress",
		"ec2:RevokeSecurityGroupIngress", "ec2:RevokeSecurityGroupEgress",
	},
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		rule := RuleOf(e)
		return c.AWS("ec2", "authorize-security-group-"+direction(rule), "--group-id", rule.Of, "--ip-permissions",
			permissionArgument(rule))
	},
	Apply: func(d *snapshot.Draft, e Edit) { RuleOf(e).Put(d) },
	Risk:  always("it widens access"),
	Forbidden: func(_ *snapshot.Snapshot, e Edit) string {
		if rule := RuleOf(e); rule.Group == "" && rule.Range.Bits() == 0 {
			return "the rule that it needs would be open to the world"
		}
		return ""
	},
	Payload: parseRule,
})

// Allow returns the edit that adds the rule.
func Allow(rule aws.RulePiece) Edit {
	protocol := ProtocolName(rule.Protocol)
	rule.Ports = inet.PortsOf(protocol, rule.From, rule.To)
	field := fmt.Sprintf(ruleLayout, direction(rule), protocol, rule.From, rule.To, cmp.Or(rule.Group, rule.Range.String()))
	return Edit{Kind: Rule, Target: aws.SecurityGroups.Ref(rule.Of), Field: field, New: To("allow"), Payload: rule}
}

// RuleOf returns what was given to Allow.
func RuleOf(e Edit) aws.RulePiece { return e.Payload.(aws.RulePiece) }

// ruleLayout is the form that a rule has in journals: direction, protocol, ports and peer.
const ruleLayout = "%s %s %d-%d %s"

func parseRule(e Edit) (any, error) {
	var way, protocol, peer string
	var from, to int32
	_, err := fmt.Sscanf(e.Field, ruleLayout, &way, &protocol, &from, &to, &peer)
	rule := aws.RulePiece{Of: e.Key(), Egress: way == "egress"}
	if err != nil || way != direction(rule) {
		return nil, fmt.Errorf("%q is no security group rule", e.Field)
	}
	rule.Ports = inet.PortsOf(protocol, from, to)
	if rule.Range, err = netip.ParsePrefix(peer); err != nil {
		rule.Group = peer
	}
	return rule, nil
}

func direction(rule aws.RulePiece) string {
	if rule.Egress {
		return "egress"
	}
	return "ingress"
}

// ProtocolName returns a protocol as EC2 takes it.
func ProtocolName(protocol inet.Protocol) string {
	if protocol.HasPorts() {
		return strings.ToLower(protocol.String())
	}
	return strconv.Itoa(int(protocol))
}

// PortRange returns the ports as EC2 takes them, which is as -1 for a protocol that has none.
func PortRange(ports inet.Ports) (from, to int32) {
	if ports.Protocol.HasPorts() {
		return ports.From, ports.To
	}
	return -1, -1
}

func permissionArgument(rule aws.RulePiece) string {
	from, to := PortRange(rule.Ports)
	permission := fmt.Sprintf("IpProtocol=%s,FromPort=%d,ToPort=%d", ProtocolName(rule.Protocol), from, to)
	switch {
	case rule.Group != "":
		return permission + ",UserIdGroupPairs=[{GroupId=" + rule.Group + "}]"
	case rule.Range.Addr().Is6():
		return permission + ",Ipv6Ranges=[{CidrIpv6=" + rule.Range.String() + "}]"
	}
	return permission + ",IpRanges=[{CidrIp=" + rule.Range.String() + "}]"
}
