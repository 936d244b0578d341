// Package failures reads what Kubernetes and AWS themselves say is not working now.
//
// An object's state decides, and events only supply the words: they last an hour, and repeats are held back for minutes,
// so neither a warning nor silence proves anything.
package failures

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// PodNeeds lists the kinds that the reports on pods and Nodes are made from.
var PodNeeds = snapshot.Inputs{kube.Events, aws.Instances}

// A Report is why something does not work, in the words of whoever says so. The message may be "".
type Report struct {
	Subject         subject.Ref
	Reason, Message string
	From            fact.Origin
}

func (r Report) String() string {
	if r.Message == "" || strings.HasPrefix(r.Message, r.Reason) {
		return cmp.Or(r.Message, r.Reason)
	}
	return r.Reason + ": " + r.Message
}

// Evidence quotes the report.
func (r Report) Evidence() fact.Evidence { return fact.Quotes(r.Subject, r.String(), r.From) }

func ofEvent(e *kube.Event) Report {
	return Report{e.Subject, e.Says().Reason, e.Says().Message, e.From}
}

// ReportOnCondition returns what an object says in one of its conditions.
func ReportOnCondition(ref subject.Ref, c kube.Condition, from fact.Origin) Report {
	return Report{ref, cmp.Or(c.Reason, c.Type+"="+c.Status), c.Message, from}
}

// A Sort is what has failed.
type Sort int

// The values of Sort.
const (
	Image Sort = iota
	Sandbox
	Mount
	FargatePod
	Claim
	Node
	NodeClaim
	NodeClass
	NoAddress
	Unreconciled
	NoHealthyTarget
	Gateway
	Listener
	Route
	Certificate
	HealthIssue
	Launch
)

// A Failure is one of the platform, as opposed to an application's own.
type Failure struct {
	Report
	Sort Sort
	// Awaited is the image, volume, listener or group that it waits for, or "". Like failures share it, and their sort and reason.
	Awaited string
	// IsOutage is set for a load balancer that serves nothing, and a group that cannot launch.
	IsOutage bool
	// More holds further words on it.
	More fact.EvidenceList
	// Hop is the link that it breaks, and Suspects selects the findings that would explain it.
	Hop      hop.Set
	Suspects []hop.Scope
	// Excuse is true within the first minutes.
	Excuse fact.Fact[bool]
}

// Found is the failures of one object. With a gap it may have others.
type Found struct {
	All []*Failure
	Gap *fact.Gap
}

func one(f *Failure) Found { return Found{All: []*Failure{f}} }

// Evidence quotes each of them.
func (f Found) Evidence() (evidence fact.EvidenceList) {
	for _, failure := range f.All {
		evidence = append(append(evidence, failure.Evidence()), failure.More...)
	}
	return evidence
}

// never is the excuse of what AWS reports, which it does only once it has given up.
var never = fact.Of(false)

func eventsGap(s *snapshot.Snapshot, namespace string) *fact.Gap {
	return kube.Events.In(s, namespace).Gap()
}

// IsChanged reports whether a change alters or removes the subject's record. What is reported of it today is then no evidence.
func IsChanged(s *snapshot.Snapshot, ref subject.Ref) bool {
	if s.Before == nil {
		return false
	}
	_, was, _ := s.Before.Lookup(ref)
	_, is, _ := s.Lookup(ref)
	return was != is && !reflect.DeepEqual(was, is)
}

// IsRemoved reports whether a subject that IsChanged is gone for certain.
func IsRemoved(s *snapshot.Snapshot, ref subject.Ref) bool {
	if _, _, remains := s.Lookup(ref); remains {
		return false
	}
	if ref.Type == aws.NodeGroups.Spec().Subject { // these are asked for by name, so no list proves one absent
		return aws.NodeGroups.Withheld(s)[ref.Name] == nil && aws.ScalingGroups.Withheld(s)[ref.Name] == nil
	}
	return !s.Misses(ref)
}
