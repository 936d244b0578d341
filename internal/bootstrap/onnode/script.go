package onnode

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/bootstrap"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
)

const snap, kubeletSnap = "/usr/bin/snap", "kubelet-eks"

// setUpWithScript runs bootstrap.sh only once: a second run would drop the first one's flags, and not restart the kubelet.
func setUpWithScript(n *Node) ([]step, error) {
	if n.isSetUp() {
		return nil, nil
	}
	return []step{run(append([]string{bootstrap.Script}, bootstrap.ScriptArguments(n.cluster, n.kubelet, n.name)...)...)}, nil
}

// correctSnap goes through snapd, which writes the kubelet's arguments anew at each change and refresh.
func correctSnap(n *Node) (steps []step, _ error) {
	set := func(fault error, setting string) {
		if fault != nil {
			steps = append(steps, step{command: []string{snap, "set", kubeletSnap, setting}, why: fault.Error()})
		}
	}
	set(n.otherDNS(), "cluster-dns="+n.cluster.DNS.String())
	set(n.otherName(), "hostname-override="+n.name)
	return steps, nil
}

// correctFiles changes the DNS address where it stands. A flag cannot be overridden, since a second one adds to it.
func correctFiles(n *Node) (steps []step, _ error) {
	value, known := kubelet.Effective(n.files, machine.ClusterDNS).Get()
	if !known || n.isDNS(value.Text) {
		return nil, nil
	}
	if value.Layer != kubelet.Flag {
		return n.correctKubeletConfig()
	}
	for _, use := range n.files.Kubelet.Command.All("cluster-dns") {
		name := n.machine.nameOf(use.From.Source)
		if !n.isDNS(use.Value) && !slices.ContainsFunc(steps, func(s step) bool { return s.file == name }) {
			text := n.machine.read(name)
			if corrected := replaceFlag(text, "cluster-dns", n.cluster.DNS.String()); corrected != text {
				steps = append(
					steps,
					step{
						file: name,
						text: corrected,
						why:  differs("kubelet --cluster-dns", use.Value, use.From, n.cluster.DNS.String()).Error(),
					},
				)
			}
		}
	}
	return steps, nil
}
