package identity

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func denialTo(role, blame string) string {
	return "User: arn:aws:sts::" + Account + ":assumed-role/" + role + "/1 is not authorized to perform: sqs:SendMessage " +
		"on resource: arn:aws:sqs:us-east-1:" + Account + ":mail " + blame
}

// ordersMay gives web-a the role "orders".
func ordersMay(statement Object) func() *Cluster {
	return With(OnManagedEKS, ReadsIAM, Role("orders", statement), func(c *Cluster) { c.GiveRole("orders", c.Pods[0]) })
}

// reportedDenial adds an event in which a role is refused a call on a queue.
func reportedDenial(role, blame string, statement Object) func() *Cluster {
	return With(ordersMay(statement), func(c *Cluster) { c.AddEvent("Pod", c.Pods[0], "SendFailed", denialTo(role, blame)) })
}

// No list holds a log, so it is no scenario: without it the check rightly passes.
func TestDenialInALog(t *testing.T) {
	c := With(ordersMay(Allow("s3:*", "*")), File("orders.log", "2026/03/05 08:59:01 send: "+denialTo("orders", noAllow)+"\n"))()
	result := check.Run([]*check.Check{rolePermissionMissing}, Read(t, c.Files()).Clusters[0], "")
	if len(result.Findings) != 1 || result.Findings[0].Evidence[0].Source != "orders.log:1" {
		t.Errorf("want one finding that quotes the log: %+v", result)
	}
}

const noAllow = "because no identity-based policy allows the sqs:SendMessage action"

var maySend = Allow("sqs:*", "*")

var deniedScenarios = []scenario{
	{
		Name: "a denial that stands", Build: reportedDenial("orders", noAllow, Allow("s3:*", "*")), Want: check.Failed,
		Says: []string{"pod/shop/web-a", "AWS said", "put-role-policy --role-name orders"},
	},
	{
		Name: "a denial on a key that no class names",
		Want: check.Failed,
		Says: []string{"kms:CreateGrant", "GrantIsForAWSResource"},
		Build: running(ebsImage+"v1.45.0", "", lacking("kms:*"), func(c site) {
			const restored = "7c1d2e3f-4a5b-4c6d-8e7f-9a0b1c2d3e4f"
			Key(restored, "Enabled", DeferToIAM())(c.Cluster)
			c.AddEvent("Pod", c.Pods[0], "FailedAttachVolume", "User: arn:aws:sts::"+Account+
				":assumed-role/controller/1 is not authorized to perform: kms:CreateGrant on resource: "+KeyARN(restored))
		}),
	},
	{Name: "a denial that has been mended", Build: reportedDenial("orders", noAllow, maySend), Want: check.Passed},
	{Name: "a pipeline's denial", Build: reportedDenial("pipeline", noAllow, maySend), Want: check.Passed},
	{
		Name: "a denial by the organization", Want: check.Failed, Says: []string{"administrators"},
		Build: reportedDenial("orders", "with an explicit deny in a service control policy", maySend),
	},
	{
		Name: "a denial by the queue", Want: check.Undecided, Says: []string{"resource-based policy"},
		Build: reportedDenial("orders", "with an explicit deny in a resource-based policy", maySend),
	},
}
