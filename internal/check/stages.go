package check

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/releases"
	"github.com/kubeseam/kubeseam/internal/overlay/upgrade"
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
	start := before
	if cluster.Proposed != nil {
		start = run(cluster.Proposed)
	}
	atStart := ByID(start.Findings)
	last := func() *snapshot.Snapshot { return cluster.After }
	for i, build := range append(slices.Clip(cluster.Stages), last) {
		s := build()
		stage := run(s)
		stage.compare(before)
		if u, ok := kube.UpgradeOf(s); ok && !u.IsPlanned {
			stage.nameStage(u, atStart)
		}
		if i == 0 {
			all = stage
		} else {
			all.addStage(stage)
		}
	}
	return all
}

// nameStage marks what the upgrade introduces or makes worse. What held at its start keeps the words that are true today.
func (r *Result) nameStage(u *kube.Upgrade, atStart map[string]Finding) {
	stage := &Stage{Version: compat.Name(u.ControlPlane), Moved: ControlPlane}
	if u.NodesMoved {
		stage.Moved = Nodes
	}
	for i, f := range r.Findings {
		earlier := atStart[f.ID]
		switch {
		case f.Change == Resolved:
		case !f.HasSubjectBeyond(earlier) && f.Severity <= earlier.Severity:
			if !earlier.HasSubjectBeyond(f) {
				earlier.Change, earlier.Severity = f.Change, max(f.Severity, earlier.Severity)
				r.Findings[i] = earlier
			}
		case u.Previous == 0: // from an unknown version it cannot be told which step is the first
			r.Findings[i].Change = Introduced
		default:
			r.Findings[i].Change, r.Findings[i].Stage = Introduced, stage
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
		case !isShared || (other.Change == Resolved && f.Severity > Note):
		case f.Change == Resolved || other.Change == Resolved:
			f = other
		case other.Severity > f.Severity || (f.Change == Existing && other.Change == Introduced):
			other.Subjects = subject.Sorted(slices.Concat(f.Subjects, other.Subjects))
			if f.Stage != nil && other.Stage != nil && f.Severity > Note { // the last evidence of each names its stage
				other.Stage, other.Evidence[len(other.Evidence)-1] = f.Stage, f.Evidence[len(f.Evidence)-1]
			}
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

// reaches reports whether the run has judged the cluster at a stage, or beyond it. It is true for nil.
func (v View) reaches(stage *Stage) bool {
	if stage == nil {
		return true
	}
	minor, _ := upgrade.Parse(stage.Version)
	return releases.ControlPlane(v.snapshot).Or(releases.Component{}).Minor >= minor
}
