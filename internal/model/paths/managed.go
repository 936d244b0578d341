package paths

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var interfacesByDescription = snapshot.Index(aws.Interfaces.Seen, func(eni *aws.Interface) string { return eni.Description })

// A managed is something that AWS runs in the account's subnets.
type managed struct {
	ref subject.Ref
	// name is how evidence speaks of it, and class how it speaks of all its kind.
	name, class string
	from        fact.Origin
	// subnets and groups are left out if only the interfaces tell them.
	subnets, groups []string
	// interfaces holds those that were read.
	interfaces  []*aws.Interface
	unfiltered  bool
	isPublic    bool
	sourcePorts [2]int32
}

// ends returns one for each of its interfaces. In a subnet where none was read, it may have any address.
func (m managed) ends(s *snapshot.Snapshot) (all []*End) {
	for _, eni := range m.interfaces {
		if len(m.subnets) == 0 || slices.Contains(m.subnets, eni.Subnet) {
			all = append(all, m.endIn(s, eni.Subnet, eni))
		}
	}
	for _, id := range m.subnets {
		if !slices.ContainsFunc(m.interfaces, func(eni *aws.Interface) bool { return eni.Subnet == id }) {
			all = append(all, m.endIn(s, id))
		}
	}
	if len(all) == 0 {
		return []*End{unseen(m.ref, m.name, fact.Need("the subnets of "+m.name, "the whole reply that describes it"))}
	}
	return all
}

// endIn returns its end in a subnet, which is on one of the interfaces.
func (m managed) endIn(s *snapshot.Snapshot, id string, interfaces ...*aws.Interface) *End {
	subnet, gap := aws.Subnets.Require(s, id).Unpack()
	if gap != nil {
		return unseen(m.ref, m.name, gap)
	}
	class := &reach.Class{
		Name: m.class, Subnet: subnet, Groups: xslices.SortedSet(m.groups), Unfiltered: m.unfiltered,
		SourcePorts: cmp.Or(m.sourcePorts, reach.AWSPorts), Public: fact.Absent[[]netip.Addr](m.from),
	}
	var public []netip.Addr
	for _, eni := range interfaces {
		if len(m.groups) == 0 {
			class.Groups = eni.Groups
		}
		if len(eni.Addresses) > 0 {
			class.Addresses = append(class.Addresses, eni.Addresses[0].Addr())
		}
		public = append(public, publicOf(eni).Or(nil)...)
	}
	slices.SortFunc(class.Addresses, netip.Addr.Compare)
	if m.isPublic {
		class.Public = fact.Known(slices.SortedFunc(slices.Values(public), netip.Addr.Compare), m.from)
	}
	return ofClass(m.ref, m.name, class, m.from)
}
