package kube

import (
	"cmp"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Issuers is the kind of Issuer objects.
var Issuers = define(Type{
	ID: "issuers", Object: "Issuer", Namespaced: true,
}, version(convertIssuer, "cert-manager.io/v1"))

// ClusterIssuers is the kind of ClusterIssuer objects.
var ClusterIssuers = define(Type{
	ID: "cluster-issuers", Object: "ClusterIssuer",
}, version(convertIssuer, "cert-manager.io/v1"))

// An Issuer is cert-manager's Issuer, or its ClusterIssuer if it has no namespace.
type Issuer struct {
	Meta
	// Solvers is empty unless it uses ACME.
	Solvers []Solver `json:"Solvers"`
	// PrivateCA is set if its ACME server's name is not one of the internet.
	PrivateCA bool `json:"PrivateCA"`
}

// An IssuerRef names an Issuer or a ClusterIssuer of cert-manager.
type IssuerRef struct {
	Name  string `json:"Name"`
	Kind  string `json:"Kind"`
	Group string `json:"Group"`
}

// A Solver is one way to answer an ACME challenge.
type Solver struct {
	// Kind is how it answers.
	Kind SolverKind `json:"Kind"`
	// ClassName, Class and Ingress are ingressClassName, class and name of http01.ingress.
	ClassName string `json:"ClassName"`
	Class     string `json:"Class"`
	Ingress   string `json:"Ingress"`
	// Annotations are those of its ingressTemplate, kept like an Ingress's.
	Annotations map[string]string `json:"Annotations"`

	DNSNames    []string          `json:"DNSNames"`
	DNSZones    []string          `json:"DNSZones"`
	MatchLabels map[string]string `json:"MatchLabels"`
}

// A SolverKind is how a challenge is answered.
type SolverKind string

// The values of SolverKind.
const (
	ByIngress SolverKind = "HTTP-01 through an Ingress"
	ByGateway SolverKind = "HTTP-01 through a Gateway"
	ByDNS     SolverKind = "DNS-01"
)

type issuerRef struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	Group string `json:"group"`
}

func (r issuerRef) convert() IssuerRef {
	return IssuerRef{Name: r.Name, Kind: cmp.Or(r.Kind, "Issuer"), Group: cmp.Or(r.Group, "cert-manager.io")}
}

type solver struct {
	Selector struct {
		DNSNames    []string          `json:"dnsNames"`
		DNSZones    []string          `json:"dnsZones"`
		MatchLabels map[string]string `json:"matchLabels"`
	} `json:"selector"`
	HTTP01 *struct {
		Gateway *struct{} `json:"gatewayHTTPRoute"`
		Ingress struct {
			ClassName string `json:"ingressClassName"`
			Class     string `json:"class"`
			Name      string `json:"name"`
			Template  struct {
				Metadata struct {
					Annotations map[string]string `json:"annotations"`
				} `json:"metadata"`
			} `json:"ingressTemplate"`
		} `json:"ingress"`
	} `json:"http01"`
}

func (in solver) convert() Solver {
	out := Solver{
		Kind:        ByDNS,
		DNSNames:    in.Selector.DNSNames,
		DNSZones:    in.Selector.DNSZones,
		MatchLabels: in.Selector.MatchLabels,
	}
	switch {
	case in.HTTP01 == nil:
	case in.HTTP01.Gateway != nil:
		out.Kind = ByGateway
	default:
		ingress := in.HTTP01.Ingress
		out.Kind = ByIngress
		out.ClassName = ingress.ClassName
		out.Class = ingress.Class
		out.Ingress = ingress.Name
		out.Annotations = keptAnnotations(ingress.Template.Metadata.Annotations, balancerAnnotation)
	}
	return out
}

type issuer struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ACME struct {
			Server  string   `json:"server"`
			Solvers []solver `json:"solvers"`
		} `json:"acme"`
	} `json:"spec"`
}

// A host without a dot, an address, or a domain that the internet does not resolve.
var privateServer = regexp.MustCompile(`^https?://(?:[^./:]+|[\d.]+|[^/:]+\.(?:svc|local|internal|lan|corp))(?:[:/]|$)`)

func convertIssuer(in *issuer, meta Meta) *Issuer {
	return &Issuer{
		Meta:      meta,
		PrivateCA: privateServer.MatchString(in.Spec.ACME.Server),
		Solvers:   xslices.Map(in.Spec.ACME.Solvers, solver.convert),
	}
}
