package lab

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/source"
)

// The mixes share one cluster, and a label keeps each pod to its own nodes.
func TestFitModelAgreesWithTheScheduler(t *testing.T) {
	const mixes = 150
	c := newStatefulCluster(t)
	for seed := range uint64(mixes) {
		c.addMix(rand.New(rand.NewPCG(seed, 5)), fmt.Sprint("mix-", seed))
	}
	c.awaitBinding()
	s := must(source.Gather(t.Context(), source.Options{Live: true, Kinds: check.Needs([]*check.Check{{Needs: placement.Needs}})}))(t).Clusters[0].After
	c.startScheduler()
	refusals := c.awaitScheduling()

	outcomes := tally{}
	for seed := range mixes {
		name := fmt.Sprint("mix-", seed)
		request, known := placement.RequestOf(s, kube.Pods.Require(s, namespace+"/"+name).Or(nil)).Get()
		if !known || request.Waits != "" {
			t.Fatalf("%s: the model has no demand: %+v", name, request)
		}
		fit, refusal := placement.FitOf(s, request.Demand), refusals[name]
		if !fit.IsKnown() || (fit.Or(placement.Fit{}).Node != nil) != (refusal == "") {
			t.Errorf("%s: the model gives %v %v, and the scheduler %q", name, fit.Or(placement.Fit{}).Steps, fit.Gap(), refusal)
		}
		if refusal == "" {
			outcomes["fits"]++
		}
		for _, reason := range []string{"PersistentVolume's node affinity", "volume zone", "Insufficient cpu"} {
			if strings.Contains(refusal, reason) {
				outcomes[reason]++
			}
		}
	}
	outcomes.require(t, 2, "fits", "PersistentVolume's node affinity", "volume zone", "Insufficient cpu")
}

func (c *cluster) addMix(random *rand.Rand, name string) {
	for i := range 1 + random.IntN(4) {
		node := randomNode(random, fmt.Sprint(name, "-", i))
		node.Labels["mix"] = name
		c.addSchedulable(node, random.IntN(2) == 0)
		if random.IntN(4) == 0 {
			tenant := podAsking(node.Name, "1500m")
			tenant.Spec.NodeName, tenant.Spec.Tolerations = node.Name, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
			must(c.kube.CoreV1().Pods(namespace).Create(c.t.Context(), tenant, metav1.CreateOptions{}))(c.t)
		}
	}
	pod := randomPod(random, name)
	for i := range pick(random, 0, 1, 1, 1, 1, 2) {
		c.mount(pod, randomVolume(random, fmt.Sprint(name, "-", i)))
	}
	must(c.kube.CoreV1().Pods(namespace).Create(c.t.Context(), pod, metav1.CreateOptions{}))(c.t)
}

func randomZone(random *rand.Rand) string { return pick(random, "a", "a", "a", "b", "c") }

func randomNode(random *rand.Rand, name string) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pool": pick(random, "web", "db", "db")}},
	}
	zone := region + randomZone(random)
	for _, key := range []string{volumes.ZoneKey, volumes.LegacyZoneKey, volumes.DriverZoneKey} {
		if random.IntN(4) > 0 {
			node.Labels[key] = zone
		}
	}
	if effect := pick[corev1.TaintEffect](random, "", "", "", "NoSchedule", "NoExecute", "PreferNoSchedule"); effect != "" {
		node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: pick(random, "db", "web"), Effect: effect}}
	}
	node.Spec.Unschedulable = random.IntN(10) == 0
	return node
}

func randomPod(random *rand.Rand, name string) *corev1.Pod {
	pod := podAsking(name, pick(random, "100m", "500m", "501m", "2"))
	pod.Spec.NodeSelector = map[string]string{"mix": name}
	if random.IntN(5) == 0 {
		pod.Spec.NodeSelector["pool"] = "db"
	}
	pod.Spec.Tolerations = pick(random, nil, []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		[]corev1.Toleration{{Key: "dedicated", Value: "db"}},
		[]corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}})
	required := pick(random, nil, nil, nil,
		requiring(corev1.NodeSelectorRequirement{Key: "pool", Operator: corev1.NodeSelectorOpNotIn, Values: []string{"web"}}),
		requiring(corev1.NodeSelectorRequirement{Key: volumes.DriverZoneKey, Operator: corev1.NodeSelectorOpExists}),
		requiring(volumes.In("pool", "web"), volumes.In(volumes.ZoneKey, region+"a")))
	pod.Spec.Affinity = &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required},
	}
	return pod
}

// randomVolume returns a CSI or an in-tree volume, whose zone is in its affinity, its labels or both.
func randomVolume(random *rand.Rand, name string) *corev1.PersistentVolume {
	zone, key := randomZone(random), pick(random, volumes.ZoneKey, volumes.LegacyZoneKey)
	volume := volumeIn(name, pick(random, key, key, volumes.DriverZoneKey), zone)
	if random.IntN(2) == 0 {
		volume.Spec.CSI, volume.Spec.AWSElasticBlockStore = nil, &corev1.AWSElasticBlockStoreVolumeSource{
			VolumeID: "vol-" + name,
		} // Old volumes still have it.
	}
	if random.IntN(2) == 0 {
		volume.Labels = map[string]string{key: region + zone + pick(random, "", "", "__"+region+"b")}
		volume.Spec.NodeAffinity = pick(random, nil, volume.Spec.NodeAffinity)
	}
	return volume
}
