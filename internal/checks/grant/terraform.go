package grant

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const mostAddresses = 3

var byName = snapshot.IndexEach(iac.InTerraform, (*terraform.Managed).Names)

// managing returns the resources of Terraform that make or change a record.
func managing(s *snapshot.Snapshot, ref subject.Ref) []*terraform.Managed {
	return xslices.Filter(byName(s, ref.Key()), func(r *terraform.Managed) bool {
		return slices.ContainsFunc(policyTypes, func(prefix string) bool { return strings.HasPrefix(r.Type, prefix) })
	})
}

// policyTypes begin the types of the resources that hold or attach a policy. Others may have the same name.
var policyTypes = []string{
	"aws_iam_role", "aws_iam_policy", "aws_kms_key", "aws_kms_grant", "aws_s3_bucket", "aws_ecr_repository_policy",
	"aws_vpc_endpoint", "aws_eks_pod_identity_association", "aws_efs_file_system_policy",
}

// holderTypes are those of the resources that hold a policy's text.
var holderTypes = []string{
	"aws_iam_role", "aws_iam_role_policy", "aws_iam_policy", "aws_kms_key", "aws_kms_key_policy", "aws_s3_bucket_policy",
	"aws_ecr_repository_policy", "aws_vpc_endpoint", "aws_vpc_endpoint_policy", "aws_eks_pod_identity_association",
	"aws_efs_file_system_policy",
}

// isDeleted reports whether a plan deletes the role whose policies a gate holds.
func isDeleted(s *snapshot.Snapshot, gate iam.Gate) bool {
	_, remains := aws.Roles.Find(s, gate.Ref.Key())
	return !remains &&
		slices.ContainsFunc(managing(s, gate.Ref), func(r *terraform.Managed) bool { return r.Type == "aws_iam_role" })
}

func isRole(r *terraform.Managed) bool {
	return r.Type == "aws_iam_role" && r.Action != terraform.Delete
}

func addresses(resources []*terraform.Managed) string {
	return prose.Some(xslices.Map(resources, func(r *terraform.Managed) string { return r.Address }), mostAddresses)
}

// inCode returns " (ADDRESS in Terraform)" for a policy that Terraform holds, and otherwise "".
func inCode(s *snapshot.Snapshot, policy subject.Ref) string {
	holders := xslices.Filter(managing(s, policy), func(r *terraform.Managed) bool {
		return r.Action != terraform.Delete && slices.Contains(holderTypes, r.Type)
	})
	if len(holders) == 0 {
		return ""
	}
	return " (" + addresses(holders) + " in Terraform)"
}

// undoPlan names what a plan takes from a gate's policies, or changes in them.
func undoPlan(s *snapshot.Snapshot, gate iam.Gate) (remedy check.Remedy) {
	refs := append(xslices.Map(gate.Policies, func(p iam.Policy) subject.Ref { return p.Ref }), gate.Ref)
	resources := xslices.Distinct(xslices.FlatMap(refs, func(ref subject.Ref) []*terraform.Managed { return managing(s, ref) }))
	for _, action := range []terraform.Action{terraform.Delete, terraform.Replace, terraform.Update} {
		if changed := xslices.Filter(resources, func(r *terraform.Managed) bool { return r.Action == action }); len(changed) > 0 {
			remedy.Add(
				check.Do(
					"This plan " + string(
						action,
					) + " " + addresses(
						changed,
					) + ". If that took the right away by mistake, undo it.",
				),
			)
		}
	}
	return remedy
}
