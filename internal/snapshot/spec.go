package snapshot

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// The installers whose files are read as a Spec.
const (
	Kops   = "kops"
	Eksctl = "eksctl"
)

// A Spec is what the files of kops or eksctl say of one cluster, with the tool's defaults.
// Its Plan's resources are what the tool makes once, with the cluster.
type Spec struct {
	Tool string
	// VPC is an id or a stand-in, or "" if only the subnets tell it.
	VPC     string
	Subnets []*SpecSubnet
	Groups  []*SpecGroup
	// Running is all that the file is trusted with once the cluster is seen to exist.
	Running []Piece
	// ServiceRange, PodRange and DNS are not valid where the file leaves them open. Pods with addresses of the VPC have no range.
	ServiceRange, PodRange netip.Prefix
	DNS                    netip.Addr
	// Bare is set if it says nothing of the network, as a file that only adds node groups does.
	Bare bool
	From fact.Origin
}

// A SpecSubnet is one entry in a file's list of subnets.
type SpecSubnet struct {
	// Field is where the file has it, and ID its id or a stand-in.
	Field, ID string
	// Existing is set if the tool only looks it up. Name is the Name tag of one that it makes.
	Existing   bool
	Name, Zone string
	// Role is the file's own word, or "". Implied is set if the file's format has no place for one.
	Role            string
	Public, Implied bool
	Range           netip.Prefix
	// Hidden is set if its range was redacted or is a placeholder.
	Hidden bool
	From   fact.Origin
}

// A SpecGroup is a kops instance group or an eksctl node group.
type SpecGroup struct {
	Tool, Field string
	// Name is the file's, and ID that of the node group or Auto Scaling group.
	Name, ID string
	// Marks holds the tags and labels by any of which its machines are known.
	Marks Tags

	Subnets []*SpecSubnet
	// Zones is empty if the file leaves them to the subnets.
	Zones []string
	// Template is nil if the user brings one. Own is the security group that is made for this group alone, or nil.
	Template *LaunchTemplate
	Own      *SecurityGroup
	// Shares holds the Name tag of each of the cluster's security groups in Template, by stand-in.
	Shares map[string]string
	Pieces []Piece

	// UserData stands for what the tool will write. It is nil if the user brings a template.
	UserData              *UserData
	Version               string
	ControlPlane, Windows bool
	From                  fact.Origin
}

// Filled is what installers' files have added to a snapshot.
type Filled struct {
	// Spec is nil if there is no such file. IsNew is set if nothing shows that its cluster exists.
	Spec  *Spec
	IsNew bool
	// Groups holds those whose kubelet settings only the file tells.
	Groups []FilledGroup
}

// A FilledGroup IsNew if nothing of it was observed.
type FilledGroup struct {
	*SpecGroup
	IsNew bool
}

const standInMark = "-new:"

// StandIn returns what takes the place of an id that AWS has yet to give. It begins as that id will.
func StandIn(prefix, name string) string { return prefix + standInMark + name }

// IsStandIn reports whether text is, or holds, a stand-in.
func IsStandIn(text string) bool { return strings.Contains(text, standInMark) }

// EKSOwnGroup stands for the security group that EKS makes for an eksctl cluster.
var EKSOwnGroup = StandIn("sg", "eks-cluster-sg")

// SubnetOf returns the observed subnet that an entry of a cluster's file means, if just one fits.
func (s *Snapshot) SubnetOf(cluster string, spec *Spec, entry *SpecSubnet) (found *Subnet, ok bool) {
	if !IsStandIn(entry.ID) {
		return SubnetsOf(s).Find(entry.ID)
	}
	for _, subnet := range SubnetsOf(s).byKey {
		fits := entry.Range.IsValid() && slices.Contains(subnet.Ranges, entry.Range)
		if entry.Existing {
			fits = subnet.VPC == spec.VPC && (fits || (!entry.Range.IsValid() && !entry.Hidden && subnet.Zone == entry.Zone))
		} else {
			fits = (entry.Name != "" && subnet.Tags["Name"] == entry.Name) || (fits && isMadeFor(subnet.Tags, cluster))
		}
		if !fits || IsStandIn(subnet.ID) {
			continue
		}
		if found != nil {
			return nil, false
		}
		found = subnet
	}
	return found, found != nil
}

// isMadeFor reports whether tags are those that kops or eksctl gives what it makes for the cluster.
func isMadeFor(tags Tags, cluster string) bool {
	return tags[ClusterKey(cluster)] == "owned" || tags["alpha.eksctl.io/cluster-name"] == cluster ||
		(tags[LegacyClusterKey] == cluster && tags[ClusterKey(cluster)] != "shared")
}
