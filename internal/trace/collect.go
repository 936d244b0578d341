package trace

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Collect returns the commands that save what the line's checks start from.
// Those that take an id are left out: a run on the rest asks for the ones that it needs.
func (q Question) Collect() (commands []string) {
	var resources, replies, others []string
	for _, kind := range check.Needs(q.explaining) {
		reply, isEC2 := strings.CutPrefix(kind.Command, "aws ec2 describe-")
		switch {
		case kind.Resource != "" && kind.Keys == nil:
			resources = append(resources, kind.Resource)
		case kind == snapshot.EKSClusters:
			others = append(others, kind.Command+" > cluster.json")
		case kind.FromKubernetes():
			others = append(others, kind.Command)
		case !kind.FromAWS() || strings.Contains(kind.Command, " --"):
		case isEC2:
			replies = append(replies, reply)
		default:
			others = append(others, kind.Command+" > "+strings.Join(strings.Fields(kind.Command)[1:], "-")+".json")
		}
	}
	slices.Sort(resources)
	commands = append([]string{
		"for r in " + strings.Join(slices.Compact(resources), " ") + "; do kubectl get $r -A -o json > $r.json || rm $r.json; done",
		"for r in " + strings.Join(replies, " ") + "; do aws ec2 describe-$r > $r.json; done",
	}, others...)
	return commands
}
