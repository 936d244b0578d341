package keys

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// ofStorageClasses passes over a class that is not the default, and that no claim or StatefulSet asks for.
func ofStorageClasses(s *snapshot.Snapshot) (uses []Use) {
	users := usersOfClasses(s)
	for _, class := range kube.StorageClasses.Seen(s) {
		if !volumes.IsZonal(class.Provisioner) {
			continue
		}
		use := Use{
			Purpose: Volumes, Subjects: slices.Concat(kube.StorageClasses.Refs(class.Name), users[class]),
			actors: func() []*access.Actor { return provisioners(s, class) },
		}
		if len(users[class]) == 0 && !volumes.Default(s).Is(class) {
			if use.Doubt = kube.Claims.Unlisted(s); use.Doubt == nil {
				continue
			}
		}
		if settings, gap := class.AWS.Fact(class.From).Unpack(); gap != nil {
			use.Key = fact.Unknown[string](gap)
		} else {
			use = use.on(
				s,
				machine.Disk{Key: settings.Key, Encrypted: asksForEncryption(class)},
				"StorageClass "+class.Name,
				class.From,
			)
		}
		uses = append(uses, use)
	}
	return uses
}

func usersOfClasses(s *snapshot.Snapshot) map[*kube.StorageClass]subject.Refs {
	users := map[*kube.StorageClass]subject.Refs{}
	add := func(claim *kube.Claim, ref subject.Ref) {
		if class, ok := volumes.ClassOf(s, claim).Get(); ok {
			users[class] = append(users[class], ref)
		}
	}
	for _, claim := range kube.Claims.Seen(s) {
		add(claim, claim.Subject())
	}
	for _, set := range kube.StatefulSets.Seen(s) {
		for _, template := range set.Templates {
			if set.Replicas > 0 {
				add(template, kube.StatefulSets.Ref(set.Key()))
			}
		}
	}
	return users
}

// asksForEncryption takes the parameter's name in any case, as the driver does.
func asksForEncryption(class *kube.StorageClass) bool {
	for name, value := range class.Parameters {
		if strings.EqualFold(name, "encrypted") && value == "true" {
			return true
		}
	}
	return false
}

func provisioners(s *snapshot.Snapshot, class *kube.StorageClass) []*access.Actor {
	if class.Provisioner == volumes.AutoEBS {
		return []*access.Actor{
			{Gap: fact.Need("whether the cluster's own role, with which Auto Mode makes volumes, may use the key",
				"ask with kubeseam can, for that role's ARN and kms:CreateGrant")},
		}
	}
	return actorsOf(s, kube.EBSDriver)
}
