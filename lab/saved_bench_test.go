package lab

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

// A size is that of a saved cluster. Each Service has as many pods as any other.
type size struct{ nodes, pods, services int }

var fullSize = size{5_000, 150_000, 10_000}

func savedMeta(object metav1.Object, i int) {
	object.SetUID(types.UID(fmt.Sprintf("%08x-58a4-4d0b-9a55-3c1f0f6f2a10", i)))
	object.SetResourceVersion(fmt.Sprint(1000 + i))
	object.SetCreationTimestamp(savedTime)
}

var savedTime = metav1.NewTime(time.Date(2026, 3, 5, 9, 0, 0, 0, time.UTC))

func savedNodeName(i int) string { return fmt.Sprintf("ip-10-20-%d-%d.ec2.internal", i/250, 1+i%250) }
func savedPodAddress(i int) string {
	return fmt.Sprintf("100.%d.%d.%d", 96+i/62500, i/250%250, 1+i%250)
}

func (size) node(i int) any {
	zone := region + zones[i%len(zones)]
	amounts := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("16"),
		corev1.ResourceMemory: resource.MustParse("64Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	node := &corev1.Node{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: savedNodeName(i), Labels: map[string]string{
			corev1.LabelTopologyZone:       zone,
			corev1.LabelHostname:           savedNodeName(i),
			corev1.LabelOSStable:           "linux",
			corev1.LabelInstanceTypeStable: "m5.4xlarge",
		}},
		Spec: corev1.NodeSpec{ProviderID: fmt.Sprintf("aws:///%s/i-%017x", zone, i)},
		Status: corev1.NodeStatus{
			Capacity:    amounts,
			Allocatable: amounts,
			NodeInfo:    corev1.NodeSystemInfo{KubeletVersion: "v1.34.3", OSImage: "Amazon Linux 2023"},
			Addresses:   []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("10.20.%d.%d", i/250, 1+i%250)}},
		},
	}
	for _, condition := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeReady} {
		status := map[bool]corev1.ConditionStatus{false: corev1.ConditionFalse, true: corev1.ConditionTrue}[condition == corev1.NodeReady]
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
			Type:               condition,
			Status:             status,
			LastHeartbeatTime:  metav1.NewTime(savedTime.Add(time.Hour)),
			LastTransitionTime: savedTime,
		})
	}
	for n := range 20 {
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{fmt.Sprintf("example.com/shop/app@sha256:%064x", n)}, SizeBytes: 1e8,
		})
	}
	savedMeta(node, i)
	return node
}

// pod adds to the live benchmark's pod what an API server and a kubelet would.
func (s size) pod(place int) any {
	replicas := s.pods / s.services
	i := place%replicas*s.services + place/replicas // kubectl sorts by name
	pod := typicalPod(i, s.services, savedNodeName(i%s.nodes))
	pod.TypeMeta, pod.Namespace = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, fmt.Sprint("team-", i%s.services%100)
	pod.OwnerReferences = []metav1.OwnerReference{
		{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: pod.Labels["app"] + "-5d8f7c9b4", UID: "1", Controller: new(true)},
	}
	pod.Spec.Volumes = []corev1.Volume{
		{Name: fmt.Sprintf("kube-api-access-%05x", i), VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
			Sources: []corev1.VolumeProjection{
				{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
			},
		}}},
	}
	for c := range pod.Spec.Containers {
		pod.Spec.Containers[c].VolumeMounts = []corev1.VolumeMount{
			{Name: pod.Spec.Volumes[0].Name, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true},
		}
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
			Key: key, Operator: "Exists", Effect: "NoExecute", TolerationSeconds: new(int64(300)),
		})
	}
	pod.Status.Phase, pod.Status.PodIP, pod.Status.PodIPs = corev1.PodRunning, savedPodAddress(i), []corev1.PodIP{
		{IP: savedPodAddress(i)},
	}
	for _, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
			Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: savedTime,
		})
	}
	savedMeta(pod, i)
	return pod
}

func (size) service(i int) any {
	service := serviceFor(fmt.Sprint("app-", i), fmt.Sprint("app-", i), corev1.ServiceTypeClusterIP, nil)
	service.Namespace, service.Spec.ClusterIP = fmt.Sprint("team-", i%100), fmt.Sprintf("10.96.%d.%d", 1+i/250, 1+i%250)
	savedMeta(service, i)
	return service
}

func (s size) slice(i int) any {
	app, team := fmt.Sprint("app-", i), fmt.Sprint("team-", i%100)
	slice := &discoveryv1.EndpointSlice{
		TypeMeta: metav1.TypeMeta{APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSlice"},
		ObjectMeta: metav1.ObjectMeta{
			Name:      app + "-x7k2p",
			Namespace: team,
			Labels:    map[string]string{discoveryv1.LabelServiceName: app},
		},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new(""), Port: new(int32(8080))}},
	}
	for p := i; p < s.pods; p += s.services {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses: []string{
				savedPodAddress(p),
			},
			NodeName:   new(savedNodeName(p % s.nodes)),
			Zone:       new(region + zones[p%s.nodes%len(zones)]),
			Conditions: discoveryv1.EndpointConditions{Ready: new(true), Serving: new(true), Terminating: new(false)},
			TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: team, Name: fmt.Sprintf("%s-5d8f7c9b4-%05d", app, p)},
		})
	}
	savedMeta(slice, i)
	return slice
}

// save writes the lists as kubectl get prints them, and returns their folder.
func (s size) save(b testing.TB, format string) string {
	b.Helper()
	return saveLists(b, format, map[string]savedList{
		"nodes": {s.nodes, s.node}, "pods": {s.pods, s.pod},
		"services": {s.services, s.service}, "endpointslices": {s.services, s.slice},
	})
}

func saveLists(b testing.TB, format string, lists map[string]savedList) string {
	b.Helper()
	dir := b.TempDir()
	for name, list := range lists {
		list.save(b, dir, name, format)
	}
	return dir
}

// A savedList makes its items one by one, since they would not all fit in memory.
type savedList struct {
	count int
	item  func(int) any
}

func (l savedList) save(b testing.TB, dir, name, format string) {
	file := must(os.Create(filepath.Join(dir, name+"."+format)))(b)
	w := bufio.NewWriter(file)
	lead, between, tail := "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        ", ",\n        ", "\n    ],\n    \"kind\": \"List\"\n}\n"
	if format == "yaml" {
		lead, between, tail = "apiVersion: v1\nitems:\n- ", "\n- ", "\nkind: List\n"
	}
	for i := range l.count {
		_, _ = w.WriteString(lead + printed(b, l.item(i), format)) // Flush tells of a failure
		lead = between
	}
	_, _ = w.WriteString(tail)
	must(0, errors.Join(w.Flush(), file.Close()))(b)
}

func printed(b testing.TB, item any, format string) string {
	if format == "yaml" {
		return strings.ReplaceAll(strings.TrimSpace(string(must(yaml.Marshal(item))(b))), "\n", "\n  ")
	}
	return string(must(json.MarshalIndent(item, "        ", "    "))(b))
}

// BenchmarkSaved times kubeseam check on saved lists against jq, which only parses them.
func BenchmarkSaved(b *testing.B) {
	dir := saveLists(b, "json", largeCluster{fullSize}.lists())
	b.Log(sh(b, dir, "du -sh ."))
	floor := func() { sh(b, dir, "jq empty *") }
	compare(b, floor, []string{"check", dir})
}

// BenchmarkSavedYAML has the same cluster as JSON for its floor. The pods that are pending are findings.
func BenchmarkSavedYAML(b *testing.B) {
	lists := largeCluster{fullSize}.lists()
	asJSON := saveLists(b, "json", lists)
	compare(b, func() { kubeseam(b, "check", asJSON).expect(b, 1) }, []string{"check", saveLists(b, "yaml", lists)})
}

// BenchmarkTenTimesTheObjects has a tenth of the cluster for its floor.
func BenchmarkTenTimesTheObjects(b *testing.B) {
	tenth := saveLists(b, "json", largeCluster{size{fullSize.nodes / 10, fullSize.pods / 10, fullSize.services / 10}}.lists())
	all := saveLists(b, "json", largeCluster{fullSize}.lists())
	compare(b, func() { kubeseam(b, "check", tenth).expect(b, 1) }, []string{"check", all})
}
