package testcluster

import (
	"maps"

	networkingv1 "k8s.io/api/networking/v1"
)

// AutoModePool adds the NodePool "batch" and Auto Mode's NodeClass of that name. It gives nodes the role, the private subnets and
// the security group of the others, unless spec says otherwise. With a nil spec there is no class.
func AutoModePool(spec Object) func(*Cluster) {
	return func(c *Cluster) {
		c.Described()["computeConfig"] = Object{"enabled": true}
		classes := []Object{}
		if spec != nil {
			own := Object{
				"role":                       "nodes",
				"subnetSelectorTerms":        []Object{{"tags": Object{"Name": "private-*"}}},
				"securityGroupSelectorTerms": []Object{{"id": ID("sg", "nodes")}},
			}
			maps.Copy(own, spec)
			classes = append(classes, Object{"metadata": c.meta("", "batch"), "spec": own})
		}
		c.Extra["k8s/auto-classes.json"] = list{"eks.amazonaws.com/v1", "NodeClassList", classes}
		class := Object{"group": "eks.amazonaws.com", "kind": "NodeClass", "name": "batch"}
		c.Extra["k8s/auto-pools.json"] = list{"karpenter.sh/v1", "NodePoolList", []Object{
			{"metadata": c.meta("", "batch"), "spec": Object{"template": Object{"spec": Object{"nodeClassRef": class}}}},
		}}
	}
}

// AutoModeIngresses hands the class "alb" to Auto Mode, with IngressClassParams that have the spec.
func AutoModeIngresses(spec Object) func(*Cluster) {
	return func(c *Cluster) {
		c.Described()["kubernetesNetworkConfig"] = Object{"elasticLoadBalancing": Object{"enabled": true}}
		c.Classes[0].Spec = networkingv1.IngressClassSpec{
			Controller: "eks.amazonaws.com/alb",
			Parameters: &networkingv1.IngressClassParametersReference{
				APIGroup: new("eks.amazonaws.com"), Kind: "IngressClassParams", Name: "auto",
			},
		}
		c.Extra["k8s/auto-params.json"] = list{
			"eks.amazonaws.com/v1", "IngressClassParamsList", []Object{{"metadata": c.meta("", "auto"), "spec": spec}},
		}
	}
}
