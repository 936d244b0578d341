package onnode

import (
	"fmt"
	"regexp"

	"github.com/kubeseam/kubeseam/internal/bootstrap"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/images"
)

// An image is how one family's nodes are set up. Its functions only plan, and change nothing.
type image struct {
	family       images.Family
	bootstrapper string
	// setUp returns the steps that run the bootstrapper. For a node that it has set up before, there may be none.
	setUp func(*Node) ([]step, error)
	// correct returns the steps that mend what the bootstrapper wrote, and restart is what makes them count.
	correct func(*Node) ([]step, error)
	restart []step
}

const (
	systemctl  = "/usr/bin/systemctl"
	unitFolder = "/etc/systemd/system/"
)

var known = []image{
	{images.AL2023, nodeadm, setUpWithNodeadm, nil, nil},
	{
		images.AL2,
		bootstrap.Script,
		setUpWithScript,
		correctFiles,
		[]step{run(systemctl, "daemon-reload"), run(systemctl, "restart", "kubelet")},
	},
	{images.Ubuntu, bootstrap.Script, setUpWithScript, correctSnap, []step{run(snap, "restart", kubeletSnap)}},
	{images.Windows, windowsScript, setUpWindows, correctWindows, []step{run(powerShell(restartServices)...)}},
}

var prettyName = regexp.MustCompile(`(?m)^PRETTY_NAME=["']?([^"'\n]*)`)

// identify goes by the system first, since Amazon Linux 2023 has a bootstrap.sh that only fails.
func identify(m *localMachine) (image, fact.Origin, error) {
	const release = "/etc/os-release"
	system, from := "a system without "+release, release
	if match := prettyName.FindStringSubmatch(m.read(release)); match != nil {
		system = match[1]
	} else if m.has("/Windows") {
		system, from = string(images.Windows), "/Windows"
	}
	for _, i := range known {
		if i.family != images.Named(system) {
			continue
		}
		if !m.has(i.bootstrapper) {
			return i, fact.Origin{}, fmt.Errorf(
				"this image has no known bootstrapper: it is %s without %s; use an image that was made for EKS",
				system,
				m.inside(i.bootstrapper),
			)
		}
		return i, fact.Origin{Source: m.onDisk(from)}, nil
	}
	return image{}, fact.Origin{}, fmt.Errorf(
		"this image has no known bootstrapper: it is %s, and node bootstrap runs on the EKS images of "+
			"Amazon Linux 2 and 2023, Ubuntu and Windows; for Bottlerocket use node user-data",
		system,
	)
}
