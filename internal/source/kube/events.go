package kube

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/logs"
)

func convertEvent(in *corev1.Event, meta snapshot.Meta) snapshot.Record {
	return eventLine(in.Message, in.InvolvedObject, meta, in.LastTimestamp.Time, in.EventTime.Time)
}

func convertNewEvent(in *eventsv1.Event, meta snapshot.Meta) snapshot.Record {
	return eventLine(in.Note, in.Regarding, meta, in.DeprecatedLastTimestamp.Time, in.EventTime.Time)
}

const noPodAddress = "failed to assign an IP address to container"

func eventLine(message string, about corev1.ObjectReference, meta snapshot.Meta, times ...time.Time) snapshot.Record {
	line := logs.Recognise(message)
	if strings.Contains(message, noPodAddress) {
		line = &snapshot.Line{Topic: snapshot.SaysNoPodAddress, Text: noPodAddress}
	}
	if line == nil {
		return nil
	}
	line.Subject = strings.ToLower(about.Kind) + "/" + about.Namespace + "/" + about.Name
	line.First, line.Last, line.From = meta.Created, slices.MaxFunc(times, time.Time.Compare), meta.From
	return line
}
