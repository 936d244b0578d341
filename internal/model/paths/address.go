package paths

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A holder is what has an address.
type holder struct {
	// ends is never empty.
	ends []*End
	dialling
	// vacancy is the step that refuses if it is known that nothing has the address, and otherwise nil.
	vacancy *Step
}

// holderIn is remembered, since why asks about one address for every workload.
var holderIn = snapshot.DeriveBy(func(s *snapshot.Snapshot, at addressInVPC) holder { return holderOf(s, at.address, at.vpc) })

type addressInVPC struct {
	address netip.Addr
	vpc     string
}

func toAddress(s *snapshot.Snapshot, t Target, address netip.Addr) resolver {
	if t.Port == 0 {
		return always(endsAt(lacking("name", noPort(t))))
	}
	return func(from *End) resolution {
		if step, ok := beforeAnyGate(s, from, address); ok {
			end := ofClass(t.Ref(), "the address", reach.Outside(address), fact.Origin{})
			if address.IsLoopback() {
				end = new(*from)
			}
			end.dialling = dialling{port: t.Port, shortcut: &step}
			return resolution{ends: []*End{end}}
		}
		vpc := s.VPC.Or("")
		if home := from.home(); home != nil {
			vpc = home.VPC
		}
		found := holderIn(s, addressInVPC{address, vpc})
		if found.vacancy != nil {
			return endsAt(*found.vacancy)
		}
		if from.isOnInternet() && !found.isPublic && !reach.IsPublic(address) {
			return endsAt(refusing("target", "The internet does not route a private address.",
				"Call its public address, or a load balancer before it.", fact.Shows(t.Host, "a private address", fact.Origin{})))
		}
		found.port = t.Port
		return resolution{ends: dialled(found.ends, found.dialling)}
	}
}

var podsByAddress = snapshot.IndexEach(kube.Pods.Seen, func(pod *kube.Pod) []netip.Addr {
	if pod.HostNetwork || pod.Finished {
		return nil
	}
	return pod.IPs
})

var machinesByAddress = snapshot.IndexEach(allHosts, addressesOf)

var interfacesByPublicAddress = snapshot.Index(aws.Interfaces.Seen, func(eni *aws.Interface) netip.Addr {
	return eni.PublicAddress.Fact(eni.From).Or(netip.Addr{})
})

var instancesByPublicAddress = snapshot.Index(runningInstances, func(i *aws.Instance) netip.Addr { return i.PublicAddress })

// holderOf looks in the VPC first, since others may have the same ranges.
func holderOf(s *snapshot.Snapshot, address netip.Addr, vpc string) holder {
	ref := subject.Ref{Type: HostType, Name: address.String()}
	subnets := subnetsHolding(s, address, vpc)
	if len(subnets) == 0 || subnets[0].VPC == s.VPC.Or("") {
		if pods := podsByAddress(s, address); len(pods) > 0 {
			return holder{ends: OfPods(s, pods[:1])}
		}
		if machines := machinesByAddress(s, address); len(machines) > 0 {
			return holder{ends: OfHosts(s, machines[0])}
		}
	}
	if instance, ok := xslices.First(instancesByPublicAddress(s, address)); ok {
		return holder{ends: ofMachines(s, instance.Subject()), dialling: dialling{isPublic: true}}
	}
	if eni, ok := xslices.First(interfacesByPublicAddress(s, address)); ok && len(eni.Addresses) > 0 && len(eni.Groups) > 0 {
		found := ofInterface(s, eni, eni.Addresses[0].Addr())
		found.isPublic = true
		return found
	}
	switch {
	case len(subnets) == 0:
		end := ofClass(ref, "the address", reach.Outside(address), fact.Origin{})
		// It may be a pod's or a Service's.
		gap := cmp.Or(kube.Pods.Unlisted(s), kube.Services.Unlisted(s))
		if gap != nil && isClusterSeen(s) && !reach.IsPublic(address) {
			end.class = fact.Unknown[*reach.Class](gap)
		}
		return holder{[]*End{end}, dialling{isPublic: reach.IsPublic(address)}, vacantInCluster(s, address)}
	case len(subnets) > 1:
		return holder{ends: []*End{unseen(ref, "the address",
			fact.Need("which of several VPCs is meant by "+address.String(), "name the instance or the host"))}}
	}
	if eni, ok := aws.InterfaceAt(s, subnets[0].VPC, address); ok {
		return ofInterface(s, eni, address)
	}
	listed := aws.Interfaces.In(s, subnets[0].VPC)
	class := &reach.Class{Name: "address", Subnet: subnets[0], Addresses: []netip.Addr{address}, SourcePorts: reach.LinuxPorts}
	class.Public = fact.Unknown[[]netip.Addr](aws.Interfaces.GapForMore(s))
	return holder{
		ends:    []*End{ofClass(ref, "the address", class, cmp.Or(listed.From(), subnets[0].From))},
		vacancy: vacantIn(s, subnets[0], address),
	}
}

func vacant(shown fact.Evidence) *Step {
	return new(refusing("target", "Nothing has that address.",
		"Call it by a name: the addresses of pods, Services, databases and load balancers change.", shown))
}

// vacantIn is for an address of a subnet that no interface was seen to have.
func vacantIn(s *snapshot.Snapshot, subnet *aws.Subnet, address netip.Addr) *Step {
	listed := aws.Interfaces.In(s, subnet.VPC)
	switch {
	// Auto Mode's interfaces may be left out of the list, and so are those of other accounts in a shared subnet.
	case !listed.IsKnown() || s.AutoMode || aws.IsSharedWithCluster(s, subnet):
		return nil
	case s.Before == nil:
		return vacant(fact.ShowsAbsence("interface with "+address.String(), "none in "+subnet.ID, listed.From()))
	}
	if was, ok := aws.InterfaceAt(s.Before, subnet.VPC, address); ok {
		return new(deleted(address.String(), was.From))
	}
	return nil // the change may make something there
}

// vacantInCluster is for an address in no subnet, which may be one of the range of Services.
func vacantInCluster(s *snapshot.Snapshot, address netip.Addr) *Step {
	listed := kube.Services.All(s)
	holds := func(r podnet.Range) bool { return r.Contains(address) }
	if !listed.IsKnown() || s.AutoMode || !slices.ContainsFunc(podnet.ServiceRanges(s).Or(nil), holds) {
		return nil
	}
	return vacant(fact.ShowsAbsence("Service with "+address.String()+", which is in their range", "none", listed.From()))
}

func isClusterSeen(s *snapshot.Snapshot) bool { return len(allHosts(s)) > 0 && s.Name.IsKnown() }

func subnetsHolding(s *snapshot.Snapshot, address netip.Addr, vpc string) []*aws.Subnet {
	if subnet, ok := aws.SubnetAt(s, vpc, address); ok {
		return []*aws.Subnet{subnet}
	}
	return xslices.Filter(aws.Subnets.Seen(s), func(subnet *aws.Subnet) bool {
		return slices.ContainsFunc(subnet.Ranges, func(r netip.Prefix) bool { return r.Contains(address) })
	})
}

// ofInterface also finds the load balancer or the database that the interface belongs to, which has a gate of its own.
func ofInterface(s *snapshot.Snapshot, eni *aws.Interface, address netip.Addr) holder {
	if instance, ok := aws.Instances.Find(s, eni.Instance); ok && instance.Address == address {
		return holder{ends: ofMachines(s, instance.Subject())}
	}
	ref, name := aws.Interfaces.Ref(eni.ID), "interface "+eni.ID
	subnet, gap := aws.Subnets.Require(s, eni.Subnet).Unpack()
	if gap != nil {
		return holder{ends: []*End{unseen(ref, name, gap)}}
	}
	class := &reach.Class{
		Name: "interface", Subnet: subnet, Groups: eni.Groups, Addresses: []netip.Addr{address}, SourcePorts: reach.LinuxPorts,
		Public: publicOf(eni),
	}
	var found holder
	if target, isChanged := changedMountTarget(s, eni, address); isChanged {
		class = target.Or(class)
		if target.IsAbsent() {
			found.vacancy = new(deleted(address.String(), eni.From))
		} else if gap := target.Gap(); gap != nil {
			return holder{ends: []*End{unseen(ref, name, gap)}}
		}
	}
	if b, ok := xslices.First(balancersByInterface(s, eni.Description)); ok {
		found.beyond = behindListener
		ref, name, found.admits = balancerRef(b), "load balancer "+b.Name, listenerOf(s, b)
		class.Unfiltered, class.SourcePorts = b.Type == aws.Network && len(b.Groups) == 0, reach.AWSPorts
	} else if db, ok := databaseOn(s, eni); ok {
		ref, name = aws.Databases.Ref(db.ID), "RDS instance "+db.ID
		found.admits = onlyPort(name, db.Port, db.From)
	} else if eni.Description != "" {
		name += " (" + eni.Description + ")"
	}
	found.ends = []*End{ofClass(ref, name, class, eni.From)}
	return found
}

func publicOf(eni *aws.Interface) fact.Fact[[]netip.Addr] {
	return fact.Then(eni.PublicAddress.Fact(eni.From), func(address netip.Addr) fact.Fact[[]netip.Addr] {
		if !address.IsValid() {
			return fact.Absent[[]netip.Addr](eni.From)
		}
		return fact.Known([]netip.Addr{address}, eni.From)
	})
}

// A Holder is what has an address.
type Holder struct {
	*End
	// IsCalled is set for what only workloads call: a pod, a Service, or something that AWS runs in a subnet.
	// It is false for a node, the control plane, and what is not known.
	IsCalled bool
	// Vacancy is the step that says that nothing has it, or nil. Gap is set if something that was not read may.
	Vacancy *Step
	Gap     *fact.Gap
}

// HolderOf looks in the cluster's VPC first.
func HolderOf(s *snapshot.Snapshot, address netip.Addr) Holder {
	if service, ok := xslices.First(servicesByAddress(s, address.String())); ok {
		end := ofClass(service.Subject(), "Service "+service.Key(), reach.Outside(address), service.From)
		return Holder{End: end, IsCalled: service.Key() != apiService}
	}
	found := holderOf(s, address, s.VPC.Or(""))
	h := Holder{End: found.ends[0], Vacancy: found.vacancy, Gap: found.ends[0].class.Gap()}
	isServer := slices.ContainsFunc(OfControlPlane(s), func(server *End) bool { return server.Holds(address) })
	switch subnet := h.Subnet(); {
	case h.Subject().Type != HostType:
		h.IsCalled = !isServer && (h.peer.Pod != nil || !h.isInCluster())
	case subnet != nil:
		h.Gap = aws.Interfaces.In(s, subnet.VPC).Gap()
	}
	return h
}

// Holds reports whether an address is one of the end's own.
func (e *End) Holds(address netip.Addr) bool {
	return slices.Contains(e.peer.Addresses, netip.PrefixFrom(address, address.BitLen()))
}

// Evidence shows where the end is.
func (e *End) Evidence() fact.EvidenceList { return e.step("").Evidence }
