package watch

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/engine"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

// A world has one Node, whose instance the last poll may or may not have seen.
type world struct {
	changed chan struct{}

	mu                   sync.Mutex
	node, instance, seen string
	fault                string
	isDenied             bool
	polls                int
	lastGood             time.Time
}

func (w *world) change(how func()) {
	w.mu.Lock()
	how()
	w.mu.Unlock()
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (*world) Start(context.Context)      {}
func (w *world) Changed() <-chan struct{} { return w.changed }

func (w *world) Poll(context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.polls, w.seen, w.lastGood = w.polls+1, w.instance, time.Now()
}

func (w *world) Health() []source.Health {
	w.mu.Lock()
	defer w.mu.Unlock()
	return []source.Health{
		{Name: source.Kubernetes, LastGood: time.Unix(1000, 0), Fault: w.fault},
		{Name: source.AWS, LastGood: w.lastGood},
	}
}

func (w *world) Input() source.Input {
	w.mu.Lock()
	defer w.mu.Unlock()
	read := &snapshot.Read{Status: snapshot.StatusRead}
	read.Add(aws.Instances, &aws.Instance{Resource: aws.Resource{ID: w.seen}})
	switch {
	case w.fault != "":
		read.Fail(w.fault)
	case w.isDenied:
		read.Deny(kube.Nodes, "permission")
	default:
		read.Add(kube.Nodes, &kube.Node{Meta: kube.Meta{Name: w.node}})
	}
	cluster := cluster.Build([]*snapshot.Read{read}, snapshot.Options{Name: "p\"r\no\xffd"})
	return source.Input{Reads: []*snapshot.Read{read}, Clusters: []snapshot.Change{cluster}, Live: cluster.After}
}

var orphan = &check.Check{Name: "orphan", Severity: check.Error, Run: func(p *check.Pass) check.Verdict {
	nodes := kube.Nodes.Seen(p.Snapshot)
	if len(nodes) == 0 {
		return check.Unknown(kube.Nodes.Gap())
	} else if _, ok := aws.Instances.Find(p.Snapshot, nodes[0].Name); !ok {
		return check.Fail(check.Fault{Subjects: testenv.Subjects("node/" + nodes[0].Name)})
	}
	return check.OK()
}}

func newWatcher() (*Watcher, *world) {
	w := &world{changed: make(chan struct{}, 1), node: "a", instance: "a"}
	return &Watcher{
		Source: w, Engine: &engine.Engine{Checks: []*check.Check{orphan}}, Interval: 5 * time.Minute, Log: func(string) {},
		Accept: func(*snapshot.Snapshot, *check.Result) []check.Notice { return nil },
	}, w
}

// watching runs a test on a clock of its own.
func watching(t *testing.T, test func(t *testing.T, w *world, after func(time.Duration, string, int, ...string))) {
	t.Helper()
	watcher, _ := newWatcher()
	handler := watcher.Handler(ThisMachine)
	synctest.Test(t, func(t *testing.T) {
		fresh, w := newWatcher()
		watcher.Source = fresh.Source
		go func() {
			if err := watcher.Run(t.Context()); err != nil {
				t.Error(err)
			}
		}()
		synctest.Wait()
		test(t, w, func(d time.Duration, path string, status int, words ...string) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			expect(t, handler, "http://localhost:9808"+path, status, words...)
		})
	})
}

func expect(t *testing.T, handler http.Handler, address string, status int, words ...string) {
	t.Helper()
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
	if reply.Code != status {
		t.Errorf("%s answers %d, want %d", address, reply.Code, status)
	}
	for _, word := range words {
		if !strings.Contains(reply.Body.String(), word) {
			t.Errorf("%s lacks %s:\n%s", address, word, reply.Body)
		}
	}
}

const (
	clusterLabel = `cluster="p\"r\\no` + "\uFFFD" + `d"`
	findings     = `kubeseam_findings{check="orphan",` + clusterLabel + `,severity="error"} `
	unknowns     = `kubeseam_unknowns{check="orphan",` + clusterLabel + `,severity="error"} `
)

func TestAFaultComesAndGoes(t *testing.T) {
	watching(t, func(_ *testing.T, w *world, after func(time.Duration, string, int, ...string)) {
		after(2*time.Minute, "/metrics", http.StatusOK, findings+"0", unknowns+"0")
		w.change(func() { w.node = "b" })
		after(2*time.Second, "/metrics", http.StatusOK, findings+"1")
		after(0, "/report.json", http.StatusOK, "node/b", `"up": true`)
		w.change(func() { w.node = "a" })
		after(2*time.Second, "/metrics", http.StatusOK, findings+"0", unknowns+"0")
	})
}

func TestAnOldPollRaisesNoAlarm(t *testing.T) {
	watching(t, func(t *testing.T, w *world, after func(time.Duration, string, int, ...string)) {
		// Nodes are replaced faster than the budget lets AWS be asked.
		for i := range 120 {
			w.change(func() { w.node, w.instance = fmt.Sprint("b", i), fmt.Sprint("b", i) })
			after(5*time.Second+time.Millisecond, "/metrics", http.StatusOK, findings+"0")
		}
		after(time.Minute, "/metrics", http.StatusOK, findings+"0", unknowns+"0")
		w.change(func() {
			if w.polls > 12 {
				t.Errorf("%d polls in 11 minutes", w.polls)
			}
		})
	})
}

func TestAnOutageEndsNoAlertAndLooksNotHealthy(t *testing.T) {
	watching(t, func(_ *testing.T, w *world, after func(time.Duration, string, int, ...string)) {
		w.change(func() { w.node = "b" })
		after(2*time.Second, "/metrics", http.StatusOK, findings+"0", unknowns+"1")
		after(time.Minute, "/readyz", http.StatusOK)
		w.change(func() { w.fault = "refused at 10.0.0.1" })
		after(time.Hour, "/metrics", http.StatusOK, findings+"1", unknowns+"1",
			`kubeseam_source_up{`+clusterLabel+`,source="kubernetes"} 0`, `source="kubernetes"} 1000`)
		after(0, "/readyz", http.StatusServiceUnavailable, "kubernetes is stale")
		after(0, "/healthz", http.StatusOK)
		after(0, "/report.json", http.StatusOK, `"up": false`, "refused at")
		after(0, "/", http.StatusOK, "stale since 1970-01-01 00:16:40")
		w.change(func() { w.node, w.fault = "a", "" })
		after(2*time.Second, "/metrics", http.StatusOK, findings+"0", unknowns+"0")
	})
}

func TestADenialEndsNoAlert(t *testing.T) {
	watching(t, func(_ *testing.T, w *world, after func(time.Duration, string, int, ...string)) {
		w.change(func() { w.node = "b" })
		after(2*time.Minute, "/metrics", http.StatusOK, findings+"1")
		w.change(func() { w.isDenied = true })
		after(time.Hour, "/metrics", http.StatusOK, findings+"1", unknowns+"1")
	})
}

func TestOnlyANewGapKeepsAFinding(t *testing.T) {
	denied := &snapshot.Read{}
	denied.Deny(kube.Nodes, "permission")
	always := gapsIn([]*snapshot.Read{denied}, false)
	last := &outcome{
		found: map[string]lastFound{
			"1": {check.Finding{ID: "1", Check: "orphan", Subjects: testenv.Subjects("subnet/s")}, always},
		},
	}
	for isPartial, want := range map[bool]int{false: 0, true: 1} {
		result := check.Result{Unknown: []check.Missing{{Check: "orphan", Subjects: testenv.Subjects("node/n")}}}
		if found := keepUndecided(&result, last, gapsIn([]*snapshot.Read{denied}, isPartial)); len(found) != want ||
			len(result.Findings) != want {
			t.Errorf("with a partial poll (%t): got %v", isPartial, found)
		}
	}
}

func TestWhoIsServedTheReport(t *testing.T) {
	watcher, _ := newWatcher()
	expect(t, watcher.Handler(Everybody), "/readyz", http.StatusServiceUnavailable)
	expect(t, watcher.Handler(Everybody), "/report.json", http.StatusServiceUnavailable)
	expect(t, watcher.Handler(Nobody), "/metrics", http.StatusOK, `kubeseam_last_run_timestamp_seconds{cluster=""} 0`)
	watcher.check(true, nil)
	for _, path := range []string{"/", "/report.json"} {
		expect(t, watcher.Handler(Nobody), "http://127.0.0.1"+path, http.StatusForbidden, "--serve-report")
		expect(t, watcher.Handler(ThisMachine), "http://rebound.example:9808"+path, http.StatusForbidden)
		expect(t, watcher.Handler(ThisMachine), "http://[::1]:9808"+path, http.StatusOK)
		expect(t, watcher.Handler(Everybody), "http://kubeseam.monitoring"+path, http.StatusOK)
	}
}
