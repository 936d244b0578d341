package node

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/signin"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var windowsUnprepared = &check.Check{
	Name:       "windows-node-unprepared",
	Title:      "A Windows node's role may not run kube-proxy, or its pods get no addresses",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{hosts.Needs, signin.Needs},
	Hops:       hop.SignIn,
	AffectedBy: []edit.Kind{edit.AccessEntry, edit.AuthLine},
	Lines: check.Explains(`failed to parse Kubernetes args: pod does not have label vpc.amazonaws.com/PrivateIPv4Address`,
		`vpc.amazonaws.com/PrivateIPv4Address`),
	Applies: controllers.MayBeEKS,
	Run:     checkWindows,
}

func checkWindows(p *check.Pass) check.Verdict {
	all := allHosts(p)
	verdict := all.Judge(p, judgeWindowsRole)
	var windows subject.Refs
	for _, h := range xslices.Filter(all.All, (*hosts.Host).IsWindows) {
		windows = append(windows, h.Subject)
	}
	if p.Selects(windows...) {
		verdict.Add(judgeAddressManagement(p.Snapshot).Unless(controllers.IsEKS(p.Snapshot).Gap()).About(windows...))
	}
	return verdict
}

func judgeWindowsRole(s *snapshot.Snapshot, h *hosts.Host) check.Verdict {
	if !h.IsWindows() {
		// Only an AMI or user data tells what a group without nodes will run.
		if h.Next && !h.Image.IsKnown() {
			return check.Unknown(h.UserData.Gap())
		}
		return check.Skip()
	}
	found := signin.OfHost(s, h)
	m, isMapped := found.Get()
	own, hasRole := h.Role.Get()
	switch {
	case !isMapped || !hasRole || m.Flaw != signin.NoFlaw || !m.MakesNode(): // node-role-unmapped speaks of those
		return check.Unknown(found.Gap())
	case m.ServesWindows():
		return check.OK()
	}
	role := signin.PrincipalOf(s, own)
	return check.Fail(check.Fault{
		Cause:    role.Name,
		Summary:  "Pods on these Windows nodes reach no Service, and so no DNS: kube-proxy may not read the Services.",
		Evidence: roleEvidence(h, role, m),
		Why: "On Windows kube-proxy signs in as the node. It needs the group " + signin.WindowsProxyGroup +
			", which an access entry of type EC2_WINDOWS brings.",
		Remedy: mapAsNode(s, h, role, m),
	})
}

// mayHaveOldController reports whether the cluster is known to be from the time when that Deployment was usual.
func mayHaveOldController(s *snapshot.Snapshot) bool {
	eks, _ := aws.EKS(s)
	return eks != nil && !controllers.ParseVersion(eks.Version).AtLeast(1, 23)
}

func judgeAddressManagement(s *snapshot.Snapshot) check.Verdict {
	// Before EKS ran this controller itself, it was a Deployment that needed no switch.
	isOldController := func(d *kube.Workload) bool { return d.Name == "vpc-resource-controller" && !d.Idle }
	settings := kube.ConfigMaps.Get(s, kube.VPCCNIMap)
	if gap := settings.Gap(); gap != nil {
		return check.Unknown(gap)
	}
	shown := fact.ShowsAbsence("ConfigMap "+kube.VPCCNIMap+", for enable-windows-ipam", "none", settings.From())
	command := s.Kubectl("kube-system", "create", "configmap", "amazon-vpc-cni", "--from-literal", "enable-windows-ipam=true")
	on := false
	if found, ok := settings.Get(); ok {
		on, _ = strconv.ParseBool(found.WindowsIPAM)
		shown = fact.Shows("enable-windows-ipam in "+found.Key(), cmp.Or(found.WindowsIPAM, "not set"), found.From)
		command = s.Kubectl("kube-system", "patch", "configmap", "amazon-vpc-cni", "-p",
			`{"data":{"enable-windows-ipam":"true"}}`)
	}
	if on || slices.ContainsFunc(kube.Deployments.SeenIn(s, "kube-system"), isOldController) {
		return check.OK()
	}
	if gap := kube.Deployments.In(s, "kube-system").Gap(); gap != nil && mayHaveOldController(s) {
		return check.Unknown(gap)
	}
	return check.Fail(check.Fault{
		Cause: "address management", Evidence: fact.EvidenceList{shown},
		Summary: "Pods on Windows nodes get no address, and never start.",
		Why:     "Their addresses come from a controller in EKS's control plane, which does nothing until it is switched on.",
		Remedy: check.Do("Switch it on, and recreate the pods that wait:", command).
			Do("If the VPC CNI is an add-on or a Helm release, set enableWindowsIpam there too, or its next update undoes this."),
	})
}
