package testcluster

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// Nginx is the prefix of ingress-nginx's annotations.
const Nginx = "nginx.ingress.kubernetes.io/"

// The host that certificates are for, and the token of its challenge.
const (
	DocsHost      = "docs.example.com"
	challengeName = "k3PqZ7example"
)

// AddController adds a Deployment with one pod, in a namespace of the same name.
func (c *Cluster) AddController(name, image string, args ...string) {
	c.AddDeployment(name, image, args...).Namespace = name
	c.AddPod(name, name+"-0", image, c.Nodes[0]).Spec.Containers[0].Args = args
}

// AddNginx adds ingress-nginx with an empty ConfigMap and the IngressClass public-nginx, which is not the default.
func (c *Cluster) AddNginx(version string, flags ...string) {
	c.AddController("ingress-nginx", "registry.k8s.io/ingress-nginx/controller:"+version,
		append(flags, "--configmap=ingress-nginx/settings")...)
	c.Classes = append(c.Classes, &networkingv1.IngressClass{
		ObjectMeta: c.meta("", "public-nginx"), Spec: networkingv1.IngressClassSpec{Controller: "k8s.io/ingress-nginx"},
	})
	c.SetNginx()
}

// SetNginx replaces the ConfigMap of ingress-nginx with keys and values, given in turn.
func (c *Cluster) SetNginx(settings ...string) {
	c.Extra["k8s/nginx.json"] = list{
		"v1",
		"ConfigMapList",
		[]corev1.ConfigMap{{ObjectMeta: c.meta("ingress-nginx", "settings"), Data: pairs("", settings)}},
	}
}

// AddHostIngress adds an Ingress without a class for one path of DocsHost. Its annotations are those of ingress-nginx.
func (c *Cluster) AddHostIngress(name, path string, annotations ...string) *networkingv1.Ingress {
	backend := networkingv1.IngressBackend{
		Service: &networkingv1.IngressServiceBackend{Name: name, Port: networkingv1.ServiceBackendPort{Number: 80}},
	}
	ingress := &networkingv1.Ingress{
		ObjectMeta: c.meta(Namespace, name),
		Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{
			Host: DocsHost,
			IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &networkingv1.HTTPIngressRuleValue{
				Paths: []networkingv1.HTTPIngressPath{
					{Path: path, PathType: new(networkingv1.PathTypeImplementationSpecific), Backend: backend},
				},
			}},
		}}},
	}
	ingress.Annotations = pairs(Nginx, annotations)
	c.Ingresses = append(c.Ingresses, ingress)
	return ingress
}

// SetIssuer replaces the ClusterIssuer letsencrypt with one that has the solvers.
func (c *Cluster) SetIssuer(solvers ...Object) {
	c.Extra["k8s/clusterissuers.json"] = list{
		"cert-manager.io/v1",
		"ClusterIssuerList",
		[]Object{
			{
				"metadata": c.meta("", "letsencrypt"),
				"spec": Object{
					"acme": Object{"server": "https://acme-v02.api.letsencrypt.org/directory", "solvers": solvers},
				},
			},
		},
	}
}

// HTTP01 returns a solver with the fields of http01.ingress, given as keys and values in turn.
func HTTP01(fields ...string) Object { return Object{"http01": Object{"ingress": pairs("", fields)}} }

func letsEncrypt() Object { return Object{"kind": "ClusterIssuer", "name": "letsencrypt"} }

// SetCertificate replaces the Certificate for DocsHost with one whose condition, Ready or Issuing, is true. No Challenge waits.
func (c *Cluster) SetCertificate(condition string) {
	c.Extra["k8s/certificates.json"] = list{"cert-manager.io/v1", "CertificateList", []Object{{
		"metadata": c.meta(Namespace, "docs-tls"), "spec": Object{"dnsNames": []string{DocsHost}, "issuerRef": letsEncrypt()},
		"status": Object{"conditions": []Object{{"type": condition, "status": "True"}}},
	}}}
	c.Extra["k8s/challenges.json"] = list{"acme.cert-manager.io/v1", "ChallengeList", []Object{}}
}

// SetChallenge makes a Challenge for DocsHost wait for the reason.
func (c *Cluster) SetChallenge(solver Object, reason string) {
	c.Extra["k8s/challenges.json"] = list{
		"acme.cert-manager.io/v1",
		"ChallengeList",
		[]Object{
			{
				"metadata": c.meta(Namespace, "docs-tls-1"),
				"spec":     Object{"dnsName": DocsHost, "token": challengeName, "issuerRef": letsEncrypt(), "solver": solver},
				"status":   Object{"state": "pending", "reason": reason},
			},
		},
	}
}

// ClasslessSolver returns a cluster whose certificate challenge gets HTTP 401. The issuer gives the solver
// no class, so ingress-nginx ignores the solver's Ingress, and the application's basic auth answers.
func ClasslessSolver() *Cluster {
	c := EKS("")
	c.AddNginx("v1.13.3")
	c.AddController("cert-manager", "quay.io/jetstack/cert-manager-controller:v1.18.2")
	c.AddHostIngress("docs", "/", "auth-type", "basic", "auth-secret", "docs-users").Spec.IngressClassName = new("public-nginx")

	solver := HTTP01("serviceType", "ClusterIP")
	c.SetIssuer(solver)
	c.SetCertificate("Issuing")
	c.SetChallenge(solver, "Waiting for HTTP-01 challenge propagation: wrong status code '401', expected '200'")
	made := c.AddHostIngress("cm-acme-http-solver-q8w5z", "/.well-known/acme-challenge/"+challengeName, "whitelist-source-range",
		"0.0.0.0/0,::/0")
	made.Labels = map[string]string{"acme.cert-manager.io/http01-solver": "true"}
	for _, ingress := range c.Ingresses {
		c.AddInnerService(ingress.Name)
	}
	return c
}
