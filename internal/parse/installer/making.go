package installer

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const (
	publicRole  = "kubernetes.io/role/elb"
	privateRole = "kubernetes.io/role/internal-elb"
	labelTag    = "k8s.io/cluster-autoscaler/node-template/label/"
	taintTag    = "k8s.io/cluster-autoscaler/node-template/taint/"
)

var (
	anywhere = netip.MustParsePrefix("0.0.0.0/0")
	gateway  = aws.StandIn("igw", "internet")
)

// A making gathers what either tool makes of a file.
type making struct {
	*iac.Spec
	plan *iac.Plan
	name string
	// ranges holds those of the VPC that the file gives.
	ranges []netip.Prefix
}

func newMaking(tool, name string, from fact.Origin) making {
	spec := &iac.Spec{Tool: tool, From: from}
	return making{Spec: spec, name: name, plan: &iac.Plan{Mode: snapshot.Fills, Cluster: name, Spec: spec, From: from}}
}

func (m *making) add(f field, pieces ...snapshot.Piece) *terraform.Managed {
	resource := &terraform.Managed{Address: f.path, Action: terraform.Create, After: pieces, From: f.from}
	m.plan.Resources = append(m.plan.Resources, resource)
	return resource
}

func whole(kind snapshot.Kind, record snapshot.Record) snapshot.Piece {
	return snapshot.Whole{Kind: kind, Record: record}
}

func (m *making) resource(id string, f field) aws.Resource {
	return aws.Resource{ID: id, VPC: m.VPC, Tags: aws.Tags{}, From: f.from}
}

func valid(ranges ...netip.Prefix) []netip.Prefix {
	return slices.DeleteFunc(ranges, func(r netip.Prefix) bool { return !r.IsValid() })
}

// addVPC adds a new VPC, or what the file tells of an existing one.
func (m *making) addVPC(f field) {
	vpc := &aws.VPC{Resource: m.resource(m.VPC, f), Ranges: m.ranges, Partial: !aws.IsStandIn(m.VPC)}
	if len(m.ranges) > 0 && m.VPC != "" {
		m.add(f, whole(aws.VPCs, vpc))
	}
	if !vpc.Partial {
		vpc.DHCPOptions = "default"
		m.add(f, aws.NewVPC{ID: m.VPC, From: f.from},
			whole(aws.VPCAttributes, &aws.VPCAttribute{VPC: m.VPC, Name: aws.DNSSupport, On: true, From: f.from}),
			whole(aws.VPCAttributes, &aws.VPCAttribute{VPC: m.VPC, Name: aws.DNSHostnames, On: true, From: f.from}))
	}
}

// noExit is the route table of the subnets that have no default route. They share it, so that one cause is one finding.
var noExit = aws.StandIn("rtb", "private")

// addSubnet adds a new subnet with a route table, whose default route leads to exit unless that is "".
func (m *making) addSubnet(f field, entry *iac.SpecSubnet, tags aws.Tags, exit string) {
	subnet := &aws.Subnet{Resource: m.resource(entry.ID, f), Zone: entry.Zone, Ranges: valid(entry.Range), Public: entry.Public}
	subnet.Tags = tags
	if bits := entry.Range.Bits(); entry.Range.Addr().Is4() && bits >= 16 && bits <= 28 {
		const reserved = 5
		subnet.Free = new(int32(1)<<(32-bits) - reserved)
	}
	table := &aws.RouteTable{Resource: m.resource(noExit, f)}
	for _, block := range m.ranges {
		table.Routes = append(table.Routes, aws.Route{Destination: block, Target: "local"})
	}
	if exit != "" {
		table.ID = "rtb" + strings.TrimPrefix(entry.ID, "subnet")
		table.Routes = append(table.Routes, aws.Route{Destination: anywhere, Target: exit})
	}
	m.add(f, whole(aws.Subnets, subnet), whole(aws.RouteTables, table), aws.NewSubnet(entry.ID), aws.TableLink{
		Table: table.ID, Subnet: entry.ID,
	})
}

func (m *making) addNAT(f field, in *iac.SpecSubnet) string {
	id := "nat" + strings.TrimPrefix(in.ID, "subnet")
	if !aws.IsStandIn(id) {
		id = aws.StandIn("nat", in.Zone)
	}
	m.add(f, whole(aws.NATGateways, &aws.NATGateway{Resource: m.resource(id, f), Subnet: in.ID}))
	return id
}

// securityGroup returns one that lets everything out, and admits everything from the peers.
func (m *making) securityGroup(f field, id, name string, peers ...string) *aws.SecurityGroup {
	group := aws.SelfContained(m.resource(id, f), name)
	group.In = nil
	for _, peer := range peers {
		group.In = append(group.In, aws.GroupRule{Ports: inet.AllPorts, Group: peer})
	}
	return group
}

// part returns the one with the index among a range's parts that are so many bits longer.
func part(of netip.Prefix, bits, index int) netip.Prefix {
	bits += of.Bits()
	if !of.IsValid() || !of.Addr().Is4() || bits > 32 {
		return netip.Prefix{}
	}
	address := of.Addr().As4()
	//nolint:gosec // An index is small.
	binary.BigEndian.PutUint32(address[:], binary.BigEndian.Uint32(address[:])+uint32(index)<<(32-bits))
	return netip.PrefixFrom(netip.AddrFrom4(address), bits)
}

// tagsOf merges the mappings. Of two with one key, the later counts.
func tagsOf(fields ...field) aws.Tags {
	tags := aws.Tags{}
	for _, f := range fields {
		for _, member := range f.members() {
			tags[member.key] = member.text()
		}
	}
	return tags
}

// templateTags tell the autoscaler what an empty group's nodes will be like.
func templateTags(into aws.Tags, labels map[string]string, taints []kube.Taint) {
	for key, value := range labels {
		into[labelTag+key] = value
	}
	for _, taint := range taints {
		into[taintTag+taint.Key] = taint.Value + ":" + taint.Effect
	}
}

// parseTaint takes KEY=VALUE:EFFECT, in which the value may be left out.
func parseTaint(text string) (taint kube.Taint) {
	text, taint.Effect, _ = strings.Cut(text, ":")
	taint.Key, taint.Value, _ = strings.Cut(text, "=")
	return taint
}

// userData returns what stands for the tool's own. The labels are those that it gives the kubelet as a flag.
func (m *making) userData(f, dns, maxPods, labels field) *machine.UserData {
	b := &machine.Bootstrap{
		By:            machine.Bootstrapper(m.Tool),
		Settings:      machine.Settings{},
		KubeletConfig: machine.Settings{},
		From:          f.from,
	}
	if dns.isSet() {
		addresses := []field{dns}
		if dns.node.Kind != yaml.ScalarNode {
			addresses = dns.items()
		}
		texts := xslices.Map(addresses, field.text)
		if text := strings.Join(texts, ","); text != "" {
			b.KubeletConfig[machine.ClusterDNS] = cmdline.Setting(cmdline.Addresses(text), dns.from)
		}
	}
	if limit := maxPods.number(0); limit > 0 {
		b.KubeletConfig[machine.MaxPods] = machine.Setting{Value: fmt.Sprint(limit), From: maxPods.from}
	}
	if keys := xslices.SortedKeys(labels.pairs()); len(keys) > 0 {
		b.KubeletFlags.Flags = []machine.Flag{cmdline.Flag("node-labels", strings.Join(keys, "=,")+"=", labels.from)}
	}
	return &machine.UserData{Bootstraps: []*machine.Bootstrap{b}, From: f.from}
}

// template gives a group a launch template, and returns the reference to it.
func (m *making) template(f field, g *iac.SpecGroup, machineType string, groups []string) aws.TemplateRef {
	id := aws.StandIn("lt", g.Name)
	g.Template = &aws.LaunchTemplate{
		Resource: aws.Resource{ID: id, From: f.from},
		Name:     id,
		Version:  1,
		Default:  true,
		Type:     machineType,
		Groups:   [][]string{groups},
	}
	return aws.TemplateRef{ID: id}
}
