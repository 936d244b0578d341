package edit

import (
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// FileDNS replaces the DNS address in one of the kubelet's files on this machine.
var FileDNS = define(spec{
	ID: "file-dns", Noun: "DNS address", TargetType: subject.File,
	Command: func(_ snapshot.Cluster, e Edit) shell.Command {
		return shell.New("sudo", "sed", "-E", "-i", "--follow-symlinks", e.Substitution().Script(), e.Key())
	},
	Apply: changeLocalKubelet, Risk: always("it restarts the kubelet"),
})

// SnapDNS sets it through snapd, which writes the kubelet's arguments anew and restarts it.
var SnapDNS = define(spec{
	ID: "snap-dns", Noun: "cluster-dns", TargetType: "snap",
	Command: func(_ snapshot.Cluster, e Edit) shell.Command {
		return shell.New("sudo", "snap", "set", e.Key(), "cluster-dns="+e.New.Text)
	},
	Apply: changeLocalKubelet, Risk: always("it restarts the kubelet"),
})

// RestartKubelet makes the kubelet read its files again.
var RestartKubelet = define(spec{
	ID: "restart-kubelet", Noun: "state", TargetType: "unit", IsNudge: true,
	Command: func(_ snapshot.Cluster, e Edit) shell.Command {
		return shell.New("sudo", "systemctl", "restart", e.Key())
	},
	Apply: changesNoRecord, Risk: always("it restarts the kubelet"),
})

func changeLocalKubelet(d *snapshot.Draft, e Edit) {
	for _, m := range machine.Machines.Seen(d.Base) {
		if !m.Local {
			continue
		}
		m, _ = machine.Machines.Edit(d, m.Key())
		if m.Kubelet.Command != nil {
			m.Kubelet.Command = new(replacedFlags(*m.Kubelet.Command, e))
		}
		for i, file := range m.Kubelet.Configs {
			if file.From.Source == e.Key() {
				m.Kubelet.Configs[i] = &machine.ConfigFile{Path: file.Path, Settings: replaced(file.Settings, e), From: file.From}
			}
		}
	}
}
