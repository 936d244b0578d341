package trace

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// The JSON of these types is a public contract: fields may be added, and never removed or retyped.

// A Path is one subject's hops, each with its mark.
type Path struct {
	Subject subject.Ref `json:"subject"`
	Cluster string      `json:"cluster,omitempty"`
	Steps   []Step      `json:"steps"`
	// To is "" unless the path is that of a connection. SeenAs is then the address that the far end sees, if that is known.
	To     string `json:"to,omitempty"`
	SeenAs string `json:"seenAs,omitempty"`
	// IsOfAddress is set for the path of an address to which a pasted line says that a connection timed out.
	IsOfAddress bool `json:"-"`
	// IsLikeAnother is set if it adds nothing to the answer that an earlier path does not show.
	IsLikeAnother bool `json:"-"`
}

// Source returns its subject as a user would type it.
func (p Path) Source() string {
	if p.Subject.Type == paths.HostType {
		return p.Subject.Name
	}
	return p.Subject.String()
}

// A Mark says how a hop stands.
type Mark string

// The values of Mark. Of two that hold, the earlier is given.
const (
	Broken  Mark = "broken"
	Unknown Mark = "unknown"
	// Warning is for a hop that works, and has a warning, an accepted finding or a partial fault.
	Warning Mark = "warning"
	Fine    Mark = "fine"
)

// A Step is a hop with what the checks say of it.
type Step struct {
	Name     string           `json:"name"`
	Status   Mark             `json:"status"`
	Evidence []check.Evidence `json:"evidence"`
	// Findings holds ids, and Causes those of them that break it or explain its fault.
	Findings []string  `json:"findings"`
	Causes   []string  `json:"causes"`
	Fault    string    `json:"fault,omitempty"`
	Missing  []Missing `json:"missing"`
	// Judged names what its state was examined for, and Passed the checks that found nothing on it.
	Judged []string `json:"judged"`
	Passed []string `json:"passed"`
	// Next is the command that tells more of its fault.
	Next string `json:"next,omitempty"`
	// Remedy mends a fault that no finding explains.
	Remedy check.Remedy `json:"remedy,omitzero"`
	// IsReply is set for a gate that a connection meets on its way back.
	IsReply bool `json:"reply,omitempty"`
}

// Title returns its name for a list that has both ways of a connection.
func (s Step) Title() string {
	if s.IsReply {
		return "reply: " + s.Name
	}
	return s.Name
}

// Reason returns the first words of Kubernetes or AWS that the step quotes, or "".
func (s Step) Reason() string {
	for _, e := range s.Evidence {
		if e.IsQuote {
			return e.Value
		}
	}
	return ""
}

// Grounds says on what a step that is fine rests.
func (s Step) Grounds() string {
	var parts []string
	if len(s.Judged) > 0 {
		parts = append(parts, "judged "+prose.List(s.Judged))
	}
	if len(s.Passed) > 0 {
		parts = append(parts, "nothing found by "+prose.List(s.Passed))
	}
	return cmp.Or(strings.Join(parts, "; "), "not judged: no rule applies to it")
}

// Missing is something that was not read, and the command or permission that supplies it.
type Missing struct {
	Needs string `json:"needs"`
	Get   string `json:"get"`
}

// Marked returns the steps of the paths that have the mark, in order.
func Marked(paths []Path, mark Mark) (steps []Step) {
	for _, path := range paths {
		for _, step := range path.Steps {
			if step.Status == mark {
				steps = append(steps, step)
			}
		}
	}
	return steps
}
