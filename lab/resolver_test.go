package lab

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/go-logr/logr"
	networkingv1 "k8s.io/api/networking/v1"
	elbv2api "sigs.k8s.io/aws-load-balancer-controller/v3/apis/elbv2/v1beta1"
	"sigs.k8s.io/aws-load-balancer-controller/v3/pkg/aws/services"
	elbv2 "sigs.k8s.io/aws-load-balancer-controller/v3/pkg/model/elbv2"
	"sigs.k8s.io/aws-load-balancer-controller/v3/pkg/networking"

	"github.com/kubeseam/kubeseam/internal/testcluster"
)

// resolverVersion is that of the module in go.mod.
const resolverVersion = "v3.8.0"

// A question is one load balancer's wish, in a layout, to a controller with some gates.
type question struct {
	cluster *testcluster.Cluster

	checksClusterTag, singleSubnet, byReachability bool

	kind        elbv2.LoadBalancerType
	scheme      elbv2.LoadBalancerScheme
	addressType elbv2.IPAddressType
	named       []string
	selector    map[string][]string
}

var zoneTypes = map[string]string{
	"a":              "availability-zone",
	"b":              "availability-zone",
	"c":              "availability-zone",
	"-bos-1a":        "local-zone",
	"-wl1-bos-wlz-1": "wavelength-zone",
}

func drawQuestion(random *rand.Rand) question {
	q := question{
		checksClusterTag: random.IntN(6) > 0,
		singleSubnet:     random.IntN(6) == 0,
		byReachability:   random.IntN(6) > 0,
		kind:             pick(random, elbv2.LoadBalancerTypeApplication, elbv2.LoadBalancerTypeNetwork),
		scheme:           pick(random, elbv2.LoadBalancerSchemeInternal, elbv2.LoadBalancerSchemeInternetFacing),
		addressType: pick(random, elbv2.IPAddressTypeIPV4, elbv2.IPAddressTypeIPV4, elbv2.IPAddressTypeIPV4,
			elbv2.IPAddressTypeDualStack),
	}
	c := testcluster.EKS(
		resolverVersion,
		fmt.Sprintf("--feature-gates=SubnetsClusterTagCheck=%t,ALBSingleSubnet=%t,SubnetDiscoveryByReachability=%t",
			q.checksClusterTag, q.singleSubnet, q.byReachability),
	)
	q.cluster = c
	for _, subnet := range c.Subnets {
		c.Route(*subnet.Tags[0].Value, "main")
	}
	c.Subnets, c.Instances = nil, nil // an instance would prove its subnet
	if random.IntN(3) == 0 {
		c.RouteTables[0].Routes = c.RouteTables[1].Routes // the main table is public
	}
	c.AddRouteTable("dead", &types.Route{GatewayId: new("igw-0dead"), State: types.RouteStateBlackhole})
	c.AddRouteTable("firewall", &types.Route{GatewayId: new("vpce-0f1")})
	c.AddRouteTable("egress-only", &types.Route{EgressOnlyInternetGatewayId: new("eigw-0f1")})

	tagger, somewhere := newTagger(random), []string{"a", "a", "b", "b", "c", "c"}
	if random.IntN(5) == 0 {
		somewhere = append(somewhere, "-bos-1a", "-wl1-bos-wlz-1")
	}
	var names []string
	for range 1 + random.IntN(9) {
		subnet := c.AddSubnet(fmt.Sprint(random.Uint32()), pick(random, somewhere...),
			pick(random, "public", "public", "public", "private", "private", "main", "dead", "firewall", "egress-only"))
		subnet.AvailabilityZoneId = subnet.AvailabilityZone
		subnet.AvailableIpAddressCount = new(pick[int32](random, 0, 7, 8, 9, 200, 200, 200, 200))
		if random.IntN(25) == 0 {
			subnet.OutpostArn = new("arn:aws:outposts:us-east-1:111122223333:outpost/op-01")
		}
		if random.IntN(4) > 0 {
			state := pick[types.SubnetCidrBlockStateCode](random, "associated", "associated", "associated", "disassociated")
			subnet.Ipv6CidrBlockAssociationSet = []types.SubnetIpv6CidrBlockAssociation{
				{Ipv6CidrBlock: new("2001:db8::/64"), Ipv6CidrBlockState: &types.SubnetCidrBlockState{State: state}},
			}
		}
		for key, value := range tagger.tags(c.Name) {
			testcluster.Tag(&subnet.Tags, key, value)
		}
		name := fmt.Sprint("net-", random.IntN(12)) // some share one
		testcluster.Tag(&subnet.Tags, "Name", name, "tier", pick(random, "edge", "app", "data"))
		names = append(names, pick(random, name, *subnet.SubnetId))
	}

	switch random.IntN(8) {
	case 0:
		q.named = append(names[:min(len(names), 1+random.IntN(3))],
			pick(random, nil, nil, nil, nil, []string{"subnet-0gone"}, names[:1])...)
	case 1:
		if q.kind == elbv2.LoadBalancerTypeApplication {
			q.selector = map[string][]string{"tier": {"edge", "app"}}
		}
	}
	return q
}

// subject adds the question's manifest to its cluster.
func (q question) subject() string {
	c, annotations := q.cluster, []string{"scheme", string(q.scheme), "ip-address-type", string(q.addressType)}
	if q.named != nil {
		annotations = append(annotations, "subnets", strings.Join(q.named, ", "))
	}
	if q.kind == elbv2.LoadBalancerTypeNetwork {
		c.Propose(c.AddService("web", append(annotations, "type", "nlb-ip")...))
		return "service/shop/web"
	}
	if q.selector != nil {
		c.Classes[0].Spec.Parameters = &networkingv1.IngressClassParametersReference{Kind: "IngressClassParams", Name: "alb"}
		c.Extra["params.json"] = testcluster.Object{
			"apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "IngressClassParams", "metadata": testcluster.Object{"name": "alb"},
			"spec": testcluster.Object{"subnets": testcluster.Object{"tags": q.selector}},
		}
	}
	ingress, _ := c.AddIngress("web", annotations...)
	c.Propose(ingress)
	return "ingress/shop/web"
}

// resolve asks the controller's own code.
func (q question) resolve(ctx context.Context) ([]types.Subnet, error) {
	api := layoutAPI{cluster: q.cluster}
	resolver := networking.NewDefaultSubnetsResolver(networking.NewDefaultAZInfoProvider(api, logr.Discard()), api,
		q.cluster.VPC, q.cluster.Name, q.checksClusterTag, q.singleSubnet, q.byReachability, logr.Discard())
	options := []networking.SubnetsResolveOption{
		networking.WithSubnetsResolveLBType(q.kind),
		networking.WithSubnetsResolveLBScheme(q.scheme),
		networking.WithSubnetsResolveLBIPAddressType(q.addressType),
	}
	switch {
	case q.named != nil:
		return resolver.ResolveViaNameOrIDSlice(ctx, q.named, options...)
	case q.selector != nil:
		return resolver.ResolveViaSelector(ctx, elbv2api.SubnetSelector{Tags: q.selector}, options...)
	}
	return resolver.ResolveViaDiscovery(ctx, options...)
}

func TestSubnetModelAgreesWithTheResolver(t *testing.T) {
	const layouts = 3000
	outcomes := tally{}
	for seed := range uint64(layouts) {
		q := drawQuestion(rand.New(rand.NewPCG(seed, 0)))
		subject := q.subject()
		got, choice := predict(t, q.cluster.Snapshot(t), subject)

		resolved, err := q.resolve(t.Context())
		var want []string
		for _, subnet := range resolved {
			want = append(want, *subnet.SubnetId)
		}
		slices.Sort(want)
		if !slices.Equal(got, want) || (err != nil && q.named == nil && !strings.HasPrefix(err.Error(), choice.Failure)) {
			t.Errorf("seed %d: the model gives %v %q, and the resolver %v %v", seed, got, choice.Failure, want, err)
		}

		outcome := "by tags"
		switch {
		case q.named != nil:
			outcome = fmt.Sprint("named, accepted: ", err == nil)
		case err != nil:
			outcome, _, _ = strings.Cut(choice.Failure, ":")
		case q.selector != nil:
			outcome = "by selector"
		case choice.ByRoutes:
			outcome = "by routes"
		}
		outcomes[outcome]++
	}
	outcomes.require(t, 20, "by tags", "by routes", "by selector", "named, accepted: true", "named, accepted: false",
		"unable to resolve at least one subnet", "subnets count less than minimal required count", "subnets in multiple locales")
}

// layoutAPI answers the resolver's three calls from a layout. moto cannot be told
// a subnet's free addresses, and has no Local Zones or Outposts.
type layoutAPI struct {
	services.EC2
	cluster *testcluster.Cluster
}

func (a layoutAPI) DescribeSubnetsAsList(_ context.Context, input *ec2.DescribeSubnetsInput) (found []types.Subnet, _ error) {
	for _, subnet := range a.cluster.Subnets {
		fails := func(filter types.Filter) bool {
			key, byTag := strings.CutPrefix(*filter.Name, "tag:")
			return byTag &&
				!slices.ContainsFunc(subnet.Tags, func(tag types.Tag) bool {
					return *tag.Key == key && slices.Contains(filter.Values, *tag.Value)
				})
		}
		if !slices.ContainsFunc(input.Filters, fails) &&
			(input.SubnetIds == nil || slices.Contains(input.SubnetIds, *subnet.SubnetId)) {
			found = append(found, *subnet)
		}
	}
	return found, nil
}

func (a layoutAPI) DescribeRouteTablesAsList(
	context.Context,
	*ec2.DescribeRouteTablesInput,
) (tables []types.RouteTable, _ error) {
	for _, table := range a.cluster.RouteTables {
		tables = append(tables, *table)
	}
	return tables, nil
}

func (layoutAPI) DescribeAvailabilityZonesWithContext(
	_ context.Context,
	input *ec2.DescribeAvailabilityZonesInput,
) (*ec2.DescribeAvailabilityZonesOutput, error) {
	var reply ec2.DescribeAvailabilityZonesOutput
	for _, id := range input.ZoneIds {
		reply.AvailabilityZones = append(reply.AvailabilityZones, types.AvailabilityZone{
			ZoneId: &id, ZoneType: new(zoneTypes[strings.TrimPrefix(id, testcluster.Region)]),
		})
	}
	return &reply, nil
}
