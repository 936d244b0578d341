package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Custom resources are declared here with only the fields in use. Their own
// modules would pull in the whole controllers.

type targetGroupBinding struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		TargetGroupARN string `json:"targetGroupARN"`
		TargetType     string `json:"targetType"`
		ServiceRef     struct {
			Name string             `json:"name"`
			Port intstr.IntOrString `json:"port"`
		} `json:"serviceRef"`
		NodeSelector *metav1.LabelSelector `json:"nodeSelector"`
		Networking   *struct{}             `json:"networking"`
	} `json:"spec"`
}

func convertBinding(in *targetGroupBinding, meta snapshot.Meta) snapshot.Record {
	return &snapshot.Binding{
		Meta: meta, TargetGroup: in.Spec.TargetGroupARN, TargetType: snapshot.TargetType(in.Spec.TargetType),
		Service: meta.Namespace + "/" + in.Spec.ServiceRef.Name, Port: in.Spec.ServiceRef.Port,
		NodeSelector: selectorText(in.Spec.NodeSelector), Networking: in.Spec.Networking != nil,
	}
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
	} `json:"spec"`
}

func convertClassParams(in *ingressClassParams, meta snapshot.Meta) snapshot.Record {
	params := &snapshot.ClassParams{
		Meta: meta, Scheme: in.Spec.Scheme, Group: in.Spec.Group.Name, TargetType: in.Spec.TargetType,
		AddressType: in.Spec.IPAddressType, SubnetIDs: in.Spec.Subnets.IDs, SubnetTags: in.Spec.Subnets.Tags,
	}
	for _, tag := range in.Spec.Subnets.MatchTags {
		if params.SubnetTags == nil {
			params.SubnetTags = map[string][]string{}
		}
		params.SubnetTags[tag.Key] = append(params.SubnetTags[tag.Key], tag.Value)
	}
	return params
}
