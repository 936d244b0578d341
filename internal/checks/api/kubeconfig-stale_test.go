package api

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const oldEndpoint = "https://OLD1.gr7.us-east-1.eks.amazonaws.com"

func client(account, server, ca, execVersion string) func(*Cluster) {
	name := "arn:aws:eks:us-east-1:" + account + ":cluster/prod"
	return File("kubeconfig.json", Object{
		"apiVersion": "v1",
		"kind":       "Config",
		"clusters":   []Object{{"name": name, "cluster": Object{"server": server, "certificate-authority-data": EncodedCA(ca)}}},
		"contexts":   []Object{{"name": "prod", "context": Object{"cluster": name, "user": "me"}}},
		"users": []Object{
			{"name": "me", "user": Object{"exec": Object{"apiVersion": "client.authentication.k8s.io/" + execVersion}}},
		},
	})
}

func init() { scenarios[kubeconfigStale] = kubeconfigScenarios }

var kubeconfigScenarios = []scenario{
	{
		Name:  "the cluster was made again",
		Build: With(OnManagedEKS, client(Account, oldEndpoint, "old", "v1beta1")),
		Want:  check.Failed,
		Says:  []string{"update-kubeconfig", "OLD1"},
	},
	{
		Name:  "only the CA is old",
		Build: With(OnManagedEKS, client(Account, Endpoint, "old", "v1beta1")),
		Want:  check.Failed,
		Says:  []string{"SHA-256"},
	},
	{
		Name:  "a removed exec version",
		Build: With(OnManagedEKS, client(Account, Endpoint, "prod", "v1alpha1")),
		Want:  check.Failed,
		Says:  []string{"invalid apiVersion"},
	},
	{
		Name:  "a current one",
		Build: With(OnManagedEKS, client(Account, Endpoint, "prod", "v1beta1")),
		Want:  check.Passed,
	},
	{
		Name:  "a tunnel",
		Build: With(OnManagedEKS, client(Account, "https://localhost:8443", "prod", "v1beta1")),
		Want:  check.Passed,
	},
	{
		Name:  "a namesake in another account",
		Build: With(OnManagedEKS, client("444455556666", oldEndpoint, "old", "v1beta1")),
		Want:  check.NotApplicable,
	},
	{
		Name:  "the cluster was not described",
		Build: With(OnManagedEKS, client(Account, oldEndpoint, "old", "v1beta1"), Without("aws/cluster.json")),
		Want:  check.Undecided,
		Says:  []string{"describe-cluster"},
	},
}
