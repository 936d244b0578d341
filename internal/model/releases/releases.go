// Package releases finds the versions of Kubernetes' own components, and
// applies the project's version skew policy to them.
package releases

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// The programs that a Component can be.
const (
	APIServer = "kube-apiserver"
	Kubelet   = "kubelet"
	KubeProxy = "kube-proxy"
)

// A Component is one place where a program runs.
type Component struct {
	Program string
	// Subject is the Node or DaemonSet that decides its version, as findings name it.
	Subject subject.Ref
	// Node is "" unless it is tied to one.
	Node string
	// IsNext is set for the kubelet of a group's next node.
	IsNext  bool
	Version string
	Minor   int
	From    fact.Origin
	// Gap is set if Version names no release.
	Gap *fact.Gap
}

func component(program string, ref subject.Ref, node, version string, from fact.Origin) Component {
	c := Component{Program: program, Subject: ref, Node: node, Version: version, From: from}
	var known bool
	c.Minor, known = controllers.ParseVersion(version).Minor()
	if known {
		return c
	}
	c.Gap = fact.Need("the version of "+program+", which its image's tag does not give", "put the version in the image's tag")
	if program == Kubelet {
		c.Gap = kube.Nodes.Need("the kubelet's version in the Node's status")
	}
	return c
}

// running returns the program's containers in kube-system. Elsewhere they serve hosted clusters, not this one.
func running(s *snapshot.Snapshot, program string) (found []Component) {
	for _, pod := range kube.Pods.SeenIn(s, "kube-system") {
		for _, container := range pod.Containers {
			if container.Program() == program && pod.Node != "" && !pod.Finished && !pod.Deleting {
				found = append(found, component(program, kube.Nodes.Ref(pod.Node), pod.Node, container.Tag(), pod.From))
			}
		}
	}
	return found
}

// APIServers returns every report of an API server's version. They differ during an upgrade.
var APIServers = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[[]Component] {
	var servers []Component
	for _, server := range controllers.StatedVersions(s) {
		servers = append(servers, component(APIServer, subject.Ref{}, "", server.Version, server.From))
	}
	if _, isUpgraded := kube.UpgradeOf(s); !isUpgraded {
		servers = append(servers, running(s, APIServer)...)
	}
	servers = slices.DeleteFunc(servers, func(c Component) bool { return c.Gap != nil })
	if len(servers) == 0 {
		servers = specified(s)
	}
	if len(servers) == 0 {
		return fact.Unknown[[]Component](
			cmp.Or(kube.ServerVersions.GapForMore(s), kube.ServerVersions.Need("the API server's version")))
	}
	return fact.Known(servers, servers[0].From)
})

// specified lets a kops spec stand in for the API servers, unless a control-plane node shows that it is not rolled out.
func specified(s *snapshot.Snapshot) []Component {
	spec, ok := iac.Kops(s)
	if !ok {
		return nil
	}
	server := component(APIServer, subject.Ref{}, "", spec.Version, spec.From)
	differs := func(node *kube.Node) bool {
		minor, _ := controllers.ParseVersion(node.KubeletVersion).Minor()
		return node.IsControlPlane() && minor != server.Minor
	}
	if server.Gap != nil || kube.Nodes.Any(s, differs) {
		return nil
	}
	return []Component{server}
}

// KubeletAtLeast returns what shows that a host's kubelet has at least the minor version. It is absent if it is older.
func KubeletAtLeast(s *snapshot.Snapshot, h *hosts.Host, minor int) fact.Fact[fact.Evidence] {
	own := h.KubeletMinor()
	switch version, ok := own.Get(); {
	case ok && version >= minor:
		return fact.Known(fact.Shows("kubelet version", fmt.Sprintf("1.%d", version), own.From()), own.From())
	case ok:
		return fact.Absent[fact.Evidence](own.From())
	}
	// The skew policy bounds a version that was not read.
	for _, server := range APIServers(s).Or(nil) {
		switch {
		case server.Minor < minor:
			return fact.Absent[fact.Evidence](server.From)
		case server.Minor-compat.MostBehind(minor-1) >= minor:
			return fact.Known(fact.Shows("API server, which supports no kubelet that is old enough", server.Version, server.From),
				server.From)
		}
	}
	return fact.Unknown[fact.Evidence](own.Gap())
}

// Clients returns the kubelets and kube-proxies. A DaemonSet stands for those of its pods that have its version.
// The kubeProxyVersion in a Node's status is not used: the kubelet fills it with its own.
var Clients = snapshot.Derive(func(s *snapshot.Snapshot) (clients []Component) {
	for _, node := range kube.Nodes.Seen(s) {
		if !node.Deleting {
			clients = append(clients, kubeletOf(s, node))
		}
	}
	clients = append(clients, nextKubelets(s, clients)...)
	// A Node's own report is newer than any log, so a log counts only for a machine that has none.
	for _, h := range hosts.All(s) {
		if logged, ok := h.Setting(machine.KubeletVersion); ok && h.Node == nil && !h.IsControlPlane() {
			clients = append(clients, upgraded(s, component(Kubelet, h.Subject, "", logged.Value, logged.From)))
		}
	}
	rolledOut := map[string]bool{}
	for _, set := range kube.DaemonSets.SeenIn(s, "kube-system") {
		for _, container := range set.Containers {
			// One that selects no node is what a kube-proxy replacement often leaves behind.
			if container.Program() == KubeProxy && !set.Idle {
				rolledOut[container.Tag()] = true
				clients = append(clients, component(KubeProxy, kube.DaemonSets.Ref(set.Key()), "", container.Tag(), set.From))
			}
		}
	}
	clients = append(clients, slices.DeleteFunc(running(s, KubeProxy), func(c Component) bool { return rolledOut[c.Version] })...)
	if u, ok := kube.UpgradeOf(s); ok && u.Proxy > 0 {
		for i, c := range clients {
			if c.Program == KubeProxy {
				clients[i] = component(KubeProxy, c.Subject, c.Node, compat.Name(u.Proxy), u.From)
			}
		}
	}
	return clients
})

// ControlPlane returns the newest API server.
func ControlPlane(s *snapshot.Snapshot) fact.Fact[Component] {
	return fact.Map(APIServers(s), func(servers []Component) Component {
		return slices.MaxFunc(servers, func(a, b Component) int { return a.Minor - b.Minor })
	})
}

// Evidence shows an API server's version.
func (c Component) Evidence() fact.Evidence {
	return fact.Shows("Kubernetes version", c.Version, c.From)
}

// Unsupported returns an API server that does not support the client. A client
// beside an API server is upgraded with it, so it is held against that one alone.
func Unsupported(client Component, servers []Component) (Component, bool) {
	if own := slices.IndexFunc(servers, func(server Component) bool {
		return server.Node != "" && server.Node == client.Node
	}); own >= 0 {
		servers = servers[own : own+1]
	}
	for _, server := range servers {
		if behind := server.Minor - client.Minor; behind < 0 || behind > compat.MostBehind(client.Minor) {
			return server, true
		}
	}
	return Component{}, false
}
