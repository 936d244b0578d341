package node

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed kube-proxy-name-mismatch.md
var proxyNameMismatchPage string

var proxyNameMismatch = &check.Check{
	Name:     "kube-proxy-name-mismatch",
	Topic:    topic,
	Title:    "kube-proxy goes by another name than its Node",
	Severity: check.Error,
	Needs:    needs(kube.DaemonSets, aws.VPCs, aws.DHCPOptions),
	Lines: []check.Line{
		check.Explains(`Failed to retrieve node info: nodes "ip-10-0-1-5" not found`, `Failed to retrieve node (?:info|IP)`),
		check.Explains(`Can't determine this node's IP, assuming 127.0.0.1`, `determine this node's IP`, `invalid nodeIP, initializing kube-proxy with 127`),
	},
	Terraform: nameSettings,
	Page:      proxyNameMismatchPage,
	Run:       checkProxyNames,
}

func checkProxyNames(p *check.Pass) {
	s := p.Snapshot
	for _, h := range allHosts(p) {
		_, missed := h.Setting(machine.ProxyMissed)
		_, found := h.Setting(machine.ProxyFound)
		if h.Node != nil || missed || found || (h.Files != nil && (h.Files.Proxy.Command != nil || h.Files.Windows)) {
			judgeProxies(p, h)
		}
	}
	if len(kube.Nodes.Of(s).Seen()) > 0 {
		return
	}
	// Without Nodes a DaemonSet can still show that it passes the right name, or none that a Node can have.
	for _, set := range nodename.ProxySets(s) {
		h := hosts.Unread(s, "daemonset/"+set.Key())
		switch proxy := nodename.OfSet(s, h, set); {
		case proxy.Name.Value().Text == kube.OwnNodeName:
			p.OK()
		case isUnexpanded(proxy):
			p.Fail(proxyFault(p, h, proxy, fact.Fact[nodename.Name]{}))
		default:
			p.Unknown(kube.Nodes.Of(s).Gap(), h.Subject)
		}
	}
}

func isUnexpanded(proxy nodename.Proxy) bool { return strings.Contains(proxy.Name.Value().Text, "$(") }

func judgeProxies(p *check.Pass, h *hosts.Host) {
	s := p.Snapshot
	want := nodename.Kubelet(s, h)
	if h.Node != nil {
		want = fact.Known(nodename.Name{Text: h.Node.Name, Place: "Node"}, h.Node.From)
	}
	proxies := nodename.Proxies(s, h)
	all, gap := proxies.Value(), proxies.Gap()
	for _, proxy := range all {
		gap = fact.FirstGap(gap, proxy.Name.Gap())
	}
	// The log of a pod that still runs says what it really does. Any other may be older than the settings.
	missed, hasMissed := h.Setting(machine.ProxyMissed)
	_, hasFound := h.Setting(machine.ProxyFound)
	// A kube-proxy that runs outside any pod has no settings in the cluster, so its log is all there is.
	if hasMissed && (gap != nil || isRunning(s, h.Files.Pod) || (proxies.IsAbsent() && h.Files.Pod == "")) {
		logged := nodename.Proxy{Name: fact.Known(nodename.Name{Text: strings.ToLower(missed.Value), Place: string(machine.ProxyMissed)}, missed.From)}
		if !want.IsKnown() {
			judgeLogAlone(p, h, logged)
			return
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
		same := nodename.Same(s, name, want.Value())
		switch {
		case !want.IsKnown() && !hasFound:
			gap = &fact.Gap{Needs: "the Node or the kubelet's command line, for a kube-proxy that is tied to neither", Kind: kube.Nodes.Name()}
		case !want.IsKnown():
		case !same.IsKnown():
			gap = same.Gap()
		case !same.Is(true):
			p.Fail(proxyFault(p, h, proxy, want))
			return
		}
	}
	if !p.Lacks(about(h), gap) && (!proxies.IsAbsent() || hasFound) {
		p.OK()
	}
}

func isRunning(s *snapshot.Snapshot, pod string) bool {
	_, seen := kube.Pods.Of(s).Find(pod)
	return seen
}

// judgeLogAlone is for a log that is tied to no Node. A name that EC2 gave may be that of a node which is gone, or never joined.
func judgeLogAlone(p *check.Pass, h *hosts.Host, logged nodename.Proxy) {
	name := logged.Name.Value().Text
	node := kube.Nodes.Of(p.Snapshot).Get(name)
	if !node.IsAbsent() || nodename.IsPrivateDNSName(name) || strings.HasPrefix(name, "i-") || redact.Suspected(name) {
		p.Unknown(&fact.Gap{Needs: "the Node of the kube-proxy whose log shows that it found none named " + name, Kind: kube.Nodes.Name()}, h.Subject)
		return
	}
	fault := proxyFault(p, h, logged, fact.Fact[nodename.Name]{})
	fault.Examples = append(fault.Examples, fact.Lacks("Node "+name, "none", node.From()))
	p.Fail(fault)
}

func proxyFault(p *check.Pass, h *hosts.Host, proxy nodename.Proxy, want fact.Fact[nodename.Name]) check.Fault {
	name := proxy.Name.Value()
	fault := check.Fault{
		Cause: "own command line " + h.Cause(), Subjects: about(h),
		Summary:  "kube-proxy does not find its Node, so Services with a Local traffic policy fail on these nodes, and so do their health checks.",
		Examples: []fact.Evidence{fact.Shows(name.Place, name.String(), proxy.Name.From())},
		Why:      "kube-proxy is given a name that the kubelet does not use. It never asks AWS, and goes on with 127.0.0.1 as its address.",
	}
	if want.IsKnown() {
		fault.Examples = append(fault.Examples, fact.Shows(want.Value().Place, want.Value().String(), want.From()))
	}
	switch {
	case isUnexpanded(proxy) && proxy.InConfig:
		fault.Why = "The kubelet expands $(NAME) only in a container's command and arguments. In kube-proxy's configuration it stays as it is."
	case isUnexpanded(proxy):
		fault.Why = "The kubelet expands $(NAME) only if the container has a variable of that name, and this one has none."
	case name.Place == nodename.ProxyHostname:
		fault.Why = "Without --hostname-override kube-proxy takes the host name, while the kubelet goes by another."
	}
	if metadata, ok := h.Setting(machine.MetadataHostname); ok && strings.EqualFold(metadata.Value, name.Text) {
		fault.Examples = append(fault.Examples, fact.Shows(string(machine.MetadataHostname), metadata.Value, metadata.From))
	}
	differsInDomain := nodename.IsPrivateDNSName(want.Value().Text) && hosts.Label(name.Text) == hosts.Label(want.Value().Text)
	if domain := nodename.DHCPDomain(p.Snapshot); differsInDomain && domain.IsKnown() && !domain.Value().IsEC2s {
		fault.Evidence = []fact.Evidence{domain.Value().Evidence(domain.From())}
		fault.Why += " Host names and instance metadata take their domain from the DHCP option set, and private DNS names do not."
	}
	switch {
	case proxy.Set != nil:
		fault.Cause, fault.Remedy = "daemonset "+proxy.Set.Key(), passNodeName(p, proxy.Set)
	case h.IsWindows():
		fault.Summary = "kube-proxy does not find its Node, so on these Windows nodes Services with several pods or a Local traffic policy fail."
		fault.Remedy = []check.Step{
			check.Do(`Give kube-proxy the Node's name in the user data: ask EC2 for the instance's PrivateDnsName, and pass it to Start-EKSBootstrap.ps1 with -KubeProxyExtraArgs "--hostname-override=$name".`),
			check.Do("On a node that runs, correct that flag in the command line of the service kube-proxy, and restart it."),
		}
	default:
		fault.Remedy = []check.Step{check.Do("Start kube-proxy with --hostname-override set to its Node's name. In a pod, take that from a variable with the fieldRef spec.nodeName.")}
	}
	return fault
}

func passNodeName(p *check.Pass, set *kube.Workload) []check.Step {
	i := slices.IndexFunc(set.Containers, func(c kube.Container) bool { return c.Proxy != nil })
	container := set.Containers[i]
	if container.Proxy.Tail == "" || set.Proposed {
		return []check.Step{check.Do("In DaemonSet " + set.Key() + ", give kube-proxy --hostname-override=$(NODE_NAME), and the container that variable from the fieldRef spec.nodeName.")}
	}
	return []check.Step{p.Edit("Pass each pod its Node's name. This restarts kube-proxy on every node:", edit.Edit{
		Kind: edit.ProxyName, Target: "daemonset/" + set.Key(), Field: container.Name, New: edit.To(edit.NameFlag), Base: fmt.Sprint(i, "/", container.Proxy.Tail),
	})}
}
