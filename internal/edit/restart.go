package edit

import (
	"time"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Restart replaces the pods of a DaemonSet.
var Restart = define(spec{
	ID: "restart", Noun: "pods' annotation", Targets: targets{kube.DaemonSets}, Rights: getAndUpdate, IsNudge: true,
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		return c.Kubectl(e.Target.Namespace, "rollout", "restart", "daemonset", e.Target.Name)
	},
	Apply: changesNoRecord,
	Risk:  always("it restarts kube-proxy on every node"),
	Renew: func(_ Edit, _ Value, now time.Time) Value { return To(now.Format(time.RFC3339Nano)) },
	Get:   func(o *Object, _ Edit) Value { return restartedAt.get(o) },
	Set:   func(o *Object, _ Edit, to Value) error { return restartedAt.set(o, to) },
})

// RestartKey is the annotation by which kubectl restarts pods too.
const RestartKey = "kubectl.kubernetes.io/restartedAt"

var restartedAt = textPath{"spec", "template", "metadata", "annotations", RestartKey}

// RollOut returns the Restart of the DaemonSet with the key.
func RollOut(key string) Edit {
	return Edit{Kind: Restart, Target: kube.DaemonSets.Ref(key), Field: RestartKey, New: To("now")}
}
