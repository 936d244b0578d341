package node

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/clusterdns"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

const kubeletSnap = "kubelet-eks"

func dnsRemedy(s *snapshot.Snapshot, h *hosts.Host, choice clusterdns.Choice, right string) check.Remedy {
	var by machine.Bootstrapper
	if controllers.IsEKS(s).Is(true) { // kubeadm and kops run on the same systems
		by = h.Family().Bootstrapper()
	}
	if b, ok := h.Bootstrap().Get(); ok {
		by = b.By
	}
	isSnap, here := strings.Contains(choice.From.Source, kubeletSnap), correctThisNode(s, h, choice, right)
	text := "Set " + choice.Place + " to " + right
	switch where := whereToEdit(h); {
	case h.Specified != nil:
		text = "Remove clusterDNS at " + choice.From.String() + ", so that " + h.Specified.Tool + " works it out, or set it to " +
			right
	case h.Generated:
		text = "Set spec.kubelet.clusterDNS to [" + right + "] in " + where + ". Without it, Karpenter takes the address " +
			"that the Service kube-dns had when it started"
	case choice.Reason == clusterdns.Overridden:
		text = "In " + where + ", set the kubelet's clusterDNS or --cluster-dns to " + right
	case by == machine.BootstrapScript || isSnap:
		text = "In " + where + ", give the bootstrap line the option --dns-cluster-ip " + right
	case by == machine.WindowsScript || h.IsWindows():
		text = "In " + where + ", give Start-EKSBootstrap.ps1 the option -DNSClusterIP " + right
	case by == machine.Bottlerocket:
		text = fmt.Sprintf("Set settings.kubernetes.cluster-dns-ip = %q in %s", right, where)
	case by == machine.Nodeadm:
		text = "Set spec.cluster.cidr in the NodeConfig of " + where + " to the cluster's service range, which holds " + right
	case by == hosts.ByKubeadm:
		text = "Set networking.serviceSubnet in " + where + " to the cluster's service range, which holds " + right
	default:
		return here.Do(
			text +
				", on the nodes and in whatever sets them up. Then restart the kubelet, and recreate the pods: each keeps the address that it started with.",
		)
	}
	version, after := check.Edit(s, text+".", newVersion(s, h, choice, right)...).About(h.Refs()...), relaunch(h)
	if _, isManaged := aws.NodeGroups.Find(s, h.Group); isManaged && len(version.Edits()) > 0 {
		update := s.AWS("eks", "update-nodegroup-version", "--cluster-name", s.Name.Or(""), "--nodegroup-name", h.Group)
		template, newest := shell.New("id="+h.Template.ID+",version="), edit.NewestVersion(s.Cluster, h.Template.ID)
		after[0].Commands = []shell.Command{shell.Format("%s --launch-template %s%s", update, template, newest)}
		after = after.ManualIf(true, "EKS replaces a node group's nodes when it takes a new version")
	}
	steps := slices.Concat(here, version, after)
	if isSnap && here == nil {
		steps.Add(
			check.Do("To mend a node where it stands, run this on it, and recreate its pods:",
				shell.New("sudo", "snap", "set", kubeletSnap, "cluster-dns="+right)),
		)
	}
	return steps
}

// newVersion returns the edits that give a group's launch template a version with the right address, where a substitution in its
// text will do.
func newVersion(s *snapshot.Snapshot, h *hosts.Host, choice clusterdns.Choice, right string) []edit.Edit {
	t := h.Template
	b, hasBootstrap := h.Bootstrap().Get()
	if !h.Next || t == nil || !hasBootstrap || t.UserData.Packed || t.IsConfiguration || !strings.HasPrefix(t.ID, "lt-") ||
		slices.ContainsFunc(templates.Versions(s, t.ID), func(other *aws.LaunchTemplate) bool {
			return other.Version > t.Version
		}) {
		return nil
	}
	version := strconv.FormatInt(t.Version, 10)
	e := edit.Edit{
		Kind:   edit.UserData,
		Target: aws.LaunchTemplates.Ref(t.ID),
		Field:  string(machine.DNSAddress),
		New:    edit.To(right),
		Base:   version,
	}
	switch eks, isEKS := aws.EKS(s); {
	case (choice.Reason == clusterdns.SpeltOut || choice.Reason == clusterdns.Overridden) &&
		slices.Contains(t.UserData.SpeltOnce, choice.Addresses):
		e.Old = edit.To(choice.Addresses)
	case b.By == machine.BootstrapScript && t.UserData.HasBootstrapLine && choice.Reason != clusterdns.Overridden &&
		!b.Settings.Has(machine.DNSAddress):
	case b.By == machine.Nodeadm && choice.Reason == clusterdns.FromRange && isEKS && eks.ServiceRange.IsValid() &&
		slices.Contains(t.UserData.SpeltOnce, b.Settings.Text(machine.ServiceRange)):
		e.Field = string(machine.ServiceRange)
		e.Old = edit.To(b.Settings.Text(machine.ServiceRange))
		e.New = edit.To(eks.ServiceRange.String())
	default:
		return nil
	}
	group, isPlain := aws.ScalingGroups.Find(s, h.Group)
	_, isManaged := aws.NodeGroups.Find(s, h.Group)
	use := edit.Edit{Kind: edit.DefaultVersion, Target: e.Target, Old: edit.To(version), New: edit.To(edit.NewVersion)}
	switch {
	case isManaged || !isPlain || len(group.Templates) != 1:
	case group.Templates[0].Version == "" || group.Templates[0].Version == "$Default":
		return []edit.Edit{e, use}
	case group.Templates[0].Version == version && !group.IsMixed:
		use.Kind = edit.GroupVersion
		use.Target, use.Field = aws.ScalingGroups.Ref(group.ID), t.ID
		return []edit.Edit{e, use}
	}
	return []edit.Edit{e}
}

// correctThisNode returns the step for the machine that kubeseam runs on, where one file or the snap holds the address.
func correctThisNode(s *snapshot.Snapshot, h *hosts.Host, choice clusterdns.Choice, right string) check.Remedy {
	if _, err := netip.ParseAddr(choice.Addresses); err != nil || h.Files == nil || !h.Files.Local || h.IsWindows() {
		return nil
	}
	// The running kubelet does not tell which file gave it the address.
	atRest := *h.Files
	atRest.Served, atRest.Kubelet.Command = nil, h.Files.Kubelet.AtRest
	if atRest.Kubelet.Command == nil && len(h.Files.Kubelet.Command.All("cluster-dns")) == 0 {
		atRest.Kubelet.Command = h.Files.Kubelet.Command
	}
	effective := kubelet.Effective(&atRest, machine.ClusterDNS)
	if value, ok := effective.Get(); !ok || value.Text != choice.Addresses {
		return nil
	}
	const text = "Correct this node, and then recreate its pods, since each keeps the address that it started with:"
	e := edit.Edit{
		Kind:   edit.FileDNS,
		Target: subject.File.Of(effective.From().Source),
		Old:    edit.To(choice.Addresses),
		New:    edit.To(right),
	}
	if strings.Contains(e.Key(), kubeletSnap) { // snapd writes that file anew, and restarts the kubelet
		e.Kind, e.Target = edit.SnapDNS, edit.SnapDNS.TargetType.Of(kubeletSnap)
		return check.Edit(s, text, e)
	}
	return check.Edit(
		s,
		text,
		e,
		edit.Edit{
			Kind:   edit.RestartKubelet,
			Target: edit.RestartKubelet.TargetType.Of("kubelet"),
			Old:    edit.To("running"),
			New:    edit.To("restarted"),
		},
	)
}
