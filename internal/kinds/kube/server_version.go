package kube

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ServerVersions holds the one version that the API server reports.
var ServerVersions = snapshot.Define[*ServerVersion](snapshot.Spec{
	ID: "server-versions", Name: "the Kubernetes version", Source: snapshot.FromKubernetes, Scope: snapshot.InCluster,
	Save: func(c snapshot.Cluster, _ []string) string {
		return c.Kubectl("", "version", "-o", "json").Into("version.json").String()
	},
})

// A ServerVersion is the version that the API server reports.
type ServerVersion struct {
	Version string      `json:"Version"`
	From    fact.Origin `json:"From"`
}

// Key is constant: a cluster has one version.
func (*ServerVersion) Key() string { return "server" }
