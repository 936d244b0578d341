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
)

var adminSettings = []check.Setting{
	{
		Types:      "aws_eks_access_entry aws_eks_access_policy_association",
		Advice:     "keep an access entry with AmazonEKSClusterAdminPolicy for a role that will last.",
		InModule:   "list the admins' roles in {access_entries}, each with AmazonEKSClusterAdminPolicy under policy_associations.",
		NewDefault: "Since version 20 the creator is no admin unless enable_cluster_creator_admin_permissions is true.", Since: 20, Input: "enable_cluster_creator_admin_permissions",
	},
	{
		Types:      "aws_eks_cluster",
		Advice:     "add an aws_eks_access_entry and an aws_eks_access_policy_association with AmazonEKSClusterAdminPolicy for a role that will last.",
		InModule:   "list the admins' roles in {access_entries}, each with AmazonEKSClusterAdminPolicy under policy_associations.",
		NewDefault: "The cause is a new default: since version 20 the creator is no admin unless enable_cluster_creator_admin_permissions is true.", Since: 20, Input: "enable_cluster_creator_admin_permissions",
	},
}

// creatorEntries returns the access entries that follow whoever runs Terraform.
func creatorEntries(s *snapshot.Snapshot) (entries []*terraform.Managed) {
	for _, plan := range iac.Plans.Of(s).Seen() {
		for _, r := range plan.Resources {
			if r.Type == "aws_eks_access_entry" && r.Key == "cluster_creator" && r.Action.Makes() {
				entries = append(entries, r)
			}
		}
	}
	return entries
}

// judgeNewCluster reports whether the cluster is only planned, and has been judged as such.
func judgeNewCluster(p *check.Pass, mode fact.Fact[aws.AuthMode]) bool {
	s := p.Snapshot
	eks, _ := aws.EKS(s)
	if !eks.IsNew() {
		return false
	}
	admins, gap := signin.Admins(s)
	fault := noAdminFault(p, mode, []string{eks.Birth.Subject})
	hasCreator := eks.Birth.CreatorIsAdmin
	for _, r := range creatorEntries(s) {
		if entry, ok := snapshot.WholeIn[*aws.AccessEntry](r.After); ok && slices.Contains(admins, entry.ID) {
			admins, hasCreator = slices.DeleteFunc(admins, func(arn string) bool { return arn == entry.ID }), true
			fault.Evidence = []fact.Evidence{fact.Shows("the only admin", entry.ID, r.From)}
		}
	}
	switch {
	case len(admins) > 0:
		p.OK()
	case p.Lacks(fault.Subjects, gap):
	case hasCreator:
		fault.Cause, fault.Severity, fault.IfIntroduced = "only the creator", check.Warning, 0
		fault.Summary = "Only whoever creates the new cluster will have admin access to it."
		fault.Why = "Everyone else is locked out, and so is the pipeline if a person applies it first."
		p.Fail(fault)
	default:
		fault.Cause, fault.Severity, fault.Summary = "no admin at all", check.Error, "Nobody will have admin access to the new cluster, not even whoever creates it."
		fault.Evidence = append(fault.Evidence, fact.Shows("bootstrap_cluster_creator_admin_permissions", "false", eks.From))
		p.Fail(fault)
	}
	return true
}

// blameChange adds to the finding of no admin who was one before.
func blameChange(s *snapshot.Snapshot, fault *check.Fault) {
	if s.Before == nil {
		return
	}
	admins, _ := signin.Admins(s.Before)
	for _, arn := range admins {
		fault.IfIntroduced = check.Error
		fault.Evidence = append(fault.Evidence, fact.Shows("admin until this change", arn, signin.IsAdmin(s.Before, signin.Parse(arn)).From()))
	}
}

func judgeCreatorEntry(p *check.Pass) {
	s := p.Snapshot
	for _, r := range creatorEntries(s) {
		old, wasThere := snapshot.WholeIn[*aws.AccessEntry](r.Before)
		planned, isKnown := snapshot.WholeIn[*aws.AccessEntry](r.After)
		if !wasThere || !isKnown || signin.IsAdmin(s, signin.Parse(old.ID)).Is(true) {
			continue
		}
		p.Fail(check.Fault{
			Cause: "creator " + old.ID, Subjects: []string{r.Address}, Severity: check.Error,
			Summary:  "This plan takes admin access from " + signin.Parse(old.ID).Name + ", and gives it to whoever made the plan.",
			Evidence: []fact.Evidence{fact.Shows("the creator's entry today", old.ID, old.From), fact.Shows("the creator's entry in the plan", planned.ID, planned.From)},
			Why:      "Under enable_cluster_creator_admin_permissions the entry follows the identity that runs Terraform, so a plan from a laptop locks the pipeline out.",
			Remedy:   []check.Step{check.Do("Then set enable_cluster_creator_admin_permissions = false. Until that is done, plan and apply as " + old.ID + ".")},
		})
	}
}

// judgeModeChange leaves the nodes' roles to node-role-unmapped.
func judgeModeChange(p *check.Pass, mode fact.Fact[aws.AuthMode], subjects []string) {
	s := p.Snapshot
	if s.Before == nil || !mode.Is(aws.APIMode) || signin.Mode(s.Before).Is(aws.APIMode) {
		return
	}
	auth := kube.ConfigMaps.Of(s.Before).Get(kube.AWSAuthMap)
	if p.Lacks(subjects, auth.Gap()) || auth.IsAbsent() {
		return
	}
	var names []string
	fault := check.Fault{
		Cause: "API mode", Subjects: subjects, Severity: check.Error,
		Evidence: []fact.Evidence{fact.Shows("authentication mode in the plan", string(mode.Value()), mode.From())},
		Why:      "The mode API does not read aws-auth, and there is no way back from it.",
		Remedy:   []check.Step{check.Do("Keep authentication_mode at API_AND_CONFIG_MAP until each of them has an access entry.")},
	}
	for _, line := range slices.Concat(auth.Value().Auth.Roles, auth.Value().Auth.Users) {
		query := signin.Query{Principal: signin.Parse(line.ARN)}
		was, is := signin.Of(s.Before, query), signin.Of(s, query)
		if (was.IsKnown() && was.Value().Flaw != signin.NoFlaw) || slices.Contains(line.Groups, signin.NodesGroup) || p.Lacks(subjects, is.Gap()) {
			continue
		}
		if is.Value().Flaw != signin.NoFlaw {
			names, fault.Evidence = append(names, query.Name), append(fault.Evidence, fact.Shows("only in aws-auth", line.ARN, auth.From()))
		}
	}
	if len(names) > 0 {
		fault.Summary = "This change locks out " + prose.Some(names, 3) + ", whom only aws-auth maps."
		p.Fail(fault)
	}
}
