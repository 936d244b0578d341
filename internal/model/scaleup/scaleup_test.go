package scaleup

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/autoscaler"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// One of the keys sorts before the zone's, and one after it.
func anyLabel(r *rand.Rand) (key, value string) {
	return oneOf(r, "tenant", "workload"), oneOf(r, "red", "green", "blue", "grey")
}

func addPool(r *rand.Rand, c *Stateful, name string) {
	key, value := anyLabel(r)
	requirements := []corev1.NodeSelectorRequirement{{
		Key: key, Values: []string{value}, Operator: oneOf[corev1.NodeSelectorOperator](r, "In", "In", "In", "In", "NotIn"),
	}}
	if r.IntN(4) == 0 {
		requirements = append(requirements, volumes.In(volumes.ZoneKey, Region+oneOf(r, Zones...)))
	}
	c.Pools = append(c.Pools, Object{"metadata": Object{"name": name}, "spec": Object{
		"limits": oneOf(r, Object{}, Object{"cpu": "1"}, Object{"memory": "2Gi"}),
		"template": Object{"spec": Object{
			"nodeClassRef": Object{"kind": "EC2NodeClass", "name": "default"}, "requirements": requirements,
		}},
	}})
}

func addPod(r *rand.Rand, c *Stateful, name string) {
	pod := c.AddWaitingPod(name)
	if r.IntN(3) > 0 {
		c.AddBoundClaim(name+"-data", oneOf(r, "a", "b", "c", "d"))
		pod = c.AddWaitingPod(name+"-db", name+"-data")
	}
	if key, value := anyLabel(r); r.IntN(3) > 0 {
		pod.Spec.NodeSelector = map[string]string{key: value}
	}
	pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{
		"cpu":    resource.MustParse(oneOf(r, "0", "1", "1001m", "1830m", "1831m", "1900m", "1901m", "1930m", "1931m", "2", "3")),
		"memory": resource.MustParse(oneOf(r, "0", "1Gi", "2Gi", "3Gi", "7Gi", "7200Mi", "8Gi", "9Gi")),
	}
}

func randomCluster(t *testing.T, r *rand.Rand) *snapshot.Snapshot {
	c := NewStateful()
	c.AddAutoscaler("v1.33.0")
	c.AddKarpenter()
	agent := c.SetCNI("aws-node", "public.ecr.aws/eks/amazon-k8s-cni:v1.19.2")
	agent.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("100m")}
	for i := range 12 {
		node := c.AddWorker(fmt.Sprint("node-", i), oneOf(r, Zones...))
		key, value := anyLabel(r)
		node.Labels[key], node.Spec.Unschedulable = value, r.IntN(5) == 0
	}
	for i := range r.IntN(16) {
		group := c.AddScalingGroup(fmt.Sprint("group-", i), oneOf(r, []string{"a"}, []string{"b"}, []string{"b", "c"})...)
		key, value := anyLabel(r)
		group.Managed, group.Labels, group.Max = r.IntN(2) == 0, map[string]string{key: value}, oneOf(r, 0, 20)
	}
	for i := range r.IntN(30) {
		addPool(r, c, fmt.Sprint("pool-", i))
	}
	for i := range 30 {
		addPod(r, c, fmt.Sprint("pod-", i))
	}
	return c.Done().Snapshot(t)
}

func eachDemand(t *testing.T, visit func(*snapshot.Snapshot, *placement.Demand)) {
	r := rand.New(rand.NewPCG(2011, 0))
	for range 25 {
		s := randomCluster(t, r)
		for _, pod := range kube.Pods.Seen(s) {
			if request, ok := placement.RequestOf(s, pod).Get(); ok {
				visit(s, request.Demand)
			}
		}
	}
}

// told returns all that the checks and why take from an outlook.
func told(s *snapshot.Snapshot, o Outlook) []string {
	lines := []string{fmt.Sprint(o.Gap, o.Steps(s), o.Hidden().Gap(), len(o.Hidden().Or(nil)), o.Hidden().IsAbsent())}
	for _, option := range o.Options {
		if option.Verdict != Unsuited || !option.Suits.Is(false) {
			lines = append(lines, fmt.Sprint(option.Subject(), option.Verdict, option.Step, option.Suits.Is(true), option.Untold))
		}
	}
	return lines
}

func TestOutlookIsThatOfTryingEveryGroupAndPool(t *testing.T) {
	eachDemand(t, func(s *snapshot.Snapshot, d *placement.Demand) {
		got, want := told(s, For(s, d)), told(s, outlookAmong(s, d, autoscaler.Groups(s), kube.NodePools.Seen(s)))
		if !slices.Equal(got, want) {
			t.Fatalf("%+v:\n got %q\nwant %q", d, got, want)
		}
	})
}

func TestFitIsThatOfTryingEveryNode(t *testing.T) {
	eachDemand(t, func(s *snapshot.Snapshot, d *placement.Demand) {
		// A further term that no node meets changes nothing, but leaves no label that an index could go by.
		same := *d
		same.Selector = nil
		for key, value := range d.Selector {
			same.Required = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
				{MatchExpressions: []corev1.NodeSelectorRequirement{volumes.In(key, value)}},
				{MatchExpressions: []corev1.NodeSelectorRequirement{volumes.In("never", "set")}},
			}}
		}
		got, want := placement.FitOf(s, d).Or(placement.Fit{}), placement.FitOf(s, &same).Or(placement.Fit{})
		if got.Node != want.Node || fmt.Sprint(got.Steps) != fmt.Sprint(want.Steps) {
			t.Fatalf("%+v:\n got %v\nwant %v", d, got.Steps, want.Steps)
		}
		if got, want := placement.Homes(s, d).Or(nil), placement.Homes(s, &same).Or(nil); !slices.Equal(got, want) {
			t.Fatalf("%+v: got the homes %v, want %v", d, got, want)
		}
	})
}
