package node

import (
	"cmp"
	_ "embed"
	"slices"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/signin"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed windows-node-unprepared.md
var windowsUnpreparedPage string

var windowsUnprepared = &check.Check{
	Name:     "windows-node-unprepared",
	Topic:    topic,
	Title:    "A Windows node's role may not run kube-proxy, or its pods get no addresses",
	Severity: check.Error,
	Needs:    signInNeeds,
	Lines: []check.Line{
		check.Explains(`failed to parse Kubernetes args: pod does not have label vpc.amazonaws.com/PrivateIPv4Address`, `vpc.amazonaws.com/PrivateIPv4Address`),
	},
	Page: windowsUnpreparedPage,
	Run:  checkWindows,
}

func checkWindows(p *check.Pass) {
	s := p.Snapshot
	eks := controllers.IsEKS(s)
	if eks.Is(false) {
		return
	}
	var subjects []string
	for _, h := range allHosts(p) {
		switch {
		case h.IsWindows():
			subjects = append(subjects, h.Subject)
			judgeWindowsRole(p, h)
		// Only an AMI or user data tells what a group without nodes will run.
		case h.Next && !h.UserData.IsKnown() && !h.Image.IsKnown():
			p.Unknown(h.UserData.Gap(), h.Subject)
		}
	}
	if len(subjects) > 0 && !p.Lacks(subjects, eks.Gap()) {
		judgeAddressManagement(p, subjects)
	}
}

func judgeWindowsRole(p *check.Pass, h *hosts.Host) {
	found := signin.OfHost(p.Snapshot, h)
	m, ok := found.Get()
	switch {
	case p.Lacks(about(h), found.Gap()), !ok, m.Flaw != signin.NoFlaw, !m.MakesNode(): // node-role-unmapped speaks of those
	case m.ServesWindows():
		p.OK()
	default:
		role := signin.PrincipalOf(p.Snapshot, h.Role.Value())
		p.Fail(check.Fault{
			Cause: role.Name, Subjects: about(h),
			Summary:  "Pods on these Windows nodes reach no Service, and so no DNS: kube-proxy may not read the Services.",
			Evidence: append([]fact.Evidence{fact.Shows("node role", role.ARN(), h.Role.From())}, m.Steps...),
			Why:      "On Windows kube-proxy signs in as the node. It needs the group " + signin.WindowsProxyGroup + ", which an access entry of type EC2_WINDOWS brings.",
			Remedy:   mapAsNode(p, h, m),
		})
	}
}

// mayHaveOldController reports whether the cluster is known to be from the time when that Deployment was usual.
func mayHaveOldController(s *snapshot.Snapshot) bool {
	eks, _ := aws.EKS(s)
	return eks != nil && !controllers.ParseVersion(eks.Version).AtLeast(1, 23)
}

func judgeAddressManagement(p *check.Pass, subjects []string) {
	s := p.Snapshot
	// Before EKS ran this controller itself, it was a Deployment that needed no switch.
	isOldController := func(d *kube.Workload) bool { return d.Name == "vpc-resource-controller" && !d.Idle }
	settings := kube.ConfigMaps.Of(s).Get(kube.VPCCNIMap)
	if p.Lacks(subjects, settings.Gap()) {
		return
	}
	shown := fact.Lacks("ConfigMap "+kube.VPCCNIMap+", for enable-windows-ipam", "none", settings.From())
	command := p.Kubectl("kube-system", "create", "configmap", "amazon-vpc-cni", "--from-literal", "enable-windows-ipam=true")
	on := false
	if found, ok := settings.Get(); ok {
		on, _ = strconv.ParseBool(found.WindowsIPAM)
		shown = fact.Shows("enable-windows-ipam in "+found.Key(), cmp.Or(found.WindowsIPAM, "not set"), found.From)
		command = p.Kubectl("kube-system", "patch", "configmap", "amazon-vpc-cni", "-p", `{"data":{"enable-windows-ipam":"true"}}`)
	}
	if on || slices.ContainsFunc(kube.Deployments.Of(s).SeenIn("kube-system"), isOldController) {
		p.OK()
		return
	}
	if mayHaveOldController(s) && p.Lacks(subjects, kube.Deployments.Of(s).In("kube-system").Gap()) {
		return
	}
	p.Fail(check.Fault{
		Cause: "address management", Subjects: subjects, Evidence: []fact.Evidence{shown},
		Summary: "Pods on Windows nodes get no address, and never start.",
		Why:     "Their addresses come from a controller in EKS's control plane, which does nothing until it is switched on.",
		Remedy: []check.Step{
			check.Do("Switch it on, and recreate the pods that wait:", command),
			check.Do("If the VPC CNI is an add-on or a Helm release, set enableWindowsIpam there too, or its next update undoes this."),
		},
	})
}
