package paths

import (
	"net/netip"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// An End is the members of one end of a connection that every gate treats alike. It has the details of the first.
type End struct {
	members []member
	// other is a member on another node than the first, or nil.
	other *End
	peer  netpolicy.Peer
	from  fact.Origin
	// class is its place in AWS. It is absent for a pod on an overlay.
	class fact.Fact[*reach.Class]
	// machine is the node that it is or runs on, or nil.
	machine *machine
	// place is zero unless it is a pod. isStrict is set if that has an interface of its own, by which all its traffic leaves.
	place    podPlace
	isStrict bool
	// choice is shared by ends of which only one will come about, such as the places that a new pod may get. Otherwise it is nil.
	choice *choice
	// fault is the step that refuses for the end's own state, or nil.
	fault *Step

	dialling
}

// dialling is how an End is reached as a target.
type dialling struct {
	port int32
	// isPublic is set if it is dialled at its public address.
	isPublic bool
	// shortcut is the only step between the two ends' policies, where the traffic never leaves its machine. Otherwise it is nil.
	shortcut *Step
	// beyond names the further way that the target sends a connection on, or is "".
	beyond string
	// translation holds the step of a Service that leads to it.
	translation []Step
	// admits is the gate that it has itself, such as a listener, or nil. seen is nil if the caller's address is not known.
	admits func(port inet.Ports, seen *reach.Class) Step
}

type member struct {
	ref  subject.Ref
	node string
}

// A choice is something that is not known, and that has several possible outcomes.
type choice struct{ gap *fact.Gap }

// Subject returns the member whose details the end shows.
func (e *End) Subject() subject.Ref { return e.members[0].ref }

// Members returns all that it stands for.
func (e *End) Members() subject.Refs {
	return xslices.Map(e.members, func(m member) subject.Ref { return m.ref })
}

// Name returns how evidence speaks of its first member.
func (e *End) Name() string { return e.peer.Name }

// Subnet returns the one that it is in, or nil.
func (e *End) Subnet() *aws.Subnet {
	if class, ok := e.class.Get(); ok {
		return class.Subnet
	}
	return nil
}

func (e *End) node() string { return e.members[0].node }

func (e *End) isOnlyOn(node string) bool { return node != "" && e.node() == node && e.other == nil }

// home returns the subnet in which its names are resolved, or nil if that is outside or not known.
func (e *End) home() *aws.Subnet {
	if subnet := e.Subnet(); subnet != nil || e.machine == nil {
		return subnet
	}
	return e.machine.class.Or(&reach.Class{}).Subnet
}

// isOutside reports whether it is known to be in no subnet.
func (e *End) isOutside() bool { return e.class.IsKnown() && e.Subnet() == nil }

// unplaced returns the gap if it is not known where the end is.
func (e *End) unplaced() *fact.Gap {
	if e.class.IsAbsent() {
		return e.machine.class.Gap()
	}
	return e.class.Gap()
}

// identity is the same for the ends of one choice.
func (e *End) identity() any {
	if e != nil && e.choice != nil {
		return e.choice
	}
	return e
}

func (e *End) choiceGap(other *End) *fact.Gap {
	if e.choice != nil {
		return e.choice.gap
	}
	return other.choice.gap
}

func (e *End) addressText() string { return addressesIn(e.peer) }

func addressesIn(peer netpolicy.Peer) string {
	switch {
	case peer.IsInternet:
		return "any public address"
	case len(peer.Addresses) == 0:
		return "an address that it has yet to get"
	}
	return prose.Or(xslices.Map(peer.Addresses, func(r netip.Prefix) string {
		if r.IsSingleIP() {
			return r.Addr().String()
		}
		return "an address of " + r.String()
	}))
}

// step shows where the end is.
func (e *End) step(name string) Step {
	if e.fault != nil {
		own := *e.fault
		own.Name = name
		return own
	}
	class, gap := e.class.Unpack()
	where, refs := e.addressText(), subject.List(e.Subject())
	switch {
	case gap != nil && len(e.peer.Addresses) == 0:
		where = "in a place that is not known"
	case gap != nil:
	case class == nil:
		where += ", on the overlay"
	case class.Subnet != nil:
		where, refs = where+", in "+class.Subnet.ID, append(refs, class.Subnet.Subject())
		if len(class.Groups) > 0 {
			where, refs = where+", with "+prose.List(class.Groups), append(refs, aws.SecurityGroups.Refs(class.Groups...)...)
		}
	}
	if e.place.hasOwnGroups {
		where += " of its own"
	}
	return passing(name, fact.Shows(e.peer.Name, where, e.from).About(refs...))
}

// arrival returns the steps at a target, once AWS and the policies have let the request in.
func (e *End) arrival(port inet.Ports, seen *reach.Class) []Step {
	if e.admits == nil {
		return []Step{e.step("target")}
	}
	return []Step{e.step("target"), e.admits(port, seen)}
}

// peerFor returns the end as the source's policies see it.
func (e *End) peerFor() netpolicy.Peer {
	class, ok := e.class.Get()
	if !ok || !e.isPublic || class.Subnet == nil {
		return e.peer
	}
	return peerOf(e.peer.Name, &reach.Class{Addresses: class.Public.Or(nil)})
}

func peerOf(name string, class *reach.Class) netpolicy.Peer {
	peer := netpolicy.Peer{Name: name, Addresses: asPrefixes(class.Addresses)}
	switch {
	case len(class.Addresses) > 0:
	case class.Subnet != nil:
		peer.Addresses = class.Subnet.Ranges
	default:
		peer.IsInternet = true
	}
	return peer
}

func asPrefixes(addresses []netip.Addr) []netip.Prefix {
	return xslices.Map(addresses, func(a netip.Addr) netip.Prefix { return netip.PrefixFrom(a, a.BitLen()) })
}

// ofClass returns the end of something that is neither a pod nor a node.
func ofClass(ref subject.Ref, name string, class *reach.Class, from fact.Origin) *End {
	return &End{members: []member{{ref: ref}}, peer: peerOf(name, class), class: fact.Known(class, from), from: from}
}

// unseen returns the end of something whose place was not read.
func unseen(ref subject.Ref, name string, gap *fact.Gap) *End {
	return &End{members: []member{{ref: ref}}, peer: netpolicy.Peer{Name: name}, class: fact.Unknown[*reach.Class](gap)}
}

// dialled returns copies of the ends that are reached in one way.
func dialled(ends []*End, how dialling) []*End {
	return xslices.Map(ends, func(e *End) *End {
		own := *e
		own.dialling = how
		return &own
	})
}

// oneOf marks the ends as the outcomes of a choice.
func oneOf(ends []*End, gap *fact.Gap) []*End {
	shared := &choice{gap}
	for _, e := range ends {
		e.choice = shared
	}
	return ends
}

// A sorter makes one End of the members that have the same key.
type sorter[K comparable] struct {
	byKey map[K]*End
	ends  []*End
}

// add calls build only for a member whose details are needed.
func (t *sorter[K]) add(key K, m member, build func() *End) {
	e := t.byKey[key]
	if e == nil {
		if t.byKey == nil {
			t.byKey = map[K]*End{}
		}
		e = build()
		e.members = []member{m}
		t.byKey[key], t.ends = e, append(t.ends, e)
		return
	}
	if e.other == nil && m.node != e.node() {
		e.other = build()
		e.other.members = []member{m}
	}
	if m.ref != e.members[len(e.members)-1].ref {
		e.members = append(e.members, m)
	}
}
