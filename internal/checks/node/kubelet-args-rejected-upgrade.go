package node

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// keepsFlag reports whether a host's kubelet still gets one of its flags once an upgrade has moved it. A machine that is replaced
// keeps none: what its image wrote is written anew, and the user's own are judged on its group.
func keepsFlag(h *hosts.Host, flag machine.Flag) fact.Fact[bool] {
	if h.Next || h.Upgraded().IsAbsent() {
		return fact.Of(true)
	}
	return fact.Then(h.Upgraded(), func(k kube.Kubelet) fact.Fact[bool] {
		if !k.InPlace || flag.Name != compat.FlagThatKubeadmDrops || !hasOwnCommand(h) {
			return fact.Of(k.InPlace)
		}
		// A list of processes does not tell which file a flag came from.
		atRest := h.Files.Kubelet.AtRest
		if atRest == nil {
			return fact.Unknown[bool](machine.Machines.Need("the file that gives the kubelet --" + flag.Name))
		}
		return fact.Of(slices.ContainsFunc(atRest.All(flag.Name), func(own machine.Setting) bool {
			return !strings.HasSuffix(own.From.Source, "kubeadm-flags.env")
		}))
	})
}

// unreadFlags returns the gap of a running kubelet's flags if an upgrade starts it again, with a version that has lost some.
func unreadFlags(h *hosts.Host, gap *fact.Gap) *fact.Gap {
	if k, ok := h.Upgraded().Get(); ok && k.InPlace && compat.RemovesFlags(h.PresentMinor().Or(0), k.Minor) {
		return gap
	}
	return nil
}

// These match a Node's osImage. The first kind has a systemd that is too old for cgroup v2.
var (
	onlyCgroupV1 = regexp.MustCompile(
		`^(?:Amazon Linux 2|(?:CentOS Linux|Red Hat Enterprise Linux Server|Oracle Linux Server) 7\b.*)$`,
	)
	usuallyCgroupV1 = regexp.MustCompile(
		`^(?:Ubuntu (?:1\d|20)\.|Debian GNU/Linux (?:9|10)\b|(?:Red Hat Enterprise|Rocky|Oracle|CentOS) (?:Linux |Stream )(?:Server )?8\b|AlmaLinux 8\b)`,
	)
)

// judgeCgroups is for a machine that keeps its system while an upgrade gives it a kubelet that refuses cgroup v1.
// The images that EKS and Karpenter pick for such a version have v2.
func judgeCgroups(s *snapshot.Snapshot, h *hosts.Host) check.Verdict {
	u, _ := kube.UpgradeOf(s)
	k, hasMoved := h.Upgraded().Get()
	if !hasMoved || h.Next || h.IsWindows() || u.Installer == kube.ByEKS || k.Minor < compat.CgroupV1RefusedIn ||
		h.PresentMinor().Or(0) >= compat.CgroupV1RefusedIn {
		return check.Skip()
	}
	fault := check.Fault{Cause: "cgroup v1"}
	logged, isLogged := h.Setting(machine.CgroupVersion)
	switch {
	case isLogged && logged.Value == "1":
		fault.Examples.Show("cgroup version of "+h.Label(), "1", logged.From)
	case isLogged || h.Node == nil:
		return check.Skip()
	case usuallyCgroupV1.MatchString(h.Node.OSImage):
		fault.Severity = check.Warning
		fault.Examples.Show("system of "+h.Label(), h.Node.OSImage+", which has cgroup v1 by default", h.Node.From)
	case onlyCgroupV1.MatchString(h.Node.OSImage):
		fault.Examples.Show("system of "+h.Label(), h.Node.OSImage+", which has only cgroup v1", h.Node.From)
	default:
		return check.Skip()
	}
	if allowed := allowsCgroupV1(s, h); !allowed.Is(false) {
		return check.OK().Unless(allowed.Gap())
	}
	fault.Summary = "The kubelet does not start on cgroup v1, so these nodes do not come back from the upgrade."
	fault.Evidence.Show("kubelet version", compat.Name(k.Minor), h.Upgraded().From())
	fault.Why = "From " + compat.Name(compat.CgroupV1RefusedIn) + " failCgroupV1 is true by default. " +
		"On a node, stat -fc %T /sys/fs/cgroup prints cgroup2fs where v2 is in use."
	fault.Remedy = check.Do(
		"Move the nodes to a system with cgroup v2 before the upgrade. To put that off, set failCgroupV1: false " +
			"in the kubelet's configuration, which for kubeadm is the ConfigMap " + kube.KubeletConfigMap + ".",
	)
	if u.Installer == kube.ByKops {
		fault.Remedy = check.Do("Give their instance groups an image with cgroup v2, and roll them, before the upgrade.")
	}
	return check.Fail(fault)
}

// allowsCgroupV1 does not ask the running kubelet, whose default is still false. kubeadm writes the file anew from its ConfigMap.
func allowsCgroupV1(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[bool] {
	if h.Node != nil {
		if gap := h.Node.Runtime.Fact(h.Node.From).Gap(); gap != nil { // the snapshot did not keep the setting either
			return fact.Unknown[bool](gap)
		}
	}
	if hasOwnCommand(h) {
		if flag, ok := kubelet.FromFlags(h.Files.Kubelet.Command, machine.FailCgroupV1).Get(); ok {
			return fact.Of(flag.Text == "false")
		}
	}
	if shared, ok := kube.ConfigMaps.Find(s, kube.KubeletConfigMap); ok && shared.KubeletConfig != nil {
		return fact.Of(shared.KubeletConfig.Text(machine.FailCgroupV1) == "false")
	}
	if u, _ := kube.UpgradeOf(s); u.Installer == kube.ByKops {
		return fact.Of(false) // its spec has no such field
	}
	if gap := kube.ConfigMaps.Get(s, kube.KubeletConfigMap).Gap(); gap != nil || !hasOwnCommand(h) {
		return fact.Unknown[bool](fact.FirstGap(gap, machine.Machines.Need("the kubelet's configuration file")))
	}
	return fact.Map(kubelet.FromFiles(h.Files, h.Files.Kubelet.Command, machine.FailCgroupV1), func(v kubelet.Value) bool {
		return v.Text == "false"
	})
}
