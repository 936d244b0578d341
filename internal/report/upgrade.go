package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// An Upgrade is the order of work that takes one cluster to a version.
type Upgrade struct {
	Cluster string `json:"cluster,omitempty"`
	Context string `json:"context,omitempty"`
	// From is "" if the cluster's version is not known.
	From  string `json:"from,omitempty"`
	To    string `json:"to"`
	Tasks []Task `json:"tasks"`
}

// A Task is some findings to mend, or a move with its commands.
type Task struct {
	Text string `json:"text"`
	// Findings holds their ids.
	Findings []string        `json:"findings,omitempty"`
	Commands []shell.Command `json:"commands,omitempty"`

	// Items has a line for each finding.
	Items []string `json:"-"`
}

// AddUpgrades gives the report the order of work for each of its clusters that is upgraded.
// hidden holds the findings that it leaves out for not being new, which are in the way all the same.
func (r *Report) AddUpgrades(hidden []check.Finding) {
	for _, cluster := range r.Clusters {
		last, ok := kube.UpgradeOf(cluster.After)
		at := keyOf(cluster)
		isUnread := func(c Cluster) bool { return c.Context == at.context && c.Failure != "" && c.Version == "" }
		if !ok || slices.ContainsFunc(r.Fleet, isUnread) {
			continue
		}
		o := &order{s: cluster.After, Upgrade: Upgrade{Cluster: at.cluster, Context: at.context, To: compat.Name(last.Target)}}
		if last.Today != 0 {
			o.From = compat.Name(last.Today)
		}
		o.open = xslices.Filter(slices.Concat(hidden, r.Findings), func(f check.Finding) bool {
			return at == clusterKey{f.Cluster, f.Context} && f.Counts() && f.Severity > check.Note && f.CausedBy == ""
		})
		isUndecided := func(c check.Outcome) bool {
			return at == clusterKey{c.Cluster, c.Context} && c.Status == check.Undecided
		}
		if n := len(xslices.Filter(r.Checks, isUndecided)); n > 0 {
			o.add(fmt.Sprintf("Give %s what %s, or more may break than is listed here.",
				prose.Count(n, "undecided check"), prose.Pick(n, "it needs", "they need")))
		}
		for _, build := range cluster.Stages {
			u, _ := kube.UpgradeOf(build())
			o.addStage(u)
		}
		o.addStage(last)
		o.addStaying(last)
		if last.Target > last.ControlPlane {
			o.add(fmt.Sprintf("The steps after %s were not judged: this release's tables end at %s.",
				compat.Name(last.ControlPlane), compat.Name(compat.Newest)))
		}
		if len(o.Tasks) > 0 {
			r.Upgrades = append(r.Upgrades, o.Upgrade)
		}
	}
}

// An order is an Upgrade while it is being put together.
type order struct {
	Upgrade
	s *snapshot.Snapshot
	// open holds the findings that no task has yet.
	open []check.Finding
	// step is the version whose preparations were last added.
	step string
}

func (o *order) add(text string, commands ...shell.Command) {
	o.Tasks = append(o.Tasks, Task{Text: text, Commands: commands})
}

// mend adds a task for the open findings that pass the test, if there are any.
func (o *order) mend(text string, test func(check.Finding) bool) {
	task := Task{Text: text}
	for _, f := range xslices.Filter(o.open, test) {
		task.Findings, task.Items = append(task.Findings, f.ID), append(task.Items, f.Check+"  "+describeSubjects(f.Subjects))
	}
	if o.open = xslices.Without(o.open, test); task.Findings != nil {
		o.Tasks = append(o.Tasks, task)
	}
}

func (o *order) addStage(u *kube.Upgrade) {
	version := compat.Name(u.ControlPlane)
	isOfStep := func(f check.Finding) bool { return f.Stage == nil || f.Stage.Version == version }
	if o.step != version {
		text := "Before the step to " + version + ", mend:"
		if o.step == "" {
			text = "First mend:"
		}
		o.mend(text, func(f check.Finding) bool { return isOfStep(f) && !f.FollowsStep })
		o.addInsights(version)
		o.step = version
	}
	switch {
	case u.IsPlanned && !u.NodesMoved:
		o.add("Apply the plan, which takes the control plane to " + version + ".")
	case u.IsPlanned:
	case !u.NodesMoved:
		o.moveControlPlane(u, version)
	case u.Previous == 0:
		o.add("Move the control plane and then the nodes, one minor version at a time, up to " + version + ".")
	default:
		o.moveNodes(u, version)
	}
	o.mend("Right after that, mend:", isOfStep)
}

// addInsights lists those of EKS whether or not a finding quotes them. They see calls, which leave nothing to read.
func (o *order) addInsights(version string) {
	for _, insight := range aws.Insights.Seen(o.s) {
		if insight.Version == version {
			e := insight.Evidence()
			o.add("Look into the "+e.Fact+", "+strings.TrimSuffix(e.Value, ".")+":",
				o.s.AWS("eks", "describe-insight", "--cluster-name", o.Cluster, "--id", insight.ID))
		}
	}
}

func (o *order) moveControlPlane(u *kube.Upgrade, version string) {
	text := "Move the control plane to " + version
	switch {
	case u.Installer == kube.ByEKS && o.Cluster != "":
		o.add(text+", and wait until the update has ended:",
			o.s.AWS("eks", "update-cluster-version", "--name", o.Cluster, "--kubernetes-version", version))
	case u.Installer == kube.ByKops:
		o.add(text + ": with a kops of that version, set kubernetesVersion in the spec and run kops reconcile cluster --yes.")
	case u.Installer == kube.ByKubeadm:
		o.add(
			text + ": with a kubeadm of that version, run kubeadm upgrade apply on one of its nodes, and kubeadm upgrade node on the others.",
		)
	default:
		o.add(text + ".")
	}
}

func (o *order) moveNodes(u *kube.Upgrade, version string) {
	mayMove := func(k fact.Fact[kube.Kubelet]) bool {
		return k.Or(kube.Kubelet{Minor: u.ControlPlane}).Minor == u.ControlPlane
	}
	if kube.Nodes.Incomplete(o.s) == nil && !slices.ContainsFunc(slices.Collect(maps.Values(u.Kubelets)), mayMove) {
		return
	}
	var commands []shell.Command
	for _, group := range aws.NodeGroups.Seen(o.s) {
		if u.Kubelets[aws.NodeGroups.Ref(group.ID)].Or(kube.Kubelet{}).Minor == u.ControlPlane {
			commands = append(
				commands,
				o.s.AWS("eks", "update-nodegroup-version", "--cluster-name", cmp.Or(group.Cluster, o.Cluster),
					"--nodegroup-name", group.ID),
			)
		}
	}
	text := "Move the nodes to " + version + "."
	isOfKarpenter := func(node *kube.Node) bool {
		return node.Labels["karpenter.sh/nodepool"] != "" && u.Kubelets[node.Subject()].IsKnown()
	}
	switch {
	case u.Installer == kube.ByKops:
		text = "Let kops roll the other instance groups to " + version + "."
	case u.Installer == kube.ByKubeadm:
		text = "Move each node to " + version + ": drain it, run kubeadm upgrade node, install the kubelet, and uncordon it."
	case kube.Nodes.Any(o.s, isOfKarpenter):
		text += " Karpenter replaces its own unasked."
	}
	if commands != nil {
		text += " Update each managed group:"
	}
	o.add(text, commands...)
}

// addStaying says, after the last step, what the upgrade has left behind.
func (o *order) addStaying(u *kube.Upgrade) {
	if u.ControlPlane != u.Target || u.Today >= u.Target {
		return
	}
	staying := xslices.Filter(kube.Nodes.Seen(o.s), func(node *kube.Node) bool {
		_, mayHaveMoved := u.Kubelets[node.Subject()]
		minor, _ := controllers.ParseVersion(node.KubeletVersion).Minor()
		return !mayHaveMoved && !node.Deleting && minor < u.ControlPlane
	})
	var left []string
	if len(staying) > 0 {
		left = append(left, describeSubjects(subject.Of(staying)))
	}
	if u.Installer == kube.ByEKS {
		left = append(left, "kube-proxy", "the add-ons")
	}
	o.add("Update what has kept its version: " + prose.List(append(left, "the controllers")) + ".")
}

// Title names the cluster and both versions.
func (u Upgrade) Title() string {
	title := "Order of work"
	if u.Cluster != "" {
		title += " for " + u.Cluster
	}
	if u.From != "" {
		return title + ", from " + u.From + " to " + u.To
	}
	return title + ", to " + u.To
}

func (p *printer) upgrade(u Upgrade) {
	const indent = "      "
	p.line()
	p.line(p.paint(Plain(u.Title()), color.Bold))
	for i, task := range u.Tasks {
		p.wrap("  "+pad(strconv.Itoa(i+1)+".", 4), indent, task.Text)
		for _, item := range xslices.Head(task.Items, mostCommands) {
			p.line(indent, check.CommandIndent, Plain(item))
		}
		if more := len(task.Items) - mostCommands; more > 0 {
			p.line(indent, check.CommandIndent, "and ", strconv.Itoa(more), " more")
		}
		p.commands(indent, task.Commands)
	}
}

// markdown keeps each task to one line, so that a long order is cut as any list is.
func (u Upgrade) markdown() string {
	return markdownList("### "+markdownProse(u.Title()), xslices.Map(u.Tasks, func(task Task) string {
		parts := slices.Concat(task.Items, xslices.Map(task.Commands, shell.Command.String))
		return strings.TrimSpace(markdownProse(task.Text) + " " + strings.Join(xslices.Map(parts, markdownCode), ", "))
	}))
}
