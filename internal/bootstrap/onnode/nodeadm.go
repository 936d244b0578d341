package onnode

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/bootstrap"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/parse/userdata"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const (
	nodeadm       = "/usr/bin/nodeadm"
	nodeadmFolder = "/etc/eks/nodeadm.d/"
	// nodeadm merges the folder in the order of the names, and later values win.
	ownNodeConfig = nodeadmFolder + "zz-kubeseam.yaml"
	nodeadmCache  = "/run/eks/nodeadm/config.json"
)

func nodeConfigsIn(data *machine.UserData) []*machine.Bootstrap {
	return xslices.Filter(data.Bootstraps, func(b *machine.Bootstrap) bool { return b.By == machine.Nodeadm })
}

// nodeConfigs returns the user's own, in the order in which nodeadm merges them.
func (n *Node) nodeConfigs() []*machine.Bootstrap {
	configs := nodeConfigsIn(n.self.UserData)
	entries, _ := os.ReadDir(n.machine.onDisk(nodeadmFolder)) // few images have the folder
	for _, entry := range entries {
		if name := nodeadmFolder + entry.Name(); name != ownNodeConfig &&
			slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) {
			configs = append(configs,
				nodeConfigsIn(userdata.File(n.machine.read(name), fact.Origin{Source: n.machine.onDisk(name), Line: 1}))...)
		}
	}
	return configs
}

// nodeadmSources returns the options that lay kubeseam's NodeConfig over the user's.
// Releases before October 2025 take one source, and the image's unit tells which kind this is.
func (n *Node) nodeadmSources() (options []string, _ error) {
	unit := n.machine.read(unitFolder + "nodeadm-run.service")
	switch merges := strings.Contains(unit, path.Clean(nodeadmFolder)); {
	case !merges && len(n.nodeConfigs()) > 0:
		return nil, errors.New(
			"this image's nodeadm reads a single NodeConfig, so the one that the node has (" + n.nodeConfigs()[0].From.Source +
				") would be lost; use a newer image, or launch the node with what node user-data prints",
		)
	case !merges:
		options = []string{"--config-source", "file://" + ownNodeConfig}
	case n.self.UserData.Format == machine.NoUserData:
		options = []string{"--config-source", "file://" + nodeadmFolder}
	default:
		options = []string{"--config-source", "imds://user-data", "--config-source", "file://" + nodeadmFolder}
	}
	if strings.Contains(unit, nodeadmCache) {
		options = append(options, "--config-cache", nodeadmCache)
	}
	return options, nil
}

// setUpWithNodeadm changes what nodeadm reads, and never what it writes: its two units write the kubelet's files anew at
// each boot. The first reads only user data, and if that has no NodeConfig it fails, and nothing starts the kubelet.
func setUpWithNodeadm(n *Node) ([]step, error) {
	sources, err := n.nodeadmSources()
	if err != nil {
		return nil, err
	}
	config, err := bootstrap.NodeConfig(n.cluster, n.kubelet, n.name, n.instance == nil)
	if err != nil {
		return nil, err
	}
	command := append([]string{nodeadm, "init"}, sources...)
	dropIn := func(unit, skipped string) step {
		return step{
			file: unitFolder + unit + ".service.d/90-kubeseam.conf",
			text: "[Service]\nExecStart=\nExecStart=" + strings.Join(command, " ") + " --skip " + skipped + "\n",
		}
	}
	steps := slices.DeleteFunc(
		[]step{{file: ownNodeConfig, text: string(config)}, dropIn("nodeadm-config", "run"), dropIn("nodeadm-run", "config")},
		func(s step) bool { return n.machine.read(s.file) == s.text },
	)
	if len(steps) == 0 && n.isSetUp() && n.verify() == nil {
		return nil, nil
	}
	steps = append(steps, run(systemctl, "daemon-reload"), run(command...))
	// Before the images of v20260520, nodeadm only starts the kubelet, so one that runs already would keep its old settings.
	if kubelet.Command(n.files).IsKnown() {
		steps = append(steps, run(systemctl, "restart", "kubelet"))
	}
	return steps, nil
}
