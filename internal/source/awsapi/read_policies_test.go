package awsapi

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func jsonReply(format string, values ...any) (int, string) {
	return http.StatusOK, fmt.Sprintf(format, values...)
}

func jsonRefusal(code string) (int, string) {
	return http.StatusBadRequest, `{"__type": "` + code + `"}`
}

func keyID(n int) string { return fmt.Sprintf("00000000-0000-0000-0000-%012d", n) }

func TestKeysAreReadInTheirRegions(t *testing.T) {
	const home, abroad = "arn:aws:kms:eu-west-1:111122223333:", "arn:aws:kms:eu-west-1:444455556666:"
	own, ofAWS, gone, closed, far, foreign, foreignGone := keyID(1), keyID(2), keyID(3), keyID(4), keyID(5), keyID(6), keyID(7)
	a := newAccount()
	a.arns = []string{
		home + "alias/disks", home + "alias/aws/ebs", home + "alias/none", home + "key/" + own, home + "key/" + ofAWS,
		home + "key/" + gone, home + "key/" + closed, "arn:aws:kms:us-east-2:111122223333:key/" + far, abroad + "key/" + foreign,
		abroad + "key/" + foreignGone, home + "key/*", "arn:aws:kms:example.com/:111122223333:key/" + keyID(8),
	}
	a.apis["ListAliases"] = func(url.Values) (int, string) {
		return jsonReply(`{"Aliases": [{"AliasName": "alias/disks", "TargetKeyId": %q}, {"AliasName": "alias/aws/ebs"}]}`, own)
	}
	ofKey := func(answer func(id string) (int, string)) api {
		return func(form url.Values) (int, string) {
			key := aws.ParseARN(form.Get("KeyId"))
			switch id := nameIn(key); {
			case key.Region != form.Get("Region") || !strings.HasPrefix(key.Resource, "key/"):
				t.Errorf("asked for %v", form)
			case id == closed:
				return jsonRefusal("AccessDeniedException")
			case id != gone && id != foreignGone:
				return answer(id)
			}
			return jsonRefusal("NotFoundException")
		}
	}
	a.apis["DescribeKey"] = ofKey(func(id string) (int, string) {
		manager := map[bool]string{true: "AWS", false: "CUSTOMER"}[id == ofAWS]
		return jsonReply(`{"KeyMetadata": {"KeyId": %q, "KeyState": "Enabled", "KeyManager": %q}}`, id, manager)
	})
	a.apis["GetKeyPolicy"] = ofKey(func(string) (int, string) { return jsonReply(`{"Policy": %q}`, allowAll) })
	a.apis["ListGrants"] = ofKey(func(id string) (int, string) {
		return jsonReply(`{"Grants": [{"Operations": ["Decrypt"]}], "NextMarker": %q}`, map[string]string{far: "more"}[id])
	})

	result, s := a.read(t, Target{}, aws.Keys, aws.KeyAliases, aws.KeyPolicies, aws.KeyGrants)
	a.expectCalls(t, map[string]int{"DescribeKey": 7, "GetKeyPolicy": 3})
	if !slices.Equal(aws.Keys.Keys(s), []string{own, ofAWS, far, foreign}) || isFatal(result) ||
		!slices.Equal(aws.KeyPolicies.Keys(s), []string{own, far}) || !allowsAll(s, aws.KeyPolicies, own) {
		t.Errorf("got the keys %v, and the policies of %v", aws.Keys.Keys(s), aws.KeyPolicies.Keys(s))
	}
	if !aws.Keys.Get(s, gone).IsAbsent() || !aws.KeyAliases.Get(s, "alias/none").IsAbsent() ||
		aws.Keys.Get(s, foreignGone).IsAbsent() {
		t.Error("absence is proved in the own account, and only there")
	}
	if gap := aws.Keys.Get(s, closed).Gap(); gap == nil || !strings.Contains(gap.Get, "kms:DescribeKey") {
		t.Errorf("got %+v", gap)
	}
	if whole, endless := aws.KeyGrants.Get(s, own).Or(nil), aws.KeyGrants.Get(s, far).Or(nil); whole == nil || endless == nil ||
		whole.Partial || whole.Grants[0].Operations[0] != "Decrypt" || !endless.Partial {
		t.Errorf("got %+v and %+v", whole, endless)
	}
}

func TestTheDefaultsOfEBS(t *testing.T) {
	a := newAccount()
	a.apis["GetEbsEncryptionByDefault"] = func(url.Values) (int, string) { return ec2Reply(element("ebsEncryptionByDefault", "true")) }
	a.apis["GetEbsDefaultKmsKeyId"] = func(url.Values) (int, string) { return ec2Reply(element("kmsKeyId", "alias/aws/ebs")) }
	_, s := a.read(t, Target{}, aws.EBSEncryption, aws.EBSKey)
	for kind, want := range map[*snapshot.KindOf[*aws.EBSDefault]]string{aws.EBSEncryption: "true", aws.EBSKey: "alias/aws/ebs"} {
		if got, ok := kind.Find(s, aws.OfRegion); !ok || got.Value != want {
			t.Errorf("%s: got %+v", kind.Name(), got)
		}
	}
}

func TestRepositoriesAreReadInTheirRegistries(t *testing.T) {
	const own, other = "111122223333", "444455556666"
	a := newAccount()
	add := func(region, account string, names ...string) {
		for _, name := range names {
			a.arns = append(a.arns, "arn:aws:ecr:"+region+":"+account+":repository/"+name)
		}
	}
	add("eu-west-1", own, "team/web", "bare", "gone", "same", "varied", "Upper", "x", "${app}")
	add("us-east-2", own, "same", "varied")
	add("eu-west-1", "000000000000", numbered("closed", 2*trials)...)
	add("us-east-2", other, "shared")
	a.apis["GetRepositoryPolicy"] = func(form url.Values) (int, string) {
		switch name, isFar := form.Get("repositoryName"), form.Get("Region") == "us-east-2"; {
		case strings.HasPrefix(name, "closed"):
			return jsonRefusal("AccessDeniedException")
		case name == "gone" || (name == "shared" && (!isFar || form.Get("registryId") != other)):
			return jsonRefusal("RepositoryNotFoundException")
		case name == "bare" || (name == "varied" && isFar):
			return jsonRefusal("RepositoryPolicyNotFoundException")
		}
		return jsonReply(`{"policyText": %q}`, allowAll)
	}
	result, s := a.read(t, Target{}, aws.RepositoryPolicies)
	a.expectCalls(t, map[string]int{"GetRepositoryPolicy": 8 + trials})
	want := []string{own + "/bare", own + "/same", own + "/team/web", other + "/shared"}
	if got := aws.RepositoryPolicies.Keys(s); !slices.Equal(got, want) || isFatal(result) {
		t.Fatalf("got %v", got)
	}
	if aws.RepositoryPolicies.Seen(s)[0].Policy != nil || !allowsAll(s, aws.RepositoryPolicies, own+"/team/web") {
		t.Errorf("got %+v", aws.RepositoryPolicies.Seen(s)[0])
	}
	if gap := aws.RepositoryPolicies.Get(s, own+"/gone").Gap(); gap == nil || !strings.Contains(gap.Needs, "does not have") {
		t.Errorf("got %+v", gap)
	}
}

func TestBucketsAreReadInTheirRegions(t *testing.T) {
	for _, mayList := range []bool{true, false} {
		a := newAccount()
		a.arns = []string{
			"arn:aws:s3:::far/logs/*",
			"arn:aws:s3:::far",
			"arn:aws:s3:::bare",
			"arn:aws:s3:::theirs",
			"arn:aws:s3:::any-*",
		}
		a.apis["/"] = func(url.Values) (int, string) {
			return http.StatusOK, element("ListAllMyBucketsResult", element(
				"Buckets",
				element(
					"Bucket",
					element("Name", "far"),
					element("BucketRegion", "us-east-2"),
				),
				element("Bucket", element("Name", "bare")),
			))
		}
		a.apis["/far"] = func(form url.Values) (int, string) {
			if form.Get("Region") != "us-east-2" {
				return http.StatusMovedPermanently, "us-east-2"
			}
			return http.StatusOK, allowAll
		}
		a.apis["/bare"] = func(url.Values) (int, string) {
			return http.StatusNotFound, element("Error", element("Code", "NoSuchBucketPolicy"))
		}
		a.apis["/theirs"] = func(url.Values) (int, string) {
			return http.StatusMethodNotAllowed, element("Error", element("Code", "MethodNotAllowed"))
		}
		calls := map[string]int{"/far": 1, "/theirs": 0}
		if !mayList {
			a.apis["/"], calls = denied, map[string]int{"/far": 2, "/theirs": 1}
		}
		result, s := a.read(t, Target{}, aws.Buckets, aws.BucketPolicies)
		a.expectCalls(t, calls)
		if bare, ok := aws.BucketPolicies.Find(
			s,
			"bare",
		); !ok || bare.Policy != nil || !allowsAll(s, aws.BucketPolicies, "far") ||
			aws.BucketPolicies.Get(s, "theirs").Gap() == nil || aws.Buckets.Get(s, "theirs").IsAbsent() != mayList ||
			isFatal(result) {
			t.Errorf("with the list (%t): got %v", mayList, aws.BucketPolicies.Keys(s))
		}
		if gap := aws.Buckets.Incomplete(s); !mayList && !strings.Contains(gap.Get, "s3:ListAllMyBuckets") {
			t.Errorf("got %+v", gap)
		}
	}
}

var organizationKinds = []snapshot.Kind{aws.Organizations, aws.Parents, aws.ControlPolicyLists, aws.ControlPolicies}

func inOrganization(management string) *account {
	a := newAccount()
	a.arns = []string{iamPrefix + ":role/web"}
	a.apis["DescribeOrganization"] = func(url.Values) (int, string) {
		return jsonReply(`{"Organization": {"Id": "o-1", "MasterAccountId": %q}}`, management)
	}
	a.apis["ListParents"] = func(form url.Values) (int, string) {
		return jsonReply(
			`{"Parents": [{"Id": %q}]}`,
			map[string]string{"111122223333": "ou-1", "ou-1": "r-1"}[form.Get("ChildId")],
		)
	}
	a.apis["ListPoliciesForTarget"] = func(form url.Values) (int, string) {
		return jsonReply(`{"Policies": [{"Id": "p-all"}, {"Id": "p-%s"}]}`, form.Get("TargetId"))
	}
	a.apis["DescribePolicy"] = func(form url.Values) (int, string) {
		return jsonReply(`{"Policy": {"PolicySummary": {"Id": %q, "Type": "SERVICE_CONTROL_POLICY"}, "Content": %q}}`,
			form.Get("PolicyId"), allowAll)
	}
	return a
}

func TestControlPoliciesAreReadUpToTheRoot(t *testing.T) {
	a := inOrganization("444455556666")
	_, s := a.read(t, Target{}, organizationKinds...)
	a.expectCalls(t, map[string]int{"ListParents": 2, "ListPoliciesForTarget": 3, "DescribePolicy": 4})
	if got := aws.ControlPolicies.Keys(s); !slices.Equal(got, []string{"p-111122223333", "p-all", "p-ou-1", "p-r-1"}) {
		t.Errorf("got %v", got)
	}

	a = inOrganization("111122223333")
	a.read(t, Target{}, organizationKinds...)
	a.expectCalls(t, map[string]int{"DescribeOrganization": 1, "ListParents": 0})
}

func TestControlPoliciesThatCannotBeReadAreNoFailure(t *testing.T) {
	for _, test := range []struct {
		action, code string
		isComplete   bool
	}{
		{"DescribeOrganization", "AWSOrganizationsNotInUseException", true},
		{"DescribeOrganization", "AccessDeniedException", false},
		{"DescribeOrganization", "UnknownOperationException", false},
		{"ListParents", "AccessDeniedException", true},
	} {
		a := inOrganization("444455556666")
		a.apis[test.action] = func(url.Values) (int, string) { return jsonRefusal(test.code) }
		result, s := a.read(t, Target{}, organizationKinds...)
		a.expectCalls(t, map[string]int{test.action: 1, "ListPoliciesForTarget": 0})
		for _, read := range result.Reads {
			if read.Fatal || read.Status == snapshot.StatusFailed || (read.Status == snapshot.StatusSkipped && !read.Routine) {
				t.Errorf("%+v: got %+v", test, read)
			}
		}
		if (aws.Organizations.Incomplete(s) == nil) != test.isComplete {
			t.Errorf("%+v: got %+v", test, aws.Organizations.Incomplete(s))
		}
	}
}

func TestARegionThatIsNotEnabledDoesNotFailTheRun(t *testing.T) {
	a := newAccount()
	a.arns = []string{"arn:aws:ecr:af-south-1:111122223333:repository/web"}
	a.apis["GetRepositoryPolicy"] = func(url.Values) (int, string) { return jsonRefusal("UnrecognizedClientException") }
	if result, s := a.read(t, Target{}, aws.RepositoryPolicies); isFatal(result) || !aws.RepositoryPolicies.GapForMore(s).Tried {
		t.Errorf("got %+v", aws.RepositoryPolicies.GapForMore(s))
	}
}

func TestOnlySilenceIsNotDialledAgain(t *testing.T) {
	silence := &net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}
	stall := &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}
	if r := briefly(newRetryer()); r.IsErrorRetryable(silence) || !r.IsErrorRetryable(stall) || !isOutOfReach(silence) {
		t.Error("want a stall tried again, and silence taken for a service that is out of reach")
	}
}
