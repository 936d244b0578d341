package kube

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// IngressClassParams is the kind of IngressClassParams objects.
var IngressClassParams = define(Type{
	ID: "ingress-class-params", Name: "IngressClassParams",
	Object: "IngressClassParams", Plural: "ingressclassparams",
}, version(convertClassParams, "elbv2.k8s.aws/v1beta1"))

// AutoModeParams are Auto Mode's own IngressClassParams.
var AutoModeParams = define(Type{
	ID: "auto-mode-params", Name: "IngressClassParams of Auto Mode",
	Object: "IngressClassParams", Plural: "ingressclassparams",
}, version(convertClassParams, "eks.amazonaws.com/v1"))

// ClassParams is an IngressClassParams object.
type ClassParams struct {
	Meta
	Scheme      string              `json:"Scheme"`
	Group       string              `json:"Group"`
	TargetType  string              `json:"TargetType"`
	AddressType string              `json:"AddressType"`
	SubnetIDs   []string            `json:"SubnetIDs"`
	SubnetTags  map[string][]string `json:"SubnetTags"`

	// Certificates holds ARNs, which take the place of those that an Ingress names.
	Certificates snapshot.Added[[]string] `json:"Certificates"`
}

type ingressClassParams struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Scheme        string `json:"scheme"`
		TargetType    string `json:"targetType"`
		IPAddressType string `json:"ipAddressType"`
		Group         struct {
			Name string `json:"name"`
		} `json:"group"`
		Subnets struct {
			IDs  []string            `json:"ids"`
			Tags map[string][]string `json:"tags"`
			// MatchTags is Auto Mode's spelling of Tags.
			MatchTags []struct {
				Key   string `json:"key"`
				Value string `json:"value"`
			} `json:"matchTags"`
		} `json:"subnets"`
		Certificates []string `json:"certificateArn"`
		// AutoCertificates is Auto Mode's spelling of Certificates.
		AutoCertificates []string `json:"certificateARNs"`
	} `json:"spec"`
}

func convertClassParams(in *ingressClassParams, meta Meta) *ClassParams {
	params := &ClassParams{
		Meta: meta, Scheme: in.Spec.Scheme, Group: in.Spec.Group.Name, TargetType: in.Spec.TargetType,
		AddressType: in.Spec.IPAddressType, SubnetIDs: in.Spec.Subnets.IDs, SubnetTags: in.Spec.Subnets.Tags,
		Certificates: snapshot.Keep(slices.Concat(in.Spec.Certificates, in.Spec.AutoCertificates)),
	}
	for _, tag := range in.Spec.Subnets.MatchTags {
		if params.SubnetTags == nil {
			params.SubnetTags = map[string][]string{}
		}
		params.SubnetTags[tag.Key] = append(params.SubnetTags[tag.Key], tag.Value)
	}
	return params
}
