package mounts

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Clients returns as whom a Node mounts, or with "" each that a node may mount as. Under the option iam that is the driver's
// node plugin, and never the pod.
func (m Mount) Clients(s *snapshot.Snapshot, node string) []*access.Actor {
	switch {
	case !m.UsesIAM:
		return []*access.Actor{access.Anonymous}
	case m.NamesCredentials:
		return unknownClient(fact.Need("whose credentials the mount options of "+m.Source.String()+" name", "try the mount"))
	}
	return pluginOn(s, node)
}

func unknownClient(gap *fact.Gap) []*access.Actor { return []*access.Actor{{Gap: gap}} }

var pluginOn = snapshot.DeriveBy(func(s *snapshot.Snapshot, node string) []*access.Actor {
	pods := controllers.PodsOf(s, kube.EFSDriver)
	if node != "" {
		pods = controllers.PodsOn(s, node)
	}
	var plugins []access.Pod
	for _, pod := range pods {
		if pod.IsOfDaemonSet() && kube.Running(pod.Containers, kube.EFSDriver) != nil {
			plugins = append(plugins, access.Present(pod).Running(kube.EFSDriver))
		}
	}
	if len(plugins) == 0 {
		return unknownClient(kube.Pods.Need("the pod of the EFS driver's node plugin, as whose role the option iam mounts"))
	}
	return access.OfPods(s, plugins...)
})

// Policies returns the ARNs of the roles as which file systems are mounted.
func Policies(s *snapshot.Snapshot) []string {
	use, ok := xslices.Find(Uses(s), func(u *Use) bool { return u.Mount.Or(Mount{}).UsesIAM })
	if !ok {
		return nil
	}
	return access.Asked(pluginOn(s, ""), use.Mount.Or(Mount{}).Request().Call(s))
}
