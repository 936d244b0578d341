package lab

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A drawing draws what is asked of one controller in one account. Most values are sound, so that an object seldom has two
// faults, of which one would hide the other.
type drawing struct {
	*rand.Rand
	objects []object
	// What objects can name, with the sound choices first.
	subnets, groups, certificates [2][]string
}

// usually draws a sound value fourteen times in fifteen.
func usually[T any](d *drawing, choices [2][]T) T {
	if d.IntN(15) > 0 || choices[1] == nil {
		return pick(d.Rand, choices[0]...)
	}
	return pick(d.Rand, choices[1]...)
}

func either(sound string, faulty ...string) [2][]string {
	return [2][]string{strings.Fields(sound), faulty}
}

// maybe sets a field with the odds.
func (d *drawing) maybe(odds float64, in object, key string, value any) {
	if d.Float64() < odds {
		in[key] = value
	}
}

func (d *drawing) add(kind, name string, annotations, spec object) {
	d.objects = append(d.objects, manifest(kind, name, annotations, spec))
}

// drawValues returns the chart's values.
func drawValues(random *rand.Rand) (values []string) {
	for _, value := range []string{
		"defaultTargetType=ip", "defaultLoadBalancerScheme=internet-facing", "defaultTags.team=shop",
		"controllerConfig.featureGates.SubnetsClusterTagCheck=false", "controllerConfig.featureGates.ALBSingleSubnet=true",
		"controllerConfig.featureGates.SubnetDiscoveryByReachability=false",
		"controllerConfig.featureGates.NLBHealthCheckAdvancedConfig=false",
	} {
		if random.IntN(3) == 0 {
			values = append(values, value)
		}
	}
	return values
}

// newDrawing tags the account's subnets by chance, and adds the groups and certificates that objects can name.
func newDrawing(c *cluster, random *rand.Rand) *drawing {
	c.addSubnet("spare-a", "a")
	c.addSubnetOfSize("full-b", "b", 28)
	for range 5 {
		must(
			c.ec2.CreateNetworkInterface(c.t.Context(), &ec2.CreateNetworkInterfaceInput{SubnetId: new(c.subnets["full-b"])}),
		)(
			c.t,
		)
	}
	tagger := newTagger(random)
	tagger.others /= 2 // or most layouts would have no subnet left
	for name, id := range xslices.InKeyOrder(c.subnets) {
		tags := tagger.tags(clusterName)
		tags["tier"], _, _ = strings.Cut(name, "-")
		c.tag(tags, id)
	}
	front, named := c.addPlainGroup("front"), c.addPlainGroup("terraform-1")
	c.tag(map[string]string{"Name": "edge"}, named)
	wildcard, shop := c.addCertificate(region, "*.example.com"), c.addCertificate(region, "shop.example.org")
	ids := func(names ...string) string {
		return strings.Join(xslices.Map(names, func(name string) string { return c.subnets[name] }), ",")
	}
	return &drawing{
		Rand: random,
		subnets: [2][]string{
			{
				ids("public-a", "public-b"),
				ids("private-a", "full-b", "private-c"),
				"public-a,public-c",
				"spare-a," + ids("private-b"),
			},
			{ids("public-c"), ids("private-a", "spare-a"), "public-a,public-z", ids("public-a") + ",subnet-0123456789abcdef0"},
		},
		groups: [2][]string{{front, "edge", front + ",edge"}, {"front", "sg-0123456789abcdef0", "edge,gone"}},
		certificates: [2][]string{{wildcard, shop, shop + "," + wildcard}, {
			c.addCertificate("eu-west-1", "*.example.com"), c.addCertificate(region, "*.example.net", "lab/pending"),
			wildcard + "," + shop[:len(shop)-12] + "000000000000",
		}},
	}
}

var (
	schemes = either("internal internet-facing", "public", "Internal")
	hosts   = either("www.example.com shop.example.org", "a.b.example.com", "example.com", "www.example.net")
	// The ports are named as in backendSpec.
	healthPorts = either("traffic-port 8081 admin", "metrics")
)

// backendSpec returns that of a Service with one or two ports, for the pods of the app "web".
func (d *drawing) backendSpec(types ...string) object {
	spec := parsed(`{type: %s, selector: {app: web}, ports: [
		{name: http, port: 80, targetPort: %s}, {name: admin, port: 9000, targetPort: %s}]}`,
		pick(d.Rand, types...), pick(d.Rand, "8080", "http"), usually(d, either("9090", "admin")))
	if spec["type"] != "ClusterIP" {
		d.maybe(0.3, spec, "externalTrafficPolicy", "Local")
	}
	if spec["type"] == "LoadBalancer" {
		d.maybe(0.1, spec, "allocateLoadBalancerNodePorts", false)
	}
	return spec
}

func underPrefix(prefix string, annotations object) object {
	all := object{}
	for name, value := range annotations {
		all[prefix+name] = value
	}
	return all
}

// service draws a Service that the controller takes, and returns the key of its stack, as its like do.
func (d *drawing) service(name string) string {
	spec, a := d.backendSpec("LoadBalancer", "LoadBalancer", "LoadBalancer", "LoadBalancer", "NodePort", "ClusterIP"), object{}
	switch {
	case spec["type"] == "LoadBalancer" && d.IntN(3) > 0: // the webhook gives it the class
		d.maybe(0.5, a, "nlb-target-type", pick(d.Rand, "ip", "instance"))
	case d.IntN(3) == 0:
		a["type"] = "nlb-ip"
	default:
		a["type"], a["nlb-target-type"] = "external", pick(d.Rand, "ip", "instance")
	}
	d.maybe(0.5, a, "scheme", usually(d, schemes))
	d.maybe(0.2, a, "internal", usually(d, either("true false False", "0.0.0.0/0")))
	d.maybe(0.4, a, "subnets", usually(d, d.subnets))
	d.maybe(0.25, a, "security-groups", usually(d, d.groups))
	d.maybe(0.25, a, "ssl-cert", usually(d, d.certificates))
	d.maybe(0.3, a, "ssl-ports", pick(d.Rand, "80", "admin"))
	d.maybe(0.4, a, "healthcheck-protocol", usually(d, either("TCP HTTP http HTTPS", "GRPC")))
	d.maybe(0.3, a, "healthcheck-port", usually(d, healthPorts))
	d.maybe(0.4, a, "healthcheck-path", "/ready")
	d.maybe(0.3, a, "healthcheck-success-codes", "200,404")
	d.maybe(0.1, a, "proxy-protocol", "*")
	d.maybe(0.1, a, "additional-resource-tags", "cost=7")
	d.maybe(0.1, a, "attributes", "load_balancing.cross_zone.enabled=true")
	d.add("Service", name, underPrefix(lbannotation.ServicePrefix, a), spec)
	return namespace + "/" + name
}

// targetAnnotations draws those that an Ingress and its Service can both have.
func (d *drawing) targetAnnotations(odds float64) object {
	a := object{}
	d.maybe(2*odds, a, "target-type", usually(d, either("ip ip instance", "IP")))
	d.maybe(odds, a, "backend-protocol", usually(d, either("HTTP HTTPS", "https")))
	d.maybe(odds/2, a, "backend-protocol-version", pick(d.Rand, "HTTP2", "GRPC"))
	d.maybe(odds, a, "healthcheck-protocol", usually(d, either("HTTP HTTPS", "TCP")))
	d.maybe(odds, a, "healthcheck-port", usually(d, healthPorts))
	d.maybe(odds, a, "healthcheck-path", pick(d.Rand, "/ready", "/healthz"))
	d.maybe(odds, a, "success-codes", pick(d.Rand, "0-99", "200-299"))
	return a
}

// ingressClass returns the chart's class, or draws one with parameters.
func (d *drawing) ingressClass(name string) string {
	if d.IntN(2) == 0 {
		return "alb"
	}
	spec := object{}
	d.maybe(0.4, spec, "scheme", pick(d.Rand, schemes[0]...))
	d.maybe(0.3, spec, "targetType", pick(d.Rand, "ip", "ip", "instance"))
	d.maybe(0.2, spec, "certificateArn", strings.Split(usually(d, d.certificates), ","))
	d.maybe(0.3, spec, "subnets", object{"tags": d.subnetTags()})
	if ids := usually(d, d.subnets); strings.Count(ids, "subnet-") == strings.Count(ids, ",")+1 {
		d.maybe(0.4, spec, "subnets", object{"ids": strings.Split(ids, ",")})
	}
	d.add("IngressClassParams", name, nil, spec)
	d.add("IngressClass", name, nil, parsed(
		`{controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: %s}}`, name))
	return name
}

func (d *drawing) subnetTags() object {
	return object{"tier": strings.Split(usually(d, either("public private private,spare,full", "spare", "none")), ",")}
}

// ingresses draws an Ingress, or a group of two.
func (d *drawing) ingresses(name string) string {
	class, isGroup := d.ingressClass(name), d.IntN(4) == 0
	member := func(name string, a object) {
		d.maybe(0.4, a, "scheme", usually(d, schemes))
		d.maybe(0.35, a, "subnets", usually(d, d.subnets))
		d.maybe(0.2, a, "security-groups", usually(d, d.groups))
		d.maybe(0.2, a, "certificate-arn", usually(d, d.certificates))
		d.maybe(0.3, a, "listen-ports", pick(d.Rand, `[{"HTTPS":443}]`, `[{"HTTP":80},{"HTTPS":443}]`, `[{"HTTP":8080}]`))
		d.maybe(0.1, a, "tags", "cost=7")
		d.add("Service", name+"-web", underPrefix(lbannotation.IngressPrefix, d.targetAnnotations(0.1)),
			d.backendSpec("NodePort", "NodePort", "NodePort", "ClusterIP"))
		d.add("Ingress", name, underPrefix(lbannotation.IngressPrefix, a), ingressSpec(class, usually(d, hosts),
			name+usually(d, either("-web", "-gone")), usually(d, either("number:80 name:http number:9000", "number:8080"))))
	}
	if !isGroup {
		member(name, d.targetAnnotations(0.25))
		return namespace + "/" + name
	}
	for i := range 2 {
		a := d.targetAnnotations(0.1)
		a["group.name"] = name
		member(fmt.Sprint(name, "-", i), a)
	}
	return name
}

// ingressSpec takes the port as number:80 or name:http.
func ingressSpec(class, host, service, port string) object {
	return parsed(`{ingressClassName: %s, rules: [{host: %s, http: {paths: [
		{path: /, pathType: Prefix, backend: {service: {name: %s, port: {%s}}}}]}}]}`,
		class, host, service, strings.Replace(port, ":", ": ", 1))
}
