package kube

import "testing"

func TestWhatAProviderIDTells(t *testing.T) {
	for id, want := range map[string][3]string{
		"aws:///us-west-2a/i-0a1b": {"us-west-2a", "i-0a1b", ""},
		// HyperPod has a zone's id there, which is no name.
		"aws:///usw2-az2/sagemaker/cluster/hyperpod-k3b9x-i-0a1b": {"", "i-0a1b", "hyperpod"},
	} {
		node := &Node{ProviderID: id}
		if got := [3]string{node.Zone(), node.InstanceID(), node.ComputeType()}; got != want {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
}
