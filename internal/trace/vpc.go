package trace

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func subnetHops(s *snapshot.Snapshot, subnet *aws.Subnet) []Hop {
	subjects := []string{"subnet/" + subnet.ID}
	tags := Hop{Name: "tags", Checks: []string{"shared-subnet-deletable"}, Subjects: subjects}
	tags.show("clusters in its tags", cmp.Or(strings.Join(subnet.Tags.Clusters(), ", "), "none"), subnet.From)

	table := routes.Table(s, subnet)
	way := Hop{Name: "routes", Checks: []string{"node-no-egress"}, Subjects: subjects, Gap: table.Gap()}
	if table.IsKnown() {
		_, target := routes.Default(table.Value())
		way.show("default route of "+table.Value().ID, cmp.Or(target, "none"), table.From())
	}
	room := Hop{Name: "addresses", Checks: []string{"subnet-exhausted"}, Subjects: subjects}
	if subnet.Free != nil {
		room.show("free in "+subnet.Zone, fmt.Sprint(*subnet.Free), subnet.From)
	}
	return []Hop{tags, way, room}
}

func securityGroupHops(_ *snapshot.Snapshot, group *aws.SecurityGroup) []Hop {
	hop := Hop{Name: "security group"}
	hop.show("name", group.Name, group.From)
	hop.show("clusters in its tags", cmp.Or(strings.Join(group.Tags.Clusters(), ", "), "none"), group.From)
	return []Hop{hop}
}

func vpcHops(s *snapshot.Snapshot, vpc *aws.VPC) []Hop {
	subjects := []string{"vpc/" + vpc.ID}
	dns := Hop{Name: "DNS", Checks: []string{"vpc-dns-disabled"}, Subjects: subjects}
	for _, name := range []string{aws.DNSSupport, aws.DNSHostnames} {
		if attribute := aws.VPCAttributes.Of(s).Require(vpc.ID + "/" + name); !dns.lacks(attribute.Gap()) {
			dns.show(name, fmt.Sprint(attribute.Value().On), attribute.From())
		}
	}
	ranges := Hop{Name: "ranges", Checks: []string{"cidr-overlap"}, Subjects: subjects}
	for _, block := range vpc.Ranges {
		ranges.show("range", block.String(), vpc.From)
	}
	return []Hop{dns, ranges}
}
