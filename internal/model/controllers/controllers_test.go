package controllers_test

import (
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

func TestVersions(t *testing.T) {
	for tag, want := range map[string]string{
		"v2.4.6": "2.4.6", "2.13.0-linux_amd64": "2.13.0", "v1.33.5-eks-113cf36": "1.33.5", "1.33": "1.33", "v1.28.3+k3s1": "1.28.3", "latest": "unknown", "20240101": "unknown",
	} {
		if got := controllers.ParseVersion(tag).String(); got != want {
			t.Errorf("%s: got %s, want %s", tag, got, want)
		}
	}
	if v := controllers.ParseVersion; !v("2.13.0").AtLeast(2, 6, 2) || v("2.6.1").AtLeast(2, 6, 2) ||
		!v("1.26").AtLeast(1, 26, 1) {
		t.Error("versions compare wrongly")
	}
}

func TestTheControllerIsKnownByItsImageInAnyRegistry(t *testing.T) {
	for image, want := range map[string]string{
		"mirror.example.com:5000/eks/aws-load-balancer-controller:v2.8.1@sha256:0123": "2.8.1",
		"amazon/aws-alb-ingress-controller:v2.2.4":                                    "2.2.4",
		"aws-load-balancer-controller:v9.0.0":                                         "9.0.0 (judged by the rules of",
		"amazon/aws-alb-ingress-controller:v1.1.9":                                    "",
		"example.com/aws-load-balancer-controller/exporter:v2.8.1":                    "",
	} {
		c := testcluster.EKS("")
		c.AddDeployment("anything", image).Namespace = "networking"
		got := controllers.LoadBalancer(c.Snapshot(t))[0]
		if got.Installed.IsAbsent() != (want == "") || !strings.HasPrefix(got.Evidence().Value, want) {
			t.Errorf("%s: got %+v", image, got)
		}
	}
}

func TestTheCloudControllerInsideTheControllerManager(t *testing.T) {
	c := testcluster.Kops("v1.16.15")
	c.Pods = c.Pods[:len(c.Pods)-1]
	if got := controllers.Cloud(c.Snapshot(t)); !got.Installed.IsAbsent() {
		t.Errorf("without --cloud-provider: got %+v", got)
	}
	c.Pods[len(c.Pods)-1].Spec.Containers[0].Command = []string{
		"/bin/sh",
		"-c",
		"exec kube-controller-manager --cloud-provider=aws 2>&1",
	}
	if got := controllers.Cloud(c.Snapshot(t)); !got.Installed.IsKnown() || got.Version.String() != "1.16.15" {
		t.Errorf("with it: got %+v", got)
	}
}

func TestAFlagFromAVariableIsUnknown(t *testing.T) {
	s := testcluster.EKS("v2.13.4", "--default-target-type=$(TARGETS)").Snapshot(t)
	if got := controllers.LoadBalancer(s)[0].Flag("default-target-type", "instance"); got.Gap() == nil {
		t.Errorf("got %q", got.Or(""))
	}
}
