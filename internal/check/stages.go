package check

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Stage is the point in an upgrade at which a finding first holds.
type Stage struct {
	Version string `json:"version"`
	// Moved is ControlPlane or Nodes, whichever has just got that version.
	Moved string `json:"moved"`
}

// The values of Stage.Moved.
const (
	ControlPlane = "control-plane"
	Nodes        = "nodes"
)

func (s Stage) String() string {
	if s.Moved == Nodes {
		return "the nodes move to " + s.Version
	}
	return "the control plane moves to " + s.Version
}

// runOnStages judges a change at each stage of its upgrade, or just once if it makes none. run gives the result on a snapshot.
// A finding stands if any stage has it, since the cluster has to get through each.
func runOnStages(cluster snapshot.Change, before Result, run func(*snapshot.Snapshot) Result) (all Result) {
	var proposed map[string]Finding
	if cluster.Proposed != nil {
		proposed = ByID(run(cluster.Proposed).Findings)
	}
	last := func() *snapshot.Snapshot { return cluster.After }
	for i, build := range append(slices.Clip(cluster.Stages), last) {
		s := build()
		stage := run(s)
		stage.compare(before)
		if u, ok := kube.UpgradeOf(s); ok && !u.IsPlanned {
			stage.nameStage(u, proposed)
		}
		if i == 0 {
			all = stage
		} else {
			all.addStage(stage)
		}
	}
	return all
}

// nameStage marks what the upgrade introduces, as opposed to the plans and manifests beneath it.
func (r *Result) nameStage(u *kube.Upgrade, proposed map[string]Finding) {
	stage := &Stage{Version: compat.Name(u.ControlPlane), Moved: ControlPlane}
	if u.NodesMoved && u.Previous != 0 { // from an unknown version both are moved at once
		stage.Moved = Nodes
	}
	for i, f := range r.Findings {
		if f.Change == Introduced && f.HasSubjectBeyond(proposed[f.ID]) {
			r.Findings[i].Stage = stage
			r.Findings[i].Evidence = append(f.Evidence, Show(fact.Shows("first holds when", stage.String(), u.From)))
		}
	}
}

// addStage takes in the next stage. Of a finding that both have, the earlier words stay unless it has got worse.
// Notes are advice on where the upgrade ends, so those that the later stage lacks go.
func (r *Result) addStage(next Result) {
	later := ByID(next.Findings)
	var findings []Finding
	for _, f := range r.Findings {
		other, isShared := later[f.ID]
		delete(later, f.ID)
		switch {
		case !isShared && (f.Change == Resolved || f.Severity == Note):
			continue
		case !isShared || other.Change == Resolved:
			if f.Severity == Note && isShared {
				f = other
			}
		case f.Change == Resolved:
			f = other
		case other.Severity > f.Severity || (f.Change == Existing && other.Change == Introduced):
			other.Subjects = subject.Sorted(slices.Concat(f.Subjects, other.Subjects))
			f = other
		default:
			f.Subjects = subject.Sorted(slices.Concat(f.Subjects, other.Subjects))
		}
		findings = append(findings, f)
	}
	r.Findings = append(findings, xslices.Filter(next.Findings, func(f Finding) bool {
		_, isNew := later[f.ID]
		return isNew && f.Change != Resolved
	})...)
	// Some checks have subjects at only one stage.
	for i := range r.Outcomes {
		judged := max(r.Outcomes[i].Judged, next.Outcomes[i].Judged)
		r.Outcomes[i].Judged, next.Outcomes[i].Judged = judged, judged
	}
	r.addRest(next)
}
