package picture

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

// A Band is the load balancers, or the node groups. More counts those that there was no room for.
type Band struct {
	Spans []Span
	More  int
	Gaps  []*fact.Gap
}

// A Span is a part that reaches across zones.
type Span struct {
	Part
	// Legs has one for each zone. It is nil if the zones were not read, or if IsMissing is set.
	Legs []Leg
	// IsMissing is set if it is asked for and does not exist.
	IsMissing bool

	// subnets holds the name of its subnet in each of its zones, or "".
	subnets map[string]string
}

// A Leg is a span in one zone. Its name is that of the subnet, and it has marks if a finding misses the span there.
type Leg struct {
	Part
	IsPresent bool
}

// reach returns a span's subnets by zone, or nil unless all its zones are known.
func (d *drawing) reach(zones, subnets []string) map[string]string {
	reached := map[string]string{}
	for _, zone := range zones {
		reached[zone] = ""
	}
	for _, id := range subnets {
		if subnet, ok := aws.Subnets.Find(d.Snapshot, id); ok {
			reached[subnet.Zone] = d.subnetName(id)
		} else if len(zones) == 0 {
			return nil
		}
	}
	for zone := range reached {
		d.addZone(zone)
	}
	return reached
}

// A band has room for a few sound spans, and for more that have marks.
const (
	mostSpans       = 5
	mostMarkedSpans = 12
)

func (d *drawing) layOut(band Band, columns []string) Band {
	slices.SortStableFunc(band.Spans, func(a, b Span) int { return byUrgency(a.Part, b.Part) })
	room := min(len(band.Spans), mostSpans)
	for room < min(len(band.Spans), mostMarkedSpans) && len(band.Spans[room].Marks) > 0 {
		room++
	}
	band.Spans, band.More = band.Spans[:room], len(band.Spans)-room
	for i := range band.Spans {
		span := &band.Spans[i]
		if len(span.subnets) > 0 {
			span.Legs = d.legs(span, columns)
		}
		span.Part = d.show(span.Part)
	}
	return band
}

func (d *drawing) legs(span *Span, columns []string) []Leg {
	legs := make([]Leg, len(columns))
	for i, zone := range columns {
		leg := &legs[i]
		leg.Name, leg.IsPresent = span.subnets[zone]
		if leg.IsPresent {
			continue
		}
		for _, mark := range span.Marks {
			if slices.Contains(d.inZone[zone], mark) {
				leg.Marks = append(leg.Marks, mark)
			}
		}
		leg.Part = d.show(leg.Part)
	}
	return legs
}
