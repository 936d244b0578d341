package machine

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// KubeadmConfigs are the files that kubeadm is to be run with.
var KubeadmConfigs = snapshot.Define[*KubeadmConfig](snapshot.Spec{
	ID: "kubeadm-configs", Name: "kubeadm's configuration",
	Save: snapshot.Advice("the file that kubeadm gets with --config"),
})

// A KubeadmConfig is the documents of one kubeadm configuration file, or of the ConfigMap kubeadm-config.
type KubeadmConfig struct {
	// Endpoint is controlPlaneEndpoint, and JoinAddress the one for discovery. Either may be zero.
	Endpoint     inet.Address `json:"Endpoint"`
	JoinAddress  inet.Address `json:"JoinAddress"`
	Version      string       `json:"Version"`
	ServiceRange string       `json:"ServiceRange"`
	// PodRange is "" if it is left to the network plugin.
	PodRange string `json:"PodRange"`
	// KubeletFlags is nil unless the file registers a node.
	KubeletFlags  *CommandLine `json:"KubeletFlags"`
	KubeletConfig Settings     `json:"KubeletConfig"`
	From          fact.Origin  `json:"From"`
}

// Key returns the file's name.
func (k *KubeadmConfig) Key() string { return k.From.Source }

// IsProposed reports whether it says what is wanted, as opposed to what exists.
func (*KubeadmConfig) IsProposed() bool { return true }
