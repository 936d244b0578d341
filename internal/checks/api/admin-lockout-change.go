package api

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/signin"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var adminSettings = check.InTerraform("keep an access entry with AmazonEKSClusterAdminPolicy for a role that will last.", "aws_eks_access_entry", "aws_eks_access_policy_association").
	InModule("list the admins' roles in {access_entries}, each with AmazonEKSClusterAdminPolicy under policy_associations.").
	Since(20, "enable_cluster_creator_admin_permissions", "Since version 20 the creator is no admin unless enable_cluster_creator_admin_permissions is true.").
	Or("add an aws_eks_access_entry and an aws_eks_access_policy_association with AmazonEKSClusterAdminPolicy for a role that will last.", "aws_eks_cluster").
	InModule("list the admins' roles in {access_entries}, each with AmazonEKSClusterAdminPolicy under policy_associations.").
	Since(20, "enable_cluster_creator_admin_permissions", "The cause is a new default: since version 20 the creator is no admin unless enable_cluster_creator_admin_permissions is true.")

// creatorEntries returns the access entries that follow whoever runs Terraform.
func creatorEntries(s *snapshot.Snapshot) (entries []*terraform.Managed) {
	for _, plan := range iac.Plans.Seen(s) {
		for _, r := range plan.Resources {
			if r.Type == "aws_eks_access_entry" && r.Key == "cluster_creator" && r.Action.Makes() {
				entries = append(entries, r)
			}
		}
	}
	return entries
}

// judgeNewCluster is for a cluster that is only planned.
func judgeNewCluster(s *snapshot.Snapshot, eks *aws.EKSCluster) check.Verdict {
	admins, gap := signin.Admins(s)
	fault := noAdminFault(s)
	hasCreator := eks.Birth.CreatorIsAdmin
	for _, r := range creatorEntries(s) {
		if entry, ok := snapshot.WholeIn[*aws.AccessEntry](r.After); ok && slices.Contains(admins, entry.ID) {
			hasCreator = true
			admins = xslices.Remove(admins, entry.ID)
			fault.Evidence = fact.EvidenceList{
				fact.Shows("the only admin", entry.ID, r.From).About(aws.AccessEntries.Ref(entry.ID)),
			}
		}
	}
	switch {
	case len(admins) > 0:
		return check.OK()
	case hasCreator:
		fault.Cause, fault.Severity = "only the creator", check.Warning
		fault.Summary = "Only whoever creates the new cluster will have admin access to it."
		fault.Why = "Everyone else is locked out, and so is the pipeline if a person applies it first."
	default:
		fault.Cause, fault.Severity = "no admin at all", check.Error
		fault.Summary = "Nobody will have admin access to the new cluster, not even whoever creates it."
		fault.Evidence.Show("bootstrap_cluster_creator_admin_permissions", "false", eks.From)
	}
	return check.Fail(fault).Unless(gap)
}

// blameChange adds to the finding of no admin who was one before.
func blameChange(s *snapshot.Snapshot, fault *check.Fault) {
	if s.Before == nil {
		return
	}
	admins, _ := signin.Admins(s.Before)
	for _, arn := range admins {
		fault.IfIntroduced = check.Error
		fault.Evidence.Add(
			fact.Shows("admin until this change", arn, signin.IsAdmin(s.Before, signin.Parse(arn)).From()).
				About(aws.AccessEntries.Ref(arn)),
		)
	}
}

func judgeCreatorEntry(s *snapshot.Snapshot) check.Verdict {
	return check.ForEach(creatorEntries(s), func(r *terraform.Managed) check.Verdict {
		old, wasThere := snapshot.WholeIn[*aws.AccessEntry](r.Before)
		planned, isKnown := snapshot.WholeIn[*aws.AccessEntry](r.After)
		if !wasThere || !isKnown || signin.IsAdmin(s, signin.Parse(old.ID)).Is(true) {
			return check.Skip()
		}
		return check.Fail(check.Fault{
			Cause:    "creator " + old.ID,
			Subjects: subject.List(r.Subject()),
			Severity: check.Error,
			Summary: "This plan takes admin access from " + signin.Parse(old.ID).Name +
				", and gives it to whoever made the plan.",
			Evidence: fact.EvidenceList{
				fact.Shows("the creator's entry today", old.ID, old.From).About(aws.AccessEntries.Ref(old.ID)),
				fact.Shows("the creator's entry in the plan", planned.ID, planned.From).About(aws.AccessEntries.Ref(planned.ID)),
			},
			Why: "Under enable_cluster_creator_admin_permissions the entry follows the identity that runs Terraform, so a plan from a laptop locks the pipeline out.",
			Remedy: check.Do(
				"Then set enable_cluster_creator_admin_permissions = false. Until that is done, plan and apply as " + old.ID +
					".",
			),
		})
	})
}

// judgeModeChange leaves the nodes' roles to node-role-unmapped.
func judgeModeChange(s *snapshot.Snapshot) (verdict check.Verdict) {
	mode := signin.Mode(s)
	if s.Before == nil || !mode.Is(aws.APIMode) || signin.Mode(s.Before).Is(aws.APIMode) {
		return check.Skip()
	}
	auth, gap := kube.ConfigMaps.Get(s.Before, kube.AWSAuthMap).Unpack()
	if auth == nil {
		return check.Unknown(gap)
	}
	var names []string
	fault := check.Fault{
		Cause: "API mode", Severity: check.Error,
		Evidence: fact.EvidenceList{fact.Shows("authentication mode in the plan", string(aws.APIMode), mode.From())},
		Why:      "The mode API does not read aws-auth, and there is no way back from it.",
		Remedy:   check.Do("Keep authentication_mode at API_AND_CONFIG_MAP until each of them has an access entry."),
	}
	for _, line := range slices.Concat(auth.Auth.Roles, auth.Auth.Users) {
		query := signin.Query{Principal: signin.Parse(line.ARN)}
		was, wasKnown := signin.Of(s.Before, query).Get()
		if (wasKnown && was.Flaw != signin.NoFlaw) || slices.Contains(line.Groups, signin.NodesGroup) {
			continue
		}
		now, gap := signin.Of(s, query).Unpack()
		verdict.Add(check.Unknown(gap))
		if gap == nil && now.Flaw != signin.NoFlaw {
			names = append(names, query.Name)
			fault.Evidence.Add(fact.Shows("only in aws-auth", line.ARN, auth.From).About(aws.AccessEntries.Ref(line.ARN)))
		}
	}
	if len(names) > 0 {
		fault.Summary = "This change locks out " + prose.Some(names, 3) + ", whom only aws-auth maps."
		verdict.Add(check.Fail(fault))
	}
	return verdict
}
