package nodename

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Proxy is one way in which kube-proxy is started on a host.
type Proxy struct {
	// Name has the text snapshot.OwnNodeName if the kubelet fills in the Node's.
	Name fact.Fact[Name]
	// Set is the DaemonSet that starts it, or nil. InConfig is set if the name stands in its configuration.
	Set      *kube.Workload
	InConfig bool
}

// ProxyHostname is the Place of a name that kube-proxy takes from the operating system.
const ProxyHostname = "host name, which kube-proxy takes"

type podProxy struct {
	*kube.PodProxy
	set *kube.Workload
}

func proxyIn(containers []kube.Container) *kube.PodProxy {
	if c, ok := xslices.Find(containers, func(c kube.Container) bool { return c.Proxy != nil }); ok {
		return c.Proxy
	}
	return nil
}

// Outside kube-system a kube-proxy serves a hosted cluster, not this one.
const system = "kube-system"

// ProxyPods returns the pods of kube-proxy by their Node's name.
var ProxyPods = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]*kube.Pod {
	return xslices.GroupByEach(kube.Pods.SeenIn(s, system), func(pod *kube.Pod) []string {
		if proxyIn(pod.Containers) == nil || pod.Finished || pod.Deleting {
			return nil
		}
		return []string{pod.Node}
	})
})

// ProxySets returns the DaemonSets of kube-proxy.
var ProxySets = snapshot.Derive(func(s *snapshot.Snapshot) []*kube.Workload {
	return xslices.Without(kube.DaemonSets.SeenIn(s, system), func(set *kube.Workload) bool {
		return proxyIn(set.Containers) == nil
	})
})

// Proxies returns how kube-proxy runs on a host, and how its DaemonSet will start it next.
// It is absent if the host is shown to have none, as with a replacement.
func Proxies(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[[]Proxy] {
	var inPods []podProxy
	var owner *kube.Workload
	if h.Node != nil {
		for _, set := range ProxySets(s) {
			if placement.RunsOn(set, h.Node) && (!h.IsWindows() || len(set.Placement.Selector) > 0) {
				owner, inPods = set, append(inPods, podProxy{proxyIn(set.Containers), set})
			}
		}
		for _, pod := range ProxyPods(s)[h.Node.Name] {
			inPods = append(inPods, podProxy{proxyIn(pod.Containers), owner})
		}
	}
	var all []Proxy
	if h.Files != nil && h.Files.Proxy.Command != nil {
		if own := fromFiles(s, h); own.Name.IsKnown() || len(inPods) == 0 {
			own.Set = owner // a list of processes shows the pods' too
			all = append(all, own)
		}
	}
	for _, proxy := range inPods {
		all = append(all, OfPod(s, h, proxy.PodProxy, proxy.set))
	}
	switch {
	case len(all) > 0:
		return fact.Of(all)
	case h.IsWindows():
		return fact.Of([]Proxy{{Name: fromWindowsScript(s, h)}})
	case h.Node == nil:
		return fact.Unknown[[]Proxy](kube.Nodes.Need("the Node that a node's files belong to, or kube-proxy's command line"))
	}
	if gap := fact.FirstGap(kube.Pods.In(s, system).Gap(), kube.DaemonSets.In(s, system).Gap()); gap != nil {
		return fact.Unknown[[]Proxy](gap)
	}
	return fact.Absent[[]Proxy](kube.Pods.In(s, system).From())
}

// OfSet is OfPod for a DaemonSet's template.
func OfSet(s *snapshot.Snapshot, h *hosts.Host, set *kube.Workload) Proxy {
	return OfPod(s, h, proxyIn(set.Containers), set)
}

// OfPod returns the name that a pod's kube-proxy takes on a host.
func OfPod(s *snapshot.Snapshot, h *hosts.Host, pod *kube.PodProxy, set *kube.Workload) Proxy {
	proxy := choose(s, h, &pod.Command, func(string) fact.Fact[machine.Settings] {
		configMap, ok := kube.ConfigMaps.Find(s, system+"/"+pod.ConfigMap)
		switch {
		case ok && configMap.ProxyConfigs[pod.ConfigKey] != nil:
			return fact.Known(configMap.ProxyConfigs[pod.ConfigKey], configMap.From)
		case !ok && pod.ConfigMap != "":
			return fact.Unknown[machine.Settings](kube.ConfigMaps.GapForMore(s))
		}
		return fact.Unknown[machine.Settings](configGap)
	})
	proxy.Set = set
	return proxy
}

var configGap = fact.Need("the file that kube-proxy's --config names", "add it to the node's files, or pass --probe")

func fromFiles(s *snapshot.Snapshot, h *hosts.Host) Proxy {
	return choose(s, h, h.Files.Proxy.Command, func(path string) fact.Fact[machine.Settings] {
		if file, ok := kubelet.MainFile(h.Files.Proxy.Configs, path); ok {
			return fact.Known(file.Settings, file.From)
		}
		return fact.Unknown[machine.Settings](configGap)
	})
}

// choose mirrors Options.Complete in cmd/kube-proxy/app: the flag wins even over --config, and the host name comes last.
func choose(
	s *snapshot.Snapshot,
	h *hosts.Host,
	command *machine.CommandLine,
	read func(path string) fact.Fact[machine.Settings],
) Proxy {
	if flag, _ := command.Last("hostname-override"); flag.Value != "" || flag.Computed {
		if flag.Value == kube.OwnNodeName {
			return Proxy{Name: fact.Known(Name{Text: flag.Value}, flag.From)}
		}
		flag.Value = strings.ReplaceAll(flag.Value, kube.OwnNodeName, nodeNameOr(h, kube.OwnNodeName))
		return Proxy{Name: fromSetting(flag, "kube-proxy --hostname-override")}
	}
	if command.Open {
		return Proxy{
			Name: fact.Unknown[Name](
				fact.Need("the flags that a script gives kube-proxy", "pass --probe, or "+machine.HowToRead)),
		}
	}
	if path, given := command.Last("config"); given {
		found := read(path.Value)
		config, ok := found.Get()
		if !ok {
			return Proxy{Name: fact.Unknown[Name](found.Gap())}
		}
		if override := config[machine.NameOverride]; override.Value != "" {
			return Proxy{Name: fromSetting(override, "kube-proxy hostnameOverride"), InConfig: true}
		}
	}
	return Proxy{Name: Hostname(s, h, ProxyHostname)}
}

func nodeNameOr(h *hosts.Host, fallback string) string {
	if h.Node == nil {
		return fallback
	}
	return h.Node.Name
}

// fromWindowsScript predicts only what every release of the script agrees on: some pass local-hostname, and others the private
// DNS name.
func fromWindowsScript(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[Name] {
	gap := fact.Need("the command line of kube-proxy on Windows", "on the node: sc.exe qc kube-proxy 8192 > kube-proxy.txt")
	b, ok := h.Bootstrap().Get()
	if !ok || b.Open || b.ProxyFlags.Open {
		return fact.Unknown[Name](gap)
	}
	if flag, given := b.ProxyFlags.Last("hostname-override"); given {
		return fromSetting(flag, "kube-proxy --hostname-override")
	}
	if hasEC2sDomain(s) {
		found := By(s, h, PrivateDNS, "name that "+string(cmp.Or(b.By, machine.WindowsScript))+" gives kube-proxy", b.From)
		if name, ok := found.Get(); ok && name.Text != "" {
			return found
		}
	}
	return fact.Unknown[Name](gap)
}
