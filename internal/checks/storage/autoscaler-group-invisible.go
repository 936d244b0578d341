package storage

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/autoscaler"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/scaleup"
)

//go:embed autoscaler-group-invisible.md
var groupInvisiblePage string

var groupInvisible = &check.Check{
	Name:     "autoscaler-group-invisible",
	Topic:    topic,
	Title:    "A pending pod fits only a group that the autoscaler does not discover, or misjudges while it is empty",
	Severity: check.Error,
	Needs:    scaleup.Needs,
	Lines: []check.Line{
		check.Explains("pod didn't trigger scale-up: 2 node(s) didn't match Pod's node affinity/selector", `didn.{1,4}t trigger scale-up`, "NotTriggerScaleUp"),
		check.Explains("0/3 nodes are available: 3 node(s) didn't match Pod's node affinity/selector.", `match Pod.{0,4}s node affinity`, "didn.{1,4}t match node selector"),
		check.Explains("No expansion options"),
		check.Explains("Pod exporter can't be scheduled on template-node-for-batch-5577006791947779410", "template-node-for-"),
		check.Explains("Node ip-10-0-1-7.ec2.internal should not be processed by cluster autoscaler (no node group config)", "no node group config"),
	},
	Terraform: []check.Setting{
		{
			Types:    "aws_autoscaling_group aws_autoscaling_group_tag",
			Advice:   `give the group a tag block for each of the autoscaler's discovery tags and node template tags.`,
			InModule: `put the autoscaler's discovery tags and node template tags in the group's autoscaling_group_tags.`,
		},
	},
	Installers: check.Fields{
		Kops:   "put the discovery tags under cloudLabels, and the label under nodeLabels.",
		Eksctl: "set iam.withAddonPolicies.autoScaler and propagateASGTags to true.",
	},
	Page: groupInvisiblePage,
	Run:  checkInvisible,
}

func checkInvisible(p *check.Pass) {
	s := p.Snapshot
	installed, unlisted := autoscaler.Installed(s), kube.Pods.Of(s).Unlisted()
	if installed.IsAbsent() {
		return
	}
	if p.DrawsOn(unlisted); unlisted == nil && installed.IsKnown() {
		p.OK()
	}
	for _, pod := range kube.Pods.Of(s).Seen() {
		// The autoscaler adds no node for a DaemonSet's pod.
		if !placement.IsWaiting(pod) || strings.HasPrefix(pod.Owner, "daemonset/") || !p.Selects(pod.Subject()) {
			continue
		}
		found := placement.RequestOf(s, pod)
		request := found.Value()
		if p.Lacks([]string{pod.Subject()}, found.Gap()) || request.Waits != "" || request.NamesNode() {
			continue
		}
		if w, waits := waitOf(s, pod, request); waits {
			judgeInvisible(p, w)
		} else {
			p.OK()
		}
	}
}

func isInvisible(option scaleup.Option) bool {
	return option.Verdict == scaleup.Undiscovered || option.Verdict == scaleup.Untold
}

func judgeInvisible(p *check.Pass, w wait) {
	subjects, gap := mountSubjects(w.pod, w.request.Mounts), w.gap
	var hidden []scaleup.Option
	for _, option := range w.outlook.Options {
		switch gap = fact.FirstGap(gap, option.Gap, option.Suits.Gap()); {
		case !option.Suits.Is(true) || option.Verdict == scaleup.Undecided || option.Verdict == scaleup.WrongZone:
		case isInvisible(option):
			hidden = append(hidden, option)
		case option.Group == nil || option.Group.Discovery.Value().Found:
			p.OK() // a group that is known suits it too, and is held up by something else
			return
		}
	}
	if p.Lacks(subjects, gap) {
		return
	}
	if len(hidden) == 0 {
		p.OK()
		return
	}
	if option := likeliest(hidden); !p.Lacks(subjects, option.Gap()) {
		p.Fail(invisibleFault(p, w, option.Value()))
	}
}

// likeliest picks the group to mend. Where several set a label and their values were not read, only a name can tell.
func likeliest(hidden []scaleup.Option) fact.Fact[scaleup.Option] {
	i := slices.IndexFunc(hidden, func(option scaleup.Option) bool { return !option.Guessed })
	if i < 0 {
		i = slices.IndexFunc(hidden, func(option scaleup.Option) bool {
			isInName := func(tag autoscaler.Tag) bool {
				return tag.Value != "" && strings.Contains(option.Group.Name, tag.Value)
			}
			return len(hidden) == 1 || slices.ContainsFunc(option.Untold, isInName)
		})
	}
	if i < 0 {
		return fact.Unknown[scaleup.Option](&fact.Gap{Needs: "the values of the node labels in the user data of empty groups", Get: "start a node of each"})
	}
	return fact.Known(hidden[i], hidden[i].Group.From)
}

func invisibleFault(p *check.Pass, w wait, option scaleup.Option) check.Fault {
	g, discovery := option.Group, option.Group.Discovery.Value()
	fault := check.Fault{
		Cause:    g.Name,
		Subjects: append(mountSubjects(w.pod, w.request.Mounts), g.Subject()),
		Examples: append(zoneEvidence(w.pod, w.request.Mounts), fact.Shows("pod "+w.pod.Key()+" asks for", selectorText(w.request.Placement), w.pod.From)),
		Evidence: slices.Clone(option.Steps),
		Summary:  "Pods stay Pending: they fit only group " + g.Name + ", and the autoscaler's template for that empty group lacks what they ask for.",
		Why:      "With no node to copy, the autoscaler knows a group's labels only from its tags, and from 1.24 from EKS for a managed group. It never reads user data.",
		Remedy:   tagRemedy(p, option),
	}
	if !discovery.Found {
		fault.Summary = "Pods stay Pending: they fit only group " + g.Name + ", which the autoscaler does not discover."
		fault.Why = "The autoscaler grows only the groups that --nodes names, or that have every tag in --node-group-auto-discovery."
		fault.Evidence = append(fault.Evidence, discovery.Step, option.Step)
	}
	for _, tag := range option.Untold {
		fault.Evidence = append(fault.Evidence, fact.Shows("tags of Auto Scaling group "+g.ID, "lack "+tag.String(), g.From))
	}
	fault.Evidence = append(fault.Evidence, discovery.By.Evidence())
	return fault
}
