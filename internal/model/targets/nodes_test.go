package targets_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

func TestWhichReleasesRegisterANode(t *testing.T) {
	label := func(key, value string) func(*corev1.Node) { return func(n *corev1.Node) { n.Labels[key] = value } }
	taint := func(key string) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key}} }
	}
	// Releases 1.x are the cloud controller's, and the others the AWS Load Balancer Controller's.
	for name, test := range map[string]struct {
		change             func(*corev1.Node)
		included, excluded []string
	}{
		"excluded, but false": {label(targets.ExcludeLabel, "false"), []string{"v1.34.0"}, []string{"v1.33.0", "v3.7.1"}},
		"master":              {label("node-role.kubernetes.io/master", ""), []string{"v1.21.0"}, []string{"v1.20.0", "v3.7.1"}},
		"control plane":       {label("node-role.kubernetes.io/control-plane", ""), []string{"v1.20.0", "v3.7.1"}, nil},
		"the alpha label":     {label("alpha.service-controller.kubernetes.io/exclude-balancer", ""), []string{"v1.19.0"}, []string{"v1.18.0", "v2.4.0"}},
		"cordoned":            {func(n *corev1.Node) { n.Spec.Unschedulable = true }, []string{"v1.19.0", "v2.4.0"}, []string{"v1.6.0"}},
		"scaling down":        {taint("ToBeDeletedByClusterAutoscaler"), []string{"v1.22.0"}, []string{"v1.23.0", "v2.4.0"}},
		"disrupted":           {taint("karpenter.sh/disrupted"), []string{"v1.34.0", "v2.11.0"}, []string{"v2.12.0"}},
		"not Ready":           {func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionUnknown }, []string{"v1.27.0"}, []string{"v1.26.0", "v3.7.1"}},
	} {
		for _, version := range slices.Concat(test.included, test.excluded) {
			c := testcluster.EKS(version)
			c.AddService("web", "type", "external", "nlb-target-type", "instance")
			if version[1] == '1' {
				c = testcluster.Kops(version)
				c.AddService("web")
			}
			test.change(c.Nodes[0])
			s := c.Snapshot(t)
			eligible := targets.Nodes(s, lbowner.Requests(s)[0].Backends[0]).Or(nil).Eligible
			if got := slices.ContainsFunc(eligible, func(n *kube.Node) bool {
				return n.Name == c.Nodes[0].Name
			}); got != slices.Contains(test.included, version) {
				t.Errorf("%s, at %s: included is %t", name, version, got)
			}
		}
	}
}
