package autoscaler

import (
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const tagPrefix = "k8s.io/cluster-autoscaler/"

// A Tag is one of an Auto Scaling group. Where it is asked for, an empty value stands for any.
type Tag struct{ Key, Value string }

func (t Tag) String() string { return strings.TrimSuffix(t.Key+"="+t.Value, "=") }

// Discovery is whether an autoscaler manages a group.
type Discovery struct {
	By    *controllers.Controller
	Found bool
	// Limit is the maximum in --nodes, or nil.
	Limit *int32
	// Missing holds the tags that it asks for and the group lacks. It is empty if groups are only named with --nodes.
	Missing []Tag
	// Step shows the flag that decides.
	Step fact.Evidence
}

// A config is the flags of one autoscaler.
type config struct {
	*controllers.Controller
	tags   []Tag
	named  []string
	limits map[string]int32
	step   fact.Evidence
}

// Installed returns the autoscaler's workload.
func Installed(s *snapshot.Snapshot) fact.Fact[string] {
	return controllers.Of(s, kube.Autoscaler)[0].Installed
}

var configsOf = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[[]config] {
	installed := Installed(s)
	if installed.IsAbsent() {
		return fact.Absent[[]config](installed.From())
	}
	var configs []config
	for _, controller := range controllers.Of(s, kube.Autoscaler) {
		c, gap := parse(controller)
		for _, tag := range c.tags {
			gap = fact.FirstGap(gap, aws.TagsGap(s, tag.Key))
		}
		if gap != nil {
			return fact.Unknown[[]config](gap)
		}
		configs = append(configs, c)
	}
	return fact.Known(configs, installed.From())
})

func parse(controller *controllers.Controller) (config, *fact.Gap) {
	c := config{Controller: controller, limits: map[string]int32{}}
	tags := c.Flag("node-group-auto-discovery", "")
	nodes := c.Flag("nodes", "")
	provider := c.Flag("cloud-provider", "aws")
	if gap := fact.FirstGap(tags.Gap(), nodes.Gap(), provider.Gap()); gap != nil {
		return c, gap
	}
	if !provider.Is("aws") || (tags.Is("") && nodes.Is("")) {
		return c, fact.NeedKubectl("the groups of a cluster autoscaler whose flags name no Auto Scaling groups", "-n",
			"kube-system", "describe", "configmap", "cluster-autoscaler-status")
	}
	// The example manifest's placeholder is often applied as it is, and is then the fault.
	if gap := redact.Gap("the cluster autoscaler's flags", strings.ReplaceAll(tags.Or(""), "<YOUR CLUSTER NAME>", ""),
		nodes.Or("")); gap != nil {
		return c, gap
	}
	isComma := func(r rune) bool { return r == ',' }
	for _, word := range strings.FieldsFunc(tags.Or(""), isComma) {
		key, value, _ := strings.Cut(strings.TrimPrefix(word, "asg:tag="), "=")
		c.tags = append(c.tags, Tag{key, value})
	}
	for _, word := range strings.FieldsFunc(nodes.Or(""), isComma) {
		if parts := strings.SplitN(word, ":", 3); len(parts) == 3 {
			limit, _ := strconv.ParseInt(parts[1], 10, 32)
			c.named, c.limits[parts[2]] = append(c.named, parts[2]), int32(limit)
		}
	}
	c.step = fact.Shows("cluster autoscaler --node-group-auto-discovery", tags.Or(""), tags.From())
	if len(c.tags) == 0 {
		c.step = fact.Shows("cluster autoscaler --nodes", nodes.Or(""), nodes.From())
	}
	return c, nil
}

func discover(s *snapshot.Snapshot, group *aws.ScalingGroup) fact.Fact[Discovery] {
	return fact.Then(configsOf(s), func(configs []config) fact.Fact[Discovery] {
		for _, c := range configs {
			if d := c.discover(group); d.Found {
				return fact.Known(d, d.Step.From)
			}
		}
		return fact.Known(configs[0].discover(group), configsOf(s).From())
	})
}

func (c config) discover(group *aws.ScalingGroup) Discovery {
	d := Discovery{By: c.Controller, Step: c.step}
	if limit, named := c.limits[group.ID]; named {
		d.Found, d.Limit = true, &limit
		return d
	}
	d.Missing = xslices.Without(c.tags, func(t Tag) bool {
		return group.Tags.Has(t.Key) && (t.Value == "" || t.Value == group.Tags[t.Key])
	})
	d.Found = len(c.tags) > 0 && len(d.Missing) == 0
	return d
}
