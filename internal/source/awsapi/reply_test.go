package awsapi

import (
	"io"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

func TestAReplyThatIsCutAnywhereIsAskedForAgain(t *testing.T) {
	member := element(
		"member",
		element("LoadBalancerName", "web"),
		element("Instances", element("member", element("InstanceId", "i-1"))),
		element("HealthCheck", element("Target", "TCP:80")),
		element("Subnets", element("member", "subnet-1")),
	)
	whole := element("DescribeLoadBalancersResponse",
		element("DescribeLoadBalancersResult", element("LoadBalancerDescriptions", member, member)))
	for length := range len(whole) {
		server := smithyhttp.ClientDoFunc(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(whole[:length]))}, nil
		})
		client := elb.New(elb.Options{
			Region: "eu-west-1", Retryer: sdk.NopRetryer{},
			HTTPClient: smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) { return fetchWhole(server, r) }),
		})
		reply, err := client.DescribeLoadBalancers(t.Context(), &elb.DescribeLoadBalancersInput{})
		if (err != nil && !isDamaged(err).Bool()) || (err == nil && len(reply.LoadBalancerDescriptions) != 2) {
			t.Errorf("cut after %q: got %v", whole[:length], err)
		}
	}
}
