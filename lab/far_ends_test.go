package lab

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

// A neighbour is another VPC of the account, with a database and an instance that admit the cluster's VPC on port 5432.
type neighbour struct {
	vpc, subnet, table, group       string
	cidr, database, instanceAddress string
}

func (a *account) addNeighbour(number int) neighbour {
	made := strings.Fields(sh(a.t, "", fmt.Sprintf(`
		ask() { aws "${@:2}" --query "$1" --output text; }
		vpc=$(ask Vpc.VpcId ec2 create-vpc --cidr-block 10.%[1]d.0.0/16)
		one=$(ask Subnet.SubnetId ec2 create-subnet --vpc-id "$vpc" --cidr-block 10.%[1]d.0.0/24 --availability-zone %[2]sa)
		group=$(ask GroupId ec2 create-security-group --vpc-id "$vpc" --group-name data --description data)
		aws ec2 authorize-security-group-ingress --group-id "$group" --protocol tcp --port 5432 --cidr 10.20.0.0/16 >/dev/null
		aws rds create-db-subnet-group --db-subnet-group-name data-%[1]d --db-subnet-group-description data --subnet-ids "$one" >/dev/null
		echo "$vpc" "$one" "$group"
		ask 'RouteTables[0].RouteTableId' ec2 describe-route-tables --filters Name=vpc-id,Values="$vpc"
		ask DBInstance.Endpoint.Address rds create-db-instance --db-instance-identifier data-%[1]d --engine postgres --port 5432 \
			--db-instance-class db.t4g.micro --db-subnet-group-name data-%[1]d --vpc-security-group-ids "$group" \
			--availability-zone %[2]sa --no-publicly-accessible
		ask 'Instances[0].PrivateIpAddress' ec2 run-instances --image-id %[3]s --subnet-id "$one" --security-group-ids "$group"`,
		number, region, ownImage)))
	return neighbour{
		vpc: made[0], subnet: made[1], group: made[2], table: made[3], database: made[4], instanceAddress: made[5],
		cidr: fmt.Sprintf("10.%d.0.0/16", number),
	}
}

// routeTo has the private subnets and the neighbour send each other's traffic to the shell's $link.
func (a *account) routeTo(n neighbour, flag string) string {
	return fmt.Sprintf(`
		main=$(aws ec2 describe-route-tables --filters Name=vpc-id,Values=%[1]s Name=association.main,Values=true \
			--query 'RouteTables[0].RouteTableId' --output text)
		aws ec2 create-route --route-table-id "$main" --destination-cidr-block %[2]s %[4]s "$link"
		aws ec2 create-route --route-table-id %[3]s --destination-cidr-block 10.20.0.0/16 %[4]s "$link"`, a.vpc, n.cidr, n.table, flag)
}

func (a *account) peerWith(n neighbour) {
	sh(a.t, "", fmt.Sprintf(`
		link=$(aws ec2 create-vpc-peering-connection --vpc-id %s --peer-vpc-id %s \
			--query VpcPeeringConnection.VpcPeeringConnectionId --output text)
		aws ec2 accept-vpc-peering-connection --vpc-peering-connection-id "$link"`, a.vpc, n.vpc)+
		a.routeTo(n, "--vpc-peering-connection-id"))
}

// attachWith joins the two VPCs by a transit gateway, in zone a. moto propagates no route.
func (a *account) attachWith(n neighbour) {
	sh(a.t, "", fmt.Sprintf(`
		ask() { aws ec2 "${@:2}" --query "$1" --output text; }
		link=$(ask TransitGateway.TransitGatewayId create-transit-gateway)
		attach() {
			id=$(ask TransitGatewayVpcAttachment.TransitGatewayAttachmentId \
				create-transit-gateway-vpc-attachment --transit-gateway-id "$link" --vpc-id "$1" --subnet-ids "$2")
			table=$(ask 'TransitGatewayAttachments[0].Association.TransitGatewayRouteTableId' \
				describe-transit-gateway-attachments --transit-gateway-attachment-ids "$id")
			aws ec2 create-transit-gateway-route --transit-gateway-route-table-id "$table" \
				--transit-gateway-attachment-id "$id" --destination-cidr-block "$3"
		}
		attach %s %s 10.20.0.0/16
		attach %s %s %s`, a.vpc, a.subnets["private-a"], n.vpc, n.subnet, n.cidr)+a.routeTo(n, "--transit-gateway-id"))
}

// needingFarEnds gives each read of a path its cause, and returns the file with the needs.
func (c *cluster) needingFarEnds(t *testing.T) string {
	n := c.addNeighbour(31)
	c.peerWith(n)
	c.attachWith(c.addNeighbour(32))
	made := strings.Fields(sh(t, "", fmt.Sprintf(`
		system=$(aws efs create-file-system --query FileSystemId --output text)
		aws efs create-mount-target --file-system-id "$system" --subnet-id %s >/dev/null
		echo "$system::$(aws efs create-access-point --file-system-id "$system" --query AccessPointId --output text)"
		aws elbv2 describe-load-balancers --query 'LoadBalancers[0].DNSName' --output text`, n.subnet)))
	c.create(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "shared"}, "spec": {
		"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteMany"], "csi": {"driver": "efs.csi.aws.com", "volumeHandle": %q}}}`, made[0]))
	name := t.TempDir() + "/.kubeseam.yaml"
	writeFile(
		t,
		name,
		fmt.Sprintf(`needs: [{from: pod/default/web-a, reach: "%s:5432"}, {from: pod/default/web-a, reach: "%s:80"}]`,
			n.database, made[1]),
	)
	return name
}

func TestReachCrossesToOtherVPCs(t *testing.T) {
	c := newCluster(t)
	instance := c.launch(1, "a")[0]
	c.addNode(nodeOf(instance))
	from, peered, attached := "instance/"+*instance.InstanceId, c.addNeighbour(31), c.addNeighbour(32)
	kubeseam(t, "reach", from, peered.database+":5432").expect(t, 1)
	c.peerWith(peered)
	c.attachWith(attached)
	for link, n := range map[string]neighbour{"pcx-": peered, "tgw-rtb-": attached} {
		for _, to := range []string{n.database, n.instanceAddress} {
			kubeseam(t, "reach", from, to+":5432").expect(t, 0, link, n.group)
			kubeseam(t, "KUBECONFIG=/dev/null", "reach", from, to+":5432").expect(t, 0, link, n.group)
		}
		kubeseam(t, "reach", from, n.instanceAddress+":22").expect(t, 1, n.group)
	}

	c.create(t, fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "orders"}, "spec": {
		"selector": {"matchLabels": {"app": "orders"}}, "template": {"metadata": {"labels": {"app": "orders"}}, "spec": {"containers": [
			{"name": "orders", "image": "example.com/orders:1.0", "env": [{"name": "DATABASES", "value": "%s,%s"}]}]}}}}`,
		peered.database, attached.database))
	saved := t.TempDir() + "/snapshot.tar.gz"
	kubeseam(t, "collect", saved).expect(t, 0)
	kubeseam(t, "reach", from, attached.database+":5432", saved).expect(t, 0, "tgw-rtb-")

	// What the other checks conclude does not depend on whether the far VPCs were read.
	const asking = "dependency-unreachable"
	with, counts := countRequests(t, c.newTape(), never)
	without, fewer := countRequests(t, c.newTape(), never, "--skip="+asking)
	t.Logf("%d requests with the far ends, and %d without", sumOf(counts, always), sumOf(fewer, always))
	if counts["ec2:DescribeSubnets"] != fewer["ec2:DescribeSubnets"]+1 {
		t.Errorf("want one more list of subnets for both VPCs, got %v after %v", counts, fewer)
	}
	statuses := func(o outcome) map[string]any {
		all := map[string]any{}
		for _, own := range o.report(t).Checks {
			all[own.Check] = own.Status
		}
		delete(all, asking)
		return all
	}
	if got, want := statuses(with), statuses(without); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func always(string) bool { return true }
