package credentials

import (
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The problems of the Pod Identity agent.
const (
	NoAgent         Problem = "no agent"
	AgentSkipsNode  Problem = "agent skips nodes"
	AgentImpossible Problem = "no agent for this kind of node"
)

// PodIdentityService is the principal that assumes an association's role.
const PodIdentityService = "pods.eks.amazonaws.com"

// PodIdentityActions are what it has to be allowed.
var PodIdentityActions = []string{"sts:AssumeRole", tagSession}

const tagSession = "sts:TagSession"

// NoAssociation is the gap of a pod whose association was deleted, or that asks a credential server of its own.
var NoAssociation = fact.Need("who answers pods that have "+AgentVariable+" and no association",
	"run aws sts get-caller-identity in one of the pods")

// Assumed follows an association to its role and that role's trust policy.
func Assumed(s *snapshot.Snapshot, a *Account, association *aws.Association) (roleStep, trustStep Step) {
	if association.Role == "" {
		return Step{Gap: aws.Associations.GapForMore(s)}, Step{Gap: aws.Associations.GapForMore(s)}
	}
	role, roleStep := findRole(s, association.Role)
	if role == nil {
		return roleStep, Step{Gap: roleStep.Gap}
	}
	request := trustRequest{
		principal: iam.Principal{Type: iam.Service, Name: PodIdentityService},
		keys:      map[string]string{}, likely: map[string]string{},
	}
	tags := map[string]string{
		"kubernetes-namespace":       a.Namespace,
		"kubernetes-service-account": a.Name,
		"eks-cluster-name":           association.Cluster,
	}
	if eks, ok := aws.EKS(s); ok {
		tags["eks-cluster-arn"] = eks.ARN
		request.likely["aws:sourcearn"], request.likely["aws:sourceaccount"] = eks.ARN, accountIn(eks.ARN)
	}
	for key, value := range tags {
		if value != "" && !association.Untagged {
			request.keys["aws:requesttag/"+key] = value
		}
	}
	for _, request.action = range PodIdentityActions {
		step, _ := judgeTrust(role, request, association.From)
		if step.Problem != "" && request.action == tagSession && association.Untagged {
			step = Step{
				Gap: fact.Need("whether EKS needs sts:TagSession while session tags are off",
					"run aws sts get-caller-identity in one of the pods"),
			}
		}
		if step.Problem != "" {
			return roleStep, step
		}
		trustStep.Facts, trustStep.Gap = append(trustStep.Facts, step.Facts...), fact.FirstGap(trustStep.Gap, step.Gap)
	}
	return roleStep, trustStep
}

// Equipped shows when a pod was created beside when its association was.
func Equipped(pod *kube.Pod, association *aws.Association) fact.EvidenceList {
	facts := fact.EvidenceList{fact.Shows(AgentVariable+" of pod "+pod.Key(), "not set", pod.From)}
	if pod.Created.IsZero() || association.Created.IsZero() {
		return facts
	}
	return append(facts,
		fact.Shows("pod "+pod.Key()+" was created", pod.Created.UTC().Format(time.RFC3339), pod.From),
		fact.Shows("the association was created", association.Created.UTC().Format(time.RFC3339), association.From))
}

var agentsByNode = snapshot.IndexEach(kube.Pods.Seen, func(pod *kube.Pod) []string {
	if pod.Finished || kube.Running(pod.Containers, kube.PodIdentityAgent) == nil {
		return nil
	}
	return []string{pod.Node}
})

// AgentOn says whether the pods of a node have an agent to ask.
var AgentOn = snapshot.DeriveBy(func(s *snapshot.Snapshot, name string) (step Step) {
	label, agents := "eks-pod-identity-agent on node "+name, agentsByNode(s, name)
	if i := slices.IndexFunc(agents, func(pod *kube.Pod) bool { return pod.Ready }); i >= 0 {
		step.show(label, "pod "+agents[i].Key(), agents[i].From)
		return step
	}
	switch node, gap := kube.Nodes.Require(s, name).Unpack(); {
	case gap != nil:
		step.Gap = gap
	case node.ComputeType() == "auto":
		step.show(label, "built into Auto Mode", node.From)
	case node.ComputeType() == "fargate":
		step.Problem = AgentImpossible
		step.show(label, "none: Fargate runs no DaemonSet", node.From)
	case len(agents) > 0:
		step.Gap = fact.NeedKubectl("why a pod of eks-pod-identity-agent is not ready", "logs", "-n", "kube-system",
			"daemonset/eks-pod-identity-agent")
	default:
		return missingAgent(s, node, label)
	}
	return step
})

func missingAgent(s *snapshot.Snapshot, node *kube.Node, label string) (step Step) {
	installations := controllers.Of(s, kube.PodIdentityAgent)
	installed := installations[0].Installed
	pods := kube.Pods.In(s, "kube-system")
	young := s.Clock.IsYoung(node.Created, installations[0].Created)
	step.Gap = fact.FirstGap(pods.Gap(), installed.Gap())
	if step.Gap != nil {
		return step
	}
	step.Facts = fact.EvidenceList{fact.ShowsAbsence(label, "no pod", pods.From())}
	switch {
	case node.IsWindows():
		step.Problem = AgentImpossible
		step.show("operating system of node "+node.Name, "Windows", node.From)
		return step
	case installed.IsAbsent():
		step.Problem = NoAgent
		return step
	}
	for _, agent := range installations {
		if set := agent.Workload; set != nil && placement.RunsOn(set, node) {
			if set.Proposed || young.Is(true) {
				return Step{Facts: fact.EvidenceList{fact.Shows(label, "about to start", set.From)}}
			}
			if young.Gap() != nil {
				return Step{Gap: young.Gap()}
			}
			step.Problem = AgentSkipsNode
			step.show("DaemonSet "+set.Key(), "selects node "+node.Name+", but has no pod there", set.From)
			return step
		}
	}
	set := installations[0].Workload
	if set == nil && (young.Is(true) || young.Gap() != nil) {
		return Step{Gap: kube.DaemonSets.GapForMore(s)}
	}
	step.Problem = AgentSkipsNode
	if set != nil {
		step.show("DaemonSet "+set.Key(), whySkipped(set, node), set.From)
	}
	return step
}

func whySkipped(set *kube.Workload, node *kube.Node) string {
	if taint, repelled := placement.Untolerated(set.Placement, node.Taints); repelled && placement.Selects(set.Placement, node) {
		return "does not tolerate the taint " + taint.Key
	}
	return "does not select the node by its labels"
}
