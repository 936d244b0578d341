// Package identity holds the checks on how pods get AWS credentials.
package identity

import (
	"encoding/json"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const topic = "identity"

// Checks lists the topic's checks.
var Checks = []*check.Check{irsaTrustMismatch, podIdentityBroken, metadataUnreachable}

func needs(kinds ...snapshot.Kind) []snapshot.Kind {
	return append(kinds, kube.ServiceAccounts, aws.Associations, kube.DaemonSets, kube.ServerVersions)
}

func subjectsOf(a *credentials.Account, pods []*kube.Pod) []string {
	subjects := []string{a.Subject()}
	for _, pod := range pods {
		subjects = append(subjects, pod.Subject())
	}
	return subjects
}

// deploymentOf returns the Deployment that a pod belongs to, if it was read.
func deploymentOf(s *snapshot.Snapshot, pod *kube.Pod) (*kube.Workload, bool) {
	set, ok := strings.CutPrefix(pod.Owner, "replicaset/")
	if !ok {
		return nil, false
	}
	return kube.Deployments.Of(s).Find(pod.Namespace + "/" + set[:max(strings.LastIndexByte(set, '-'), 0)])
}

// restart has no command for a pod without a controller, since nothing would bring that back.
func restart(p *check.Pass, text string, pods []*kube.Pod) check.Step {
	step, seen := check.Do(text), map[string]bool{}
	for _, pod := range pods {
		if seen[pod.Owner] {
			continue
		}
		seen[pod.Owner] = true
		if deployment, ok := deploymentOf(p.Snapshot, pod); ok {
			step.Commands = append(step.Commands, p.Kubectl(pod.Namespace, "rollout", "restart", "deployment/"+deployment.Name))
		} else if strings.HasPrefix(pod.Owner, "statefulset/") || strings.HasPrefix(pod.Owner, "daemonset/") {
			step.Commands = append(step.Commands, p.Kubectl(pod.Namespace, "rollout", "restart", pod.Owner))
		}
	}
	if len(step.Commands) == 0 {
		step.Text = strings.TrimSuffix(text, ":") + "."
	}
	return step
}

// A statement is one that a trust policy lacks.
type statement struct {
	Effect    string
	Principal map[string]string
	Action    []string
	Condition map[string]map[string]string `json:",omitempty"`
}

// addStatement returns a command that keeps the rest of the policy, since IAM only replaces it whole.
func addStatement(p *check.Pass, arn string, allow statement) string {
	allow.Effect = "Allow"
	text, _ := json.Marshal(allow) // it holds only strings
	edit := shell.Join("jq", "-c", ".Statement = ([.Statement, "+string(text)+"] | flatten)")
	return p.AWS("iam", "update-assume-role-policy", "--role-name", aws.NameInARN(arn)) + ` --policy-document "$(` + showPolicy(p, arn) + " | " + edit + `)"`
}

func showPolicy(p *check.Pass, arn string) string {
	return p.AWS("iam", "get-role", "--role-name", aws.NameInARN(arn), "--query", "Role.AssumeRolePolicyDocument", "--output", "json")
}

func liftDenial(p *check.Pass, arn string) check.Step {
	return check.Do("If the pods are meant to have the role, narrow the Deny statement that this shows:", showPolicy(p, arn))
}
