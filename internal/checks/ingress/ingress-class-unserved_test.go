package ingress

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func wiki(field, annotation string, nginxFlags ...string) func() *Cluster {
	return With(OnEKS("v2.13.4"), func(c *Cluster) {
		c.AddNginx("v1.13.3", nginxFlags...)
		in := c.AddHostIngress("wiki", "/", "ssl-redirect", "true")
		c.AddService("wiki").Spec.Type = "NodePort"
		if field != "" {
			in.Spec.IngressClassName = &field
		}
		if annotation != "" {
			in.Annotations["kubernetes.io/ingress.class"] = annotation
		}
	})
}

func init() { scenarios[classUnserved] = classScenarios }

var classScenarios = []scenario{
	{
		Name:  "no class",
		Build: wiki("", ""),
		Want:  check.Failed,
		Says:  []string{"--watch-ingress-without-class", "patch ingress wiki"},
	},
	{Name: "a misspelt class", Build: wiki("pubilc-nginx", ""), Want: check.Failed, Says: []string{"IngressClass pubilc-nginx"}},
	{
		Name:  "the annotation names the IngressClass",
		Build: wiki("", "public-nginx"),
		Want:  check.Failed,
		Says:  []string{"--ingress-class"},
	},
	{Name: "another namespace is watched", Build: wiki("public-nginx", "", "--watch-namespace=other"), Want: check.Failed},
	{Name: "a served class", Build: wiki("public-nginx", ""), Want: check.Passed},
	{
		Name:  "a class by name",
		Build: wiki("public-nginx", "", "--controller-class=x", "--ingress-class=public-nginx", "--ingress-class-by-name"),
		Want:  check.Passed,
	},
	{Name: "the annotation equals the flag", Build: wiki("", "nginx"), Want: check.Passed},
	{Name: "the annotation is the AWS controller's", Build: wiki("", "alb"), Want: check.Passed},
	{Name: "classless ones are watched", Build: wiki("", "", "--watch-ingress-without-class"), Want: check.Passed},
	{
		Name:  "another vendor runs",
		Build: With(wiki("", ""), func(c *Cluster) { c.AddController("edge", "traefik:v3") }),
		Want:  check.Undecided,
		Says:  []string{"traefik"},
	},
	{Name: "no workloads", Build: With(wiki("", ""), Without("k8s/pods.json", "k8s/deployments.json")), Want: check.Undecided},
}
