// Package picture lays a cluster out as people sketch it: zones side by side, with
// the subnets, nodes, load balancers and volumes in them, and the faulty parts marked.
package picture

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Picture is a table with a column for each zone. Each gap in it is nil unless a list was not read to its end.
type Picture struct {
	Cluster string
	// IsProposed is set if it shows the cluster after a plan or a manifest.
	IsProposed bool
	// VPC has no name if it is not known.
	VPC   Part
	Zones []Zone

	Balancers, Groups Band
	Tiers             []Tier
	// Volumes has a cell for each zone, or is nil if no volume is tied to one.
	Volumes [][]Part

	NodeGap, SubnetGap, VolumeGap *fact.Gap

	shown map[string]bool // by a finding's id
}

// A Zone heads a column. Its name is "" for whatever does not tell its zone.
type Zone struct {
	Part
	Nodes int
}

// Unread names the lists that would add to the picture.
func (p *Picture) Unread() (needs []string) {
	for _, gap := range slices.Concat([]*fact.Gap{p.SubnetGap, p.NodeGap}, p.Balancers.Gaps, p.Groups.Gaps, []*fact.Gap{p.VolumeGap}) {
		if gap != nil {
			needs = xslices.AppendNew(needs, gap.Needs)
		}
	}
	return needs
}

// Shows reports whether the finding has a mark in the picture.
func (p *Picture) Shows(findingID string) bool { return p.shown[findingID] }

// Draw returns the picture of a cluster. It marks those of the findings that are that cluster's, and numbers them by their place,
// from 1.
func Draw(s *snapshot.Snapshot, findings []check.Finding) *Picture {
	d := &drawing{Snapshot: s, marker: newMarker(s.Name.Or(""), findings), zones: map[string]int{}}
	subnets, volumes := d.subnets(), d.volumes()
	balancers, groups := d.balancers(), d.groups()
	columns := d.columns()

	p := &Picture{
		Cluster: s.Name.Or(""), IsProposed: s.Before != nil, VPC: d.vpc(),
		Balancers: d.layOut(balancers, columns), Groups: d.layOut(groups, columns), Tiers: d.tiers(subnets, columns),
		NodeGap: kube.Nodes.Unlisted(s), SubnetGap: aws.Subnets.In(s, s.VPC.Or("")).Gap(), VolumeGap: kube.Volumes.Unlisted(s),
		shown: d.shown,
	}
	for _, zone := range columns {
		p.Zones = append(p.Zones, Zone{d.show(Part{Name: zone, Marks: d.inZone[zone]}), d.zones[zone]})
		if len(volumes) > 0 {
			p.Volumes = append(p.Volumes, d.stack(volumes[zone]))
		}
	}
	return p
}

// A drawing is a picture in the making.
type drawing struct {
	*snapshot.Snapshot
	*marker
	// zones holds each zone that something lies in, with its number of Nodes.
	zones map[string]int
}

func (d *drawing) addZone(zone string) { d.zones[zone] += 0 }

func (d *drawing) columns() []string {
	zones := xslices.SortedKeys(d.zones)
	if len(zones) > 0 && zones[0] == "" {
		return append(zones[1:], "")
	}
	return zones
}

func (d *drawing) vpc() Part {
	id := d.VPC.Or("")
	part := Part{Name: id, Marks: d.marks(aws.VPCs.Refs(id))}
	if vpc, ok := aws.VPCs.Find(d.Snapshot, id); ok {
		part.Details = []string{ranges(vpc.Ranges)}
	}
	return d.show(part)
}

// line joins those of the words that are not empty.
func line(words ...string) string {
	return strings.Join(xslices.Remove(words, ""), " · ")
}
