package lab

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A balancerFault is one that the running controller shows. Each concerns objects of the name "shop".
type balancerFault struct {
	name  string
	cause func(*balancerController)
	// The controller says this in its log, or in the status of a route.
	says string
	// check names the fault, in a report with these words.
	check string
	words []string
	// The remedy leads to so many load balancers and target groups, which each reach all three zones.
	balancers, groups int
}

func shopService(kind string, annotations object) object {
	return manifest("Service", "shop", underPrefix(lbannotation.ServicePrefix, annotations),
		parsed(`{type: %s, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}`, kind))
}

func shopIngress(name string, annotations object) object {
	return manifest("Ingress", name, underPrefix(lbannotation.IngressPrefix, annotations),
		ingressSpec("alb", name+".example.com", "shop", "number:80"))
}

// shopGateway returns a class, a Gateway with one listener, and a route in a namespace to the Service in the Gateway's.
func shopGateway(sort, routeIn string) []object {
	l := listenerKinds[sort][0]
	return []object{
		manifest("GatewayClass", "shop", nil, object{"controllerName": "gateway.k8s.aws/" + sort}),
		manifest(l.routes[0], routeIn+"/shop", nil, parsed(`{parentRefs: [{namespace: %[1]s, name: shop}],
			rules: [{backendRefs: [{namespace: %[1]s, name: shop, port: 80}]}]}`, namespace)),
		manifest("Gateway", "shop", nil, parsed(`{gatewayClassName: shop,
			listeners: [{name: web, protocol: %s, port: 80, allowedRoutes: {namespaces: {from: All}}}]}`, l.protocol)),
	}
}

// giveSubnetsAway leaves the subnets tagged for another cluster alone.
func (b *balancerController) giveSubnetsAway() {
	sh(b.t, "", "aws ec2 delete-tags --tags Key="+clusterKey+" --resources "+strings.Join(b.allSubnets(), " "))
	b.tag(map[string]string{"kubernetes.io/cluster/other": "shared"}, b.allSubnets()...)
}

var balancerFaults = []balancerFault{{
	name: "two tagged security groups",
	cause: func(b *balancerController) {
		b.tag(map[string]string{clusterKey: "owned"}, b.groupNamed("eks-cluster-sg-demo-1234567890"))
		b.add(shopService("LoadBalancer", nil))
	},
	says:  "expected exactly one securityGroup tagged with",
	check: "sg-cluster-tag-ambiguous", words: []string{"causes error lb-no-targets"}, balancers: 1, groups: 1,
}, {
	name: "a frozen ALB group",
	cause: func(b *balancerController) {
		b.add(shopService("NodePort", nil), shopIngress("shop", object{"group.name": "shop", "scheme": "internet-facing"}))
		b.awaitTargets(1, 1)
		b.add(shopIngress("staff", object{"group.name": "shop", "scheme": "internal"}))
	},
	says:  "conflicting scheme",
	check: "ingress-group-conflict", words: []string{"default/shop", "default/staff"}, balancers: 2, groups: 2,
}, {
	name: "a Service without subnets",
	cause: func(b *balancerController) {
		b.giveSubnetsAway()
		b.add(shopService("LoadBalancer", object{"nlb-target-type": "ip"}))
	},
	says:  "unable to resolve at least one subnet",
	check: "lb-subnet-discovery", words: []string{"service/default/shop", "tagged for other"}, balancers: 1, groups: 1,
}, {
	name: "a scheme that is not one",
	cause: func(b *balancerController) {
		b.add(shopService("LoadBalancer", object{"scheme": "Internal", "nlb-target-type": "ip"}))
	},
	says:  "unknown scheme",
	check: "lb-annotation-ignored", words: []string{"service/default/shop", "Internal"}, balancers: 1, groups: 1,
}, {
	name:  "an Ingress without node ports",
	cause: func(b *balancerController) { b.add(shopService("ClusterIP", nil), shopIngress("shop", nil)) },
	says:  "TargetGroup port is empty",
	check: "lb-target-type-mismatch", words: []string{"ingress/default/shop"}, balancers: 1, groups: 1,
}, {
	name: "a Gateway without subnets",
	cause: func(b *balancerController) {
		b.giveSubnetsAway()
		b.add(append(shopGateway("nlb", namespace), shopService("NodePort", nil))...)
	},
	says:  "unable to resolve at least one subnet",
	check: "lb-subnet-discovery", words: []string{"gateway/default/shop", "tagged for other"}, balancers: 1, groups: 1,
}, {
	name: "a Gateway without node ports",
	cause: func(b *balancerController) {
		b.add(append(shopGateway("alb", namespace), shopService("ClusterIP", nil))...)
	},
	says:  "TargetGroup port is empty",
	check: "lb-target-type-mismatch", words: []string{"default/shop"}, balancers: 1, groups: 1,
}, {
	name: "a route without a grant",
	cause: func(b *balancerController) {
		b.add(append(shopGateway("alb", otherNamespace), shopService("NodePort", nil))...)
	},
	says:  "RefNotPermitted",
	check: "backend-missing", words: []string{"httproute/" + otherNamespace + "/shop"}, balancers: 1, groups: 1,
}}

func TestFaultsOfTheBalancerController(t *testing.T) {
	defineBalancerKinds(t)
	c := newCluster(t)
	c.tagRoles()
	sh(
		t,
		"",
		fmt.Sprintf("aws ec2 authorize-security-group-ingress --group-id %[1]s --protocol all --source-group %[1]s", c.nodeGroup),
	)
	second := c.addPlainGroup("eks-cluster-sg-demo-1234567890")
	for _, zone := range zones {
		instance := c.launch(1, zone, second)[0]
		must(0, c.runPod(webPod(c.addNode(nodeOf(instance)), zone), c.addPodAddress(instance)))(t)
	}
	b := c.installBalancerController("defaultLoadBalancerScheme=internet-facing") // an internal NLB has a note on hairpins
	b.lead()
	// They share the controller, which removes each one's load balancers before the next.
	for _, fault := range balancerFaults {
		t.Log(fault.name)
		b.show(t, fault)
	}
}

func (b *balancerController) show(t *testing.T, fault balancerFault) {
	fault.cause(b)
	b.await("the controller says "+fault.says, func() bool {
		routes := b.kube.RESTClient().Get().AbsPath("apis", balancerKinds["HTTPRoute"], "httproutes")
		return strings.Contains(b.log.errors()+string(must(routes.DoRaw(t.Context()))(t)), fault.says)
	})
	listed := listedCalls(readLive(t, source.Options{}).After, balancerName)
	found := kubeseam(t, "check").expect(t, 1, append(fault.words, fault.check)...)
	t.Log("\n" + found.stdout)

	commands := found.printedCommands()
	if len(commands) == 0 {
		t.Fatal("the remedy has no command")
	}
	for _, command := range commands {
		sh(t, "", command)
	}
	b.awaitTargets(fault.balancers, fault.groups)
	kubeseam(t, "check", "--fail-on", "note", "--strict", "--live", servingCertificate, skipControlPlane+",webhook-unreachable").
		expect(t, 0)
	listed = append(listed, listedCalls(readLive(t, source.Options{}).After, balancerName)...)

	b.await("the controller has removed its load balancers", func() bool {
		left := b.objects(t.Context())
		for _, o := range left {
			if o.GetDeletionTimestamp() == nil && o.GetKind() != "TargetGroupBinding" {
				must(0, client.IgnoreNotFound(b.client.Delete(t.Context(), &o)))(t)
			}
		}
		return len(left) == 0
	})
	requireListed(t, b.calls.take(), listed)
	b.log.forget()
	b.tag(map[string]string{clusterKey: "shared"}, b.allSubnets()...) // a remedy tags only those that it needs
	must(0, b.kube.CoreV1().Events(namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))(t)
}

// awaitTargets waits until each target group is on a load balancer and has a target in each zone.
func (b *balancerController) awaitTargets(balancers, groups int) {
	b.t.Helper()
	ctx := b.t.Context()
	b.await(fmt.Sprint(groups, " target groups are filled"), func() bool {
		var filled []string
		for _, group := range must(b.elbv2.DescribeTargetGroups(ctx, nil))(b.t).TargetGroups {
			health, err := b.elbv2.DescribeTargetHealth(
				ctx,
				&elbv2.DescribeTargetHealthInput{TargetGroupArn: group.TargetGroupArn},
			)
			if err == nil && len(health.TargetHealthDescriptions) == len(zones) && len(group.LoadBalancerArns) > 0 {
				filled = append(filled, group.LoadBalancerArns[0])
			}
		}
		return len(filled) == groups && len(xslices.Distinct(filled)) == balancers && b.haveAddresses()
	})
}

// haveAddresses reports whether each object that asks for a load balancer names one in its status.
func (b *balancerController) haveAddresses() bool {
	return !slices.ContainsFunc(b.objects(b.t.Context()), func(o unstructured.Unstructured) bool {
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "type")
		asks := o.GetKind() == "Ingress" || o.GetKind() == "Gateway" || kind == "LoadBalancer"
		return asks && !strings.Contains(fmt.Sprint(o.Object["status"]), ".amazonaws.com")
	})
}

func (a *account) groupNamed(name string) string {
	input := &ec2.DescribeSecurityGroupsInput{Filters: []types.Filter{{Name: new("group-name"), Values: []string{name}}}}
	return *must(a.ec2.DescribeSecurityGroups(a.t.Context(), input))(a.t).SecurityGroups[0].GroupId
}
