package iac

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// SubnetOf returns the observed subnet that an entry of a cluster's file means, if just one fits.
func SubnetOf(s *snapshot.Snapshot, cluster string, spec *Spec, entry *SpecSubnet) (found *aws.Subnet, ok bool) {
	if !aws.IsStandIn(entry.ID) {
		return aws.Subnets.Find(s, entry.ID)
	}
	for subnet := range aws.Subnets.Unsorted(s) {
		fits := entry.Range.IsValid() && slices.Contains(subnet.Ranges, entry.Range)
		if entry.Existing {
			fits = subnet.VPC == spec.VPC && (fits || (!entry.Range.IsValid() && !entry.Hidden && subnet.Zone == entry.Zone))
		} else {
			fits = (entry.Name != "" && subnet.Tags["Name"] == entry.Name) || (fits && IsMadeFor(subnet.Tags, cluster))
		}
		if !fits || aws.IsStandIn(subnet.ID) {
			continue
		}
		if found != nil {
			return nil, false
		}
		found = subnet
	}
	return found, found != nil
}

// A Spec is what the files of kops or eksctl say of one cluster, with the tool's defaults.
// Its Plan's resources are what the tool makes once, with the cluster.
type Spec struct {
	Tool string `json:"Tool"`
	// VPC is an id or a stand-in, or "" if only the subnets tell it.
	VPC     string        `json:"VPC"`
	Subnets []*SpecSubnet `json:"Subnets"`
	Groups  []*SpecGroup  `json:"Groups"`
	// Running is all that the file is trusted with once the cluster is seen to exist.
	Running snapshot.Pieces `json:"Running"`
	// ServiceRange, PodRange and DNS are not valid where the file leaves them open. Pods with addresses of the VPC have no range.
	ServiceRange netip.Prefix `json:"ServiceRange"`
	PodRange     netip.Prefix `json:"PodRange"`
	DNS          netip.Addr   `json:"DNS"`
	// Bare is set if it says nothing of the network, as a file that only adds node groups does.
	Bare bool        `json:"Bare"`
	From fact.Origin `json:"From"`
}

// A SpecSubnet is one entry in a file's list of subnets.
type SpecSubnet struct {
	// Field is where the file has it, and ID its id or a stand-in.
	Field string `json:"Field"`
	ID    string `json:"ID"`
	// Existing is set if the tool only looks it up. Name is the Name tag of one that it makes.
	Existing bool   `json:"Existing"`
	Name     string `json:"Name"`
	Zone     string `json:"Zone"`
	// Role is the file's own word, or "". Implied is set if the file's format has no place for one.
	Role    string       `json:"Role"`
	Public  bool         `json:"Public"`
	Implied bool         `json:"Implied"`
	Range   netip.Prefix `json:"Range"`
	// Hidden is set if its range was redacted or is a placeholder.
	Hidden bool        `json:"Hidden"`
	From   fact.Origin `json:"From"`
}

// A SpecGroup is a kops instance group or an eksctl node group.
type SpecGroup struct {
	Tool  string `json:"Tool"`
	Field string `json:"Field"`
	// Name is the file's, and ID that of the node group or Auto Scaling group.
	Name string `json:"Name"`
	ID   string `json:"ID"`
	// Marks holds the tags and labels by any of which its machines are known.
	Marks aws.Tags `json:"Marks"`

	Subnets []*SpecSubnet `json:"Subnets"`
	// Zones is empty if the file leaves them to the subnets.
	Zones []string `json:"Zones"`
	// Template is nil if the user brings one. Own is the security group that is made for this group alone, or nil.
	Template *aws.LaunchTemplate `json:"Template"`
	Own      *aws.SecurityGroup  `json:"Own"`
	// Shares holds the Name tag of each of the cluster's security groups in Template, by stand-in.
	Shares map[string]string `json:"Shares"`
	Pieces snapshot.Pieces   `json:"Pieces"`

	// UserData stands for what the tool will write. It is nil if the user brings a template.
	UserData     *machine.UserData `json:"UserData"`
	Version      string            `json:"Version"`
	ControlPlane bool              `json:"ControlPlane"`
	Windows      bool              `json:"Windows"`
	From         fact.Origin       `json:"From"`
}

// Filled is what installers' files have added to a snapshot.
type Filled struct {
	// Spec is nil if there is no such file. IsNew is set if nothing shows that its cluster exists.
	Spec  *Spec
	IsNew bool
	// Groups holds those whose kubelet settings only the file tells.
	Groups []FilledGroup
}

// Key is constant: a snapshot has one at most.
func (*Filled) Key() string { return "" }

// Fillings holds the one Filled that package overlay leaves in a snapshot.
var Fillings = snapshot.Define[*Filled](snapshot.Spec{Name: "what installers' files add"})

// FilledIn returns what installers' files have added to a snapshot.
func FilledIn(s *snapshot.Snapshot) Filled {
	if filled, ok := Fillings.Find(s, ""); ok {
		return *filled
	}
	return Filled{}
}

// A FilledGroup IsNew if nothing of it was observed.
type FilledGroup struct {
	*SpecGroup
	IsNew bool
}

// IsMadeFor reports whether tags are those that kops or eksctl gives what it makes for the cluster.
func IsMadeFor(tags aws.Tags, cluster string) bool {
	return tags[aws.ClusterKey(cluster)] == "owned" || tags["alpha.eksctl.io/cluster-name"] == cluster ||
		(tags[aws.LegacyClusterKey] == cluster && tags[aws.ClusterKey(cluster)] != "shared")
}
