package lab

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeseam/kubeseam/internal/report"
)

const chartNamespace = "kubeseam"

func deployed(name string) string { return filepath.Join(os.Getenv("KUBESEAM_LAB_DEPLOY"), name) }

func helm(t testing.TB, args ...string) outcome {
	t.Helper()
	return run(t, exec.CommandContext(t.Context(), "helm", append(args, "--namespace", chartNamespace)...))
}

// installChart installs the chart with more flags of helm until the test ends, and returns the name of its ServiceAccount.
// The namespace admits only restricted pods. No node takes the pod.
func (c *cluster) installChart(t testing.TB, flags ...string) (serviceAccount string) {
	t.Helper()
	sh(t, "", fmt.Sprintf(`kubectl get namespace %[1]s || kubectl create namespace %[1]s
		kubectl label namespace %[1]s pod-security.kubernetes.io/enforce=restricted`, chartNamespace))
	helm(
		t,
		append([]string{"install", "kubeseam", deployed("chart"), "--set=image.repository=example.com/kubeseam,image.tag=test"},
			flags...)...).expect(t, 0)
	t.Cleanup(func() {
		cleanUp(t, "helm uninstall kubeseam -n "+chartNamespace+"; kubectl delete replicasets,pods --all -n "+chartNamespace)
	})
	return c.chartPod(t).Spec.ServiceAccountName
}

func (c *cluster) chartPod(t testing.TB) corev1.Pod {
	t.Helper()
	var pods []corev1.Pod
	eventually(t, "the chart's pod is admitted", func() bool {
		pods = must(c.kube.CoreV1().Pods(chartNamespace).List(t.Context(), metav1.ListOptions{}))(t).Items
		return len(pods) == 1
	})
	return pods[0]
}

// kubeconfigOf returns the file of one that signs in as a ServiceAccount of the chart's namespace.
func kubeconfigOf(t testing.TB, serviceAccount string) string {
	t.Helper()
	config, file := must(clientcmd.LoadFromFile(os.Getenv("KUBECONFIG")))(t), t.TempDir()+"/kubeconfig"
	must(0, clientcmd.ResolveLocalPaths(config))(t)
	token := sh(t, "", "kubectl create token -n "+chartNamespace+" "+serviceAccount)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: strings.TrimSpace(token)}
	must(0, clientcmd.WriteToFile(*config, file))(t)
	return file
}

// expectAccess asks the API server what the kubeconfig's user may do, in the words of kubectl auth can-i.
func expectAccess(t *testing.T, kubeconfig string, allowed bool, questions ...string) {
	t.Helper()
	for _, question := range questions {
		answer := run(
			t,
			exec.CommandContext(t.Context(), "kubectl",
				append([]string{"--kubeconfig", kubeconfig, "auth", "can-i"}, strings.Fields(question)...)...),
		)
		if want := map[bool]string{true: "yes\n", false: "no\n"}[allowed]; answer.stdout != want {
			t.Errorf("%s: got %q, want %q\n%s", question, answer.stdout, want, answer.stderr)
		}
	}
}

var probeAccess = []string{"get nodes --subresource=proxy", "get pods --subresource=log -n kube-system"}

func TestChartByDefault(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	kubeconfig := kubeconfigOf(t, c.installChart(t))

	if pod := c.chartPod(t).Spec; !slices.Equal(pod.Containers[0].Args, []string{
		"watch", "--listen=:9808", "--aws-interval=5m",
	}) ||
		!*pod.Containers[0].SecurityContext.ReadOnlyRootFilesystem {
		t.Errorf("the pod is %+v", pod)
	}
	expectAccess(t, kubeconfig, true, "watch pods -A", "get configmap/aws-auth -n kube-system")
	expectAccess(t, kubeconfig, false,
		append(probeAccess, "list secrets -A", "list configmaps -n kube-system", "get configmap/other -n kube-system")...)
	admin, own := kubeseam(t, "check", "-o", "json").report(t),
		kubeseam(t, "KUBECONFIG="+kubeconfig, "check", "-o", "json").report(t)
	if fmt.Sprint(own.Checks) != fmt.Sprint(admin.Checks) ||
		slices.ContainsFunc(own.Inputs, func(i report.Input) bool { return i.Status == "failed" }) {
		t.Errorf("the chart's role gives %v from %v\nand an admin gets %v", own.Checks, own.Inputs, admin.Checks)
	}
}

func TestChartReadsWorkloadsConfigMapsOnlyIfTold(t *testing.T) {
	const host = "orders.c9akq2xw7tzu.us-east-1.rds.amazonaws.com"
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	c.create(t, `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: orders, namespace: default}, data: {DB_HOST: `+host+`}}
---
{apiVersion: v1, kind: Pod, metadata: {name: orders, namespace: default},
  spec: {containers: [{name: orders, image: orders, envFrom: [{configMapRef: {name: orders}}]}]}}
`)
	for _, mayList := range []bool{false, true} {
		t.Run(fmt.Sprint(mayList), func(t *testing.T) {
			kubeconfig := kubeconfigOf(t, c.installChart(t, fmt.Sprint("--set=rbac.listConfigMaps=", mayList)))
			// The account has no such database, so the check is undecided either way.
			got := kubeseam(t, "KUBECONFIG="+kubeconfig, "check", "--only", "dependency-unreachable", "-o", "json").expect(t, 3)
			asksForRight := strings.Contains(got.stdout, "permission to list configmaps")
			if strings.Contains(got.stdout, host) != mayList || asksForRight == mayList ||
				slices.ContainsFunc(got.report(t).Inputs, func(i report.Input) bool { return i.Status == "failed" }) {
				t.Errorf("got %s", got.stdout)
			}
		})
	}
}

// A process stands in for the container, with the token where a kubelet would put it.
func TestChartsPodGetsReady(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	token := sh(t, "", "kubectl create token -n "+chartNamespace+" "+c.installChart(t))
	container := c.chartPod(t).Spec.Containers[0]
	const start = `account=/var/run/secrets/kubernetes.io/serviceaccount
		mount -t tmpfs none /var/run
		mkdir -p $account
		printf %s $TOKEN >$account/token
		cp "$KUBESEAM_LAB/ca.crt" $account/
		exec env -u KUBECONFIG HOME=/nonexistent KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=6443 kubeseam "$@"`
	cmd := exec.CommandContext(t.Context(), "unshare",
		append([]string{"--mount", "bash", "-euc", start, "container"}, container.Args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "TOKEN="+token), t.Output()
	must(0, cmd.Start())(t)
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it

	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		address := fmt.Sprint("http://127.0.0.1:", container.Ports[0].ContainerPort, probe.HTTPGet.Path)
		eventually(t, address+" answers 200", func() bool {
			response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))(t))
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
	}
}

// definitionOf stands in for a custom resource of the Prometheus Operator, without its schema.
func definitionOf(kind string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {plural: %[1]ss, kind: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, strings.ToLower(kind), kind)
}

func TestChartWithEverything(t *testing.T) {
	c, dir := newCluster(t), t.TempDir()
	c.create(t, definitionOf("ServiceMonitor")+definitionOf("PrometheusRule"))
	sh(
		t,
		"",
		"kubectl wait --for condition=established crd/servicemonitors.monitoring.coreos.com crd/prometheusrules.monitoring.coreos.com",
	)
	const ignored = "  # {{ not a template }} \"<&>\"\n---\n"
	writeFile(t, dir+"/ignore.yaml", ignored)
	account := c.installChart(t, "--values", deployed("chart/ci/everything-values.yaml"),
		"--set-file=ignoreFile="+dir+"/ignore.yaml")

	want := []string{
		"watch",
		"--listen=:9808",
		"--aws-interval=15m",
		"--cluster-name=prod",
		"--namespace=shop",
		"--only=loadbalancer,node",
		"--region=eu-west-1",
		"--skip=version-skew",
		"--ignore-file=/etc/kubeseam/ignore.yaml",
		"--serve-report",
		"--probe",
	}
	if args := c.chartPod(t).Spec.Containers[0].Args; !slices.Equal(args, want) {
		t.Errorf("the arguments are %q", args)
	}
	core := c.kube.CoreV1()
	if text := must(core.ConfigMaps(chartNamespace).Get(t.Context(), "kubeseam", metav1.GetOptions{}))(t).Data["ignore.yaml"]; text != ignored {
		t.Errorf("the ignore file became %q", text)
	}
	if notes := must(
		core.ServiceAccounts(chartNamespace).Get(t.Context(), account, metav1.GetOptions{}),
	)(t).Annotations; notes["eks.amazonaws.com/role-arn"] == "" {
		t.Errorf("the ServiceAccount names no role: %v", notes)
	}
	kubeconfig := kubeconfigOf(t, account)
	expectAccess(t, kubeconfig, true,
		append(probeAccess, "get configmap/edge-controller -n edge", "list configmaps -A", "watch configmaps -A")...)
	expectAccess(t, kubeconfig, false, "get pods --subresource=log -n default", "list secrets -A")
	sh(
		t,
		dir,
		"kubectl get servicemonitor kubeseam -n kubeseam; kubectl get prometheusrule kubeseam -n kubeseam -o json | jq .spec > rules.json",
	)
	run(t, exec.CommandContext(t.Context(), "promtool", "check", "rules", dir+"/rules.json")).expect(t, 0, "6 rules found")
}

func TestChartRefusesWrongValues(t *testing.T) {
	const image = "image.repository=example.com/kubeseam,image.tag=test,"
	for values, complaint := range map[string]string{
		"image.tag=test":                                     "image.repository is required",
		"image.repository=example.com/kubeseam":              "image.tag or image.digest is required",
		image + "serveRepot=true":                            "serveRepot",
		image + "serviceAccount.roleArn=kubeseam":            "roleArn",
		image + "prometheusRule.enabled=true,awsInterval=1h": "at most 15m",
		image + "serviceAccount.create=false,serviceAccount.roleArn=arn:aws:iam::123456789012:role/a": "annotate that one",
	} {
		helm(t, "template", deployed("chart"), "--set", values).expect(t, 1, complaint)
	}
}
