package machine

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Joins come from the logs of kubeadm and the kubelet.
var Joins = snapshot.Define[*Join](snapshot.Spec{
	ID: "joins", Name: "the log of kubeadm join", Scope: snapshot.InCluster,
	Save: snapshot.Advice("run kubeadm join again with --v=5, and add its output"),
})

// A Join is what a log tells of the last try to reach an API server. Any address may be zero.
type Join struct {
	// Typed is the address that was given to kubeadm, and Published the one that the log shows cluster-info to have.
	Typed     inet.Address `json:"Typed"`
	Published inet.Address `json:"Published"`
	TypedFrom fact.Origin  `json:"TypedFrom"`
	// Unreachable is the address at which the join failed after discovery, with Failure for a reason.
	Unreachable inet.Address `json:"Unreachable"`
	Failure     string       `json:"Failure"`
	// Uncovered is a name for which the certificate was refused, since it has only those in Offered.
	Uncovered string   `json:"Uncovered"`
	Offered   []string `json:"Offered"`
	// Date is that of the last line of the log that has one, or "".
	Date snapshot.Added[string] `json:"Date"`
	From fact.Origin            `json:"From"`
}

// Key returns the log's name.
func (j *Join) Key() string { return j.From.Source }
