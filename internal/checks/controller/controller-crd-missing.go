package controller

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/supported"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var definitionMissing = &check.Check{
	Name:     "controller-crd-missing",
	Title:    "A controller needs a custom resource definition, or a version of one, that the cluster does not serve",
	Severity: check.Error,
	Needs:    supported.DefinitionNeeds,
	Hops:     hop.Controller,
	ByHand:   "it installs definitions from the controller's release",
	Lines: check.Explains(`no matches for kind "IngressClassParams" in version "elbv2.k8s.aws/v1beta1"`,
		`no matches for kind \S+ in version \S*(?:k8s\.aws|karpenter\.sh|cert-manager\.io|gateway\.networking|externaldns)`,
		`if kind is a CRD, it should be installed`).
		Or("Disabling ALBGatewayAPI: missing required CRDs", `Disabling [AN]LBGatewayAPI`),
	Run: func(p *check.Pass) check.Verdict {
		return installationsWith(p, func(t *compat.Controller) bool { return t.Needs != nil }).Judge(p, judgeDefinitions)
	},
}

func judgeDefinitions(s *snapshot.Snapshot, in supported.Installation) check.Verdict {
	if gap := in.VersionGap(); gap != nil {
		return check.Unknown(gap)
	}
	short := supported.ShortfallOf(s, in)
	verdict := check.OK().Unless(short.Gap)
	if mayComeWithChart(s, in) && slices.ContainsFunc(short.Fatal, isInChart) {
		short.Fatal = slices.DeleteFunc(short.Fatal, isInChart)
		verdict = check.Unknown(fact.Need("the definitions in the crds folder of the chart of "+in.Subject.String(),
			"render it with helm template --include-crds"))
	}
	if len(short.Fatal) > 0 {
		fault := missingFault(s, in, "", short.Fatal)
		fault.Summary = nameOf(in) + " cannot run: the cluster does not serve " + spellKinds(short.Fatal) + "."
		fault.Why = "It watches these kinds, logs no matches for kind, and exits. " + fault.Why
		verdict.Add(check.Fail(fault))
	}
	for gate, missing := range xslices.InKeyOrder(short.Disabling) {
		fault := missingFault(s, in, gate, missing)
		fault.Subjects = append(subject.Of(supported.GatewaysOf(s, gate)), in.Subject)
		fault.Summary = nameOf(in) + " leaves these Gateways alone: the cluster does not serve " + spellKinds(missing) + "."
		fault.Why = "It turns " + gate + " off as it starts, and says so only in its log. " + fault.Why
		fault.Hops = hop.GatewayClass
		verdict.Add(check.Fail(fault))
	}
	return verdict
}

// mayComeWithChart reports whether a rendered chart installs the controller for the first time, and shows no definition.
func mayComeWithChart(s *snapshot.Snapshot, in supported.Installation) bool {
	w := in.Workload
	return w.Proposed && !w.Exists() && w.Manager != nil && w.Manager.Tool == kube.Helm && in.Software != kube.CertManager &&
		!controllers.Of(s.Before, in.Software)[0].Installed.IsKnown() &&
		!slices.ContainsFunc(in.Table.Needs, func(need compat.Need) bool {
			own, ok := kube.Definitions.Find(s, need.Name())
			return ok && isInChart(need) && !own.Exists() && own.Proposed
		})
}

func isInChart(need compat.Need) bool { return need.Group != compat.GatewayGroup }

func spellKinds(needs []compat.Need) string {
	return prose.Some(xslices.Map(needs, func(n compat.Need) string { return n.Kind + " " + n.Version }), 3)
}

func missingFault(s *snapshot.Snapshot, in supported.Installation, gate string, missing []compat.Need) check.Fault {
	fault := releaseFault(in, "definitions "+gate)
	for _, need := range missing {
		name, from := need.Kind+" of "+need.API(), supported.IsServed(s, need.Definition).From()
		if len(need.Gates) > 0 {
			name += ", for " + prose.Or(need.Gates)
		}
		if own, ok := kube.Definitions.Find(s, need.Name()); ok {
			fault.Evidence.Show(name, "its definition serves only "+prose.Commas(own.Served), from)
		} else {
			fault.Evidence.Add(fact.ShowsAbsence(name, "not defined", from))
		}
	}
	if from, ok := fittingRelease(s, in, missing); ok {
		fault.Why = "The definitions are those of a later release."
		fault.Remedy = check.Do("Move " + in.Subject.String() + " to release " + compat.Spell(from) +
			" or later, which reads the version that is served.")
		return fault
	}
	if slices.ContainsFunc(missing, isInChart) {
		fault.Why = "Helm installs a chart's definitions once, and never upgrades them."
		fault.Remedy = applyDefinitions(s, in)
	}
	if outside := xslices.Without(missing, isInChart); len(outside) > 0 {
		fault.Why = strings.TrimSpace(fault.Why + " The Gateway API's definitions come with neither Kubernetes nor the chart.")
		text := "Install a release of the Gateway API that serves " + spellKinds(outside)
		if slices.ContainsFunc(outside, func(n compat.Need) bool { return strings.Contains(n.Version, "alpha") }) {
			text += ", from its experimental channel"
		}
		fault.Remedy = fault.Remedy.Do(text + ".")
	}
	if in.Subject.Type != "pod" && !in.Workload.Proposed {
		fault.Remedy = fault.Remedy.Do("Then start the controller again:",
			s.Kubectl(in.Subject.Namespace, "rollout", "restart", string(in.Subject.Type)+"/"+in.Subject.Name))
	}
	return fault
}

// fittingRelease returns the first later release that needs a missing kind in the version which the cluster serves.
func fittingRelease(s *snapshot.Snapshot, in supported.Installation, missing []compat.Need) (compat.Release, bool) {
	later, ok := xslices.Find(in.Table.Needs, func(need compat.Need) bool {
		isOfMissingKind := slices.ContainsFunc(missing, func(m compat.Need) bool { return m.Name() == need.Name() })
		return isOfMissingKind && isInChart(need) && !in.Is(need.From, nil) && supported.IsServed(s, need.Definition).Is(true)
	})
	return later.From, ok
}

// applyDefinitions gives the command for the definitions of the controller's own release, where its makers publish them by that.
func applyDefinitions(s *snapshot.Snapshot, in supported.Installation) check.Remedy {
	const github, text = "https://raw.githubusercontent.com/", "Apply the definitions of that release"
	version := in.Controller.Version.String()
	apply := func(file string) shell.Command {
		return s.Kubectl("", "apply", "--server-side", "--force-conflicts", "-f", file)
	}
	switch {
	case strings.Count(version, ".") < 2:
	case in.Software == kube.Karpenter && in.Is(compat.Release{0, 35}, nil):
		show := shell.New("helm", "show", "crds", "oci://public.ecr.aws/karpenter/karpenter", "--version", version)
		return check.Do(
			text+". Coming from v1beta1, follow Karpenter's migration guide first:",
			shell.Format("%s | %s", show, apply("-")),
		)
	case in.Software == kube.LoadBalancerController:
		folder := github + "kubernetes-sigs/aws-load-balancer-controller/v" + version + "/helm/aws-load-balancer-controller/crds/"
		commands := []shell.Command{apply(folder + "crds.yaml")}
		if in.Is(compat.Release{3}, nil) {
			commands = append(commands, apply(folder+"gateway-crds.yaml"))
		}
		return check.Do(text+":", commands...)
	case in.Software == kube.CertManager:
		return check.Do(
			text+":",
			apply("https://github.com/cert-manager/cert-manager/releases/download/v"+version+"/cert-manager.crds.yaml"),
		)
	}
	return check.Do(text + ", which are in its chart's folder crds.")
}
