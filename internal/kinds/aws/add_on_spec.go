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
			HasGitRepo:     snapshot.Keep(false),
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

// addOnVersion returns the pieces for the version that a plan asks for. For some add-ons that is their image's tag.
func addOnVersion(v terraform.Values) pieces {
	const attribute = "addon_version"
	if !v.IsAfter {
		return nil
	}
	request := AddOnRequest{
		Name: v.Known(
			"addon_name",
		),
		Version:   v.Known(attribute),
		IsPending: v.IsUnknown(attribute) && v.IsWritten(attribute),
		From:      v.From(),
		IsSame:    v.Action == terraform.Update && v.Text(attribute) == v.Before().Text(attribute),
	}
	if request.IsSame || (request.Name != "kube-proxy" && request.Name != "vpc-cni") {
		return pieces{request}
	}
	return pieces{request, kube.ImageTag{Set: addOnSets[request.Name], Tag: request.Version, From: v.From()}}
}

// An AddOnRequest is the add-on that a plan creates or changes. Name is "" if it is not known yet.
type AddOnRequest struct {
	snapshot.Part
	Name string `json:"Name"`
	// Version is "" if it is left to EKS, or IsPending. IsSame is set if the add-on keeps the one that it has.
	Version   string      `json:"Version"`
	IsPending bool        `json:"IsPending"`
	IsSame    bool        `json:"IsSame"`
	From      fact.Origin `json:"From"`
}

// Put gives an add-on that exists its new version.
func (p AddOnRequest) Put(d *snapshot.Draft) {
	if p.IsSame {
		return
	}
	if addOn, ok := AddOns.Edit(d, p.Name); ok {
		addOn.Version, addOn.From = snapshot.Keep(p.Version), p.From
		addOn.From.Planned = true
	}
}
