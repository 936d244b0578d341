package lab

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
)

// undecidedInLab are the checks that need what the lab lacks: EKS, Envoy Gateway, kube-proxy, and the room on Nodes.
var undecidedInLab = []string{"irsa-trust-mismatch", "gateway-unserved", "system-component-down", "pod-fits-no-node"}

// BenchmarkLive times kubeseam check against a floor, in turns: fetching the
// same lists side by side, each whole and compressed as the server likes, and decoding none.
func BenchmarkLive(b *testing.B) {
	c := newCluster(b)
	c.fill(largeCluster{size{500, 10_000, 1_000}})
	var awsCalls []func() error
	var mu sync.Mutex
	recorder := awsProxy(b, func(_ http.ResponseWriter, r *http.Request, body []byte) bool {
		mu.Lock()
		defer mu.Unlock()
		method, path, header := r.Method, r.URL.RequestURI(), r.Header.Clone()
		awsCalls = append(awsCalls, func() error {
			_, err := fetch(b, http.DefaultClient, method, os.Getenv("AWS_ENDPOINT_URL")+path, header, body)
			return err
		})
		return false
	})

	var lists []func() error
	var fetched atomic.Int64
	client := must(rest.HTTPClientFor(c.config))(b)
	first := kubeseam(b, recorder, "check", "--live", servingCertificate, skipControlPlane, "-o", "json").expect(b, 1).report(b)
	for _, unknown := range first.Unknown {
		if !slices.Contains(undecidedInLab, unknown.Check) {
			b.Errorf("%s is unknown, and may have done no work: it needs %s", unknown.Check, unknown.Needs)
		}
	}
	for _, input := range first.Inputs {
		name, isList := strings.CutPrefix(input.Source, "list ")
		if !isList || input.Status != "read" {
			continue
		}
		path := "/api/v1/" + name
		if plural, group, ok := strings.Cut(name, "."); ok {
			path = "/apis/" + group + "/v1/" + plural
		} else if name == "events" {
			path += "?fieldSelector=type%3DWarning"
		}
		lists = append(lists, func() error {
			n, err := fetch(b, client, http.MethodGet, c.config.Host+path,
				http.Header{"Accept": {"application/vnd.kubernetes.protobuf, application/json"}}, nil)
			fetched.Add(n)
			return err
		})
	}
	sideBySide(b, lists)
	b.Logf("%d lists of %d MB in all, and %d AWS calls", len(lists), fetched.Load()/1e6, len(awsCalls))

	b.Run("Kubernetes", func(b *testing.B) {
		compare(b, func() { sideBySide(b, lists) }, []string{"check"}, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=")
	})
	b.Run("KubernetesAndAWS", func(b *testing.B) {
		compare(b, func() { sideBySide(b, slices.Concat(lists, awsCalls)) }, []string{"check"})
	})
}

func fetch(b *testing.B, client *http.Client, method, address string, header http.Header, body []byte) (int64, error) {
	request, err := http.NewRequestWithContext(b.Context(), method, address, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header = header.Clone()
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	// EKS answers 404 for a cluster that is not its own.
	if response.StatusCode != http.StatusOK && !strings.Contains(address, "/clusters/") {
		return 0, fmt.Errorf("%s: %s", address, response.Status)
	}
	return io.Copy(io.Discard, response.Body)
}

func sideBySide(b *testing.B, calls []func() error) {
	b.Helper()
	var group errgroup.Group
	for _, call := range calls {
		group.Go(call)
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
}

// compare times a floor and kubeseam in turns, and reports the medians. A finding is no failure.
func compare(b *testing.B, floor func(), args []string, variables ...string) {
	b.Helper()
	timed := func(work func()) float64 {
		began := time.Now()
		work()
		return time.Since(began).Seconds()
	}
	var floors, checks []float64
	var peakKiB int
	for b.Loop() {
		floors = append(floors, timed(floor))
		// A child's peak includes that of the process it was forked from, so a small one forks it.
		usage := filepath.Join(b.TempDir(), "usage")
		cmd := exec.CommandContext(b.Context(), "time",
			append([]string{"--quiet", "--format=%M", "--output=" + usage, "kubeseam"}, args...)...)
		cmd.Env = append(os.Environ(), variables...)
		checks = append(checks, timed(func() {
			if o := run(b, cmd); o.code > 1 {
				b.Fatal(o.stderr)
			}
		}))
		peakKiB = max(peakKiB, must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(usage))(b)))))(b))
	}
	reportRatio(b, floors, checks)
	b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
}

func reportRatio(b *testing.B, floors, checks []float64) {
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(floors), "floor-s")
	b.ReportMetric(median(checks), "check-s")
	b.ReportMetric(median(checks)/median(floors), "x-floor")
}

// typicalPod is about as large as an application's, so that the lists weigh what a real cluster's do.
func typicalPod(i, apps int, node string) *corev1.Pod {
	app := fmt.Sprint("app-", i%apps)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprintf("%s-5d8f7c9b4-%05d", app, i),
			Labels: map[string]string{
				"app":                       app,
				"app.kubernetes.io/version": "1.4.2",
				"pod-template-hash":         "5d8f7c9b4",
				"team":                      "shop",
			},
			Annotations: map[string]string{
				"prometheus.io/scrape": "true",
				"prometheus.io/port":   "9090",
				"checksum/config":      strings.Repeat("5f", 32),
			},
		},
		Spec: corev1.PodSpec{NodeName: node},
	}
	for n, name := range []string{"app", "proxy"} {
		port := int32(8080 + n)
		probe := &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(port)}},
		}
		amounts := corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse("100m"),
			corev1.ResourceMemory: resource.MustParse("128Mi"),
		}
		container := corev1.Container{
			Name: name, Image: "example.com/shop/" + name + ":1.4.2", Args: []string{"--listen=:8080", "--log-format=json"},
			Ports: []corev1.ContainerPort{{Name: name, ContainerPort: port}}, ReadinessProbe: probe, LivenessProbe: probe,
			Resources: corev1.ResourceRequirements{Requests: amounts, Limits: amounts},
		}
		for v := range 6 {
			container.Env = append(container.Env, corev1.EnvVar{
				Name: fmt.Sprint("SETTING_", v), Value: "https://settings.example.com/" + app,
			})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, container)
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: name, Image: container.Image, Ready: true, ContainerID: fmt.Sprintf("containerd://%064x", i),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
		})
	}
	return pod
}
