package loadbalancer

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func classicWith(scheme string, annotations ...string) func(*Cluster) {
	return func(c *Cluster) {
		c.AddClassic(c.AddService("web", annotations...), scheme, map[string][]string{public: Public, internal: Private}[scheme]...)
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

var annotationIgnoredScenarios = []scenario{
	{
		name:  "the block is indented under labels",
		build: with(kops("v1.32.1"), func(c *Cluster) { c.Extra["manifests/web.yaml"] = indentedManifest }),
		want:  check.Failed,
		says:  []string{isError, "will be open to the internet", "manifests/web.yaml:1"},
	},
	{
		name: "written as a label",
		build: with(kops("v1.32.1"), classicWith(public), func(c *Cluster) {
			c.Services[2].Labels = map[string]string{LB + "internal": "true"}
		}),
		want: check.Failed,
		says: []string{isError, "written as a label"},
		// The annotation alone would move the public load balancer into private subnets.
		saysNot: []string{"kubectl"},
	},
	{name: "the other controller's scheme", build: with(kops("v1.32.1"), classicWith(public, "scheme", internal)), want: check.Failed, says: []string{isError, LB + "internal=true"}},
	{name: "False is not false", build: with(kops("v1.32.1"), classicWith(internal, "internal", "False")), want: check.Failed, says: []string{isWarning, "compares exactly"}},
	{name: "made internal too late", build: with(kops("v1.32.1"), classicWith(public, "internal", "true")), want: check.Failed, says: []string{isError, "only when it makes"}},
	{name: "NLB is not nlb", build: with(kops("v1.32.1"), classicWith(public, "type", "NLB")), want: check.Failed, says: []string{"classic", LB + "type=nlb"}},
	{name: "IP targets of the cloud controller", build: with(kops("v1.32.1"), proposedService("type", "nlb", "nlb-target-type", "ip")), want: check.Failed, says: []string{"Nothing makes"}},
	{name: "subnets before 1.21", build: with(kops("v1.20.4"), proposedService("subnets", "public-a")), want: check.Failed, says: []string{"does not read"}},
	{
		name:  "misspelt",
		build: with(eks("v2.13.4"), proposedService("type", "external", "nlb-target-type", "ip", "schema", public)),
		want:  check.Failed,
		says:  []string{isWarning, "It looks like " + LB + "scheme", "under metadata.annotations"},
	},
	{name: "another prefix", build: with(eks("v2.13.4"), nlbWith("service.kubernetes.io/aws-load-balancer-ssl-cert", "arn")), want: check.Failed, says: []string{"annotate --overwrite"}},
	{name: "a Service's annotation on an Ingress", build: with(eks("v2.13.4"), albIn(public, Public...), func(c *Cluster) {
		c.Ingresses[0].Annotations = map[string]string{ALB + "target-type": "ip", LB + "internal": "true", ALB + "scheme": public}
	}), want: check.Failed, says: []string{isError}},
	{name: "a range where a boolean is wanted", build: with(eks("v2.13.4"), proposedService("type", "nlb-ip", "internal", "0.0.0.0/0")), want: check.Failed, says: []string{"only true and false"}},
	{name: "a scheme that does not exist", build: with(eks("v2.13.4"), proposedALB("public")), want: check.Failed, says: []string{`scheme: \"internet-facing\"`}},
	{name: "a target type that does not exist", build: with(eks("v2.13.4"), proposedALB(public, "target-type", "IP")), want: check.Failed, says: []string{"only instance and ip"}},
	{name: "a subnet that does not exist", build: with(eks("v2.13.4"), pendingNLB(public, "subnets", "subnet-0gone")), want: check.Failed, says: []string{"no subnet subnet-0gone"}},
	{name: "two subnets of one zone", build: with(eks("v2.13.4"), pendingNLB(internal, "subnets", "public-a,private-a")), want: check.Failed, says: []string{"same Availability Zone"}},
	{name: "listen-ports that do not parse", build: with(eks("v2.13.4"), proposedALB(public, "listen-ports", "[{HTTP:80}]")), want: check.Failed},
	{name: "the scheme overrules internal", build: with(eks("v2.13.4"), nlbWith(LB+"internal", "true")), want: check.Failed, says: []string{isError, "comes first"}},
	{name: "source ranges with AWS's prefix", build: with(eks("v2.13.4"), nlbWith(LB+"source-ranges", "10.0.0.0/8")), want: check.Failed, says: []string{"io/load-balancer-source-ranges=10.0.0.0/8"}},
	{name: "an address where a range is wanted", build: with(eks("v2.13.4"), nlbWith("service.beta.kubernetes.io/load-balancer-source-ranges", "10.0.0.1")), want: check.Failed},
	{name: "underscores", build: with(kops("v1.32.1"), classicWith(public), func(c *Cluster) {
		c.Services[2].Annotations["service.beta.kubernetes.io/load_balancer_internal"] = "true"
	}), want: check.Failed, says: []string{isError}},
	{name: "one Elastic IP for three subnets", build: with(eks("v2.13.4"), pendingNLB(public, "eip-allocations", "eipalloc-01")), want: check.Failed, says: []string{"3 subnets"}},
	{name: "a unit after a number", build: with(eks("v2.13.4"), nlbWith(LB+"healthcheck-interval", "10s")), want: check.Failed},
	{name: "an idle timeout on a network load balancer", build: with(eks("v2.13.4"), nlbWith(LB+"connection-idle-timeout", "3600")), want: check.Failed},
	{name: "security groups before 2.6", build: with(eks("v2.5.4"), nlbWith(LB+"security-groups", "sg-01")), want: check.Failed},

	{name: "the outcome agrees", build: with(kops("v1.32.1"), classicWith(internal, "internal", "true", "scheme", internal)), want: check.Passed},
	{name: "a range means true to the cloud controller", build: with(kops("v1.32.1"), classicWith(internal, "internal", "0.0.0.0/0")), want: check.Passed},
	{name: "internal since before the annotation went", build: with(kops("v1.32.1"), classicWith(internal, "scheme", internal)), want: check.Passed},
	{name: "a chart's setting for another type", build: with(eks("v2.13.4"), nlbWith(LB+"connection-idle-timeout", "60")), want: check.Passed},
	{name: "another cloud's annotation", build: with(eks("v2.13.4"), nlbWith("service.beta.kubernetes.io/oci-load-balancer-internal", "true")), want: check.Passed},
	{name: "a key of a later release", build: with(eks("v3.9.0"), nlbWith(LB+"something-new", "true")), want: check.Passed},
	{name: "a misspelt default", build: with(eks("v2.13.4"), proposedALB(public, "backend-protocl", "HTTP")), want: check.Passed},
	{name: "the target group has it anyway", build: with(eks("v2.13.4"), albIn(public, Public...), func(c *Cluster) { c.Ingresses[0].Annotations[ALB+"healthchek-path"] = "/healthz" }), want: check.Passed},
	{
		name: "an attribute grants it",
		build: with(eks("v2.13.4"), nlbWith(LB+"attributes", "load_balancing.cross_zone.enabled=true"), func(c *Cluster) {
			c.Services[2].Labels = map[string]string{LB + "cross-zone-load-balancing-enabled": "true"}
		}),
		want: check.Passed,
	},
	{name: "an unread default", build: with(kops("v1.32.1"), classicWith(public, "ip-address-type", "ipv4")), want: check.Passed},
	{name: "IngressClassParams overrules the scheme", build: with(eks("v2.13.4"), proposedALB(public), classParams(Object{"scheme": internal})), want: check.Passed},
	{
		name: "the network load balancer's scheme was not read",
		build: with(kops("v1.32.1"), func(c *Cluster) {
			c.AddCloudNLB(c.AddService("web", "type", "nlb", "scheme", internal), internal, Private...)
		}, without("aws/elbv2.json")),
		want: check.Undecided,
	},
}
