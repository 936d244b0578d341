package snapshot

import (
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Topic says what a controller's line is about.
type Topic string

// The lines that kubeseam knows.
const (
	SaysAmbiguousGroups   Topic = "ambiguous security groups"
	SaysNoSubnets         Topic = "subnet discovery failed"
	SaysOwnSubnetOnly     Topic = "fell back on its own subnet"
	SaysMissingProviderID Topic = "node without a provider ID"
	SaysTargetsFailed     Topic = "targets could not be registered"
	SaysNoPodAddress      Topic = "no address for a pod"
	SaysClusterName       Topic = "cluster name"
)

// A Line is a known line of a controller's log, or an event with the same words.
// It tells what was true when it was written, so the present state comes first.
type Line struct {
	Topic Topic
	Text  string // only the part that was recognised
	// Subject is the object that the controller was working on, as findings name it, or "".
	Subject  string
	Cluster  string
	Resource string // the instance, interface or node that the line names
	Groups   []string
	// First and Last are when an event was first and last seen. A log's lines have no year, and so neither.
	First, Last time.Time
	From        fact.Origin
}

// Key makes repeats of a line one record.
func (l *Line) Key() string {
	return strings.Join([]string{string(l.Topic), l.Subject, l.Text}, "\x00")
}

func (l *Line) happened() time.Time { return l.Last }

// A KopsSpec is the Cluster document of kops.
type KopsSpec struct {
	Name    string
	Version string // of Kubernetes
	VPC     string
	// SharedSubnets are the ids of existing subnets that the spec names.
	SharedSubnets []string
	// ServiceRange and PodRange are "" unless the spec gives them.
	ServiceRange, PodRange string
	// NoGroupIngress is set if the cloud controller is told to leave nodes' security groups alone.
	NoGroupIngress bool
	From           fact.Origin
}

// Key returns the cluster's name.
func (k *KopsSpec) Key() string { return k.Name }

func (k *KopsSpec) origin() fact.Origin { return k.From }
func (*KopsSpec) isProposed() bool      { return true }
