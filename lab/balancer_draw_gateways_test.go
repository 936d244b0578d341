package lab

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A listenerKind is a listener with the kinds of route that suit it.
type listenerKind struct {
	protocol string
	port     int
	routes   []string
}

var listenerKinds = map[string][]listenerKind{
	"alb": {{"HTTP", 80, []string{"HTTPRoute"}}, {"HTTPS", 443, []string{"HTTPRoute", "HTTPRoute", "GRPCRoute"}}},
	"nlb": {{"TCP", 80, []string{"TCPRoute"}}, {"TLS", 443, []string{"TLSRoute", "TCPRoute"}}, {"UDP", 53, []string{"UDPRoute"}}},
}

func (l listenerKind) isSecure() bool { return l.port == 443 }

// gateway draws a Gateway with a class of its own, their configurations, and a route for each listener.
func (d *drawing) gateway(name string) string {
	sort := pick(d.Rand, "alb", "alb", "nlb")
	kinds := xslices.Distinct([]int{d.IntN(len(listenerKinds[sort])), d.IntN(len(listenerKinds[sort]))})
	listeners := xslices.Map(kinds, func(i int) listenerKind { return listenerKinds[sort][i] })

	class := object{"controllerName": "gateway.k8s.aws/" + sort}
	if d.IntN(2) == 0 {
		class["parametersRef"] = d.balancerConfiguration(otherNamespace, name+"-class", listeners)
		class["parametersRef"].(object)["namespace"] = otherNamespace
	}
	d.add("GatewayClass", name, nil, class)

	spec, annotations := object{"gatewayClassName": name}, object{}
	if d.IntN(4) > 0 {
		spec["infrastructure"] = object{"parametersRef": d.balancerConfiguration(namespace, name, listeners)}
	}
	// Only AWS refuses a certificate, or the port 0 that a network load balancer's health check can get.
	isDeployed := sort == "nlb" || slices.ContainsFunc(listeners, listenerKind.isSecure) || d.IntN(4) == 0
	spec["listeners"] = xslices.Map(listeners, func(l listenerKind) object {
		d.route(name, l)
		return d.listener(l)
	})
	if !isDeployed {
		annotations["gateway.k8s.aws/dry-run"] = "true"
	}
	d.add("Gateway", name, annotations, spec)
	return namespace + "/" + name
}

func (d *drawing) listener(l listenerKind) object {
	listener := object{"name": strings.ToLower(l.protocol), "protocol": l.protocol, "port": l.port}
	d.maybe(0.6, listener, "allowedRoutes", parsed(`{namespaces: %s}`, pick(d.Rand, "{from: All}",
		"{from: Selector, selector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: Exists}]}}")))
	if l.protocol != "TCP" && l.protocol != "UDP" {
		d.maybe(0.5, listener, "hostname", usually(d, either("*.example.com www.example.com", "*.example.net")))
	}
	if l.isSecure() { // the Gateway API demands a reference or an option, and the controller reads neither
		listener["tls"] = parsed(`{mode: Terminate, options: {example.com/unused: "true"}}`)
	}
	return listener
}

// balancerConfiguration draws a LoadBalancerConfiguration, and returns a reference to it.
func (d *drawing) balancerConfiguration(in, name string, listeners []listenerKind) object {
	spec := object{}
	d.maybe(0.5, spec, "mergingMode", pick(d.Rand, "prefer-gateway", "prefer-gateway", "prefer-gateway-class"))
	d.maybe(0.6, spec, "scheme", pick(d.Rand, schemes[0]...))
	d.maybe(0.35, spec, "loadBalancerSubnets",
		xslices.Map(strings.Split(usually(d, d.subnets), ","), func(id string) object { return object{"identifier": id} }))
	d.maybe(0.25, spec, "loadBalancerSubnetsSelector", d.subnetTags())
	d.maybe(0.2, spec, "securityGroups", strings.Split(usually(d, d.groups), ","))
	d.maybe(0.3, spec, "manageBackendSecurityGroupRules", true)
	for _, l := range xslices.Filter(listeners, listenerKind.isSecure) {
		arns := strings.Split(usually(d, d.certificates), ",")
		d.maybe(0.5, spec, "listenerConfigurations", []object{
			{"protocolPort": fmt.Sprint(l.protocol, ":", l.port), "defaultCertificate": arns[0], "certificates": arns[1:]},
		})
	}
	if d.IntN(3) == 0 {
		spec["defaultTargetGroupConfiguration"] = object{"name": name}
		d.add("TargetGroupConfiguration", in+"/"+name, nil, object{"defaultConfiguration": d.targetSettings()})
	}
	d.add("LoadBalancerConfiguration", in+"/"+name, nil, spec)
	return object{"group": "gateway.k8s.aws", "kind": "LoadBalancerConfiguration", "name": name}
}

func (d *drawing) targetSettings() object {
	settings, health := object{}, object{}
	d.maybe(0.5, settings, "targetType", pick(d.Rand, "ip", "ip", "instance"))
	d.maybe(0.1, settings, "protocolVersion", pick(d.Rand, "HTTP2", "GRPC"))
	d.maybe(0.4, health, "healthCheckProtocol", pick(d.Rand, "HTTP", "HTTPS"))
	d.maybe(0.4, health, "healthCheckPort", usually(d, healthPorts))
	d.maybe(0.5, health, "healthCheckPath", pick(d.Rand, "/ready", "/healthz", "/up"))
	d.maybe(0.3, health, "matcher", object{"httpCode": pick(d.Rand, "200", "200-299"), "grpcCode": "0"})
	d.maybe(0.6, settings, "healthCheckConfig", health)
	return settings
}

// route draws one for a listener, to which it may fail to attach, and its backend, which it may fail to reach.
func (d *drawing) route(gateway string, l listenerKind) {
	name, kind := gateway+"-"+strings.ToLower(l.protocol), pick(d.Rand, l.routes...)
	namespaces := either(namespace, otherNamespace)
	in, backendIn := usually(d, namespaces), usually(d, namespaces)
	parent := object{"name": gateway, "namespace": namespace}
	if d.IntN(2) == 0 {
		parent["sectionName"] = usually(d, either(strings.ToLower(l.protocol), "web"))
	} else {
		parent["port"] = l.port
	}
	spec := parsed(`{rules: [{backendRefs: [{namespace: %s, name: %s, port: %s}]}]}`,
		backendIn, name, usually(d, either("80 9000", "8080")))
	spec["parentRefs"] = []object{parent}
	if kind == "TLSRoute" || (kind != "TCPRoute" && kind != "UDPRoute" && d.IntN(4) > 0) {
		spec["hostnames"] = []string{usually(d, either("www.example.com", append(hosts[1], "shop.example.org")...))}
	}
	if in != backendIn && d.IntN(3) > 0 {
		d.add("ReferenceGrant", backendIn+"/"+name, nil, parsed(
			`{from: [{group: gateway.networking.k8s.io, kind: %s, namespace: %s}], to: [{group: "", kind: Service, name: %s}]}`,
			kind, in, name))
	}
	d.add("Service", backendIn+"/"+name, nil, d.backendSpec(usually(d, either("NodePort", "ClusterIP"))))
	if d.IntN(3) > 0 {
		configuration := object{"targetReference": object{"name": name}, "defaultConfiguration": d.targetSettings()}
		identifiers := []object{
			{"kind": kind}, {"kind": kind, "namespace": in}, {"kind": kind, "namespace": in, "name": name},
			{"kind": kind, "namespace": in, "name": "another"},
		}
		d.maybe(0.5, configuration, "routeConfigurations", xslices.Map(d.Perm(len(identifiers))[:2], func(i int) object {
			return object{"routeIdentifier": identifiers[i], "targetGroupProps": d.targetSettings()}
		}))
		d.add("TargetGroupConfiguration", backendIn+"/"+name, nil, configuration)
	}
	d.add(kind, in+"/"+name, nil, spec)
}
