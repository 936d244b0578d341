package node

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var proxyNameMismatch = &check.Check{
	Name:       "kube-proxy-name-mismatch",
	Title:      "kube-proxy goes by another name than its Node",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{nodename.Needs, kube.DaemonSets},
	Hops:       hop.Proxy,
	AffectedBy: []edit.Kind{edit.ProxyName},
	Lines: check.Explains(`Failed to retrieve node info: nodes "ip-10-0-1-5" not found`, `Failed to retrieve node (?:info|IP)`).
		Or(`Can't determine this node's IP, assuming 127.0.0.1`, `determine this node's IP`, `invalid nodeIP, initializing kube-proxy with 127`),
	Terraform: nameSettings,
	Run:       checkProxyNames,
}

func checkProxyNames(p *check.Pass) check.Verdict {
	s := p.Snapshot
	verdict := hostsOf(p, kube.Nodes.Unlisted(s)).Judge(p, judgeProxies) // a node that is yet to join has no kube-proxy
	if len(kube.Nodes.Seen(s)) > 0 {
		return verdict
	}
	// Without Nodes a DaemonSet can still show that it passes the right name, or none that a Node can have.
	for _, set := range nodename.ProxySets(s) {
		h := hosts.Unread(s, kube.DaemonSets.Ref(set.Key()))
		proxy := nodename.OfSet(s, h, set)
		switch name, isKnown := proxy.Name.Get(); {
		case isKnown && name.Text == kube.OwnNodeName:
			verdict.Add(check.OK())
		case isKnown && isUnexpanded(name):
			verdict.Add(check.Fail(proxyFault(s, h, proxy, name, fact.Fact[nodename.Name]{})).About(h.Subject))
		default:
			verdict.Add(check.Unknown(kube.Nodes.GapForMore(s)).About(h.Subject))
		}
	}
	return verdict
}

func isUnexpanded(name nodename.Name) bool { return strings.Contains(name.Text, "$(") }

func judgeProxies(s *snapshot.Snapshot, h *hosts.Host) check.Verdict {
	missed, hasMissed := h.Setting(machine.ProxyMissed)
	_, hasFound := h.Setting(machine.ProxyFound)
	if h.Node == nil && !hasMissed && !hasFound && (h.Files == nil || (h.Files.Proxy.Command == nil && !h.Files.Windows)) {
		return check.Skip()
	}
	want := nodename.Kubelet(s, h)
	if h.Node != nil {
		want = fact.Known(nodename.Name{Text: h.Node.Name, Place: "Node"}, h.Node.From)
	}
	proxies := nodename.Proxies(s, h)
	all, gap := proxies.Unpack()
	for _, proxy := range all {
		gap = fact.FirstGap(gap, proxy.Name.Gap())
	}
	// The log of a pod that still runs says what it really does. Any other may be older than the settings.
	// A kube-proxy that runs outside any pod has no settings in the cluster, so its log is all there is.
	if hasMissed && (gap != nil || isRunning(s, h.Files.Pod) || (proxies.IsAbsent() && h.Files.Pod == "")) {
		name := nodename.Name{Text: strings.ToLower(missed.Value), Place: string(machine.ProxyMissed)}
		logged := nodename.Proxy{Name: fact.Known(name, missed.From)}
		if !want.IsKnown() {
			return judgeLogAlone(s, h, logged, name)
		}
		if len(all) > 0 {
			logged.Set = all[0].Set
		}
		all = append(slices.Clone(all), logged)
	}
	if hasMissed || hasFound {
		gap = nil
	}
	for _, proxy := range all {
		name, known := proxy.Name.Get()
		isDisproved := hasFound && isRunning(s, h.Files.Pod) && name.Place == nodename.ProxyHostname
		if !known || isDisproved || name.Text == kube.OwnNodeName {
			continue
		}
		same := fact.Then(want, func(wanted nodename.Name) fact.Fact[bool] { return nodename.Same(s, name, wanted) })
		switch {
		case !want.IsKnown() && !hasFound:
			gap = kube.Nodes.Need("the Node or the kubelet's command line, for a kube-proxy that is tied to neither")
		case !want.IsKnown():
		case !same.IsKnown():
			gap = same.Gap()
		case !same.Is(true):
			return check.Fail(proxyFault(s, h, proxy, name, want))
		}
	}
	if proxies.IsAbsent() && !hasFound {
		return check.Unknown(gap)
	}
	return check.OK().Unless(gap)
}

func isRunning(s *snapshot.Snapshot, pod string) bool {
	_, seen := kube.Pods.Find(s, pod)
	return seen
}

// judgeLogAlone is for a log that is tied to no Node. A name that EC2 gave may be that of a node which is gone, or never joined.
func judgeLogAlone(s *snapshot.Snapshot, h *hosts.Host, logged nodename.Proxy, missed nodename.Name) check.Verdict {
	name := missed.Text
	node := kube.Nodes.Get(s, name)
	if !node.IsAbsent() || nodename.IsPrivateDNSName(name) || strings.HasPrefix(name, "i-") || redact.Suspected(name) {
		return check.Unknown(kube.Nodes.Need("the Node of the kube-proxy whose log shows that it found none named " + name))
	}
	fault := proxyFault(s, h, logged, missed, fact.Fact[nodename.Name]{})
	fault.Examples.Add(fact.ShowsAbsence("Node "+name, "none", node.From()))
	return check.Fail(fault)
}

func proxyFault(
	s *snapshot.Snapshot,
	h *hosts.Host,
	proxy nodename.Proxy,
	name nodename.Name,
	want fact.Fact[nodename.Name],
) check.Fault {
	fault := check.Fault{
		Cause:    "own command line " + h.Cause(),
		Summary:  "kube-proxy does not find its Node, so Services with a Local traffic policy fail on these nodes, and so do their health checks.",
		Examples: fact.EvidenceList{fact.Shows(name.Place, name.String(), proxy.Name.From())},
		Why:      "kube-proxy is given a name that the kubelet does not use. It never asks AWS, and goes on with 127.0.0.1 as its address.",
	}
	if name.Place == string(machine.ProxyMissed) {
		fault.Examples.Add(h.LogDate(machine.ProxyLogDate))
	}
	wanted, isWanted := want.Get()
	if isWanted {
		fault.Examples.Show(wanted.Place, wanted.String(), want.From())
	}
	switch {
	case isUnexpanded(name) && proxy.InConfig:
		fault.Why = "The kubelet expands $(NAME) only in a container's command and arguments. In kube-proxy's configuration it stays as it is."
	case isUnexpanded(name):
		fault.Why = "The kubelet expands $(NAME) only if the container has a variable of that name, and this one has none."
	case name.Place == nodename.ProxyHostname:
		fault.Why = "Without --hostname-override kube-proxy takes the host name, while the kubelet goes by another."
	}
	if metadata, ok := h.Setting(machine.MetadataHostname); ok && strings.EqualFold(metadata.Value, name.Text) {
		fault.Examples.Show(string(machine.MetadataHostname), metadata.Value, metadata.From)
	}
	differsInDomain := nodename.IsPrivateDNSName(wanted.Text) && hosts.Label(name.Text) == hosts.Label(wanted.Text)
	if domain, ok := foreignDomain(s); differsInDomain && ok {
		fault.Evidence = fact.EvidenceList{domain}
		fault.Why += " Host names and instance metadata take their domain from the DHCP option set, and private DNS names do not."
	}
	switch {
	case proxy.Set != nil:
		fault.Cause, fault.Remedy = "daemonset "+proxy.Set.Key(), passNodeName(s, proxy.Set)
	case h.IsWindows():
		fault.Summary = "kube-proxy does not find its Node, so on these Windows nodes Services with several pods or a Local traffic policy fail."
		fault.Remedy = check.Do(`Give kube-proxy the Node's name in the user data: ask EC2 for the instance's PrivateDnsName, and pass it to Start-EKSBootstrap.ps1 with -KubeProxyExtraArgs "--hostname-override=$name".`).
			Do("On a node that runs, correct that flag in the command line of the service kube-proxy, and restart it.")
	default:
		fault.Remedy = check.Do(
			"Start kube-proxy with --hostname-override set to its Node's name. In a pod, take that from a variable with the fieldRef spec.nodeName.",
		)
	}
	return fault
}

func passNodeName(s *snapshot.Snapshot, set *kube.Workload) check.Remedy {
	i := slices.IndexFunc(set.Containers, func(c kube.Container) bool { return c.Proxy != nil })
	container := set.Containers[i]
	if container.Proxy.Tail == "" || set.Proposed {
		return check.Do(
			"In DaemonSet " + set.Key() +
				", give kube-proxy --hostname-override=$(NODE_NAME), and the container that variable from the fieldRef spec.nodeName.",
		)
	}
	return check.Edit(s, "Pass each pod its Node's name. This restarts kube-proxy on every node:", edit.Edit{
		Kind:   edit.ProxyName,
		Target: kube.DaemonSets.Ref(set.Key()),
		Field:  container.Name,
		New:    edit.To(edit.NameFlag),
		Base:   fmt.Sprint(i, "/", container.Proxy.Tail),
	})
}
