package change

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var planRejected = &check.Check{
	Name:     "plan-rejected",
	Title:    "EKS will refuse a planned change or an upgrade",
	Severity: check.Error,
	Needs:    snapshot.Inputs{controllers.Needs, aws.Principals, aws.AddOns, aws.AddOnOffers, aws.UpdateIDs, aws.Updates},
	ByHand:   "it changes the plan or the network",
	Lines: check.Explains("InvalidParameterException: Unsupported Kubernetes minor version update from 1.31 to 1.33",
		`Unsupported Kubernetes minor version update`).
		Or("InvalidParameterException: Unsupported authentication mode update from API to CONFIG_MAP", `Unsupported authentication mode update`).
		Or("InvalidRequestException: The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] to perform this operation.",
			`authentication mode must be set to one of`).
		Or("ResourceInUseException: The specified access entry resource is already in use on this cluster.", `access entry resource is already in use`).
		Or("ResourceInUseException: Addon already exists.", `Addon already exists`).
		Or("InvalidParameterException: Addon version specified is not supported", `Addon version specified is not supported`).
		Or("InvalidRequestException: Provided subnets do not have enough free IP addresses. We need at least 5 IPs in each subnet", `need at least 5 IPs`),
	JudgesPlan: true,
	Run: func(p *check.Pass) check.Verdict {
		return check.All(plannedResources(p).Judge(p, judgeRequest), judgeRoomForUpgrade(p.Snapshot))
	},
}

func judgeRequest(s *snapshot.Snapshot, r *terraform.Managed) check.Verdict {
	switch {
	case r.Type == clusterType && r.Action == terraform.Update:
		planned, _ := snapshot.WholeIn[*aws.EKSCluster](r.Before)
		was, existed := aws.EKSClusters.Find(s.Before, planned.ID)
		eks, exists := aws.EKSClusters.Find(s, planned.ID)
		if !existed || !exists {
			return check.Unknown(aws.EKSClusters.GapForMore(s))
		}
		return check.All(judgeVersionStep(s, r, was, eks), judgeModeStep(r, was, eks))
	case r.Type == "aws_eks_access_entry" && r.Action.Makes():
		return judgeNewEntry(s, r)
	case r.Type == "aws_eks_addon" && r.Action != terraform.Keep && r.Action != terraform.Delete:
		return judgeAddOnRequest(s, r)
	}
	return check.Skip()
}

var modes = []aws.AuthMode{aws.ConfigMapMode, aws.MixedMode, aws.APIMode}

func judgeModeStep(r *terraform.Managed, was, eks *aws.EKSCluster) check.Verdict {
	before, _ := snapshot.WholeIn[*aws.EKSCluster](r.Before)
	after, _ := snapshot.WholeIn[*aws.EKSCluster](r.After)
	if after == nil || before.AuthMode == after.AuthMode {
		return check.OK()
	}
	today := cmp.Or(was.AuthMode, before.AuthMode)
	from, to := slices.Index(modes, today), slices.Index(modes, eks.AuthMode)
	switch {
	case from < 0 || to < 0:
		return check.Unknown(
			fact.Need("the authentication mode on both sides of "+r.Address, "set access_config.authentication_mode"),
		)
	case to == from || to == from+1:
		return check.OK()
	}
	remedy := "Keep authentication_mode at " + string(today) + ". Only a new cluster can have an earlier one."
	if to > from {
		remedy = "Apply " + string(aws.MixedMode) + " first. Then give every role in aws-auth an access entry, and go on to API."
	}
	return check.Fail(check.Fault{
		Cause:   "mode " + r.Address,
		Summary: "EKS refuses to take the authentication mode from " + string(today) + " to " + string(eks.AuthMode) + ".",
		Evidence: fact.EvidenceList{
			fact.Shows(
				"authentication mode today",
				string(today),
				was.From,
			),
			fact.Shows("in the plan", string(eks.AuthMode), r.From),
		},
		Why:    "The mode goes only from CONFIG_MAP to API_AND_CONFIG_MAP, and from that to API.",
		Remedy: check.Do(remedy),
	})
}

func judgeNewEntry(s *snapshot.Snapshot, r *terraform.Managed) check.Verdict {
	eks, isRead := aws.EKS(s)
	if !isRead || eks.AuthMode == "" {
		return check.Unknown(aws.EKSClusters.Need("the cluster's authentication mode"))
	}
	if eks.AuthMode == aws.ConfigMapMode {
		return check.Fail(check.Fault{
			Cause:    "entries without the API",
			Summary:  "EKS refuses these access entries: the cluster takes only the ConfigMap aws-auth.",
			Examples: fact.EvidenceList{fact.Shows("the plan creates", r.Address, r.From)},
			Evidence: fact.EvidenceList{fact.Shows("authentication mode", string(eks.AuthMode), eks.From)},
			Why:      "Access entries need the mode API_AND_CONFIG_MAP or API.",
			Remedy: check.Do(
				`Set the cluster's access_config.authentication_mode to "API_AND_CONFIG_MAP" in the same plan. That cannot be undone.`,
			),
		})
	}
	entry, isKnown := snapshot.WholeIn[*aws.AccessEntry](r.After)
	if twins := entriesMade(s, cmp.Or(entry, &aws.AccessEntry{}).ID); len(twins) > 1 {
		return check.Fail(check.Fault{
			Cause:    "twice " + entry.ID,
			Summary:  "EKS refuses the second of these access entries: they are for one principal.",
			Examples: fact.EvidenceList{fact.Shows("principal of "+r.Address, entry.ID, r.From)},
			Why:      "A principal has at most one entry. The EKS module makes one for the caller with enable_cluster_creator_admin_permissions.",
			Remedy:   check.Do("Keep one of them, and give it the policies of both."),
		})
	}
	if was, existed := aws.EKS(s.Before); eks.IsNew() || (existed && was.AuthMode == aws.ConfigMapMode) {
		return check.OK()
	} else if !isKnown {
		return check.Unknown(
			fact.Need("the principal of "+r.Address+", which is known only after apply", "apply what it depends on first"),
		)
	}
	if len(rolesMade(s, aws.NameInARN(entry.ID))) > 0 && !aws.Principals.Get(s.Before, entry.ID).IsKnown() {
		return check.OK()
	}
	return judgeExisting(s, r, existing{
		noun:     "an access entry for " + entry.ID,
		key:      entry.ID,
		importID: eks.ID + ":" + entry.ID,
		found:    fact.Map(aws.Principals.Get(s.Before, entry.ID), func(*aws.Principal) bool { return true }),
		why:      "EKS makes one by itself for the cluster's creator and for the role of a managed node group, and people add others by hand.",
	})
}

var entriesMade = snapshot.IndexEach(iac.InTerraform, func(r *terraform.Managed) []string {
	if entry, ok := snapshot.WholeIn[*aws.AccessEntry](r.After); ok && r.Action.Makes() {
		return []string{entry.ID}
	}
	return nil
})

var rolesMade = snapshot.IndexEach(iac.InTerraform, func(r *terraform.Managed) []string {
	if role, ok := snapshot.WholeIn[*aws.Role](r.After); ok && r.Action == terraform.Create {
		return []string{role.ID}
	}
	return nil
})

// An existing is what a plan creates, and the cluster may have already.
type existing struct {
	noun, key, importID, why string
	found                    fact.Fact[bool]
}

var removedByName = snapshot.IndexEach(iac.InTerraform, func(r *terraform.Managed) []string {
	if !r.Action.Removes() {
		return nil
	}
	return (&terraform.Managed{Before: r.Before}).Names()
})

func judgeExisting(s *snapshot.Snapshot, r *terraform.Managed, e existing) check.Verdict {
	remover, isRemoved := xslices.Find(
		removedByName(s, e.key),
		func(other *terraform.Managed) bool { return other.Type == r.Type },
	)
	switch {
	case isRemoved && remover == r && !r.DeletesLast:
		return check.OK()
	case isRemoved && remover != r:
		return check.Unknown(fact.Need("whether Terraform deletes "+remover.Address+" before it creates "+r.Address,
			"if they are the same, add a block moved"))
	case !e.found.IsKnown():
		return check.OK().Unless(e.found.Gap())
	}
	fault := check.Fault{
		Cause:   "exists " + r.Address,
		Summary: "EKS refuses to create " + e.noun + ": the cluster has it already.",
		Evidence: fact.EvidenceList{
			fact.Shows("the plan "+string(r.Action), r.Address, r.From),
			fact.Shows("exists today", e.key, e.found.From()),
		},
		Why:    e.why,
		Remedy: check.Do("Import it, and plan again:", shell.New("terraform", "import", r.Address, e.importID)),
	}
	if remover == r {
		fault.Why = "The new one is made before the old one goes."
		fault.Remedy = check.Do("Take create_before_destroy off " + r.Address + ".")
	}
	return check.Fail(fault)
}

func judgeAddOnRequest(s *snapshot.Snapshot, r *terraform.Managed) (verdict check.Verdict) {
	request, isKept := snapshot.PieceIn[aws.AddOnRequest](r.After)
	if !isKept {
		return check.Unknown(snapshot.Added[bool]{}.Fact(r.From).Gap())
	} else if request.Name == "" {
		return check.Unknown(
			fact.Need("the name of "+r.Address+", which is known only after apply", "apply what it depends on first"),
		)
	}
	eks, isRead := aws.EKS(s)
	if r.Action == terraform.Create && (!isRead || !eks.IsNew()) {
		verdict = judgeExisting(s, r, existing{
			noun: "the add-on " + request.Name, key: request.Name, importID: s.Name.Or("CLUSTER") + ":" + request.Name,
			found: fact.Map(aws.AddOns.Get(s.Before, request.Name), func(*aws.AddOn) bool { return true }),
			why:   "resolve_conflicts_on_create only adopts a copy that is no add-on of EKS.",
		})
	}
	switch {
	case request.IsPending:
		verdict.Add(check.Unknown(fact.Need("the version of "+r.Address+", which is known only after apply",
			"take it from the data source aws_eks_addon_version, with a Kubernetes version that is known")))
	case request.IsSame || request.Version == "":
		verdict.Add(check.OK())
	case !isRead || eks.Version == "":
		verdict.Add(check.Unknown(aws.EKSClusters.Need("the cluster's version")))
	default:
		verdict.Add(judgeAddOnVersion(s, r, request, eks))
	}
	return verdict
}

func judgeAddOnVersion(s *snapshot.Snapshot, r *terraform.Managed, request aws.AddOnRequest, eks *aws.EKSCluster) check.Verdict {
	offered := aws.IsOffered(s, request.Name, request.Version, eks.Version)
	if !offered.Is(false) {
		return check.OK().Unless(offered.Gap())
	}
	offer, _ := aws.AddOnOffers.Find(s, request.Name)
	return check.Fail(check.Fault{
		Cause:   "version " + r.Address,
		Summary: "EKS refuses " + request.Name + " " + request.Version + ": it does not offer that version for Kubernetes " + eks.Version + ".",
		Evidence: fact.EvidenceList{
			fact.Shows("addon_version of "+r.Address, request.Version, r.From),
			fact.Shows("Kubernetes version", eks.Version, eks.From), offer.Evidence(eks.Version),
		},
		Why:    "Each version of an add-on is built for some versions of Kubernetes.",
		Remedy: check.Do("Set addon_version to one that is offered, such as " + offer.Versions[eks.Version][0] + "."),
	})
}
