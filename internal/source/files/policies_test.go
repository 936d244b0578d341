package files_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	tc "github.com/kubeseam/kubeseam/internal/testcluster"
)

const (
	keyID     = "1fd29e6c-e827-473d-9536-368a95359cd2"
	noBucket  = "An error occurred (NoSuchBucketPolicy) when calling the GetBucketPolicy operation: The bucket policy does not exist"
	noReposit = "An error occurred (RepositoryPolicyNotFoundException) when calling the GetRepositoryPolicy operation: Repository " +
		"policy does not exist for the repository with name 'shop/api' in the registry with id '111122223333'"
	noPolicies = `{"AttachedPolicies": []}`
)

// replies holds the text of files, by name.
type replies map[string]string

func (r replies) gather(t *testing.T) source.Input {
	t.Helper()
	saved := fstest.MapFS{"caller.json": {Data: []byte(`{"UserId": "A", "Arn": "arn:aws:iam::111122223333:user/me"}`)}}
	for name, text := range r {
		saved[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return tc.Read(t, saved)
}

func jsonOf(value any) string {
	text, _ := json.Marshal(value) // plain data always encodes
	return string(text)
}

func roleReply(name string) string {
	return jsonOf(tc.Object{"Role": tc.Object{"RoleName": name, "Arn": tc.RoleARN(name)}})
}

func policyReply(action, resource string) string {
	return jsonOf(tc.Object{"Policy": tc.PolicyText(tc.Allow(action, resource))})
}

func attachedReply(more tc.Object, arns ...string) string {
	var policies []tc.Object
	for _, arn := range arns {
		policies = append(policies, tc.Object{"PolicyArn": arn})
	}
	more["AttachedPolicies"] = policies
	return jsonOf(more)
}

func versionReply(isDefault bool, action string) string {
	return jsonOf(
		tc.Object{"PolicyVersion": tc.Object{"IsDefaultVersion": isDefault, "Document": tc.Document(tc.Allow(action, "*"))}},
	)
}

// summary returns each record of the kinds in a few words, and "all" for a complete list.
func summary(s *snapshot.Snapshot, kinds ...snapshot.Kind) string {
	var words []string
	for _, kind := range kinds {
		for _, record := range s.Records(kind) {
			word := record.Key()
			switch r := record.(type) {
			case *aws.NameList:
				word += fmt.Sprint(r.Items, map[bool]string{true: "..."}[r.Partial])
			case *aws.HeldPolicy:
				word += "="
				if r.Policy != nil {
					word += strings.Join(r.Policy.Statements[0].Actions, "") + r.Policy.Statements[0].Fault
				}
			}
			words = append(words, word)
		}
		if kind, ok := kind.(interface{ HasList(*snapshot.Snapshot) bool }); ok && kind.HasList(s) {
			words = append(words, "all")
		}
	}
	return strings.Join(words, " ")
}

var policyKinds = []snapshot.Kind{
	aws.AttachedPolicies, aws.InlinePolicyNames, aws.InlinePolicies, aws.ManagedPolicies, aws.KeyPolicies, aws.KeyGrants,
	aws.BucketPolicies, aws.RepositoryPolicies, aws.EBSKey, aws.Organizations, aws.Parents, aws.ControlPolicyLists,
}

func expectPolicies(t *testing.T, cases map[string]replies) {
	t.Helper()
	for title, files := range cases {
		about, want, _ := strings.Cut(title, " gives ")
		if got := summary(files.gather(t).Clusters[0].After, policyKinds...); got != strings.TrimPrefix(want, "nothing") {
			t.Errorf("%s: got %q, want %q", about, got, want)
		}
	}
}

func TestAReplyIsAboutWhatItsFileNames(t *testing.T) {
	node, own, ofAWS := roleReply("node"), tc.PolicyARN("read"), "arn:aws:iam::aws:policy/read"
	both := attachedReply(tc.Object{}, own, ofAWS)
	aliases := `{"Aliases": [{"AliasName": "alias/shop/disks", "TargetKeyId": "` + keyID + `"}]}`
	expectPolicies(t, map[string]replies{
		"the longest name gives node-gpu[]": {
			"a.json":                 node,
			"b.json":                 roleReply("node-gpu"),
			"node-gpu.attached.json": noPolicies,
		},
		"a folder gives node[]":          {"a.json": node, "node/attached.json": noPolicies},
		"a date gives node[]":            {"a.json": node, "iam-list-attached-role-policies-node-2026-03-01.json": noPolicies},
		"no name gives nothing":          {"a.json": node, "attached.json": noPolicies},
		"a user's gives nothing":         {"a.json": node, "list-attached-user-policies-node.json": noPolicies},
		"a longer name gives node-gpu[]": {"a.json": node, "list-attached-role-policies-node-gpu.json": noPolicies},
		"a number beside the name gives node[]": {
			"a.json": node, "list-attached-role-policies-node.json": noPolicies, "list-attached-role-policies-node-2.json": both,
		},
		"a profile's role gives node[]": {
			"a.json":    `{"InstanceProfile": {"InstanceProfileName": "p", "Roles": [{"RoleName": "node"}]}}`,
			"node.json": noPolicies,
		},
		"an alias gives " + keyID + "=kms:*": {"a.json": aliases, "policy-alias_shop_disks.json": policyReply("kms:*", "*")},
		"an id gives " + keyID + "=kms:*":    {"get-key-policy-default-" + keyID + ".json": policyReply("kms:*", "*")},
		"another key gives nothing":          {"a.json": aliases, "get-key-policy-backups.json": policyReply("kms:*", "*")},
		"a bucket called like a key gives shop-disks=s3:*": {
			"a.json": aliases, "shop-disks.json": policyReply("s3:*", "arn:aws:s3:::shop-disks/*"),
		},
		"a grant gives " + keyID: {"a.json": `{"Grants": [{"KeyId": "` + tc.KeyARN(keyID) + `", "Operations": ["Decrypt"]}]}`},
		"namesakes gives node[" + own + " " + ofAWS + "] " + ofAWS + "=a:B": {
			"list-attached-role-policies-node.json": both,
			"get-policy-version-aws-read.json": versionReply(
				true,
				"a:B",
			),
			"get-policy-version-read.json": versionReply(true, "c:D"),
		},
		"an old version gives node[" + own + "] " + own + "=a:B": {
			"list-attached-role-policies-node.json": attachedReply(tc.Object{}, own),
			"read-v2.json":                          versionReply(true, "a:B"), "read-v3.json": versionReply(false, "c:D"),
		},
		"an organization gives 111122223333[r-ab12] r-ab12[p-1]": {
			"parents_111122223333.json": `{"Parents": [{"Id": "r-ab12"}]}`,
			"policies_r-ab12.json":      `{"Policies": [{"Id": "p-1", "Type": "SERVICE_CONTROL_POLICY"}]}`,
		},
	})
}

func TestPagesOfOneListAreJoined(t *testing.T) {
	const file = "list-attached-role-policies-node"
	first, last := attachedReply(tc.Object{"IsTruncated": true, "Marker": "m"}, "a"), attachedReply(tc.Object{}, "b")
	expectPolicies(t, map[string]replies{
		"two files gives node[a b]":     {"a.json": roleReply("node"), file + ".json": first, file + "-page2.json": last},
		"one file gives node[a b]":      {file + ".json": first + "\n" + last},
		"no last page gives node[a]...": {file + ".json": first},
		"two roles' gives nothing":      {file + ".json": last + "\n" + last},
	})
}

func TestSomeErrorsProveAbsence(t *testing.T) {
	expectPolicies(t, map[string]replies{
		"the old form gives files=": {"get-bucket-policy-files.txt": "\n" + noBucket + "\n"},
		"the new form gives files=": {
			"a.txt": "\naws: [ERROR]: " + noBucket + "\n\nAdditional error details:\nBucketName: files\n",
		},
		"the JSON form gives files=": {
			"a.json": `{"Code": "NoSuchBucketPolicy", "Message": "none", "BucketName": "files"}`,
		},
		"a repository gives 111122223333/shop/api=": {"a.json": "\r\n" + noReposit + "\r\n"},
		"no organization gives all": {
			"a.txt": "An error occurred (AWSOrganizationsNotInUseException) when calling the DescribeOrganization operation: Your",
		},
		"a denial gives nothing": {
			"get-bucket-policy-files.txt": strings.Replace(noBucket, "NoSuchBucketPolicy", "AccessDenied", 1),
		},
		"a program's log gives nothing": {"get-bucket-policy-files.log": "botocore.exceptions.ClientError: " + noBucket},
	})
}

func TestOtherRepliesWithTheSameKeysAreNotMisread(t *testing.T) {
	for name, text := range map[string]string{ //nolint:gosec // Replies about keys, with none in them.
		"a secret":           `{"ARN": "a", "Name": "n", "KmsKeyId": "k"}`,
		"a bucket's ACL":     `{"Owner": {"ID": "1"}, "Grants": [{"Permission": "READ"}]}`,
		"a function's":       `{"Policy": "{\"Statement\": []}", "RevisionId": "1"}`,
		"a vault's":          policyReply("backup:*", "*"),
		"a setting":          `{"Policy": "allow"}`,
		"a function's alias": `{"Aliases": [{"AliasArn": "a", "Name": "live"}]}`,
		"no aliases":         `{"Aliases": []}`,
		"no keys":            `{"Keys": []}`,
		"a table's keys":     `{"Keys": [{"id": {"S": "1"}}]}`,
		"a histogram":        `{"Buckets": [1, 2]}`,
		"IAM's policies":     `{"Policies": [{"PolicyName": "read", "Arn": "arn:aws:iam::aws:policy/read"}]}`,
		"no policies":        `{"Policies": []}`,
	} {
		s := replies{"111122223333/" + keyID + ".json": text}.gather(t).Clusters[0].After
		if got := summary(s, append(slices.Clone(policyKinds), aws.Keys, aws.KeyAliases, aws.Buckets)...); got != "" {
			t.Errorf("%s gives %s", name, got)
		}
	}
}

func accountDetails(more tc.Object) string {
	role := tc.Object{"RoleName": "web", "Arn": tc.RoleARN("web")}
	more["UserDetailList"] = []tc.Object{{"UserName": "me"}}
	more["RoleDetailList"] = []tc.Object{
		{
			"RoleName":            "web",
			"Arn":                 tc.RoleARN("web"),
			"PermissionsBoundary": tc.Object{"PermissionsBoundaryArn": "limits"},
			"Tags": []tc.Object{
				{"Key": "Team", "Value": "a"},
				{"Key": "stage", "Value": "b"},
				{"Key": "pin", "Value": "c"},
			},
			"InstanceProfileList":     []tc.Object{{"InstanceProfileName": "machines", "Roles": []tc.Object{role}}},
			"AttachedManagedPolicies": []tc.Object{{"PolicyArn": tc.PolicyARN("read")}},
			"RolePolicyList": []tc.Object{{"PolicyName": "own", "PolicyDocument": tc.Document(
				tc.If(tc.Allow("a:B", "${aws:PrincipalTag/stage, 'x'}"), "StringEquals", "AWS:principaltag/team", "a"))}},
		},
	}
	more["Policies"] = []tc.Object{{"Arn": tc.PolicyARN("read"), "PolicyVersionList": []tc.Object{
		{
			"Document": tc.Document(tc.Allow("old:One", "*")),
		},
		{"Document": tc.Document(tc.Allow("c:D", "*")), "IsDefaultVersion": true},
	}}}
	return jsonOf(more)
}

func TestTheAccountsDetailsGiveRolesWhole(t *testing.T) {
	s := replies{"a.json": accountDetails(tc.Object{"IsTruncated": false})}.gather(t).Clusters[0].After
	read := tc.PolicyARN("read")
	if got := summary(s, append([]snapshot.Kind{aws.Roles, aws.InstanceProfiles}, policyKinds...)...); got !=
		"web all machines web["+read+"] web[own] web/own=a:B "+read+"=c:D" {
		t.Errorf("got %s", got)
	}
	role, _ := aws.Roles.Find(s, "web")
	if !role.Boundary.Fact(role.From).Is("limits") || fmt.Sprint(role.Tags) != "map[Team:a stage:b]" ||
		aws.TagsGap(s, "team") != nil {
		t.Errorf("got %+v, with only the tags that the policy names wanted", role)
	}
	for _, text := range []string{accountDetails(tc.Object{"IsTruncated": true}), `{"RoleDetailList": [], "Policies": []}`} {
		if aws.Roles.Get(replies{"a.json": text}.gather(t).Clusters[0].After, "other").IsAbsent() {
			t.Errorf("a role is absent by %.60s", text)
		}
	}
}

func TestAMalformedPolicyIsKeptWithItsFault(t *testing.T) {
	inline := func(document string) replies {
		return replies{"a.json": `{"RoleName": "r", "PolicyName": "p", "PolicyDocument": ` + document + `}`}
	}
	expectPolicies(t, map[string]replies{
		"null gives r/p=it is empty":                     inline(`null`),
		"a list gives r/p=it is not a JSON object":       inline(`[]`),
		"an object gives r/p=it has no Statement":        inline(`{}`),
		"an effect gives r/p=statement 1 has no Action":  inline(`{"Statement": {"Effect": "Deny"}}`),
		"a cut text gives files=it is not a JSON object": {"get-bucket-policy-files.json": `{"Policy": "{\"Statement\": ["}`},
	})
}

func TestKeysFromElsewhereProveNothingAbsent(t *testing.T) {
	list := func(from, to string) string {
		return strings.Replace(jsonOf(tc.Object{"Keys": []tc.Object{{"KeyId": "a", "KeyArn": tc.KeyARN("a")}}}), from, to, 1)
	}
	shared := `{"KeyMetadata": {"KeyId": "b", "Arn": "arn:aws:kms:us-east-1:999999999999:key/b", "KeyState": "Enabled"}}`
	for text, isAbsent := range map[string]bool{
		list("", ""): true, list(tc.Region, "eu-west-3"): false, list(tc.Account, "888888888888"): false,
	} {
		files := tc.With(tc.OnManagedEKS)().Files()
		files["aws/keys.json"], files["aws/shared.json"] = &fstest.MapFile{
			Data: []byte(text),
		}, &fstest.MapFile{
			Data: []byte(shared),
		}
		cluster := tc.Read(t, files).Clusters[0]
		if aws.Keys.Get(cluster.After, "c").IsAbsent() != isAbsent || !aws.Keys.Get(cluster.After, "b").IsKnown() ||
			len(cluster.ConflictingLists) > 0 {
			t.Errorf("%s gives %s", text, summary(cluster.After, aws.Keys))
		}
	}
}

// mockCLI stands for the AWS CLI. It fails for a call that lacks an argument which the real one requires.
var mockCLI = `aws() { case "$*" in
	"iam get-role --role-name web "*) echo '` + roleReply("web") + `';;
	"iam list-roles "*) echo '{"Roles": [{"RoleName": "web", "Arn": "` + tc.RoleARN("web") + `"}]}';;
	"iam list-attached-role-policies --role-name web "*) echo '` + attachedReply(tc.Object{}, tc.PolicyARN("a/read")) + `';;
	"iam list-role-policies --role-name web "*) echo '{"PolicyNames": ["own"]}';;
	"iam get-role-policy --role-name web --policy-name=own "*) echo '{"RoleName": "web", "PolicyName": "own", "PolicyDocument": {}}';;
	"iam get-policy --policy-arn "*) echo v7;;
	"iam get-policy-version --policy-arn "*" --version-id v7 "*) echo '` + versionReply(true, "a:B") + `';;
	"kms get-key-policy "*) printf '%s' '` + policyReply("kms:*", "*") + `';;
	"kms list-grants "*) echo '{"Grants": []}';;
	"s3api get-bucket-policy --bucket my.files "*) echo "` + noBucket + `" >&2;;
	"ecr get-repository-policy --registry-id 111122223333 --repository-name shop/api "*) echo "` + noReposit + `" >&2;;
	"sts get-caller-identity "*) echo 111122223333;;
	"organizations list-parents --child-id 111122223333 "*text) echo r-ab12;;
	"organizations list-parents --child-id 111122223333 "*) echo '{"Parents": [{"Id": "r-ab12"}]}';;
	"organizations list-policies-for-target "*text) echo p-1;;
	"organizations list-policies-for-target "*) echo '{"Policies": [{"Id": "p-1", "Type": "SERVICE_CONTROL_POLICY"}]}';;
	"organizations describe-policy --policy-id p-1 "*) echo '{"Policy": {"PolicySummary": {"Id": "p-1", "Type": "SERVICE_CONTROL_POLICY"}}}';;
	*) exit 1;;
esac; }
`

func TestEachHintSavesWhatItWasAskedFor(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("hints are for a POSIX shell")
	}
	wanted := map[snapshot.Kind]string{
		aws.Roles: "web", aws.AttachedPolicies: "web", aws.InlinePolicyNames: "web", aws.InlinePolicies: "web/own",
		aws.ManagedPolicies: tc.PolicyARN("a/read"), aws.KeyPolicies: keyID, aws.KeyGrants: keyID, aws.BucketPolicies: "my.files",
		aws.RepositoryPolicies: "111122223333/shop/api", aws.Parents: "111122223333", aws.ControlPolicyLists: "r-ab12",
		aws.ControlPolicies: "p-1",
	}
	folder, saved := t.TempDir(), replies{}
	for kind, key := range wanted {
		hint := kind.Spec().Save(snapshot.Cluster{Region: tc.Region}, []string{key})
		command := exec.CommandContext(t.Context(), "sh", "-c", mockCLI+hint)
		command.Dir = folder
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%s: %v: %s", hint, err, output)
		}
	}
	entries, _ := os.ReadDir(folder) // a file that is lost shows below
	for _, entry := range entries {
		text, _ := os.ReadFile(folder + "/" + entry.Name())
		saved[entry.Name()] = string(text)
	}
	s := saved.gather(t).Clusters[0].After
	for kind, key := range wanted {
		if _, ok := s.Record(kind, key); !ok {
			t.Errorf("the hint for %s does not save %s", kind.Name(), key)
		}
	}
	if role, ok := aws.Roles.Find(s, "web"); !ok || !role.IsDescribed() {
		t.Error("the hint for a role does not save its boundary")
	}
}
