package health

import (
	"time"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// What the kubelet, the controllers and AWS say.
const (
	notFound = `failed to pull and unpack image "example.com/web:1.0": failed to resolve reference: ` +
		`example.com/web:1.0: not found`
	timesOut = `failed to pull and unpack image "example.com/web:1.0": failed to do request: ` +
		`Head "https://example.com/v2/web/manifests/1.0": dial tcp 198.51.100.7:443: i/o timeout`
	backsOff = `Back-off pulling image "example.com/web:1.0"`
	noIPAMD  = `Failed to create pod sandbox: plugin type="aws-cni" failed (add): add cmd: Error received from AddNetwork gRPC ` +
		`call: dial tcp 127.0.0.1:50051: connect: connection refused`
	noSecret   = `MountVolume.SetUp failed for volume "tls" : secret "web-tls" not found`
	overQuota  = "Could not launch On-Demand Instances. VcpuLimitExceeded - You have requested more vCPUs than your limit."
	noCapacity = "creating instance, insufficient capacity, with fleet error(s), UnfulfillableCapacity"
	tooMany    = "Failed deploy model due to TooManyLoadBalancers: The quota has been reached"
)

var lacksImage = waits("web-b", "ErrImagePull", notFound)

// waitsForEFS has a pod in zone a wait for a file system with mount targets in the zones.
func waitsForEFS(zones ...string) change {
	return func(c *Stateful) {
		c.AddFileSystem(zones...)
		volume, _ := c.AddSharedVolume()
		waits("reader", "ContainerCreating", "")(c)
		event("reader", "FailedMount", `MountVolume.SetUp failed for volume "`+volume.Name+`" : mount failed: exit status 1`)(c)
	}
}

func stuckWith(reason, message string) change {
	return func(c *Stateful) {
		waits("web-b", "ContainerCreating", "")(c)
		event("web-b", reason, message)(c)
	}
}

func lacksSandbox(message string) change { return stuckWith("FailedCreatePodSandBox", message) }

func pendingClaim(message string) change {
	return func(c *Stateful) {
		claim := c.AddClaim("data", new("gp3"))
		claim.Annotations = map[string]string{"volume.kubernetes.io/selected-node": "worker-b"}
		c.AddWaitingPod("db-0", "data").Status.Conditions = nil
		c.AddEvent("PersistentVolumeClaim", claim, "ProvisioningFailed", message)
	}
}

func unlaunched(message string) change {
	return func(c *Stateful) {
		c.AddNodeClaim("default-x7k2p", StatusCondition("Launched", "Unknown", "LaunchFailed", message),
			StatusCondition("Ready", "Unknown", "UnhealthyDependents", "Launched=Unknown"))
	}
}

func classFails(message string) change {
	return func(c *Stateful) {
		c.NodeClasses[0]["status"] = Object{"conditions": []Object{
			StatusCondition("Ready", "False", "UnhealthyDependents", "ValidationSucceeded=False"),
			StatusCondition("ValidationSucceeded", "False", "RunInstancesAuthCheckFailed", message),
		}}
		for _, pool := range c.Pools {
			pool["status"] = Object{"conditions": []Object{
				StatusCondition("NodeClassReady", "False", "UnhealthyDependents", "ValidationSucceeded=False"),
				StatusCondition("Ready", "False", "UnhealthyDependents", "NodeClassReady=False"),
			}}
		}
	}
}

func waitingIngress(c *Stateful) {
	withBalancerController(c)
	c.AddIngress("web", "scheme", "internet-facing", "target-type", "ip")
}

func ingressEvent(reason, message string, ago time.Duration) change {
	return func(c *Stateful) { c.AddEvent("Ingress", c.Ingresses[0], reason, message).LastTimestamp = Ago(ago) }
}

func targetsAre(state, reason, description string) change {
	return func(c *Stateful) {
		withBalancerController(c)
		withALB(func(c *Stateful, b *Balancer) { c.SetHealth(b, state, reason, description) })(c)
	}
}

var targetsTimeOut = targetsAre("unhealthy", "Target.Timeout", "Request timed out")

func certificate(ready, challenge string) change {
	return func(c *Stateful) {
		c.SetCertificate("Ready")
		c.SetCertificateStatus(StatusCondition("Ready", ready, "DoesNotExist", "Issuing certificate as Secret does not exist"),
			StatusCondition("Issuing", "True", "Renewing", ""))
		c.SetChallenge(Object{"dns01": Object{}}, challenge)
	}
}

func groupIssue(code, message string) change {
	return withGroup(func(g *ScalingGroup) { g.More["status"], g.More["health"] = "DEGRADED", HealthIssues(code, message) })
}

// launches gives a group that lacks some instances its launches, the newest first. "" is one that worked.
func launches(lacking int, failures ...string) change {
	return func(c *Stateful) {
		withGroup(func(g *ScalingGroup) { g.Launching = lacking })(c)
		for i, failure := range failures {
			c.AddLaunch(c.ScalingGroups[0], time.Duration(i+1)*time.Hour, failure)
		}
	}
}

func noWayOut(c *Stateful) { c.RouteTables[2].Routes = c.RouteTables[2].Routes[:1] }

// closedAPI lets only the present nodes reach the API server, and not those that a managed group launches.
func closedAPI(c *Stateful) {
	c.SetRules("eks-cluster-sg-prod", Permit("tcp", 443, 443, "nodes"), Permit("tcp", 10250, 10250, "eks-cluster-sg-prod"))
}

// busy adds all that goes on in a cluster with which nothing is wrong.
func busy(c *Stateful) {
	add := func(name string, node int) *corev1.Pod {
		return c.AddPod(Namespace, name, "example.com/"+name+":1.0", c.Nodes[node])
	}
	withBalancerController(c)
	withALB()(c)
	withAutoscaler(c)
	launches(0, overQuota)(c)
	c.AddAddOn("vpc-cni", "UPDATING")

	// What has been mended since.
	event("web-a", "FailedCreatePodSandBox", noIPAMD)(c)
	event("web-a", "Failed", "Failed to pull image: "+notFound)(c)
	event("web-a", "FailedScheduling", "0/3 nodes are available: 3 Insufficient cpu.")(c)
	ingressEvent("FailedDeployModel", tooMany, 5*time.Minute)(c)
	ingressEvent("SuccessfullyReconciled", "Successfully reconciled", 4*time.Minute)(c)

	for name, phase := range map[string]corev1.PodPhase{"report": corev1.PodSucceeded, "migrate": corev1.PodFailed} {
		job := add(name, 0)
		KeepWaiting(job, "ImagePullBackOff", backsOff)
		OwnedBy(job, "Job", name)
		job.Status.Phase = phase
	}
	CrashLoop(add("api", 0), "Error")
	CrashLoop(add("cache", 0), "OOMKilled")
	KeepWaiting(add("mailer", 0), "CreateContainerConfigError", `secret "smtp" not found`)
	slow := add("search", 0)
	slow.Status.Conditions[0].Status = corev1.ConditionFalse
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	slow.Status.ContainerStatuses = []corev1.ContainerStatus{{State: running}}
	event("search", "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503")(c)

	// A rollout: one pod goes, one starts, and one waits for room.
	old, next := add("cart-old", 2), add("cart-new", 2)
	KeepWaiting(old, "ImagePullBackOff", backsOff)
	old.DeletionTimestamp = new(Ago(-time.Hour))
	KeepWaiting(next, "ContainerCreating", "")
	event("cart-new", "FailedMount", `MountVolume.SetUp failed for volume "config" : failed to sync configmap cache`)(c)
	MakeNew(next)
	MakeNew(c.AddWaitingPod("cart-next"))

	// A node is drained.
	cordoned(c)
	silentKubelet(c)
	KeepWaiting(add("batch", 1), "ErrImagePull", timesOut)
	crashes(proxyOnB)(c)
}

// listenerFails adds a Gateway of Istio with a route on its listener https, and has one of its listeners fail.
func listenerFails(name string) change {
	return func(c *Stateful) {
		InstallGatewayAPI(c.Cluster)
		InstallIstio(c.Cluster)
		c.Add("HTTPRoute", "shop/away", "parentRefs: [{name: edge, sectionName: https}]")
		status := Conditions("Accepted", "True", "Accepted")
		status["listeners"] = []Object{{"name": name, "conditions": []Object{
			StatusCondition(
				"Programmed",
				"False",
				"Invalid",
				"",
			),
			StatusCondition("ResolvedRefs", "False", "InvalidCertificateRef", ""),
		}}}
		c.Add("Gateway", "shop/edge", `{gatewayClassName: istio,
  listeners: [{name: https, port: 443, protocol: HTTPS}, {name: spare, port: 8443, protocol: HTTPS}]}`)["status"] = status
	}
}

func init() { scenarios[failureUnexplained] = failureScenarios }

var failureScenarios = []scenario{
	{Name: "nothing fails", Build: Healthy(), Want: check.Passed},
	{Name: "a busy cluster", Build: Healthy(busy), Want: check.Passed},
	{
		Name: "a listener without its certificate", Build: Healthy(listenerFails("https")),
		Want: check.Failed, Says: []string{"listener https", "InvalidCertificateRef"},
	},
	{Name: "such a listener that no route uses", Build: Healthy(listenerFails("spare")), Want: check.Passed},

	{
		Name: "an image that does not exist", Build: Healthy(lacksImage),
		Want: check.Failed, Says: []string{`"warning"`, "pod/shop/web-b", "example.com/web:1.0: not found"},
	},
	{
		Name:  "the two reasons of a pull are one failure",
		Build: Healthy(lacksImage, waits("web-c", "ImagePullBackOff", backsOff)),
		Want:  check.Failed, Says: []string{"pod/shop/web-b", "pod/shop/web-c"},
	},
	{
		Name: "two images are two failures",
		Build: Healthy(lacksImage, pod("web-c", func(p *corev1.Pod) { p.Spec.Containers[0].Image = "Example.com/Web" }),
			waits("web-c", "InvalidImageName", "repository name must be lowercase")),
		Want: check.Failed, Findings: 2, Says: []string{"InvalidImageName"},
	},
	{
		Name:  "an event says why the kubelet backs off",
		Build: Healthy(waits("web-b", "ImagePullBackOff", backsOff), event("web-b", "Failed", "Failed to pull image: "+notFound)),
		Want:  check.Failed, Says: []string{"not found"},
	},
	{
		Name: "an init container's image",
		Build: Healthy(waits("web-b", "ErrImageNeverPull", "not present with pull policy of Never"),
			pod("web-b", func(p *corev1.Pod) {
				p.Status.InitContainerStatuses, p.Status.ContainerStatuses = p.Status.ContainerStatuses, nil
			})),
		Want: check.Failed, Says: []string{"ErrImageNeverPull"},
	},
	{Name: "a new pod's image", Build: Healthy(lacksImage, isNew("web-b")), Want: check.Passed},
	{
		Name: "a deletion that lies ahead does not move the clock",
		Build: Healthy(lacksImage, isNew("web-b"),
			pod("web-a", func(p *corev1.Pod) { p.DeletionTimestamp = new(Ago(-time.Hour)) })),
		Want: check.Passed,
	},
	{Name: "a node that Karpenter disrupts", Build: Healthy(lacksImage, tainted("karpenter.sh/disrupted")), Want: check.Passed},
	{
		Name: "a node that the autoscaler removes", Build: Healthy(lacksImage, tainted("ToBeDeletedByClusterAutoscaler")),
		Want: check.Passed,
	},
	{
		Name: "a node whose instance shuts down",
		Build: Healthy(lacksImage, silentKubelet,
			func(c *Stateful) { c.Instances[1].State.Name = ec2.InstanceStateNameShuttingDown }),
		Want: check.Passed,
	},
	{
		Name:  "a closed way out explains a pull that times out",
		Build: Healthy(waits("web-b", "ErrImagePull", timesOut), noWayOut),
		Want:  check.Passed, AlsoElsewhere: []string{"node-no-egress"},
	},
	{
		Name: "a closed way out does not explain a missing tag", Build: Healthy(lacksImage, noWayOut),
		Want: check.Failed, AlsoElsewhere: []string{"node-no-egress"},
	},
	{Name: "the pod's node was not read", Build: Healthy(lacksImage, without("k8s/nodes.json")), Want: check.Undecided},
	{Name: "the pods were not read", Build: Healthy(lacksImage, without("k8s/pods.json")), Want: check.Undecided},
	{
		Name:  "a manifest leaves the failing pod alone",
		Build: Healthy(lacksImage, func(c *Stateful) { c.ProposeDeployment("api") }),
		Want:  check.Failed, Says: []string{`"existing"`},
	},

	{
		Name:  "no sandbox",
		Build: Healthy(lacksSandbox(noIPAMD)),
		Want:  check.Failed, Says: []string{"no sandbox", "127.0.0.1:50051"},
	},
	{
		Name: "ids do not split a failure",
		Build: Healthy(lacksSandbox(`Failed to create pod sandbox "1f0c": no space left`),
			waits("web-c", "ContainerCreating", ""),
			event("web-c", "FailedCreatePodSandBox", `Failed to create pod sandbox "77ab": no space left`)),
		Want: check.Failed, Says: []string{"pod/shop/web-b", "pod/shop/web-c"},
	},
	{Name: "no network", Build: Healthy(stuckWith("NetworkNotReady", "network is not ready")), Want: check.Failed},
	{
		Name:  "no mount",
		Build: Healthy(stuckWith("FailedMount", noSecret)),
		Want:  check.Failed, Says: []string{"volume tls", "web-tls"},
	},
	{
		Name: "a missing mount target explains a mount", Build: Healthy(waitsForEFS("b", "c")),
		Want: check.Passed, AlsoElsewhere: []string{"efs-unreachable"},
	},
	{
		Name: "one that is missing in another zone does not", Build: Healthy(waitsForEFS("a", "b")),
		Want: check.Failed, AlsoElsewhere: []string{"efs-unreachable"},
	},
	{
		Name: "a missing ENIConfig explains a sandbox",
		Build: Healthy(stuckWith("FailedCreatePodSandBox", noIPAMD), func(c *Stateful) {
			cni := &c.DaemonSets[0].Spec.Template.Spec.Containers[0]
			cni.Env = append(cni.Env, corev1.EnvVar{Name: "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", Value: "true"})
			c.SetENIConfigs()
		}),
		Want: check.Passed, AlsoElsewhere: []string{"eni-config-missing", "max-pods-over-capacity"},
	},
	{
		Name: "no attachment",
		Build: Healthy(stuckWith("FailedAttachVolume", `Multi-Attach error for volume "pvc-0a1b" Volume is already used`),
			event("web-b", "FailedMount", "Unable to attach or mount volumes: unmounted volumes=[data]: timed out")),
		Want: check.Failed, Says: []string{"wait for a volume", "Multi-Attach"},
	},
	{
		Name:  "the event is of an earlier pod of that name",
		Build: Healthy(stuckWith("FailedMount", noSecret), pod("web-b", func(p *corev1.Pod) { p.UID = "another" })),
		Want:  check.Passed,
	},
	{
		Name: "the pod has started since", Build: Healthy(stuckWith("FailedMount", noSecret), crashes("web-b")),
		Want: check.Passed,
	},
	{
		Name: "the events were not read", Build: Healthy(stuckWith("FailedMount", noSecret), without("k8s/events.json")),
		Want: check.Undecided, Says: []string{"events"},
	},
	{
		Name: "Fargate does not start a pod",
		Build: Healthy(func(c *Stateful) {
			c.AddFargateProfile("jobs", Namespace, "on", "fargate")
			ClaimForFargate(c.AddWaitingPod("job"), "jobs")
		}, event("job", "FailedScheduling", "Pod provisioning timed out (will retry) for pod: shop/job")),
		Want: check.Failed, Says: []string{"provisioning timed out"},
	},

	{
		Name: "a volume cannot be made", Build: Healthy(withEBSDriver, pendingClaim("VolumeLimitExceeded")),
		Want: check.Failed, Says: []string{"shop/data", "VolumeLimitExceeded"},
	},
	{
		Name:  "a controller that is down explains a claim",
		Build: Healthy(withEBSDriver, pendingClaim("context deadline exceeded"), crashes("ebs-csi-controller-0")),
		Want:  check.Passed, Also: []*check.Check{componentDown},
	},
	{
		Name: "a claim waits for its first consumer",
		Build: Healthy(withEBSDriver, func(c *Stateful) {
			c.AddEvent("PersistentVolumeClaim", c.AddClaim("data", new("gp3")), "ProvisioningFailed", "VolumeLimitExceeded")
		}),
		Want: check.Passed,
	},

	{
		Name: "a node is not Ready, and its pods are no news", Build: Healthy(silentKubelet, lacksImage),
		Want: check.Failed, Says: []string{"node/worker-b", "stopped posting"}, SaysNot: []string{"web-b"},
	},
	{
		Name:  "a silent node's instance was not read",
		Build: Healthy(silentKubelet, without("aws/instances.json")),
		Want:  check.Undecided,
	},
	{
		Name:  "a kubelet that speaks proves that its instance runs",
		Build: Healthy(notReady(corev1.ConditionFalse, "KubeletNotReady", "PLEG is not healthy"), without("aws/instances.json")),
		Want:  check.Failed, Says: []string{"PLEG"},
	},
	{
		Name: "a node has only just stopped being Ready",
		Build: Healthy(silentKubelet,
			workerB(func(n *corev1.Node) { n.Status.Conditions[0].LastTransitionTime = Ago(time.Minute) })),
		Want: check.Passed,
	},
	{
		Name: "the monitoring agent's conditions stay false",
		Build: Healthy(workerB(func(n *corev1.Node) {
			n.Status.Conditions = append(n.Status.Conditions,
				corev1.NodeCondition{Type: "KernelReady", Status: corev1.ConditionFalse})
		})),
		Want: check.Passed,
	},

	{
		Name: "a NodeClaim is not launched", Build: Healthy(withKarpenter, unlaunched(noCapacity)),
		Want: check.Failed, Says: []string{"nodeclaim/default-x7k2p", "UnfulfillableCapacity"},
	},
	{
		Name: "a new NodeClaim",
		Build: Healthy(withKarpenter, func(c *Stateful) {
			MakeNew(c.AddNodeClaim("default-x7k2p",
				StatusCondition("Registered", "Unknown", "NodeNotFound", "Node not registered")))
		}),
		Want: check.Passed,
	},
	{
		Name: "a NodeClaim has drifted",
		Build: Healthy(withKarpenter, func(c *Stateful) {
			c.AddNodeClaim("default-x7k2p", StatusCondition("Ready", "True", "Ready", ""),
				StatusCondition("Drifted", "True", "AMIDrift", ""),
				StatusCondition("ConsistentStateFound", "False", "Failed", ""))
		}),
		Want: check.Passed,
	},
	{
		Name:  "the NodeClaims were not read",
		Build: Healthy(withKarpenter, unlaunched(noCapacity), without("k8s/nodeclaims.json")),
		Want:  check.Undecided,
	},
	{
		Name:  "a class is not ready",
		Build: Healthy(withKarpenter, classFails("Controller isn't authorized to call ec2:RunInstances")),
		Want:  check.Failed, Says: []string{"RunInstancesAuthCheckFailed"}, SaysNot: []string{"UnhealthyDependents"},
	},
	{
		Name:  "a class that no pool uses",
		Build: Healthy(withKarpenter, func(c *Stateful) { c.Pools = []Object{} }, classFails("not authorized")),
		Want:  check.Passed,
	},
	{
		Name: "a pool's last launch did not register",
		Build: Healthy(withKarpenter, func(c *Stateful) {
			c.Pools[0]["status"] = Object{"conditions": []Object{
				StatusCondition("Ready", "True", "Ready", ""),
				StatusCondition("NodeRegistrationHealthy", "False", "RegistrationFailed", ""),
			}}
		}),
		Want: check.Passed,
	},

	{
		Name: "an Ingress has no address", Build: Healthy(waitingIngress, ingressEvent("FailedDeployModel", tooMany, time.Hour)),
		Want: check.Failed, Says: []string{`"error"`, "TooManyLoadBalancers"},
	},
	{
		Name: "a Service has no address, and no event", Build: Healthy(func(c *Stateful) { c.AddService("web") }),
		Want: check.Failed, Says: []string{`"error"`, "service/shop/web"},
	},
	{Name: "a new Ingress", Build: Healthy(waitingIngress, on((*Cluster).RenewWaiting)), Want: check.Passed},
	{
		Name: "a proposed Ingress", Build: Healthy(waitingIngress, func(c *Stateful) { c.Propose(c.Ingresses[0]) }),
		Want: check.Passed,
	},
	{
		Name: "a manifest changes an Ingress without an address",
		Build: Healthy(waitingIngress, func(c *Stateful) {
			manifest := c.Ingresses[0].DeepCopy()
			manifest.Annotations[ALB+"scheme"] = "internal"
			c.Propose(manifest)
		}),
		Want: check.Undecided, Says: []string{"after the apply"},
	},
	{
		Name:  "a load balancer is not brought up to date",
		Build: Healthy(withBalancerController, withALB(), ingressEvent("FailedBuildModel", "Failed build model", 15*time.Minute)),
		Want:  check.Failed, Says: []string{`"warning"`, "Failed build model"},
	},
	{
		Name: "the controller has stopped failing",
		Build: Healthy(withBalancerController, withALB(), ingressEvent("FailedBuildModel", "Failed build model", 25*time.Minute),
			// The events' own file tells the time, whichever others are withheld.
			func(c *Stateful) { c.AddEvent("Pod", c.Pods[0], "FailedMount", "failed to sync configmap cache") }),
		Want: check.Passed,
	},
	{
		Name: "no target is healthy", Build: Healthy(targetsTimeOut),
		Want: check.Failed, Says: []string{`"error"`, "Target.Timeout", "k8s-shop-web-"},
	},
	{Name: "the targets are new", Build: Healthy(targetsAre("initial", "Elb.InitialHealthChecking", "")), Want: check.Passed},
	{
		Name:  "health checks are off",
		Build: Healthy(targetsAre("unavailable", "Target.HealthCheckDisabled", "")),
		Want:  check.Passed,
	},
	{
		Name:  "the targets' application crashes",
		Build: Healthy(targetsTimeOut, crashes("web-a"), crashes("web-b"), crashes("web-c")), Want: check.Passed,
	},
	{Name: "the targets' health was not read", Build: Healthy(targetsTimeOut, without("aws/health-*")), Want: check.Undecided},

	{
		Name: "a certificate is not issued", Build: Healthy(certificate("False", "failed to change Route 53 record set")),
		Want: check.Failed, Says: []string{"docs-tls", "Route 53"},
	},
	{Name: "a certificate is being renewed", Build: Healthy(certificate("True", "Waiting for propagation")), Want: check.Passed},

	{
		Name:  "the cluster has an issue",
		Build: Healthy(func(c *Stateful) { c.Described()["health"] = HealthIssues("NotYetKnownToTheSDK", "Something new") }),
		Want:  check.Failed, Says: []string{"NotYetKnownToTheSDK: Something new"},
	},
	{
		Name: "a group has an issue", Build: Healthy(groupIssue("Ec2LaunchTemplateVersionMismatch", "The version differs")),
		Want: check.Failed, Says: []string{`"warning"`, "nodegroup/workers"},
	},
	{
		Name: "a group's nodes do not join", Build: Healthy(groupIssue("NodeCreationFailure", "Instances failed to join")),
		Want: check.Failed, Says: []string{`"error"`},
	},
	{
		Name:  "a closed API server explains nodes that do not join",
		Build: Healthy(groupIssue("NodeCreationFailure", ""), closedAPI),
		Want:  check.Passed, AlsoElsewhere: []string{"api-unreachable-from-nodes"},
	},
	{
		Name:  "a closed API server does not explain another issue",
		Build: Healthy(groupIssue("Ec2LaunchTemplateVersionMismatch", ""), closedAPI),
		Want:  check.Failed, AlsoElsewhere: []string{"api-unreachable-from-nodes"},
	},
	{
		Name: "an add-on has failed", Build: Healthy(func(c *Stateful) { c.AddAddOn("adot", "CREATE_FAILED") }),
		Want: check.Failed, Says: []string{"addon/adot", "CREATE_FAILED"},
	},
	{Name: "an add-on is being made", Build: Healthy(func(c *Stateful) { c.AddAddOn("adot", "CREATING") }), Want: check.Passed},
	{
		Name:  "an add-on was only listed",
		Build: Healthy(func(c *Stateful) { c.AddAddOn("adot", "CREATE_FAILED") }, without("aws/addon-adot.json")),
		Want:  check.Undecided, Says: []string{"describe-addon"},
	},
	{
		Name: "a Fargate profile has an issue",
		Build: Healthy(func(c *Stateful) {
			c.AddFargateProfile("jobs", "jobs")["health"] = HealthIssues("PodExecutionRoleAlreadyInUse", "The role is in use")
		}),
		Want: check.Failed, Says: []string{"fargateprofile/jobs"},
	},

	{
		Name: "a group cannot launch", Build: Healthy(launches(2, overQuota, "")),
		Want: check.Failed, Says: []string{`"error"`, "VcpuLimitExceeded"},
	},
	{
		Name: "EKS and Auto Scaling tell of one failed launch",
		Build: Healthy(launches(2, overQuota), func(c *Stateful) {
			c.ScalingGroups[0].More["health"] = HealthIssues("AsgInstanceLaunchFailures", overQuota)
		}),
		Want: check.Failed,
	},
	{Name: "a group's newest launch worked", Build: Healthy(launches(1, "", overQuota)), Want: check.Passed},
	{Name: "a group has its size", Build: Healthy(launches(0, overQuota)), Want: check.Passed},
	{
		Name: "a short group's activities were not read", Build: Healthy(launches(2)),
		Want: check.Undecided, Says: []string{"describe-scaling-activities"},
	},
	{
		Name: "a plan changes the group that cannot launch",
		Build: Healthy(launches(2, overQuota),
			plans(Updates("aws_eks_node_group.workers", groupInState(6), Object{"capacity_type": "SPOT"}))),
		Want: check.Undecided, Says: []string{"after the apply"},
	},
	{
		Name:  "a plan deletes the group that cannot launch",
		Build: Healthy(launches(2, overQuota), plans(Deletes("aws_eks_node_group.workers", groupInState(6)))),
		Want:  check.Passed,
	},
	{Name: "a cluster that is yet to be made", Build: newCluster("vpc-cni", "kube-proxy", "coredns"), Want: check.NotApplicable},
}
