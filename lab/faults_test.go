package lab

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
