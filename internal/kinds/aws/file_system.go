package aws

import (
	"regexp"
	"strings"

	efstypes "github.com/aws/aws-sdk-go-v2/service/efs/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// FileSystems is the kind of FileSystem.
var FileSystems = define(Type{
	ID: "file-systems", Name: "EFS file systems", Subject: "filesystem",
	Commands:  once("efs describe-file-systems"),
	Terraform: conversions{"aws_efs_file_system": fileSystemFromPlan},
	Pieces:    snapshot.PieceNames{"efs-deletion": EFSDeletion{}},
}, all("FileSystems", fileSystemFromAPI).decisive("LifeCycleState"))

// AccessPoints is the kind of AccessPoint.
var AccessPoints = define(Type{
	ID: "access-points", Name: "EFS access points",
	Commands:  once("efs describe-access-points"),
	Terraform: conversions{"aws_efs_access_point": accessPointFromPlan},
}, all("AccessPoints", accessPointFromAPI).decisive("FileSystemId", "LifeCycleState"))

// FileSystemPolicies is the kind of the policies of file systems. The ID is the file system's.
var FileSystemPolicies = define(Type{
	ID: "file-system-policies", Name: "the policies of EFS file systems",
	Commands:  forFileSystems("efs describe-file-system-policy"),
	Unnamed:   ofFileSystem,
	Terraform: conversions{"aws_efs_file_system": newFileSystemsPolicy, "aws_efs_file_system_policy": fileSystemPolicyFromPlan},
	Absence:   &Absence{Code: "PolicyNotFound", record: noFileSystemPolicy},
}, object("Policy", fileSystemPolicyFromAPI).flat().alone("FileSystemId").common())

// A FileSystem is one of EFS.
type FileSystem struct {
	Resource
	// ARN is "" for one that is yet to be made.
	ARN string `json:"ARN"`
	// Zone is "" unless it lies in one zone, and so can have no mount target in another.
	Zone string `json:"Zone"`
	Gone bool   `json:"Gone"`
}

// An AccessPoint is an entrance to a file system.
type AccessPoint struct {
	Resource
	FileSystem string `json:"FileSystem"`
	Gone       bool   `json:"Gone"`
}

func isGoing(state efstypes.LifeCycleState) bool {
	return state == efstypes.LifeCycleStateDeleting || state == efstypes.LifeCycleStateDeleted
}

func fileSystemFromAPI(in *efstypes.FileSystemDescription, from fact.Origin) *FileSystem {
	// FSx lists its own under the same key, and has none of these fields. A record without an id has the reply refused.
	if in.LifeCycleState == "" && in.FileSystemArn == nil && in.CreationToken == nil {
		return &FileSystem{}
	}
	return &FileSystem{
		Resource: named(in.FileSystemId, in.CreationTime, from),
		ARN:      text(in.FileSystemArn), Zone: text(in.AvailabilityZoneName), Gone: isGoing(in.LifeCycleState),
	}
}

func fileSystemFromPlan(v terraform.Values) pieces {
	system := &FileSystem{Resource: planned(v, v.Self()), ARN: v.Known("arn"), Zone: v.Known("availability_zone_name")}
	return withDeletion(v, system)
}

func accessPointFromAPI(in *efstypes.AccessPointDescription, from fact.Origin) *AccessPoint {
	return &AccessPoint{named(in.AccessPointId, nil, from), text(in.FileSystemId), isGoing(in.LifeCycleState)}
}

func accessPointFromPlan(v terraform.Values) pieces {
	return withDeletion(v, &AccessPoint{Resource: planned(v, v.Self()), FileSystem: v.ID("file_system_id", terraform.FileSystem)})
}

func withDeletion(v terraform.Values, record snapshot.Record) pieces {
	if v.IsAfter || !v.Action.Removes() {
		return pieces{v.Whole(record)}
	}
	return pieces{v.Whole(record), EFSDeletion{Kind: v.Kind, Key: record.Key(), From: v.After().From()}}
}

// An EFSDeletion shows that what a plan deletes is absent afterwards, even where no list of its kind was read.
type EFSDeletion struct {
	snapshot.Part
	Kind snapshot.Kind `json:"Kind"`
	Key  string        `json:"Key"`
	From fact.Origin   `json:"From"`
}

// Put does nothing.
func (EFSDeletion) Put(*snapshot.Draft) {}

// Take implements snapshot.Piece.
func (p EFSDeletion) Take(d *snapshot.Draft) {
	d.Cover(snapshot.List{Kind: p.Kind, Scopes: []string{p.Key}}, p.From)
}

func forFileSystems(words string) Commands {
	return byKey(words, "--file-system-id").from("efs describe-file-systems", "FileSystems[].FileSystemId")
}

var fileSystemID = regexp.MustCompile(`fs-[0-9a-f]{8,40}`)

var ofFileSystem = &Naming{Noun: "file system", ListedBy: "describe-file-systems", Candidates: fileSystemsIn, ID: fileSystemID}

func fileSystemsIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, system := range FileSystems.ReadIn(reads...) {
		words[system.ID] = []string{system.ID}
	}
	return words
}

type fileSystemPolicyReply struct{ FileSystemID, Policy string }

func fileSystemPolicyFromAPI(in *fileSystemPolicyReply, from fact.Origin) *HeldPolicy {
	if in.FileSystemID == "" {
		return nil
	}
	return &HeldPolicy{Resource{ID: in.FileSystemID, From: from}, requirePolicy(ParsePolicy(in.Policy))}
}

// noFileSystemPolicy passes over the error of describe-backup-policy, which has the same code.
func noFileSystemPolicy(message string, from fact.Origin) snapshot.Record {
	line, _, _ := strings.Cut(message, "\n")
	if strings.Contains(strings.ToLower(line), "backup") {
		return nil
	}
	return &HeldPolicy{Resource: Resource{ID: fileSystemID.FindString(line), From: from}}
}

// newFileSystemsPolicy says that it has none.
func newFileSystemsPolicy(v terraform.Values) pieces { return holdersPolicy(v, v.Kind, v.Self()) }

func fileSystemPolicyFromPlan(v terraform.Values) pieces {
	return attachedPolicy(v, "file_system_id", terraform.FileSystem, asItIs)
}
