package kube

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Events are kept only if they hold a known line, or have one of the reasons below.
var Events = define(Type{
	ID: "events", Name: "events", Object: "Event", Namespaced: true, Unmanaged: true,
	FieldSelector: "reason!=" + strings.Join(routineReasons, ",reason!="),
}, version(convertEvent, "v1"), version(convertNewEvent, "events.k8s.io/v1"))

// routineReasons are those of most events. A selector cannot ask for warnings and for one other reason, so it leaves these out.
var routineReasons = []string{
	"Scheduled", "Pulling", "Pulled", "Created", "Started", "Killing", "BackOff", "SuccessfulCreate", "SuccessfulDelete",
	"ScalingReplicaSet", "Completed", "SawCompletedJob", "Nominated", "Unconsolidatable", "DisruptionBlocked", "Sync",
}

// The reasons of the events that models quote.
const (
	PullFailed      = "Failed"
	ProbeFailed     = "Unhealthy"
	NotScheduled    = "FailedScheduling"
	NotCreated      = "FailedCreate"
	NotProvisioned  = "ProvisioningFailed"
	SandboxFailed   = "FailedCreatePodSandBox"
	NetworkNotReady = "NetworkNotReady"
	MountFailed     = "FailedMount"
	AttachFailed    = "FailedAttachVolume"
	ModelNotBuilt   = "FailedBuildModel"
	ModelNotApplied = "FailedDeployModel"
	SyncFailed      = "SyncLoadBalancerFailed"
	Reconciled      = "SuccessfullyReconciled"
)

var quotedReasons = []string{
	PullFailed, ProbeFailed, NotScheduled, NotCreated, NotProvisioned, SandboxFailed, NetworkNotReady, MountFailed, AttachFailed,
	ModelNotBuilt, ModelNotApplied, SyncFailed, Reconciled,
}

// An Event is one of Kubernetes. The Topic of its line is "" unless the message is a known one.
type Event struct {
	logs.Line
	Report snapshot.Added[Report] `json:"Report"`
}

// A Report is what an event says, and of which object.
type Report struct {
	// UID is that of the object, or "".
	UID string `json:"UID"`
	// By is the component that reports it.
	By      string `json:"By"`
	Reason  string `json:"Reason"`
	Message string `json:"Message"`
}

// Says returns the report. It is empty for an event of an older snapshot.
func (e *Event) Says() Report { return e.Report.Fact(e.From).Or(Report{}) }

// Key makes one record of an object's events that say the same sort of thing, whose messages differ in ids and times.
func (e *Event) Key() string {
	report := e.Says()
	opening, _, _ := strings.Cut(strings.TrimPrefix(report.Message, "(combined from similar events): "), " ")
	return strings.Join([]string{e.Line.Key(), report.UID, report.By, report.Reason, opening}, "\x00")
}

// Merge keeps the newer of two.
func (e *Event) Merge(earlier snapshot.Record) snapshot.Record {
	other := earlier.(*Event)
	if cmp.Or(other.Last.Compare(e.Last), strings.Compare(other.Says().Message, e.Says().Message)) > 0 {
		return other
	}
	return e
}

func convertEvent(in *corev1.Event, meta Meta) *Event {
	report := Report{By: cmp.Or(in.ReportingController, in.Source.Component), Reason: in.Reason, Message: in.Message}
	series := cmp.Or(in.Series, &corev1.EventSeries{})
	return newEvent(report, in.InvolvedObject, meta, in.LastTimestamp.Time, in.EventTime.Time, series.LastObservedTime.Time)
}

func convertNewEvent(in *eventsv1.Event, meta Meta) *Event {
	report := Report{By: cmp.Or(in.ReportingController, in.DeprecatedSource.Component), Reason: in.Reason, Message: in.Note}
	series := cmp.Or(in.Series, &eventsv1.EventSeries{})
	return newEvent(report, in.Regarding, meta, in.DeprecatedLastTimestamp.Time, in.EventTime.Time, series.LastObservedTime.Time)
}

const noPodAddress = "failed to assign an IP address to container"

// probeResult matches what the kubelet itself says of a probe. The rest is the application's output, which may hold anything.
var probeResult = regexp.MustCompile(
	`^\w+ probe (?:failed|errored)(?:: (?:HTTP probe failed with statuscode: \d+|(?:Get "|dial tcp |timeout: failed to connect).*))?`,
)

func newEvent(report Report, about corev1.ObjectReference, meta Meta, times ...time.Time) *Event {
	line := logs.Recognise(report.Message)
	if strings.Contains(report.Message, noPodAddress) {
		line = &logs.Line{Topic: logs.SaysNoPodAddress, Text: noPodAddress}
	}
	switch {
	case report.Reason == ProbeFailed:
		report.Message = probeResult.FindString(report.Message)
	case report.Reason == PullFailed && !strings.HasPrefix(report.Message, "Failed to pull image"),
		!slices.Contains(quotedReasons, report.Reason):
		if line == nil {
			return nil
		}
		report.Message = line.Text
	}
	report = Report{string(about.UID), keptName(report.By), keptName(report.Reason), redact.Message(report.Message)}
	event := &Event{Line: *cmp.Or(line, &logs.Line{}), Report: snapshot.Keep(report)}
	event.Subject = subject.Ref{Type: subject.Type(strings.ToLower(about.Kind)), Namespace: about.Namespace, Name: about.Name}
	event.First = meta.Created
	event.Last = slices.MaxFunc(times, time.Time.Compare)
	event.From = meta.From
	return event
}

// keptName spares the usual reasons and reporters the search for secrets, which is most of what an event costs.
func keptName(name string) string {
	if slices.Contains(quotedReasons, name) || name == "kubelet" || name == corev1.DefaultSchedulerName {
		return name
	}
	return redact.Message(name)
}

var linesBySubject = snapshot.Derive(func(s *snapshot.Snapshot) map[subject.Ref][]*logs.Line {
	lines := slices.Clone(logs.Lines.Seen(s))
	for _, event := range Events.Seen(s) {
		if event.Topic != "" {
			lines = append(lines, &event.Line)
		}
	}
	return xslices.GroupBy(lines, func(l *logs.Line) subject.Ref { return l.Subject })
})

// LinesAbout returns the known lines that controllers logged or reported about a subject.
func LinesAbout(s *snapshot.Snapshot, ref subject.Ref) []*logs.Line { return linesBySubject(s)[ref] }

var eventsBySubject = snapshot.Index(Events.Seen, func(e *Event) subject.Ref { return e.Subject })

// EventsOn returns the events of an object that have one of the reasons, the newest first.
// A StatefulSet's pods reuse their names, so the uid has to agree too, where both are known.
func EventsOn(s *snapshot.Snapshot, ref subject.Ref, uid string, reasons ...string) []*Event {
	events := xslices.Filter(eventsBySubject(s, ref), func(e *Event) bool {
		report := e.Says()
		return slices.Contains(reasons, report.Reason) && (report.UID == uid || report.UID == "" || uid == "")
	})
	slices.SortStableFunc(events, func(a, b *Event) int { return b.Last.Compare(a.Last) })
	return events
}
