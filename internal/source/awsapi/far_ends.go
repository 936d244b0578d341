package awsapi

import (
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// LaterEnds stands among far ends for those that a snapshot may be asked about: every database and certificate, and the
// cluster's load balancers. It brings in no further VPC.
const LaterEnds = "*"

// findSteps look in the whole region for the far ends that the cluster's VPC does not hold.
var findSteps = []step{
	byName(aws.Instances, findInstances),
	byName(aws.Interfaces, findInterfaces),
	databaseList(aws.Databases, listDatabases),
	databaseList(aws.DatabaseClusters, listDatabaseClusters),
	databaseList(aws.DatabaseProxies, listDatabaseProxies),
	byName(aws.ClassicBalancers, findClassicBalancers, aws.Interfaces),
	byName(aws.Balancers, findBalancers, aws.Interfaces),
	byName(aws.Listeners, describeListeners, aws.Interfaces, aws.Balancers),
	list(aws.Certificates, listCertificates).onlyIf(needsCertificates),
	byName(aws.Certificates, describeCertificates, aws.Certificates).as("acm:DescribeCertificate"),
}

// rounds is how often further VPCs are read. The second is for those that only the routes of the first lead to.
const rounds = 2

// farEnds are the ends of paths, sorted by how they are found.
type farEnds struct {
	// names holds each as it was given, in lower case.
	names     map[string]bool
	instances []string
	addresses []netip.Addr
	services  []aws.Service
}

var instanceID = regexp.MustCompile(`^i-[0-9a-f]+$`)

func sortEnds(given []string) *farEnds {
	ends := &farEnds{names: map[string]bool{}}
	for _, name := range distinct(xslices.Map(given, strings.ToLower)) {
		name = strings.TrimSuffix(name, ".")
		ends.names[name] = true
		if address, err := netip.ParseAddr(name); err == nil && address.IsGlobalUnicast() {
			ends.addresses = append(ends.addresses, address)
		} else if service, ok := aws.ServiceAt(name); ok {
			ends.services = append(ends.services, service)
		} else if instanceID.MatchString(name) {
			ends.instances = append(ends.instances, name)
		}
	}
	return ends
}

func (e *farEnds) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return e.names[strings.ToLower(name)] })
}

func (e *farEnds) matching(pattern *regexp.Regexp) []string {
	return xslices.Filter(xslices.SortedKeys(e.names), pattern.MatchString)
}

// WantsFarEnds reports whether ReadFarEnds could read anything.
func (r Result) WantsFarEnds() bool {
	kinds := []snapshot.Kind{aws.Databases, aws.Listeners, aws.Peerings, aws.Certificates}
	return r.reader != nil && slices.ContainsFunc(kinds, r.reader.wants)
}

// WithoutCluster lets ReadFarEnds read an account in which no cluster was found.
// It is only for a run with no other input, which would take a far end's VPC for the cluster's.
func (r *Result) WithoutCluster() {
	if r.unlocated != nil {
		r.reader = r.unlocated
	}
}

// ReadFarEnds adds what lies at the host names, addresses, instance ids and file system ids, and the networks of their VPCs.
// It also adds the certificates with the ARNs, and passes over any other text.
func (r *Result) ReadFarEnds(ctx context.Context, ends []string) {
	if r.unlocated != nil {
		ends = xslices.Remove(slices.Clone(ends), LaterEnds)
	}
	if !r.WantsFarEnds() || len(ends) == 0 {
		return
	}
	far := *r.reader
	far.ends, far.isSecondPhase = sortEnds(ends), true
	far.runFurther(ctx, findSteps)
	isRead := map[string]bool{far.vpc: true, "": true}
	for range rounds {
		unread := xslices.Without(distinct(far.holders(isRead)), func(vpc string) bool { return isRead[vpc] })
		for far.farVPCs = range slices.Chunk(unread, mostFilterValues) {
			far.runFurther(ctx, networkSteps)
		}
		for _, vpc := range unread {
			isRead[vpc] = true
		}
	}
	if len(far.reads) > len(r.reader.reads) {
		r.Reads, r.Region = bySource(far.reads), far.region
	}
}

// runFurther adds the reads of some steps. What has failed is not tried again, and a new failure leaves the earlier lists of
// its kind as good as they were.
func (r *reader) runFurther(ctx context.Context, steps []step) {
	for _, read := range r.reads {
		for _, list := range read.Lists {
			if list.Failure != nil && list.Withheld == nil {
				r.kinds = xslices.Remove(slices.Clone(r.kinds), list.Kind)
			}
		}
	}
	further := r.runSteps(ctx, steps)
	for _, read := range further {
		read.Lists = xslices.Without(read.Lists, func(l snapshot.List) bool { return l.Failure != nil && lists(r.reads, l.Kind) })
	}
	r.reads = slices.Concat(r.reads, further)
}

// holders returns the VPCs in which the far ends lie, or may lie.
func (r *reader) holders(isRead map[string]bool) (vpcs []string) {
	for _, instance := range aws.Instances.ReadIn(r.reads...) {
		if r.ends.has(instance.ID) {
			vpcs = append(vpcs, instance.VPC)
		}
	}
	for _, eni := range xslices.Filter(aws.Interfaces.ReadIn(r.reads...), r.ends.holds) {
		vpcs = append(vpcs, eni.VPC)
	}
	for _, b := range slices.Concat(aws.Balancers.ReadIn(r.reads...), aws.ClassicBalancers.ReadIn(r.reads...)) {
		vpcs = append(vpcs, b.VPC) // only those of far ends were kept
	}
	return slices.Concat(vpcs, r.databaseHolders(), r.neighbours(isRead))
}

// holds reports whether an interface is one of a far end.
func (e *farEnds) holds(eni *aws.Interface) bool {
	return slices.ContainsFunc(e.addresses, func(address netip.Addr) bool { return hasAddress(eni, address) }) ||
		slices.Contains(e.services, eni.Service())
}

func hasAddress(eni *aws.Interface, address netip.Addr) bool {
	return inRanges(eni.Addresses, address) || eni.PublicAddress.Fact(eni.From).Or(netip.Addr{}) == address
}

func inRanges(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(address) })
}

// outside returns the addresses that are not in the cluster's VPC.
func (r *reader) outside() []netip.Addr {
	own, _ := xslices.Find(aws.VPCs.ReadIn(r.reads...), func(vpc *aws.VPC) bool { return vpc.ID == r.vpc })
	return xslices.Without(r.ends.addresses, func(address netip.Addr) bool { return own != nil && inRanges(own.Ranges, address) })
}

// neighbours returns the VPCs to which peerings and transit gateways take an address, which no interface need hold.
// Those of other accounts and regions are left out, since their lists would seem to be empty.
func (r *reader) neighbours(isRead map[string]bool) (vpcs []string) {
	addresses := r.outside()
	takesAny := func(ranges ...netip.Prefix) bool {
		return slices.ContainsFunc(addresses, func(address netip.Addr) bool { return inRanges(ranges, address) })
	}
	for _, peering := range aws.Peerings.ReadIn(r.reads...) {
		for i, side := range peering.Sides {
			near := peering.Sides[1-i]
			if isRead[near.VPC] && side.Owner == r.account && side.Region == near.Region && takesAny(side.Ranges...) {
				vpcs = append(vpcs, side.VPC)
			}
		}
	}
	isTaken := map[string]bool{}
	for _, table := range aws.TransitRoutes.ReadIn(r.reads...) {
		for _, route := range table.Routes {
			for _, id := range route.Attachments {
				isTaken[id] = isTaken[id] || takesAny(route.Destination)
			}
		}
	}
	for _, attachment := range aws.TransitAttachments.ReadIn(r.reads...) {
		if isTaken[attachment.ID] && attachment.Owner == r.account {
			vpcs = append(vpcs, attachment.VPC)
		}
	}
	return vpcs
}
