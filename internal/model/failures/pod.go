package failures

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/parse/errorline"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// OfPod returns the failure of a pod that waits for its image, its sandbox, a mount or Fargate.
func OfPod(s *snapshot.Snapshot, pod *kube.Pod) Found {
	if pod.Ready || pod.Finished || pod.Deleting || !pod.Exists() {
		return Found{}
	}
	if gap := pod.State.Fact(pod.From).Gap(); gap != nil {
		return Found{Gap: gap}
	}
	state := stateOf(pod)
	f := &Failure{Hop: hop.Containers, Excuse: s.Clock.IsYoung(pod.Created, state.Scheduled, state.Since)}
	here := append(kube.Nodes.Refs(pod.Node), pod.Subject())
	c, lacksImage := xslices.Find(state.Containers, waitsForImage)
	switch event := obstacleOf(s, pod); {
	case lacksImage:
		f.Sort, f.Report, f.Awaited = Image, reportOnImage(s, pod, c), c.Image
		if IsOfNetwork(f.Message) {
			f.Suspects = wayOut(s, pod, f.Message)
		}
		f.Suspects = append(f.Suspects, pullsOf(c.Image, f.Message, pod.Subject()))
	case event != nil && (event.Says().Reason == kube.MountFailed || event.Says().Reason == kube.AttachFailed):
		f.Sort, f.Report, f.Awaited = Mount, ofEvent(event), volumeIn(event.Says().Message)
		if isOfClaim(s, pod, f.Message) {
			f.Suspects = []hop.Scope{
				(hop.Driver | hop.VolumeZone | hop.FileSystem).On(pod.Subject()), controllersOfClaims(s, pod.Claims...),
			}
		}
		if f.Reason == kube.AttachFailed {
			f.Suspects = append(f.Suspects, refusalsOfClaims(s, f.Message, pod.Claims...)...)
		}
	case event != nil:
		f.Sort, f.Report, f.Hop = Sandbox, ofEvent(event), hop.PodNetwork
		switch shape := errorline.Parse(f.Message); {
		case shape.Operation == errorline.Pull:
			f.Suspects = append(wayOut(s, pod, f.Message), pullsOf(f.Message, f.Message, pod.Subject()))
		case shape.Error != "" || ofPodNetwork.MatchString(f.String()):
			f.Suspects = []hop.Scope{(hop.PodNetwork | hop.SignIn).On(here...)}
			if strings.Contains(f.Message, "assign an IP address") { // the plugin keeps the denial to its own log
				f.Suspects = append(f.Suspects, rightsOf(s, kube.VPCCNI, ""))
			}
		default: // the runtime's own, such as a class that it lacks
			f.Hop = hop.Containers
		}
	case pod.Node == "" && placement.IsOnFargate(pod) && len(kube.EventsOn(s, pod.Subject(), pod.UID, kube.NotScheduled)) > 0:
		f.Sort, f.Report, f.Hop = FargatePod, reportOnUnplaced(s, pod), hop.Fargate
		f.Suspects = []hop.Scope{hop.Fargate.On(pod.Subject(), placement.ProfileOf(pod))}
	case (mayLackSandbox(pod) || (pod.Node == "" && placement.IsOnFargate(pod))) && !f.Excuse.Is(true):
		return Found{Gap: eventsGap(s, pod.Namespace)}
	default:
		return Found{}
	}
	if controllers.Runs(pod, func(kube.Software) bool { return true }) { // the finding that it is down has the same words
		f.Suspects = append(f.Suspects, serving.On(pod.Subject()))
	}
	return one(f)
}

// IsOfNetwork reports whether a message tells of a peer that was not reached.
func IsOfNetwork(message string) bool { return errorline.Parse(message).Error != "" }

// serving holds the hops that are broken while a component's own pods do not run.
const serving = hop.DNSServer | hop.Proxy | hop.PodNetwork | hop.Controller | hop.Driver | hop.PodIdentity

// wayOut selects the findings on the way from a pod's node to a registry.
func wayOut(s *snapshot.Snapshot, pod *kube.Pod, message string) []hop.Scope {
	dns := hop.VPCResolver
	if strings.Contains(message, ".amazonaws.com") { // a VPC endpoint's name needs host names too
		dns = hop.VPCDNS
	}
	return []hop.Scope{
		(hop.Egress | hop.Fargate).On(append(machineRefs(s, pod.Node), placement.ProfileOf(pod))...),
		dns.Anywhere(),
	}
}

var (
	volumeName = regexp.MustCompile(`for volume "([^"]+)"`)
	// generated matches the names that differ for each pod or claim, which would split one failure into many.
	generated    = regexp.MustCompile(`^pvc-|^kube-api-access-`)
	ofPodNetwork = regexp.MustCompile(`(?i)network|\bcni\b|\bIP\b|ipam`)
)

// isOfClaim reports whether a mount may fail for its driver's fault. The kubelet names a claim's volume as the cluster does,
// and any other, such as a ConfigMap or a host's path, as the pod does.
func isOfClaim(s *snapshot.Snapshot, pod *kube.Pod, message string) bool {
	match := volumeName.FindStringSubmatch(message)
	if match == nil || strings.Contains(strings.ToLower(message), "csi") {
		return true
	}
	return slices.ContainsFunc(pod.Claims, func(key string) bool {
		claim, isRead := kube.Claims.Find(s, key)
		return !isRead || claim.Volume == match[1] || strings.HasPrefix(match[1], "pvc-")
	})
}

// volumeIn returns the name of the volume in a message, or "" if it is a generated one.
func volumeIn(message string) string {
	if match := volumeName.FindStringSubmatch(message); match != nil && !generated.MatchString(match[1]) {
		return match[1]
	}
	return ""
}

// LikeReason returns the reason that like failures share.
func (f *Failure) LikeReason() string {
	if f.Reason == pullFailed {
		return pullBackOff
	}
	return f.Reason
}
