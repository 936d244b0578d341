package awsapi

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

const iamPrefix = "arn:aws:iam::111122223333"

// withAssociations makes the cluster one of EKS, with an association for each of the roles.
func withAssociations(roles ...string) *account {
	a := newAccount()
	reply := func(body string) api { return func(url.Values) (int, string) { return http.StatusOK, body } }
	a.apis["/clusters/prod"] = reply(`{"cluster": {"name": "prod", "resourcesVpcConfig": {"vpcId": "vpc-1"}}}`)
	var listed []string
	for i, role := range roles {
		fields := fmt.Sprintf(`"namespace": "shop", "serviceAccount": "app-%d", "associationId": "a-%[1]d"`, i)
		listed = append(listed, "{"+fields+"}")
		a.apis[fmt.Sprintf("/clusters/prod/pod-identity-associations/a-%d", i)] = reply(
			fmt.Sprintf(`{"association": {%s, "roleArn": %q}}`, fields, role))
	}
	a.apis["/clusters/prod/pod-identity-associations"] = reply(`{"associations": [` + strings.Join(listed, ",") + `]}`)
	a.apis["GetRole"] = func(form url.Values) (int, string) {
		if form.Get("RoleName") == "gone" {
			return refusal(http.StatusNotFound, "NoSuchEntity")
		}
		policy := url.PathEscape(
			`{"Statement": {"Effect": "Allow", "Action": "sts:AssumeRole", "Condition": {"StringEquals": {"sts:ExternalId": "hunter2"}}}}`,
		)
		return queryReply(
			form,
			"<Role><RoleName>"+form.Get("RoleName")+"</RoleName><AssumeRolePolicyDocument>"+policy+
				"</AssumeRolePolicyDocument></Role>",
		)
	}
	return a
}

func TestOnlyTheAccountsOwnRolesAreAskedFor(t *testing.T) {
	a := withAssociations(iamPrefix+":role/team/web", iamPrefix+":role/gone", iamPrefix+":role/${name}",
		"arn:aws:iam::444455556666:role/far")
	_, s := a.read(t, Target{}, aws.Associations, aws.Roles)
	if len(a.calls["GetRole"]) != 2 || !aws.Roles.Get(s, "gone").IsAbsent() || aws.Roles.Get(s, "far").Gap() == nil {
		t.Errorf("asked for %v", a.calls["GetRole"])
	}
	role, found := aws.Roles.Find(s, "web")
	if !found || role.Trust == nil || role.Trust.Statements[0].Actions[0] != "sts:AssumeRole" ||
		role.Trust.Statements[0].Conditions[0].Values != nil {
		t.Errorf("got %+v", role)
	}
	if !aws.Associations.Get(s, "shop/other").IsAbsent() {
		t.Error("the list of associations is not complete")
	}
}

func TestRolesThatMayNotBeListedAreAskedForByName(t *testing.T) {
	var roles []string
	for i := range mostRolesByName + 1 {
		roles = append(roles, fmt.Sprintf("%s:role/r%d", iamPrefix, i))
	}
	a := withAssociations(roles...)
	a.apis["ListRoles"] = func(url.Values) (int, string) { return refusal(http.StatusForbidden, "AccessDenied") }
	if _, s := a.read(t, Target{}, aws.Associations, aws.Roles); len(a.calls["ListRoles"]) != 1 ||
		len(aws.Roles.Seen(s)) != len(roles) {
		t.Errorf("got %d roles after %d lists", len(aws.Roles.Seen(s)), len(a.calls["ListRoles"]))
	}
}

func TestADeniedRoleIsUnknown(t *testing.T) {
	a := withAssociations(iamPrefix + ":role/web")
	a.apis["GetRole"] = func(url.Values) (int, string) { return refusal(http.StatusForbidden, "AccessDenied") }
	_, s := a.read(t, Target{}, aws.Associations, aws.Roles)
	if gap := aws.Roles.Get(s, "web").Gap(); gap == nil || !strings.Contains(gap.Get, "iam:GetRole") {
		t.Errorf("got %+v", gap)
	}
}

func TestOnlyTheClustersProviderIsDescribed(t *testing.T) {
	a := withAssociations()
	a.apis["/clusters/prod"] = func(url.Values) (int, string) {
		return http.StatusOK, `{"cluster": {"name": "prod", "resourcesVpcConfig": {"vpcId": "vpc-1"}, "identity": {"oidc": {"issuer": "https://oidc/id/A"}}}}`
	}
	a.apis["ListOpenIDConnectProviders"] = func(form url.Values) (int, string) {
		const member = "<member><Arn>" + iamPrefix + ":oidc-provider/oidc/id/%s</Arn></member>"
		return queryReply(form, fmt.Sprintf("<OpenIDConnectProviderList>"+member+member+"</OpenIDConnectProviderList>", "A", "B"))
	}
	a.apis["GetOpenIDConnectProvider"] = func(form url.Values) (int, string) {
		return queryReply(form, "<Url>oidc/id/A</Url><ClientIDList><member>sts.amazonaws.com</member></ClientIDList>")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		action := cmp.Or(r.FormValue("Action"), r.URL.Path)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.calls[action] = append(a.calls[action], r.Form)
		status, body := a.apis[action](r.Form)
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, body)
	}))
	defer server.Close()
	testenv.Isolate(t)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)

	// The pod's role is one that no ServiceAccount names any more.
	objects := &snapshot.Read{}
	objects.Add(kube.Nodes, &kube.Node{Meta: kube.Meta{Name: "n"}, ProviderID: "aws:///eu-west-1a/i-1"})
	objects.Add(kube.Pods,
		&kube.Pod{Containers: []kube.Container{{Env: map[string]string{"AWS_ROLE_ARN": iamPrefix + ":role/web"}}}})
	target := Target{Kubernetes: func(...snapshot.Kind) []*snapshot.Read { return []*snapshot.Read{objects} }}
	result := Read(t.Context(), Options{}, target, []snapshot.Kind{aws.OIDCProviders, aws.Roles}, func(int) {})
	s := cluster.Build(result.Reads, snapshot.Options{}).After

	provider, found := aws.OIDCProviders.Find(s, "oidc/id/A")
	if !found || provider.ARN == "" || len(provider.Audiences) != 1 || len(a.calls["GetOpenIDConnectProvider"]) != 1 {
		t.Errorf("got %+v after %v", provider, a.calls["GetOpenIDConnectProvider"])
	}
	if !aws.Roles.Get(s, "web").IsKnown() {
		t.Error("the pod's role was not read")
	}
}
