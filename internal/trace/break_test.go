package trace

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// breaks holds the ways to break each hop, by its name.
type breaks map[string][]change

func joined(parts ...breaks) breaks {
	all := breaks{}
	for _, part := range parts {
		for name, ways := range part {
			all[name] = append(all[name], ways...)
		}
	}
	return all
}

var closedACL = []ec2.NetworkAclEntry{ACLEntry(100, "deny", "-1", 0, 0)}

func nodeDown(c *Stateful) { c.Nodes[0].Status.Conditions[0].Status = corev1.ConditionUnknown }

func agentDown(name string) change {
	return func(c *Stateful) { crashing(name + "-" + c.Nodes[0].Name)(c) }
}

func noRouteOut(c *Stateful) {
	c.AddRouteTable("isolated", nil)
	for _, subnet := range Private {
		c.Route(subnet, "isolated")
	}
}

func withoutAddresses(c *Stateful) {
	c.Services[2].Status = corev1.ServiceStatus{}
	for _, ingress := range c.Ingresses {
		ingress.Status = networkingv1.IngressStatus{}
	}
	if c.Extra[ListFile("Gateway")] != nil {
		delete(c.Object("Gateway", "edge"), "status")
	}
}

// unplaced makes a pod one that the scheduler has refused.
func unplaced(c *Stateful, name string) *corev1.Pod {
	pod := c.Pod(name)
	pod.Spec.NodeName, pod.Status = "", c.AddWaitingPod("waiting").Status
	c.RemovePod("waiting")
	return pod
}

var balancerBreaks = breaks{
	"owner":   {crashing("controller-0")},
	"subnets": {func(c *Stateful) { c.Route("public-a", "private") }},
	"load balancer": {func(c *Stateful) {
		c.Balancers, c.TargetGroups, c.Bindings = nil, nil, nil
		c.Withhold("aws/health-*")
		withoutAddresses(c)
	}},
	"security groups": {
		func(c *Stateful) { c.Attach("nodes", "eks-cluster-sg-prod") }, func(c *Stateful) { c.SetRules("nodes") },
	},
	"network ACLs": {func(c *Stateful) { c.SetACL(closedACL, nil) }, func(c *Stateful) { c.SetACL(nil, closedACL) }},
	"targets": {
		func(c *Stateful) { c.TargetHealth[*c.TargetGroups[0].TargetGroupName] = nil },
		func(c *Stateful) {
			for _, target := range c.TargetHealth[*c.TargetGroups[0].TargetGroupName] {
				target.TargetHealth.State, target.TargetHealth.Reason = "unhealthy", "Target.Timeout"
			}
		},
	},
	"endpoints": {func(c *Stateful) { c.Services[2].Spec.Selector = map[string]string{"app": "wbe"} }},
	"pods":      {eachWebPod(func(pod *corev1.Pod) { CrashLoop(pod, "Error") })},
}

var ingressBreaks = joined(balancerBreaks, breaks{
	"class": nil,
	"controller": {func(c *Stateful) {
		c.Ingresses[0].Spec.IngressClassName, c.Ingresses[0].Finalizers = new("gone"), nil
		withoutAddresses(c)
	}},
	"ALB group": {func(c *Stateful) {
		c.AddIngress("other", "group.name", "shop", "scheme", "internal", "target-type", "ip")
	}},
})

// behindGateway upgrades the controller to one that serves Gateways, and puts one in front of the app.
func behindGateway(c *Stateful) {
	const image = "public.ecr.aws/eks/aws-load-balancer-controller:v3.5.0"
	c.Deployments[len(c.Deployments)-1].Spec.Template.Spec.Containers[0].Image = image
	c.Pod("controller-0").Spec.Containers[0].Image = image
	InstallGatewayAPI(c.Cluster)
	c.AddService("web").Spec.Type = corev1.ServiceTypeNodePort
	c.AddGateway(Public...)
}

func routeSpec(text string) change {
	return func(c *Stateful) { c.Object("HTTPRoute", "web")["spec"] = YAML(text) }
}

var routeBreaks = joined(balancerBreaks, breaks{
	"class":      nil,
	"controller": {func(c *Stateful) { c.Object("Gateway", "edge")["spec"].(Object)["gatewayClassName"] = "gone" }},
	"listener":   {routeSpec("parentRefs: [{name: edge, sectionName: https}]"), routeSpec("parentRefs: [{name: gone}]")},
	"backend":    {routeSpec("{parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, port: 8080}]}]}")},
})

var gatewayBreaks = breaks{
	"class":              nil,
	"controller":         routeBreaks["controller"],
	"listeners":          nil, // a listener without a route harms nothing
	"httproute/shop/web": routeBreaks["listener"][:1],
	"backend of web":     routeBreaks["backend"],
	"endpoints of web":   balancerBreaks["endpoints"],
	"pods of web":        balancerBreaks["pods"],
}

// throughProxy is the path of a route of the kind, on a listener of another vendor's Gateway. The app stands in for its proxy.
func throughProxy(kind, protocol string) pathKind {
	withSpec := func(parent, port string) change {
		return func(c *Stateful) {
			c.Object(kind, "web")["spec"] = YAML(
				"{parentRefs: [{name: " + parent + "}], rules: [{backendRefs: [{name: web, port: " + port + "}]}]}",
			)
		}
	}
	install := func(c *Stateful) {
		InstallGatewayAPI(c.Cluster)
		InstallIstio(c.Cluster)
		gateway := c.Add(
			"Gateway",
			"shop/edge",
			"{gatewayClassName: istio, listeners: [{name: only, port: 80, protocol: "+protocol+"}]}",
		)
		gateway["status"] = Conditions("Accepted", "True", "Accepted")
		c.Services[2].Labels = map[string]string{"gateway.networking.k8s.io/gateway-name": "edge"}
		c.Add(kind, "shop/web", "")
	}
	return pathKind{
		strings.ToLower(kind) + "/web",
		Healthy,
		[]change{balanced, behindNLB, install, withSpec("edge", "80")},
		breaks{"class": nil, "listener": {withSpec("gone", "80")}, "backend": {withSpec("edge", "81")}},
		joined(
			routeBreaks,
			breaks{"endpoints of the proxy": balancerBreaks["endpoints"], "pods of the proxy": balancerBreaks["pods"]},
		),
	}
}

func podBreaks(name string) breaks {
	return breaks{
		"nodes":    {func(c *Stateful) { unplaced(c, name) }},
		"scale-up": {func(c *Stateful) { AskFor(&unplaced(c, name).Spec, "cpu", "64") }},
		"Fargate": {func(c *Stateful) {
			c.AddFargateProfile("shop", Namespace)
			ClaimForFargate(unplaced(c, name), "shop")
		}},
		"claim": {func(c *Stateful) {
			unplaced(c, name).Spec.Volumes = c.AddWaitingPod("other", "gone").Spec.Volumes
			c.AddBoundClaim("another", "a")
		}},
		"node": {nodeDown},
		"address": {agentDown("aws-node"), func(c *Stateful) {
			KeepWaiting(c.Pod(name), "ContainerCreating", "")
			c.AddEvent("Pod", c.Pod(name), "FailedCreatePodSandBox", "Failed to create pod sandbox: failed to setup network")
		}},
		"kube-proxy": {agentDown("kube-proxy"), func(c *Stateful) { c.RemoveAgent("kube-proxy") }},
		"DNS":        {crashing("coredns")},
		"containers": {
			crashing(name),
			func(c *Stateful) { KeepWaiting(c.Pod(name), "ImagePullBackOff", "Back-off pulling image") },
			func(c *Stateful) { KeepWaiting(c.Pod(name), "CreateContainerConfigError", `secret "db" not found`) },
		},
	}
}

var (
	roleBreaks = breaks{
		"ServiceAccount": {eachWebPod(func(pod *corev1.Pod) { pod.Spec.Containers[0].Env = nil })},
		"role":           {plain(Without("aws/role.json"))},
	}
	irsaBreaks = joined(roleBreaks, breaks{
		"OIDC provider": {plain(File("aws/provider.json", Object{"OpenIDConnectProviderList": []Object{}}))},
		"trust":         {trustingToken("other")},
	})
	podIdentityBreaks = joined(roleBreaks, breaks{
		"agent": {agentDown("identity-agent"), func(c *Stateful) { c.RemoveAgent("identity-agent") }},
		"trust": {trustingPods("sts:AssumeRole")},
	})
)

var claimBreaks = breaks{
	"class": {func(c *Stateful) {
		c.Volumes, c.Claims[0].Spec.VolumeName, c.Claims[0].Status.Phase = nil, "", corev1.ClaimPending
		c.Claims[0].Spec.StorageClassName = new("gone")
	}},
	"driver": {func(c *Stateful) {
		for _, registry := range c.CSINodes {
			registry.Spec.Drivers = nil
		}
	}},
	"volume": {func(c *Stateful) {
		c.Volumes, c.Claims[0].Spec.VolumeName, c.Claims[0].Status.Phase = nil, "", corev1.ClaimPending
		c.AddEvent("PersistentVolumeClaim", c.Claims[0], "ProvisioningFailed", "failed to provision volume: VolumeLimitExceeded")
	}},
}

var machineBreaks = breaks{
	"launch":  {bootstrapping("--kubelet-extra-args --network-plugin=cni")},
	"network": {noRouteOut},
	"API address": {func(c *Stateful) {
		maps.Copy(c.VPCConfig(), Object{"endpointPrivateAccess": false, "publicAccessCidrs": []string{"198.51.100.0/24"}})
	}},
	"sign-in":     {plain(File("aws/entries.json", Object{"accessEntries": []string{AdminRole}}), Without("aws/entry.json"))},
	"name":        {plain(NodeEntry("EC2_LINUX", "{{SessionName}}"))},
	"node":        {nodeDown},
	"kube-proxy":  {agentDown("kube-proxy")},
	"pod network": {agentDown("aws-node")},
	"DNS":         {crashing("coredns")},
}

var classBreaks = breaks{
	"image": {classFails("AMIsReady", "AMINotFound")},
	"profile": {
		classFails("InstanceProfileReady", "InstanceProfileNotFound"),
		func(c *Stateful) { c.NodeClasses[0]["spec"].(Object)["role"] = "gone" },
	},
	"subnets":         {classFails("SubnetsReady", "SubnetsNotFound")},
	"security groups": {classFails("SecurityGroupsReady", "SecurityGroupsNotFound")},
	"class":           {classFails("ValidationSucceeded", "RunInstancesAuthCheckFailed")},
}

func claimFails(c *Stateful) {
	c.Extra["k8s/nodeclaims.json"] = nil
	c.AddNodeClaim("default-x1", StatusCondition("Launched", "Unknown", "LaunchFailed", "no capacity"))
}

// A pathKind is one sort of path, in a cluster where it is whole.
type pathKind struct {
	subject string
	build   func(...change) func() *Cluster
	setUp   []change
	breaks  breaks
	// shared names the hops that come from a function which another kind here has broken in full.
	shared breaks
}

var pathKinds = []pathKind{
	{"svc/web", Healthy, []change{balanced, behindNLB}, balancerBreaks, nil},
	{"ingress/web", Healthy, []change{balanced, behindALB}, ingressBreaks, nil},
	{"https://Shop.Example.com/cart", Healthy, []change{balanced, behindALB}, ingressBreaks, nil},
	{"httproute/web", Healthy, []change{balanced, behindGateway}, routeBreaks, nil},
	{"gateway/edge", Healthy, []change{balanced, behindGateway}, gatewayBreaks, balancerBreaks},
	throughProxy("GRPCRoute", "HTTP"),
	throughProxy("TLSRoute", "TLS"),
	throughProxy("TCPRoute", "TCP"),
	throughProxy("UDPRoute", "UDP"),
	{"pod/web-a", Healthy, []change{withIRSA}, joined(podBreaks("web-a"), irsaBreaks), nil},
	{"po/web-a", Healthy, []change{withPodIdentity}, joined(podBreaks("web-a"), podIdentityBreaks), nil},
	{"deploy/web", Healthy, []change{deployed}, joined(podBreaks("web-a"), breaks{
		"replicas": {eachWebPod(func(pod *corev1.Pod) { CrashLoop(pod, "Error") }), func(c *Stateful) {
			c.Pods = xslices.Without(c.Pods, func(pod *corev1.Pod) bool { return pod.Name == "web-b" })
			d := c.Deployments[len(c.Deployments)-1]
			d.Status.ReadyReplicas = 2
			c.AddEvent("ReplicaSet", &metav1.ObjectMeta{Namespace: Namespace, Name: "web-5d9f"}, "FailedCreate", "exceeded quota")
		}},
	}), nil},
	{
		"sts/db",
		Healthy,
		[]change{withDatabase},
		joined(podBreaks("db-0"), claimBreaks, breaks{"replicas": {crashing("db-0")}}),
		nil,
	},
	{"ds/kube-system/aws-node", Healthy, nil, breaks{
		"replicas": {func(c *Stateful) {
			for _, node := range c.Nodes {
				crashing("aws-node-" + node.Name)(c)
			}
		}},
		"node": {nodeDown}, "kube-proxy": {agentDown("kube-proxy")}, "containers": {agentDown("aws-node")},
	}, nil},
	{"sa/web", Healthy, []change{withIRSA}, irsaBreaks, nil},
	{"serviceaccount/web", Healthy, []change{withPodIdentity}, podIdentityBreaks, nil},
	{"pvc/data-db-0", Healthy, []change{withDatabase}, claimBreaks, nil},
	{"node/ip-10-0-1-10.ec2.internal", launched, nil, machineBreaks, nil},
	{ID("i", "prodworker-a"), launched, nil, joined(machineBreaks, breaks{"set-up": {func(c *Stateful) {
		c.Nodes = c.Nodes[1:]
		c.AddConsole(c.Instances[0], "No package jq2 available.\nFailed running /var/lib/cloud/instance/scripts/part-001 [1]\n")
	}}}), nil},
	{"pod/controller-0", Healthy, []change{balanced}, joined(podBreaks("controller-0"), breaks{
		"instance metadata": {func(c *Stateful) {
			c.Instances[0].MetadataOptions = &ec2.InstanceMetadataOptionsResponse{HttpEndpoint: "disabled"}
		}},
	}), nil},
	{"nodegroup/workers-a", launched, nil, joined(machineBreaks, breaks{"scaling": {func(c *Stateful) {
		maps.Copy(
			c.Extra["aws/groups.json"].(Object)["AutoScalingGroups"].([]Object)[0],
			Object{"DesiredCapacity": 3, "MaxSize": 3, "Instances": []Object{}},
		)
		c.AddLaunch(&ScalingGroup{Name: "workers-a"}, time.Hour, "VcpuLimitExceeded")
	}}}), nil},
	{"ec2nodeclass/default", Healthy, []change{pooled}, classBreaks, nil},
	{"nodepool/default", Healthy, []change{pooled}, joined(classBreaks, breaks{
		"controller": {crashing("karpenter-0")}, "scaling": {claimFails},
	}), machineBreaks},
	{"nodeclaim/default-x1", Healthy, []change{pooled}, joined(classBreaks, breaks{"claim": {claimFails}}), nil},
	{"certificate/docs-tls", Healthy, []change{certified}, breaks{
		"issuer": {plain(File("k8s/clusterissuers.json", listOf("cert-manager.io/v1", "ClusterIssuer")))},
		"solver": {func(c *Stateful) {
			solver := HTTP01("ingressClassName", "public-nginx")
			solver["selector"] = Object{"dnsNames": []string{"other.example.com"}}
			c.SetIssuer(solver)
		}},
		"solver's Ingress": {func(c *Stateful) { *c.Cluster = *ClasslessSolver() }},
		"location":         {func(c *Stateful) { *c.Cluster = *ClasslessSolver() }},
		"certificate": {func(c *Stateful) {
			c.SetCertificateStatus(StatusCondition("Ready", "False", "DoesNotExist", "no Secret"))
		}},
	}, nil},
	{"addon/coredns", Healthy, []change{func(c *Stateful) { c.AddAddOn("coredns", "ACTIVE") }}, breaks{
		"health":          {func(c *Stateful) { c.AddAddOn("coredns", "DEGRADED", "ConfigurationConflict", "Conflicts found") }},
		"pods of coredns": {crashing("coredns")},
	}, nil},
	{"fargateprofile/jobs", Healthy, []change{func(c *Stateful) { c.AddFargateProfile("jobs", "jobs") }}, breaks{
		"subnets": {func(c *Stateful) { c.AddFargateProfile("jobs", "jobs")["subnets"] = []string{ID("subnet", "public-a")} }},
		"health":  {func(c *Stateful) { c.AddFargateProfile("jobs", "jobs")["status"] = "CREATE_FAILED" }},
	}, nil},
	{"cluster/prod", Healthy, nil, breaks{
		"health": {func(c *Stateful) { c.Described()["health"] = HealthIssues("KmsKeyDisabled", "The key is disabled") }},
		"DNS":    {crashing("coredns")},
	}, nil},
	{ID("subnet", "private-a"), launched, nil, breaks{
		"tags": nil, "routes": {noRouteOut},
		"addresses": {func(c *Stateful) { c.Subnet("private-a").AvailableIpAddressCount = new(int32(0)) }},
	}, nil},
	{
		ID("sg", "nodes"),
		Healthy,
		[]change{balanced, behindNLB},
		breaks{"security group": balancerBreaks["security groups"][:1]},
		nil,
	},
	{ID("vpc", "prod"), launched, nil, breaks{
		"DNS": {func(c *Stateful) { c.NoDNSHostnames = true }},
		"ranges": {func(c *Stateful) {
			c.Described()["kubernetesNetworkConfig"] = Object{"serviceIpv4Cidr": "10.0.128.0/20"}
		}},
	}, nil},
}

func (k pathKind) follow(t *testing.T, more ...change) Answer {
	t.Helper()
	answer, err := ask(t, k.build(slices.Concat(k.setUp, more)...)(), k.subject)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func isBrokenAt(answer Answer, name string) bool {
	return answer.IsBroken() && slices.ContainsFunc(Marked(answer.Paths, Broken), func(s Step) bool { return s.Name == name })
}

func TestEachHopOfEachPathCanBreak(t *testing.T) {
	for _, k := range pathKinds {
		t.Run(k.subject, func(t *testing.T) {
			t.Parallel()
			whole := k.follow(t)
			for _, step := range whole.Paths[0].Steps {
				_, hasWays := k.breaks[step.Name]
				if step.Status == Broken || (!hasWays && k.shared[step.Name] == nil) {
					t.Errorf("%s is %s in the healthy cluster, or has no way to break: %+v", step.Name, step.Status, step)
				}
			}
			for name, ways := range xslices.InKeyOrder(k.breaks) {
				for i, way := range ways {
					answer := k.follow(t, way)
					if !isBrokenAt(answer, name) {
						t.Errorf("way %d to break %s gives %s", i, name, outlineOf(answer))
					}
					for _, step := range Marked(answer.Paths, Broken) {
						if step.Fault == "" && len(step.Causes) == 0 {
							t.Errorf("way %d to break %s: %s gives no reason", i, name, step.Name)
						}
					}
				}
			}
		})
	}
}

func TestEachKindOfPathIsBrokenInTurn(t *testing.T) {
	tried := map[subject.Type]bool{}
	for _, k := range pathKinds {
		tried[k.follow(t).Paths[0].Subject.Type] = true
	}
	for _, k := range kinds {
		if !tried[k.word()] {
			t.Errorf("no path of a %s is broken", k.word())
		}
	}
}

// noise is what a busy cluster has, off the paths.
var noise = []change{
	func(c *Stateful) { CrashLoop(c.AddPod("batch", "crasher", "example.com/job:1", c.Nodes[0]), "Error") },
	func(c *Stateful) {
		KeepWaiting(c.AddPod("batch", "typo", "example.com/jbo:1", c.Nodes[0]), "ErrImagePull", "not found")
	},
	func(c *Stateful) {
		c.AddPod("batch", "done", "example.com/job:1", c.Nodes[0]).Status.Phase = corev1.PodSucceeded
	},
	func(c *Stateful) {
		c.AddEvent("Pod", c.Pod("web-a"), "FailedMount", "it timed out").LastTimestamp = Ago(time.Hour)
	},
	func(c *Stateful) {
		c.AddAddOn("amazon-cloudwatch-observability", "DEGRADED", "InternalFailure", "It broke")
	},
}

// Whatever else goes on in the cluster, a whole path stays whole and a broken hop stays marked.
func TestOtherFailuresChangeNoMark(t *testing.T) {
	random := testcheck.Random()
	for range *testcheck.Runs / 10 {
		k := pathKinds[random.IntN(len(pathKinds))]
		around := xslices.Filter(noise, func(change) bool { return random.IntN(2) == 0 })
		names := xslices.SortedKeys(k.breaks)
		name := names[random.IntN(len(names))]
		if ways := k.breaks[name]; len(ways) == 0 || random.IntN(4) == 0 {
			if answer := k.follow(t, around...); answer.IsBroken() {
				t.Fatalf("%s is whole, and gives %s", k.subject, outlineOf(answer))
			}
		} else if answer := k.follow(t, append(around, ways[random.IntN(len(ways))])...); !isBrokenAt(answer, name) {
			t.Fatalf("%s of %s is broken, and gives %s", name, k.subject, outlineOf(answer))
		}
	}
}
