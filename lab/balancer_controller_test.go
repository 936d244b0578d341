package lab

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const (
	balancerRelease = "aws-load-balancer-controller"
	balancerLease   = balancerRelease + "-leader"
	// otherNamespace is for routes and backends that are not beside their Gateway.
	otherNamespace = metav1.NamespacePublic
)

// balancerKinds has the API version of each kind that the tests give the controller, or that it makes.
var balancerKinds = map[string]string{
	"Service":                   "v1",
	"Deployment":                "apps/v1",
	"Ingress":                   "networking.k8s.io/v1",
	"IngressClass":              "networking.k8s.io/v1",
	"IngressClassParams":        "elbv2.k8s.aws/v1beta1",
	"TargetGroupBinding":        "elbv2.k8s.aws/v1beta1",
	"GatewayClass":              "gateway.networking.k8s.io/v1",
	"Gateway":                   "gateway.networking.k8s.io/v1",
	"HTTPRoute":                 "gateway.networking.k8s.io/v1",
	"GRPCRoute":                 "gateway.networking.k8s.io/v1",
	"TLSRoute":                  "gateway.networking.k8s.io/v1",
	"TCPRoute":                  "gateway.networking.k8s.io/v1",
	"UDPRoute":                  "gateway.networking.k8s.io/v1",
	"ReferenceGrant":            "gateway.networking.k8s.io/v1",
	"LoadBalancerConfiguration": "gateway.k8s.aws/v1",
	"TargetGroupConfiguration":  "gateway.k8s.aws/v1",
}

// defineBalancerKinds serves the controller's custom resources and the Gateway API until the test ends.
func defineBalancerKinds(t testing.TB) {
	files := `-f "$KUBESEAM_LAB_CACHE"/balancer-chart/crds/crds.yaml -f "$KUBESEAM_LAB_CACHE"/balancer-chart/crds/gateway-crds.yaml
		$(printf ' -f %s' "$KUBESEAM_LAB_CACHE"/gateway-crds/*{classes,gateways,routes,grants,sets}.yaml)`
	files = strings.ReplaceAll(files, "\n", " ")
	sh(t, "", "kubectl create --validate=false "+files+"; kubectl wait --for condition=Established "+files)
	t.Cleanup(func() { cleanUp(t, "kubectl delete "+files) })
}

// A balancerController is the real AWS Load Balancer Controller, installed from its own chart. The lab is its kubelet:
// it runs the program with the arguments, certificate and service account of the chart's pod.
type balancerController struct {
	*cluster
	client client.Client
	calls  *callLog
	log    *balancerLog
	dir    string

	node, address string
	stop          func() // nil while it does not run
}

// installBalancerController takes the chart's values as NAME=VALUE. The controller serves its webhooks, and does nothing
// else until it is told to lead.
func (c *cluster) installBalancerController(values ...string) *balancerController {
	config := rest.CopyConfig(c.config)
	config.ContentType = ""
	b := &balancerController{
		cluster: c,
		client:  must(client.New(config, client.Options{}))(c.t),
		calls:   recordCalls(c.t),
		log:     newBalancerLog(),
		dir:     c.t.TempDir(),
	}
	instance := c.launchWithBalancerRole()
	node := nodeOf(instance)
	node.Labels[corev1.LabelNodeExcludeBalancers] = ""
	b.node, b.address = c.addNode(node).Name, c.addPodAddress(instance)

	values = append(values, "clusterName="+clusterName, "region="+region, "vpcId="+c.vpc,
		"replicaCount=1", "updateStrategy.type=Recreate", // two could not share the ports
		"awsApiThrottle={Elastic Load Balancing v2:.*=1000:1000}")
	sh(c.t, b.dir, fmt.Sprintf(`
		helm template %[1]s "$KUBESEAM_LAB_CACHE"/balancer-chart/ --namespace kube-system --set '%[2]s' > chart.yaml
		kubectl create --validate=false -f chart.yaml
		kubectl config view --flatten > kubeconfig
		kubectl --kubeconfig kubeconfig config set-credentials chart --token "$(kubectl create token %[1]s -n kube-system)"
		kubectl --kubeconfig kubeconfig config set-context lab --user chart`, balancerRelease, strings.Join(values, ",")))
	c.t.Cleanup(b.uninstall)

	ctx, core := c.t.Context(), c.kube.CoreV1()
	for name, data := range must(core.Secrets(metav1.NamespaceSystem).Get(ctx, "aws-load-balancer-tls", metav1.GetOptions{}))(c.t).Data {
		writeFile(c.t, filepath.Join(b.dir, name), string(data))
	}
	webhooks := must(core.Services(metav1.NamespaceSystem).Get(ctx, "aws-load-balancer-webhook-service", metav1.GetOptions{}))
	c.forwardTo(webhooks(c.t).Spec.ClusterIP+":443", "127.0.0.1:9443")
	must(0, b.client.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: balancerLease},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("lab"), LeaseDurationSeconds: new(int32(3600))},
	}))(c.t)
	b.await("the webhook gives a Service its class", func() bool {
		service, err := core.Services(namespace).Create(ctx, serviceFor("trial", "web", corev1.ServiceTypeLoadBalancer, nil),
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return b.stop != nil && err == nil && service.Spec.LoadBalancerClass != nil
	})
	return b
}

// launchWithBalancerRole starts an instance whose pods can take a role with the policy that the controller's makers publish.
func (a *account) launchWithBalancerRole() ec2.Instance {
	ctx, name := a.t.Context(), new(balancerRelease)
	policy := must(os.ReadFile(filepath.Join(os.Getenv("KUBESEAM_LAB_CACHE"), "balancer-install", "iam_policy.json")))(a.t)
	must(a.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: name, AssumeRolePolicyDocument: new("{}")}))(a.t)
	must(
		a.iam.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: name, PolicyName: name, PolicyDocument: new(string(policy))}),
	)(
		a.t,
	)
	must(a.iam.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: name}))(a.t)
	must(a.iam.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: name, RoleName: name}))(a.t)
	input := a.workerInput(1, "a")
	input.IamInstanceProfile = &ec2.IamInstanceProfileSpecification{Name: name}
	input.MetadataOptions = &ec2.InstanceMetadataOptionsRequest{HttpPutResponseHopLimit: new(int32(2))}
	return must(a.ec2.RunInstances(ctx, input))(a.t).Instances[0]
}

// lead frees the lease. The controller then starts from a full list of each kind, and so sees nothing half made.
func (b *balancerController) lead() {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: balancerLease}}
	must(0, client.IgnoreNotFound(b.client.Delete(context.WithoutCancel(b.t.Context()), lease)))(b.t)
}

// await is eventually, for a time in which the controller's pod may be replaced.
func (b *balancerController) await(what string, holds func() bool) {
	b.t.Helper()
	eventually(b.t, what, func() bool {
		ctx, pods := b.t.Context(), b.kube.CoreV1().Pods(metav1.NamespaceSystem)
		for _, pod := range must(pods.List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + balancerRelease}))(b.t).Items {
			switch {
			case pod.DeletionTimestamp != nil && b.stop != nil:
				b.stop()
				must(0, pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)))(b.t)
			case pod.Spec.NodeName == "" && b.stop == nil:
				b.run(&pod)
			}
		}
		return holds()
	})
}

func (b *balancerController) run(pod *corev1.Pod) {
	ctx, cancel := context.WithCancel(b.t.Context())
	cmd := exec.CommandContext(ctx, balancerRelease, append(pod.Spec.Containers[0].Args,
		"--kubeconfig=kubeconfig", "--webhook-cert-dir=.", "--leader-election-namespace="+pod.Namespace)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.dir, append(os.Environ(), "AWS_ENDPOINT_URL="+b.calls.url), b.log, b.log
	must(0, cmd.Start())(b.t)
	b.stop = func() {
		cancel()
		_, b.stop = cmd.Wait(), nil // it was killed
		b.lead()
	}
	pods := b.kube.CoreV1().Pods(pod.Namespace)
	binding := &corev1.Binding{ObjectMeta: pod.ObjectMeta, Target: corev1.ObjectReference{Name: b.node}}
	must(0, pods.Bind(ctx, binding, metav1.CreateOptions{}))(b.t)
	eventually(b.t, "the controller is ready", func() bool {
		reply, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, "", "http://127.0.0.1:61779/readyz", nil))(b.t))
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	})
	must(0, b.reportReady(must(pods.Get(ctx, pod.Name, metav1.GetOptions{}))(b.t), b.address))(b.t)
}

// uninstall also removes what the test gave the controller, which is no longer there to take its finalizers off.
func (b *balancerController) uninstall() {
	if b.stop != nil {
		b.stop()
	}
	if b.t.Failed() {
		b.t.Logf("the controller's errors:\n%s", b.log.errors())
	}
	cleanUp(b.t, "kubectl delete --wait=false -f "+filepath.Join(b.dir, "chart.yaml"))
	ctx := context.WithoutCancel(b.t.Context())
	eventually(b.t, "its objects are gone", func() bool {
		left := b.objects(ctx)
		for _, o := range left {
			// These fail until the API server has seen that the webhooks are gone.
			if len(o.GetFinalizers()) > 0 {
				_ = b.client.Patch(ctx, &o, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
			}
			_ = b.client.Delete(ctx, &o)
		}
		pods, own := b.kube.CoreV1().Pods(metav1.NamespaceSystem), metav1.ListOptions{FieldSelector: "spec.nodeName=" + b.node}
		must(0, pods.DeleteCollection(ctx, *metav1.NewDeleteOptions(0), own))(b.t)
		sets := must(b.kube.AppsV1().ReplicaSets(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{}))(b.t)
		_, err := b.kube.CoreV1().Services(namespace).Create(ctx, serviceFor("trial", "web", corev1.ServiceTypeClusterIP, nil),
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return len(left)+len(sets.Items)+len(must(pods.List(ctx, own))(b.t).Items) == 0 && err == nil
	})
	for _, in := range []string{namespace, otherNamespace, metav1.NamespaceSystem} {
		must(0, b.kube.CoreV1().Events(in).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))(b.t)
	}
}

// objects returns those of the controller's kinds that are not the lab's own or the chart's.
func (b *balancerController) objects(ctx context.Context) (all []unstructured.Unstructured) {
	for kind, version := range balancerKinds {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(schema.FromAPIVersionAndKind(version, kind+"List"))
		must(0, b.client.List(ctx, &list))(b.t)
		for _, o := range list.Items {
			if o.GetNamespace() != metav1.NamespaceSystem && o.GetName() != "kubernetes" &&
				o.GetLabels()["app.kubernetes.io/instance"] != balancerRelease {
				all = append(all, o)
			}
		}
	}
	return all
}

// manifest returns an object of one of balancerKinds. Its name may begin with another namespace and a slash.
func manifest(kind, name string, annotations, spec object) object {
	meta := object{"name": name, "annotations": annotations}
	if in, own, ok := strings.Cut(name, "/"); ok {
		meta["namespace"], meta["name"] = in, own
	} else if !strings.Contains(kind, "Class") {
		meta["namespace"] = namespace
	}
	return object{"apiVersion": balancerKinds[kind], "kind": kind, "metadata": meta, "spec": spec}
}

// parsed reads a part of a manifest from YAML.
func parsed(format string, values ...any) (o object) {
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, values...), &o); err != nil {
		panic(err)
	}
	return o
}

func (b *balancerController) add(objects ...object) {
	b.t.Helper()
	for _, o := range objects {
		if err := b.client.Create(
			b.t.Context(),
			&unstructured.Unstructured{Object: o},
			client.FieldValidation("Strict"),
		); err != nil {
			b.t.Fatalf("%v: %v", o, err)
		}
	}
}
