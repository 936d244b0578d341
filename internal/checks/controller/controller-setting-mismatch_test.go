package controller

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() {
	Scenarios[SettingMismatch] = slices.Concat(settingScenarios, queueScenarios, releaseScenarios)
}

const (
	balancerChart = "aws-load-balancer-controller"
	balancerImage = "public.ecr.aws/eks/aws-load-balancer-controller:v2.14.0"
	scalerImage   = "registry.k8s.io/autoscaling/cluster-autoscaler:v1.33.0"
	otherEndpoint = "https://C3D4.gr7.us-east-1.eks.amazonaws.com"
)

func on(changes ...func(*Cluster)) func() *Cluster {
	return With(With(OnManagedEKS, changes...), RunDeployments)
}

// runs adds a Deployment. Settings that begin with a dash are its arguments, and the others its variables.
func runs(image string, settings ...string) func(*Cluster) {
	return func(c *Cluster) {
		container := &c.AddDeployment("controller", image).Spec.Template.Spec.Containers[0]
		for _, setting := range settings {
			if name, value, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "-") {
				container.Args = append(container.Args, setting)
			} else {
				container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: value})
			}
		}
	}
}

func balancer(settings ...string) func(*Cluster) {
	return runs(balancerImage, append([]string{"--cluster-name=prod"}, settings...)...)
}

func karpenter(settings ...string) func(*Cluster) {
	return runs("public.ecr.aws/karpenter/controller:1.8.0", append([]string{"CLUSTER_NAME=prod"}, settings...)...)
}

func container(edit func(*corev1.Container)) func(*Cluster) {
	return func(c *Cluster) { edit(&c.LastDeployment().Spec.Template.Spec.Containers[0]) }
}

var settingsMap = corev1.LocalObjectReference{Name: "settings"}

func takes(variable string, source corev1.EnvVarSource) func(*Cluster) {
	return container(func(c *corev1.Container) { c.Env = append(c.Env, corev1.EnvVar{Name: variable, ValueFrom: &source}) })
}

var (
	nameFromMap = takes("NAME", corev1.EnvVarSource{
		ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: settingsMap, Key: "cluster"},
	})
	nameFromSecret = takes("NAME", corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: settingsMap, Key: "cluster"},
	})
	allFromMap = container(func(c *corev1.Container) {
		c.EnvFrom = append(
			c.EnvFrom,
			corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: settingsMap}},
		)
	})
	allFromSecret = container(func(c *corev1.Container) {
		c.EnvFrom = append(c.EnvFrom, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: settingsMap}})
	})
)

func holds(key, value string) func(*Cluster) {
	return AddSettingsMap("settings", map[string]string{key: value})
}

var settingScenarios = []scenario{
	{
		Name: "another cluster's name", Build: on(balancer("--cluster-name=staging")), Want: check.Failed,
		Says: []string{"staging", "patch deployment/controller", "--cluster-name=prod", "clusterName in its chart"},
	},
	{
		Name: "another VPC", Build: on(balancer("--aws-vpc-id=" + ID("vpc", "other"))), Want: check.Failed,
		Says: []string{ID("vpc", "other"), "--aws-vpc-id=" + ID("vpc", "prod")},
	},
	{Name: "its own", Build: on(balancer("--aws-vpc-id="+ID("vpc", "prod"), "--aws-region="+Region)), Want: check.Passed},
	{Name: "unset", Build: on(balancer()), Want: check.Passed},
	{Name: "a flag beats a variable", Build: on(balancer("--aws-region="+Region, "AWS_REGION=eu-west-1")), Want: check.Passed},
	{
		Name: "the default region beats the region", Want: check.Failed, Says: []string{"AWS_DEFAULT_REGION=" + Region},
		Build: on(balancer("AWS_DEFAULT_REGION=eu-west-1", "AWS_REGION="+Region)),
	},
	{Name: "only the controller names the cluster", Build: on(balancer(), Without("aws/*")), Want: check.Undecided},
	{
		Name: "only the instances name the cluster", Want: check.Failed,
		Build: on(balancer("--cluster-name=staging"), Without("aws/cluster.json")),
	},
	{
		Name: "a manifest without the name", Want: check.Failed, Says: []string{"no cluster name", "Set --cluster-name to prod"},
		Build: on(func(c *Cluster) { c.ProposeDeployment("controller").Spec.Containers[0].Image = balancerImage }),
	},
	{Name: "redacted", Build: on(balancer("--aws-vpc-id=vpc-xxxxxxxx")), Want: check.Undecided},
	{
		Name: "scaled to zero",
		Want: check.NotApplicable,
		Build: on(
			runs(scalerImage, "AWS_REGION=eu-west-1"),
			func(c *Cluster) { c.LastDeployment().Spec.Replicas = new(int32(0)) },
		),
	},
	{
		Name: "a flag from a ConfigMap", Want: check.Failed, Says: []string{"patch configmap settings", "staging"},
		Build: on(balancer("--cluster-name=$(NAME)"), nameFromMap, holds("cluster", "staging")),
	},
	{
		Name: "a right flag from a ConfigMap", Want: check.Passed,
		Build: on(balancer("--cluster-name=$(NAME)"), nameFromMap, holds("cluster", "prod")),
	},
	{Name: "an unread ConfigMap", Build: on(balancer("--cluster-name=$(NAME)"), nameFromMap), Want: check.Undecided},
	{
		Name: "a flag from a Secret", Want: check.Undecided,
		Build: on(balancer("--cluster-name=$(NAME)"), nameFromSecret, holds("cluster", "staging")),
	},
	{
		Name: "all variables from a ConfigMap", Want: check.Failed, Says: []string{"eu-west-1"},
		Build: on(runs(scalerImage), allFromMap, holds("AWS_REGION", "eu-west-1")),
	},
	{
		Name: "a Secret may hide the ConfigMap's", Want: check.Undecided,
		Build: on(runs(scalerImage), allFromMap, allFromSecret, holds("AWS_REGION", "eu-west-1")),
	},
	{
		Name: "the autoscaler's region", Want: check.Failed, Says: []string{"set env", "awsRegion"},
		Build: on(runs(scalerImage, "--cloud-provider=aws", "AWS_REGION=eu-west-1")),
	},
	{
		Name: "an autoscaler of another cloud", Want: check.NotApplicable,
		Build: on(runs(scalerImage, "--cloud-provider=clusterapi", "AWS_REGION=eu-west-1")),
	},
	{
		Name: "the EBS driver's region", Want: check.Failed, Says: []string{"controller.region"},
		Build: on(runs("public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.50.0", "AWS_REGION=eu-west-1")),
	},
	{
		Name: "the region of a global service", Want: check.NotApplicable,
		Build: on(runs("registry.k8s.io/external-dns/external-dns:v0.19.0", "AWS_REGION=eu-west-1")),
	},
	{
		Name:  "another endpoint",
		Build: on(karpenter("CLUSTER_ENDPOINT=" + otherEndpoint)),
		Want:  check.Failed,
		Says:  []string{Endpoint},
	},
	{
		Name: "an endpoint's password", Want: check.Failed, SaysNot: []string{"hunter2"},
		Build: on(karpenter("--cluster-endpoint=" + strings.Replace(otherEndpoint, "//", "//me:hunter2@", 1))),
	},
	{
		Name: "the endpoint in other words", Want: check.Passed,
		Build: on(karpenter("CLUSTER_ENDPOINT=" + strings.ToLower(Endpoint) + ":443/")),
	},
	{
		Name: "an endpoint without a scheme", Want: check.Failed, Says: []string{"no URL"},
		Build: on(karpenter("CLUSTER_ENDPOINT=" + strings.TrimPrefix(Endpoint, "https://"))),
	},
	{Name: "an endpoint behind a proxy", Build: on(karpenter("CLUSTER_ENDPOINT=https://api.example.com")), Want: check.Undecided},
	{
		Name: "an old Karpenter's ConfigMap",
		Also: []*check.Check{versionUnsupported},
		Want: check.Failed,
		Says: []string{"aws.clusterName", "staging"},
		Build: on(runs("public.ecr.aws/karpenter/controller:v0.31.4"),
			AddSettingsMap("karpenter-global-settings", map[string]string{"aws.clusterName": "staging"})),
	},
	{
		Name: "a ConfigMap that a new Karpenter does not read",
		Want: check.Passed,
		Build: on(
			karpenter(),
			AddSettingsMap("karpenter-global-settings", map[string]string{"aws.clusterEndpoint": otherEndpoint}),
		),
	},
}

var (
	withQueue    = karpenter("INTERRUPTION_QUEUE=events")
	queueInState = Object{"id": "events", "name": "events"}
)

func manyQueues(c *Cluster) {
	var names []string
	for i := range 1000 {
		names = append(names, fmt.Sprint("a-", i))
	}
	Queues(names...)(c)
}

var queueScenarios = []scenario{
	{Name: "the queue exists", Build: on(withQueue, Queues("events")), Want: check.Passed},
	{Name: "no queue", Build: on(withQueue, Queues()), Want: check.Failed, Says: []string{"does not exist"}},
	{Name: "a queue in another case", Build: on(withQueue, Queues("Events")), Want: check.Failed, Says: []string{"QUEUE=Events"}},
	{
		Name: "the queue's ARN", Want: check.Failed, Says: []string{"INTERRUPTION_QUEUE=events"},
		Build: on(karpenter("INTERRUPTION_QUEUE=arn:aws:sqs:us-east-1:" + Account + ":events")),
	},
	{Name: "no list of queues", Build: on(withQueue), Want: check.Undecided, Says: []string{"sqs list-queues"}},
	{Name: "a list that may be cut", Build: on(withQueue, manyQueues), Want: check.Undecided},
	{
		Name: "another region's queues", Want: check.Undecided,
		Build: on(withQueue, func(c *Cluster) {
			c.Extra["aws/queues.json"] = Object{"QueueUrls": []string{"https://sqs.eu-west-1.amazonaws.com/" + Account + "/a"}}
		}),
	},
	{
		Name: "a plan makes the queue", Want: check.Passed,
		Build: on(withQueue, Queues(), Plans(Creates("aws_sqs_queue.it", queueInState))),
	},
	{
		Name: "a plan makes it in another region", Want: check.Undecided, Says: []string{"is in eu-west-1"},
		Build: on(withQueue, Queues(), Plans(Creates("aws_sqs_queue.it", Object{"name": "events", "region": "eu-west-1"}))),
	},
	{
		Name: "a plan makes a queue without a name", Want: check.Undecided,
		Build: on(withQueue, Queues(), Plans(Creates("aws_sqs_queue.it", Object{"name": Ref{}, "name_prefix": "ev"}))),
	},
	{
		Name: "a plan deletes the queue", Want: check.Failed, Says: []string{"aws_sqs_queue.it", "introduced"},
		Build: on(withQueue, Queues("events"), Plans(Deletes("aws_sqs_queue.it", queueInState))),
	},
}

var balancerRelease = HelmRelease(balancerChart, "3.5.0", Object{"set": Sets("clusterName", "prod", "vpcId", ID("vpc", "prod"))})

func upgrades(changed Object) func() *Cluster {
	return on(ReadsIAM, AddReleasedBalancerController, Plans(Updates("helm_release.it", balancerRelease, changed)))
}

func installs(chart, version, values string) func() *Cluster {
	release := HelmRelease(chart, version, Object{"values": []string{values}})
	return on(Queues("events"), Plans(Creates("helm_release.it", release)))
}

var releaseScenarios = []scenario{
	{
		Name: "a release gets another name", Build: upgrades(Object{"set": Sets("clusterName", "staging")}), Want: check.Failed,
		Says: []string{"clusterName of helm_release.it", "set clusterName to prod", "introduced"}, SaysNot: []string{"kubectl"},
	},
	{Name: "set beats values", Build: upgrades(Object{"values": []string{"clusterName: a"}}), Want: check.Passed},
	{
		Name: "a value after apply", Want: check.Undecided, Says: []string{"the VPC that helm_release.it gives", "set vpcId"},
		Build: upgrades(Object{"set": Sets("clusterName", "prod", "vpcId", Ref{"aws_vpc.it.id"})}),
	},
	{
		Name: "a sensitive value", Want: check.Undecided, SaysNot: []string{ID("vpc", "secret")},
		Build: upgrades(Object{"set": Sets("clusterName", "prod", "vpcId", Secret(ID("vpc", "secret")))}),
	},
	{
		Name: "a release that is kept", Want: check.Failed, Says: []string{"In Terraform (helm_release.it): set clusterName"},
		Build: on(ReadsIAM, AddReleasedBalancerController, Plans(Keeps("helm_release.it", balancerRelease)),
			container(func(c *corev1.Container) { c.Args[0] = "--cluster-name=staging" })),
	},
	{
		Name: "a new Karpenter", Want: check.Passed,
		Build: installs("karpenter", "1.8.0", "settings: {clusterName: prod, interruptionQueue: events}\nnodeSelector: {a: b}"),
	},
	{
		Name:  "a new Karpenter without its queue",
		Want:  check.Failed,
		Says:  []string{"settings.interruptionQueue of helm_release.it"},
		Build: installs("karpenter", "1.8.0", "settings: {clusterName: prod, interruptionQueue: other}"),
	},
	{
		Name: "a new Karpenter's region",
		Want: check.Failed,
		Says: []string{"the value that gives AWS_REGION"},
		Build: installs(
			"karpenter",
			"1.8.0",
			"settings: {clusterName: prod}\ncontroller: {env: [{name: AWS_REGION, value: eu-west-1}]}",
		),
	},
	{
		Name: "a new Karpenter's default region",
		Want: check.Failed,
		Says: []string{"AWS_DEFAULT_REGION"},
		Build: installs(
			"karpenter",
			"1.8.0",
			"settings: {clusterName: prod}\ncontroller: {env: [{name: AWS_DEFAULT_REGION, value: eu-west-1}]}",
		),
	},
	{
		Name: "a new autoscaler's region", Want: check.Failed, Says: []string{"awsRegion of helm_release.it"},
		Build: installs("cluster-autoscaler", "9.50.0", "autoDiscovery: {clusterName: prod}\nawsRegion: eu-west-1"),
	},
	{
		Name:    "another chart",
		Build:   installs("shop", "1.0.0", "clusterName: staging"),
		Want:    check.Undecided,
		SaysNot: []string{"staging"},
	},
}
