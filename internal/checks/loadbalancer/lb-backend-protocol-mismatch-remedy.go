package loadbalancer

import (
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/proxies"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// takeHeader returns the step that makes the proxy read the header.
func (p *pairing) takeHeader(now proxies.Header) check.Remedy {
	lead, workload := "Have "+p.proxy.Name()+" take the header", p.proxy.Pod.Lasting().String()
	switch p.proxy.Proxy {
	case kube.Traefik:
		return check.Do(lead + ": give " + workload + " the argument --entryPoints." + now.Setting +
			".proxyProtocol.trustedIPs, with the ranges that its connections come from.")
	case kube.HAProxy:
		return check.Do(
			lead + ": in its ConfigMap, set " + kube.HAProxyHeaderKey + " to the ranges that its connections come from.",
		)
	case kube.EnvoyGateway:
		return check.Do(lead + ": set enableProxyProtocol: true in the ClientTrafficPolicy whose targetRefs name Gateway " +
			now.Setting + ", or make one.")
	case kube.IstioGateway:
		return check.Do(lead + ": give the pods of " + workload +
			` the annotation proxy.istio.io/config: '{"gatewayTopology": {"proxyProtocol": {}}}'.`)
	}
	return p.switchNginx(lead, true)
}

func (p *pairing) switchNginx(lead string, isOn bool) check.Remedy {
	value := strconv.FormatBool(isOn)
	setting := kube.NginxHeaderKey + `: "` + value + `"`
	m, exists := kube.ConfigMaps.Find(p.Snapshot, p.proxy.ConfigMap)
	switch {
	case !exists:
		return check.Do(lead + ": make a ConfigMap with " + setting + ", and name it in --configmap.")
	case m.Proposed:
		return check.Do(lead + ": in " + m.From.String() + ", under data, set " + setting + ".")
	}
	patch := shell.JSON(map[string]any{"data": map[string]string{kube.NginxHeaderKey: value}})
	return check.Do(lead+", also under controller.config in its chart's values:",
		p.Kubectl(m.Namespace, "patch", "configmap", m.Name, "--type", "merge", "-p", patch))
}

// sendHeader returns the steps for a proxy that requires a header which it does not get.
func (p *pairing) sendHeader(sends targets.Attribute, takes proxies.Header) (remedy check.Remedy) {
	lead := "An ALB cannot send the header, so stop requiring it"
	if !sends.IsForced {
		remedy, lead = setAttribute(p.Snapshot, p.b, aws.ProxyProtocol, sends, "Send the header"), "Or stop requiring it"
	}
	if p.proxy.Proxy == kube.IngressNginx {
		return remedy.Then(p.switchNginx(lead, false))
	}
	return remedy.Do(lead + ", by changing the " + takes.Evidence.Fact + ".")
}

// checkOverTCP returns the step that takes the health check off a port which refuses the header.
func (p *pairing) checkOverTCP() check.Remedy {
	const lead = "Check the traffic port over TCP"
	group, exists := targets.GroupOf(p.Snapshot, p.b).Get()
	var remedy check.Remedy
	switch service := p.proxy.Service; {
	case p.b.Route != nil:
		remedy = check.Do(lead + ": in the TargetGroupConfiguration of " + p.b.ServiceKey +
			", set healthCheckConfig to {healthCheckProtocol: TCP, healthCheckPort: traffic-port}.")
	case p.b.Request.Service != service && exists:
		remedy = check.Do(lead+", also in any code that defines the target group:", p.AWS("elbv2", "modify-target-group",
			"--target-group-arn", group, "--health-check-protocol", "TCP", "--health-check-port", "traffic-port"))
	default:
		remedy = annotateByHand(p.Snapshot, lead, service, lbannotation.ServicePrefix+"healthcheck-protocol", "tcp").
			Then(annotateByHand(p.Snapshot, lead, service, lbannotation.ServicePrefix+"healthcheck-port", "traffic-port"))
	}
	if p.b.TargetType.Is(inet.InstanceTargets) && p.proxy.Service.LocalTraffic {
		return remedy.Do("Or set externalTrafficPolicy to Cluster, since the header brings the clients' addresses anyway.")
	}
	return remedy
}

// agreeOnTLS returns the steps that change either the port or what is sent to it.
func (p *pairing) agreeOnTLS(sendsTLS bool) check.Remedy {
	wanted, sent, other := kube.ClearPort, "clear text", "TLS"
	if sendsTLS {
		wanted, sent, other = kube.TLSPort, other, sent
	}
	where := "one on which " + p.proxy.Name() + " takes " + sent
	if port, ok := xslices.Find(p.proxy.Ports, func(port kube.ProxyPort) bool { return port.Use == wanted }); ok {
		where = "the pods' port " + strconv.Itoa(int(port.Number)) + ", which takes " + sent
	}
	remedy := check.Do("Point the targetPort of port " + p.b.Port.String() + " of " + p.b.ServiceKey + " at " + where + ".")

	r, lead := p.b.Request, "Or have the load balancer send "+other
	protocol := map[bool]string{true: "TCP", false: "TLS"}[sendsTLS]
	if r.Type == aws.Application {
		protocol = map[bool]string{true: "HTTP", false: "HTTPS"}[sendsTLS]
	}
	switch {
	case p.b.Route != nil:
		return remedy.Do(lead + ": set protocol: " + protocol + " in the TargetGroupConfiguration of " + p.b.ServiceKey + ".")
	case p.b.Ingress != nil:
		return remedy.Do(lead + ": set the annotation " + lbannotation.IngressPrefix + "backend-protocol: " + protocol + ".")
	case r.Owner == lbowner.Outside || r.Service != p.proxy.Service:
		return remedy.Do(lead + ", from a new target group with the protocol " + protocol + ".")
	}
	value := strings.ToLower(strings.Replace(protocol, "TLS", "ssl", 1))
	return remedy.Then(annotateByHand(p.Snapshot, lead+" on all ports that end TLS", r.Service,
		lbannotation.ServicePrefix+"backend-protocol", value))
}
