package aws

import (
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// An AddOnSpec is an add-on of EKS as infrastructure code asks for it. Values is its configuration, as JSON or YAML.
type AddOnSpec struct {
	Name, Values string
	From         fact.Origin
}

// Installed returns what a new add-on puts into the cluster.
func (a AddOnSpec) Installed() snapshot.Pieces {
	switch a.Name {
	case "vpc-cni":
		set := &kube.Workload{
			Meta: kube.Meta{Namespace: "kube-system", Name: "aws-node", From: a.From},
			Containers: []kube.Container{
				{
					Name:            "aws-node",
					Image:           "amazon-k8s-cni",
					HasCallSettings: snapshot.Keep(true),
					HasPathSettings: snapshot.Keep(true),
				},
			},
			HostNetwork:    true,
			ServiceAccount: "aws-node",
			Access:         snapshot.Keep[*kube.PodAccess](nil),
			Placement: kube.Placement{
				Selector:    map[string]string{"kubernetes.io/os": "linux"},
				Tolerations: kube.ToleratesAll,
			},
		}
		return append(a.Configured(), snapshot.IfMissing{Kind: kube.DaemonSets, Record: set})
	case "coredns", "kube-proxy":
		return snapshot.Pieces{snapshot.IfMissing{Kind: AddOns, Record: &AddOn{Resource: Resource{ID: a.Name, From: a.From}}}}
	}
	return kube.Unread("add-on " + a.Name)
}

// Configured returns the settings that checks read.
func (a AddOnSpec) Configured() snapshot.Pieces {
	if a.Name != "vpc-cni" {
		return nil
	}
	var values struct {
		Env                 map[string]any
		EnableNetworkPolicy any
	}
	if yaml.Unmarshal([]byte(a.Values), &values) != nil {
		return snapshot.Pieces{
			kube.PluginSettings{Env: map[string]string{"ENABLE_PREFIX_DELEGATION": redact.SetElsewhere}},
			kube.PolicySwitch{From: a.From},
		}
	}
	env := map[string]string{}
	for name, value := range values.Env {
		env[name], _ = lenient.Text(value)
	}
	settings := snapshot.Pieces{kube.PluginSettings{Env: kube.KeptVariables(env)}}
	if values.EnableNetworkPolicy != nil {
		policies := kube.PolicySwitch{From: a.From}
		if text, _ := lenient.Text(values.EnableNetworkPolicy); text == "true" || text == "false" {
			policies.Value = text
		}
		settings = append(settings, policies)
	}
	return settings
}

// Removed returns what goes with an add-on.
func (a AddOnSpec) Removed() snapshot.Pieces {
	if key := addOnSets[a.Name]; key != "" {
		return snapshot.Pieces{kube.DaemonSetDeletion(key)}
	}
	if a.Name == "coredns" {
		return snapshot.Pieces{
			snapshot.Deletion{Kind: kube.Deployments, Key: "kube-system/coredns"},
			snapshot.Deletion{Kind: kube.Services, Key: "kube-system/kube-dns"},
		}
	}
	if driver, isDriver := strings.CutSuffix(strings.TrimPrefix(a.Name, "aws-"), "-csi-driver"); isDriver {
		return snapshot.Pieces{
			kube.DriverDeletion(driver + ".csi.aws.com"),
			kube.DaemonSetDeletion("kube-system/" + driver + "-csi-node"),
			snapshot.Deletion{Kind: kube.Deployments, Key: "kube-system/" + driver + "-csi-controller"},
		}
	}
	return nil
}

var addOnSets = map[string]string{
	"vpc-cni":                kube.VPCCNISet,
	"eks-pod-identity-agent": "kube-system/eks-pod-identity-agent",
	"kube-proxy":             "kube-system/kube-proxy",
}

func addOnFromPlan(v terraform.Values) pieces {
	addOn := AddOnSpec{Name: v.Text("addon_name"), Values: v.Text("configuration_values"), From: v.From()}
	switch {
	case v.IsNew():
		return append(addOn.Installed(), addOnVersion(v)...)
	case v.Action == terraform.Delete && !v.Is("preserve"):
		return append(addOn.Removed(), snapshot.Deletion{Kind: AddOns, Key: addOn.Name})
	case v.Action == terraform.Update:
		return append(addOn.Configured(), addOnVersion(v)...)
	}
	return nil
}

// addOnVersion returns the piece for an add-on whose version is its image's tag, if the plan changes that.
func addOnVersion(v terraform.Values) pieces {
	const attribute = "addon_version"
	name := v.Text("addon_name")
	isSame := v.Action == terraform.Update && v.Text(attribute) == v.Before().Text(attribute)
	if !v.IsAfter || isSame || (name != "kube-proxy" && name != "vpc-cni") {
		return nil
	}
	return pieces{kube.ImageTag{Set: addOnSets[name], Tag: v.Known(attribute), From: v.From()}}
}
