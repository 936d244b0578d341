package probe

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

// clusterWith has ready nodes named GROUP-NUMBER, each younger than the one before, and each with a kube-proxy.
func clusterWith(groups, size int) *snapshot.Snapshot {
	read := &snapshot.Read{}
	for group := range groups {
		for i := range size {
			name, labels := fmt.Sprintf("g%d-%d", group, i), map[string]string{
				"eks.amazonaws.com/nodegroup": fmt.Sprint("g", group),
			}
			read.Add(kube.Nodes, &kube.Node{
				Meta: kube.Meta{Name: name, Labels: labels, Created: time.Unix(int64(i), 0)}, Ready: "True",
			})
			read.Add(kube.Pods, &kube.Pod{
				Meta: kube.Meta{Namespace: "kube-system", Name: "kube-proxy-" + name}, Node: name,
				Containers: []kube.Container{{Name: "kube-proxy", Proxy: &kube.PodProxy{}}},
			})
		}
	}
	return cluster.Build([]*snapshot.Read{read}, snapshot.Options{}).After
}

func apiServer(t *testing.T, handler http.HandlerFunc) Getter {
	t.Helper()
	testenv.Isolate(t)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "config")
	config := fmt.Sprintf(
		"{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}",
		server.URL,
	)
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	client, err := kubeapi.Connect(kubeapi.Options{Kubeconfig: path})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestThreeNodesOfAGroupAreAsked(t *testing.T) {
	reads := Run(t.Context(), clusterWith(2, 100), apiServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/proxy/configz"):
			_, _ = fmt.Fprint(w, `{"kubeletconfig": {"clusterDNS": ["10.0.0.10"], "maxPods": 29}}`)
		case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/log") && r.FormValue("limitBytes") != "":
			_, _ = fmt.Fprint(w, `E0101 10:00:00.0 1 s.go:1] "Failed to retrieve node info" err="nodes \"wrong\" not found"`)
		default:
			t.Errorf("unexpected request: %s %s", r.Method, r.URL)
		}
	}))
	var served, logged []string
	for _, m := range machine.Machines.ReadIn(reads...) {
		if m.Served.Text(machine.ClusterDNS) == "10.0.0.10" && m.Served.Text(machine.MaxPods) == "29" {
			served = append(served, m.Node)
		} else if m.Settings.Text(machine.ProxyMissed) == "wrong" {
			logged = append(logged, strings.TrimPrefix(m.Pod, "kube-system/kube-proxy-"))
		}
	}
	if want := []string{
		"g0-99",
		"g1-99",
		"g0-0",
		"g1-0",
		"g0-49",
		"g1-49",
	}; !slices.Equal(served, want) ||
		!slices.Equal(logged, want) {
		t.Errorf("got the configuration of %v and the logs of %v", served, logged)
	}
}

func TestAProbeThatFailsSaysWhyAndFailsNothingElse(t *testing.T) {
	for status, want := range map[int]string{http.StatusForbidden: "permission to get nodes/proxy", http.StatusBadGateway: "HTTP 502", http.StatusOK: "no kubelet's configuration"} {
		reads := Run(t.Context(), clusterWith(1, 1),
			apiServer(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "private words", status) }))
		if read := reads[0]; read.Status != snapshot.StatusFailed || read.Fatal || read.Yields() ||
			!strings.Contains(read.Remark, want) ||
			strings.Contains(read.Remark, "private") {
			t.Errorf("%d: got %+v", status, read)
		}
	}
}

func TestAKubeletThatStopsInMidAnswerIsLeft(t *testing.T) {
	server := apiServer(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if read := Run(ctx, clusterWith(1, 1), server)[0]; read.Fatal || read.Remark != "no answer in time" {
		t.Errorf("got %+v", read)
	}
}

// A hanging server never answers, and notes how many wait for it at once.
type hanging struct {
	mu            sync.Mutex
	waiting, most int
}

func (h *hanging) count(change int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.waiting += change
	h.most = max(h.most, h.waiting)
}

func (h *hanging) Get(ctx context.Context, _ []string, _ ...string) ([]byte, error) {
	h.count(1)
	defer h.count(-1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestTimeAndConcurrencyAreBounded(t *testing.T) {
	for groups, want := range map[int]time.Duration{1: eachTimeout, 50: totalTimeout} {
		synctest.Test(t, func(t *testing.T) {
			server, start := &hanging{}, time.Now()
			Run(t.Context(), clusterWith(groups, 3), server)
			if took := time.Since(start); took != want || server.most > parallel {
				t.Errorf("%d groups: took %s, with %d at once", groups, took, server.most)
			}
		})
	}
}

func TestAHandshakeSendsNoRequest(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	address, read := inet.ParseAddress(server.URL, ""), &snapshot.Read{}
	for _, name := range []string{"a", "b"} {
		read.Add(machine.Kubeconfigs, &machine.Kubeconfig{
			Context: name, Current: true, Server: address, CAPath: "ca.crt", ServerName: "api.example",
		})
	}
	reads := Run(t.Context(), cluster.Build([]*snapshot.Read{read}, snapshot.Options{}).After, nil)
	got := machine.Certificates.ReadIn(reads...)
	if len(got) != 1 || !got[0].ServedAt.Is(address) || got[0].AskedFor != "api.example" ||
		!slices.Contains(got[0].Names, "example.com") ||
		requests.Load() != 0 {
		t.Errorf("got %+v after %d requests", got, requests.Load())
	}
}
