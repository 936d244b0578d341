package hosts

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Launch is what a machine boots with.
type Launch struct {
	// Source is the thing to edit, such as "launch template workers, version 3".
	Source   string
	UserData fact.Fact[*machine.UserData]
	Image    fact.Fact[images.Image]
	Role     fact.Fact[Role]
	// MergedBy is EKS or Karpenter if that adds a bootstrap of its own to the user data, and otherwise "".
	MergedBy string
	// Generated is set if Karpenter writes the user data, so that nobody can edit it. Class is its EC2NodeClass, if that was read.
	Generated bool
	Class     *kube.NodeClass
	// Overrides is the kubelet configuration that Karpenter lays over all else.
	Overrides machine.Settings

	// Template is nil unless the user data is that of a launch template's version.
	Template *aws.LaunchTemplate

	// Inherited is set if the user data is what the machine's group has today, which it may not have booted with.
	Inherited bool

	// Specified is nil unless a kops or eksctl file stands in for the user data, which that tool writes.
	Specified *iac.SpecGroup

	// sourceID names Source whatever its version.
	sourceID string
	version  string
	// versionFrom is zero if the version was read with the user data.
	versionFrom fact.Origin
	// foreignImage is set if the AMI was read, and is none of those made for EKS.
	foreignImage bool
}

// A Role is the IAM role of a node. Its ARN is "" if only its name was read, and Profile is "" unless one leads to it.
type Role struct {
	Name, ARN, Profile string
}

// ByKubeadm marks the bootstrap that stands for a kubeadm configuration.
const ByKubeadm machine.Bootstrapper = "kubeadm"

// Bootstrap returns the one bootstrap that decides how the kubelet is set up. Where EKS
// or Karpenter merges its own, it holds what the user data adds, which may be nothing.
func (h *Host) Bootstrap() fact.Fact[*machine.Bootstrap] {
	data, read := h.UserData.Get()
	if !read {
		return fact.Unknown[*machine.Bootstrap](h.UserData.Gap())
	}
	unknown := func(reason string) fact.Fact[*machine.Bootstrap] {
		return fact.Unknown[*machine.Bootstrap](Unseen(reason))
	}
	by := h.Family().Bootstrapper()
	calls := xslices.Without(data.Bootstraps, func(b *machine.Bootstrap) bool { return by != "" && b.By != by })
	if len(calls) == 0 && h.MergedBy == "" {
		calls = data.Bootstraps // one for another AMI is user-data-mismatch's to report, and still says what is meant
	}
	switch {
	case data.Edits:
		return unknown(cmp.Or(data.Unseen, "changes the kubelet's files or the bootstrapper"))
	case data.Format == machine.TOML && data.Unseen != "":
		return unknown(data.Unseen)
	case len(calls) == 1:
		return fact.Known(calls[0], calls[0].From)
	case len(calls) > 1:
		return unknown("has several bootstraps")
	case h.MergedBy != "":
		return fact.Known(&machine.Bootstrap{By: by, From: data.From}, data.From)
	}
	return unknown(cmp.Or(data.Unseen, "has no bootstrap for its AMI"))
}

// Unseen returns the gap for user data that does what cannot be followed.
func Unseen(what string) *fact.Gap {
	return machine.Machines.Need("the files of a node whose user data " + what)
}

func unknownLaunch(s *snapshot.Snapshot, userData *fact.Gap) *Launch {
	return &Launch{
		UserData: fact.Unknown[*machine.UserData](userData), Image: fact.Unknown[images.Image](userData),
		Role: fact.Unknown[Role](aws.Instances.GapForMore(s)),
	}
}

func (l *Launch) useImage(s *snapshot.Snapshot, id string) {
	if id != "" {
		_, read := aws.Images.Find(s, id)
		l.Image = images.Of(s, id)
		l.foreignImage = read && !l.Image.IsKnown()
	}
}

// HasForeignImage reports whether its AMI was read, and is none of those made for EKS.
func (l *Launch) HasForeignImage() bool { return l.foreignImage }

func (l *Launch) useProfile(s *snapshot.Snapshot, profile string, from fact.Origin) {
	switch described, gap := aws.InstanceProfiles.Require(s, aws.NameInARN(profile)).Unpack(); {
	case profile == "":
		l.Role = fact.Unknown[Role](
			aws.Instances.Need("the role of an instance or launch template that shows no instance profile"))
	case gap != nil:
		l.Role = fact.Unknown[Role](gap)
	case described.Role == nil:
		l.Role = fact.Absent[Role](cmp.Or(described.From, from))
	default:
		role := described.Role
		l.Role = fact.Known(Role{Name: role.ID, ARN: role.ARN, Profile: described.ARN}, role.From)
	}
}

func ofTemplate(s *snapshot.Snapshot, found fact.Fact[*aws.LaunchTemplate]) *Launch {
	template, ok := found.Get()
	if !ok || template.UserData == nil {
		l := unknownLaunch(s, cmp.Or(found.Gap(), aws.LaunchTemplates.GapForMore(s)))
		l.Role = fact.Unknown[Role](l.UserData.Gap())
		return l
	}
	l := unknownLaunch(s, aws.Images.GapForMore(s))
	l.Source = templates.Name(template)
	l.sourceID = template.ID
	l.UserData = fact.Known(template.UserData, template.From)
	l.Template = template
	l.useImage(s, template.Image)
	l.useProfile(s, template.Profile, template.From)
	return l
}

// samples holds the user data of one instance for each batch of a group.
var samples = snapshot.Derive(func(s *snapshot.Snapshot) map[string]*machine.UserData {
	byBatch := map[string]*machine.UserData{}
	for _, data := range aws.InstanceData.Seen(s) {
		if instance, ok := aws.Instances.Find(s, data.Instance); ok && instance.Group() != "" {
			byBatch[instance.Batch()] = data.UserData
		}
	}
	return byBatch
})

// launchOf prefers what the machine really got to what its group has today.
func launchOf(s *snapshot.Snapshot, h *Host, groups map[subject.Ref][]*Host) *Launch {
	l := unknownLaunch(s, machine.Machines.Need("the nodes' launch templates, user data or files"))
	if gap := firstTried(aws.LaunchTemplates.GapForMore(s), aws.InstanceData.GapForMore(s),
		aws.Instances.GapForMore(s)); gap != nil {
		l = unknownLaunch(s, gap)
	}
	launcher := launcherOf(s, h)
	if l.Generated = launcher.Type == kube.NodeClasses.Spec().Subject; l.Generated {
		l.Source = "Karpenter's node class"
	}
	if group := groups[launcher]; len(group) == 1 {
		l.Source, l.sourceID = group[0].Source, group[0].sourceID
		l.Generated, l.Class = group[0].Generated, group[0].Class
		// A plain Auto Scaling group leaves its instances as they are when its template changes.
		if _, managed := aws.NodeGroups.Find(s, group[0].Group); managed || group[0].MergedBy != "" {
			*l = *group[0].Launch
			l.Inherited = true
		}
	}
	if h.Instance != nil {
		l.useInstance(s, h.Instance)
	}
	if own, ok := aws.InstanceData.Find(s, h.InstanceID()); ok {
		l.useData(own.UserData)
	}
	if h.Files != nil {
		l.useData(h.Files.UserData)
	}
	return l
}

// launcherOf returns the subject of what launched a machine. A NodePool may have the name of a node group, or of a class that it
// does not use.
func launcherOf(s *snapshot.Snapshot, h *Host) subject.Ref {
	const classKey = "karpenter.k8s.aws/ec2nodeclass"
	var class, pool string
	if h.Node != nil {
		class, pool = h.Node.Labels[classKey], h.Node.Labels["karpenter.sh/nodepool"]
	}
	if h.Instance != nil {
		class, pool = cmp.Or(h.Instance.Tags[classKey], class), cmp.Or(h.Instance.Pool(), pool)
	}
	if class == "" && pool == "" {
		return aws.NodeGroups.Ref(h.Group)
	}
	if classes, ok := kube.NodeClasses.All(s).Get(); ok && len(classes) == 1 {
		class = cmp.Or(class, classes[0].Name)
	}
	return kube.NodeClasses.Ref(class)
}

// useData takes what a machine really got, into which nothing more is merged.
func (l *Launch) useData(data *machine.UserData) {
	if data != nil {
		l.UserData = fact.Known(data, data.From)
		l.MergedBy = ""
		l.Overrides = nil
		l.Inherited = false
		l.Source = cmp.Or(l.Source, unnamedSource)
	}
}

const unnamedSource = "the nodes' launch settings"

func (l *Launch) useInstance(s *snapshot.Snapshot, i *aws.Instance) {
	if i.Pool() == "" {
		l.useTemplate(s, i.Template())
	}
	l.useData(samples(s)[i.Batch()])
	if _, read := aws.Images.Find(s, i.Image); read || l.MergedBy == "" {
		l.useImage(s, i.Image)
	}
	if _, read := aws.InstanceProfiles.Find(s, aws.NameInARN(i.Profile)); read || !l.Role.IsKnown() {
		l.useProfile(s, i.Profile, i.From)
	}
}

// useTemplate takes the version that an instance was launched from. EKS's copy of a group's template is not the one to edit.
func (l *Launch) useTemplate(s *snapshot.Snapshot, ref aws.TemplateRef) {
	isCopy, mergedBy := l.Inherited && l.sourceID != ref.ID, l.MergedBy
	if !isCopy {
		l.sourceID = cmp.Or(ref.ID, l.sourceID)
	}
	template, read := aws.LaunchTemplates.Find(s, ref.ID+":"+ref.Version)
	if !read {
		return
	}
	l.useData(template.UserData)
	if isCopy {
		return
	}
	l.Source = templates.Name(template)
	if template.Image == "" {
		l.MergedBy = mergedBy
	}
}

func firstTried(gaps ...*fact.Gap) *fact.Gap {
	return fact.FirstGap(slices.DeleteFunc(gaps, func(gap *fact.Gap) bool { return !gap.Tried })...)
}

// Refs returns what Source names: the launch template, if there is one.
func (l *Launch) Refs() subject.Refs {
	if l.sourceID == "" {
		return nil
	}
	return aws.LaunchTemplates.Refs(l.sourceID)
}
