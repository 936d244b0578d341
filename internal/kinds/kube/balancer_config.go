package kube

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var gatewayConfigAPIs = []string{GatewayConfigGroup + "/v1", GatewayConfigGroup + "/v1beta1"}

// BalancerConfigs is the kind of LoadBalancerConfiguration objects.
var BalancerConfigs = define(Type{
	ID: "balancer-configs", Object: "LoadBalancerConfiguration", Namespaced: true,
}, version(convertBalancerConfig, gatewayConfigAPIs...))

// A BalancerConfig is a LoadBalancerConfiguration, which sets for a Gateway what annotations set for an Ingress.
// A field that it leaves out is "" or nil, and can then be set by the other of a Gateway's two.
type BalancerConfig struct {
	Meta
	// PrefersGateway is set if, as a class's, it yields to the Gateway's own.
	PrefersGateway bool   `json:"PrefersGateway"`
	BalancerName   string `json:"BalancerName"`
	Scheme         string `json:"Scheme"`
	AddressType    string `json:"AddressType"`
	// Subnets are ids or Name tags. One is "" if its entry only gives an address.
	Subnets *[]string `json:"Subnets"`
	// HasAddresses is set if the subnets' entries name Elastic IP addresses.
	HasAddresses   bool                 `json:"HasAddresses"`
	SubnetTags     *map[string][]string `json:"SubnetTags"`
	SecurityGroups *[]string            `json:"SecurityGroups"`
	HasNoGroup     *bool                `json:"HasNoGroup"`
	ManagesRules   *bool                `json:"ManagesRules"`
	// Certificates are ARNs, the default first, by a listener's protocol and port in upper case: HTTPS:443.
	Certificates map[string][]string `json:"Certificates"`
	// DefaultTargets is the key of the TargetGroupConfiguration for Services that have none, or "".
	DefaultTargets string `json:"DefaultTargets"`
	HasWAF         bool   `json:"HasWAF"`
	HasShield      bool   `json:"HasShield"`
}

type balancerConfig struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		MergingMode string `json:"mergingMode"`
		Name        string `json:"loadBalancerName"`
		Scheme      string `json:"scheme"`
		AddressType string `json:"ipAddressType"`
		Subnets     *[]struct {
			Identifier string `json:"identifier"`
			Allocation string `json:"eipAllocation"`
		} `json:"loadBalancerSubnets"`
		SubnetTags     *map[string][]string `json:"loadBalancerSubnetsSelector"`
		SecurityGroups *[]string            `json:"securityGroups"`
		HasNoGroup     *bool                `json:"disableSecurityGroup"`
		ManagesRules   *bool                `json:"manageBackendSecurityGroupRules"`
		Listeners      []struct {
			ProtocolPort string   `json:"protocolPort"`
			Default      string   `json:"defaultCertificate"`
			Certificates []string `json:"certificates"`
		} `json:"listenerConfigurations"`
		DefaultTargets objectRef `json:"defaultTargetGroupConfiguration"`
		WAF            struct {
			ACL string `json:"webACL"`
		} `json:"wafV2"`
		Shield struct {
			Enabled bool `json:"enabled"`
		} `json:"shieldConfiguration"`
	} `json:"spec"`
}

func convertBalancerConfig(in *balancerConfig, meta Meta) *BalancerConfig {
	c := &BalancerConfig{
		Meta:           meta,
		PrefersGateway: in.Spec.MergingMode == "prefer-gateway",
		BalancerName:   in.Spec.Name,
		Scheme:         in.Spec.Scheme,
		AddressType:    in.Spec.AddressType,
		SubnetTags:     in.Spec.SubnetTags,
		SecurityGroups: in.Spec.SecurityGroups,
		HasNoGroup:     in.Spec.HasNoGroup,
		ManagesRules:   in.Spec.ManagesRules,
		Certificates:   map[string][]string{},
		DefaultTargets: in.Spec.DefaultTargets.keyFrom(meta.Namespace),
		HasWAF:         in.Spec.WAF.ACL != "",
		HasShield:      in.Spec.Shield.Enabled,
	}
	if in.Spec.Subnets != nil {
		names := []string{}
		for _, subnet := range *in.Spec.Subnets {
			names = append(names, subnet.Identifier)
			c.HasAddresses = c.HasAddresses || subnet.Allocation != ""
		}
		c.Subnets = &names
	}
	for _, l := range in.Spec.Listeners {
		c.Certificates[strings.ToUpper(l.ProtocolPort)] = xslices.Remove(append([]string{l.Default}, l.Certificates...), "")
	}
	return c
}

// Subject returns the configuration as findings name it.
func (c *BalancerConfig) Subject() subject.Ref { return BalancerConfigs.Ref(c.Key()) }
