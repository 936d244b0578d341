package health

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/subject"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const mailQueues = "arn:aws:sqs:" + Region + ":" + Account + ":mail-*"

// DeclaredNeeds are those that the suite gives the check.
var DeclaredNeeds = []access.Need{
	{
		Subject: subject.Parse("pod/shop/orders-0"), From: fact.Origin{Source: ".kubeseam.yaml", Line: 2},
		Call: access.Call{Action: "sqs:SendMessage", Resource: mailQueues, IsPattern: true},
	},
	{Subject: subject.Parse("role/orders"), Call: access.Call{Action: "sqs:PurgeQueue", Resource: "*"}, Cluster: "staging"},
}

// DeclaredConnections are those that the suite gives the check.
var DeclaredConnections = []paths.Need{{
	From:   paths.Target{Subject: subject.Parse("pod/shop/orders-0")},
	To:     paths.Target{Host: DatabaseHost, Port: 5432, Protocol: inet.TCP},
	Origin: fact.Origin{Source: ".kubeseam.yaml", Line: 5},
}}

func orders(statements ...Object) func() *Cluster {
	return With(OnManagedEKS, Wire, HasDatabase, ReadsIAM, Role("orders", statements...), func(c *Cluster) {
		c.GiveRole("orders", c.AddPod(Namespace, "orders-0", "example.com/orders:1.0", c.Nodes[0]))
	})
}

func init() { scenarios[needUnmet] = needScenarios }

var maySend = orders(Allow("sqs:Send*", mailQueues))

var needScenarios = []scenario{
	{Name: "met, beside a need of another cluster", Build: maySend, Want: check.Passed},
	{
		Name: "met for only some queues", Build: orders(Allow("sqs:*", mailQueues+"-eu")), Want: check.Failed,
		Says: []string{".kubeseam.yaml:2", "only on", "put-role-policy --role-name orders"},
	},
	{
		Name: "a plan detaches the policy", Want: check.Failed,
		Build: With(maySend, Plans(Deletes("aws_iam_role_policy_attachment.orders",
			Object{"id": "orders-1", "role": "orders", "policy_arn": PolicyARN("orders-rights")}))),
		Says: []string{`"change":"introduced"`, "This plan deletes aws_iam_role_policy_attachment.orders"},
	},
	{
		Name: "the role trusts no token", Want: check.Failed, Says: []string{"causedBy", "does not trust"},
		Build: With(maySend, func(c *Cluster) {
			c.DescribedRole("orders")["AssumeRolePolicyDocument"] = Document(To(Account, Allow("sts:AssumeRole", "*")))
		}),
		AlsoElsewhere: []string{"irsa-trust-mismatch"},
	},
	{
		Name:  "the inline policies are unread",
		Build: With(maySend, Without("aws/iam-list-role-policies-orders.json")),
		Want:  check.Undecided,
	},
	{
		Name: "a plan closes the database", Build: With(maySend, ClosesDatabase), Want: check.Failed,
		Says: []string{`"change":"introduced"`, ".kubeseam.yaml:5", "needs to reach " + DatabaseHost + ":5432"},
	},
	{Name: "the database is unread", Build: With(maySend, Without("aws/db-instances.json")), Want: check.Undecided},
	{Name: "no such subject", Build: OnManagedEKS, Want: check.Undecided, Says: []string{"pod/shop/orders-0"}},
}

func TestNeedInAnotherAccountIsUnknownUnlessTheRoleIsRefused(t *testing.T) {
	need := DeclaredNeeds[0]
	need.Call.Resource = "arn:aws:sqs:" + Region + ":444455556666:mail"
	guard := WithNeeds([]*check.Check{needUnmet}, []access.Need{need}, nil)
	for actions, want := range map[string]check.Status{"sqs:*": check.Undecided, "sns:*": check.Failed} {
		cluster := Read(t, orders(Allow(actions, "*"))().Files()).Clusters[0]
		if got := check.Run(guard, cluster, "").Outcomes[0].Status; got != want {
			t.Errorf("with %s: %s, want %s", actions, got, want)
		}
	}
}
