package picture

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Tier is a row of subnets that are routed alike, with a cell for each zone.
type Tier struct {
	Name  string
	Cells []Cell
}

// A Cell holds a tier's subnets in one zone. More counts those without a node or a mark that there was no room for.
type Cell struct {
	Subnets []Subnet
	More    int
}

// A Subnet holds nodes. One that was not read has at most an id for a name.
type Subnet struct {
	Part
	IsRead bool
	Nodes  []Part

	tier, zone string
}

// The tiers, from the internet inwards.
const (
	publicTier  = "Public subnets"
	privateTier = "Private subnets"
	unknownTier = "Subnets, routes not known"
	unreadTier  = "Nodes"
)

// subnets returns those of the cluster's VPC, and any other that holds a node or a mark.
func (d *drawing) subnets() []*Subnet {
	type place struct{ zone, id string }
	var all []*Subnet
	drawn := map[place]*Subnet{}
	add := func(zone, id string) *Subnet {
		if read, ok := aws.Subnets.Find(d.Snapshot, id); ok {
			zone = read.Zone
		}
		at := place{zone, id}
		if drawn[at] == nil {
			drawn[at] = d.subnet(zone, id)
			all = append(all, drawn[at])
			d.addZone(zone)
		}
		return drawn[at]
	}
	vpc, isKnown := d.VPC.Get()
	for _, subnet := range aws.Subnets.Seen(d.Snapshot) {
		if !isKnown || subnet.VPC == vpc || len(d.subnetMarks(subnet.ID)) > 0 {
			add(subnet.Zone, subnet.ID)
		}
	}
	for _, m := range d.machines() {
		subnet := add(m.zone, m.subnet)
		subnet.Nodes = append(subnet.Nodes, m.Part)
		if m.isNode {
			d.zones[subnet.zone]++
		}
	}
	return all
}

func (d *drawing) subnetMarks(id string) []Mark {
	return d.marks(aws.Subnets.Refs(id), id)
}

func (d *drawing) subnet(zone, id string) *Subnet {
	drawn := &Subnet{Part: Part{Name: id, Marks: d.subnetMarks(id)}, tier: unreadTier, zone: zone}
	subnet, ok := aws.Subnets.Find(d.Snapshot, id)
	if !ok {
		return drawn
	}
	free := ""
	if subnet.Free != nil {
		free = fmt.Sprint(*subnet.Free, " addresses free")
	}
	drawn.IsRead = true
	drawn.Name = d.subnetName(id)
	drawn.Details = []string{line(ranges(subnet.Ranges), free)}
	if drawn.Name != id {
		drawn.Details = append(drawn.Details, id)
	}
	switch isPublic, isKnown := routes.IsPublic(d.Snapshot, subnet).Get(); {
	case !isKnown:
		drawn.tier = unknownTier
	case isPublic:
		drawn.tier = publicTier
	default:
		drawn.tier = privateTier
	}
	return drawn
}

func (d *drawing) subnetName(id string) string {
	if subnet, ok := aws.Subnets.Find(d.Snapshot, id); ok {
		return cmp.Or(subnet.Tags["Name"], id)
	}
	return id
}

func ranges(prefixes []netip.Prefix) string {
	texts := make([]string, len(prefixes))
	for i, prefix := range prefixes {
		texts[i] = prefix.String()
	}
	return strings.Join(texts, ", ")
}

func (d *drawing) tiers(subnets []*Subnet, columns []string) (tiers []Tier) {
	xslices.SortBy(subnets, func(subnet *Subnet) string { return subnet.Name })
	byTier := xslices.GroupBy(subnets, func(s *Subnet) string { return s.tier })
	for _, name := range []string{publicTier, privateTier, unknownTier, unreadTier} {
		if len(byTier[name]) == 0 {
			continue
		}
		tier, byZone := Tier{Name: name}, xslices.GroupBy(byTier[name], func(s *Subnet) string { return s.zone })
		for _, zone := range columns {
			tier.Cells = append(tier.Cells, d.cell(byZone[zone]))
		}
		tiers = append(tiers, tier)
	}
	return tiers
}

// mostIdleSubnets keeps other teams' subnets in a shared VPC from crowding the cluster out.
const mostIdleSubnets = 3

func (d *drawing) cell(subnets []*Subnet) (cell Cell) {
	idle := 0
	for _, subnet := range subnets {
		if len(subnet.Nodes) == 0 && len(subnet.Marks) == 0 {
			if idle++; idle > mostIdleSubnets {
				cell.More++
				continue
			}
		}
		subnet.Part, subnet.Nodes = d.show(subnet.Part), d.stack(subnet.Nodes)
		cell.Subnets = append(cell.Subnets, *subnet)
	}
	return cell
}
