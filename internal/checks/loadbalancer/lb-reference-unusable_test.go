package loadbalancer

import (
	"slices"
	"strings"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fix"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/references"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() {
	scenarios[ReferenceUnusable] = slices.Concat(
		networkReferences, namedCertificates, discoveredCertificates, plannedCertificates, gatewayReferences,
	)
}

const (
	shopHost  = "shop.example.com"
	httpsOnly = `[{"HTTPS":443}]`
)

var (
	shopARN, otherARN = CertificateARN("shop"), CertificateARN("other")
	foreignARN        = strings.Replace(shopARN, Region, "eu-west-1", 1)
	inAWeek           = Now.Add(7 * 24 * time.Hour)
	wildcard          = shopCertificate(nil)
	unrelated         = ACMCertificate("other", "example.org", nil)
	endsSoon          = Object{"Type": "IMPORTED", "RenewalEligibility": "INELIGIBLE", "NotAfter": inAWeek}
	awaitsValidation  = shopCertificate(Object{"Status": "PENDING_VALIDATION"})
	ellipticKey       = Object{"KeyAlgorithm": "EC-prime256v1"}
)

func shopCertificate(fields Object) func(*Cluster) {
	return ACMCertificate("shop", "*.example.com", fields)
}

func withLBC(changes ...func(*Cluster)) func() *Cluster { return With(OnEKS("v2.13.4"), changes...) }

func naming(arn string, more ...string) func(*Cluster) {
	return proposedALB(public, append([]string{"certificate-arn", arn}, more...)...)
}

// discovering proposes an Ingress that listens for HTTPS, and names no certificate.
func discovering(hosts ...string) func(*Cluster) {
	return func(c *Cluster) {
		ingress, _ := c.AddIngress("web", "scheme", public, "target-type", "ip", "listen-ports", httpsOnly)
		ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: hosts}}
		c.Propose(ingress)
	}
}

// serving adds an Ingress that names certificates, and whose load balancer has a listener with the given one.
func serving(named, listening string) func(*Cluster) {
	return func(c *Cluster) {
		ingress, b := c.AddALB("web", public, "public-a", "public-b", "public-c")
		ingress.Annotations[ALB+"certificate-arn"] = named
		c.Listens(b, listening)
	}
}

func inGroup(name string, annotations ...string) func(*Cluster) {
	return func(c *Cluster) {
		ingress, _ := c.AddIngress(
			name,
			append([]string{"scheme", public, "target-type", "ip", "group.name", "shop"}, annotations...)...)
		backend := *ingress.Spec.DefaultBackend
		paths := []networkingv1.HTTPIngressPath{{Path: "/" + name, PathType: new(networkingv1.PathTypePrefix), Backend: backend}}
		ingress.Spec.DefaultBackend, ingress.Spec.Rules = nil, make([]networkingv1.IngressRule, 1)
		ingress.Spec.Rules[0].HTTP = &networkingv1.HTTPIngressRuleValue{Paths: paths}
		c.Propose(ingress)
	}
}

func officeGroup(c *Cluster) { c.AddGroup("office", "Name", "visitors") }

var (
	missingSubnet = withLBC(pendingNLB(public, "subnets", "public-a,public-x"))
	classLacksOne = withLBC(
		proposedALB(public),
		classParams(Object{"subnets": Object{"ids": []string{"subnet-0gone", subnetID("public-a")}}}),
	)
	goodSubnets    = "public-a,public-b,public-c"
	memberLacksOne = withLBC(inGroup("web", "subnets", goodSubnets), inGroup("admin", "subnets", "public-a,public-b,public-x"))
)

var networkReferences = []scenario{
	{Name: "nothing is named", Build: withLBC(proposedALB(public)), Want: check.Passed},
	{
		Name: "names that are Name tags", Want: check.Passed,
		Build: withLBC(officeGroup, proposedALB(public, "subnets", goodSubnets, "security-groups", "visit*,"+ID("sg", "nodes"))),
	},
	{
		Name: "no subnet has the name", Build: missingSubnet, Want: check.Failed,
		Says: []string{"subnet public-x is not found", "describe-subnets"}, Also: []*check.Check{AnnotationIgnored},
	},
	{
		Name: "the class names a subnet that is gone", Build: classLacksOne, Want: check.Failed,
		Says: []string{"spec.subnets.ids of ingressclassparams/alb"}, Also: []*check.Check{subnetDiscovery},
	},
	{
		Name: "the class overrules a wrong annotation",
		Want: check.Passed,
		Build: withLBC(
			proposedALB(public, "subnets", "public-x"),
			classParams(Object{"subnets": Object{"tags": Object{"Name": []string{"public-*"}}}}),
		),
	},
	{
		Name: "one member's subnet freezes its group", Build: memberLacksOne, Want: check.Failed,
		Says: []string{"ALB group shop", "ingress/shop/web"}, AlsoElsewhere: []string{"ingress-group-conflict"},
	},
	{
		Name:  "a group's own name",
		Build: withLBC(officeGroup, pendingNLB(public, "security-groups", "office")),
		Want:  check.Failed,
		Says:  []string{"visitors", "security-groups=" + ID("sg", "office")},
		Grade: fix.Manual,
	},
	{
		Name: "a group in another VPC", Want: check.Failed, Says: []string{"is in another VPC", ID("vpc", "trial")},
		Build: withLBC(proposedALB(public, "security-groups", ID("sg", "trial")), func(c *Cluster) {
			c.AddGroup("trial").VpcId = new(ID("vpc", "trial"))
		}),
	},
	{
		Name: "a network load balancer without groups gains none", Want: check.Passed,
		Build: withLBC(func(c *Cluster) {
			service, _ := c.AddNLB("web", public, "ip", "public-a", "public-b", "public-c")
			service.Annotations[LB+"security-groups"] = "sg-0gone"
		}),
	},
	{
		Name: "the cloud controller takes no Name tag", Want: check.Failed, Says: []string{"only ids", ID("sg", "office")},
		Build: With(OnKops("v1.32.1"), officeGroup, proposedService("extra-security-groups", "visitors")),
	},
	{Name: "a group is a placeholder", Build: withLBC(proposedALB(public, "security-groups", "${GROUP}")), Want: check.Undecided},
	{
		Name: "the groups were not saved", Want: check.Undecided,
		Build: withLBC(proposedALB(public, "security-groups", "sg-0gone"), Without("aws/security-groups.json")),
	},
}

var namedCertificates = []scenario{
	{Name: "an issued certificate", Build: withLBC(wildcard, naming(shopARN)), Want: check.Passed},
	{Name: "another region's", Build: withLBC(naming(foreignARN)), Want: check.Failed, Says: []string{"eu-west-1", Region}},
	{
		Name: "another account's", Build: withLBC(naming(strings.Replace(shopARN, Account, "444455556666", 1))),
		Want: check.Failed, Says: []string{"account of the cluster"},
	},
	{Name: "an id alone", Build: withLBC(naming("7d3bd3cd-8434")), Want: check.Failed, Says: []string{"is not the ARN"}},
	{
		Name:  "none in the list",
		Build: withLBC(unrelated, naming(shopARN)),
		Want:  check.Failed,
		Says:  []string{"does not exist", "keyTypes="},
	},
	{
		Name: "one that waits for validation", Build: withLBC(awaitsValidation, pendingNLB(public, "ssl-cert", shopARN)),
		Want: check.Failed, Says: []string{"PENDING_VALIDATION", "DomainValidationOptions"},
	},
	{
		Name: "two Services name one", Want: check.Failed, Says: []string{"service/shop/web", "service/shop/api"},
		Build: withLBC(pendingNLB(public, "ssl-cert", foreignARN), func(c *Cluster) {
			c.AddService("api", "type", "external", "nlb-target-type", "ip", "ssl-cert", foreignARN)
		}),
	},
	{
		Name: "a member's certificate freezes its group", Want: check.Failed, Says: []string{"ALB group shop"},
		Build: withLBC(inGroup("web"), inGroup("admin", "certificate-arn", foreignARN)),
	},
	{Name: "no port takes it", Build: withLBC(naming(foreignARN, "listen-ports", `[{"HTTP":80}]`)), Want: check.Passed},
	{
		Name: "the class's comes first", Want: check.Passed,
		Build: withLBC(wildcard, naming(foreignARN), classParams(Object{"certificateArn": []string{shopARN}})),
	},
	{
		Name: "Auto Mode's class names it", Want: check.Failed, Says: []string{"spec.certificateARNs"},
		Build: withLBC(proposedALB(public), AutoModeIngresses(Object{"certificateARNs": []string{foreignARN}})),
	},
	{
		Name: "an import ends soon", Build: withLBC(shopCertificate(endsSoon), serving(shopARN, shopARN)),
		Want: check.Failed, Says: []string{`"warning"`, "IMPORTED", "import-certificate"},
	},
	{
		Name: "it has ended", Build: withLBC(shopCertificate(Object{"Status": "EXPIRED"}), serving(shopARN, shopARN)),
		Want: check.Failed, Says: []string{`"error"`, "has expired"},
	},
	{
		Name: "its renewal waits", Want: check.Failed, Says: []string{"RenewalStatus PENDING_VALIDATION"},
		Build: withLBC(serving(shopARN, shopARN),
			shopCertificate(Object{"NotAfter": inAWeek, "RenewalSummary": Object{"RenewalStatus": "PENDING_VALIDATION"}})),
	},
	{Name: "ACM renews it", Build: withLBC(shopCertificate(Object{"NotAfter": inAWeek}), naming(shopARN)), Want: check.Passed},
	{
		Name: "only a list tells of its end", Want: check.Undecided, Says: []string{"the renewal of"},
		Build: withLBC(shopCertificate(Object{"NotAfter": inAWeek}), naming(shopARN), Without("aws/certificate-*")),
	},
	{Name: "no list", Build: withLBC(naming(shopARN)), Want: check.Undecided, Says: []string{"EC_prime256v1"}},
	{
		Name: "another region's list", Want: check.Undecided,
		Build: withLBC(shopCertificate(Object{"CertificateArn": foreignARN}), naming(shopARN)),
	},
	{
		Name:  "a server certificate",
		Build: withLBC(wildcard, naming("arn:aws:iam::"+Account+":server-certificate/web")),
		Want:  check.Undecided,
	},
	{Name: "a listener has what the list lacks", Build: withLBC(unrelated, serving(shopARN, shopARN)), Want: check.Undecided},
	{
		Name:  "it may be a listener's second",
		Build: withLBC(unrelated, serving(otherARN+","+shopARN, otherARN)),
		Want:  check.Undecided,
	},
	{Name: "the listener has kept another", Build: withLBC(unrelated, serving(shopARN, otherARN)), Want: check.Failed},
	{Name: "no listener is secure", Build: withLBC(unrelated, serving(shopARN, "")), Want: check.Failed},
	{
		Name: "the list has other keys too", Want: check.Failed,
		Build: withLBC(ACMCertificate("other", "example.org", ellipticKey), serving(otherARN+","+shopARN, otherARN)),
	},
	{
		Name: "the controller says that it is gone", Want: check.Failed,
		Build: withLBC(unrelated, serving(otherARN+","+shopARN, otherARN), func(c *Cluster) {
			c.AddEvent("Ingress", c.Ingresses[0], "FailedDeployModel",
				"Failed deploy model due to CertificateNotFound: Certificate '"+shopARN+"' not found")
		}),
	},
}

var discoveredCertificates = []scenario{
	{Name: "a wildcard covers the host", Build: withLBC(wildcard, discovering(shopHost)), Want: check.Passed},
	{
		Name: "it covers one label", Build: withLBC(wildcard, discovering(shopHost, "eu."+shopHost, "example.com")),
		Want: check.Failed, Findings: 2, Says: []string{"--domain-name eu." + shopHost, "--domain-name example.com"},
	},
	{
		Name: "the host of a rule without paths", Want: check.Failed, Says: []string{"--domain-name www.example.org"},
		Build: withLBC(wildcard, func(c *Cluster) {
			ingress, _ := c.AddIngress("web", "scheme", public, "target-type", "ip", "listen-ports", httpsOnly)
			ingress.Spec.Rules = []networkingv1.IngressRule{{Host: shopHost}, {Host: "www.example.org"}}
			c.Propose(ingress)
		}),
	},
	{
		Name:  "what covers it is not issued",
		Build: withLBC(awaitsValidation, discovering(shopHost)),
		Want:  check.Failed,
		Says:  []string{shopARN},
	},
	{
		Name: "no host", Build: withLBC(inGroup("web", "listen-ports", httpsOnly)),
		Want: check.Failed, Says: []string{"no host to find one for"},
	},
	{
		Name: "another member supplies the port", Want: check.Passed,
		Build: withLBC(wildcard, inGroup("web", "listen-ports", httpsOnly), inGroup("admin", "certificate-arn", shopARN)),
	},
	{
		Name: "two matches before 2.5", Want: check.Failed, Says: []string{"several certificates"},
		Build: With(OnEKS("v2.4.7"), wildcard, ACMCertificate("other", shopHost, nil), discovering(shopHost)),
	},
	{
		Name: "another key before 2.6", Want: check.Failed, Says: []string{"sees from 2.6"},
		Build: With(OnEKS("v2.5.4"), shopCertificate(ellipticKey), discovering(shopHost)),
	},
	{Name: "another key", Build: withLBC(shopCertificate(ellipticKey), discovering(shopHost)), Want: check.Passed},
	{
		Name:  "its only match ends soon",
		Build: withLBC(shopCertificate(endsSoon), discovering(shopHost)),
		Want:  check.Failed,
		Says:  []string{`"warning"`},
	},
	{
		Name: "a successor covers it too", Want: check.Passed,
		Build: withLBC(shopCertificate(endsSoon), ACMCertificate("other", shopHost, nil), discovering(shopHost)),
	},
	{
		Name: "a certificate has more names than the list shows", Want: check.Undecided, Says: []string{"the names of"},
		Build: withLBC(ACMCertificate("other", "example.org", Object{"HasAdditionalSubjectAlternativeNames": true}),
			discovering(shopHost), Without("aws/certificate-*")),
	},
	{
		Name: "the controller takes only some authorities",
		Want: check.Undecided,
		Build: With(
			OnEKS("v2.13.4", "--allowed-certificate-authority-arns=arn:aws:acm-pca:::ca"),
			wildcard,
			discovering(shopHost),
		),
	},
}

var (
	requested = Creates("aws_acm_certificate.shop", Object{"domain_name": shopHost, "arn": Ref{}, "status": Ref{}})
	validated = Creates("aws_acm_certificate_validation.shop", Object{
		"certificate_arn": Ref{"aws_acm_certificate.shop.arn", "aws_acm_certificate.shop"},
	})
	shopInState = Object{
		"id":               shopARN,
		"arn":              shopARN,
		"domain_name":      "*.example.com",
		"status":           "ISSUED",
		"certificate_body": "old",
	}
)

var plannedCertificates = []scenario{
	{
		Name: "a plan validates one that waits", Want: check.Passed,
		Build: withLBC(awaitsValidation, naming(shopARN),
			Plans(Creates("aws_acm_certificate_validation.shop", Object{"certificate_arn": shopARN}))),
	},
	{
		Name: "a plan imports a successor", Want: check.Undecided, Says: []string{"the end of"},
		Build: withLBC(shopCertificate(endsSoon), naming(shopARN), Plans(Updates("aws_acm_certificate.shop", Object{
			"id": shopARN, "arn": shopARN, "domain_name": "*.example.com", "status": "ISSUED", "type": "IMPORTED",
			"not_after": inAWeek.Format(time.RFC3339), "certificate_body": "old",
		}, Object{"certificate_body": "new"}))),
	},
	{
		Name:  "a plan makes and validates one",
		Build: withLBC(unrelated, discovering(shopHost), Plans(requested, validated)),
		Want:  check.Passed,
	},
	{Name: "a plan only requests one", Build: withLBC(unrelated, discovering(shopHost), Plans(requested)), Want: check.Undecided},
	{
		Name: "a plan makes one for another host", Want: check.Failed,
		Build: withLBC(unrelated, discovering("api.example.com"), Plans(requested, validated)),
	},
	{
		Name:  "a plan deletes one in use",
		Want:  check.Failed,
		Says:  []string{"deleted by the change", "aws_acm_certificate.shop"},
		Build: withLBC(wildcard, serving(shopARN, shopARN), Plans(Deletes("aws_acm_certificate.shop", shopInState))),
	},
}

func TestHowFarTheControllerGets(t *testing.T) {
	for name, test := range map[string]struct {
		build func() *Cluster
		want  references.Stage
	}{
		"a missing subnet":       {missingSubnet, references.NotBuilt},
		"an uncovered host":      {withLBC(unrelated, discovering(shopHost)), references.NotBuilt},
		"a foreign certificate":  {withLBC(naming(foreignARN)), references.NotDeployed},
		"a port without a route": {idleListener, references.Deployed},
		"one that ends soon":     {withLBC(shopCertificate(endsSoon), naming(shopARN)), references.Deployed},
	} {
		s := test.build().Snapshot(t)
		if got := references.StageOf(s, lbowner.Requests(s)[0]); !got.Is(test.want) {
			t.Errorf("%s: %+v, want %v", name, got, test.want)
		}
	}
}

// MissingSubnets hands the suite the clusters in which several checks see one subnet that does not exist.
var MissingSubnets = []func() *Cluster{missingSubnet, classLacksOne, memberLacksOne, gatewayLacksOne}
