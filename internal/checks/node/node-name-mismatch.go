package node

import (
	_ "embed"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/model/signin"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed node-name-mismatch.md
var nodeNameMismatchPage string

var nodeNameMismatch = &check.Check{
	Name:     "node-name-mismatch",
	Topic:    topic,
	Title:    "A kubelet goes by another name than its identity grants, and so cannot register",
	Severity: check.Error,
	Needs:    slices.Concat(signInNeeds, []snapshot.Kind{aws.VPCs, aws.DHCPOptions}),
	Lines: []check.Line{
		check.Explains(`nodes "ip-10-0-1-5.corp.example.com" is forbidden: node "ip-10-0-1-5.ec2.internal" is not allowed to modify node`, `is not allowed to modify node`, `can only access node lease with the same name`, `can only (?:access|modify) CSINode with the same name`, `Unable to register node with API server`),
		check.Explains(`NodeCreationFailure: Instances failed to join the kubernetes cluster`, `NodeCreationFailure`, `failed to join the kubernetes cluster`),
	},
	Terraform: nameSettings,
	Page:      nodeNameMismatchPage,
	Run:       checkNodeNames,
}

func checkNodeNames(p *check.Pass) {
	s := p.Snapshot
	for _, h := range allHosts(p) {
		name, granted := nodename.Kubelet(s, h), grantedName(s, h)
		if granted.IsAbsent() {
			continue
		}
		same := nodename.Same(s, name.Value(), granted.Value())
		gap := fact.FirstGap(granted.Gap(), name.Gap(), same.Gap())
		switch {
		case gap != nil && h.IsReady() && name.Value().Text == h.Node.Name: // the API server takes its reports
			p.OK()
		case p.Lacks(about(h), gap):
		// A Node that is not Ready shows only the name that its kubelet once had.
		case same.Is(true) && !h.IsReady() && h.Node != nil && name.From() == h.Node.From && !h.Bootstrap().IsKnown():
			p.Unknown(machine.Machines.Gap(), h.Subject)
		case same.Is(true):
			p.OK()
		default:
			p.Fail(nameFault(s, h, name, granted))
		}
	}
}

// grantedName is absent where nothing limits the name, or where node-role-unmapped has more to say.
func grantedName(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[nodename.Name] {
	stated := func(key machine.Key) fact.Fact[nodename.Name] {
		setting, _ := h.Setting(key)
		return fact.Known(nodename.Name{Text: setting.Value, Place: string(key)}, setting.From)
	}
	if certified := stated(machine.CertifiedName); certified.Value().Text != "" {
		return certified
	}
	mapping := signin.OfHost(s, h)
	m, ok := mapping.Get()
	switch logged := stated(machine.LoggedIdentity); {
	case !ok && logged.Value().Text != "" && !h.IsReady():
		return logged
	case mapping.IsAbsent() && h.Node != nil && !controllers.IsElsewhere(s):
		return fact.Known(nodename.Name{Text: h.Node.Name, Place: "Node, which its certificate was issued for"}, h.Node.From)
	case mapping.Gap() != nil:
		return fact.Unknown[nodename.Name](mapping.Gap())
	case !ok || m.Flaw != signin.NoFlaw || !m.MakesNode() || slices.Contains(m.Groups, signin.MastersGroup):
		return fact.Absent[nodename.Name](mapping.From())
	}
	return nodename.Granted(s, h, m.Username, m.From)
}

func nameFault(s *snapshot.Snapshot, h *hosts.Host, found, wanted fact.Fact[nodename.Name]) check.Fault {
	name, granted := found.Value(), wanted.Value()
	fault := check.Fault{
		Cause: h.Cause(), Subjects: about(h),
		Summary:  "The kubelet cannot register or report: it goes by another name than the one that it signs in with.",
		Examples: []fact.Evidence{fact.Shows(name.Place, name.String(), found.From()), fact.Shows(granted.Place, granted.String(), wanted.From())},
		Why:      "The API server lets the user system:node:NAME change only the Node of exactly that name.",
	}
	domain := nodename.DHCPDomain(s)
	switch id := h.InstanceID(); {
	case granted.Scheme == nodename.PrivateDNS && (name.Scheme == nodename.InstanceID || (id != "" && name.Text == id)):
		fault.Why += " The role is mapped for private DNS names, and one role cannot serve both kinds of name."
		fault.Remedy = []check.Step{check.Do("Turn naming by instance id off in " + whereToEdit(h) + ". To keep it, give these nodes a role of their own " +
			"with an access entry of type EC2, or with the user name system:node:{{SessionName}} in aws-auth.")}
	case granted.Scheme == nodename.InstanceID:
		fault.Why += " The role is mapped for nodes that go by their instance id."
		fault.Remedy = []check.Step{check.Do("Name the nodes by instance id in " + whereToEdit(h) + ", or give them a role with an access entry of type EC2_LINUX or EC2_WINDOWS.")}
	case granted.Scheme == nodename.PrivateDNS:
		if domain.IsKnown() && !domain.Value().IsEC2s {
			fault.Evidence = []fact.Evidence{domain.Value().Evidence(domain.From())}
			fault.Why += " Host names take their domain from the DHCP option set, and private DNS names do not."
		}
		fault.Remedy = []check.Step{check.Do("Remove any --hostname-override from " + whereToEdit(h) + ", and use an AMI from April 2024 or later, which asks EC2 for the private DNS name.")}
	default:
		fault.Remedy = []check.Step{check.Do("Set the kubelet's --hostname-override to the name that its identity grants, and restart it. To rename a node, reset it and join it again.")}
		return fault
	}
	fault.Remedy = append(fault.Remedy, relaunch(h))
	return fault
}
