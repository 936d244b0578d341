package identity

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

type scenario = testcheck.Scenario

const (
	inIAM   = "arn:aws:iam::" + Account
	roleARN = inIAM + ":role/web"
)

// Each check's own test file adds its scenarios.
var scenarios = map[*check.Check][]scenario{}

func setEnv(pod *corev1.Pod, pairs ...string) {
	container := &pod.Spec.Containers[0]
	container.Env = nil
	for pair := range slices.Chunk(pairs, 2) {
		container.Env = append(container.Env, corev1.EnvVar{Name: pair[0], Value: pair[1]})
	}
}

func withoutVariables(c *Cluster) { setEnv(c.Pods[0]) }

func trusting(statements ...Object) func(*Cluster) {
	return func(c *Cluster) {
		c.Extra["aws/role.json"] = Object{
			"Role": Object{"RoleName": "web", "Arn": roleARN, "AssumeRolePolicyDocument": Object{"Statement": statements}},
		}
	}
}

// Scenarios hands them to the suite, which lies outside the package since it imports every topic.
var Scenarios = scenarios
