package lab

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const secondServer, watchAddress = "127.0.0.1:6444", "http://127.0.0.1:9808"

// startSecondServer runs another API server on the lab's etcd, which a test may stop.
func startSecondServer(t *testing.T) (stop func()) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-c",
		`lab=$KUBESEAM_LAB_NODE/..; source "$lab/servers.sh"; run_api_server 6444`)
	must(0, cmd.Start())(t)
	stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() } // it may have been stopped before
	t.Cleanup(stop)
	eventually(t, "the second API server is ready", func() bool {
		return run(t,
			exec.CommandContext(t.Context(), "kubectl", "--server=https://"+secondServer, "get", "--raw=/readyz")).code == 0
	})
	return stop
}

// startWatch runs watch until the test ends, when SIGTERM has to end it well.
func startWatch(t *testing.T, variables ...string) {
	t.Helper()
	var log strings.Builder
	// A fault that takes memory without end must not take the machine's.
	cmd := exec.CommandContext(t.Context(), "prlimit", "--data=1073741824", "kubeseam", "watch", "--aws-interval=10s")
	cmd.Env, cmd.Stderr, cmd.Cancel = append(os.Environ(),
		variables...), &log, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	must(0, cmd.Start())(t)
	t.Cleanup(func() {
		if _ = cmd.Wait(); !cmd.ProcessState.Success() {
			t.Errorf("watch ended with %v", cmd.ProcessState)
		}
		t.Log("\n" + log.String())
	})
	awaitReadiness(t, http.StatusOK)
}

// ask gives status 0 if nothing listens.
func ask(t *testing.T, route string) (status int, body string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, watchAddress+route, nil))(t)
	// A pooled gzip writer would add a megabyte to some readings of the heap.
	request.Header.Set("Accept-Encoding", "identity")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, ""
	}
	defer reply.Body.Close() //nolint:errcheck // It was only read.
	return reply.StatusCode, string(must(io.ReadAll(reply.Body))(t))
}

func awaitReadiness(t *testing.T, want int) {
	t.Helper()
	eventually(t, fmt.Sprint("/readyz answers ", want), func() bool { status, _ := ask(t, "/readyz"); return status == want })
}

// metric adds up the series that have the label.
func metric(t *testing.T, name, label string) (sum float64) {
	t.Helper()
	_, body := ask(t, "/metrics")
	series := regexp.MustCompile(`(?m)^`+name+`\b.*`+label+`.* (\S+)$`).FindAllStringSubmatch(body, -1)
	if len(series) == 0 {
		t.Fatalf("no %s has %s:\n%s", name, label, body)
	}
	for _, match := range series {
		sum += must(strconv.ParseFloat(match[1], 64))(t)
	}
	return sum
}

func awaitMetric(t *testing.T, name, label string, want float64) {
	t.Helper()
	eventually(t, fmt.Sprint(name, " with ", label, " is ", want), func() bool { return metric(t, name, label) == want })
}

func TestWatch(t *testing.T) {
	const ofCheck, ofKubernetes, ofAWS = `check="lb-zone-missing",cluster="demo"`, `source="kubernetes"`, `source="aws"`
	c := newCluster(t)
	c.tag(map[string]string{"kubernetes.io/cluster/other": "shared"}, c.allSubnets()...)
	c.addWorkers()
	c.startCloudController(c.subnets["public-a"])
	kubeconfig := kubeconfigOf(t, c.installChart(t))
	sh(t, "", "kubectl config set-cluster lab --server https://"+secondServer+" --kubeconfig "+kubeconfig)
	stop := startSecondServer(t)
	var isExpired atomic.Bool
	startWatch(t, "KUBECONFIG="+kubeconfig, awsProxy(t, func(w http.ResponseWriter, _ *http.Request, _ []byte) bool {
		refuses := isExpired.Load()
		if refuses {
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprint(w, "<ErrorResponse><Error><Code>ExpiredToken</Code></Error></ErrorResponse>")
		}
		return refuses
	}))
	awaitMetric(t, "kubeseam_findings", ofCheck, 0)

	c.addService(serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, nil))
	awaitMetric(t, "kubeseam_findings", ofCheck, 1)
	_, metrics := ask(t, "/metrics")
	promtool := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	promtool.Stdin = strings.NewReader(metrics)
	run(t, promtool).expect(t, 0)
	_, report := ask(t, "/report.json")
	report = strings.ReplaceAll(report, "image-pull-denied", "") // a check's name is no denial
	if strings.Contains(report, "denied") || strings.Contains(report, "may not be watched") {
		t.Errorf("the chart's role is not enough:\n%s", report)
	}

	stop()
	awaitReadiness(t, http.StatusServiceUnavailable)
	awaitMetric(t, "kubeseam_source_up", ofKubernetes, 0)
	eventually(t, "the check is unknown", func() bool { return metric(t, "kubeseam_unknowns", ofCheck) > 0 })
	lastRead := metric(t, "kubeseam_source_last_success_timestamp_seconds", ofKubernetes)
	if _, page := ask(t, "/"); !strings.Contains(page, "kubernetes is stale since") ||
		metric(t, "kubeseam_findings", ofCheck) != 1 {
		t.Error("the page has to say that it is stale, and the finding has to stay")
	}
	startSecondServer(t)
	awaitReadiness(t, http.StatusOK)
	if metric(t, "kubeseam_source_last_success_timestamp_seconds", ofKubernetes) <= lastRead {
		t.Error("the last good read stands still")
	}

	isExpired.Store(true)
	awaitMetric(t, "kubeseam_source_up", ofAWS, 0)
	awaitMetric(t, "kubeseam_findings", ofCheck, 1)
	isExpired.Store(false)
	awaitReadiness(t, http.StatusOK)

	sh(t, "", "kubectl annotate service web kubeseam.io/ignore=lb-zone-missing")
	awaitMetric(t, "kubeseam_accepted_findings", ofCheck, 1)
	gate := c.newGate(t)
	gate.kubeseam(t, applyAll...).expect(t, 0, "its finding is accepted")
	gate.expectWrites(t, 0)
	sh(t, "", "kubectl annotate service web kubeseam.io/ignore-")
	awaitMetric(t, "kubeseam_findings", ofCheck, 1)

	gate.kubeseam(t, applyAll...).expect(t, 0, "mended")
	awaitMetric(t, "kubeseam_findings", ofCheck, 0)
	awaitMetric(t, "kubeseam_unknowns", ofCheck, 0)
}

// leastHeap is the least goal of the next few collections, since any one of them may count a run that is under way.
// Asking for the metrics makes the garbage that brings them about.
func leastHeap(t *testing.T) float64 {
	t.Helper()
	collections := func() float64 { return metric(t, "go_gc_duration_seconds_count", "") }
	least := math.Inf(1)
	for last := collections() + 8; collections() < last; {
		least = min(least, metric(t, "go_memstats_next_gc_bytes", ""))
	}
	return least
}

// The heap that the last collection left is what a leak would show in. Each pod's record takes about a kilobyte.
func TestWatchKeepsItsMemoryLevelUnderChurn(t *testing.T) {
	const rounds, pods, mostGrowth = 16, 250, 1 << 20
	c := newCluster(t)
	c.tagRoles()
	node := c.addNode(nodeOf(c.launch(1, zones[0])[0]))
	startWatch(t, "GOGC=10")
	var heaps []float64
	for round := range rounds {
		must(
			0,
			c.kube.CoreV1().
				Pods(namespace).
				DeleteCollection(t.Context(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, metav1.ListOptions{}),
		)(t)
		var group errgroup.Group
		group.SetLimit(8)
		for i := range pods {
			group.Go(func() error {
				return c.runPod(typicalPod(round*pods+i, 10, node.Name), fmt.Sprintf("100.96.%d.%d", round, 1+i))
			})
		}
		must(0, group.Wait())(t)
		eventually(t, "watch has seen the pods", func() bool {
			_, report := ask(t, "/report.json")
			return strings.Contains(report, fmt.Sprint(pods, " kept"))
		})
		heaps = append(heaps, leastHeap(t))
	}
	early, late := slices.Min(heaps[1:4]), slices.Min(heaps[rounds-6:])
	if t.Logf("the heap's goal went from %.1f to %.1f MiB", early/(1<<20), late/(1<<20)); late > early+mostGrowth {
		t.Errorf("the heap grows: %.0f", heaps)
	}
}
