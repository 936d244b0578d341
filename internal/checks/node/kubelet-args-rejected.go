package node

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/model/releases"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var argsRejected = &check.Check{
	Name:     "kubelet-args-rejected",
	Title:    "A kubelet is given a flag or a label that it refuses to start with",
	Severity: check.Error,
	Needs:    hosts.Needs,
	Hops:     hop.Launch,
	ByHand:   "it replaces nodes",
	Lines: check.Explains(`failed to parse kubelet flag: unknown flag: --network-plugin`, `unknown flag: --`).
		Or(`failed to validate kubelet flags: unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels`, `labels specified with --node-labels`).
		Or(`NodeCreationFailure: Instances failed to join the kubernetes cluster`, notJoined...).
		Or("kubelet is configured to not run on a host using cgroup v1", `not run on a host using cgroup v1`).
		Or("failed to validate kubelet flags", `failed to (?:validate|parse) kubelet flag`),
	Terraform: userDataSettings,
	Run: func(p *check.Pass) check.Verdict {
		return check.All(allHosts(p).Judge(p, judgeArguments), check.Unknown(kube.BeyondTables(p.Snapshot)))
	},
}

func judgeArguments(s *snapshot.Snapshot, h *hosts.Host) check.Verdict {
	flags, gap := flagsOf(h)
	if outlivedTemplate(h) && !hasOwnCommand(h) {
		flags = nil
	}
	var faults []check.Fault
	for _, flag := range flags {
		more, flagGap := judgeFlag(s, h, flag)
		faults, gap = append(faults, more...), cmp.Or(gap, flagGap)
	}
	if len(faults) == 0 && !h.IsReady() {
		faults = loggedRefusals(h)
		// Only the kubelet knows all its flags, and so tells of one that is misspelt.
		if _, isLogged := h.Setting(machine.LoggedName); h.Node != nil && hasOwnCommand(h) && !isLogged {
			gap = cmp.Or(gap,
				fact.Need("the kubelet's log of a node that is not Ready", "on the node: journalctl -u kubelet > kubelet.log"))
		}
	}
	return check.All(bootVerdict(h, faults, gap), check.Unknown(unreadFlags(h, gap)), judgeCgroups(s, h))
}

func hasOwnCommand(h *hosts.Host) bool { return h.Files != nil && h.Files.Kubelet.Command != nil }

// flagsOf returns the flags that were read, and the gap if there may be more.
func flagsOf(h *hosts.Host) (flags []machine.Flag, gap *fact.Gap) {
	if hasOwnCommand(h) {
		return h.Files.Kubelet.Command.Flags, kubelet.Command(h.Files).Gap()
	}
	gap = h.Bootstrap().Gap()
	if h.Files != nil && !h.UserData.IsKnown() {
		gap = kubelet.Command(h.Files).Gap()
	}
	if data, ok := h.UserData.Get(); ok {
		for _, b := range data.Bootstraps {
			if by := h.Family().Bootstrapper(); (by == "" || by == b.By) && (!b.Conditional || len(data.Bootstraps) == 1) {
				flags = append(flags, b.KubeletFlags.Flags...)
			}
			if b.Open || b.KubeletFlags.Open {
				gap = hosts.Unseen("works out the kubelet's flags at boot")
			}
		}
	}
	return flags, gap
}

func judgeFlag(s *snapshot.Snapshot, h *hosts.Host, flag machine.Flag) (faults []check.Fault, gap *fact.Gap) {
	switch removed := compat.FlagRemovedIn[flag.Name]; {
	case flag.Name == "node-labels":
		gap = flag.Fact("the kubelet's --node-labels").Gap()
		for label := range strings.SplitSeq(flag.Value, ",") {
			key, _, _ := strings.Cut(label, "=")
			// Every kubelet that can still join refuses these, so only one that is known to be older is excused.
			if minor, known := h.KubeletMinor().
				Get(); machine.IsReservedLabel(key) &&
				(!known || minor >= compat.LabelsRestrictedIn) {
				faults = append(faults, labelFault(h, key, fact.Shows("kubelet --node-labels", key, flag.From)))
			}
		}
	case kubelet.IsScriptOption(flag.Name):
		fault := flagFault(h, flag.Name, fact.Shows("kubelet flag", "--"+flag.Name, flag.From))
		fault.Why = "That is an option of bootstrap.sh, not of the kubelet, which gets all of --kubelet-extra-args as it is."
		fault.Remedy = check.Do(
			"In " + whereToEdit(h) + ", move --" + flag.Name +
				" out of the kubelet's flags. bootstrap.sh takes it by itself, with a space before its value.",
		)
		faults = append(faults, fault)
	case removed > 0:
		version, isKept := releases.KubeletAtLeast(s, h, removed), keepsFlag(h, flag)
		if !version.IsAbsent() && !isKept.Is(true) {
			return nil, isKept.Gap()
		}
		if shown, ok := version.Get(); ok {
			fault := flagFault(h, flag.Name, fact.Shows("kubelet flag", "--"+flag.Name, flag.From), shown)
			fault.Why = fmt.Sprintf("The kubelet has not had that flag since 1.%d, and exits on one that it does not know.",
				removed)
			faults = append(faults, fault)
		}
		gap = version.Gap()
	}
	return faults, gap
}

// loggedRefusals returns what the log shows, less what a whole command line shows to be mended since.
func loggedRefusals(h *hosts.Host) (faults []check.Fault) {
	if h.Files == nil {
		return nil
	}
	command, isWhole := kubelet.Command(h.Files).Get()
	if flag, ok := h.Setting(machine.LoggedFlag); ok && (!isWhole || len(command.All(flag.Value)) > 0) {
		faults = append(faults, flagFault(h, flag.Value, fact.Shows(string(machine.LoggedFlag), "--"+flag.Value, flag.From)))
	}
	if labels, ok := h.Setting(machine.LoggedLabels); ok && !isWhole {
		for key := range strings.FieldsSeq(labels.Value) {
			faults = append(faults, labelFault(h, key, fact.Shows(string(machine.LoggedLabels), key, labels.From)))
		}
	}
	for i := range faults {
		faults[i].Summary = "When this was logged, the kubelet exited at its start because of " + faults[i].Evidence[0].Value +
			"."
		faults[i].Evidence.Add(h.LogDate(machine.KubeletLogDate))
	}
	return faults
}

func flagFault(h *hosts.Host, name string, evidence ...fact.Evidence) check.Fault {
	return check.Fault{
		Cause: name, Summary: "The kubelet does not start with --" + name + ", so these nodes cannot join.", Evidence: evidence,
		Why:    "The kubelet exits on a flag that it does not know.",
		Remedy: check.Do("Remove --" + name + " from the kubelet's flags in " + cmp.Or(h.Source, "whatever starts it") + "."),
	}
}

func labelFault(h *hosts.Host, key string, evidence fact.Evidence) check.Fault {
	return check.Fault{
		Cause:    key,
		Summary:  "The kubelet does not start with the label " + key + ", so these nodes cannot join.",
		Evidence: fact.EvidenceList{evidence},
		Why:      "Under kubernetes.io and k8s.io a kubelet may set only a fixed few labels, and those under node.kubernetes.io and kubelet.kubernetes.io.",
		Remedy: check.Do(
			"In " + cmp.Or(h.Source,
				"whatever starts the kubelet") + ", remove the label or rename it, as in node.kubernetes.io/role. " +
				"A role label can be set with kubectl label once the node has joined.",
		),
	}
}
