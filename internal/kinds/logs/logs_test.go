package logs

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func collect(log string) []*Line {
	var c Collector
	for line := range strings.Lines(log) {
		c.Add([]byte(line), fact.Origin{})
	}
	var read snapshot.Read
	c.Into(&read)
	return Lines.ReadIn(&read)
}

const refusal = `W1225 06:05:35.196010 1 aws.go:2801] Error opening ingress rules: "Multiple tagged security groups found for instance i-0abc; ensure only the k8s security group is tagged; the tagged groups were sg-0123456789(a) sg-9876543210(b) "
E1225 06:05:35.196127 1 controller.go:302] "Unhandled Error" err="error processing service shop/web (retrying): Multiple tagged security groups found for instance i-0abc; ensure only the k8s security group is tagged; the tagged groups were sg-0123456789(a) sg-9876543210(b) "
`

func TestKnownLines(t *testing.T) {
	for _, test := range []struct {
		log, subject, resource string
		topic                  Topic
		groups                 []string
	}{
		{refusal, "service/shop/web", "i-0abc", SaysAmbiguousGroups, []string{"sg-0123456789", "sg-9876543210"}},
		{
			`[pod/lbc/controller] {"level":"error","controller":"targetGroupBinding","namespace":"shop","name":"b","error":"expected exactly one securityGroup tagged with kubernetes.io/cluster/prod and map[k:v] for eni eni-01, got: [] (clusterName: prod)"}`,
			"targetgroupbinding/shop/b", "eni-01", SaysAmbiguousGroups, nil,
		},
		{
			`{"level":"error","controller":"ingress","namespace":"shop","name":"web","error":"couldn't auto-discover subnets: subnets count less than minimal required count: 1 \u003c 2"}`,
			"ingress/shop/web", "", SaysNoSubnets, nil,
		},
		{`{"level":"error","tgb":{"name":"b","namespace":"shop"},"error":"providerID is not specified for node: ip-10-0-0-1"}`, "targetgroupbinding/shop/b", "ip-10-0-0-1", SaysMissingProviderID, nil},
		{`W0101 00:00:00.0 1 aws.go:1] No tagged subnets found; will fall-back to the current subnet only.  This is likely`, "", "", SaysOwnSubnetOnly, nil},
	} {
		got := collect(test.log)
		if len(got) != 1 || got[0].Topic != test.topic || got[0].Subject.String() != test.subject ||
			got[0].Resource != test.resource ||
			!slices.Equal(got[0].Groups, test.groups) {
			t.Errorf("%s\ngot %d lines: %+v", test.log, len(got), got)
		}
	}
}

func TestALaterSuccessEndsAComplaint(t *testing.T) {
	const success = `I1225 06:06:00.000000 1 event.go:395] "Event occurred" object="shop/web" kind="Service" reason="EnsuredLoadBalancer"` +
		"\n"
	if got := collect(refusal + success); len(got) != 0 {
		t.Errorf("after a success: %+v", got[0])
	}
	if got := collect(success + refusal + strings.Replace(success, "shop/web", "shop/api", 1)); len(got) != 1 {
		t.Errorf("after another Service's success: %d lines", len(got))
	}
}
