package terraform_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// shown returns a record in a few words, or what would show it.
func shown(s *snapshot.Snapshot, kind snapshot.Kind, key string) string {
	actions := func(policy *aws.Policy) string {
		if policy == nil {
			return "none"
		}
		return strings.Join(policy.Statements[0].Actions, " ") + policy.Statements[0].Fault
	}
	record, _ := s.Record(kind, key)
	switch r := record.(type) {
	case *aws.NameList:
		return strings.ReplaceAll(fmt.Sprint(r.Items, map[bool]string{true: "..."}[r.Partial]), PolicyARN(""), "")
	case *aws.GrantList:
		return fmt.Sprint(len(r.Grants), map[bool]string{true: "..."}[r.Partial])
	case *aws.HeldPolicy:
		return actions(r.Policy)
	case *aws.VPCEndpoint:
		return actions(r.Policy.Fact(r.From).Or(aws.UnreadablePolicy("not kept")))
	case *aws.Role:
		return aws.NameInARN(r.Boundary.Fact(r.From).Or("not kept"))
	case *aws.Association:
		return fmt.Sprint(
			aws.NameInARN(r.Target.Fact(r.From).Or("")),
			" ",
			r.Untagged,
			" ",
			actions(r.Policy.Fact(r.From).Or(nil)),
		)
	case *aws.FargateProfile:
		return aws.NameInARN(r.Role)
	case *aws.Key:
		return r.State
	case *aws.KeyAlias:
		return r.Target
	case *aws.EBSDefault:
		return r.Value
	}
	if gap := kind.(interface {
		GapFor(*snapshot.Snapshot, string) *fact.Gap
	}).GapFor(s, key); gap.Kind == "" {
		return "pending"
	}
	return "unread"
}

type outcome struct {
	kind      snapshot.Kind
	key, want string
}

// afterPlan lays a plan over a cluster with the role web, the key old, the bucket files, a repository and an endpoint.
func afterPlan(t *testing.T, plan Plan, outcomes ...outcome) {
	t.Helper()
	seen := Allow("s3:Seen kms:Seen", "*")
	s := With(
		OnManagedEKS,
		ReadsIAM,
		Role("web", Allow("a:Seen", "*")),
		Key("old", "Enabled", DeferToIAM()),
		Bucket("files", seen),
		Repository(Account, "api", seen),
		EndpointWith("sts", seen),
		plan.AddTo,
	)().Snapshot(t)
	for _, o := range outcomes {
		if got := shown(s, o.kind, o.key); got != o.want {
			t.Errorf("%s, for %s: got %q, want %q", o.kind.Name(), o.key, got, o.want)
		}
	}
}

func planWith(changes ...Change) Plan { return Plan{Changes: changes} }

func allows(action string) string { return PolicyText(Allow(action, "*")) }

func webInState() Object {
	return Object{
		"id": "web", "name": "web", "arn": RoleARN("web"), "managed_policy_arns": []any{PolicyARN("web-rights")},
		"inline_policy": []Object{},
	}
}

func TestANewRoleHasOnlyWhatThePlanGivesIt(t *testing.T) {
	plan := planWith(
		Keeps("aws_iam_role.web", webInState()),
		Creates("aws_iam_role.new", Object{
			"name":                 "new",
			"managed_policy_arns":  Ref{},
			"inline_policy":        Ref{},
			"permissions_boundary": Ref{"aws_iam_policy.a.arn"},
		}),
		Creates("aws_iam_policy.a", Object{"name": "a", "arn": Ref{}, "policy": allows("a:A")}),
		Creates("aws_iam_role_policy_attachment.a", Object{"role": "new", "policy_arn": Ref{"aws_iam_policy.a.arn"}}),
		Creates("aws_iam_role_policy.b", Object{"role": Ref{"aws_iam_role.new.id"}, "name": "b", "policy": allows("b:B")}),
	)
	afterPlan(
		t,
		plan,
		outcome{aws.AttachedPolicies, "new", "[a]"},
		outcome{aws.InlinePolicyNames, "new", "[b]"},
		outcome{
			aws.ManagedPolicies,
			PolicyARN("a"),
			"a:A",
		},
		outcome{aws.InlinePolicies, "new/b", "b:B"},
		outcome{aws.Roles, "new", "a"},
	)
	plan.More = Object{"complete": false}
	afterPlan(t, plan, outcome{aws.AttachedPolicies, "new", "[a]..."})
}

func TestARolesComputedListsDoNotUndoOtherChanges(t *testing.T) {
	role := webInState()
	role["inline_policy"] = []Object{{"name": "own", "policy": allows("a:Old")}}
	afterPlan(t, planWith(
		Deletes("aws_iam_role_policy_attachment.a", Object{"role": "web", "policy_arn": PolicyARN("web-rights")}),
		Updates(
			"aws_iam_role_policy.a",
			Object{"role": "web", "name": "own", "policy": allows("a:Old")},
			Object{"policy": allows("a:New")},
		),
		Updates("aws_iam_role.web", role, Object{"permissions_boundary": PolicyARN("limits")}),
	), outcome{aws.AttachedPolicies, "web", "[]"}, outcome{aws.InlinePolicies, "web/own", "a:New"}, outcome{aws.Roles, "web", "limits"})
}

func TestExclusiveListsTakeAwayTheRest(t *testing.T) {
	other := []any{PolicyARN("other")}
	for _, change := range []Change{
		Updates("aws_iam_role.web", webInState(), Object{"managed_policy_arns": other}),
		Creates("aws_iam_role_policy_attachments_exclusive.web", Object{"role_name": "web", "policy_arns": other}),
	} {
		afterPlan(t, planWith(change), outcome{aws.AttachedPolicies, "web", "[other]"})
	}
	afterPlan(
		t,
		planWith(Deletes("aws_iam_role_policy_attachments_exclusive.web", Object{"role_name": "web", "policy_arns": other})),
		outcome{aws.AttachedPolicies, "web", "[web-rights]"},
	)
}

func TestWhatIsPendingOrSensitiveIsUnknownAlone(t *testing.T) {
	rights := Object{"arn": PolicyARN("web-rights"), "policy": allows("a:Seen")}
	for _, policy := range []any{Ref{"local.policy"}, Secret(allows("a:Secret"))} {
		afterPlan(
			t,
			planWith(Updates("aws_iam_policy.a", rights, Object{"policy": policy})),
			outcome{aws.ManagedPolicies, PolicyARN("web-rights"), "pending"},
			outcome{
				aws.ManagedPolicies,
				PolicyARN("nodes-rights"),
				"*",
			},
			outcome{aws.ManagedPolicies, PolicyARN("other"), "unread"},
		)
	}
	const address = "aws_iam_role_policy_attachment.a"
	afterPlan(t, planWith(Creates(address, Object{"role": "web", "policy_arn": Ref{"local.arn"}})),
		outcome{aws.AttachedPolicies, "web", "[web-rights " + address + "]"}, outcome{aws.ManagedPolicies, address, "pending"})
	toSomeRole := Creates(address, Object{"role": Ref{"local.role"}, "policy_arn": PolicyARN("a")})
	afterPlan(t, planWith(toSomeRole), outcome{aws.AttachedPolicies, "web", "[web-rights]..."})
	afterPlan(t, planWith(toSomeRole, Creates("aws_iam_role.new", Object{"name": "new"})),
		outcome{aws.AttachedPolicies, "web", "[web-rights]"}, outcome{aws.AttachedPolicies, "new", "[]..."})
}

func TestKeysInPlans(t *testing.T) {
	const address = "aws_kms_key.new"
	key, id := Creates(address, Object{"policy": Ref{}, "arn": Ref{}, "is_enabled": true}), Ref{address + ".key_id"}
	grant := Object{"key_id": id, "grantee_principal": RoleARN("web"), "operations": []any{"Decrypt"}}
	afterPlan(
		t,
		planWith(
			key,
			Creates("aws_kms_alias.a", Object{"name": "alias/a", "target_key_id": id}),
			Creates(
				"aws_kms_grant.a",
				grant,
			),
			Creates("aws_ebs_default_kms_key.a", Object{"key_arn": Ref{"aws_kms_alias.a.arn"}}),
		),
		outcome{
			aws.Keys,
			address,
			"Enabled",
		},
		outcome{aws.KeyPolicies, address, "kms:*"},
		outcome{aws.KeyAliases, "alias/a", address},
		outcome{aws.KeyGrants, address, "1"},
		outcome{aws.EBSKey, aws.OfRegion, address},
	)
	afterPlan(t, planWith(Creates("aws_kms_key_policy.a", Object{"key_id": id, "policy": allows("kms:Own")}), key),
		outcome{aws.KeyPolicies, address, "kms:Own"})

	old := Object{"id": "old", "arn": KeyARN("old"), "is_enabled": true, "policy": allows("kms:Stale")}
	afterPlan(t, planWith(Updates("aws_kms_key.old", old, Object{"is_enabled": false})),
		outcome{aws.Keys, "old", "Disabled"}, outcome{aws.KeyPolicies, "old", "kms:*"})
	afterPlan(t, planWith(Deletes("aws_kms_key.old", old), Deletes("aws_ebs_default_kms_key.a", Object{"key_arn": KeyARN("old")}),
		Deletes("aws_ebs_encryption_by_default.a", Object{"enabled": true})),
		outcome{aws.Keys, "old", "PendingDeletion"}, outcome{aws.KeyPolicies, "old", "kms:*"},
		outcome{aws.EBSKey, aws.OfRegion, "alias/aws/ebs"}, outcome{aws.EBSEncryption, aws.OfRegion, "false"})
}

func TestThePoliciesOfResourcesInPlans(t *testing.T) {
	endpoint := ID("vpce", "sts")
	afterPlan(t, planWith(
		Creates("aws_s3_bucket_policy.a", Object{"bucket": Ref{"aws_s3_bucket.a.id"}, "policy": allows("s3:A")}),
		Creates(
			"aws_s3_bucket.a",
			Object{"bucket": "a", "policy": Ref{}},
		),
		Creates("aws_s3_bucket.b", Object{"bucket": "b", "policy": Ref{}}),
		Deletes("aws_s3_bucket_policy.files", Object{"bucket": "files", "policy": allows("s3:Seen")}),
		Creates("aws_ecr_repository.new", Object{"name": "new", "registry_id": Ref{}}),
		Creates("aws_ecr_repository_policy.api", Object{"repository": "api", "registry_id": Ref{}, "policy": allows("ecr:A")}),
		Creates("aws_vpc_endpoint_policy.a", Object{"vpc_endpoint_id": endpoint, "policy": allows("sts:A")}),
	), outcome{aws.BucketPolicies, "a", "s3:A"}, outcome{aws.BucketPolicies, "b", "none"}, outcome{aws.BucketPolicies, "files", "none"},
		outcome{aws.RepositoryPolicies, Account + "/new", "none"}, outcome{aws.RepositoryPolicies, Account + "/api", "ecr:A"},
		outcome{aws.VPCEndpoints, endpoint, "sts:A"})
}

func TestNewRolesAreFollowedIntoAssociationsAndFargateProfiles(t *testing.T) {
	role, cluster := Ref{"aws_iam_role.new.arn"}, OnManagedEKS().Name
	afterPlan(t, planWith(
		Creates("aws_iam_role.new", Object{"name": "new", "arn": Ref{}}),
		Creates("aws_eks_pod_identity_association.a", Object{
			"cluster_name":         cluster,
			"namespace":            "shop",
			"service_account":      "web",
			"role_arn":             RoleARN("web"),
			"target_role_arn":      role,
			"disable_session_tags": true,
			"policy":               allows("a:A"),
		}),
		Creates(
			"aws_eks_fargate_profile.a",
			Object{"cluster_name": cluster, "fargate_profile_name": "a", "pod_execution_role_arn": role},
		),
	), outcome{aws.Associations, "shop/web", "new true a:A"}, outcome{aws.FargateProfiles, "a", "new"})
}

func TestAStateFillsInWhatAListOfRolesLeavesOut(t *testing.T) {
	role := webInState()
	role["permissions_boundary"] = PolicyARN("limits")
	listed := File("aws/roles.json", Object{"Roles": []Object{{"RoleName": "web", "Arn": RoleARN("web")}}})
	s := With(OnManagedEKS, listed, Plans(Keeps("aws_iam_role.web", role)))().Snapshot(t)
	if got := shown(s, aws.Roles, "web") + shown(s, aws.AttachedPolicies, "web"); got != "limits[web-rights]" {
		t.Errorf("got %s", got)
	}
}
