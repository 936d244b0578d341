package awsapi

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
)

// A countingClient answers each request with an empty reply.
type countingClient struct{ requests atomic.Int32 }

func (c *countingClient) Do(*http.Request) (*http.Response, error) {
	c.requests.Add(1)
	const body = "<Response><DescribeTagsResult/><ListRolesResult/></Response>"
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestAFleetSharesBudgetsByAccountAndRepliesByPrincipal(t *testing.T) {
	var fleet Fleet
	var server countingClient
	for _, test := range []struct {
		caller, region string
		// requests is the number that the caller adds to those before it.
		requests int32
	}{
		{"arn:aws:sts::111122223333:assumed-role/reader/one", "eu-west-1", 4},
		{"arn:aws:sts::111122223333:assumed-role/reader/two", "eu-west-1", 0},
		{"arn:aws:sts::111122223333:assumed-role/reader/one", "us-east-1", 3},
		{"arn:aws:sts::111122223333:assumed-role/admin/one", "eu-west-1", 4},
		{"arn:aws:iam::444455556666:user/me", "eu-west-1", 4},
		{"", "eu-west-1", 4},
		{"", "eu-west-1", 4},
	} {
		before := server.requests.Load()
		c := newClients(
			sdk.Config{Region: test.region, HTTPClient: &server, BaseEndpoint: new("http://127.0.0.1:1")},
			fleet.spender(test.caller),
		)
		_, vpcs := c.ec2.DescribeVpcs(t.Context(), &ec2.DescribeVpcsInput{})
		_, subnets := c.ec2.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{})
		_, tags := c.elbv2.DescribeTags(t.Context(), &elbv2.DescribeTagsInput{ResourceArns: []string{"a"}})
		_, roles := c.iam.ListRoles(t.Context(), &iam.ListRolesInput{})
		if got, err := server.requests.Load()-before, errors.Join(
			vpcs,
			subnets,
			tags,
			roles,
		); got != test.requests ||
			err != nil {
			t.Errorf("%q in %s made %d requests, want %d (%v)", test.caller, test.region, got, test.requests, err)
		}
	}
	var buckets []string
	for key := range fleet.limiters.results.Range {
		if b := key.(bucket); b.account == "111122223333" {
			buckets = append(buckets, strings.Join([]string{b.service, b.action, b.region}, "/"))
		}
	}
	want := []string{
		"EC2/DescribeSubnets/eu-west-1",
		"EC2/DescribeSubnets/us-east-1",
		"EC2/DescribeVpcs/eu-west-1",
		"EC2/DescribeVpcs/us-east-1",
		"Elastic Load Balancing v2//eu-west-1",
		"Elastic Load Balancing v2//us-east-1",
		"IAM//",
	}
	if slices.Sort(buckets); !slices.Equal(buckets, want) {
		t.Errorf("got the buckets %q", buckets)
	}
}
