package main

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

func TestAutoModesHiddenResourcesAreAskedFor(t *testing.T) {
	d := newDesk(t)
	d.cluster.items["nodes"] = `{"metadata": {"name": "i-1", "uid": "1", "labels": {"eks.amazonaws.com/compute-type": "auto"}}, "spec": {"providerID": "aws:///eu-west-1a/i-1"}}`
	d.aws.answer = func(call awsCall) (int, string) {
		if call.action == "DescribeInstances" && call.form.Get("IncludeManagedResources") != "true" {
			return result(call, "")
		}
		return 0, ""
	}
	d.expect("", "check --only node-provider-id-missing,subnet-exhausted,lb-target-blocked", 0, "in prod")
	for _, action := range []string{"DescribeInstances", "DescribeNetworkInterfaces"} {
		if calls := d.aws.callsOf(action); len(calls) == 0 || calls[len(calls)-1].form.Get("IncludeManagedResources") != "true" {
			t.Errorf("%s: got %+v", action, calls)
		}
	}
}

func TestARoleThatOnlyAManifestNamesIsRead(t *testing.T) {
	const issuer = "oidc.eks.eu-west-1.amazonaws.com/id/A"
	const provider = "arn:aws:iam::" + clusterAccount + ":oidc-provider/" + issuer
	d := newDesk(t)
	d.aws.answer = func(call awsCall) (int, string) {
		switch call.action {
		case "/clusters/prod":
			return http.StatusOK, `{"cluster": {"name": "prod", "resourcesVpcConfig": {"vpcId": "vpc-1"}, "identity": {"oidc": {"issuer": "https://` +
				issuer + `"}}}}`
		case "/clusters/prod/pod-identity-associations":
			return http.StatusOK, "{}"
		case "ListOpenIDConnectProviders":
			return result(call, "<OpenIDConnectProviderList><member><Arn>"+provider+"</Arn></member></OpenIDConnectProviderList>")
		case "GetOpenIDConnectProvider":
			return result(call, "<Url>"+issuer+"</Url><ClientIDList><member>sts.amazonaws.com</member></ClientIDList>")
		case "GetRole":
			trust := `{"Statement": {"Effect": "Allow", "Action": "sts:AssumeRoleWithWebIdentity", "Principal": {"Federated": "` +
				provider + `"},
				"Condition": {"StringEquals": {"` + issuer + `:sub": "system:serviceaccount:default:reports"}}}}`
			return result(
				call,
				"<Role><RoleName>reader</RoleName><Arn>"+readerRole+"</Arn><AssumeRolePolicyDocument>"+
					url.PathEscape(trust)+"</AssumeRolePolicyDocument></Role>",
			)
		}
		return 0, ""
	}
	d.write("reports.yaml", `
apiVersion: v1
kind: ServiceAccount
metadata: {name: reports, namespace: shop, annotations: {eks.amazonaws.com/role-arn: "`+readerRole+`"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: shop}
spec: {template: {spec: {serviceAccountName: reports, containers: [{name: app, image: app}]}}}
`)
	d.expect("", "check --live reports.yaml --only irsa-trust-mismatch", 1, "serviceaccount/shop/reports (introduced)",
		"default:reports")
}

func TestListsThatAreDeniedAreAskedForInTheNamespace(t *testing.T) {
	d := newDesk(t)
	d.cluster.items["services"] = `{"metadata": {"name": "typo", "namespace": "shop", "uid": "1",
		"annotations": {"service.beta.kubernetes.io/aws-load-balancer-interal": "true"}}, "spec": {"type": "LoadBalancer"}}`
	d.cluster.refuse = func(r *http.Request) int {
		if r.URL.Path == "/version" || strings.Contains(r.URL.Path, "/namespaces/shop/") {
			return 0
		}
		return http.StatusForbidden
	}
	d.expect("", "check -n shop --fail-on warning", 1, "lb-annotation-ignored service/shop/typo")
}

func TestADenialIsGivenInTheWordsOfAWS(t *testing.T) {
	const message = "User: me is not authorized to perform: ec2:DescribeVpcAttribute with an explicit deny in a service control policy"
	d := newDesk(t)
	d.aws.answer = func(call awsCall) (int, string) {
		if call.action == "DescribeVpcAttribute" {
			return denied(message + ". Encoded authorization failure message: AAAA")
		}
		return 0, ""
	}
	said := d.expect("", checkDNS+" -o json", 0, "a change to the service control policy that denies ec2:DescribeVpcAttribute",
		message)
	if strings.Contains(said, "the IAM permission") || strings.Contains(said, "AAAA") {
		t.Errorf("no grant would help, and the encoded part is of no use: %s", said)
	}
}

func TestAnObjectThatCannotBeDecodedHidesNoOther(t *testing.T) {
	d := newDesk(t)
	d.cluster.items["daemonsets"] = `{"metadata": {"name": "cloud", "namespace": "kube-system", "uid": "3"}, "status": {"numberReady": 1},
		"spec": {"template": {"spec": {"containers": [{"name": "c", "image": "registry.k8s.io/provider-aws/cloud-controller-manager:v1.34.0"}]}}}}`
	d.cluster.items["services"] = `{"metadata": {"name": "deep", "namespace": "blog", "uid": "1"}, "spec": ` + strings.Repeat("[",
		500) + strings.Repeat("]", 500) + `},
		{"metadata": {"name": "typo", "namespace": "shop", "uid": "2", "annotations": {"service.beta.kubernetes.io/aws-load-balancer-interal": "true"}},
		"spec": {"type": "LoadBalancer"}}`
	d.expect("", "check --only lb-annotation-ignored --fail-on warning --verbose", 1, "service/shop/typo")
}

func TestAQuestionReadsOnlyTheKindsThatItNeeds(t *testing.T) {
	for args, unread := range map[string][]string{
		"why node/n":                     {"clienttrafficpolicies", "envoyfilters"},
		"can node/n ec2:DescribeSubnets": {"ingresses", "storageclasses", "networkpolicies", "events"},
		"reach node/n internet:443":      {"clusterroles", "challenges", "events"},
	} {
		t.Run(args, func(t *testing.T) {
			d := newDesk(t)
			var listed sync.Map
			d.cluster.refuse = func(r *http.Request) int {
				listed.Store(path.Base(r.URL.Path), true)
				return 0
			}
			isListed := func(resource string) bool { _, ok := listed.Load(resource); return ok }
			if said, code := d.run("", args); code == 2 || !isListed("nodes") || slices.ContainsFunc(unread, isListed) {
				t.Errorf("exit %d, and of %q it lists %q: %s", code, unread, xslices.Filter(unread, isListed), said)
			}
			if d.run("", "check"); len(xslices.Filter(unread, isListed)) < len(unread) {
				t.Errorf("of %q, check lists only %q", unread, xslices.Filter(unread, isListed))
			}
		})
	}
}
