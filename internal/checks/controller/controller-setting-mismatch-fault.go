package controller

import (
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// harms says what each controller then fails to do.
var harms = map[kube.Software]string{
	kube.LoadBalancerController: "Load balancers are not made or updated as they should be",
	kube.Karpenter:              "Karpenter adds no node that joins",
	kube.Autoscaler:             "No node group is scaled",
	kube.EBSDriver:              "EBS volumes are neither made nor attached",
}

var reasons = map[kube.Tie]string{
	kube.TieName: "It finds the cluster's resources by that name, and marks what it makes with it. " +
		"If another cluster has the name, it takes that one's resources for its own.",
	kube.TieRegion:   "It makes all its calls there, and finds none of the cluster's resources.",
	kube.TieVPC:      "It looks for subnets, security groups and pods' interfaces there, and makes its target groups there.",
	kube.TieEndpoint: "It writes the endpoint into each node's user data, and the kubelet registers there.",
	kube.TieQueue: "It asks SQS for the queue by its name, in which case matters. Without the queue it does not start, " +
		"or in newer releases runs without warning of Spot interruptions.",
}

func settingFault(s *snapshot.Snapshot, set setting, wrong *mismatch) check.Fault {
	harm := harms[set.Software]
	if set.Tie == kube.TieQueue {
		harm = "Nodes are not drained before EC2 takes them away"
	}
	name := set.Name() + " of " + set.Subject.String()
	release, isReleased := iac.ReleaseOf(s, &set.Workload.Meta)
	if _, isPlanned := iac.ReleaseAt(s, set.from); isPlanned && set.isOfChart() {
		name += " (" + set.ChartValue + " of " + release.Address + ")"
	} else if set.Map.Key != "" {
		name += " (" + set.Map.Key + " of ConfigMap " + set.Map.ConfigMap + ")"
	}
	fault := check.Fault{
		Cause:    fmt.Sprint(set.Subject.Key(), " ", set.Tie, " ", set.Value),
		Summary:  fmt.Sprintf("%s: %s is told the %s %s, which %s.", harm, set.Subject.Name, set.Tie, set.Value, wrong.flaw),
		Evidence: append(fact.EvidenceList{fact.Shows(name, set.Value, set.from).About(set.Subject)}, wrong.evidence...),
		Why:      reasons[set.Tie],
	}
	if set.Tie == kube.TieVPC {
		fault.Evidence[0] = fault.Evidence[0].About(set.Subject, aws.VPCs.Ref(set.Value))
		fault.Evidence[1] = fault.Evidence[1].About(aws.VPCs.Ref(wrong.right))
	}
	right := wrong.right
	switch {
	case right == "" && set.Tie == kube.TieQueue:
		right = "the name of a queue that exists"
		fault.Remedy = check.Do("Make the queue and its EventBridge rules, as Karpenter's CloudFormation template does, "+
			"or name another. These exist:", s.AWS("sqs", "list-queues"))
	case right == "":
		right = "the cluster's"
	case aws.IsStandIn(right) || terraform.IsAddress(right):
		right, wrong.right = "the id of "+right, ""
	}
	if isReleased {
		advice := check.Setting{Advice: "set " + set.chartSetting() + " to " + right + "."}
		fault.Remedy.Add(check.Do(advice.For(release)))
	} else {
		fault.Remedy.Add(set.remedy(s, right, wrong.right != ""))
	}
	if set.Software == kube.LoadBalancerController && set.Tie == kube.TieName && !set.Workload.Proposed {
		fault.Remedy.Add(check.Do("It then makes its load balancers anew, with new addresses. " +
			"Delete those whose tag elbv2.k8s.aws/cluster has the old name, unless they are another cluster's."))
	}
	return fault
}

// isOfChart reports whether the chart's own value for the option gives this flag or variable.
func (set setting) isOfChart() bool {
	isFlagInChart := set.Software == kube.LoadBalancerController
	return set.ChartValue != "" && (set.Told.Flag != "") == isFlagInChart && set.Map.Key == ""
}

func (set setting) chartSetting() string {
	if set.isOfChart() {
		return set.ChartValue
	}
	return "the value that gives " + set.Name()
}

// remedy is for a controller that no Terraform release is seen to own. It has commands if right is a value.
func (set setting) remedy(s *snapshot.Snapshot, right string, isValue bool) check.Remedy {
	w, text := set.Workload, "Set "+set.Name()+" to "+right
	if set.isOfChart() {
		text += " (" + set.ChartValue + " in its chart)"
	}
	if !isValue || w.Proposed || set.Subject.Type == kube.Pods.Spec().Subject {
		return check.Do(text + ".")
	}
	if w.Manager != nil {
		text += ", here and where " + w.Manager.Tool + " has it from"
	}
	object := string(set.Subject.Type) + "/" + set.Subject.Name
	var commands []shell.Command
	switch {
	case set.Map.Key != "":
		patch := fmt.Sprintf(`{"data":{%q:%q}}`, set.Map.Key, right)
		commands = append(commands, s.Kubectl(w.Namespace, "patch", "configmap", set.Map.ConfigMap, "-p", patch),
			s.Kubectl(w.Namespace, "rollout", "restart", object))
	case set.Variable != "":
		commands = append(
			commands,
			s.Kubectl(w.Namespace, "set", "env", object, "-c", set.Container.Name, set.Variable+"="+right),
		)
	default: // of a flag that is given twice, the last counts
		i := slices.IndexFunc(w.Containers, func(c kube.Container) bool { return c.Name == set.Container.Name })
		patch := fmt.Sprintf(
			`[{"op":"add","path":"/spec/template/spec/containers/%d/args/-","value":%q}]`,
			i,
			set.Name()+"="+right,
		)
		commands = append(commands, s.Kubectl(w.Namespace, "patch", object, "--type", "json", "-p", patch))
	}
	return check.Do(text+":", commands...)
}
