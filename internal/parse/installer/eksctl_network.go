package installer

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func (e *eksctl) addNetwork() {
	block := e.vpc.get("cidr")
	e.VPC = e.vpc.textAt("id")
	e.ranges = valid(block.prefix())
	e.byName = map[string][]*iac.SpecSubnet{}
	for _, role := range []string{"private", "public"} {
		for _, in := range e.vpc.get("subnets", role).members() {
			e.addExisting(in, role)
		}
	}
	makesEndpoints := e.isPrivate && !e.root.get("privateCluster", "skipEndpointCreation").flag(false)
	if e.VPC != "" || len(e.Subnets) > 0 || e.namesExistingSubnets() {
		if e.addVPC(block); makesEndpoints {
			gap := &fact.Gap{
				Needs: "the VPC endpoints that eksctl makes for a private cluster",
				Get:   "check again once the cluster exists",
				Tried: true,
			}
			e.add(e.root.get("privateCluster"), snapshot.Unresolved{Kind: aws.VPCEndpoints, Gap: gap})
		}
		return
	}
	e.VPC = aws.StandIn("vpc", e.name)
	if block.text() == "" {
		e.ranges = []netip.Prefix{netip.MustParsePrefix("192.168.0.0/16")}
	}
	e.addVPC(block)
	if e.addSubnets(block); makesEndpoints {
		e.addEndpoints()
	}
}

// namesExistingSubnets reports whether a group is to go into subnets that have ids. Their VPC then exists, although the file does
// not describe it.
func (e *eksctl) namesExistingSubnets() bool {
	isID := func(name string) bool { return strings.HasPrefix(name, "subnet-") || placeholder.In(name) }
	groups := slices.Concat(e.root.get("managedNodeGroups").items(), e.root.get("nodeGroups").items())
	return slices.ContainsFunc(groups, func(in field) bool { return slices.ContainsFunc(in.get("subnets").texts(), isID) })
}

// addExisting takes an entry whose key is a zone or a free name. One without an id is looked up by its range or zone.
func (e *eksctl) addExisting(in field, role string) {
	entry := &iac.SpecSubnet{
		Field:    in.path,
		ID:       cmp.Or(in.textAt("id"), aws.StandIn("subnet", role+"-"+in.key)),
		Existing: true,
		Zone:     in.textAt("az"),
		Role:     role,
		Public:   role == "public",
		Range:    in.get("cidr").prefix(),
		Hidden:   in.get("cidr").isHidden(),
		From:     in.from,
	}
	if region := aws.RegionOfZone(in.key); entry.Zone == "" && region != "" && region == e.region &&
		len(in.key) == len(region)+1 {
		entry.Zone = in.key
	}
	e.Subnets, e.byName[in.key] = append(e.Subnets, entry), append(e.byName[in.key], entry)
}

// zones returns stand-ins where the file leaves the choice to eksctl, which takes three, or two in us-east-1.
func (e *eksctl) zones() []string {
	given := e.root.get("availabilityZones")
	zones := given.texts()
	if len(zones) > mostZones {
		given.refuse("%s has more than %d zones", given.path, mostZones)
		return nil
	}
	if len(zones) > 0 {
		return zones
	}
	count := 3
	if e.region == "us-east-1" {
		count = 2
	}
	for i := range count {
		zone := aws.StandIn(cmp.Or(e.region, "zone"), strconv.Itoa(i+1))
		zones = append(zones, zone)
		e.add(given, whole(aws.Zones, &aws.Zone{Resource: aws.Resource{ID: zone, From: given.from}, Type: "availability-zone"}))
	}
	return zones
}

// mostZones is how many pairs of subnets the sixteen parts of a range have room for.
const mostZones = 8

// addSubnets cuts the VPC's range into 8 parts, or 16 above four zones: the public subnets first, and then the private ones.
func (e *eksctl) addSubnets(f field) {
	zones, nat := e.zones(), e.vpc.get("nat", "gateway")
	mode := cmp.Or(nat.oneOf("Single", "HighlyAvailable", "Disable"), "Single")
	count := len(zones) + len(e.root.get("localZones").items())
	bits := 3
	if count > 4 {
		bits = 4
	}
	subnet := func(role, zone string, index int) *iac.SpecSubnet {
		name := role + "-" + zone
		if aws.IsStandIn(zone) {
			name = role + "-" + strconv.Itoa(index%count+1)
		}
		entry := &iac.SpecSubnet{
			Field:   f.path,
			ID:      aws.StandIn("subnet", name),
			Zone:    zone,
			Role:    role,
			Public:  role == "public",
			Implied: true,
			From:    f.from,
		}
		entry.Name = e.stackName(
			"Subnet" + strings.ToUpper(role[:1]) + role[1:] + strings.ToUpper(strings.ReplaceAll(zone, "-", "")))
		if len(e.ranges) > 0 {
			entry.Range = part(e.ranges[0], bits, index)
		}
		e.Subnets = append(e.Subnets, entry)
		return entry
	}
	tags := func(entry *iac.SpecSubnet, role string) aws.Tags {
		all := tagsOf(e.root.get("metadata", "tags"))
		all[role], all["alpha.eksctl.io/cluster-name"] = "1", e.name
		if !aws.IsStandIn(entry.Zone) {
			all["Name"] = entry.Name
		}
		return all
	}
	exit := ""
	for i, zone := range zones {
		if !e.isPrivate {
			public := subnet("public", zone, i)
			if e.addSubnet(f, public, tags(public, publicRole), gateway); mode == "HighlyAvailable" ||
				(mode == "Single" && i == 0) {
				exit = e.addNAT(nat, public)
			}
		}
		private := subnet("private", zone, count+i)
		e.addSubnet(nat.or(f), private, tags(private, privateRole), exit)
	}
}

func (e *eksctl) addEndpoints() {
	f := e.root.get("privateCluster")
	for _, service := range slices.Concat([]string{"ec2", "ecr.api", "ecr.dkr", "s3", "sts"}, f.get("additionalEndpointServices").texts()) {
		endpoint := &aws.VPCEndpoint{
			Resource: e.resource(aws.StandIn("vpce", service), f),
			Service:  service,
			Gateway:  service == "s3",
			Working:  true,
			Policy:   snapshot.Keep[*aws.Policy](nil),
		}
		for _, subnet := range e.Subnets {
			if endpoint.Gateway {
				endpoint.RouteTables = []string{noExit}
			} else {
				endpoint.PrivateDNS = true
				endpoint.Groups = []string{e.shared}
				endpoint.Subnets = append(endpoint.Subnets, subnet.ID)
			}
		}
		e.add(f, whole(aws.VPCEndpoints, endpoint))
	}
}
