package join

import (
	"path"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/inet"
)

// A plan is the runs of kubeadm, each as its arguments. A dry run prints the plan that a join follows.
type plan struct {
	discoveryFile string
	// configFile is "" if flags can say it all.
	configFile string
	// early runs end with admin.conf written, and last does the rest.
	early [][]string
	last  []string
}

const prepare = "control-plane-prepare"

// planIn returns the plan with its files in a folder, which is spelt as kubeadm sees it.
func (j *joiner) planIn(folder string) plan {
	p := plan{discoveryFile: path.Join(folder, "discovery.conf")}
	handedOn, phases := j.flags.without(keptBack...), j.earlyPhases()
	// kubeadm takes few flags beside --config, so a file is used only where one has to be.
	if j.config == nil && len(phases) == 0 && (!j.controlPlane || j.certificateKey == "") {
		p.last = slices.Concat([]string{"join", "--discovery-file", p.discoveryFile}, handedOn.words())
		return p
	}
	p.configFile = path.Join(folder, "join.yaml")
	handedOn = handedOn.without(slices.Concat(controlPlaneFlags, nodeFlags)...)
	for _, phase := range phases {
		taken := handedOn.only(globalFlags...)
		if phase == "preflight" {
			taken = append(taken, handedOn.only("ignore-preflight-errors")...)
		}
		p.early = append(
			p.early,
			slices.Concat(
				[]string{"join", "phase"},
				strings.Split(phase, "/"),
				[]string{"--config", p.configFile},
				taken.words(),
			),
		)
	}
	p.last = []string{"join", "--config", p.configFile}
	if len(phases) > 0 {
		handedOn = handedOn.without("skip-phases")
		p.last = append(p.last, "--skip-phases", strings.Join(slices.Concat(phases, j.skipPhases), ","))
	}
	p.last = append(p.last, handedOn.words()...)
	return p
}

// earlyPhases returns those to run before admin.conf is changed. kubeadm writes controlPlaneEndpoint
// into that file whatever discovery found, and then joins etcd and marks the Node through it.
func (j *joiner) earlyPhases() []string {
	isSkipped := func(phase string) bool {
		return slices.Contains(j.skipPhases, phase) || slices.Contains(j.skipPhases, path.Dir(phase))
	}
	endpoint := inet.ParseAddress(j.settings.Endpoint, inet.KubeadmPort)
	if !j.controlPlane || endpoint.IsZero() || (endpoint.Is(j.address) && j.serverName == "") ||
		isSkipped(prepare+"/kubeconfig") {
		return nil
	}
	return slices.DeleteFunc([]string{"preflight", prepare + "/download-certs", prepare + "/certs", prepare + "/kubeconfig"},
		isSkipped)
}
