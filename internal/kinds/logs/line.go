package logs

import (
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Lines are the known lines of controllers' logs.
var Lines = snapshot.Define[*Line](snapshot.Spec{
	ID: "log-lines", Name: "the controller's log", Scope: snapshot.InCluster,
	Save: snapshot.Advice("add the output of kubectl logs for the controller's pod"),
})

// A Line is a known line of a controller's log, or an event with the same words.
// It tells what was true when it was written, so the present state comes first.
type Line struct {
	Topic Topic  `json:"Topic"`
	Text  string `json:"Text"` // only the part that was recognised
	// Subject is the object that the controller was working on, as findings name it, or "".
	Subject  subject.Ref `json:"Subject"`
	Cluster  string      `json:"Cluster"`
	Resource string      `json:"Resource"` // the instance, interface or node that the line names
	Groups   []string    `json:"Groups"`
	// Date is what DateOf makes of a log's line. It does not move the clock of saved input.
	Date snapshot.Added[string] `json:"Date"`
	// Denial is nil unless the message tells of a call that AWS has refused, whatever its Topic.
	Denial snapshot.Added[*Denial] `json:"Denial"`
	// First and Last are when an event was first and last seen.
	First time.Time   `json:"First"`
	Last  time.Time   `json:"Last"`
	From  fact.Origin `json:"From"`
}

// Key makes repeats of a line one record.
func (l *Line) Key() string {
	says := l.Text
	if denial := l.Denied(); denial != nil {
		says = denial.key()
	}
	return strings.Join([]string{string(l.Topic), l.Subject.String(), says}, "\x00")
}

// Happened returns the latest time that it tells of, for the clock of saved input.
func (l *Line) Happened() time.Time { return l.Last }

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
	SaysDenied            Topic = "a call was refused"
)
