package loadbalancer

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func classicWith(scheme string, annotations ...string) func(*Cluster) {
	return func(c *Cluster) {
		c.AddClassic(c.AddService("web", annotations...), scheme,
			map[string][]string{public: Public, internal: Private}[scheme]...)
	}
}

func nlbWith(key, value string) func(*Cluster) {
	return func(c *Cluster) {
		service, _ := c.AddNLB("web", public, "ip", Public...)
		service.Annotations[key] = value
	}
}

const indentedManifest = `apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  labels:
    app: web
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-internal: 0.0.0.0/0
spec:
  type: LoadBalancer
  selector: {app: web}
  ports: [{port: 80}]
`

const isError, isWarning = `"severity":"error"`, `"severity":"warning"`

func init() { scenarios[AnnotationIgnored] = annotationIgnoredScenarios }

var annotationIgnoredScenarios = []scenario{
	{
		Name:  "the block is indented under labels",
		Build: With(OnKops("v1.32.1"), func(c *Cluster) { c.Extra["manifests/web.yaml"] = indentedManifest }),
		Want:  check.Failed,
		Says:  []string{isError, "will be open to the internet", "manifests/web.yaml:1"},
	},
	{
		Name: "written as a label",
		Build: With(OnKops("v1.32.1"), classicWith(public), func(c *Cluster) {
			c.Services[2].Labels = map[string]string{LB + "internal": "true"}
		}),
		Want: check.Failed,
		Says: []string{isError, "written as a label"},
		// The annotation alone would move the public load balancer into private subnets.
		SaysNot: []string{"kubectl"},
	},
	{
		Name:  "the other controller's scheme",
		Build: With(OnKops("v1.32.1"), classicWith(public, "scheme", internal)),
		Want:  check.Failed,
		Says:  []string{isError, LB + "internal=true"},
	},
	{
		Name:  "False is not false",
		Build: With(OnKops("v1.32.1"), classicWith(internal, "internal", "False")),
		Want:  check.Failed,
		Says:  []string{isWarning, "compares exactly"},
	},
	{
		Name:  "made internal too late",
		Build: With(OnKops("v1.32.1"), classicWith(public, "internal", "true")),
		Want:  check.Failed,
		Says:  []string{isError, "only when it makes"},
	},
	{
		Name:  "NLB is not nlb",
		Build: With(OnKops("v1.32.1"), classicWith(public, "type", "NLB")),
		Want:  check.Failed,
		Says:  []string{"classic", LB + "type=nlb"},
	},
	{
		Name:  "IP targets of the cloud controller",
		Build: With(OnKops("v1.32.1"), proposedService("type", "nlb", "nlb-target-type", "ip")),
		Want:  check.Failed,
		Says:  []string{"Nothing makes"},
	},
	{
		Name:  "subnets before 1.21",
		Build: With(OnKops("v1.20.4"), proposedService("subnets", "public-a")),
		Want:  check.Failed,
		Says:  []string{"does not read"},
	},
	{
		Name:  "misspelt",
		Build: With(OnEKS("v2.13.4"), proposedService("type", "external", "nlb-target-type", "ip", "schema", public)),
		Want:  check.Failed,
		Says:  []string{isWarning, "It looks like " + LB + "scheme", "under metadata.annotations"},
	},
	{
		Name:  "another prefix",
		Build: With(OnEKS("v2.13.4"), nlbWith("service.kubernetes.io/aws-load-balancer-ssl-cert", "arn")),
		Want:  check.Failed,
		Says:  []string{"annotate --overwrite"},
	},
	{Name: "a Service's annotation on an Ingress", Build: With(OnEKS("v2.13.4"), albIn(public, Public...), func(c *Cluster) {
		c.Ingresses[0].Annotations = map[string]string{ALB + "target-type": "ip", LB + "internal": "true", ALB + "scheme": public}
	}), Want: check.Failed, Says: []string{isError}},
	{
		Name:  "a range where a boolean is wanted",
		Build: With(OnEKS("v2.13.4"), proposedService("type", "nlb-ip", "internal", "0.0.0.0/0")),
		Want:  check.Failed,
		Says:  []string{"only true and false"},
	},
	{
		Name:  "a scheme that does not exist",
		Build: With(OnEKS("v2.13.4"), proposedALB("public")),
		Want:  check.Failed,
		Says:  []string{`scheme: \"internet-facing\"`},
	},
	{
		Name:  "a target type that does not exist",
		Build: With(OnEKS("v2.13.4"), proposedALB(public, "target-type", "IP")),
		Want:  check.Failed,
		Says:  []string{"only instance and ip"},
	},
	{
		Name:  "a subnet that does not exist",
		Build: With(OnEKS("v2.13.4"), pendingNLB(public, "subnets", "subnet-0gone")),
		Want:  check.Failed,
		Says:  []string{"no subnet subnet-0gone"},
		Also:  []*check.Check{ReferenceUnusable},
	},
	{
		Name:  "two subnets of one zone",
		Build: With(OnEKS("v2.13.4"), pendingNLB(internal, "subnets", "public-a,private-a")),
		Want:  check.Failed,
		Says:  []string{"same Availability Zone"},
	},
	{
		Name:  "a backend protocol in lower case",
		Build: With(OnEKS("v2.13.4"), proposedALB(public, "backend-protocol", "https")),
		Want:  check.Failed,
		Says:  []string{"only HTTP and HTTPS"},
	},
	{
		Name:  "listen-ports that do not parse",
		Build: With(OnEKS("v2.13.4"), proposedALB(public, "listen-ports", "[{HTTP:80}]")),
		Want:  check.Failed,
	},
	{
		Name:  "the scheme overrules internal",
		Build: With(OnEKS("v2.13.4"), nlbWith(LB+"internal", "true")),
		Want:  check.Failed,
		Says:  []string{isError, "comes first"},
	},
	{
		Name:  "source ranges with AWS's prefix",
		Build: With(OnEKS("v2.13.4"), nlbWith(LB+"source-ranges", "10.0.0.0/8")),
		Want:  check.Failed,
		Says:  []string{"io/load-balancer-source-ranges=10.0.0.0/8"},
	},
	{
		Name:  "an address where a range is wanted",
		Build: With(OnEKS("v2.13.4"), nlbWith("service.beta.kubernetes.io/load-balancer-source-ranges", "10.0.0.1")),
		Want:  check.Failed,
	},
	{Name: "underscores", Build: With(OnKops("v1.32.1"), classicWith(public), func(c *Cluster) {
		c.Services[2].Annotations["service.beta.kubernetes.io/load_balancer_internal"] = "true"
	}), Want: check.Failed, Says: []string{isError}},
	{
		Name:  "one Elastic IP for three subnets",
		Build: With(OnEKS("v2.13.4"), pendingNLB(public, "eip-allocations", "eipalloc-01")),
		Want:  check.Failed,
		Says:  []string{"3 subnets"},
	},
	{Name: "a unit after a number", Build: With(OnEKS("v2.13.4"), nlbWith(LB+"healthcheck-interval", "10s")), Want: check.Failed},
	{
		Name:  "an idle timeout on a network load balancer",
		Build: With(OnEKS("v2.13.4"), nlbWith(LB+"connection-idle-timeout", "3600")),
		Want:  check.Failed,
	},
	{
		Name:  "security groups before 2.6",
		Build: With(OnEKS("v2.5.4"), nlbWith(LB+"security-groups", "sg-01")),
		Want:  check.Failed,
	},

	{
		Name:  "the outcome agrees",
		Build: With(OnKops("v1.32.1"), classicWith(internal, "internal", "true", "scheme", internal)),
		Want:  check.Passed,
	},
	{
		Name:  "a range means true to the cloud controller",
		Build: With(OnKops("v1.32.1"), classicWith(internal, "internal", "0.0.0.0/0")),
		Want:  check.Passed,
	},
	{
		Name:  "internal since before the annotation went",
		Build: With(OnKops("v1.32.1"), classicWith(internal, "scheme", internal)),
		Want:  check.Passed,
	},
	{
		Name:  "a chart's setting for another type",
		Build: With(OnEKS("v2.13.4"), nlbWith(LB+"connection-idle-timeout", "60")),
		Want:  check.Passed,
	},
	{
		Name:  "another cloud's annotation",
		Build: With(OnEKS("v2.13.4"), nlbWith("service.beta.kubernetes.io/oci-load-balancer-internal", "true")),
		Want:  check.Passed,
	},
	{
		Name:  "a key of a later release",
		Build: With(OnEKS("v3.9.0"), InstallGatewayAPI, nlbWith(LB+"something-new", "true")),
		Want:  check.Passed,
	},
	{
		Name:  "an Ingress's Service has a target type that is none",
		Build: With(OnEKS("v2.13.4"), proposedALB(public), onBackend("target-type", "IP")),
		Want:  check.Failed, Says: []string{"annotate --overwrite service web " + ALB + "target-type=ip", "ingress/shop/web"},
	},
	{
		Name:  "its Service overrides a protocol that is none",
		Build: With(OnEKS("v2.13.4"), proposedALB(public, "backend-protocol", "http"), onBackend("backend-protocol", "HTTP")),
		Want:  check.Passed,
	},
	{
		Name:  "a misspelt default",
		Build: With(OnEKS("v2.13.4"), proposedALB(public, "backend-protokol", "HTTP")),
		Want:  check.Passed,
	},
	{
		Name: "the target group has it anyway",
		Build: With(OnEKS("v2.13.4"), albIn(public, Public...), func(c *Cluster) {
			c.Ingresses[0].Annotations[ALB+"healthchek-path"] = "/healthz"
		}),
		Want: check.Passed,
	},
	{
		Name: "an attribute grants it",
		Build: With(OnEKS("v2.13.4"), nlbWith(LB+"attributes", "load_balancing.cross_zone.enabled=true"), func(c *Cluster) {
			c.Services[2].Labels = map[string]string{LB + "cross-zone-load-balancing-enabled": "true"}
		}),
		Want: check.Passed,
	},
	{
		Name:  "an unread default",
		Build: With(OnKops("v1.32.1"), classicWith(public, "ip-address-type", "ipv4")),
		Want:  check.Passed,
	},
	{
		Name:  "IngressClassParams overrules the scheme",
		Build: With(OnEKS("v2.13.4"), proposedALB(public), classParams(Object{"scheme": internal})),
		Want:  check.Passed,
	},
	{
		Name: "the network load balancer's scheme was not read",
		Build: With(OnKops("v1.32.1"), func(c *Cluster) {
			c.AddCloudNLB(c.AddService("web", "type", "nlb", "scheme", internal), internal, Private...)
		}, Without("aws/elbv2.json")),
		Want: check.Undecided,
	},
	{
		Name:     "Auto Mode and the older annotations",
		Want:     check.Failed,
		Findings: 2,
		Build: autoModeNLB("cross-zone-load-balancing-enabled", "true", "access-log-enabled", "true",
			"access-log-s3-bucket-name", "logs", "attributes", "deletion_protection.enabled=true"),
		Says: []string{
			"access_logs.s3.bucket=logs,access_logs.s3.enabled=true,deletion_protection.enabled=true,load_balancing.cross_zone",
		},
	},
	{
		Name: "Auto Mode and the PROXY header", Build: autoModeNLB("proxy-protocol", "*"),
		Want: check.Failed, Says: []string{"target-group-attributes", "proxy_protocol_v2.enabled=true"},
	},
	{
		Name:  "Auto Mode stays internal",
		Build: autoModeNLB("internal", "false"),
		Want:  check.Failed,
		Says:  []string{`scheme: \"internet-facing\"`},
	},
	{
		Name: "Auto Mode does it anyway",
		Want: check.Passed,
		Build: autoModeNLB(
			"type",
			"external",
			"internal",
			"true",
			"access-log-enabled",
			"false",
			"access-log-s3-bucket-name",
			"logs",
			"cross-zone-load-balancing-enabled",
			"true",
			"attributes",
			"load_balancing.cross_zone.enabled=true",
		),
	},
	{
		Name: "Auto Mode takes no group from an Ingress", Want: check.Failed, Findings: 2,
		Build: withLBC(AutoModeIngresses(Object{}), inGroup("web"), inGroup("admin", "scheme", internal)),
		Says:  []string{"spec.group.name of IngressClassParams auto"},
	},
	{
		Name: "Auto Mode's class has that group", Want: check.Passed,
		Build: withLBC(AutoModeIngresses(Object{"group": Object{"name": "shop"}}), inGroup("web"), inGroup("admin")),
	},
	{
		Name:     "Auto Mode has no Shield and no listener attributes",
		Want:     check.Failed,
		Findings: 2,
		Build: withLBC(
			AutoModeIngresses(Object{"group": Object{"name": "shop"}}),
			inGroup("web", "shield-advanced-protection", "false"),
			inGroup(
				"admin",
				"shield-advanced-protection",
				"true",
				"listener-attributes.HTTP-80",
				"routing.http.response.server.enabled=false",
			),
		),
	},
}

func autoModeNLB(annotations ...string) func() *Cluster {
	return With(OnEKS(""), autoMode, func(c *Cluster) {
		service := c.AddService("web", annotations...)
		service.Spec.LoadBalancerClass = new(autoModeClass)
		c.Propose(service)
	})
}

// onBackend gives the Service that was added last an annotation of an Ingress.
func onBackend(name, value string) func(*Cluster) {
	return func(c *Cluster) { c.Services[len(c.Services)-1].Annotations = map[string]string{ALB + name: value} }
}
