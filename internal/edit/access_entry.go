package edit

import (
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// AccessEntry gives the role in its Field an access entry of the type in New.
var AccessEntry = define(spec{
	ID: "access-entry", Noun: "access entry for", Targets: targets{aws.EKSClusters}, Creates: true,
	Rights: []string{"eks:DescribeAccessEntry", "eks:CreateAccessEntry", "eks:DeleteAccessEntry", "iam:PassRole"},
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		return c.AWS("eks", "create-access-entry", "--cluster-name", e.Key(), "--principal-arn", e.Field, "--type", e.New.Text)
	},
	Apply: func(d *snapshot.Draft, e Edit) {
		if d.Name.Is(e.Key()) {
			principal := aws.Resource{ID: e.Field, From: trialOrigin}
			d.Put(aws.Principals, &aws.Principal{Resource: principal})
			d.Put(aws.AccessEntries, aws.NodeEntry(principal, e.Key(), e.New.Text))
			d.Put(aws.AccessPolicies, &aws.EntryPolicies{Resource: principal, Cluster: e.Key()})
		}
	},
	Risk: always("it lets the role sign in as a node"),
})
