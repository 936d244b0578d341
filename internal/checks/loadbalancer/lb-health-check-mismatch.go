package loadbalancer

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed lb-health-check-mismatch.md
var healthCheckMismatchPage string

var healthCheckMismatch = &check.Check{
	Name:     "lb-health-check-mismatch",
	Topic:    topic,
	Title:    "Ready pods fail the load balancer's health check on its response code, port or protocol",
	Severity: check.Error,
	Needs:    slices.Concat(ownerNeeds, endpointNeeds, []*snapshot.Kind{snapshot.TargetHealth, snapshot.InstanceHealth}),
	Page:     healthCheckMismatchPage,
	Run:      eachPool(checkHealth),
}

const wrongCode = "Target.ResponseCodeMismatch"

func checkHealth(p *check.Pass, r *lbowner.Request, pool *targets.Pool) {
	s, b := p.Snapshot, pool.Backend
	if p.Lacks(r.Subjects, pool.Health.Gap()) {
		return
	}
	if !slices.ContainsFunc(pool.Health.Value(), func(t snapshot.Target) bool { return t.State == snapshot.Unhealthy }) {
		p.OK()
		return
	}
	if b == nil {
		p.Unknown(targets.BackendGap(s, r), r.Subjects...)
		return
	}
	subjects, found := []string{b.Subject}, pool.Failing(s)
	if p.Lacks(subjects, found.Gap()) {
		return
	}
	failing := found.Value()
	if len(failing.Targets) == 0 {
		p.OK()
		return
	}
	pod := s.Pods.Require(failing.Pod)
	if p.Lacks(subjects, pod.Gap()) {
		return
	}

	target := failing.Targets[0]
	landing := pool.Land(target, pod.Value())
	probe := targets.ReadinessProbe(pod.Value(), landing.PodPort)
	why := healthMismatch(pool, failing, landing, probe)
	switch {
	case why == "" && failing.Healthy > 0: // the same check passes elsewhere
		p.OK()
	case why == "":
		p.Unknown(&fact.Gap{
			Needs: "why the targets of " + pool.Name() + " fail a health check that suits their pods",
			Get:   "see whether security groups and network ACLs admit the load balancer",
		}, subjects...)
	default:
		p.Fail(check.Fault{
			Cause:    b.ServiceKey,
			Subjects: subjects,
			Summary:  "The pods of " + b.ServiceKey + " are Ready, and fail the load balancer's health check. While all fail, a classic load balancer drops requests, and the others send them to any target, ready or not.",
			Evidence: healthEvidence(pool, failing, landing, pod.Value(), probe),
			Why:      why,
			Remedy:   healthRemedy(p, pool, pod.Value(), probe),
		})
	}
}

// healthMismatch says how the check differs from what the pod serves, or returns "".
func healthMismatch(pool *targets.Pool, failing targets.Failing, landing targets.Landing, probe *snapshot.Probe) string {
	hc, reason := pool.HealthCheck, failing.Targets[0].Reason
	isHTTP := strings.HasPrefix(hc.Protocol, "HTTP")
	onProbePort := isHTTP && probe != nil && probe.Port == landing.PodPort && strings.HasPrefix(probe.Protocol, "HTTP")
	switch {
	case onProbePort && probe.Protocol != hc.Protocol && reason != "Target.Timeout":
		return "The load balancer speaks " + hc.Protocol + " to a port on which the pods speak " + probe.Protocol + "."
	case reason == wrongCode && (failing.Healthy == 0 || (onProbePort && probe.Path != hc.Path)):
		return "The pods answer " + hc.Path + " with a code that the load balancer does not accept. Kubernetes does not pass a readiness probe on to it."
	case failing.Healthy > 0 || landing.ByKubeProxy:
		return ""
	case landing.PodPort == 0 && landing.Checked != 0:
		return fmt.Sprintf("The load balancer checks port %d, which is none of those that the pods or their Service declare.", landing.Checked)
	// Only an application load balancer tells a wrong answer from none.
	case onProbePort && probe.Path != hc.Path && pool.Balancer.Type != snapshot.Application:
		return "The load balancer asks for " + hc.Path + ", and the pods are known to answer only " + probe.Path +
			". This kind of load balancer gives no reason, so a closed port would look the same."
	}
	return ""
}

func healthEvidence(pool *targets.Pool, failing targets.Failing, landing targets.Landing, pod *snapshot.Pod, probe *snapshot.Probe) []fact.Evidence {
	hc, target := pool.HealthCheck, failing.Targets[0]
	checks := fmt.Sprintf("%s :%d%s", hc.Protocol, landing.Checked, hc.Path)
	if hc.Codes != "" {
		checks += ", expecting " + hc.Codes
	}
	probes := "none over the network"
	if probe != nil {
		probes = fmt.Sprintf("%s :%d%s", probe.Protocol, probe.Port, probe.Path)
	}
	evidence := []fact.Evidence{
		fact.Shows("health check of "+pool.Name(), checks, pool.From()),
		fact.Shows("readiness probe of pod "+pod.Key(), probes, pod.From),
		fact.Shows(fmt.Sprintf("%d of %d targets", len(failing.Targets), len(pool.Health.Value())), cmp.Or(target.Description, target.Reason), pool.Health.From()),
	}
	if landing.PodPort == 0 {
		evidence = append(evidence, fact.Shows("ports of pod "+pod.Key(), strings.Trim(fmt.Sprint(targets.Listens(pool.Backend.Service.Value(), pod)), "[]"), pod.From))
	}
	return evidence
}

func healthRemedy(p *check.Pass, pool *targets.Pool, pod *snapshot.Pod, probe *snapshot.Probe) []check.Step {
	b, hc := pool.Backend, pool.HealthCheck
	service := b.Service.Value()
	if probe == nil || !strings.HasPrefix(probe.Protocol, "HTTP") {
		return []check.Step{check.Do("Set the health check's port, protocol and path to something that the pods answer, or add the code that they give to its success codes.")}
	}
	// With instance targets the probe's port is reached through the node port that leads to it.
	port := probe.Port
	if pool.Type == snapshot.InstanceTargets {
		i := slices.IndexFunc(service.Ports, func(sp snapshot.ServicePort) bool { return targets.PodPort(sp.Target, pod) == probe.Port })
		if i < 0 {
			return []check.Step{check.Do(fmt.Sprintf("Add the probe's port %d to the Service, and point the health check at its node port, with the path %s.", probe.Port, probe.Path))}
		}
		port = service.Ports[i].NodePort
	}
	var changes [][2]string
	for _, setting := range [][3]string{
		{"port", strconv.Itoa(int(pool.Land(pool.Health.Value()[0], pod).Checked)), strconv.Itoa(int(port))},
		{"protocol", hc.Protocol, probe.Protocol},
		{"path", hc.Path, probe.Path},
	} {
		if setting[1] != setting[2] {
			changes = append(changes, [2]string{setting[0], setting[2]})
		}
	}
	if len(changes) == 0 {
		return []check.Step{check.Do("The kubelet accepts 200 to 399 and can send headers, unlike this check. Add the code that the pods give to its success codes, or check a path that answers 200 to any host name.")}
	}

	const text = "Check what the readiness probe checks:"
	kind, prefix, object := "service", lbowner.ServicePrefix, &service.Meta
	if pool.Balancer.Type == snapshot.Application {
		prefix = lbowner.IngressPrefix // on the Service it overrides the Ingress's, and leaves other backends alone
	}
	if b.Ingress != nil && len(b.Ingress.Backends) == 1 && !slices.ContainsFunc(changes, func(c [2]string) bool { return service.Annotations[prefix+"healthcheck-"+c[0]] != "" }) {
		kind, object = "ingress", &b.Ingress.Meta
	}
	var steps []check.Step
	byHand := []string{"elbv2", "modify-target-group", "--target-group-arn"}
	for _, change := range changes {
		steps = append(steps, annotate(p, text, kind, []*snapshot.Meta{object}, prefix+"healthcheck-"+change[0], change[1]))
		byHand = append(byHand, "--health-check-"+change[0], change[1])
	}
	if b.Ingress == nil && b.Request.Service != service && b.Request.Gap == nil && pool.Group != nil {
		return []check.Step{check.Do("Check what the readiness probe checks, also in any code that defines the target group:", p.AWS(slices.Insert(byHand, 3, pool.Group.ID)...))}
	}
	return steps
}
