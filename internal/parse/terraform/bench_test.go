package terraform_test

import (
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// planOf creates a cluster, and beside it subnets, tables, groups, rules and buckets under count, all linked by their
// configuration.
func planOf(resources int) fstest.MapFS {
	plan := moduleCluster(21, Object{})
	paired := func(name string) Ref { return Ref{name + ".many", "count.index"} }
	inVPC := Ref{"aws_vpc.main.id"}
	plan.Changes = append(plan.Changes, Creates("aws_vpc.main", Object{"cidr_block": "10.0.0.0/8"}),
		Creates("aws_internet_gateway.main", Object{}))
	for i := 0; len(plan.Changes) < resources; i++ {
		add := func(kind string, values Object) {
			plan.Changes = append(plan.Changes, Creates(fmt.Sprintf("%s.many[%d]", kind, i), values))
		}
		block := fmt.Sprintf("10.%d.%d.0/24", i/256, i%256)
		add("aws_subnet", Object{
			"vpc_id": inVPC, "cidr_block": block, "availability_zone": Region + Zones[i%3], "tags": Object{"Name": block},
		})
		add("aws_route_table", Object{"vpc_id": inVPC, "route": Ref{}})
		add("aws_route_table_association", Object{"subnet_id": paired("aws_subnet"), "route_table_id": paired("aws_route_table")})
		add(
			"aws_route",
			Object{
				"route_table_id":         paired("aws_route_table"),
				"destination_cidr_block": "0.0.0.0/0",
				"gateway_id":             Ref{"aws_internet_gateway.main.id"},
			},
		)
		add("aws_security_group", Object{"vpc_id": inVPC, "name": block})
		add(
			"aws_vpc_security_group_ingress_rule",
			Object{
				"security_group_id": paired("aws_security_group"),
				"ip_protocol":       "tcp",
				"from_port":         443,
				"to_port":           443,
				"cidr_ipv4":         block,
			},
		)
		add("aws_iam_role", Object{"name": fmt.Sprint("role-", i), "assume_role_policy": `{"Statement": []}`})
		add("aws_s3_bucket", Object{"bucket": block})
	}
	return alone(plan).Files()
}

// BenchmarkGrowth reads and checks a plan of 1,000 resources and one of 10,000 in turn, and reports the ratio of their times.
func BenchmarkGrowth(b *testing.B) {
	var spent [2]time.Duration
	plans := [2]fstest.MapFS{planOf(1_000), planOf(10_000)}
	for b.Loop() {
		for i, plan := range plans {
			start := time.Now()
			if result := check.Run(checks.All(), Read(b, plan).Clusters[0], ""); len(result.Findings) == 0 {
				b.Fatal("nothing was found")
			}
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "times")
}
