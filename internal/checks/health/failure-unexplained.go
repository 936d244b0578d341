package health

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var failureUnexplained = &check.Check{
	Name:       "failure-unexplained",
	Title:      "Kubernetes or AWS reports a present failure of the platform, and no other finding explains it",
	Severity:   check.Warning,
	Needs:      failures.Needs,
	IsResidual: true,
	ReadsState: true,
	ByHand:     "its cause is not known",
	Lines: check.Explains("503 Service Unavailable, 502 Bad Gateway or 504 Gateway Time-out", `50[234]\W+(?:Bad Gateway|Service|Gateway Time)`,
		`\bTarget\.\w+`).
		At(hop.Targets).
		Or(`Back-off pulling image "registry.example.com/shop/web:1.0"`, `(?:back-off pulling|failed to pull(?: and unpack)?|error pulling) image`, `ImagePullBackOff`,
			`ErrImage(?:Never)?Pull`, `InvalidImageName`, `pull access denied`, `no basic auth credentials`, `failed to resolve reference`,
			`no match for platform in manifest`, `toomanyrequests`).
		Or("Failed to create pod sandbox", `create pod sandbox`, `FailedCreatePodSandBox`, `NetworkNotReady`).
		Or(`MountVolume.SetUp failed for volume "data"`, `(?:Mount|Attach|Map)Volume\.\w+ failed`, `Failed(?:Mount|AttachVolume)`, `Multi-Attach error`,
			`Unable to (?:attach or )?mount volumes`, `Could not (?:create|attach) volume`, `Could not mount`, `ProvisioningFailed`, `failed to provision volume`).
		Or("Kubelet stopped posting node status.", `stopped posting node status`, `NodeStatusUnknown`, `KubeletNotReady`, `PLEG is not healthy`,
			`^(?:Node)?NotReady$`).
		Or("Failed deploy model due to TooManyLoadBalancers", `Failed ?(?:deploy|build) ?model`, `SyncLoadBalancerFailed`, `Error syncing load balancer`).
		Or("Could not launch On-Demand Instances. VcpuLimitExceeded", `Could not launch`, `(?:Vcpu|Instance)LimitExceeded`,
			`Insufficient(?:Instance)?Capacity`, `UnfulfillableCapacity`, `MaxSpotInstanceCountExceeded`, `AsgInstanceLaunchFailures`).
		OrVaguely("unexpected state 'CREATE_FAILED'", `\b(?:CREATE|UPDATE|DELETE)_FAILED\b`, `\bDEGRADED\b`),
	Run: checkFailures,
}

// checkFailures judges the present. A change can only take a failing object away, or leave it unknown.
func checkFailures(p *check.Pass) check.Verdict {
	present := cmp.Or(p.Before, p.Snapshot)
	if hosts.IsPlanned(p.Snapshot) || hosts.IsPlanned(present) {
		return check.Skip()
	}
	objects := check.List(failures.All(present), failures.Object.Subjects, failures.Lists(present)...)
	return objects.Judge(p, func(s *snapshot.Snapshot, object failures.Object) check.Verdict {
		if object.Gap == nil && len(object.All) == 0 {
			return check.OK()
		}
		return check.All(check.Unknown(object.Gap), check.ForEach(object.All, func(f *failures.Failure) check.Verdict {
			return judgeFailure(s, f).About(f.Subject)
		}))
	})
}

func judgeFailure(s *snapshot.Snapshot, f *failures.Failure) check.Verdict {
	if !f.Excuse.Is(false) {
		return check.OK().Unless(f.Excuse.Gap())
	}
	isChanged := failures.IsChanged(s, f.Subject)
	if isChanged && failures.IsRemoved(s, f.Subject) {
		return check.OK()
	}
	if isChanged || failures.IsCheckedAnew(s, f) {
		return check.Unknown(fact.Need("whether the change ends "+f.Reason, "check again after the apply"))
	}
	fault := check.Fault{
		Cause:    fmt.Sprint(f.Subject.Type, " ", f.LikeReason(), " ", f.Awaited),
		Subjects: subject.List(f.Subject),
		Summary:  summaryOf(f),
		Sample:   append(fact.EvidenceList{f.Evidence()}, f.More...),
		Why:      "No check that ran names a cause. These are the words of Kubernetes or AWS, which end in the cause.",
		Remedy:   nextStep(s, f),
		Hops:     f.Hop, Suspects: f.Suspects, Severity: check.Warning,
	}
	if f.IsOutage {
		fault.Severity = check.Error
	}
	if pod, ok := kube.Pods.Find(s, f.Subject.Key()); ok && f.Subject.Type == kube.Pods.Spec().Subject {
		fault.Subjects = append(fault.Subjects, pod.Lasting())
	}
	return check.Fail(fault)
}

func summaryOf(f *failures.Failure) string {
	switch f.Sort {
	case failures.Image:
		return "Pods do not start: they wait for the image " + f.Awaited + " (" + f.LikeReason() + ")."
	case failures.Sandbox:
		return "Pods do not start: they get no sandbox."
	case failures.Mount:
		return "Pods do not start: they wait for " + cmp.Or(strings.TrimSuffix("volume "+f.Awaited, "volume "), "a volume") + "."
	case failures.FargatePod:
		return "Pods stay Pending: Fargate does not start them."
	case failures.Claim:
		return "Claims stay Pending: their volumes cannot be made."
	case failures.Node:
		return "These nodes are not Ready."
	case failures.NodeClaim:
		return "The nodes that Karpenter has asked for do not come up."
	case failures.NodeClass:
		return "Karpenter launches no node from these: they are not ready."
	case failures.NoAddress:
		return "These get no load balancer, and so no traffic."
	case failures.Unreconciled:
		return "The controller cannot bring their load balancer up to date."
	case failures.NoHealthyTarget:
		return "No target of " + f.Awaited + " is healthy, although its pods are ready."
	case failures.Gateway:
		return "Their controller has not brought these Gateways up."
	case failures.Listener:
		return "The routes on the listener " + f.Awaited + " get no requests: its controller has not brought it up."
	case failures.Route:
		return "Their controller refuses these routes, or some of their references."
	case failures.Certificate:
		return "These certificates are not issued."
	case failures.Launch:
		return "Group " + f.Awaited + " cannot launch the instances that it lacks."
	}
	return "EKS reports a health issue: " + f.Reason + "."
}

// nextStep says where more is to be learnt.
func nextStep(s *snapshot.Snapshot, f *failures.Failure) check.Remedy {
	advice := map[failures.Sort]string{
		failures.Image:           "Check the image's name and tag, the pull secret, and the nodes' way to the registry.",
		failures.Sandbox:         "Read the log of the network plugin on the pods' node.",
		failures.Mount:           "Mend what the message names. The CSI driver's log says more.",
		failures.Claim:           "Mend what the message names. The CSI controller's log says more.",
		failures.Node:            "Read the kubelet's log on the node, or replace its instance.",
		failures.NoHealthyTarget: "Compare the health check's port, path and time-out with what the pods answer.",
		failures.Launch:          "Mend what the message names: ask for a higher quota, or allow more instance types.",
	}[f.Sort]
	return check.Do(cmp.Or(advice, "Mend what the message names.")).
		Then(check.DoForFirst("To follow it hop by hop:", s.Why(f.Subject)))
}
