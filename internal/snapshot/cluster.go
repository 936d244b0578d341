package snapshot

import (
	"slices"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Cluster says which cluster a snapshot is of.
type Cluster struct {
	Name fact.Fact[string]
	VPC  fact.Fact[string]
	// Region is "" where nothing names it.
	Region string
	Access Access
	// AutoMode is set if EKS Auto Mode is seen to run nodes, which EC2 lists only when it is asked to.
	AutoMode bool
	// Gone is set if a plan deletes it.
	Gone bool
}

// AWS returns an AWS CLI command for the cluster's region and profile.
func (c Cluster) AWS(words ...string) shell.Command {
	return shell.New(slices.Concat([]string{"aws"}, words, c.AWSFlags())...)
}

// AWSFlags returns the flags that choose the region and the profile.
func (c Cluster) AWSFlags() []string {
	return slices.Concat(flag("--region", c.Region), flag("--profile", c.Access.Profile))
}

// Kubectl returns a kubectl command for the cluster, in a namespace unless that is "".
func (c Cluster) Kubectl(namespace string, words ...string) shell.Command {
	access := slices.Concat(flag("--kubeconfig", c.Access.Kubeconfig), flag("--context", c.Access.Context))
	return shell.New(slices.Concat([]string{"kubectl"}, flag("-n", namespace), words, access)...)
}

// Why returns the command that follows a subject in the cluster.
func (c Cluster) Why(ref subject.Ref) shell.Command {
	return shell.New(slices.Concat([]string{"kubeseam", "why", ref.String()}, flag("--kubeconfig", c.Access.Kubeconfig),
		flag("--context", c.Access.Context), flag("--profile", c.Access.Profile))...)
}

// Hint returns what supplies a gap: advice, or one line of commands that runs as it is.
// Keys are those of further records that are wanted of the gap's kind.
func (c Cluster) Hint(gap *fact.Gap, keys ...string) string {
	var command string
	if kind := KindNamed(gap.Kind); kind != nil {
		command = kind.Spec().Save(c, append(slices.Clip(keys), gap.Key))
	} else if len(gap.Kubectl) > 0 {
		command = c.Kubectl("", gap.Kubectl...).Into(gap.SaveAs).String()
	}
	return strings.TrimSpace(gap.Get + " " + command)
}

// Access holds the choices that led a live read to the cluster. Printed
// commands repeat them, so that a pasted remedy reaches the same cluster.
type Access struct{ Kubeconfig, Context, Profile string }

// Options are what a snapshot is told besides its reads.
type Options struct {
	// Name is the cluster's name where the caller knows it.
	Name string
	// Now is the time of a live read. Saved input has its own.
	Now time.Time
	// Access is how the live read reached the cluster.
	Access Access
	// UpgradeTo is the version that the user has asked about, as it was typed, or nil.
	UpgradeTo *string
}

// A Change is a cluster before and after what was proposed for it.
// Before is nil if nothing was proposed.
type Change struct {
	Before, After *Snapshot
	// Member is nil unless the cluster was read as one of a fleet.
	Member *Member
	// Stages builds, in order, each stage of an upgrade before the last, which is After.
	Stages []func() *Snapshot
	// Proposed is the cluster with its plans and manifests, if an upgrade that they do not make is laid over that.
	Proposed *Snapshot
	// Refusal says why the upgrade that was asked for is none.
	Refusal error
	// OtherManifests are the same cluster with other manifests of objects that the input defines more than once. Each may be
	// applied.
	OtherManifests []func() Change
	// ConflictingLists are the same cluster with only some of the saved lists that contradict each other. Any of them may be the
	// present.
	ConflictingLists []Copy
}

// A Copy is a cluster as some of its saved copies show it.
type Copy struct {
	Build func() Change
	// Gap is for a finding that the copies do not agree on.
	Gap *fact.Gap
}

func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}
