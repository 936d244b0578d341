package failures

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A missing right or a bad key explains a failure only if its words say so, or give no cause at all. A quota that is used up
// stays a failure of its own beside them.
var (
	deniedCall = regexp.MustCompile(`(?i)authori[sz]ed|AccessDenied|AuthFailed|StatusCode: 403|credential`)
	timedOut   = regexp.MustCompile(`(?i)timed out|deadline ?exceeded`)
	deniedPull = regexp.MustCompile(`(?i)no basic auth credentials|\bdenied\b|403 Forbidden|authori[sz]`)
	onlyWaits  = regexp.MustCompile(`^(?:Back-off pulling image "[^"]*")?$`)
	// EC2 accepts a request with a key that will not do, and then deletes the volume or the instance.
	badKey = regexp.MustCompile(
		`(?i)kms|Client\.InternalError|Client error on launch|InvalidVolume\.NotFound|volume.*not (?:exist|found)`,
	)
)

// rightsOf selects the findings that say that a controller may not make a call, if the message leaves room for that.
func rightsOf(s *snapshot.Snapshot, software kube.Software, message string) hop.Scope {
	if message != "" && !deniedCall.MatchString(message) && !timedOut.MatchString(message) {
		return hop.Permissions.On()
	}
	return hop.Permissions.On(controllers.SubjectsOf(s, software)...)
}

// keysOf selects those on the keys of some subjects, likewise.
func keysOf(message string, subjects ...subject.Ref) hop.Scope {
	if message != "" && !badKey.MatchString(message) && !timedOut.MatchString(message) {
		return hop.Key.On()
	}
	return hop.Key.On(subjects...)
}

// pullsOf selects those on the pulls of some subjects, for an image in ECR or a message that names one.
func pullsOf(image, message string, subjects ...subject.Ref) hop.Scope {
	isInECR := strings.Contains(image, ".dkr.ecr") || strings.Contains(image, ".dkr-ecr")
	if !isInECR || (!deniedPull.MatchString(message) && !onlyWaits.MatchString(message)) {
		return hop.Pull.On()
	}
	return hop.Pull.On(subjects...)
}

// starting selects the findings for which the new machines of some groups or classes never become Ready nodes, although the
// network is sound: they die with their disks, or cannot pull or run the network plugin.
func starting(s *snapshot.Snapshot, launchers ...subject.Ref) []hop.Scope {
	return []hop.Scope{(hop.Key | hop.Pull | hop.Permissions).On(launchers...), rightsOf(s, kube.VPCCNI, "")}
}
