package awsapi

import (
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func findInstances(c *call) error {
	return eachFilter(c, "instance-id", c.unread(c.ends.instances), func(_ context.Context, filters []ec2types.Filter) error {
		return listInstances(c, filters)
	})
}

// findInterfaces asks for all of a service's, since a host name does not give a description exactly.
func findInterfaces(c *call) error {
	values := map[string][]string{}
	for _, address := range c.outside() {
		name := addressFilter(address)
		values[name] = append(values[name], address.String())
	}
	isNear := map[aws.Service]bool{}
	for _, eni := range aws.Interfaces.ReadIn(c.reads...) {
		isNear[eni.Service()] = true
	}
	for _, service := range c.ends.services {
		if !isNear[service] {
			values["description"] = append(values["description"], descriptionFilters[service.Sort])
		}
	}
	for name, own := range xslices.InKeyOrder(values) {
		if err := eachFilter(c, name, own, func(_ context.Context, filters []ec2types.Filter) error {
			input := &ec2.DescribeNetworkInterfacesInput{
				Filters:                 filters,
				MaxResults:              ec2PageSize,
				IncludeManagedResources: new(true),
			}
			return pagesWhere(c, ec2.NewDescribeNetworkInterfacesPaginator(c.ec2, input), c.ends.holds)
		}); err != nil {
			return err
		}
	}
	return nil
}

var descriptionFilters = map[string]string{
	aws.CacheInterface:  "ElastiCache*",
	aws.SearchInterface: aws.SearchInterface + "*",
	aws.KafkaInterface:  "*" + aws.KafkaInterface + "*",
	aws.MountInterface:  aws.MountInterface + "*",
}

// Pods' subnets often lie in this range, which is neither private nor public.
var sharedRange = netip.MustParsePrefix("100.64.0.0/10")

func addressFilter(address netip.Addr) string {
	switch {
	case address.Is6():
		return "ipv6-addresses.ipv6-address"
	case address.IsPrivate() || sharedRange.Contains(address):
		return "addresses.private-ip-address"
	}
	return "association.public-ip"
}

// descriptionsAtEnds returns those of the interfaces that hold a far end.
func (c *call) descriptionsAtEnds() []string {
	held := xslices.Filter(aws.Interfaces.ReadIn(c.soFar()...), c.ends.holds)
	return distinct(xslices.Map(held, func(eni *aws.Interface) string { return eni.Description }))
}

// descriptionOf returns that of a load balancer's interfaces.
func descriptionOf(b *aws.Balancer) string {
	if _, name, ok := strings.Cut(b.ID, ":loadbalancer/"); ok {
		return "ELB " + name
	}
	return "ELB " + b.Name
}

// isAtEnd returns the test for a load balancer that a far end names, or has the address of.
func (c *call) isAtEnd() func(*aws.Balancer) bool {
	descriptions := c.descriptionsAtEnds()
	return func(b *aws.Balancer) bool {
		return c.ends.has(b.DNSName, "dualstack."+b.DNSName, b.Name, b.ID) || slices.Contains(descriptions, descriptionOf(b))
	}
}

var balancerHost = regexp.MustCompile(`\.elb\.([^.]+\.)?amazonaws\.com(\.cn)?$`)

// lacksBalancer reports whether a far end is a load balancer that the cluster's VPC does not hold.
func (c *call) lacksBalancer() bool {
	isNear := map[string]bool{}
	for _, b := range slices.Concat(aws.Balancers.ReadIn(c.reads...), aws.ClassicBalancers.ReadIn(c.reads...)) {
		isNear[strings.ToLower(b.DNSName)], isNear[descriptionOf(b)] = true, true
	}
	described := xslices.Filter(c.descriptionsAtEnds(), func(text string) bool { return strings.HasPrefix(text, "ELB ") })
	return slices.ContainsFunc(append(described, c.ends.matching(balancerHost)...), func(name string) bool {
		return !isNear[strings.TrimPrefix(name, "dualstack.")]
	})
}

func findBalancersIn[Page, Options any](c *call, p paginator[Page, Options]) error {
	if !c.lacksBalancer() {
		return nil
	}
	c.hasAsked.Store(true)
	isAtEnd := c.isAtEnd()
	return pagesWhere(c, p, func(b *aws.Balancer) bool { return b.VPC != c.vpc && isAtEnd(b) })
}

func findClassicBalancers(c *call) error {
	return findBalancersIn(
		c,
		elb.NewDescribeLoadBalancersPaginator(c.elb, &elb.DescribeLoadBalancersInput{PageSize: elbPageSize}),
	)
}

func findBalancers(c *call) error {
	input := &elbv2.DescribeLoadBalancersInput{PageSize: elbPageSize}
	return findBalancersIn(c, elbv2.NewDescribeLoadBalancersPaginator(c.elbv2, input))
}

func describeListeners(c *call) error {
	isAtEnd, isOwn := c.isAtEnd(), map[string]bool{}
	if c.ends.has(LaterEnds) {
		isOwn = kube.BalancerHosts(c.target.Kubernetes(kube.Services, kube.Ingresses, kube.Gateways))
	}
	balancers := xslices.Filter(aws.Balancers.ReadIn(c.soFar()...), func(b *aws.Balancer) bool {
		return isAtEnd(b) || isOwn[strings.ToLower(b.DNSName)]
	})
	return each(c, balancers, func(ctx context.Context, b *aws.Balancer) error {
		var all aws.ListenerPage
		p := elbv2.NewDescribeListenersPaginator(
			c.elbv2,
			&elbv2.DescribeListenersInput{LoadBalancerArn: &b.ID, PageSize: elbPageSize},
		)
		err := eachPage(ctx, p, func(page *elbv2.DescribeListenersOutput) {
			all.Listeners = append(all.Listeners, page.Listeners...)
		})
		if err == nil {
			c.keepAs(b.ID, aws.ListenersFromAPI(&all, c.originOf(b.Name)))
		}
		return err
	})
}
