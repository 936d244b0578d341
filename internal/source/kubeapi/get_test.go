package kubeapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
)

func TestConfigMapsAreAskedForByName(t *testing.T) {
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = fmt.Fprint(w, body)
		}
	}
	pathOf := func(key string) string { return "/api/v1/namespaces/" + strings.Replace(key, "/", "/configmaps/", 1) }
	paths := map[string]http.HandlerFunc{}
	for _, key := range kube.TypeOf(kube.ConfigMaps).Keys {
		paths[pathOf(key)] = answer(http.StatusNotFound, "{}")
	}
	paths[pathOf(kube.KubeadmMap)] = answer(http.StatusForbidden, "{}")
	paths[pathOf(kube.AWSAuthMap)] = answer(
		http.StatusOK,
		`{"metadata": {"name": "aws-auth", "namespace": "kube-system"}, "data": {"mapRoles": "- roleARN: arn:aws:iam::1:role/node\n  groups: [system:nodes]"}}`,
	)

	reads, s := readFrom(t, paths, kube.ConfigMaps)
	if auth := kube.ConfigMaps.Get(s, kube.AWSAuthMap); !auth.IsKnown() ||
		auth.Or(nil).Auth.Roles[0].ARN != "arn:aws:iam::1:role/node" {
		t.Errorf("the one that exists: got %+v", auth)
	}
	if missing := kube.ConfigMaps.Get(s, kube.VPCCNIMap); !missing.IsAbsent() {
		t.Errorf("one that does not: got %+v", missing)
	}
	if gap := kube.ConfigMaps.Get(s, kube.KubeadmMap).Gap(); gap == nil || !strings.Contains(gap.Get, kube.KubeadmMap) {
		t.Errorf("one that is denied: got %+v", gap)
	}
	if other := kube.ConfigMaps.Get(s, "kube-system/coredns"); other.IsAbsent() {
		t.Error("one that was not asked for is absent")
	}
	for _, read := range reads {
		if read.Fatal {
			t.Errorf("%s fails the run: %s", read.Source, read.Detail)
		}
	}
}

func TestANameLeadsToNoOtherPath(t *testing.T) {
	client := connectTo(t, "name: c, cluster: {server: 'http://127.0.0.1:1'}", "")
	for _, name := range []string{"..", "a/b", "a%2fb", ""} {
		if _, err := client.Get(t.Context(), []string{
			"nodes", name, "proxy", "configz",
		}); err == nil ||
			err.Error() != "not a valid name" {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
