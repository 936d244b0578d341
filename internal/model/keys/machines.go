package keys

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func ofGroups(s *snapshot.Snapshot) (uses []Use) {
	for _, group := range aws.NodeGroups.Seen(s) {
		use := ofGroup(group.ID, func() *access.Actor { return launcher(s, "") }) // EKS gives its groups no other
		if group.Template == nil {
			uses = append(uses, use.onEach(s, fact.Known([]machine.Disk(nil), group.From), "node group "+group.ID)...)
		} else {
			uses = append(uses, use.launching(s, *group.Template)...)
		}
	}
	for _, group := range aws.OwnScalingGroups(s) {
		use := ofGroup(group.GroupName(), func() *access.Actor { return launcherOf(s, group) })
		if group.Size.Max == 0 {
			continue
		}
		for _, ref := range xslices.Distinct(group.Templates) {
			uses = append(uses, use.launching(s, ref)...)
		}
		if len(group.Templates) == 0 {
			use.Key = fact.Unknown[string](aws.ScalingGroups.Need("what Auto Scaling group " + group.ID + " launches from"))
			uses = append(uses, use)
		}
	}
	return uses
}

func ofGroup(name string, actor func() *access.Actor) Use {
	return Use{
		Purpose:  GroupDisks,
		Subjects: aws.NodeGroups.Refs(name),
		actors:   func() []*access.Actor { return []*access.Actor{actor()} },
	}
}

func (u Use) launching(s *snapshot.Snapshot, ref aws.TemplateRef) []Use {
	template, gap := templates.Version(s, ref).Unpack()
	if gap != nil {
		return u.onEach(s, fact.Unknown[[]machine.Disk](gap), "")
	}
	uses := u.onEach(s, kept(template.Disks, template.From), templates.Name(template))
	for _, use := range uses {
		if len(use.Facts) > 0 {
			use.Facts[0] = use.Facts[0].About(aws.LaunchTemplates.Ref(template.ID))
		}
	}
	return uses
}

const defaultLauncher = "role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"

// launcher returns the actor that a service-linked role of Auto Scaling is, or for "" the account's default one.
var launcher = snapshot.DeriveBy(func(s *snapshot.Snapshot, arn string) *access.Actor {
	if arn == "" && access.Home(s).AccountID == "" {
		return &access.Actor{Gap: aws.Callers.Need("the account that the cluster is in")}
	}
	return access.OfRole(s, cmp.Or(arn, access.ARN(s, "iam", defaultLauncher)))
})

func launcherOf(s *snapshot.Snapshot, group *aws.ScalingGroup) *access.Actor {
	role, gap := kept(group.ServiceRole, group.From).Unpack()
	if gap == nil && role != "" && !strings.HasPrefix(role, "arn:") {
		gap = fact.Need(
			"the service-linked role of group "+group.ID+", which is known only after apply",
			"check again after the apply",
		)
	}
	if gap != nil {
		return &access.Actor{Gap: gap}
	}
	return launcher(s, role)
}

// ofNodeClasses passes over a class that no pool uses. Karpenter launches as itself, and the node's role has no part in it.
func ofNodeClasses(s *snapshot.Snapshot) (uses []Use) {
	for _, class := range kube.NodeClasses.Seen(s) {
		use := Use{
			Purpose: ClassDisks, Subjects: kube.NodeClasses.Refs(class.Name),
			actors: func() []*access.Actor { return actorsOf(s, kube.Karpenter) },
		}
		for _, pool := range karpenter.PoolsOf(s, class) {
			use.Subjects = append(use.Subjects, kube.NodePools.Ref(pool.Name))
		}
		if len(use.Subjects) == 1 {
			if use.Doubt = karpenter.Unread(s); use.Doubt == nil {
				continue
			}
		}
		disks := fact.Map(class.Disks.Fact(class.From), func(disks []machine.Disk) []machine.Disk {
			if len(disks) == 0 && !strings.EqualFold(class.Family, "Custom") { // DefaultEBS in its pkg/providers/amifamily
				return []machine.Disk{{Encrypted: true}}
			}
			return disks
		})
		uses = append(uses, use.onEach(s, disks, "EC2NodeClass "+class.Name)...)
	}
	return uses
}
