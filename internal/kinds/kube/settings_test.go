package kube

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// replicaWith returns a pod with 20 variables, of which the last are the given ones.
func replicaWith(n int, values ...string) *corev1.Pod {
	c := corev1.Container{Name: "app", Image: "app", Args: []string{"serve", "--port=8080", "--log-level", "info"}}
	for i := range 20 {
		c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: "a.usual-value"})
	}
	for i, value := range values {
		c.Env[len(c.Env)-1-i].Value = value
	}
	owner := metav1.OwnerReference{Kind: "ReplicaSet", Name: "app-1", Controller: new(true)}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       "shop",
			Name:            fmt.Sprint("app-", n),
			UID:             "1",
			OwnerReferences: []metav1.OwnerReference{owner},
		},
		Spec:   corev1.PodSpec{NodeName: "a", Containers: []corev1.Container{c}},
		Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

var usualHosts = []string{
	"postgres://orders:password@orders.c9akq2xw7tzu.us-east-2.rds.amazonaws.com:5432/orders?sslmode=require",
	"master.sessions.k3v8ne.use2.cache.amazonaws.com:6379", "http://payments.shop.svc.cluster.local",
}

func TestReplicasShareTheirSettingsOnlyWhileTheyAreAlike(t *testing.T) {
	var all []*Settings
	queue := Queue{Use: func(o Decoded) { all = append(all, keptSettings(o.Record.(*Pod).Settings)) }}
	for n, hosts := range [][]string{usualHosts, usualHosts, usualHosts[1:], nil} {
		raw, _ := json.Marshal(replicaWith(n, hosts...))
		queue.Add(TypeOf(Pods).Versions[0], raw, Place{})
	}
	queue.Flush()
	if all[0] != all[1] || len(all[1].Containers[0].Variables) != 3 || len(all[2].Containers[0].Variables) != 2 || all[3] != nil {
		t.Errorf("got %+v", all)
	}
}

func TestAPodNeverGetsTheSettingsOfADifferentOne(t *testing.T) {
	from := func(name string) *corev1.EnvVarSource {
		return &corev1.EnvVarSource{
			ConfigMapKeyRef: &corev1.ConfigMapKeySelector{
				Key:                  name,
				LocalObjectReference: corev1.LocalObjectReference{Name: name},
			},
		}
	}
	for name, change := range map[string]func(*corev1.PodSpec, *Meta){
		"name":      func(s *corev1.PodSpec, _ *Meta) { s.Containers[0].Name = "other" },
		"command":   func(s *corev1.PodSpec, _ *Meta) { s.Containers[0].Command = usualHosts },
		"arguments": func(s *corev1.PodSpec, _ *Meta) { s.Containers[0].Args = usualHosts },
		"value":     func(s *corev1.PodSpec, _ *Meta) { s.Containers[0].Env[3].Value = usualHosts[0] },
		"source":    func(s *corev1.PodSpec, _ *Meta) { s.Containers[0].Env[0].ValueFrom = from("b") },
		"dnsPolicy": func(s *corev1.PodSpec, _ *Meta) { s.DNSPolicy = corev1.DNSDefault },
		"init":      func(s *corev1.PodSpec, _ *Meta) { s.InitContainers = s.Containers },
		"namespace": func(_ *corev1.PodSpec, m *Meta) { m.Namespace = "other" },
		"manifest":  func(_ *corev1.PodSpec, m *Meta) { m.Proposed = true },
		"envFrom": func(s *corev1.PodSpec, _ *Meta) {
			s.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{}}}
		},
	} {
		spec, meta := &replicaWith(0, "http://a.$(NS).svc", "${NAME}.rds.amazonaws.com").Spec, Meta{Namespace: "shop"}
		spec.Containers[0].Env[0].ValueFrom = from("a")
		spec.Containers[0].Env[1] = corev1.EnvVar{
			Name: "NS", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}},
		}
		before := partsOf(&corev1.Pod{Spec: *spec.DeepCopy()}, meta).settings
		change(spec, &meta)
		got := partsOf(&corev1.Pod{Spec: *spec}, meta).settings
		if reflect.DeepEqual(got, before) || !reflect.DeepEqual(got, settingsOf(spec, meta)) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func BenchmarkReplicasThatNameHosts(b *testing.B) {
	for _, hosts := range [][]string{nil, usualHosts} {
		b.Run(fmt.Sprint(len(hosts), " hosts"), func(b *testing.B) {
			version, queue := TypeOf(Pods).Versions[0], Queue{Use: func(Decoded) {}}
			raw, _ := replicaWith(0, hosts...).Marshal()
			for b.Loop() {
				queue.AddWith(version, version.FromProtobuf, raw, Place{})
			}
			queue.Flush()
		})
	}
}
