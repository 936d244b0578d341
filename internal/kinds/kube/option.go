package kube

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Tie is something of its cluster that a controller is told. Its text is how findings speak of it.
type Tie string

// The values of Tie.
const (
	TieName     Tie = "cluster name"
	TieRegion   Tie = "region"
	TieVPC      Tie = "VPC"
	TieEndpoint Tie = "API endpoint"
	TieQueue    Tie = "interruption queue"
)

// An Option is how one controller is told a Tie. The flag comes first, then the variables in their order.
type Option struct {
	Tie       Tie
	Flag      string
	Variables []string
	// OldKey is its key in OldKarpenterMap, or "".
	OldKey string
	// ChartValue is what sets it in the controller's chart, or "".
	ChartValue string
}

// OldKarpenterMap is the ConfigMap, in its own namespace, that holds Karpenter's settings before 0.32.
const OldKarpenterMap = "karpenter-global-settings"

// Options holds those of each controller that has any. external-dns has none, since Route 53 is global.
var Options = map[Software][]Option{
	LoadBalancerController: {
		{Tie: TieName, Flag: "cluster-name", ChartValue: "clusterName"},
		{Tie: TieRegion, Flag: "aws-region", Variables: []string{"AWS_DEFAULT_REGION", "AWS_REGION"}, ChartValue: "region"},
		{Tie: TieVPC, Flag: "aws-vpc-id", ChartValue: "vpcId"},
	},
	Karpenter: {
		{TieName, "cluster-name", []string{"CLUSTER_NAME"}, "aws.clusterName", "settings.clusterName"},
		{TieEndpoint, "cluster-endpoint", []string{"CLUSTER_ENDPOINT"}, "aws.clusterEndpoint", "settings.clusterEndpoint"},
		{
			TieQueue,
			"interruption-queue",
			[]string{"INTERRUPTION_QUEUE"},
			"aws.interruptionQueueName",
			"settings.interruptionQueue",
		},
		{Tie: TieRegion, Variables: []string{"AWS_REGION", "AWS_DEFAULT_REGION"}},
	},
	Autoscaler: {{Tie: TieRegion, Variables: []string{"AWS_REGION"}, ChartValue: "awsRegion"}},
	EBSDriver:  {{Tie: TieRegion, Variables: []string{"AWS_REGION"}, ChartValue: "controller.region"}},
}

// plainSetting is the form of a name, an id, an ARN, and a URL without a user or a query.
var plainSetting = regexp.MustCompile(`^[\w.:/\[\]${}-]{0,256}$`)

// keptEndpoint returns what is kept of a URL: its scheme, host and port.
func keptEndpoint(text string) string {
	if address, err := url.Parse(text); err == nil && address.Scheme != "" && address.Host != "" {
		return address.Scheme + "://" + address.Host
	}
	if plainSetting.MatchString(text) {
		return text
	}
	return redact.IsSet
}

// A MapKey is a key of the ConfigMap with a name, in the namespace of the pod that names it.
type MapKey struct {
	ConfigMap, Key string
	IsOptional     bool
}

// SourcesOf returns the keys from which a container may take a variable, the one that wins first.
// isDefined is set if its env names the variable. Without a source, the value is then no ConfigMap's.
func (s *Settings) SourcesOf(container, variable string) (sources []MapKey, isDefined bool) {
	c, _ := xslices.Find(cmp.Or(s, &Settings{}).Containers, func(c ContainerSettings) bool { return c.Name == container })
	if v, ok := xslices.Find(c.Variables, func(v Variable) bool { return v.Name == variable }); ok {
		if v.ConfigMap != "" {
			sources = []MapKey{{v.ConfigMap, v.Key, v.IsOptional}}
		}
		return sources, true
	}
	for _, source := range slices.Backward(c.Maps) {
		if key, ok := strings.CutPrefix(variable, source.Prefix); ok {
			sources = append(sources, MapKey{source.ConfigMap, key, source.IsOptional})
		}
	}
	return sources, false
}

// VariablesIn returns the name in each $(NAME) of a flag's value.
func VariablesIn(value string) (names []string) {
	for _, use := range reference.FindAllString(value, -1) {
		if use != "$$" {
			names = append(names, use[2:len(use)-1])
		}
	}
	return names
}

var beforeVariables = regexp.MustCompile(`^v?0\.(?:[12]?\d|3[012])\.`)

// ReadsOldMap reports whether it is a Karpenter that reads OldKarpenterMap. Release 0.32 reads that and its variables.
func (c *Container) ReadsOldMap() bool {
	return c.Software() == Karpenter && beforeVariables.MatchString(c.Tag())
}

// optionKeys returns the keys of ConfigMaps that may give a container one of its Options.
func optionKeys(c *Container, settings *Settings) (keys []MapKey) {
	for _, option := range Options[c.Software()] {
		for _, variable := range slices.Concat(option.Variables, VariablesIn(c.Flags[option.Flag])) {
			sources, _ := settings.SourcesOf(c.Name, variable)
			keys = append(keys, sources...)
		}
		if option.OldKey != "" && c.ReadsOldMap() {
			keys = append(keys, MapKey{ConfigMap: OldKarpenterMap, Key: option.OldKey})
		}
	}
	return keys
}

// asText stands for the variable in a mapUse whose value is kept as it is.
const asText = "="

// addOptionUses adds the keys that give the controllers in the reads their Options.
func addOptionUses(reads snapshot.Reads, uses map[string]map[mapUse]bool) {
	add := func(namespace string, containers []Container, settings snapshot.Added[*Settings]) {
		for i := range containers {
			for _, source := range optionKeys(&containers[i], keptSettings(settings)) {
				id := namespace + "/" + source.ConfigMap
				if uses[id] == nil {
					uses[id] = map[mapUse]bool{}
				}
				uses[id][mapUse{source.Key, asText}] = true
			}
		}
	}
	for _, read := range reads {
		read.EachRecord(func(_ snapshot.Kind, record snapshot.Record) {
			switch r := record.(type) {
			case *Pod:
				add(r.Namespace, r.Containers, r.Settings)
			case *Workload:
				add(r.Namespace, r.Containers, r.Settings)
			}
		})
	}
}

// plainText returns the field for a ConfigMap's value, which is unknown unless that has the form of an Option.
func plainText(text string) (kept snapshot.Added[string]) {
	if plainSetting.MatchString(text) {
		return snapshot.Keep(text)
	}
	return kept
}
