package ingress

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

var (
	classed = HTTP01("ingressClassName", "public-nginx")
	inPlace = HTTP01("name", "docs")
)

// solvedBy starts the challenge again, with a solver whose path is not added yet.
func solvedBy(solver Object, reason string, changes ...func(*Cluster)) func() *Cluster {
	return With(With(ClasslessSolver, func(c *Cluster) {
		c.Ingresses = c.Ingresses[:1]
		c.SetIssuer(solver)
		c.SetChallenge(solver, reason)
	}), changes...)
}

func annotated(name, value string) func(*Cluster) {
	return func(c *Cluster) { c.Ingresses[0].Annotations[Nginx+name] = value }
}

func configured(settings ...string) func(*Cluster) {
	return func(c *Cluster) { c.SetNginx(settings...) }
}

func defaultClass(c *Cluster) {
	c.Classes[0].Annotations = map[string]string{"ingressclass.kubernetes.io/is-default-class": "true"}
}

func valid(c *Cluster) { c.SetCertificate("Ready") }

func init() { scenarios[challengeBlocked] = challengeScenarios }

var challengeScenarios = []scenario{
	{
		Name:  "a classless solver",
		Build: ClasslessSolver,
		Want:  check.Failed,
		Says: []string{
			"/ of Ingress shop/docs",
			"basic",
			"/spec/acme/solvers/0/http01/ingress/ingressClassName",
			"challenge/shop/docs-tls-1",
			"certificate/shop/docs-tls",
		},
	},
	{Name: "a default class that came too late", Build: With(ClasslessSolver, defaultClass), Want: check.Failed},
	{Name: "a renewal", Build: solvedBy(HTTP01(), "", valid), Want: check.Failed, Says: []string{`"warning"`, "not be renewed"}},
	{
		Name:  "the annotation names the IngressClass",
		Build: solvedBy(HTTP01("class", "public-nginx"), ""),
		Want:  check.Failed,
		Says:  []string{"--ingress-class"},
	},
	{
		Name:  "the exemption is replaced",
		Build: solvedBy(inPlace, "", configured("no-auth-locations", "/healthz")),
		Want:  check.Failed,
		Says:  []string{"/healthz,/.well-known"},
	},
	{
		Name:    "global auth",
		Build:   solvedBy(classed, "", configured("no-auth-locations", "", "global-auth-url", "https://u:hunter2@sso")),
		Want:    check.Failed,
		SaysNot: []string{"hunter2"},
	},
	{
		Name:  "an allow-list",
		Build: solvedBy(inPlace, "", annotated("whitelist-source-range", "10.0.0.0/8")),
		Want:  check.Failed,
		Says:  []string{"10.0.0.0/8"},
	},
	{
		Name:  "a rewrite",
		Build: solvedBy(inPlace, "", annotated("rewrite-target", "/")),
		Want:  check.Failed,
		Says:  []string{"rewritten"},
	},
	{
		Name:  "the path type",
		Build: solvedBy(classed, "path cannot be used with pathType Exact"),
		Want:  check.Failed,
		Says:  []string{"strict-validate-path-type"},
	},
	{
		Name:  "an answer that nothing explains",
		Build: solvedBy(classed, "wrong status code '404', expected '200'"),
		Want:  check.Failed,
		Says:  []string{"404"},
	},
	{
		Name:  "a served class",
		Build: solvedBy(classed, "", configured("whitelist-source-range", "10.0.0.0/8")),
		Want:  check.Passed,
	},
	{Name: "a default class", Build: solvedBy(HTTP01(), "", defaultClass), Want: check.Passed},
	{Name: "edit-in-place with the default exemption", Build: solvedBy(inPlace, ""), Want: check.Passed},
	{Name: "DNS-01", Build: solvedBy(Object{"dns01": Object{}}, ""), Want: check.Passed},
	{
		Name: "a zone's solver beats the general one", Want: check.Passed,
		Build: solvedBy(classed, "", valid, func(c *Cluster) {
			c.SetIssuer(HTTP01(), Object{"dns01": Object{}, "selector": Object{"dnsZones": []string{"example.com"}}})
		}),
	},
	{
		Name:  "no ConfigMap",
		Build: solvedBy(inPlace, "", Without("k8s/nginx.json")),
		Want:  check.Undecided,
		Says:  []string{"ingress-nginx/settings"},
	},
	{Name: "a snippet", Build: solvedBy(classed, "", annotated("server-snippet", "deny all;")), Want: check.Undecided},
}

func TestAProbeBeatsThePrediction(t *testing.T) {
	for name, test := range map[string]struct {
		build  func() *Cluster
		answer kube.ChallengeAnswer
		want   check.Status
	}{
		"the solver answers": {ClasslessSolver, kube.ChallengeAnswer{Code: 200, FromSolver: true}, check.Passed},
		"a refusal":          {solvedBy(classed, ""), kube.ChallengeAnswer{Code: 403}, check.Failed},
		"a redirect":         {solvedBy(classed, ""), kube.ChallengeAnswer{Code: 308}, check.Passed},
	} {
		probe := &snapshot.Read{}
		test.answer.Challenge, test.answer.From = "shop/docs-tls-1", fact.Origin{Source: "probe"}
		probe.Add(kube.ChallengeAnswers, &test.answer)
		cluster := cluster.Build(append(Read(t, test.build().Files()).Reads, probe), snapshot.Options{})
		if got := check.Run([]*check.Check{challengeBlocked}, cluster, "").Outcomes[0].Status; got != test.want {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}
