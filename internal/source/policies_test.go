package source

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/source/files"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

const attachedPolicy, plannedPolicy = "arn:aws:iam::aws:policy/attached", "arn:aws:iam::aws:policy/planned"

// withOneRole serves an account whose role "web" has two tags, of which its policy names one.
func withOneRole(t *testing.T) Options {
	const policy = `{"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*",
		"Condition": {"StringEquals": {"aws:PrincipalTag/team": "shop"}}}}`
	replies := map[string]string{
		"GetCallerIdentity": "<Account>111122223333</Account>",
		"GetRole": `<Role><RoleName>web</RoleName><Tags><member><Key>team</Key><Value>shop</Value></member>
			<member><Key>token</Key><Value>hunter2</Value></member></Tags></Role>`,
		"ListAttachedRolePolicies": "<AttachedPolicies><member><PolicyArn>" + attachedPolicy + "</PolicyArn></member></AttachedPolicies>",
		"GetPolicy":                "<Policy><DefaultVersionId>v1</DefaultVersionId></Policy>",
		"GetPolicyVersion":         "<PolicyVersion><Document>" + url.PathEscape(policy) + "</Document></PolicyVersion>",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := `{"cluster": {"name": "prod", "resourcesVpcConfig": {"vpcId": "vpc-1"}}}`
		for action, result := range replies {
			if action == r.FormValue("Action") {
				reply = fmt.Sprintf("<Response><%sResult>%s</%[1]sResult></Response>", action, result)
			}
		}
		_, _ = fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	testenv.Isolate(t)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	return Options{
		Live: true, ClusterName: "prod", AWS: awsapi.Options{Region: "eu-west-1"},
		Kinds:    []snapshot.Kind{aws.Roles, aws.AttachedPolicies, aws.ManagedPolicies},
		Policies: func(*snapshot.Snapshot) []string { return []string{"arn:aws:iam::111122223333:role/web"} },
	}
}

func gatherLive(t *testing.T, opts Options) *snapshot.Snapshot {
	t.Helper()
	input, err := Gather(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return input.Live
}

func TestTagsAreTrimmedOnceThePoliciesAreRead(t *testing.T) {
	opts := withOneRole(t)
	follower, err := Follow(opts)
	if err != nil {
		t.Fatal(err)
	}
	follower.Poll(t.Context())
	for way, s := range map[string]*snapshot.Snapshot{"once": gatherLive(t, opts), "followed": follower.Input().Live} {
		if role, ok := aws.Roles.Find(s, "web"); !ok || !maps.Equal(role.Tags, aws.Tags{"team": "shop"}) {
			t.Errorf("%s: got %+v, and the policies %v", way, role, aws.ManagedPolicies.Keys(s))
		}
	}
}

func TestAPolicyThatAPlanAttachesIsRead(t *testing.T) {
	opts, name := withOneRole(t), filepath.Join(t.TempDir(), "plan.json")
	const plan = `{"format_version": "1.2", "terraform_version": "1.9.0", "planned_values": {}, "resource_changes": [{
		"address": "aws_iam_role_policy_attachment.web", "mode": "managed", "type": "aws_iam_role_policy_attachment", "name": "web",
		"change": {"actions": ["create"], "before": null, "after": {"role": "web", "policy_arn": "` + plannedPolicy + `"}}}]}`
	if err := os.WriteFile(name, []byte(plan), 0o600); err != nil {
		t.Fatal(err)
	}
	opts.Files = files.Find([]string{name}, nil)
	s := gatherLive(t, opts)
	want := []string{attachedPolicy, plannedPolicy}
	if list, ok := aws.AttachedPolicies.Find(s, "web"); !ok || list.Partial || !slices.Equal(list.Items, want) ||
		!slices.Equal(aws.ManagedPolicies.Keys(s), want) {
		t.Errorf("got %+v, and the policies %v", list, aws.ManagedPolicies.Keys(s))
	}
}

func TestNoClusterIsBuiltForChecksThatAskAboutNoPolicy(t *testing.T) {
	opts := withOneRole(t)
	opts.Kinds, opts.Policies = []snapshot.Kind{aws.Roles}, func(*snapshot.Snapshot) []string {
		t.Error("it was asked whose policies to read")
		return nil
	}
	gatherLive(t, opts)
}
