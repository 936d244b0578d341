package kube

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
)

func TestTheNameThatAKubeProxyPodIsGiven(t *testing.T) {
	own := []corev1.EnvVar{
		{Name: "NODE", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}},
	}
	for _, test := range []struct {
		command string // with | between its words
		env     []corev1.EnvVar
		want    machine.Setting
		open    bool
	}{
		{"kube-proxy|--hostname-override=$(NODE)", own, machine.Setting{Value: OwnNodeName}, false},
		{"kube-proxy|--hostname-override=$(NODE)", nil, machine.Setting{Value: "$(NODE)"}, false},
		{"kube-proxy|--hostname-override|$NODE", own, machine.Setting{Value: "$NODE"}, false},
		{`/bin/sh|-c|exec kube-proxy --hostname-override="${NODE}" 1>>/log`, own, machine.Setting{Value: OwnNodeName}, false},
		{"/bin/sh|-c|kube-proxy --hostname-override=$(hostname -f)", nil, machine.Setting{Computed: true}, false},
		{"/start.sh", nil, machine.Setting{}, true},
	} {
		proxy := proxyOf(&corev1.Container{Command: strings.Split(test.command, "|"), Env: test.env}, nil)
		if got, _ := proxy.Command.Last("hostname-override"); got != test.want || proxy.Command.Open != test.open {
			t.Errorf("%s: got %+v", test.command, proxy.Command)
		}
	}
}

func proxyOf(c *corev1.Container, volumes []corev1.Volume) *PodProxy {
	budget := mostExpanded
	return convertProxy(c, &variables{container: c, budget: &budget}, volumes, fact.Origin{})
}

func TestTheConfigMapBehindKubeProxysFile(t *testing.T) {
	source := &corev1.ConfigMapVolumeSource{Items: []corev1.KeyToPath{{Key: "linux", Path: "config"}}}
	source.Name = "kube-proxy-config"
	proxy := proxyOf(
		&corev1.Container{
			Args:         []string{"--config=/etc/proxy/config"},
			VolumeMounts: []corev1.VolumeMount{{Name: "a", MountPath: "/etc/"}, {Name: "b", MountPath: "/etc/proxy/"}},
		},
		[]corev1.Volume{{Name: "b", VolumeSource: corev1.VolumeSource{ConfigMap: source}}},
	)
	if proxy.ConfigMap != source.Name || proxy.ConfigKey != "linux" {
		t.Errorf("got %+v", proxy)
	}
}
