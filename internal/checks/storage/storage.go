// Package storage holds the checks on volumes, and on what adds nodes for pending pods.
package storage

import (
	"embed"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/scaleup"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

//go:embed *.md
var pages embed.FS

// Checks lists the topic's checks.
var Checks = check.Topic(
	"storage",
	pages,
	zoneStranded,
	bindsEarly,
	driverMissing,
	classMissing,
	efsUnreachable,
	groupInvisible,
	selectorMismatch,
)

// A wait is a pod that no node fits, and for which none is on its way.
type wait struct {
	pod     *kube.Pod
	request placement.Request
	fit     placement.Fit
	outlook scaleup.Outlook
	// gap is set if any of that could not be decided.
	gap *fact.Gap
}

// waitOf reports whether a pending pod may be left without a node.
func waitOf(s *snapshot.Snapshot, pod *kube.Pod, request placement.Request) (wait, bool) {
	w := wait{pod: pod, request: request}
	w.fit, w.gap = placement.FitOf(s, request.Demand).Unpack()
	if w.fit.Node != nil {
		isUnmodelled := request.Entangled || strings.Contains(pod.Unschedulable, "max volume count") ||
			strings.Contains(pod.Unschedulable, "anti-affinity")
		if pod.Unschedulable == "" || !isUnmodelled {
			return w, false
		}
		w.gap = fact.NeedKubectl("the effect of host ports, volume limits or rules about other pods, which are not modelled",
			"get", "events", "-A", "--field-selector", "reason=FailedScheduling")
	}
	w.outlook = scaleup.For(s, request.Demand)
	if _, grows := w.outlook.Find(scaleup.Grows); grows {
		return w, false
	}
	w.gap = fact.FirstGap(w.gap, w.outlook.Gap)
	if option, may := w.outlook.Find(scaleup.MayGrow); may {
		w.gap = fact.FirstGap(w.gap, luck(option))
	}

	young := s.Clock.IsYoung(pod.Created)
	if young.Is(false) {
		return w, true
	}
	arriving := w.outlook.Arriving(s)
	if option, ok := arriving.Get(); ok {
		if young.IsKnown() && scaleup.StaysIn(option.Group, request.Demand) {
			return w, false
		}
		w.gap = fact.FirstGap(w.gap, young.Gap(), luck(option))
	}
	w.gap = fact.FirstGap(w.gap, arriving.Gap())
	return w, true
}

func luck(option scaleup.Option) *fact.Gap {
	return fact.Need("the zone that Auto Scaling picks for the next node of group "+option.Group.Name,
		"check again in a few minutes; only a group in one zone is sure")
}

func mountSubjects(pod *kube.Pod, mounts []placement.Mount) subject.Refs {
	subjects := subject.List(pod.Subject())
	for _, mount := range mounts {
		subjects = append(subjects, mount.Claim.Subject())
	}
	return subjects
}
