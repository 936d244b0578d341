package aws

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	efstypes "github.com/aws/aws-sdk-go-v2/service/efs/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// MountTargets is the kind of MountTargetList.
var MountTargets = define(Type{
	ID: "mount-targets", Name: "EFS mount targets",
	Commands:  forFileSystems("efs describe-mount-targets"),
	Unnamed:   ofFileSystem,
	Terraform: conversions{"aws_efs_file_system": newFileSystemsTargets, "aws_efs_mount_target": mountTargetFromPlan},
	Pieces:    snapshot.PieceNames{"mount-target": MountTargetPiece{}},
}, object("MountTargets", MountTargetsFromAPI).decisive("MountTargets", "SubnetId", "LifeCycleState").flat())

// MountTargetGroups is the kind of GroupList.
var MountTargetGroups = define(Type{
	ID: "mount-target-groups", Name: "the security groups of EFS mount targets",
	Commands: byKey("efs describe-mount-target-security-groups", "--mount-target-id"),
	Hint:     saveMountTargetGroups,
	Unnamed: &Naming{
		Noun: "mount target", ListedBy: "describe-mount-targets", Candidates: mountTargetsIn,
		ID: regexp.MustCompile(`fsmt-[0-9a-f]{8,40}`),
	},
	Terraform: conversions{"aws_efs_mount_target": mountTargetGroupsFromPlan},
}, object("SecurityGroups", mountTargetGroupsFromAPI).alone())

// A MountTargetList holds the mount targets of the file system whose ID it has.
type MountTargetList struct {
	Resource
	Targets []MountTarget `json:"Targets"`
	// Partial is set if there may be more, as on a further page.
	Partial bool `json:"Partial"`
}

// A MountTarget is a file system's network interface in one zone.
type MountTarget struct {
	ID     string `json:"ID"`
	Subnet string `json:"Subnet"`
	// The rest is not known of one that is yet to be made.
	VPC       string       `json:"VPC"`
	Zone      string       `json:"Zone"`
	Interface string       `json:"Interface"`
	Addresses []netip.Addr `json:"Addresses"`
}

// A GroupList holds the security groups of the mount target whose ID it has. It is empty if a plan does not tell them.
type GroupList struct {
	Resource
	Groups []string `json:"Groups"`
}

// MountTargetsReply is that of DescribeMountTargets. Its Marker is left out, since that only repeats the request's.
type MountTargetsReply struct {
	MountTargets          []efstypes.MountTargetDescription
	NextMarker, NextToken string
}

// MountTargetsFromAPI takes the file system from the targets, if there are any.
func MountTargetsFromAPI(in *MountTargetsReply, from fact.Origin) *MountTargetList {
	systems := xslices.Distinct(xslices.Map(in.MountTargets, func(t efstypes.MountTargetDescription) string {
		return text(t.FileSystemId)
	}))
	if in.MountTargets == nil || len(systems) > 1 {
		return nil
	}
	list := &MountTargetList{Resource: Resource{ID: only(systems), From: from}, Partial: in.NextMarker+in.NextToken != ""}
	for _, t := range in.MountTargets {
		if !isGoing(t.LifeCycleState) && t.LifeCycleState != efstypes.LifeCycleStateError {
			list.Targets = append(list.Targets, MountTarget{
				ID: text(t.MountTargetId), Subnet: text(t.SubnetId), VPC: text(t.VpcId), Zone: text(t.AvailabilityZoneName),
				Interface: text(t.NetworkInterfaceId), Addresses: targetAddresses(text(t.IpAddress), text(t.Ipv6Address)),
			})
		}
	}
	return list
}

func targetAddresses(texts ...string) (addresses []netip.Addr) {
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (l *MountTargetList) isPartial() bool { return l.Partial }

func (l *MountTargetList) leaveOpen() { l.Partial = true }

func (l *MountTargetList) include(other pagedRecord) {
	l.Targets = append(l.Targets, other.(*MountTargetList).Targets...)
}

func newFileSystemsTargets(v terraform.Values) pieces {
	if !v.IsNew() {
		return nil
	}
	return pieces{v.Whole(&MountTargetList{Resource: planned(v, v.Self()), Partial: v.InPartialPlan()})}
}

func mountTargetFromPlan(v terraform.Values) pieces {
	system := v.ID("file_system_id", terraform.FileSystem)
	target := MountTarget{
		ID: v.Self(), Subnet: v.ID("subnet_id", terraform.Subnet), Zone: v.Known("availability_zone_name"),
		Interface: v.Known("network_interface_id"), Addresses: targetAddresses(v.Known("ip_address"), v.Known("ipv6_address")),
	}
	switch {
	case system == terraform.AfterApply:
		return doubts(v, "file_system_id", v.Made(terraform.FileSystem))
	case target.Subnet == terraform.AfterApply:
		return doubts(v, "subnet_id", []string{system})
	}
	return pieces{MountTargetPiece{FileSystem: system, Mount: target, From: v.From()}}
}

// A MountTargetPiece is one mount target of a file system.
type MountTargetPiece struct {
	snapshot.Part
	FileSystem string      `json:"FileSystem"`
	Mount      MountTarget `json:"Mount"`
	From       fact.Origin `json:"From"`
}

// Target returns the file system's id.
func (p MountTargetPiece) Target() string { return p.FileSystem }

// Put implements snapshot.Piece.
func (p MountTargetPiece) Put(d *snapshot.Draft) {
	if _, isRead := MountTargets.Find(d.Snapshot, p.FileSystem); !isRead {
		d.Put(MountTargets, &MountTargetList{Resource: Resource{ID: p.FileSystem, From: p.From}, Partial: true})
	}
	if list, ok := MountTargets.Edit(d, p.FileSystem); ok && !slices.ContainsFunc(list.Targets, p.isIt) {
		list.Targets = append(list.Targets, p.Mount)
	}
}

// Take implements snapshot.Piece.
func (p MountTargetPiece) Take(d *snapshot.Draft) {
	if list, ok := MountTargets.Edit(d, p.FileSystem); ok {
		list.Targets = slices.DeleteFunc(list.Targets, p.isIt)
	}
}

func (p MountTargetPiece) isIt(target MountTarget) bool { return target.ID == p.Mount.ID }

func mountTargetGroupsFromAPI(in *[]string, from fact.Origin) *GroupList {
	if len(*in) == 0 || slices.ContainsFunc(*in, func(id string) bool { return !strings.HasPrefix(id, "sg-") }) {
		return nil
	}
	return &GroupList{Resource{From: from}, *in}
}

func mountTargetGroupsFromPlan(v terraform.Values) pieces {
	return pieces{v.Whole(&GroupList{planned(v, v.Self()), v.IDs("security_groups", terraform.SecurityGroup)})}
}

func mountTargetsIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, list := range MountTargets.ReadIn(reads...) {
		for _, target := range list.Targets {
			words[target.ID] = []string{target.ID}
		}
	}
	return words
}

func saveMountTargetGroups(c snapshot.Cluster, keys []string) string {
	const command = "describe-mount-target-security-groups"
	if keys = nameable(keys); len(keys) > 0 {
		save := func(id string) string { return saveAs(c, id, "efs", command, "--mount-target-id", id) }
		return strings.Join(xslices.Map(keys, save), "; ")
	}
	return loop("system", askFor(c, "FileSystems[].FileSystemId", "efs describe-file-systems"),
		loop("id", askFor(c, "MountTargets[].MountTargetId", `efs describe-mount-targets --file-system-id "$system"`),
			saveInto(c, "efs-"+command+`-"$id"`, "efs "+command+` --mount-target-id "$id"`)))
}
