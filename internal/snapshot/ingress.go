package snapshot

import "k8s.io/apimachinery/pkg/util/intstr"

// An Ingress is a Kubernetes Ingress of any API version.
type Ingress struct {
	Meta
	ClassName string
	Backends  []IngressBackend
	Paths     []IngressPath
	Addresses []string
	// TLSHosts holds the hosts that it has a certificate for.
	TLSHosts []string
	// TLSSecret is the name of its first certificate, or "".
	TLSSecret string
	// HasDefault is set if it has a default backend.
	HasDefault bool
}

// Subject returns the Ingress as findings name it.
func (in *Ingress) Subject() string { return "ingress/" + in.Key() }

// NginxPrefix begins the annotations of ingress-nginx.
const NginxPrefix = "nginx.ingress.kubernetes.io/"

// An IngressPath is one path of a rule. Host is "" for any, and Type "" if none is given.
type IngressPath struct {
	Host, Path, Type string
	IngressBackend
}

// An IngressBackend is a Service port that an Ingress routes to.
type IngressBackend struct {
	Service string
	Port    intstr.IntOrString
}

// An IngressClass is a Kubernetes IngressClass.
type IngressClass struct {
	Meta
	Controller string
	Params     string // the name of its IngressClassParams, or ""
}

// IsDefault reports whether Ingresses that name no class get this one.
func (c *IngressClass) IsDefault() bool {
	return c.Annotations["ingressclass.kubernetes.io/is-default-class"] == "true"
}

// ClassParams is an IngressClassParams object.
type ClassParams struct {
	Meta
	Scheme, Group, TargetType, AddressType string
	SubnetIDs                              []string
	SubnetTags                             map[string][]string
}

// A Binding is a TargetGroupBinding.
type Binding struct {
	Meta
	TargetGroup  string // its ARN
	TargetType   TargetType
	Service      string // its key
	Port         intstr.IntOrString
	NodeSelector string // in the syntax of kubectl's --selector
	// Networking is set if the controller writes security group rules for the targets.
	Networking bool
}

// An ALBAction is the part of an actions annotation that is kept.
type ALBAction struct {
	ForwardConfig struct {
		TargetGroups []struct {
			ServiceName string
			ServicePort intstr.IntOrString
		}
	}
}
