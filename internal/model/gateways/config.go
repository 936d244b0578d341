package gateways

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Config is a Gateway's LoadBalancerConfigurations, with the TargetGroupConfigurations that they name as defaults.
type Config struct {
	// Layers are the class's and the Gateway's own, the one that wins first. Own is the Gateway's, or nil.
	Layers []*kube.BalancerConfig
	Own    *kube.BalancerConfig
	// Defaults are in the same order.
	Defaults []*kube.TargetConfig

	// Dangling is a reference that keeps the controller from building the Gateway, or nil.
	Dangling *Dangling
	// Gap is set if one of them was not read. Nothing of the others is certain then.
	Gap *fact.Gap
}

// A Dangling is a reference to a configuration that is missing, or that cannot serve.
type Dangling struct {
	By, To subject.Ref
	// Problem completes a sentence about To.
	Problem  string
	Evidence fact.EvidenceList
}

// ConfigOf returns that of a Gateway whose class names the AWS Load Balancer Controller.
var ConfigOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, gateway *kube.Gateway) *Config {
	c := &Config{}
	class := ServingOf(s, gateway).Class
	ofClass := follow(s, c, kube.BalancerConfigs, class.Config, kube.GatewayClasses.Ref(class.Name), class.From)
	c.Own = follow(s, c, kube.BalancerConfigs, gateway.Config, gateway.Subject(), gateway.From)
	c.Layers = []*kube.BalancerConfig{ofClass, c.Own}
	if ofClass != nil && ofClass.PrefersGateway {
		slices.Reverse(c.Layers)
	}
	c.Layers = xslices.Remove(c.Layers, nil)
	for _, layer := range c.Layers {
		c.Gap = fact.FirstGap(c.Gap, layer.Unfilled(append([]string{layer.Scheme}, ptr.Deref(layer.Subnets, nil)...)...))
		if !ServingOf(s, gateway).Controller.Version.AtLeast(3, 2) {
			continue
		}
		switch found := follow(s, c, kube.TargetConfigs, layer.DefaultTargets, layer.Subject(), layer.From); {
		case found == nil:
		case found.Target != "":
			c.Dangling = cmp.Or(c.Dangling, &Dangling{
				By: layer.Subject(), To: found.Subject(), Problem: "has a targetReference, which a default may not have",
				Evidence: fact.EvidenceList{
					fact.Shows("configuration that "+layer.Subject().String()+" names", found.Key(), layer.From),
					fact.Shows("its targetReference", found.Target, found.From),
				},
			})
		default:
			c.Defaults = append(c.Defaults, found)
		}
	}
	return c
})

// follow returns the configuration that an object names, or nil. It notes in c why there is none.
func follow[T kube.Object](
	s *snapshot.Snapshot, c *Config, kind *snapshot.KindOf[T], key string, by subject.Ref, from fact.Origin,
) (config T) {
	if key == "" {
		return config
	}
	named := fact.Shows("configuration that "+by.String()+" names", strings.TrimPrefix(key, "/"), from)
	if name, lacksNamespace := strings.CutPrefix(key, "/"); lacksNamespace {
		c.Dangling = cmp.Or(c.Dangling, &Dangling{by, kind.Ref(name), "is named without its namespace", fact.EvidenceList{named}})
		return config
	}
	found := kind.Get(s, key)
	config, ok := found.Get()
	switch {
	case found.IsAbsent():
		missing := fact.ShowsAbsence(kube.TypeOf(kind).Object+" "+key, "does not exist", found.From())
		c.Dangling = cmp.Or(c.Dangling, &Dangling{by, kind.Ref(key), "does not exist", fact.EvidenceList{named, missing}})
	case ok:
		c.Gap = fact.FirstGap(c.Gap, config.Metadata().MalformedGap(kind.Ref(key)))
	default:
		c.Gap = fact.FirstGap(c.Gap, found.Gap())
	}
	return config
}

// Field returns the value that wins for a field, and the configuration that sets it. Both are zero if none does.
func Field[T comparable](c *Config, get func(*kube.BalancerConfig) T) (value T, by *kube.BalancerConfig) {
	for _, layer := range c.Layers {
		if own := get(layer); own != value {
			return own, layer
		}
	}
	return value, nil
}

// Scheme returns the one that is asked for, or "".
func (c *Config) Scheme() (string, *kube.BalancerConfig) {
	return Field(c, func(l *kube.BalancerConfig) string { return l.Scheme })
}

// Subnets returns the ids or Name tags of those that are named. An empty list hides the other configuration's.
func (c *Config) Subnets() ([]string, *kube.BalancerConfig) {
	names, by := Field(c, func(l *kube.BalancerConfig) *[]string { return l.Subnets })
	if names == nil || len(*names) == 0 || (*names)[0] == "" {
		return nil, by
	}
	return *names, by
}

// SubnetTags returns the selector for subnets, which counts only if none is named.
func (c *Config) SubnetTags() (map[string][]string, *kube.BalancerConfig) {
	tags, by := Field(c, func(l *kube.BalancerConfig) *map[string][]string { return l.SubnetTags })
	return ptr.Deref(tags, nil), by
}

// SecurityGroups returns the ids or Name tags of those that a load balancer of the type gets in place of the controller's own.
func (c *Config) SecurityGroups(balancer aws.BalancerType) ([]string, *kube.BalancerConfig) {
	names, by := Field(c, func(l *kube.BalancerConfig) *[]string { return l.SecurityGroups })
	hasNone, _ := Field(c, func(l *kube.BalancerConfig) *bool { return l.HasNoGroup })
	if balancer == aws.Network && ptr.Deref(hasNone, false) {
		return nil, nil
	}
	return ptr.Deref(names, nil), by
}

// ManagesRules reports whether the controller writes rules into the targets' security groups. No flag changes that.
func (c *Config) ManagesRules(balancer aws.BalancerType) (bool, *kube.BalancerConfig) {
	groups, groupsBy := c.SecurityGroups(balancer)
	manages, by := Field(c, func(l *kube.BalancerConfig) *bool { return l.ManagesRules })
	return len(groups) == 0 || ptr.Deref(manages, false), cmp.Or(by, groupsBy)
}

// Certificates returns those that are named for a protocol and port. A configuration's entry wins as a whole.
func (c *Config) Certificates(protocol string, port int32) ([]string, *kube.BalancerConfig) {
	for _, layer := range c.Layers {
		if arns, ok := layer.Certificates[fmt.Sprintf("%s:%d", protocol, port)]; ok {
			return arns, layer
		}
	}
	return nil, nil
}
