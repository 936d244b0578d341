package podnet

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

func TestCapacity(t *testing.T) {
	m5Large := aws.InstanceType{Interfaces: 3, Addresses: 10}
	for _, tt := range []struct {
		name       string
		settings   Settings
		instance   aws.InstanceType
		pods, warm int64
	}{
		{"t3.nano", Settings{}, aws.InstanceType{Interfaces: 2, Addresses: 2}, 4, 2},
		{"t3.medium", Settings{}, aws.InstanceType{Interfaces: 3, Addresses: 6}, 17, 6},
		{"m5.large", Settings{}, m5Large, 29, 10},
		{"m5.24xlarge", Settings{}, aws.InstanceType{Interfaces: 15, Addresses: 50}, 737, 50},
		{"custom networking", Settings{CustomNetworking: true}, m5Large, 20, 10},
		{"one interface", Settings{MaxENI: 1, WarmENIs: 2}, m5Large, 11, 10},
		{"warm addresses", Settings{WarmIPs: 2, MinimumIPs: 5}, m5Large, 29, 6},
		{"prefixes", Settings{Prefixes: true}, m5Large, 434, 17},
		{"prefixes on m4.large", Settings{Prefixes: true}, aws.InstanceType{Interfaces: 2, Addresses: 10, Xen: true}, 20, 10},
	} {
		if pods, warm := tt.settings.MaxPods(&tt.instance), tt.settings.WarmPool(&tt.instance); pods != tt.pods ||
			warm != tt.warm {
			t.Errorf("%s: %d pods and %d warm addresses, want %d and %d", tt.name, pods, warm, tt.pods, tt.warm)
		}
	}
}
