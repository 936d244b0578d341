package gateways

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Targets are the settings of the target group for one route and Service.
type Targets struct {
	kube.TargetSettings
	// Layers are the parts of TargetGroupConfigurations that they are merged from, the one that wins first.
	Layers []TargetLayer
	// Own is the Service's own configuration, or nil.
	Own *kube.TargetConfig
	// Gap is set if a configuration was not read.
	Gap *fact.Gap
}

// A TargetLayer is a configuration's default, or one of its entries for routes.
type TargetLayer struct {
	kube.TargetSettings
	Config *kube.TargetConfig
	// Entry is its place in routeConfigurations, or -1 for the default.
	Entry int
}

// Setter returns the layer that wins among those that set something.
func (t *Targets) Setter(sets func(kube.TargetSettings) bool) (TargetLayer, bool) {
	return xslices.Find(t.Layers, func(l TargetLayer) bool { return sets(l.TargetSettings) })
}

var targetConfigsOf = snapshot.Index(
	kube.TargetConfigs.Seen,
	func(c *kube.TargetConfig) string { return c.TargetKind + " " + c.Target },
)

// TargetsOf returns the settings for a route's Service, behind a Gateway with the configuration.
func TargetsOf(s *snapshot.Snapshot, config *Config, route *kube.Route, service string) *Targets {
	t := &Targets{Gap: config.Gap}
	if own := targetConfigsOf(s, kube.ServiceKind+" "+service); len(own) > 0 {
		t.Own = own[0]
		t.Layers = layersOf(t.Own, route)
		t.Gap = fact.FirstGap(t.Gap, t.Own.MalformedGap(t.Own.Subject()))
		if len(own) > 1 { // the controller takes the first in its cache, whose order is chance
			t.Gap = fact.Need("one TargetGroupConfiguration for service/"+service, "delete "+own[0].Name+" or "+own[1].Name)
		}
	} else {
		namespace, _, _ := strings.Cut(service, "/")
		t.Gap = fact.FirstGap(t.Gap, kube.TargetConfigs.In(s, namespace).Gap())
	}
	for i, fallback := range config.Defaults {
		if i == 0 {
			t.Layers = append(t.Layers, layersOf(fallback, route)...)
		} else { // of two, only the winner's entries for routes count
			t.Layers = append(t.Layers, TargetLayer{fallback.Default, fallback, -1})
		}
	}

	t.Attributes = map[string]string{}
	for _, l := range slices.Backward(t.Layers) {
		t.TargetType = cmp.Or(l.TargetType, t.TargetType)
		t.Protocol = cmp.Or(l.Protocol, t.Protocol)
		t.ProtocolVersion = cmp.Or(l.ProtocolVersion, t.ProtocolVersion)
		t.HealthCheck = cmp.Or(l.HealthCheck, t.HealthCheck) // as a whole, and not field by field
		t.NodeSelector = cmp.Or(l.NodeSelector, t.NodeSelector)
		maps.Copy(t.Attributes, l.Attributes)
		t.Gap = fact.FirstGap(t.Gap, l.Config.Unfilled(l.TargetType, l.Protocol))
	}
	return t
}

// layersOf returns a configuration's best entry for the route, if it has one, and its default.
func layersOf(config *kube.TargetConfig, route *kube.Route) (layers []TargetLayer) {
	for _, wanted := range [][2]string{{route.Namespace, route.Name}, {route.Namespace, ""}, {"", ""}} {
		i := slices.IndexFunc(config.Routes, func(entry kube.RouteSettings) bool {
			return entry.Kind == route.Kind && [2]string{entry.Namespace, entry.Name} == wanted
		})
		if i >= 0 {
			layers = append(layers, TargetLayer{config.Routes[i].Settings, config, i})
			break
		}
	}
	return append(layers, TargetLayer{config.Default, config, -1})
}
