package loadbalancer

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var sharedSubnetDeletable = &check.Check{
	Name:       "shared-subnet-deletable",
	Title:      "kops delete cluster would delete a subnet that the cluster did not create",
	Severity:   check.Warning,
	Needs:      controllers.Needs,
	Hops:       hop.SubnetTags,
	AffectedBy: []edit.Kind{edit.SubnetTag},
	Lines: check.Explains(`DependencyViolation: The subnet 'subnet-0123456789abcdef0' has dependencies and cannot be deleted`, `subnet \S+ has dependencies`, `subnet:subnet-\w+ still has dependencies`).
		Or(`not making progress deleting resources; giving up`, `not making progress deleting resources`),
	Terraform: check.InTerraform(`take KubernetesCluster out of tags, and give kubernetes.io/cluster/NAME the value "shared".`,
		"aws_subnet", "aws_ec2_tag"),
	Applies: controllers.MayBeSelfManaged,
	Run:     check.Each(kopsSubnets, judgeDeletable),
}

func kopsSubnets(p *check.Pass) check.Subjects[*aws.Subnet] {
	list := check.Records(aws.Subnets)(p)
	if spec, ok := iac.Kops(p.Snapshot); ok {
		for _, id := range spec.SharedSubnets {
			list.Rest.Add(check.Unknown(aws.Subnets.Require(p.Snapshot, id).Gap()).About(aws.Subnets.Ref(id)))
		}
	}
	return list
}

// judgeDeletable mirrors ListSubnets of kops, which finds subnets by the legacy
// tag alone, and spares those whose cluster tag is exactly shared.
func judgeDeletable(s *snapshot.Snapshot, subnet *aws.Subnet) check.Verdict {
	legacy := subnet.Tags[aws.LegacyClusterKey]
	key := aws.ClusterKey(legacy)
	if legacy == "" || subnet.Tags[key] == "shared" {
		return check.OK()
	}
	cluster, gap := s.Name.Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}

	spec, hasSpec := iac.Kops(s)
	others := xslices.Remove(subnet.Tags.ClusterKeys(), legacy)
	var notOwn fact.Evidence
	switch {
	case legacy != cluster:
		return check.OK()
	case hasSpec && slices.Contains(spec.SharedSubnets, subnet.ID):
		notOwn = fact.Shows("kops spec", "names "+subnet.ID+" as an existing subnet", spec.From)
	case len(others) > 0:
		notOwn = fact.Shows("other clusters of "+subnet.ID, prose.List(others), subnet.From)
	// kops names the subnets that it creates after the cluster.
	case hasSpec || (subnet.Tags[key] == "owned" && strings.HasSuffix(subnet.Tags["Name"], "."+legacy)):
		return check.OK()
	default:
		return check.Unknown(iac.KopsSpecs.GapForMore(s))
	}

	tags := aws.LegacyClusterKey + "=" + legacy + ", no " + key
	if subnet.Tags.Has(key) {
		tags = aws.LegacyClusterKey + "=" + legacy + ", " + key + "=" + subnet.Tags[key]
	}
	ids := []string{subnet.ID}
	remedy := check.Edit(s, "Mark the subnets as shared, which also keeps them discoverable:", tagSubnets(s, ids, key, shared)...).
		Then(check.Edit(s, "Then remove the legacy tag, on which kops before 1.7 deletes a subnet whatever else it has:", tagSubnets(s, ids, aws.LegacyClusterKey, edit.None)...))
	if !controllers.Cloud(s).Version.AtLeast(1, 6) {
		remedy = remedy[:1].Do(
			"This version of Kubernetes finds subnets only by the legacy tag, on which kops before 1.7 deletes them even so. " +
				"Upgrade, or remove that tag and attach load balancers' subnets by hand.",
		)
	}
	return check.Fail(check.Fault{
		Cause: aws.LegacyClusterKey,

		Summary:  "kops delete cluster would try to delete subnets that this cluster did not create.",
		Evidence: fact.EvidenceList{fact.Shows("tags of "+subnet.Label(), tags, subnet.From), notOwn},
		Why: "kops takes every subnet with the tag " + aws.LegacyClusterKey + " for the cluster's own, unless " + key +
			" is exactly shared.",
		Remedy: remedy,
	})
}
