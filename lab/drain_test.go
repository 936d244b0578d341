package lab

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/subject"
)

const drainCheck, drawKey = "upgrade-drain-blocked", "draw"

// A drainDraw is some workloads and one or two budgets, whose pods share a label.
type drainDraw struct {
	name, namespace string
	pods            int
	about           []string
}

// A drainer makes seeded budgets and workloads for the real controllers.
type drainer struct {
	*cluster
	random *rand.Rand
	node   string
}

func (d *drainer) draw(name, in string) *drainDraw {
	draw := &drainDraw{name: name, namespace: in}
	kinds := []string{
		"Deployment",
		"Deployment",
		"Deployment",
		"StatefulSet",
		"StatefulSet",
		"ReplicaSet",
		"Pod",
		"Job",
		"DaemonSet",
	}
	for part := range []int{1, 1, 2}[d.random.IntN(3)] {
		kind, replicas := kinds[d.random.IntN(len(kinds))], 1+d.random.Int32N(4)
		if kind == "DaemonSet" || kind == "Pod" {
			replicas = 1
		}
		d.addWorkload(draw, kind, fmt.Sprint("part-", part), replicas)
		draw.pods, draw.about = draw.pods+int(replicas), append(draw.about, fmt.Sprint(kind, " of ", replicas))
	}
	for i := range []int{1, 1, 1, 1, 1, 1, 1, 2}[d.random.IntN(8)] {
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: draw.meta(fmt.Sprint("budget-", i)), Spec: d.drawSpec(draw)}
		must(d.kube.PolicyV1().PodDisruptionBudgets(in).Create(d.t.Context(), budget, metav1.CreateOptions{}))(d.t)
		draw.about = append(draw.about, fmt.Sprintf("min %v, max %v of %s", budget.Spec.MinAvailable, budget.Spec.MaxUnavailable,
			metav1.FormatLabelSelector(budget.Spec.Selector)))
	}
	return draw
}

func (draw *drainDraw) meta(part string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: draw.name + "-" + part, Labels: map[string]string{drawKey: draw.name, "part": part}}
}

func (d *drainer) drawSpec(draw *drainDraw) (spec policyv1.PodDisruptionBudgetSpec) {
	limit := intstr.FromInt(d.random.IntN(draw.pods + 1))
	if d.random.IntN(5) < 2 {
		limit = intstr.FromString(fmt.Sprint([]int{0, 10, 34, 50, 60, 75, 100}[d.random.IntN(7)], "%"))
	}
	if form := d.random.IntN(21); form < 10 {
		spec.MinAvailable = &limit
	} else if form < 20 {
		spec.MaxUnavailable = &limit
	}
	own := map[string]string{drawKey: draw.name}
	requiring := func(key string, operator metav1.LabelSelectorOperator, values ...string) []metav1.LabelSelectorRequirement {
		return []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}
	}
	spec.Selector = []*metav1.LabelSelector{
		{MatchLabels: own}, {MatchLabels: own}, {MatchLabels: own}, {MatchLabels: own}, {MatchLabels: own}, nil,
		{MatchLabels: draw.meta("part-0").Labels},
		{MatchExpressions: requiring(drawKey, metav1.LabelSelectorOpIn, draw.name, "none")},
		{MatchLabels: own, MatchExpressions: requiring("part", metav1.LabelSelectorOpNotIn, "part-0")},
		{MatchLabels: own, MatchExpressions: requiring(appsv1.PodIndexLabel, metav1.LabelSelectorOpNotIn, "0")},
	}[d.random.IntN(10)]
	if draw.namespace != namespace {
		spec.Selector = &metav1.LabelSelector{}
	}
	return spec
}

func (d *drainer) addWorkload(draw *drainDraw, kind, part string, replicas int32) {
	ctx, apps, own, none := d.t.Context(), d.kube.AppsV1(), draw.meta(part), metav1.CreateOptions{}
	selector := &metav1.LabelSelector{MatchLabels: own.Labels}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: own.Labels},
		Spec: corev1.PodSpec{
			NodeName:   d.node,
			Containers: []corev1.Container{{Name: "main", Image: "example.com/web:1.0"}},
		},
	}
	var err error
	switch kind {
	case "Deployment":
		spec := appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template}
		_, err = apps.Deployments(draw.namespace).Create(ctx, &appsv1.Deployment{ObjectMeta: own, Spec: spec}, none)
	case "StatefulSet":
		spec := appsv1.StatefulSetSpec{
			Replicas: &replicas, Selector: selector, Template: template, PodManagementPolicy: appsv1.ParallelPodManagement,
		}
		_, err = apps.StatefulSets(draw.namespace).Create(ctx, &appsv1.StatefulSet{ObjectMeta: own, Spec: spec}, none)
	case "ReplicaSet":
		spec := appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: selector, Template: template}
		_, err = apps.ReplicaSets(draw.namespace).Create(ctx, &appsv1.ReplicaSet{ObjectMeta: own, Spec: spec}, none)
	case "DaemonSet":
		spec := appsv1.DaemonSetSpec{Selector: selector, Template: template}
		_, err = apps.DaemonSets(draw.namespace).Create(ctx, &appsv1.DaemonSet{ObjectMeta: own, Spec: spec}, none)
	case "Job":
		template.Spec.RestartPolicy = corev1.RestartPolicyNever
		spec := batchv1.JobSpec{Parallelism: &replicas, Template: template}
		_, err = d.kube.BatchV1().Jobs(draw.namespace).Create(ctx, &batchv1.Job{ObjectMeta: own, Spec: spec}, none)
	default:
		_, err = d.kube.CoreV1().Pods(draw.namespace).Create(ctx, &corev1.Pod{ObjectMeta: own, Spec: template.Spec}, none)
	}
	must(0, err)(d.t)
}

var drawn = metav1.ListOptions{LabelSelector: drawKey}

func (d *drainer) pods() []corev1.Pod {
	return must(d.kube.CoreV1().Pods("").List(context.WithoutCancel(d.t.Context()), drawn))(d.t).Items
}

// start reports every pod as running, and those that isReady picks as ready.
func (d *drainer) start(isReady func() bool) {
	for _, pod := range d.pods() {
		if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }) {
			continue
		}
		pod.ResourceVersion, pod.Status.Phase = "", corev1.PodRunning
		if isReady() {
			must(0, d.reportReady(&pod, "100.96.0.2"))(d.t)
		} else {
			must(d.kube.CoreV1().Pods(pod.Namespace).UpdateStatus(d.t.Context(), &pod, metav1.UpdateOptions{}))(d.t)
		}
	}
}

// refusals returns, by draw, why the API server would not evict a pod that a drain has to move. All pods are ready.
func (d *drainer) refusals() map[string]string {
	ctx, pods := d.t.Context(), d.pods()
	eventually(d.t, "the disruption controller has counted every pod", func() bool {
		budgets := must(d.kube.PolicyV1().PodDisruptionBudgets("").List(ctx, drawn))(d.t).Items
		return !slices.ContainsFunc(budgets, func(b policyv1.PodDisruptionBudget) bool {
			selector, selected := must(metav1.LabelSelectorAsSelector(b.Spec.Selector))(d.t), int32(0)
			for _, pod := range pods {
				if pod.Namespace == b.Namespace && selector.Matches(labels.Set(pod.Labels)) {
					selected++
				}
			}
			allowed := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition)
			// A failure does not tell the generation, and only a budget that goes by replicas can have one.
			goesByReplicas := b.Spec.MinAvailable == nil || b.Spec.MinAvailable.Type == intstr.String
			hasFailed := allowed != nil && allowed.Reason == policyv1.SyncFailedReason && goesByReplicas
			isStale := !hasFailed && (b.Status.ObservedGeneration != b.Generation || b.Status.CurrentHealthy != selected)
			if isStale { // a pod's change wakes only one of its budgets
				b.Annotations = map[string]string{"nudge": b.ResourceVersion}
				_, _ = d.kube.PolicyV1().
					PodDisruptionBudgets(b.Namespace).
					Update(ctx, &b, metav1.UpdateOptions{})
				// a conflict does too
			}
			return isStale
		})
	})
	refused := map[string]string{}
	for _, pod := range pods {
		if owner := metav1.GetControllerOf(&pod); owner != nil && owner.Kind == "DaemonSet" {
			continue
		}
		eviction := &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		}
		request := d.kube.PolicyV1().
			RESTClient().
			Post().
			AbsPath("/api/v1").
			Namespace(pod.Namespace).
			Resource("pods").
			Name(pod.Name)
		if err := request.SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error(); err != nil {
			if refused[pod.Labels[drawKey]] = err.Error(); !strings.Contains(strings.ToLower(err.Error()), "budget") {
				d.t.Fatal(err)
			}
		}
	}
	return refused
}

func (d *drainer) clear() {
	cleanUp(d.t, "kubectl delete pdb,deployments,statefulsets,daemonsets,jobs,replicasets -A --wait=false -l "+drawKey)
	eventually(d.t, "the pods are gone", func() bool {
		for _, in := range []string{namespace, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
			ctx := context.WithoutCancel(d.t.Context())
			must(0, d.kube.CoreV1().Pods(in).DeleteCollection(ctx, *metav1.NewDeleteOptions(0), drawn))(d.t)
			must(0, d.kube.CoreV1().Events(in).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))(d.t)
		}
		return len(d.pods()) == 0
	})
}

func TestBudgetsAgreeWithEvictions(t *testing.T) {
	const count = 150
	c := newCluster(t)
	node := c.addNode(nodeOf(c.launch(1, "a")[0]))
	sh(t, "", "kubectl taint node "+node.Name+" node.kubernetes.io/not-ready-")
	d := &drainer{cluster: c, random: rand.New(rand.NewPCG(2011, 0)), node: node.Name}
	t.Cleanup(d.clear)
	// The selector {} takes a namespace of its own.
	draws := []*drainDraw{d.draw("public", metav1.NamespacePublic), d.draw("lease", corev1.NamespaceNodeLease)}
	for len(draws) < count {
		draws = append(draws, d.draw(fmt.Sprint("draw", len(draws)), namespace))
	}
	pods := 0
	for _, draw := range draws {
		pods += draw.pods
	}
	eventually(t, "the workloads have their pods", func() bool { return len(d.pods()) == pods })

	// kubeseam is asked while some pods are not ready, and has to say what the server will once they are.
	d.start(func() bool { return d.random.IntN(5) > 0 })
	r := kubeseam(t, "check", "--upgrade-to", "1.35", "--only", drainCheck, "-o", "json").expect(t, 0).report(t)
	d.start(func() bool { return true })
	flagged, refused := drawsIn(r.Findings), d.refusals()
	for _, draw := range draws {
		if _, isFlagged := flagged[draw.name]; isFlagged != (refused[draw.name] != "") {
			t.Errorf(
				"%s %q: the server says %q, and kubeseam %q",
				draw.name,
				draw.about,
				refused[draw.name],
				flagged[draw.name].Summary,
			)
		}
	}
	if t.Logf("%d draws with %d pods, of which %d are refused", count, pods, len(refused)); len(r.Unknown) > 0 ||
		len(refused) < count/5 || len(refused) > count*4/5 {
		t.Errorf("the draws are one-sided, or some are unknown: %+v", r.Unknown)
	}

	// The printed patches let the pods go, unless they have a second budget.
	var patches []string
	overlaps := map[string]bool{}
	for _, f := range r.Findings {
		for _, command := range f.Remedy.Commands() {
			if strings.Contains(command.String(), " patch ") {
				patches = append(patches, command.String())
			} else {
				overlaps[drawOf(f)] = true
			}
		}
	}
	sh(t, "", strings.Join(patches, "\n"))
	for name, refusal := range d.refusals() {
		if !overlaps[name] {
			t.Errorf("after %s, %s is still refused: %s", flagged[name].Remedy, name, refusal)
		}
	}
}

func drawOf(f check.Finding) string {
	budget := f.Subjects[slices.IndexFunc(f.Subjects, func(ref subject.Ref) bool { return ref.Type == "poddisruptionbudget" })]
	name, _, _ := strings.Cut(budget.Name, "-")
	return name
}

func drawsIn(findings []check.Finding) map[string]check.Finding {
	byDraw := map[string]check.Finding{}
	for _, f := range findings {
		byDraw[drawOf(f)] = f
	}
	return byDraw
}
