package kube

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Events are kept only if they hold a known line.
var Events = define(Type{
	ID: "events", Name: "events", Object: "Event", Namespaced: true,
	FieldSelector: "type=Warning",
}, version(convertEvent, "v1"), version(convertNewEvent, "events.k8s.io/v1"))

func convertEvent(in *corev1.Event, meta Meta) *logs.Line {
	return eventLine(in.Message, in.InvolvedObject, meta, in.LastTimestamp.Time, in.EventTime.Time)
}

func convertNewEvent(in *eventsv1.Event, meta Meta) *logs.Line {
	return eventLine(in.Note, in.Regarding, meta, in.DeprecatedLastTimestamp.Time, in.EventTime.Time)
}

const noPodAddress = "failed to assign an IP address to container"

func eventLine(message string, about corev1.ObjectReference, meta Meta, times ...time.Time) *logs.Line {
	line := logs.Recognise(message)
	if strings.Contains(message, noPodAddress) {
		line = &logs.Line{Topic: logs.SaysNoPodAddress, Text: noPodAddress}
	}
	if line == nil {
		return nil
	}
	line.Subject = subject.Ref{Type: subject.Type(strings.ToLower(about.Kind)), Namespace: about.Namespace, Name: about.Name}
	line.First = meta.Created
	line.Last = slices.MaxFunc(times, time.Time.Compare)
	line.From = meta.From
	return line
}

var linesBySubject = snapshot.Derive(func(s *snapshot.Snapshot) map[subject.Ref][]*logs.Line {
	return xslices.GroupBy(slices.Concat(logs.Lines.Seen(s), Events.Seen(s)), func(l *logs.Line) subject.Ref { return l.Subject })
})

// LinesAbout returns what controllers logged or reported about a subject.
func LinesAbout(s *snapshot.Snapshot, ref subject.Ref) []*logs.Line { return linesBySubject(s)[ref] }
