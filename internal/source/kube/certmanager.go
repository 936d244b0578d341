package kube

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

type issuerRef struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	Group string `json:"group"`
}

func (r issuerRef) convert() snapshot.IssuerRef {
	return snapshot.IssuerRef{Name: r.Name, Kind: cmp.Or(r.Kind, "Issuer"), Group: cmp.Or(r.Group, "cert-manager.io")}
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

func (in solver) convert() snapshot.Solver {
	out := snapshot.Solver{Kind: snapshot.ByDNS, DNSNames: in.Selector.DNSNames, DNSZones: in.Selector.DNSZones, MatchLabels: in.Selector.MatchLabels}
	switch {
	case in.HTTP01 == nil:
	case in.HTTP01.Gateway != nil:
		out.Kind = snapshot.ByGateway
	default:
		ingress := in.HTTP01.Ingress
		out.Kind, out.ClassName, out.Class, out.Ingress = snapshot.ByIngress, ingress.ClassName, ingress.Class, ingress.Name
		out.Annotations = KeptAnnotations(snapshot.Ingresses, ingress.Template.Metadata.Annotations)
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

func convertIssuer(in *issuer, meta snapshot.Meta) snapshot.Record {
	out := &snapshot.Issuer{Meta: meta, PrivateCA: privateServer.MatchString(in.Spec.ACME.Server)}
	for _, s := range in.Spec.ACME.Solvers {
		out.Solvers = append(out.Solvers, s.convert())
	}
	return out
}

type certificate struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		CommonName string    `json:"commonName"`
		DNSNames   []string  `json:"dnsNames"`
		Issuer     issuerRef `json:"issuerRef"`
	} `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

func convertCertificate(in *certificate, meta snapshot.Meta) snapshot.Record {
	out := &snapshot.ManagedCertificate{
		Meta: meta, DNSNames: in.Spec.DNSNames, Issuer: in.Spec.Issuer.convert(),
		Ready: conditionOf(in.Status.Conditions, "Ready").Status == "True", Issuing: conditionOf(in.Status.Conditions, "Issuing").Status == "True",
	}
	if name := in.Spec.CommonName; name != "" && !slices.Contains(out.DNSNames, name) {
		out.DNSNames = append(out.DNSNames, name)
	}
	if name, ok := strings.CutPrefix(ownerOf(&in.ObjectMeta), "ingress/"); ok {
		out.Ingress = name
	}
	return out
}

type challenge struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		DNSName string    `json:"dnsName"`
		URL     string    `json:"url"`
		Token   string    `json:"token"`
		Issuer  issuerRef `json:"issuerRef"`
		Solver  solver    `json:"solver"`
	} `json:"spec"`
	Status struct {
		Presented bool   `json:"presented"`
		Reason    string `json:"reason"`
		State     string `json:"state"`
	} `json:"status"`
}

// A reason can quote what the server answered.
var challengeReason = regexp.MustCompile(`wrong status code '(\d{3})', expected '200'|cannot be used with pathType \w+|` +
	`failed to perform self check GET request|did not get expected response|Error accepting authorization|Error presenting challenge`)

func convertChallenge(in *challenge, meta snapshot.Meta) snapshot.Record {
	out := &snapshot.Challenge{
		Meta: meta, Host: in.Spec.DNSName, Token: in.Spec.Token, Issuer: in.Spec.Issuer.convert(), Solver: in.Spec.Solver.convert(),
		State: in.Status.State, Presented: in.Status.Presented, PrivateCA: privateServer.MatchString(in.Spec.URL),
	}
	for _, match := range challengeReason.FindAllStringSubmatch(in.Status.Reason, 2) { // the later one is the more exact
		out.Reason = match[0]
		out.Code, _ = strconv.Atoi(match[1])
	}
	return out
}
