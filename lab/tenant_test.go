package lab

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/subject"
)

// misspeltService has a fault that its own text shows.
func misspeltService(namespace string) string {
	return `{"apiVersion": "v1", "kind": "Service", "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}, "metadata": {"name": "typo",
		"namespace": "` + namespace + `", "annotations": {"service.beta.kubernetes.io/aws-load-balancer-interal": "true"}}}`
}

func TestRightsInOneNamespace(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	sh(t, "", "kubectl create namespace shop --dry-run=client -o yaml | kubectl apply -f -")
	c.create(t, misspeltService("shop")+misspeltService(namespace))
	c.create(
		t,
		`{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "dev", "namespace": "shop"},
		"subjects": [{"kind": "User", "name": "dev"}], "roleRef": {"kind": "ClusterRole", "name": "admin"}}`,
	)
	eventually(t, "dev is an admin of shop", func() bool {
		return sh(t, "", "kubectl auth can-i list services -n shop --as dev || true") == "yes\n"
	})

	ownContext := t.TempDir() + "/kubeconfig"
	sh(
		t,
		"",
		"kubectl config view --flatten > "+ownContext+
			" && kubectl config set-context --current --namespace shop --kubeconfig "+ownContext,
	)
	for _, flags := range [][]string{{"-n", "shop"}, {"--kubeconfig", ownContext}} {
		got := kubeseam(t,
			append([]string{"check", "--as", "dev", "--fail-on", "warning", "-o", "json"}, flags...)...).expect(t, 1)
		if found := got.finding(t, annotationCheck); !slices.Equal(subject.Strings(found.Subjects),
			[]string{"service/shop/typo"}) {
			t.Errorf("%v: got %+v", flags, found)
		}
	}
	// What lies beyond the namespace is unknown, and not fine.
	t.Log(
		"\n" + kubeseam(t, "check", "--as", "dev", "--kubeconfig", ownContext,
			"--verbose").expect(t, 1, "permission to list services in all namespaces").
			stdout,
	)
}

// swellingPods are a few kilobytes each, and their variables describe many gigabytes.
func swellingPods() []*corev1.Pod {
	tenfold, doubled := podAsking("tenfold", "1m"), podAsking("doubled", "1m")
	add := func(pod *corev1.Pod, name, value string) {
		app := &pod.Spec.Containers[0]
		app.Args, app.Env = []string{"--cluster-name=$(V0)"}, append(app.Env, corev1.EnvVar{Name: name, Value: value})
	}
	add(doubled, "V0", "$(V0)x")
	for i := range 40 {
		add(tenfold, fmt.Sprint("V", i), strings.Repeat(fmt.Sprintf("$(V%d)", i+1), 10))
		add(doubled, "V0", "$(V0)$(V0)")
	}
	return []*corev1.Pod{tenfold, doubled}
}

func TestATenantsPodStopsNothing(t *testing.T) {
	const ofCheck = `check="` + annotationCheck + `"`
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	c.addCloudControllerPod()
	startWatch(t)
	for _, pod := range swellingPods() {
		must(c.kube.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{}))(t)
	}
	eventually(t, "watch has seen the pods", func() bool {
		_, report := ask(t, "/report.json")
		return strings.Contains(report, fmt.Sprint(len(zones)+3, " kept"))
	})
	c.create(t, misspeltService(namespace))
	awaitMetric(t, "kubeseam_findings", ofCheck, 1)
	awaitReadiness(t, http.StatusOK)
	kubeseam(t, "check", "--fail-on", "warning", "-o", "json").expect(t, 1).finding(t, annotationCheck)
}
