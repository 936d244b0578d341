package lab

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const definitionCheck = "controller-crd-missing"

// A startTrial is one start of a real controller, with its own ports.
type startTrial struct {
	t        *testing.T
	log, url string
	ended    chan struct{}
	stop     func()
}

// A controllerSetup is a controller with some flags, and a definition that it cannot do without.
type controllerSetup struct {
	program, image string
	flags          []string
	kind, resource string
}

func (c *cluster) try(t *testing.T, setup controllerSetup, port int) *startTrial {
	ctx, cancel := context.WithCancel(t.Context())
	ports := []string{fmt.Sprint("--health-probe-port=", port), fmt.Sprint("--metrics-port=", port+1)}
	if setup.program == balancerRelease {
		ports = []string{
			fmt.Sprint("--health-probe-bind-addr=:", port),
			"--metrics-bind-addr=0",
			fmt.Sprint("--webhook-bind-port=", port+1),
			"--webhook-cert-dir=" + os.Getenv(
				"KUBESEAM_LAB",
			),
			"--webhook-cert-file=apiserver.crt",
			"--webhook-key-file=apiserver.key",
			"--kubeconfig=" + os.Getenv("KUBECONFIG"),
		}
	}
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	cmd := exec.CommandContext(ctx, setup.program, append(ports, setup.flags...)...)
	cmd.Stdout, cmd.Stderr = log, log
	must(0, cmd.Start())(t)
	run := &startTrial{t: t, log: log.Name(), url: fmt.Sprintf("http://127.0.0.1:%d/readyz", port), ended: make(chan struct{})}
	go func() {
		_, _ = cmd.Wait(), log.Close() // its log says why
		close(run.ended)
	}()
	run.stop = func() {
		cancel()
		<-run.ended
	}
	t.Cleanup(run.stop)
	return run
}

func (r *startTrial) said() string { return string(must(os.ReadFile(r.log))(r.t)) }

func (r *startTrial) isReady() bool {
	reply, err := http.DefaultClient.Do(must(http.NewRequestWithContext(r.t.Context(), "", r.url, nil))(r.t))
	return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
}

// The setups need definitions that the others of their controller do without, so that all can wait for their ends side by side.
func TestControllersNeedTheDefinitionsThatAreNamed(t *testing.T) {
	c := newCluster(t)
	sh(
		t,
		"",
		fmt.Sprintf(
			`aws eks create-cluster --name %s --kubernetes-version 1.34 --role-arn arn:aws:iam::123456789012:role/cluster \
		--resources-vpc-config subnetIds=%s --kubernetes-network-config serviceIpv4Cidr=%s`,
			clusterName,
			c.subnets["private-a"]+","+c.subnets["private-b"],
			serviceRange,
		),
	)
	c.defineKarpenterKinds()
	defineBalancerKinds(t)
	karpenter := func(kind, resource string, flags ...string) controllerSetup {
		return controllerSetup{
			"karpenter",
			"public.ecr.aws/karpenter/controller:1.14.0",
			append(
				flags,
				"--cluster-name="+clusterName,
				"--cluster-endpoint="+c.config.Host,
				"--isolated-vpc",
				"--disable-leader-election",
			),
			kind,
			resource,
		}
	}
	balancer := func(kind, resource string, flags ...string) controllerSetup {
		return controllerSetup{
			balancerRelease,
			"public.ecr.aws/eks/aws-load-balancer-controller:v3.8.0",
			append(
				flags,
				"--cluster-name="+clusterName,
				"--aws-region="+region,
				"--aws-vpc-id="+c.vpc,
				"--enable-leader-election=false",
			),
			kind,
			resource,
		}
	}
	t.Run("with gates", func(t *testing.T) {
		if *releasesToTry == "" {
			t.Skip("it waits another two minutes; lab/run versions runs it")
		}
		// Without these kinds, the gates that are on by default turn themselves off.
		unharmed := []controllerSetup{karpenter("", ""), balancer("", "", "--feature-gates=ALBGatewayAPI=true")}
		c.expectNeeds(t, unharmed, []controllerSetup{
			karpenter("NodeOverlay", "nodeoverlays.karpenter.sh", "--feature-gates=NodeOverlay=true"),
			karpenter("CapacityBuffer", "capacitybuffers.autoscaling.x-k8s.io", "--feature-gates=CapacityBuffer=true"),
			balancer("TCPRoute", "tcproutes.gateway.networking.k8s.io", "--feature-gates=NLBGatewayAPI=true"),
			balancer("GRPCRoute", "grpcroutes.gateway.networking.k8s.io",
				"--feature-gates=ALBGatewayAPI=true,NLBGatewayAPI=false,GatewayListenerSet=false"),
		})
	})
	t.Run("as they come", func(t *testing.T) {
		c.expectNeeds(t, nil, []controllerSetup{
			karpenter("NodeClaim", "nodeclaims.karpenter.sh"), balancer("IngressClassParams", "ingressclassparams.elbv2.k8s.aws"),
		})
	})
}

// expectNeeds takes the definitions of the needy setups away. Those have to be named and to exit, and the unharmed to run.
// With the definitions back, the needy run too.
func (c *cluster) expectNeeds(t *testing.T, unharmed, needy []controllerSetup) {
	dir, all, resources := t.TempDir(), append(unharmed, needy...), ""
	for i, setup := range all {
		resources += " " + setup.resource
		c.addController(fmt.Sprint("controller-", i), setup.image, setup.flags...)
	}
	t.Cleanup(func() { cleanUp(t, "kubectl delete deployments --all") })
	sh(
		t,
		dir,
		"kubectl get crd -o json"+resources+" | jq 'del(.items[].metadata.resourceVersion)' > saved.json; kubectl delete crd"+resources,
	)
	eventually(t, "they are no longer served", func() bool {
		return len(kubeseam(t, "check", "--only", definitionCheck, "-o", "json").report(t).Findings) >= len(needy)
	})
	findings := kubeseam(t, "check", "--only", definitionCheck, "-o", "json").expect(t, 1).report(t).Findings
	if len(findings) != len(needy) {
		t.Fatalf("%d findings, want %d: %+v", len(findings), len(needy), findings)
	}
	var runs []*startTrial
	for i, setup := range all {
		runs = append(runs, c.try(t, setup, 18000+2*i))
	}
	for i, setup := range needy {
		f, run := findings[i], runs[len(unharmed)+i]
		if want := fmt.Sprint(
			"controller-",
			len(unharmed)+i,
		); f.Subjects[0].Name != want ||
			!strings.Contains(f.Summary, setup.kind) {
			t.Errorf("want %s of %s, got %v: %s", setup.kind, want, f.Subjects, f.Summary)
		}
		select {
		case <-run.ended:
		case <-time.After(3 * time.Minute): // a controller waits two for its caches
			t.Errorf("%s goes on without %s:\n%s", setup.program, setup.kind, lastLines([]byte(run.said())))
		}
		if said := strings.ReplaceAll(run.said(), `\`, ""); !strings.Contains(said, `no matches for kind "`+setup.kind+`"`) {
			t.Errorf("%s does not miss %s:\n%s", setup.program, setup.kind, lastLines([]byte(said)))
		}
		run.stop()
	}
	expectRunning(t, runs[:len(unharmed)])

	sh(t, dir, "kubectl create --validate=false -f saved.json; kubectl wait --for condition=Established -f saved.json")
	eventually(
		t,
		"the check passes",
		func() bool { return kubeseam(t, "check", "--only", definitionCheck, "--strict").code == 0 },
	)
	runs = nil
	for i, setup := range needy {
		runs = append(runs, c.try(t, setup, 18100+2*i))
	}
	expectRunning(t, runs)
}

func expectRunning(t *testing.T, runs []*startTrial) {
	for _, run := range runs {
		eventually(
			t,
			"the controller works",
			func() bool { return run.isReady() && strings.Contains(run.said(), "Starting workers") },
		)
		if run.stop(); strings.Contains(run.said(), "no matches for kind") {
			t.Errorf("it misses a definition:\n%s", lastLines([]byte(run.said())))
		}
	}
}
