package installer

import (
	"reflect"
	"testing"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
)

func TestEveryVersionOfTheKopsSpec(t *testing.T) {
	want := &iac.KopsSpec{Name: "k", VPC: "vpc-1", SharedSubnets: []string{"subnet-1"}, NoGroupIngress: true}
	for version, spec := range map[string]string{
		"v1alpha1": `{"networkID":"vpc-1","zones":[{"id":"subnet-1"},{"name":"own"}],"cloudProvider":"aws","cloudConfig":{"disableSecurityGroupIngress":true}}`,
		"v1alpha2": `{"networkID":"vpc-1","subnets":[{"id":"subnet-1"},{"id":"subnet-1"}],"networking":{"calico":{}},"cloudConfig":{"disableSecurityGroupIngress":true}}`,
		"v1alpha3": `{"networking":{"networkID":"vpc-1","subnets":[{"id":"subnet-1"}]},"cloudProvider":{"aws":{"disableSecurityGroupIngress":true}}}`,
	} {
		if got, err := Kops([]byte(`{"metadata":{"name":"k"},"spec":`+spec+`}`), fact.Origin{}); err != nil ||
			!reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", version, got, err)
		}
	}
}

func TestOtherToolsClustersAreNotKops(t *testing.T) {
	spec := []byte(`{"configBase":"s3://state"}`)
	if IsKopsCluster("cluster.x-k8s.io/v1beta1", "Cluster", spec) || IsKopsCluster("", "Cluster", []byte(`{}`)) ||
		!IsKopsCluster("", "", spec) {
		t.Error("a document is taken for the wrong tool's")
	}
}
