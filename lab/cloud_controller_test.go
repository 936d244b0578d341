package lab

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/engine"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/files"
)

// readWith reads the lab live, with a manifest laid over it.
func readWith(t *testing.T, manifest *corev1.Service) *snapshot.Snapshot {
	t.Helper()
	saved := must(files.FindIn(fstest.MapFS{"manifest.json": {Data: must(json.Marshal(manifest))(t)}}))(t)
	return readLive(t, source.Options{Files: saved}).After
}

// readLive reads all that the checks need.
func readLive(t testing.TB, options source.Options) snapshot.Change {
	t.Helper()
	options.Live = true
	input := must(source.Gather(t.Context(), (&engine.Engine{Source: options}).SourceFor(checks.All())))(t)
	for _, read := range input.Reads {
		if read.Status == snapshot.StatusFailed {
			t.Fatalf("%s: %s", read.Source, read.Detail)
		}
	}
	return input.Clusters[0]
}

// addControlPlane adds the node that tells the model where the cloud controller runs.
func (c *cluster) addControlPlane(zone string) {
	node := nodeOf(c.launch(1, zone)[0])
	node.Labels["node-role.kubernetes.io/control-plane"] = ""
	c.addNode(node)
}

// settle creates a Service and waits until the controller has made its load balancer or given up. It then deletes it.
func (c *cluster) settle(manifest *corev1.Service) (subnets, instances []string, warnings string) {
	service := c.addService(manifest)
	eventually(c.t, "the controller has decided", func() bool {
		warnings = c.warnings(service)
		return c.hasAddress(service) || warnings != ""
	})
	balancer := c.balancerOf(service)
	for _, instance := range balancer.Instances {
		instances = append(instances, *instance.InstanceId)
	}
	if err := c.kube.CoreV1().Services(namespace).Delete(c.t.Context(), service.Name, metav1.DeleteOptions{}); err != nil {
		c.t.Fatal(err)
	}
	eventually(c.t, "the Service is gone", func() bool {
		_, err := c.kube.CoreV1().Services(namespace).Get(c.t.Context(), service.Name, metav1.GetOptions{})
		return err != nil
	})
	return slices.Sorted(slices.Values(balancer.Subnets)), slices.Sorted(slices.Values(instances)), warnings
}

func TestSubnetModelAgreesWithTheCloudController(t *testing.T) {
	const layouts = 100
	c := newCluster(t)
	for _, zone := range zones {
		// Filled up, so that layouts differ in free addresses too.
		small := c.addSubnetOfSize("small-"+zone, zone, 28)
		for range 5 {
			must(c.ec2.CreateNetworkInterface(t.Context(), &ec2.CreateNetworkInterfaceInput{SubnetId: &small}))(t)
		}
	}
	c.addControlPlane("a")
	c.startCloudController(c.subnets["private-a"])
	tables := []string{c.publicTable, c.publicTable, c.addRouteTable(), c.addRouteTable("198.51.100.0/24"), ""}

	outcomes := tally{}
	for seed := range uint64(layouts) {
		random := rand.New(rand.NewPCG(seed, 1))
		c.rearrange(random, pick(random, tables, tables, tables, tables[2:3]))
		manifest := serviceFor(fmt.Sprint("layout-", seed), "web", corev1.ServiceTypeLoadBalancer,
			map[string]string{annotationPrefix + "internal": pick(random, "true", "0.0.0.0/0", "False", "false", "false", "")})
		got, choice := predict(t, readWith(t, manifest), "service/default/"+manifest.Name)

		want, _, warnings := c.settle(manifest)
		if !slices.Equal(got, want) || (warnings == "") != (choice.Failure == "") || !strings.Contains(warnings, choice.Failure) {
			t.Errorf("seed %d: the model gives %v %q, and the controller %v %q", seed, got, choice.Failure, want, warnings)
		}
		switch {
		case choice.Failure != "":
			outcomes["no subnet"]++
		case choice.OwnSubnet:
			outcomes["its own subnet"]++
		case len(got) < len(zones):
			outcomes["some zones"]++
		default:
			outcomes["every zone"]++
		}
	}
	outcomes.require(t, 2, "no subnet", "its own subnet", "some zones", "every zone")
}

// rearrange gives every subnet new tags, and one of the route tables. "" stands for the main one.
func (c *cluster) rearrange(random *rand.Rand, tables []string) {
	ctx, inVPC := c.t.Context(), []types.Filter{{Name: new("vpc-id"), Values: []string{c.vpc}}}
	for _, table := range must(c.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{Filters: inVPC}))(c.t).RouteTables {
		for _, association := range table.Associations {
			if !*association.Main {
				must(
					c.ec2.DisassociateRouteTable(ctx,
						&ec2.DisassociateRouteTableInput{AssociationId: association.RouteTableAssociationId}),
				)(c.t)
			}
		}
	}
	tagger := newTagger(random)
	subnets := must(c.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: inVPC}))(c.t).Subnets
	slices.SortFunc(subnets, func(a, b types.Subnet) int { return strings.Compare(*a.CidrBlock, *b.CidrBlock) })
	for _, subnet := range subnets {
		if len(subnet.Tags) > 0 {
			must(c.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{*subnet.SubnetId}, Tags: subnet.Tags}))(c.t)
		}
		c.tag(tagger.tags(clusterName), *subnet.SubnetId)
		if table := pick(random, tables...); table != "" {
			c.associate(*subnet.SubnetId, table)
		}
	}
}

func TestNodeModelAgreesWithTheCloudController(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	label := func(key, value string) func(*corev1.Node) { return func(n *corev1.Node) { n.Labels[key] = value } }
	taint := func(key string) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} }
	}
	changes := []func(*corev1.Node){
		label("pool", "edge"),
		label("pool", "batch"),
		label(corev1.LabelNodeExcludeBalancers, ""),
		label(corev1.LabelNodeExcludeBalancers, "true"),
		label(corev1.LabelNodeExcludeBalancers, "false"),
		label("node-role.kubernetes.io/master", ""),
		label("node-role.kubernetes.io/control-plane", ""),
		label("alpha.service-controller.kubernetes.io/exclude-balancer", "true"),
		taint("ToBeDeletedByClusterAutoscaler"),
		taint("karpenter.sh/disrupted"),
		func(n *corev1.Node) { n.Spec.Unschedulable = true },
		func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionFalse },
		func(n *corev1.Node) { n.Spec.ProviderID = "" },
	}
	for i, instance := range c.launch(int32(len(changes)), "a") { //nolint:gosec // A short list.
		node := nodeOf(instance)
		changes[i](node)
		c.addNode(node)
	}
	c.startCloudController(c.subnets["private-a"])

	for i, selector := range []string{"", "pool", "pool=edge"} {
		manifest := serviceFor(fmt.Sprint("nodes-", i), "web", corev1.ServiceTypeLoadBalancer,
			map[string]string{annotationPrefix + "target-node-labels": selector})
		s := readWith(t, manifest)
		var got []string
		for _, node := range targets.Nodes(s, lbowner.Requests(s)[0].Backends[0]).Or(nil).Eligible {
			got = append(got, node.InstanceID())
		}
		if _, want, warnings := c.settle(manifest); len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("selector %q: the model gives %v, and the controller %v %s", selector, got, want, warnings)
		}
	}
}
