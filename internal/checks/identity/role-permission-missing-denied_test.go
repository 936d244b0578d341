package identity

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// loggedDenial gives web-a the role "orders", and a log in which a role is refused a call on a queue.
func loggedDenial(role, blame string, statements ...Object) func() *Cluster {
	return With(OnManagedEKS, ReadsIAM, Role("orders", statements...), func(c *Cluster) {
		c.GiveRole("orders", c.Pods[0])
		c.Extra["orders.log"] = `{"level":"error","msg":"User: arn:aws:sts::` + Account + `:assumed-role/` + role +
			`/1 is not authorized to perform: sqs:SendMessage on resource: arn:aws:sqs:us-east-1:` + Account + `:mail ` + blame + `"}` + "\n" +
			`{"level":"info","msg":"retrying"}` + "\n"
	})
}

const noAllow = "because no identity-based policy allows the sqs:SendMessage action"

var maySend = Allow("sqs:*", "*")

var deniedScenarios = []scenario{
	{
		Name: "a denial that stands", Build: loggedDenial("orders", noAllow, Allow("s3:*", "*")), Want: check.Failed,
		Says: []string{"pod/shop/web-a", "AWS said", "put-role-policy --role-name orders"},
	},
	{Name: "a denial that has been mended", Build: loggedDenial("orders", noAllow, maySend), Want: check.Passed},
	{Name: "a pipeline's denial", Build: loggedDenial("pipeline", noAllow, maySend), Want: check.Passed},
	{
		Name: "a denial by the organization", Want: check.Failed, Says: []string{"administrators"},
		Build: loggedDenial("orders", "with an explicit deny in a service control policy", maySend),
	},
	{
		Name: "a denial by the queue", Want: check.Undecided, Says: []string{"resource-based policy"},
		Build: loggedDenial("orders", "with an explicit deny in a resource-based policy", maySend),
	},
}
