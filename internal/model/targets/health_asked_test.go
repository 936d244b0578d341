package targets_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

func TestOnlyALoadBalancerServiceIsCheckedOnItsLocalPort(t *testing.T) {
	for kind, want := range map[corev1.ServiceType]aws.HealthCheck{
		corev1.ServiceTypeLoadBalancer: {Protocol: "HTTP", Port: 32000, Path: "/healthz", Codes: "200-399"},
		corev1.ServiceTypeNodePort:     {Protocol: "TCP"},
	} {
		c := testcluster.EKS("v3.8.0")
		spec := &c.AddService("web", "type", "external", "nlb-target-type", "instance").Spec
		spec.Type, spec.ExternalTrafficPolicy, spec.HealthCheckNodePort = kind, corev1.ServiceExternalTrafficPolicyLocal, want.Port
		if got := targets.HealthCheckOf(lbowner.Requests(c.Snapshot(t))[0].Backends[0]); !got.Is(want) {
			t.Errorf("%s: got %+v", kind, got)
		}
	}
}

func TestAServicesSuccessCodesNeedTheirGate(t *testing.T) {
	for gate, want := range map[string]string{"true": "404", "false": "200-399"} {
		c := testcluster.EKS("v3.8.0", "--feature-gates=NLBHealthCheckAdvancedConfig="+gate)
		c.AddService("web", "type", "nlb-ip", "healthcheck-protocol", "HTTP", "healthcheck-success-codes", "404")
		if got := targets.HealthCheckOf(lbowner.Requests(c.Snapshot(t))[0].Backends[0]); got.Or(aws.HealthCheck{}).Codes != want {
			t.Errorf("with the gate %s: got %+v", gate, got)
		}
	}
}
