package identity

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const (
	issuer       = "oidc.eks.us-east-1.amazonaws.com/id/AAAA"
	former       = "oidc.eks.us-east-1.amazonaws.com/id/BBBB"
	tokenSubject = "system:serviceaccount:shop:web"
)

func webIdentity(effect, issuer, operator, claim, value string) Object {
	return Object{
		"Effect":    effect,
		"Action":    "sts:AssumeRoleWithWebIdentity",
		"Principal": Object{"Federated": inIAM + ":oidc-provider/" + issuer},
		"Condition": Object{operator: Object{issuer + ":" + claim: value}},
	}
}

var exact = webIdentity("Allow", issuer, "StringEquals", "sub", tokenSubject)

func naming(role string) func(*Cluster) {
	return func(c *Cluster) {
		c.Pods[0].Spec.ServiceAccountName = "web"
		setEnv(c.Pods[0], "AWS_ROLE_ARN", role, "AWS_WEB_IDENTITY_TOKEN_FILE", "/token")
		c.Extra["k8s/serviceaccount.json"] = Object{"apiVersion": "v1", "kind": "ServiceAccountList", "items": []Object{
			{"metadata": Object{"namespace": "kube-system", "name": "default", "uid": "1"}},
			{"metadata": Object{
				"namespace": Namespace, "name": "web", "uid": "2", "annotations": Object{"eks.amazonaws.com/role-arn": role},
			}},
		}}
	}
}

func provider(clientID string) func(*Cluster) {
	return func(c *Cluster) {
		c.Extra["aws/provider.json"] = Object{"Url": issuer, "ClientIDList": []string{clientID}}
	}
}

func irsa(statements ...Object) func() *Cluster {
	return With(OnEKS(""), naming(roleARN), trusting(statements...), provider("sts.amazonaws.com"), func(c *Cluster) {
		c.Extra["aws/cluster.json"].(Object)["cluster"].(Object)["identity"] = Object{
			"oidc": Object{"issuer": "https://" + issuer},
		}
		c.Extra["aws/associations.json"] = Object{"associations": []Object{}}
	})
}

func noProvider(c *Cluster) {
	c.Extra["aws/provider.json"] = Object{"OpenIDConnectProviderList": []Object{}}
}

func init() { scenarios[irsaTrustMismatch] = irsaScenarios }

var irsaScenarios = []scenario{
	{
		Name:  "another namespace",
		Build: irsa(webIdentity("Allow", issuer, "StringEquals", "sub", "system:serviceaccount:default:web")),
		Want:  check.Failed,
		Says:  []string{"default:web", tokenSubject, "update-assume-role-policy", "pod/shop/web-a"},
	},
	{
		Name:  "a star under StringEquals",
		Build: irsa(webIdentity("Allow", issuer, "StringEquals", "sub", "system:*")),
		Want:  check.Failed,
		Says:  []string{"StringLike"},
	},
	{
		Name:  "another audience",
		Build: irsa(webIdentity("Allow", issuer, "StringEquals", "aud", "vault")),
		Want:  check.Failed,
		Says:  []string{"another audience"},
	},
	{
		Name:  "a former issuer",
		Build: irsa(webIdentity("Allow", former, "StringEquals", "sub", tokenSubject)),
		Want:  check.Failed,
		Says:  []string{former, issuer},
	},
	{
		Name:  "a denial",
		Build: irsa(exact, webIdentity("Deny", issuer, "StringNotLike", "sub", "*:other")),
		Want:  check.Failed,
		Says:  []string{"denies"},
	},
	{
		Name:  "no provider",
		Build: With(irsa(exact), noProvider),
		Want:  check.Failed,
		Says:  []string{"create-open-id-connect-provider"},
	},
	{Name: "another client ID", Build: With(irsa(exact), provider("vault")), Want: check.Failed, Says: []string{"add-client-id"}},
	{
		Name:  "no role",
		Build: With(irsa(), func(c *Cluster) { c.Extra["aws/role.json"] = Object{"Roles": []Object{}} }),
		Want:  check.Failed,
		Says:  []string{"does not exist"},
	},
	{
		Name:  "a pod older than the annotation",
		Build: With(irsa(exact), withoutVariables),
		Want:  check.Failed,
		Says:  []string{"Replace the pods"},
	},
	{Name: "an exact match", Build: irsa(exact), Want: check.Passed},
	{
		Name: "a wildcard, beside another cluster's statement",
		Want: check.Passed,
		Build: irsa(webIdentity("Allow", former, "StringEquals", "sub", "x"),
			webIdentity("Allow", issuer, "StringLike", "sub", "system:serviceaccount:shop:*")),
	},
	{
		Name:  "Pod Identity takes over",
		Build: With(irsa(), associated, agentOn(0), trusting(podsMay("sts:*"))),
		Want:  check.Passed,
	},
	{
		Name:  "another account's role",
		Build: With(irsa(exact), naming("arn:aws:iam::444455556666:role/web")),
		Want:  check.Undecided,
		Says:  []string{"444455556666"},
	},
	{
		Name:  "an operator that is not covered",
		Build: irsa(webIdentity("Allow", issuer, "StringSoundsLike", "sub", tokenSubject)),
		Want:  check.Undecided,
		Says:  []string{"StringSoundsLike"},
	},
	{Name: "any token that has a subject", Build: irsa(webIdentity("Allow", issuer, "Null", "sub", "false")), Want: check.Passed},
}
