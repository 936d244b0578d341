package kube

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/subject"
)

// TargetConfigs is the kind of TargetGroupConfiguration objects.
var TargetConfigs = define(Type{
	ID: "target-configs", Object: "TargetGroupConfiguration", Namespaced: true,
}, version(convertTargetConfig, gatewayConfigAPIs...))

// A TargetConfig is a TargetGroupConfiguration, which sets up the target groups of a Gateway's routes.
type TargetConfig struct {
	Meta
	// TargetKind and Target are the kind and the key of what it is for. Both are "" in one that serves as a Gateway's default.
	TargetKind string          `json:"TargetKind"`
	Target     string          `json:"Target"`
	Default    TargetSettings  `json:"Default"`
	Routes     []RouteSettings `json:"Routes"`
}

// RouteSettings are for the routes of a kind. Namespace and Name narrow those, unless they are "".
type RouteSettings struct {
	Kind      string         `json:"Kind"`
	Namespace string         `json:"Namespace"`
	Name      string         `json:"Name"`
	Settings  TargetSettings `json:"Settings"`
}

// TargetSettings are those of a target group. A field that is left out is "" or nil.
type TargetSettings struct {
	TargetType      string          `json:"TargetType"`
	Protocol        string          `json:"Protocol"`
	ProtocolVersion string          `json:"ProtocolVersion"`
	HealthCheck     *HealthSettings `json:"HealthCheck"`
	// NodeSelector is in kubectl's syntax, and "" selects all.
	NodeSelector *string           `json:"NodeSelector"`
	Attributes   map[string]string `json:"Attributes"`
}

// HealthSettings are those of a target group's health check.
type HealthSettings struct {
	Protocol string `json:"Protocol"`
	// Port is a number, traffic-port, or the name of a port of the Service.
	Port string `json:"Port"`
	// Path lacks its query, which can hold a token.
	Path      string `json:"Path"`
	HTTPCodes string `json:"HTTPCodes"`
	GRPCCodes string `json:"GRPCCodes"`
}

var targetAttributesInUse = []string{"preserve_client_ip.enabled", "proxy_protocol_v2.enabled"}

type targetConfig struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Target  objectRef      `json:"targetReference"`
		Default targetSettings `json:"defaultConfiguration"`
		Routes  []struct {
			Route    objectRef      `json:"routeIdentifier"`
			Settings targetSettings `json:"targetGroupProps"`
		} `json:"routeConfigurations"`
	} `json:"spec"`
}

type targetSettings struct {
	TargetType      string `json:"targetType"`
	Protocol        string `json:"protocol"`
	ProtocolVersion string `json:"protocolVersion"`
	HealthCheck     *struct {
		Protocol string `json:"healthCheckProtocol"`
		Port     string `json:"healthCheckPort"`
		Path     string `json:"healthCheckPath"`
		Matcher  struct {
			HTTP string `json:"httpCode"`
			GRPC string `json:"grpcCode"`
		} `json:"matcher"`
	} `json:"healthCheckConfig"`
	NodeSelector *metav1.LabelSelector `json:"nodeSelector"`
	Attributes   []struct {
		Key   string `json:"key"`
		Value string `json:"value"`
	} `json:"targetGroupAttributes"`
}

func convertTargetConfig(in *targetConfig, meta Meta) *TargetConfig {
	c := &TargetConfig{Meta: meta, Default: convertTargetSettings(in.Spec.Default)}
	if target := in.Spec.Target; target.Name != "" {
		c.TargetKind = cmp.Or(target.Kind, ServiceKind)
		c.Target = meta.Namespace + "/" + target.Name
	}
	for _, entry := range in.Spec.Routes {
		c.Routes = append(c.Routes, RouteSettings{
			Kind: entry.Route.Kind, Namespace: entry.Route.Namespace, Name: entry.Route.Name,
			Settings: convertTargetSettings(entry.Settings),
		})
	}
	return c
}

func convertTargetSettings(in targetSettings) TargetSettings {
	out := TargetSettings{
		TargetType: in.TargetType, Protocol: in.Protocol, ProtocolVersion: in.ProtocolVersion, Attributes: map[string]string{},
	}
	if check := in.HealthCheck; check != nil {
		path, _, _ := strings.Cut(check.Path, "?")
		out.HealthCheck = &HealthSettings{
			Protocol: check.Protocol, Port: check.Port, Path: path, HTTPCodes: check.Matcher.HTTP, GRPCCodes: check.Matcher.GRPC,
		}
	}
	if in.NodeSelector != nil {
		out.NodeSelector = new(selectorText(in.NodeSelector))
	}
	for _, attribute := range in.Attributes {
		if slices.Contains(targetAttributesInUse, attribute.Key) {
			out.Attributes[attribute.Key] = attribute.Value
		}
	}
	return out
}

// Subject returns the configuration as findings name it.
func (c *TargetConfig) Subject() subject.Ref { return TargetConfigs.Ref(c.Key()) }

// HasTargetType reports whether the settings choose one.
func (t TargetSettings) HasTargetType() bool { return t.TargetType != "" }
