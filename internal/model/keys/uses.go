// Package keys lists what a cluster encrypts with KMS keys, and says whether each key will do for whoever must use it.
package keys

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	access.Needs, access.KeyNeeds, aws.EBSEncryption, aws.EBSKey, kube.StorageClasses, kube.Claims, kube.StatefulSets,
}

// A Purpose is what a key encrypts.
type Purpose int

// The purposes.
const (
	Secrets Purpose = iota
	GroupDisks
	ClassDisks
	Volumes
)

// A Use is one thing that needs a key.
type Use struct {
	Purpose Purpose
	// Subjects holds the cluster, the group, the EC2NodeClass with its pools, or the StorageClass with its claims.
	Subjects subject.Refs
	// Key is an id, an alias or the ARN of either, as it is written. It is absent for a volume that is not encrypted.
	Key fact.Fact[string]
	// Facts show where that comes from.
	Facts fact.EvidenceList
	// Doubt is set if the key may not be used after all. A sound key is then fine, and any other is unknown.
	Doubt *fact.Gap

	// actors is nil where only the key's state counts. It is asked only for a key of the customer's own.
	actors func() []*access.Actor
}

// Uses returns all that were read.
var Uses = snapshot.Derive(func(s *snapshot.Snapshot) []Use {
	return slices.Concat(ofSecrets(s), ofGroups(s), ofNodeClasses(s), ofStorageClasses(s))
})

// Lists returns the gap of each list that may hold further uses.
func Lists(s *snapshot.Snapshot) []*fact.Gap {
	gaps := append(hosts.GroupLists(s), kube.StorageClasses.Unlisted(s))
	if _, isDescribed := aws.EKS(s); !isDescribed && controllers.MayBeEKS(s) {
		gaps = append(gaps, aws.EKSClusters.GapForMore(s))
	}
	return gaps
}

// Policies returns the ARNs of the keys, aliases and roles that Judge will ask about.
func Policies(s *snapshot.Snapshot) (arns []string) {
	for _, use := range Uses(s) {
		if name, ok := use.Key.Get(); ok && !isOfAWS(name) && unsettled(s, name) == nil {
			arns = append(arns, access.KeyARN(s, name))
			for _, actor := range use.users() {
				if !isServiceLinked(actor) {
					arns = append(arns, actor.Roles()...)
				}
			}
		}
	}
	slices.Sort(arns)
	return slices.Compact(arns)
}

// Judges reports whether one of the uses is that of a role and the key with an id.
func Judges(s *snapshot.Snapshot, role, id string) bool {
	return slices.ContainsFunc(Uses(s), func(use Use) bool {
		name, ok := use.Key.Get()
		return ok && access.KeyID(s, access.KeyARN(s, name)).Is(id) &&
			slices.ContainsFunc(use.users(), func(a *access.Actor) bool { return a.Role == role })
	})
}

func (u Use) users() []*access.Actor {
	if u.actors == nil {
		return nil
	}
	return u.actors()
}

func ofSecrets(s *snapshot.Snapshot) []Use {
	cluster, ok := aws.EKS(s)
	if !ok {
		return nil
	}
	use := Use{Purpose: Secrets, Subjects: aws.EKSClusters.Refs(cluster.ID), Key: kept(cluster.SecretsKey, cluster.From)}
	if use.Key.Is("") {
		return nil
	}
	use.Facts.Show("key of the secrets of cluster "+cluster.ID, brief(s, use.Key.Or("")), cluster.From)
	return []Use{use}
}

// brief leaves out what an ARN says of the cluster's own region and account.
func brief(s *snapshot.Snapshot, key string) string {
	return strings.TrimPrefix(strings.TrimPrefix(key, access.ARN(s, "kms", "")), "key/")
}

// kept is Added.Fact for a record that may have been made from a kops or eksctl file, whose keys are not read.
func kept[T any](field snapshot.Added[T], from fact.Origin) fact.Fact[T] {
	found := field.Fact(from)
	if found.Gap() != nil && from.Planned {
		return fact.Unknown[T](fact.Need("the keys that an installer's file names", "check again once the installer has run"))
	}
	return found
}

// on returns the use for a disk, which place names as in "StorageClass gp3".
func (u Use) on(s *snapshot.Snapshot, disk machine.Disk, place string, from fact.Origin) Use {
	if disk.Key != "" {
		u.Key = fact.Known(disk.Key, from)
		u.Facts = fact.EvidenceList{fact.Shows("key of "+place, brief(s, disk.Key), from)}
		return u
	}
	u.Facts = fact.EvidenceList{fact.Shows("key of "+place, "the region's default", from)}
	if !disk.Encrypted {
		setting, gap := aws.EBSEncryption.Require(s, aws.OfRegion).Unpack()
		switch {
		case gap != nil:
			u.Doubt = fact.FirstGap(u.Doubt, gap)
		case setting.Value != "true":
			u.Key = fact.Absent[string](setting.From)
			return u
		default:
			u.Facts.Show("EBS encryption by default", "on", setting.From)
		}
	}
	u.Key = fact.Map(aws.EBSKey.Require(s, aws.OfRegion), func(key *aws.EBSDefault) string { return key.Value })
	u.Facts.Show("default key of EBS", brief(s, u.Key.Or("")), u.Key.From())
	return u
}

// onEach returns the uses for a machine's disks. Without any, it has the image's.
func (u Use) onEach(s *snapshot.Snapshot, found fact.Fact[[]machine.Disk], source string) (uses []Use) {
	disks, gap := found.Unpack()
	if gap != nil {
		u.Key = fact.Unknown[string](gap)
		return []Use{u}
	}
	if len(disks) == 0 {
		disks = []machine.Disk{{}}
	}
	for _, disk := range disks {
		place := source
		if len(disks) > 1 {
			place = strings.TrimSpace("disk "+disk.Device) + " of " + source
		}
		uses = append(uses, u.on(s, disk, place, found.From()))
	}
	return uses
}
