package launchable

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A group is what a managed node group and an Auto Scaling group both launch with.
type group struct {
	name           string
	managed        *aws.NodeGroup
	templates      []aws.TemplateRef
	types, subnets []string
	zones          []string
	from           fact.Origin
	// reports holds what AWS says of it today. That is no evidence once a change has touched it.
	reports fact.EvidenceList
}

// OfGroup judges the group with the name. It is absent if the group's maximum is 0.
func OfGroup(s *snapshot.Snapshot, name string) fact.Fact[Answer] {
	g, size := &group{name: name}, aws.Size{}
	for _, scaling := range failures.ScalingGroupsOf(s, name) {
		g.templates, g.types, g.subnets = xslices.Distinct(slices.Clone(scaling.Templates)), scaling.Types, scaling.Subnets
		g.zones, g.from, size = scaling.Zones, scaling.From, scaling.Size
	}
	if managed, ok := aws.NodeGroups.Find(s, name); ok {
		g.managed, g.templates, g.types, g.subnets = managed, nil, managed.Types, managed.Subnets
		g.from, size = managed.From, managed.Size
		if managed.Template != nil {
			g.templates = []aws.TemplateRef{*managed.Template}
		}
	}
	if size.Max == 0 {
		return fact.Absent[Answer](g.from)
	}
	if !s.Changes(aws.LaunchTemplates) && !failures.IsChanged(s, aws.NodeGroups.Ref(name)) {
		g.reports = failures.OfGroup(cmp.Or(s.Before, s), name).Evidence()
	}
	a := g.judgeTemplates(s)
	a.Source = "group " + name
	requireInVPC(s, &a, aws.Subnets, "subnet", g.ownSubnets(s), g.from)
	if g.managed != nil {
		requireRole(s, &a, g.managed.Role, g.from)
	}
	if len(a.Obstacles) == 0 {
		g.addReported(&a)
	}
	a.Source = cmp.Or(g.source(s), a.Source)
	return fact.Known(a, g.from)
}

func (g *group) source(s *snapshot.Snapshot) string {
	if len(g.templates) != 1 {
		return ""
	}
	return fact.Map(templates.Version(s, g.templates[0]), templates.Name).Or("")
}

// ownSubnets leaves out those of a group whose instances run in another VPC, which is not read.
func (g *group) ownSubnets(s *snapshot.Snapshot) []string {
	isRead := func(id string) bool { _, ok := aws.Subnets.Find(s, id); return ok }
	hasInstances := slices.ContainsFunc(failures.ScalingGroupsOf(s, g.name), func(own *aws.ScalingGroup) bool {
		return len(own.Instances) > 0
	})
	if g.managed == nil && hasInstances && !slices.ContainsFunc(g.subnets, isRead) {
		return nil
	}
	return g.subnets
}

// addReported takes EKS's word that something is gone, such as the launch template itself.
func (g *group) addReported(a *Answer) {
	for _, report := range g.reports {
		if code, _, _ := strings.Cut(report.Value, ":"); strings.HasSuffix(code, "NotFound") && !strings.Contains(code, " ") {
			a.add(Gone, "resource that "+code+" speaks of", report)
		}
	}
}

// judgeTemplates gives no obstacle while one of several templates launches.
func (g *group) judgeTemplates(s *snapshot.Snapshot) (a Answer) {
	if len(g.templates) == 0 {
		if g.managed == nil {
			return Answer{Gap: aws.ScalingGroups.Need("what Auto Scaling group " + g.name + " launches from")}
		}
		return g.judgeTemplate(s, &aws.LaunchTemplate{}, "node group "+g.name)
	}
	for i, ref := range g.templates {
		template, gap := templates.Version(s, ref).Unpack()
		own := Answer{Gap: gap}
		if gap == nil {
			own = g.judgeTemplate(s, template, templates.Name(template))
			own.SourceRefs = aws.LaunchTemplates.Refs(template.ID)
		} else if g.managed != nil && g.managed.AMIType != "CUSTOM" {
			own = g.judgeTemplate(s, &aws.LaunchTemplate{}, "node group "+g.name)
			own.lacks(gap)
		}
		if i == 0 || (len(own.Obstacles) == 0 && (len(a.Obstacles) > 0 || own.Gap == nil)) {
			a = own
		}
	}
	return a
}

func (g *group) judgeTemplate(s *snapshot.Snapshot, template *aws.LaunchTemplate, source string) Answer {
	a, types := Answer{Source: source}, g.types
	if len(types) == 0 && template.Type != "" {
		types = []string{template.Type}
	}
	if architecture, image := g.judgeImage(s, &a, template); architecture != "" {
		types = a.suiting(s, types, []string{architecture}, image)
	}
	if len(types) > 0 {
		g.judgeZones(s, &a, types)
	}
	if g.managed == nil { // EKS makes the profile of a managed group
		requireInIAM(s, &a, aws.InstanceProfiles, "instance profile", template.Profile, template.From)
	}
	if len(g.ownSubnets(s)) > 0 {
		ids := xslices.Filter(slices.Concat(template.Groups...), func(id string) bool { return strings.HasPrefix(id, "sg-") })
		requireInVPC(s, &a, aws.SecurityGroups, "security group", ids, template.From)
	}
	return a
}

// judgeImage returns the image's architecture, or "" if that is not known.
func (g *group) judgeImage(s *snapshot.Snapshot, a *Answer, template *aws.LaunchTemplate) (string, fact.Evidence) {
	switch {
	case strings.HasPrefix(template.Image, "ami-"):
		image := a.imageOf(s, template.Image, template.From, g.reports)
		if image == nil {
			return "", fact.Evidence{}
		}
		architecture, gap := image.Architecture.Fact(image.From).Unpack()
		a.lacks(gap)
		return architecture, fact.Shows("architecture of image "+image.ID, spelt(architecture), image.From)
	case template.Image != "": // a parameter of Systems Manager, or an image that a plan has yet to find
		architecture := aws.ArchitectureIn(template.Image)
		if !strings.HasPrefix(template.Image, "resolve:ssm:/aws/service/") {
			a.lacks(
				fact.Need("the image of "+a.Source+", which is looked up later", "check again once it has launched an instance"),
			)
		}
		return architecture, fact.Shows("image in "+a.Source, template.Image, template.From)
	case g.managed == nil:
		return "", fact.Evidence{}
	}
	shown := fact.Shows("image type of node group "+g.name, g.managed.AMIType, g.from)
	version, from := g.managed.Version, g.from
	upgraded := kube.UpgradedKubelet(s, aws.NodeGroups.Ref(g.name))
	if kubelet, ok := upgraded.Get(); ok {
		version, from = compat.Name(kubelet.Minor), upgraded.From()
	}
	a.requireFamily(s, shown, version, from)
	return aws.ArchitectureIn(g.managed.AMIType), shown
}

// judgeZones asks for some type in each zone, since Auto Scaling keeps trying to balance them.
func (g *group) judgeZones(s *snapshot.Snapshot, a *Answer, types []string) {
	zones := g.zones
	if len(zones) == 0 {
		for _, id := range g.subnets {
			subnet, gap := aws.Subnets.Require(s, id).Unpack()
			a.lacks(gap)
			if gap == nil {
				zones = append(zones, subnet.Zone)
			}
		}
	}
	zones = xslices.SortedSet(zones)
	lacking := xslices.Filter(zones, func(zone string) bool {
		offered := isOffered(s, types, zone)
		if zone == "" || zone == terraform.AfterApply {
			offered = fact.Unknown[bool](fact.Need("the zones of group "+g.name, "check again after the apply"))
		}
		a.lacks(offered.Gap())
		return offered.Is(false)
	})
	if len(lacking) > 0 {
		a.addUnoffered(s, types, lacking, fact.Shows("zones of group "+g.name, prose.Commas(zones), g.from))
	}
}
