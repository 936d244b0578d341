package aws

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The attributes by which an attachment declines its gateway's default table.
const (
	associatesByDefault = "transit_gateway_default_route_table_association"
	propagatesByDefault = "transit_gateway_default_route_table_propagation"
)

const referencing = "security_group_referencing_support"

func transitGatewayFromPlan(v terraform.Values) pieces {
	gateway := &TransitGateway{
		Resource: planned(v, v.Self()), Owner: v.Known("owner_id"), RefersToGroups: v.Text(referencing) == enabled,
	}
	all := pieces{v.Whole(gateway)}
	if v.Text("default_route_table_association") != "disable" {
		gateway.DefaultTable = cmp.Or(v.Known("association_default_route_table_id"), gateway.ID+terraform.TransitTableOf)
	}
	if v.Text("default_route_table_propagation") != "disable" {
		gateway.PropagationTable = cmp.Or(v.Known("propagation_default_route_table_id"), gateway.ID+terraform.TransitTableOf)
	}
	if slices.ContainsFunc(
		[]string{referencing, "default_route_table_association", "default_route_table_propagation"},
		v.IsPending,
	) {
		all = append(all, v.Unresolved("an option", gateway.ID))
	}
	return all
}

// transitTableFromPlan takes no table from a state, which shows neither what is propagated nor what others have added.
func transitTableFromPlan(v terraform.Values) pieces {
	if !v.IsNew() {
		return onlyDeleted(v)
	}
	id := v.Self()
	if v.Type == string(terraform.TransitGateway) {
		id += terraform.TransitTableOf
	}
	return pieces{v.Whole(&TransitTable{Resource: planned(v, id), Partial: v.InPartialPlan()})}
}

// onlyDeleted is for a resource of which a plan tells nothing more than that it goes.
func onlyDeleted(v terraform.Values) pieces {
	if !v.IsAfter && v.Action.Removes() {
		return pieces{snapshot.Deletion{Kind: v.Kind, Key: v.Self()}}
	}
	return nil
}

func transitVPCAttachmentFromPlan(v terraform.Values) pieces {
	attachment := &TransitVPCAttachment{
		Resource: Resource{ID: v.Self(), VPC: v.ID("vpc_id", terraform.VPC), From: v.From()},
		Gateway:  v.ID("transit_gateway_id", terraform.TransitGateway), State: "available",
		Subnets: knownSubnets(v, "subnet_ids"), RefersToGroups: v.Text(referencing) != "disable",
	}
	if attachment.Subnets == nil || v.IsPending(referencing) || !isPlaced(v) {
		return pieces{v.Whole(attachment), v.Unresolved("its gateway, VPC, subnets or options", attachment.ID)}
	}
	return pieces{v.Whole(attachment)}
}

func isPlaced(v terraform.Values) bool {
	return v.ID("vpc_id", terraform.VPC) != terraform.AfterApply &&
		v.ID("transit_gateway_id", terraform.TransitGateway) != terraform.AfterApply
}

func transitAttachmentFromPlan(v terraform.Values) pieces {
	id := v.Self()
	all := pieces{v.Whole(&TransitAttachment{
		Resource: Resource{ID: id, VPC: v.ID("vpc_id", terraform.VPC), From: v.From()},
		Gateway:  v.ID("transit_gateway_id", terraform.TransitGateway),
		Type:     "vpc", Owner: v.Known("vpc_owner_id"), State: "available",
	})}
	for _, flag := range []string{associatesByDefault, propagatesByDefault} {
		isOn := func(v terraform.Values) bool { return v.Text(flag) != "false" }
		isUnchanged := v.Action == terraform.Update && isOn(v.Before()) == isOn(v.After())
		if isOn(v) && (!v.IsAfter || !isUnchanged) {
			all = append(all, TransitLink{Attachment: id, Propagates: flag == propagatesByDefault, Ends: !isUnchanged})
		}
	}
	if !isPlaced(v) || v.IsPending(associatesByDefault) || v.IsPending(propagatesByDefault) {
		return append(all, v.Unresolved("its gateway, VPC or default table", id), TransitRoutePiece{Table: terraform.AfterApply})
	}
	return append(all, SettleAttachment{ID: id, IsWhole: v.IsNew() && !v.InPartialPlan()})
}

// SettleAttachment gives an attachment its gateway's owner, and makes it unknown unless its table is known.
type SettleAttachment struct {
	ID string `json:"ID"`
	// IsWhole is set if no association can exist that the plan does not show.
	IsWhole bool `json:"IsWhole"`
}

// Stage implements snapshot.Piece.
func (SettleAttachment) Stage() snapshot.Stage { return snapshot.PutUnresolved }

// Take implements snapshot.Piece.
func (SettleAttachment) Take(*snapshot.Draft) {}

// Put implements snapshot.Piece.
func (p SettleAttachment) Put(d *snapshot.Draft) {
	attachment, ok := TransitAttachments.Edit(d, p.ID)
	if !ok {
		return
	}
	gateway, hasGateway := TransitGateways.Find(d.Snapshot, attachment.Gateway)
	if hasGateway {
		attachment.Owner = cmp.Or(attachment.Owner, gateway.Owner)
	}
	if _, wasKnown := TransitAttachments.Find(d.Base, p.ID); attachment.Table == "" && !wasKnown && (!p.IsWhole || !hasGateway) {
		forget(d, TransitAttachments, p.ID, TransitAttachments.Need("the route table of "+p.ID))
	}
}

func forget(d *snapshot.Draft, kind snapshot.Kind, id string, gap *fact.Gap) {
	snapshot.Unresolved{Kind: kind, Keys: []string{id}, Gap: gap}.Put(d)
}

func transitLinkFromPlan(v terraform.Values) pieces {
	link := TransitLink{
		Attachment: v.ID("transit_gateway_attachment_id", terraform.TransitAttachment),
		Table:      v.ID("transit_gateway_route_table_id", terraform.TransitTable),
		Propagates: v.Type == "aws_ec2_transit_gateway_route_table_propagation", Ends: v.Action.Removes(),
	}
	switch {
	case link.Table == "":
		return nil
	case link.Attachment != terraform.AfterApply && link.Table != terraform.AfterApply:
		return pieces{link}
	case link.Propagates:
		return pieces{TransitRoutePiece{Table: link.Table}}
	}
	return pieces{v.Unresolved("its attachment or table", v.AnyOf(link.Attachment, terraform.TransitAttachment)...)}
}

// A TransitLink associates an attachment with a table, or propagates its ranges there.
type TransitLink struct {
	snapshot.Part
	Attachment string `json:"Attachment"`
	// Table is "" for the gateway's default.
	Table      string `json:"Table"`
	Propagates bool   `json:"Propagates"`
	// Ends is set if taking it away undoes it. An update takes away and puts back all that it leaves alone.
	Ends bool `json:"Ends"`
}

// Target returns the id of the resource that it changes.
func (p TransitLink) Target() string { return p.Attachment }

// table returns "" if the gateway has no default, and AfterApply if that is not known.
func (p TransitLink) table(d *snapshot.Draft) string {
	if p.Table != "" {
		return p.Table
	}
	attachment, ok := TransitAttachments.Find(d.Snapshot, p.Attachment)
	if !ok {
		return ""
	}
	switch gateway, ok := TransitGateways.Find(d.Snapshot, attachment.Gateway); {
	case !ok:
		return terraform.AfterApply
	case p.Propagates:
		return gateway.PropagationTable
	default:
		return gateway.DefaultTable
	}
}

// Put implements snapshot.Piece.
func (p TransitLink) Put(d *snapshot.Draft) {
	id := p.table(d)
	if p.Propagates {
		p.changeRoutes(d, id, func(table *TransitTable) { table.propagate(d, p.Attachment) })
	} else if own, ok := TransitAttachments.Edit(d, p.Attachment); ok && id != terraform.AfterApply {
		own.Table = cmp.Or(p.Table, own.Table, id)
	}
}

// Take implements snapshot.Piece.
func (p TransitLink) Take(d *snapshot.Draft) {
	if !p.Ends {
		return
	}
	id := p.table(d)
	if p.Propagates {
		p.changeRoutes(d, id, func(table *TransitTable) { table.withdraw(p.Attachment) })
	} else if own, ok := TransitAttachments.Edit(d, p.Attachment); ok && (own.Table == id || id == terraform.AfterApply) {
		own.Table = ""
	}
}

func (TransitLink) changeRoutes(d *snapshot.Draft, id string, change func(*TransitTable)) {
	if table, ok := TransitRoutes.Edit(d, id); ok {
		change(table)
	} else if id == terraform.AfterApply {
		TransitRoutePiece{Table: id}.Put(d)
	}
}

// propagate adds a route for each range of an attached VPC, unless the table has one.
func (t *TransitTable) propagate(d *snapshot.Draft, id string) {
	var vpc *VPC
	if attachment, ok := TransitAttachments.Find(d.Snapshot, id); ok {
		vpc, _ = VPCs.Find(d.Snapshot, attachment.VPC)
	}
	if vpc == nil || vpc.Partial {
		t.Partial = true
		return
	}
	for _, own := range vpc.Ranges {
		if !slices.ContainsFunc(t.Routes, func(r TransitRoute) bool { return r.Destination == own }) {
			t.Routes = append(t.Routes, TransitRoute{Destination: own, Attachments: []string{id}, IsPropagated: true})
		}
	}
}

func (r TransitRoute) leadsOnlyTo(id string) bool { return slices.Equal(r.Attachments, []string{id}) }

func (t *TransitTable) hasPropagated(id string) bool {
	return slices.ContainsFunc(t.Routes, func(r TransitRoute) bool { return r.IsPropagated && r.leadsOnlyTo(id) })
}

func (t *TransitTable) withdraw(id string) {
	t.Routes = slices.DeleteFunc(t.Routes, func(r TransitRoute) bool { return r.IsPropagated && r.leadsOnlyTo(id) })
}

func transitRouteFromPlan(v terraform.Values) pieces {
	piece := TransitRoutePiece{Table: v.ID("transit_gateway_route_table_id", terraform.TransitTable)}
	route := TransitRoute{PrefixList: v.ID("prefix_list_id", terraform.PrefixList), Blackhole: v.Is("blackhole")}
	if ranges := v.Prefixes("destination_cidr_block"); len(ranges) > 0 {
		route.Destination = ranges[0]
	}
	if !route.Blackhole {
		route.Attachments = []string{v.ID("transit_gateway_attachment_id", terraform.TransitAttachment)}
	}
	if route.PrefixList != terraform.AfterApply && !route.leadsOnlyTo(terraform.AfterApply) && !v.IsPending("blackhole") {
		piece.TransitRoute = route
	}
	return pieces{piece}
}

// A TransitRoutePiece is a static route. One without a destination is not known, and one whose Table is AfterApply may be in any.
type TransitRoutePiece struct {
	snapshot.Part
	Table string `json:"Table"`
	TransitRoute
}

// Target returns the id of the resource that it changes.
func (p TransitRoutePiece) Target() string { return p.Table }

// without returns the table less its route for the destination, or nil if the piece leaves it in doubt.
func (p TransitRoutePiece) without(d *snapshot.Draft) *TransitTable {
	isOwn := func(table *TransitTable) bool { return table.ID == p.Table || p.Table == terraform.AfterApply }
	for _, table := range editWhere(d, TransitRoutes, isOwn) {
		if table.ID == p.Table && (p.Destination.IsValid() || p.PrefixList != "") {
			table.Routes = slices.DeleteFunc(table.Routes, func(r TransitRoute) bool {
				return r.Destination == p.Destination && r.PrefixList == p.PrefixList
			})
			return table
		}
		table.Partial = true
	}
	return nil
}

// Put implements snapshot.Piece.
func (p TransitRoutePiece) Put(d *snapshot.Draft) {
	if table := p.without(d); table != nil {
		table.Routes = append(table.Routes, p.TransitRoute)
	}
}

// Take implements snapshot.Piece. A propagated route that the static one hid comes back.
func (p TransitRoutePiece) Take(d *snapshot.Draft) {
	if table := p.without(d); table != nil && len(p.Attachments) == 1 && table.hasPropagated(p.Attachments[0]) {
		table.propagate(d, p.Attachments[0])
	}
}

// followAttachments does what a gateway does when an attachment is deleted.
func followAttachments(d *snapshot.Draft, tables *snapshot.KindOf[*TransitTable], deleted map[string]bool) {
	isDead := func(r TransitRoute) bool { return len(r.Attachments) == 1 && deleted[r.Attachments[0]] }
	for _, table := range editWhere(d, tables, func(t *TransitTable) bool { return slices.ContainsFunc(t.Routes, isDead) }) {
		table.Routes = slices.DeleteFunc(table.Routes, func(r TransitRoute) bool { return r.IsPropagated && isDead(r) })
		for i, route := range table.Routes {
			if isDead(route) {
				table.Routes[i].Blackhole, table.Routes[i].Attachments = true, nil
			}
		}
	}
}

// propagateAgain follows a change to the ranges of an attached VPC.
func propagateAgain(d *snapshot.Draft, tables *snapshot.KindOf[*TransitTable], _ map[string]bool) {
	for attachment := range TransitAttachments.Unsorted(d.Snapshot) {
		if _, isChanged := changedRanges(d, attachment.VPC); !isChanged {
			continue
		}
		for _, table := range editWhere(d, tables, func(t *TransitTable) bool { return t.hasPropagated(attachment.ID) }) {
			table.withdraw(attachment.ID)
			table.propagate(d, attachment.ID)
		}
	}
}
