package kube

import (
	"maps"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The two settings that make the VPC CNI enforce NetworkPolicies: a flag of its agent, and a key of VPCCNIMap.
const (
	PolicyAgentFlag     = "enable-network-policy"
	PolicyControllerKey = "enable-network-policy-controller"
)

// A PolicySwitch is enableNetworkPolicy of the add-on vpc-cni, which sets both.
type PolicySwitch struct {
	snapshot.Part
	// Value is true or false, or "" if it is not known yet.
	Value string      `json:"Value"`
	From  fact.Origin `json:"From"`
}

// Put implements snapshot.Piece.
func (p PolicySwitch) Put(d *snapshot.Draft) {
	set, ok := DaemonSets.Edit(d, VPCCNISet)
	if ok {
		p.setFlag(set)
	}
	// A map that is made up for a running cluster would also claim that its other keys are unset.
	if ok && (!set.Exists() || ConfigMaps.Get(d.Snapshot, VPCCNIMap).IsAbsent()) {
		blank := &ConfigMap{Meta: Meta{Namespace: "kube-system", Name: "amazon-vpc-cni"}}
		snapshot.IfMissing{Kind: ConfigMaps, Record: blank}.Put(d)
	}
	if m, ok := ConfigMaps.Edit(d, VPCCNIMap); ok {
		m.Values, m.From = map[string]string{PolicyControllerKey: p.Value}, p.From
		m.HasPathSettings = snapshot.Keep(true)
		if p.Value == "" {
			m.Values[PolicyControllerKey] = "true" // the agent's flag stays unknown
		}
	}
}

func (p PolicySwitch) setFlag(set *Workload) {
	if Running(set.Containers, PolicyAgent) == nil {
		if p.Value == "false" {
			return
		}
		set.Containers = append(set.Containers,
			Container{Name: "aws-eks-nodeagent", Image: "aws-network-policy-agent", HasCallSettings: snapshot.Keep(true)})
	}
	agent := Running(set.Containers, PolicyAgent)
	agent.Flags, agent.HasPathSettings = maps.Collect(maps.All(agent.Flags)), snapshot.Keep(true)
	agent.Flags[PolicyAgentFlag] = p.Value
	if p.Value == "" {
		agent.Flags[PolicyAgentFlag] = "$(enableNetworkPolicy)"
	}
}

// Take goes back to the add-on's default.
func (p PolicySwitch) Take(d *snapshot.Draft) { PolicySwitch{Value: "false", From: p.From}.Put(d) }
