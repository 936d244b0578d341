package files_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	tc "github.com/kubeseam/kubeseam/internal/testcluster"
)

func TestATransitGatewaysRoutesNeedTheirTable(t *testing.T) {
	const table = "tgw-rtb-0123456789abcdef0"
	routes := func(more string) string {
		return `{"Routes": [{"DestinationCidrBlock": "10.0.0.0/8", "State": "blackhole"}, {"State": "deleted"}]` + more + "}"
	}
	whole := routes(`, "AdditionalRoutesAvailable": false`)
	attached := `{"TransitGatewayAttachments": [{"TransitGatewayAttachmentId": "a", "TransitGatewayId": "tgw-1",
		"Association": {"TransitGatewayRouteTableId": "` + table + `", "State": "associated"}}]}`
	for title, files := range map[string]replies{
		"its file's name gives 1 false":    {"routes-" + table + ".json": whole},
		"the only table gives 1 false":     {"routes.json": whole, "attachments.json": attached},
		"no name gives nothing":            {"routes.json": whole},
		"further routes gives 1 true":      {table + ".json": routes(`, "AdditionalRoutesAvailable": true`)},
		"another reply gives nothing":      {table + ".json": routes("")},
		"an empty table gives 0 false":     {table + ".yaml": "AdditionalRoutesAvailable: false\nRoutes: []\n"},
		"an unreadable range gives 0 true": {table + ".json": strings.Replace(whole, "10.0.0.0/8", "10.x.x.x/8", 1)},
	} {
		got := "nothing"
		if read, ok := aws.TransitRoutes.Find(files.gather(t).Clusters[0].After, table); ok {
			got = fmt.Sprint(len(read.Routes), read.Partial)
		}
		if !strings.HasSuffix(title, " gives "+got) {
			t.Errorf("%s: got %s", title, got)
		}
	}
}

func TestListenersOfBothGenerations(t *testing.T) {
	const (
		arn       = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:loadbalancer/net/edge/1"
		balancers = `{"LoadBalancers": [{"LoadBalancerArn": "` + arn + `", "LoadBalancerName": "edge", "Type": "network"}]}`
		classic   = `{"LoadBalancerDescriptions": [{"LoadBalancerName": "edge",
			"ListenerDescriptions": [{"Listener": {"Protocol": "ssl", "LoadBalancerPort": 443, "InstancePort": 30000}}]}]}`
		none = `{"Listeners": []}`
	)
	page := func(port int, next string) string {
		listeners := []tc.Object{{"LoadBalancerArn": arn, "Port": port, "Protocol": "TCP"}}
		return jsonOf(tc.Object{"Listeners": listeners, "NextMarker": next})
	}
	for title, files := range map[string]replies{
		"a classic one gives [{443 SSL}]":     {"lb.json": classic},
		"a reply gives [{80 TCP}]":            {"lb.json": balancers, "any.json": page(80, "")},
		"two pages gives [{81 TCP} {80 TCP}]": {"lb.json": balancers, "1.json": page(80, "next"), "2.json": page(81, "")},
		"a first page gives unknown":          {"lb.json": balancers, "1.json": page(80, "next")},
		"no reply gives unknown":              {"lb.json": balancers},
		"an empty one with its name gives []": {"lb.json": balancers, "elbv2-describe-listeners-edge.json": none},
		"an empty one with its id gives []":   {"lb.json": balancers, "elbv2-describe-listeners-1.json": none},
		"another's empty one gives unknown":   {"lb.json": balancers, "elbv2-describe-listeners-edge-eu.json": none},
	} {
		s, got := files.gather(t).Clusters[0].After, "unknown"
		if listeners, ok := aws.ListenersOf(s, aws.AllBalancers(s)[0]).Get(); ok {
			got = fmt.Sprint(listeners)
		}
		if !strings.HasSuffix(title, " gives "+got) {
			t.Errorf("%s: got %s", title, got)
		}
	}
}

func TestOnlyTheDescriptionsThatAWSWritesAreKept(t *testing.T) {
	const kafka = aws.KafkaInterface + "arn:aws:kafka:eu-west-1:111122223333:cluster/events/a1-4."
	for description, want := range map[string]string{
		aws.RDSInterface: aws.RDSInterface, "ES catalog": "ES catalog", "ElastiCache+carts-001": "ElastiCache carts-001",
		"DO NOT DELETE - " + kafka: "DO NOT DELETE - " + kafka, "hunter2 " + kafka: kafka,
		"ES password hunter2": "", aws.RDSInterface + " hunter2": "", "ElastiCache key=hunter2": "",
	} {
		reply := jsonOf(tc.Object{"NetworkInterfaces": []tc.Object{{"NetworkInterfaceId": "eni-1", "Description": description}}})
		if got := aws.Interfaces.Seen(replies{"a.json": reply}.gather(t).Clusters[0].After)[0].Description; got != want {
			t.Errorf("of %q, got %q", description, got)
		}
	}
}

func TestADatabaseWithUnreadableGroupsIsNotUsed(t *testing.T) {
	_, err := aws.RepliesWith("DBInstances")[0].Decode(
		[]byte(`{"DBInstanceIdentifier": "a", "VpcSecurityGroups": "x"}`),
		fact.Origin{},
	)
	if err == nil || !strings.Contains(err.Error(), "VpcSecurityGroups") {
		t.Errorf("got %v", err)
	}
}
