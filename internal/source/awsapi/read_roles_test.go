package awsapi

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const (
	allowAll     = `{"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}`
	sharedPolicy = "arn:aws:iam::aws:policy/shared"
	boundary     = iamPrefix + ":policy/team/boundary"
)

var roleKinds = []snapshot.Kind{
	aws.Associations, aws.Roles, aws.AttachedPolicies, aws.InlinePolicyNames, aws.InlinePolicies, aws.ManagedPolicies,
}

func denied(url.Values) (int, string) { return refusal(http.StatusForbidden, "AccessDenied") }

func element(name string, parts ...string) string {
	return "<" + name + ">" + strings.Join(parts, "") + "</" + name + ">"
}

func roleFields(name string) string {
	return element("RoleName", name) + element("Arn", iamPrefix, ":role/", name) +
		element("PermissionsBoundary", element("PermissionsBoundaryArn", boundary))
}

// withRoles gives every role but "gone" a boundary, a policy that all share, and an inline one. The role "web" is a pod's.
func withRoles(names ...string) *account {
	a := withAssociations(iamPrefix + ":role/web")
	for _, name := range names {
		a.arns = append(a.arns, iamPrefix+":role/"+name)
	}
	always := func(body string) api { return func(form url.Values) (int, string) { return queryReply(form, body) } }
	document, attached := url.PathEscape(allowAll), element("member", element("PolicyArn", sharedPolicy))
	a.apis["GetRole"] = func(form url.Values) (int, string) {
		if form.Get("RoleName") == "gone" {
			return refusal(http.StatusNotFound, "NoSuchEntity")
		}
		return queryReply(form, element("Role", roleFields(strings.ToLower(form.Get("RoleName")))))
	}
	a.apis["ListAttachedRolePolicies"] = func(form url.Values) (int, string) {
		if !form.Has("Marker") {
			return queryReply(form, element("IsTruncated", "true")+element("Marker", "second"))
		}
		return queryReply(form, element("AttachedPolicies", attached))
	}
	a.apis["ListRolePolicies"] = always(element("PolicyNames", element("member", "own")))
	a.apis["GetRolePolicy"] = always(element("PolicyDocument", document))
	a.apis["GetPolicy"] = always(element("Policy", element("DefaultVersionId", "v7")))
	a.apis["GetPolicyVersion"] = func(form url.Values) (int, string) {
		if form.Get("VersionId") != "v7" {
			return refusal(http.StatusNotFound, "NoSuchEntity")
		}
		return queryReply(form, element("PolicyVersion", element("Document", document)))
	}
	// The account has the roles r0, r1 and so on without end, ten to a page.
	a.apis["GetAccountAuthorizationDetails"] = func(form url.Values) (int, string) {
		page, members := len(form.Get("Marker")), ""
		for _, name := range numbered("r", 10*page+10)[10*page:] {
			members += element("member", roleFields(name), element("AttachedManagedPolicies", attached),
				element("RolePolicyList", element("member", element("PolicyName", "own"), element("PolicyDocument", document))))
		}
		return queryReply(form,
			element("RoleDetailList", members)+element("IsTruncated", "true")+element("Marker", form.Get("Marker"), "+"))
	}
	return a
}

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func (a *account) expectCalls(t *testing.T, want map[string]int) {
	t.Helper()
	for action, count := range want {
		if len(a.calls[action]) != count {
			t.Errorf("want %d calls of %s, got %v", count, action, a.calls[action])
		}
	}
}

func allowsAll(s *snapshot.Snapshot, kind *snapshot.KindOf[*aws.HeldPolicy], key string) bool {
	held, ok := kind.Find(s, key)
	return ok && held.Policy != nil && slices.Equal(held.Policy.Statements[0].Actions, []string{"*"})
}

func expectPoliciesOf(t *testing.T, s *snapshot.Snapshot, names ...string) {
	t.Helper()
	for _, name := range names {
		role, isRead := aws.Roles.Find(s, name)
		attached, isListed := aws.AttachedPolicies.Find(s, name)
		if !isRead || !role.Boundary.Fact(role.From).Is(boundary) || !isListed ||
			!slices.Equal(attached.Items, []string{sharedPolicy}) ||
			!aws.InlinePolicyNames.Get(s, name).IsKnown() ||
			!allowsAll(s, aws.InlinePolicies, aws.InlineKey(name, "own")) {
			t.Errorf("%s: got %+v with %+v", name, role, attached)
		}
	}
	if !allowsAll(s, aws.ManagedPolicies, sharedPolicy) || !allowsAll(s, aws.ManagedPolicies, boundary) {
		t.Errorf("got only the managed policies %v", aws.ManagedPolicies.Keys(s))
	}
}

func isFatal(r Result) bool {
	return slices.ContainsFunc(r.Reads, func(r *snapshot.Read) bool { return r.Fatal })
}

func TestEachRoleAndManagedPolicyIsReadOnce(t *testing.T) {
	a := withRoles("web", "team/web", "Node", "gone", "aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling",
		"${name}", "{{ .Values.role }}", "…", "eks-*", "aws_iam_role.node")
	const planned = "arn:aws:iam::aws:policy/planned"
	a.arns = append(a.arns, planned, sharedPolicy, "", "node", "arn:aws:iam::444455556666:role/far", iamPrefix+":user/me",
		"arn:aws:iam::444455556666:policy/far")
	_, s := a.read(t, Target{}, roleKinds...)
	expectPoliciesOf(t, s, "web", "node")
	a.expectCalls(t, map[string]int{
		"GetRole":                        3,
		"ListRolePolicies":               2,
		"GetRolePolicy":                  2,
		"GetPolicy":                      3,
		"GetPolicyVersion":               3,
		"GetAccountAuthorizationDetails": 0,
	})
	if !aws.Roles.Get(s, "gone").IsAbsent() || !allowsAll(s, aws.ManagedPolicies, planned) {
		t.Errorf("got the roles %v and the policies %v", aws.Roles.Keys(s), aws.ManagedPolicies.Keys(s))
	}
}

func TestNoPolicyIsReadUnlessItsKindIsWanted(t *testing.T) {
	a := withRoles("node")
	if result, _ := a.read(t, Target{}, aws.Roles); result.WantsPolicies() {
		t.Error("policies are wanted")
	}
	a.expectCalls(t, map[string]int{"GetRole": 0})
}

func TestManyRolesComeFromTheAccountsDetails(t *testing.T) {
	names := numbered("r", 25)
	a := withRoles(names...)
	_, s := a.read(t, Target{}, roleKinds...)
	expectPoliciesOf(t, s, names...)
	a.expectCalls(t, map[string]int{"GetAccountAuthorizationDetails": 3, "GetRole": 1, "ListRolePolicies": 0, "GetRolePolicy": 0})
	if kept := aws.AttachedPolicies.Keys(s); len(kept) != len(names) {
		t.Errorf("other roles were kept: %v", kept)
	}
}

func TestRolesThatTheDetailsDoNotShowAreAskedForByName(t *testing.T) {
	names := append(numbered("r", mostDetailsByName), "late")
	a := withRoles(names...)
	_, s := a.read(t, Target{}, roleKinds...)
	expectPoliciesOf(t, s, names...)
	a.expectCalls(t, map[string]int{"GetAccountAuthorizationDetails": mostDetailPages, "ListRolePolicies": 1})

	a = withRoles(names...)
	a.apis["GetAccountAuthorizationDetails"] = denied
	result, s := a.read(t, Target{}, roleKinds...)
	expectPoliciesOf(t, s, names...)
	if slices.ContainsFunc(result.Reads, func(r *snapshot.Read) bool { return r.Status != snapshot.StatusRead }) {
		t.Error("a short cut that is denied shows as a failure")
	}
}

func TestTheVersionsOfManyPoliciesComeFromTheirList(t *testing.T) {
	a := withRoles()
	a.arns = numbered(iamPrefix+":policy/p", mostVersionsByName+1)
	a.apis["ListPolicies"] = func(form url.Values) (int, string) {
		members := ""
		for _, arn := range a.arns[1:] { // the first is not attached yet
			members += element("member", element("Arn", arn), element("DefaultVersionId", "v7"))
		}
		return queryReply(form, element("Policies", members))
	}
	if _, s := a.read(t, Target{}, roleKinds...); len(aws.ManagedPolicies.Seen(s)) != len(a.arns) {
		t.Errorf("got %v", aws.ManagedPolicies.Keys(s))
	}
	a.expectCalls(t, map[string]int{"ListPolicies": 1, "GetPolicy": 1})
}

func TestOneRoleThatFailsLosesNoOther(t *testing.T) {
	names := numbered("r", trials+2)
	for code, status := range map[string]int{"AccessDenied": http.StatusForbidden, "InvalidInput": http.StatusBadRequest} {
		a := withRoles(names...)
		answer := a.apis["ListRolePolicies"]
		a.apis["ListRolePolicies"] = func(form url.Values) (int, string) {
			if form.Get("RoleName") == names[0] {
				return refusal(status, code)
			}
			return answer(form)
		}
		result, s := a.read(t, Target{}, roleKinds...)
		expectPoliciesOf(t, s, names[1:]...)
		if aws.InlinePolicyNames.Get(s, names[0]).Gap() == nil || isFatal(result) != (code != "AccessDenied") {
			t.Errorf("%s: got %v, and fatal is %t", code, aws.InlinePolicyNames.Keys(s), isFatal(result))
		}
	}
}

func TestAnActionThatIsAlwaysDeniedIsGivenUpAndNamed(t *testing.T) {
	a := withRoles(numbered("r", trials+2)...)
	a.apis["ListAttachedRolePolicies"], a.apis["GetPolicy"] = denied, denied
	result, s := a.read(t, Target{}, roleKinds...)
	a.expectCalls(t, map[string]int{"ListAttachedRolePolicies": trials})
	lists, policies := aws.AttachedPolicies.GapFor(s, "r5"), aws.ManagedPolicies.GapFor(s, boundary)
	if lists.Get != "the IAM permission iam:ListAttachedRolePolicies" || policies.Get != "the IAM permission iam:GetPolicy" ||
		isFatal(result) {
		t.Errorf("got %+v and %+v", lists, policies)
	}
}
