package loadbalancer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/secgroups"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var healthCheckMismatch = &check.Check{
	Name:       "lb-health-check-mismatch",
	Title:      "Ready pods fail the load balancer's health check on its response code, port or protocol",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{targets.PoolNeeds, secgroups.Needs},
	Hops:       hop.Targets,
	AffectedBy: []edit.Kind{edit.Annotation},
	Lines: check.Explains(`Target.ResponseCodeMismatch: Health checks failed with these codes: [404]`,
		`Target\.(?:ResponseCodeMismatch|FailedHealthChecks|Timeout)`, `Health checks failed`,
		`failed at least the UnhealthyThreshold`).
		Or("502 Bad Gateway, 503 Service Unavailable or 504 Gateway Time-out", `50[234]\W+(?:Bad Gateway|Service|Gateway Time)`).
		Or("failed to resolve healthCheckPort").
		Or("cannot use named healthCheckPort"),
	Run: checkHealth,
}

func judgeHealth(s *snapshot.Snapshot, r *lbowner.Request, pool *targets.Pool) check.Verdict {
	health, gap := pool.Health.Unpack()
	switch {
	case gap != nil:
		return check.Unknown(gap)
	case pool.IsOutdated(s):
		return check.Unknown(fact.Need("the targets' health once their ports or their health check have changed",
			"check again after the apply")).About(pool.Backend.Subject)
	case !slices.ContainsFunc(health, func(t aws.Target) bool { return t.State == aws.Unhealthy }):
		return check.OK()
	case pool.Backend == nil:
		return check.Unknown(targets.BackendGap(s, r))
	}
	return judgeFailing(s, pool, len(health)).About(pool.Backend.Subject)
}

func judgeFailing(s *snapshot.Snapshot, pool *targets.Pool, targetCount int) check.Verdict {
	b := pool.Backend
	failing, gap := pool.Failing(s).Unpack()
	service, exists := b.Service.Get()
	if gap != nil || !exists || len(failing.Targets) == 0 {
		return check.OK().Unless(gap)
	}
	pod, gap := kube.Pods.Require(s, failing.Pod).Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	c := &failedCheck{
		Snapshot: s,
		pool:     pool,
		service:  service,
		pod:      pod,
		Failing:  failing,
		Landing:  pool.Land(failing.Targets[0], service, pod),
	}
	c.probe = targets.ReadinessProbe(pod, c.PodPort)
	why, remedy := c.mismatch()
	switch {
	case why == "" && failing.Healthy > 0: // the same check passes elsewhere
		return check.OK()
	case why == "":
		return check.Unknown(
			fact.Need("why every target of "+pool.Name()+" fails its health check",
				"see whether security groups and network ACLs admit the load balancer, and try the check from a node"),
		)
	}
	effect := "While all fail, it sends requests to any of them, ready or not."
	if pool.Balancer.Type == aws.Classic {
		effect = "They get no requests."
	}
	return check.Fail(check.Fault{
		Cause: b.ServiceKey, Evidence: c.evidence(targetCount), Why: why, Remedy: remedy,
		Summary: "The pods of " + b.ServiceKey + " are ready, and fail the load balancer's health check. " + effect,
	})
}

// A failedCheck is a pool's health check, followed to one of the pods that fail it.
type failedCheck struct {
	*snapshot.Snapshot
	targets.Failing
	targets.Landing
	pool    *targets.Pool
	service *kube.Service
	pod     *kube.Pod
	probe   *kube.Probe
}

// mismatch says how the check differs from what the pod serves, and what mends it. Both are empty if it does not.
func (c *failedCheck) mismatch() (why string, remedy check.Remedy) {
	hc := c.pool.HealthCheck
	reason := c.Targets[0].Reason
	declared := targets.Declares(c.pod)
	onProbePort := strings.HasPrefix(hc.Protocol, "HTTP") && c.probe != nil && c.probe.Port == c.PodPort &&
		strings.HasPrefix(c.probe.Protocol, "HTTP")
	switch {
	case c.ByKubeProxy && c.Healthy == 0 && (hc.Protocol == "HTTPS" || hc.Protocol == "SSL"):
		setting := "the annotation " + lbannotation.ServicePrefix + "healthcheck-protocol"
		if c.pool.Backend.Route != nil {
			setting = "healthCheckProtocol from the TargetGroupConfiguration"
		}
		return "The port is kube-proxy's, which speaks only HTTP.", check.Do("Remove " + setting + ", or set it to HTTP.")
	case onProbePort && c.probe.Protocol != hc.Protocol && reason != targets.TimedOut:
		return "The load balancer speaks " + hc.Protocol + " to a port on which the pods speak " + c.probe.Protocol +
			".", c.followProbe()
	case reason == targets.WrongCode && (c.Healthy == 0 || (onProbePort && c.probe.Path != hc.Path)):
		return "The pods answer " + hc.Path +
			" with a code that the load balancer does not accept. Kubernetes does not pass a readiness probe on to it.", c.followProbe()
	case c.Healthy > 0 || c.ByKubeProxy:
	case c.PodPort == 0 && c.Checked != 0:
		return fmt.Sprintf("The load balancer checks port %d, which is none of those that the pods or their Service declare.",
			c.Checked), c.followProbe()
	// What is left could also be a closed port, which only an application load balancer tells apart.
	case reason == targets.TimedOut || !c.isAdmitted():
	case len(declared) > 0 && c.PodPort != 0 && !slices.Contains(declared, c.PodPort):
		return fmt.Sprintf(
				"The Service leads to port %d, which the pods do not declare. The controller has opened the security groups.",
				c.PodPort,
			),
			check.Do("Set the Service's targetPort to the port that the pods listen on.")
	case onProbePort && c.probe.Path != hc.Path && c.pool.Balancer.Type != aws.Application:
		return "The load balancer asks for " + hc.Path + ", and the pods are known to answer only " + c.probe.Path +
			". It gives no reason, but the controller has opened the security groups.", c.followProbe()
	}
	return "", nil
}

// isAdmitted reports whether the owner keeps the targets' security groups open to the load balancer.
func (c *failedCheck) isAdmitted() bool {
	b := c.pool.Backend
	survey, isObserved := secgroups.OfBackend(c.Snapshot, b), b.Binding != nil || b.Request.Owner == lbowner.Cloud
	return isObserved && secgroups.WritesRules(b).Is(true) && survey.Gap == nil && len(survey.Refusals) == 0
}

func (c *failedCheck) evidence(targetCount int) fact.EvidenceList {
	pool := c.pool
	hc := c.pool.HealthCheck
	target := c.Targets[0]
	checks := fmt.Sprintf("%s :%d%s", hc.Protocol, c.Checked, hc.Path)
	if hc.Codes != "" {
		checks += ", expecting " + hc.Codes
	}
	probes := "none over the network"
	if c.probe != nil {
		probes = fmt.Sprintf("%s :%d%s", c.probe.Protocol, c.probe.Port, c.probe.Path)
	}
	evidence := fact.EvidenceList{
		fact.Shows("health check of "+pool.Name(), checks, pool.From()),
		fact.Shows("readiness probe of pod "+c.pod.Key(), probes, c.pod.From),
		fact.Shows(fmt.Sprintf("%d of %d targets", len(c.Targets), targetCount), cmp.Or(target.Description, target.Reason),
			pool.Health.From()),
	}
	if declared := targets.Declares(c.pod); !c.ByKubeProxy && !slices.Contains(declared, c.PodPort) {
		evidence.Show("ports of pod "+c.pod.Key(), cmp.Or(strings.Trim(fmt.Sprint(declared), "[]"), "none declared"), c.pod.From)
	}
	return append(evidence, c.replacedSettings()...)
}

func setsHealthCheck(t kube.TargetSettings) bool { return t.HealthCheck != nil }

// replacedSettings shows where a route's health check comes from, and a path that it hides: it replaces another as a whole.
func (c *failedCheck) replacedSettings() (evidence fact.EvidenceList) {
	if c.pool.Backend.Route == nil {
		return nil
	}
	for _, layer := range c.pool.Backend.Settings.Layers {
		if !setsHealthCheck(layer.TargetSettings) {
			continue
		}
		value := "path " + cmp.Or(layer.HealthCheck.Path, "not set")
		if len(evidence) > 0 {
			value += " (not used: the one above replaces it as a whole)"
		}
		evidence.Show("healthCheckConfig of "+layer.Config.Subject().String(), value, layer.Config.From)
	}
	return evidence
}

// configure returns the step that gives a route's target group the probe's check on a port. It repeats the success codes,
// since the new check may replace the one that has them.
func (c *failedCheck) configure(port int32) check.Remedy {
	b := c.pool.Backend
	settings := balancers.Fields{"healthCheckProtocol": c.probe.Protocol, "healthCheckPath": c.probe.Path}
	if port != c.Checked || c.pool.HealthCheck.Port != 0 {
		settings["healthCheckPort"] = strconv.Itoa(int(port))
	}
	if old := b.Settings.HealthCheck; old != nil && old.HTTPCodes != "" {
		settings["matcher"] = balancers.Fields{"httpCode": old.HTTPCodes}
	}
	return balancers.ConfigureTargets(c.Snapshot, b, "Check what the readiness probe checks:", setsHealthCheck,
		balancers.Fields{"healthCheckConfig": settings})
}

// followProbe returns the remedy that makes the health check ask what the readiness probe asks.
func (c *failedCheck) followProbe() check.Remedy {
	pool, probe := c.pool, c.probe
	b, service := pool.Backend, c.service
	if probe == nil || !strings.HasPrefix(probe.Protocol, "HTTP") {
		return check.Do(
			"Set the health check's port, protocol and path to something that the pods answer, or add the code that they give to its success codes.",
		)
	}
	// With instance targets the probe's port is reached through the node port that leads to it.
	port := probe.Port
	if pool.Type == inet.InstanceTargets {
		i := slices.IndexFunc(service.Ports, func(sp kube.ServicePort) bool {
			return targets.PodPort(sp.Target, c.pod) == probe.Port
		})
		if i < 0 {
			return check.Do(
				fmt.Sprintf(
					"Add the probe's port %d to the Service, and point the health check at its node port, with the path %s.",
					probe.Port,
					probe.Path,
				),
			)
		}
		port = service.Ports[i].NodePort
	}
	type setting struct{ name, now, wanted string }
	changes := slices.DeleteFunc([]setting{
		{"port", fmt.Sprint(c.Checked), fmt.Sprint(port)},
		{"protocol", pool.HealthCheck.Protocol, probe.Protocol},
		{"path", pool.HealthCheck.Path, probe.Path},
	}, func(s setting) bool { return s.now == s.wanted })
	if len(changes) == 0 {
		return check.Do(
			"The kubelet accepts 200 to 399 and can send headers, unlike this check. Add the code that the pods give to its success codes, or check a path that answers 200 to any host name.",
		)
	}

	if b.Route != nil {
		return c.configure(port)
	}
	if b.Ingress == nil && b.Request.Service != service && b.Request.Gap == nil && pool.Group != nil {
		command := []string{"elbv2", "modify-target-group", "--target-group-arn", pool.Group.ID}
		for _, change := range changes {
			command = append(command, "--health-check-"+change.name, change.wanted)
		}
		return check.Do("Check what the readiness probe checks, also in any code that defines the target group:",
			c.AWS(command...))
	}
	var kind snapshot.Kind = kube.Services
	prefix, object := lbannotation.ServicePrefix+"healthcheck-", &service.Meta
	if pool.Balancer.Type == aws.Application {
		prefix = lbannotation.IngressPrefix + "healthcheck-" // on the Service it overrides the Ingress's, and leaves other backends alone
	}
	if b.Ingress != nil && len(b.Ingress.Backends) == 1 &&
		!slices.ContainsFunc(changes, func(s setting) bool { return service.Annotations[prefix+s.name] != "" }) {
		kind, object = kube.Ingresses, &b.Ingress.Meta
	}
	var steps check.Remedy
	for _, change := range changes {
		steps.Add(
			annotate(c.Snapshot, "Check what the readiness probe checks:", kind, []*kube.Meta{object}, prefix+change.name,
				change.wanted),
		)
	}
	return steps
}
