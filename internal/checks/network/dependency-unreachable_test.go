package network

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fix"
	"github.com/kubeseam/kubeseam/internal/parse/errorline"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() { scenarios[dependencyUnreachable] = dependencyScenarios }

var (
	callsDatabase  = AppVariable("DATABASE_URL", "postgres://web:hunter2@"+DatabaseHost+":5432/orders")
	databaseClosed = admit("database", Permit("tcp", 5432, 5432, controlPlane))
	takesConfigMap = ChangeApp(func(c *corev1.Container) {
		source := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "web"}}
		c.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: source}}
	})
)

func aliasOf(host string) change {
	return func(c *Cluster) {
		c.AddService("db").Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: host}
	}
}

func databaseClient(replicas int32) change {
	return func(c *Cluster) {
		d := c.AddDeployment("reports", "example.com/reports:1.0", "--database="+DatabaseHost)
		d.Spec.Replicas, d.Status = &replicas, appsv1.DeploymentStatus{}
	}
}

var dependencyScenarios = []scenario{
	{
		Name:    "the database admits another group",
		Build:   wired(HasDatabase, callsDatabase, databaseClosed, noOtherCallees),
		Want:    check.Failed,
		Says:    []string{"deployment/shop/web", DatabaseHost, "DATABASE_URL", "FromPort=5432", "GroupId=" + ID("sg", "nodes")},
		SaysNot: []string{"hunter2", `"pod/shop/`},
		Grade:   fix.Disruptive,
	},
	{
		Name: "another port than the database's",
		Build: wired(
			HasDatabase,
			admit("database", fromNodes),
			AppVariable("DB_HOST", DatabaseHost),
			AppVariable("DB_PORT", "3306"),
		),
		Want: check.Failed,
		Says: []string{"Call it on port 5432"},
	},
	{
		Name:  "through an ExternalName Service",
		Build: wired(HasDatabase, aliasOf(DatabaseHost), AppVariable("DB_HOST", "db"), databaseClosed),
		Want:  check.Failed,
		Says:  []string{"db.shop.svc", DatabaseHost},
	},
	{
		Name:  "a ConfigMap names a closed cache",
		Build: wired(HasCache, admit("cache"), takesConfigMap, ConfigMap("shop/web", "REDIS_ADDR", CacheHost)),
		Want:  check.Failed,
		Says:  []string{"the cache", "REDIS_ADDR of ConfigMap shop/web", "FromPort=6379"},
	},
	{
		Name: "two brokers of one closed cluster",
		Build: wired(admit("kafka"), func(c *Cluster) {
			c.AddServiceInterface("[DO NOT DELETE] Amazon MSK network interface for cluster arn:aws:kafka:"+Region+":"+Account+
				":cluster/events/1a2b-2.", "kafka", "10.0.1.202")
		}, AppVariable("BROKERS", "b-1.events.abc123.c2.kafka.us-east-1.amazonaws.com:9094,"+
			"b-2.events.abc123.c2.kafka.us-east-1.amazonaws.com:9094")),
		Want: check.Failed,
		Says: []string{"Kafka cluster", "FromPort=9094"},
	},
	{
		Name:  "a plan closes the database",
		Build: wired(HasDatabase, callsDatabase, ClosesDatabase),
		Want:  check.Failed,
		Says:  []string{`"change":"introduced"`, "aws_security_group_rule.database_from_nodes"},
	},
	{
		Name: "a new workload names a closed database",
		Build: wired(HasDatabase, databaseClosed, func(c *Cluster) {
			c.ProposeDeployment("reports").Spec.Containers[0].Args = []string{"--database", DatabaseHost}
		}),
		Want: check.Failed,
		Says: []string{`"change":"introduced"`, "deployment/shop/reports"},
	},
	{Name: "the database admits the nodes", Build: wired(HasDatabase, callsDatabase), Want: check.Passed},
	{Name: "scaled to zero", Build: wired(HasDatabase, databaseClosed, databaseClient(0)), Want: check.NotApplicable},
	{
		Name: "no data service is named, and RDS was not read",
		Build: wired(
			AppVariable("QUEUE_URL", "https://sqs.us-east-1.amazonaws.com/1/q"),
			aliasOf("db.example.com"),
			AppVariable("DB_HOST", "db"),
		),
		Want: check.NotApplicable,
	},
	{
		Name:  "another account's database",
		Build: wired(HasDatabase, databaseClosed, AppVariable("DB_HOST", "orders.zzzzzzzzzzzz.us-east-1.rds.amazonaws.com")),
		Want:  check.Undecided,
	},
	{
		Name:  "RDS was not read",
		Build: wired(HasDatabase, databaseClosed, callsDatabase, Without("aws/db-instances.json")),
		Want:  check.Undecided,
		Says:  []string{"describe-db-instances"},
	},
	{
		Name:  "the ConfigMap was not read",
		Build: wired(HasDatabase, takesConfigMap),
		Want:  check.Undecided,
		Says:  []string{"kubectl get configmaps -A", "deployment/shop/web"},
	},
}

func TestTheLinesOfDatabaseDrivers(t *testing.T) {
	for line, want := range map[string]check.Match{
		"Error: connect ETIMEDOUT 10.0.3.7:3306":                                                                                               check.Vague,
		"failed to connect: dial tcp [fd00::7]:6379: i/o timeout":                                                                              check.Vague,
		`connection to server at "10.0.3.7", port 5432 failed: Connection timed out`:                                                           check.Vague,
		"SQLSTATE[HY000] [2002] Connection timed out":                                                                                          check.Vague,
		"Can't connect to MySQL server on '" + DatabaseHost + "' (110)":                                                                        check.ByWords,
		"Error 110 connecting to " + CacheHost + ":6379. Connection timed out.":                                                                check.ByWords,
		"ConnectTimeoutException: connection timed out: " + CacheHost + "/10.0.3.7:6379":                                                       check.ByWords,
		"failed to connect to `host=" + DatabaseHost + " user=web database=orders`: dial error (timeout: dial tcp 10.0.3.7:5432: i/o timeout)": check.ByWords,

		"dial tcp: lookup " + DatabaseHost + " on 172.20.0.10:53: read udp 10.0.1.5:41234->172.20.0.10:53: i/o timeout": check.NoMatch,
		"failed to connect: lookup " + DatabaseHost + " on 172.20.0.10:53: i/o timeout":                                 check.NoMatch,
		"dial tcp 10.0.3.7:5432: connect: connection refused":                                                           check.NoMatch,
		"kubelet.go:1521] dial tcp 10.0.3.7:443: i/o timeout":                                                           check.NoMatch,
	} {
		if _, got := dependencyUnreachable.Lines.Matching(line, errorline.Parse(line)); got != want {
			t.Errorf("%s: got %d, want %d", line, got, want)
		}
	}
}
