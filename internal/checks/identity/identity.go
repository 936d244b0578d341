// Package identity holds the checks on how pods get AWS credentials.
package identity

import (
	"embed"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

//go:embed *.md
var pages embed.FS

// Checks lists the topic's checks.
var Checks = check.Topic("identity", pages, irsaTrustMismatch, podIdentityBroken, MetadataUnreachable, rolePermissionMissing,
	keyUnusable, imagePullDenied)

// accounts lists the ServiceAccounts. The list of the given kind is the one that may show more that matter.
func accounts[T snapshot.Record](kind *snapshot.KindOf[T]) func(*check.Pass) check.Subjects[*credentials.Account] {
	return func(p *check.Pass) check.Subjects[*credentials.Account] {
		return check.List(credentials.Accounts(p.Snapshot),
			func(a *credentials.Account) subject.Refs { return subject.List(a.Subject()) },
			kind.Unlisted(p.Snapshot))
	}
}

func subjectsOf(a *credentials.Account, pods []*kube.Pod) subject.Refs {
	return append(subject.List(a.Subject()), subject.Of(pods)...)
}

// deploymentOf returns the Deployment that a pod belongs to, if it was read.
func deploymentOf(s *snapshot.Snapshot, pod *kube.Pod) (*kube.Workload, bool) {
	if kind, key := pod.Workload(); kind == kube.Deployments {
		return kube.Deployments.Find(s, key)
	}
	return nil, false
}

// restart has no command for a pod without a controller, since nothing would bring that back.
func restart(s *snapshot.Snapshot, text string, pods []*kube.Pod) check.Remedy {
	var commands []shell.Command
	seen := map[subject.Ref]bool{}
	for _, pod := range pods {
		if seen[pod.Owner] {
			continue
		}
		seen[pod.Owner] = true
		if deployment, ok := deploymentOf(s, pod); ok {
			commands = append(commands, s.Kubectl(pod.Namespace, "rollout", "restart", "deployment/"+deployment.Name))
		} else if pod.Owner.Type == "statefulset" || pod.IsOfDaemonSet() {
			commands = append(commands, s.Kubectl(pod.Namespace, "rollout", "restart", pod.Owner.String()))
		}
	}
	if len(commands) == 0 {
		text = strings.TrimSuffix(text, ":") + "."
	}
	return check.Do(text, commands...)
}

// A statement is one that a trust policy lacks.
type statement struct {
	Effect    string
	Principal map[string]string
	Action    []string
	Condition map[string]map[string]string `json:",omitempty"`
}

// addStatement returns a command that keeps the rest of the policy, since IAM only replaces it whole.
func addStatement(s *snapshot.Snapshot, arn string, allow statement) shell.Command {
	allow.Effect = "Allow"
	update := s.AWS("iam", "update-assume-role-policy", "--role-name", aws.NameInARN(arn))
	add := shell.New("jq", "-c", ".Statement = ([.Statement, "+shell.JSON(allow)+"] | flatten)")
	return shell.Format(`%s --policy-document "$(%s | %s)"`, update, showPolicy(s, arn), add)
}

func showPolicy(s *snapshot.Snapshot, arn string) shell.Command {
	return s.AWS("iam", "get-role", "--role-name", aws.NameInARN(arn), "--query", "Role.AssumeRolePolicyDocument", "--output",
		"json")
}

func liftDenial(s *snapshot.Snapshot, arn string) check.Remedy {
	return check.Do("If the pods are meant to have the role, narrow the Deny statement that this shows:", showPolicy(s, arn))
}
