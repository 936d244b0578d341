package hosts

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// nextHosts returns a host for each thing that will launch a node.
func nextHosts(s *snapshot.Snapshot) (all []*Host) {
	specified := specifiedLaunches(s)
	add := func(ref subject.Ref, group string, l *Launch) {
		if own := specified[group]; own != nil && ref == aws.NodeGroups.Ref(group) {
			l = own
			delete(specified, group)
		}
		if h := (&Host{Subject: ref, Group: group, Next: true, Launch: l}); !h.isBystander() {
			all = append(all, h)
		}
	}
	for _, group := range aws.NodeGroups.Seen(s) {
		add(aws.NodeGroups.Ref(group.ID), group.ID, ofNodeGroup(s, group))
	}
	for _, group := range aws.OwnScalingGroups(s) {
		name := group.GroupName()
		for _, ref := range group.Templates {
			add(aws.NodeGroups.Ref(name), name, ofTemplate(s, templates.Version(s, ref)))
		}
		if len(group.Templates) == 0 && !aws.IsStandIn(group.ID) && group.ManagedBy() == "" && specified[name] == nil {
			gap := aws.ScalingGroups.Gap().For("what Auto Scaling group " + name + " launches from")
			add(aws.NodeGroups.Ref(name), name, unknownLaunch(s, gap))
		}
	}
	for _, group := range iac.FilledIn(s).Groups {
		if l := specified[group.ID]; l != nil {
			add(aws.NodeGroups.Ref(group.ID), group.ID, l)
		}
	}
	for _, class := range kube.NodeClasses.Seen(s) {
		add(kube.NodeClasses.Ref(class.Name), class.Name, ofNodeClass(s, class))
	}
	for _, template := range loneTemplates(s) {
		add(aws.LaunchTemplates.Ref(template.Name), template.Name, ofTemplate(s, fact.Known(template, template.From)))
	}
	for _, data := range aws.InstanceData.Seen(s) {
		if _, read := aws.Instances.Find(s, data.Instance); !read && isForCluster(s, data.UserData) {
			l := unknownLaunch(s, aws.Instances.GapForMore(s))
			l.Source, l.UserData = unnamedSource, fact.Known(data.UserData, data.From)
			add(aws.Instances.Ref(data.Instance), "", l)
		}
	}
	for _, config := range machine.KubeadmConfigs.Seen(s) {
		if config.KubeletFlags != nil || config.KubeletConfig != nil {
			add(subject.File.Of(config.Key()), "", ofKubeadm(s, config.Key(), config, config.KubeletConfig))
		}
	}
	if shared, ok := kube.ConfigMaps.Find(s, kube.KubeletConfigMap); ok && shared.KubeletConfig != nil {
		add(kube.ConfigMaps.Ref(shared.Key()), "",
			ofKubeadm(s, "ConfigMap "+shared.Key(), &machine.KubeadmConfig{From: shared.From}, shared.KubeletConfig))
	}
	return all
}

func ofNodeGroup(s *snapshot.Snapshot, group *aws.NodeGroup) *Launch {
	l := &Launch{
		Source:   "node group " + group.ID,
		UserData: fact.Known(&machine.UserData{Format: machine.NoUserData, From: group.From}, group.From),
	}
	pinned := group.AMIType == "CUSTOM"
	if group.Template != nil {
		template := templates.Version(s, *group.Template)
		l = ofTemplate(s, template)
		if version, ok := template.Get(); ok && version.Image != "" {
			pinned = true
		}
	}
	if !pinned {
		l.MergedBy, l.Image = "EKS", namedImage(group.AMIType, group.From)
	}
	l.version = group.Version
	l.foreignImage = false
	l.Role = fact.Unknown[Role](aws.NodeGroups.GapForMore(s))
	if pinned {
		l.version = "" // the group then reports the cluster's, whatever the AMI holds
	}
	if group.Role != "" {
		l.Role = fact.Known(Role{Name: aws.NameInARN(group.Role), ARN: group.Role}, group.From)
	}
	return l
}

func namedImage(name string, from fact.Origin) fact.Fact[images.Image] {
	if family := images.Named(name); family != "" {
		return fact.Known(images.Image{Family: family, Label: name}, from)
	}
	return fact.Unknown[images.Image](machine.Machines.Need("the family of an AMI that its group does not name"))
}

func ofNodeClass(s *snapshot.Snapshot, class *kube.NodeClass) *Launch {
	l := &Launch{
		Source:   "EC2NodeClass " + class.Name,
		sourceID: kube.NodeClasses.Ref(class.Name).String(),
		UserData: fact.Known(class.UserData, class.From),
		Image:    namedImage(class.Family, class.From),
		Class:    class,
	}
	if !strings.EqualFold(class.Family, "Custom") {
		l.MergedBy, l.Overrides, l.Generated = "Karpenter", class.KubeletConfig, true
	} else if selected := images.OfClass(s, class); len(selected) == 1 && selected[0].IsKnown() {
		l.Image = selected[0]
	}
	if server, ok := xslices.First(controllers.StatedVersions(s)); ok && HasAlias(class).Is(true) {
		l.version, l.versionFrom = server.Version, server.From
	}
	l.Role = fact.Known(Role{Name: aws.NameInARN(class.Role)}, class.From)
	if class.Role == "" {
		l.useProfile(s, class.Profile, class.From)
	}
	return l
}

// HasAlias reports whether Karpenter gives a class the image for the control plane's version.
func HasAlias(class *kube.NodeClass) fact.Fact[bool] {
	return fact.Map(class.Images.Fact(class.From), func(own kube.ClassImages) bool { return len(own.Terms) == 0 })
}

// loneTemplates returns the launch templates that were saved without any group, where it is plain which version is meant.
func loneTemplates(s *snapshot.Snapshot) []*aws.LaunchTemplate {
	if len(aws.NodeGroups.Seen(s))+len(aws.ScalingGroups.Seen(s)) > 0 {
		return nil
	}
	return xslices.Without(aws.LaunchTemplates.Seen(s), func(t *aws.LaunchTemplate) bool {
		versions := templates.Versions(s, t.ID)
		isNewest := templates.Version(s, aws.TemplateRef{ID: t.ID, Version: "$Latest"}).Is(t)
		return !isNewest || (len(versions) > 1 && !t.Default) || t.UserData == nil || !isForCluster(s, t.UserData)
	})
}

// isForCluster reports whether user data that nothing else ties to the cluster names it. An account may hold several.
func isForCluster(s *snapshot.Snapshot, data *machine.UserData) bool {
	cluster, known := s.Name.Get()
	return slices.ContainsFunc(data.Bootstraps, func(b *machine.Bootstrap) bool {
		name := b.Settings.Text(machine.ClusterName)
		return name != "" && (name == cluster || !known)
	})
}

func ofKubeadm(s *snapshot.Snapshot, source string, config *machine.KubeadmConfig, kubelet machine.Settings) *Launch {
	b := &machine.Bootstrap{By: ByKubeadm, Settings: machine.Settings{}, KubeletConfig: kubelet, From: config.From}
	if config.KubeletFlags != nil {
		b.KubeletFlags = *config.KubeletFlags
	}
	if config.ServiceRange != "" {
		b.Settings[machine.ServiceRange] = machine.Setting{Value: config.ServiceRange, From: config.From}
	}
	l := unknownLaunch(s, machine.Machines.Gap())
	l.Source, l.version = source, config.Version
	l.UserData = fact.Known(&machine.UserData{Bootstraps: []*machine.Bootstrap{b}, From: config.From}, config.From)
	return l
}

// IsKubeadm reports whether the host stands for a kubeadm configuration.
func (h *Host) IsKubeadm() bool {
	data, ok := h.UserData.Get()
	return ok && len(data.Bootstraps) == 1 && data.Bootstraps[0].By == ByKubeadm
}
