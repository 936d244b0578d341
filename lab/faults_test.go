package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// withFaultsToLose returns a cluster with findings in several topics, so that a lost read has something to hide.
func withFaultsToLose(t *testing.T) *cluster {
	c := newCluster(t)
	c.tag(map[string]string{"kubernetes.io/cluster/other": "shared"}, c.allSubnets()...)
	c.addWorkers()
	c.addEKSCluster()
	c.setDNSHostnames(false)
	c.addEmptyGroup("next", "1", bootstrap("172.20.0.10"))
	c.addFailuresOfAWS()
	c.create(t, `{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "ebs.csi.aws.com",
		"metadata": {"name": "gp3", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}}`)
	c.startCloudController(c.subnets["public-a"])
	for name, annotations := range map[string]map[string]string{"web": nil, "api": {annotationPrefix + "type": "nlb"}} {
		service := c.addService(serviceFor(name, "web", corev1.ServiceTypeLoadBalancer, annotations))
		eventually(t, "the Service has an address", func() bool { return c.hasAddress(service) })
	}
	return c
}

func verdictsOf(r report.Report) string { return fmt.Sprint(r.Findings, r.Unknown, r.Checks) }

// untruths returns what a run with a fault says that the clean one does not bear out.
func untruths(clean, faulty report.Report) (found []string) {
	for _, f := range faulty.Findings {
		if !slices.ContainsFunc(clean.Findings, func(g check.Finding) bool {
			return g.Check == f.Check && g.Severity >= f.Severity
		}) {
			found = append(found, "gains "+f.Check+": "+f.Summary)
		}
	}
	for _, outcome := range faulty.Checks {
		was := clean.Checks[slices.IndexFunc(clean.Checks, func(o check.Outcome) bool { return o.Check == outcome.Check })].Status
		if isSilent := outcome.Status == check.Passed || outcome.Status == check.NotApplicable; isSilent && was == check.Failed {
			found = append(found, fmt.Sprint(outcome.Check, " is ", outcome.Status, ", and was ", was))
		}
	}
	return found
}

// healthCalls are those that read failures. Most are made only where there is one.
var healthCalls = []string{
	"DescribeScalingActivities", "DescribeInstanceTypeOfferings", "GetConsoleOutput",
	"/clusters/demo/addons", "/clusters/demo/addons/metrics-server",
	"/addons/supported-versions", "/clusters/demo/insights",
	"/clusters/demo/fargate-profiles", "/clusters/demo/fargate-profiles/batch",
	"/api/v1/events", "/apis/karpenter.sh/v1/nodeclaims",
}

// policyCalls are made only for a role, key or repository that the cluster uses.
var policyCalls = []string{
	"ListAttachedRolePolicies", "GetRolePolicy", "GetPolicyVersion", "ListAliases", "DescribeKey", "GetKeyPolicy", "ListGrants",
	"GetRepositoryPolicy", "DescribeOrganization",
}

func TestEachCallFailsInEachWay(t *testing.T) {
	c := withFaultsToLose(t)
	c.addUnofferedPool(t)
	c.addPolicyHolders(t)
	tp := c.newTape()
	tp.isEKS = true
	runWith := func(f fault, timeout string) outcome {
		variables, stop := tp.serve(t, "2", f)
		defer stop()
		return kubeseam(t, append(variables, "check", "-o", "json", "--timeout", timeout)...)
	}
	clean := runWith(nil, "1m").expect(t, 1, "lb-zone-missing", "vpc-dns-disabled", "volume-binds-early", dnsCheck).report(t)
	requireFailuresOfAWS(t, clean)
	requireFinding(t, clean, unlaunchable, "nodepool/unoffered", region+oldZone)
	names := slices.Sorted(maps.Keys(tp.calls))
	for _, name := range slices.Concat(healthCalls, policyCalls) {
		if !slices.ContainsFunc(names, func(made string) bool { return strings.HasPrefix(made, name+" ") }) {
			t.Errorf("%s is not among the calls: %q", name, names)
		}
	}

	var runs atomic.Int32
	var group errgroup.Group
	group.SetLimit(12) // most of a run is waiting
	for _, name := range names {
		for _, f := range apiFaults {
			for _, isOnce := range []bool{true, false} {
				// An empty page that comes each time leads on all the same.
				if isOnce && !f.passes || !isOnce && f.name == "an empty page" {
					continue
				}
				group.Go(func() error {
					var hits atomic.Int32
					var mu sync.Mutex
					o := runWith(func(w http.ResponseWriter, r *http.Request, c call) bool {
						if c.name+" "+c.form.Get("Version") != name {
							return false
						}
						if isOnce {
							mu.Lock()
							defer mu.Unlock()
						}
						return (!isOnce || hits.Load() == 0) && f.fault(w, r, c) && hits.Add(1) > 0
					}, map[bool]string{true: "1m", false: "2s"}[isOnce])
					var r report.Report
					where := fmt.Sprintf("%s, %s (once: %t)", name, f.name, isOnce)
					switch err := json.Unmarshal([]byte(o.stdout), &r); {
					case err != nil || o.code > 2 || strings.Contains(o.stderr, "internal error"):
						t.Errorf("%s: exit %d: %s", where, o.code, o.stderr)
					case isOnce && (verdictsOf(r) != verdictsOf(clean) || o.code != 1):
						t.Errorf("%s: it was not got over: %s", where, o.stderr)
					case len(untruths(clean, r)) > 0:
						t.Errorf("%s: %q", where, untruths(clean, r))
					}
					runs.Add(min(hits.Load(), 1))
					return nil
				})
			}
		}
	}
	_ = group.Wait() // the runs report for themselves
	t.Logf("%d calls, and %d runs that met their fault", len(names), runs.Load())
}

func TestCtrlCReportsWhatWasRead(t *testing.T) {
	hung := make(chan struct{}, 1)
	variables, stop := withFaultsToLose(t).newTape().serve(t, "", func(_ http.ResponseWriter, r *http.Request, c call) bool {
		if c.name != "DescribeRouteTables" {
			return false
		}
		hung <- struct{}{}
		<-r.Context().Done()
		return true
	})
	defer stop()
	var out bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "kubeseam", "check")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), variables...), &out, &out
	must(0, cmd.Start())(t)
	<-hung
	time.Sleep(3 * time.Second) // for the other calls
	must(0, cmd.Process.Signal(os.Interrupt))(t)
	_ = cmd.Wait() // the exit code tells
	outcome{
		code:   cmd.ProcessState.ExitCode(),
		stdout: out.String(),
	}.expect(t, 2, "error vpc-dns-disabled", "route tables", "interrupted")
}

// Between two reads a worker and a load balancer come, or go. Each call in turn sees the one state while all others see the
// other.
func TestObjectsComeAndGoBetweenReads(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	c.startCloudController(c.subnets["private-a"])
	record := func() *tape {
		tp := c.newTape()
		variables, stop := tp.serve(t, "", nil)
		defer stop()
		kubeseam(t, append(variables, "check", "-o", "json")...).expectSilence(t)
		return tp
	}
	before := record()
	node := c.addNode(nodeOf(c.launch(1, "a")[0]))
	pod := podAsking("late", "10m")
	pod.Labels, pod.Spec.NodeName = map[string]string{"app": "web"}, node.Name
	must(0, c.runPod(pod, "100.96.9.2"))(t)
	service := c.addService(serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, nil))
	eventually(t, "the load balancer has the workers", func() bool {
		endpoints := must(
			c.kube.DiscoveryV1().
				EndpointSlices(namespace).
				List(t.Context(), metav1.ListOptions{LabelSelector: "kubernetes.io/service-name=web"}),
		)(t)
		return c.hasAddress(service) && len(c.balancerOf(service).Instances) == len(zones)+1 && len(endpoints.Items) > 0
	})
	after := record()

	for _, name := range slices.Sorted(maps.Keys(after.calls)) {
		for _, tapes := range [][2]*tape{{before, after}, {after, before}} {
			variables, stop := tapes[0].serve(t, "", func(w http.ResponseWriter, _ *http.Request, c call) bool {
				other := tapes[1].replies[c.key]
				return c.name+" "+c.form.Get("Version") == name && other != nil && play(w, other)
			})
			if found := kubeseam(t, append(variables, "check", "-o", "json")...).report(t).Findings; len(found) > 0 {
				t.Errorf("with %s out of step (ahead: %t): %+v", name, tapes[1] == after, found)
			}
			stop()
		}
	}
}

func TestRequestsDoNotGrowWithNodesOrPods(t *testing.T) {
	c := withFaultsToLose(t)
	count := func() map[string]int {
		tp := c.newTape()
		variables, stop := tp.serve(t, "", nil)
		defer stop()
		kubeseam(t, append(variables, "check")...).expect(t, 1)
		return tp.calls
	}
	few := count()
	for i, instance := range c.launch(60, "a") {
		must(0, c.runPod(typicalPod(i, 1, c.addNode(nodeOf(instance)).Name), fmt.Sprint("100.96.9.", 1+i)))(t)
	}
	if many := count(); !maps.Equal(few, many) {
		t.Errorf("with 3 nodes: %v\nwith 63: %v", few, many)
	}
}

func TestASnapshotGivesWhatTheLiveReadGave(t *testing.T) {
	tp, file := withFaultsToLose(t).newTape(), t.TempDir()+"/snapshot.tar.gz"
	deny := func(w http.ResponseWriter, r *http.Request, c call) bool {
		return (c.name == "DescribeNetworkAcls" || c.name == "/api/v1/serviceaccounts") && apiFaults[0].fault(w, r, c)
	}
	for _, f := range []fault{nil, deny} {
		variables, stop := tp.serve(t, "", f)
		live := kubeseam(t, append(variables, "check", "-o", "json")...).expect(t, 1).report(t)
		kubeseam(t, append(variables, "collect", file)...).expect(t, 0, "Saved")
		stop()
		saved := kubeseam(t, "KUBECONFIG=/dev/null", "check", file, "-o", "json").expect(t, 1).report(t)
		// collect also reads what only a later reach would ask for.
		forReach := []string{
			"acm:ListCertificates",
			"elbv2:DescribeListeners",
			"rds:DescribeDBClusters",
			"rds:DescribeDBInstances",
			"rds:DescribeDBProxies",
		}
		ofCheck := xslices.Without(saved.Inputs[1:], func(in report.Input) bool { return slices.Contains(forReach, in.Source) })
		if verdictsOf(saved) != verdictsOf(live) || !slices.Equal(ofCheck, live.Inputs) {
			t.Errorf("live: %+v\nfrom the snapshot: %+v", live, saved)
		}
	}
}
