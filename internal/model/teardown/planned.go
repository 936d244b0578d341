package teardown

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func removes(s *snapshot.Snapshot, resourceType, name string) bool {
	return name != "" && iac.TouchedNamed(s, resourceType, name).Or(terraform.Touched{}).Removes
}

// ifChanged returns a gap if the plan changes a resource, which may move its interfaces. It is nil for EKS's cluster, whose
// subnets and security groups are followed.
func ifChanged(s *snapshot.Snapshot, resourceType, name string) *fact.Gap {
	if name == "" || resourceType == "aws_eks_cluster" || !iac.TouchedNamed(s, resourceType, name).IsKnown() {
		return nil
	}
	return fact.Need("where the interfaces of "+name+" are once the plan has changed it",
		"apply the change to that "+resourceType+" first, and plan the deletion afterwards")
}

// serviceTypes gives how the types of the resources begin that own an interface, by how its description does.
var serviceTypes = map[string][]string{
	aws.RDSInterface:    {"aws_db_instance", "aws_rds_cluster", "aws_docdb_cluster", "aws_neptune_cluster"},
	aws.CacheInterface:  {"aws_elasticache_"},
	aws.SearchInterface: {"aws_opensearch_domain", "aws_elasticsearch_domain"},
	aws.DMSInterface:    {"aws_dms_"},
	aws.BranchInterface: {"aws_eks_cluster", "aws_eks_node_group", "helm_release", "kube"},
}

// withoutInterfaces holds how the types of AWS's common resources begin that own no interface, instance or security group.
var withoutInterfaces = strings.Fields(`aws_acm_ aws_alb_ aws_autoscaling_ aws_cloudwatch_ aws_db_parameter_group aws_db_subnet_group
	aws_default_ aws_dynamodb_ aws_ebs_ aws_ec2_tag aws_ecr_ aws_efs_ aws_egress_only_ aws_eip aws_eks_access_ aws_eks_addon
	aws_eks_identity_ aws_eks_pod_identity_ aws_flow_log aws_iam_ aws_internet_gateway aws_key_pair aws_kms_ aws_launch_ aws_lb_
	aws_main_route_ aws_network_acl aws_route53_record aws_route53_zone aws_route_ aws_s3_ aws_secretsmanager_ aws_security_group_
	aws_sns_ aws_sqs_ aws_ssm_ aws_vpc_dhcp_ aws_vpc_ipv aws_vpc_peering_ aws_vpc_security_group_ aws_waf`)

func beginsWithAny(text string, starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(text, start) })
}

var touchedTypes = snapshot.Derive(func(s *snapshot.Snapshot) []string {
	return xslices.SortedSet(xslices.Map(iac.Touched(s).Or(nil), func(t terraform.Touched) string { return t.Type }))
})

// mayOwn returns the type of a resource in the plan that may own something whose description does not name its owner.
func mayOwn(s *snapshot.Snapshot, description string) (resourceType string, ok bool) {
	for start, starts := range serviceTypes {
		if strings.HasPrefix(description, start) {
			return xslices.Find(touchedTypes(s), func(t string) bool { return beginsWithAny(t, starts) })
		}
	}
	return xslices.Find(touchedTypes(s), func(t string) bool {
		isFollowed := terraform.IsNamed(t) || slices.Contains([]string{"aws_vpc", "aws_subnet", "aws_route"}, t)
		return strings.HasPrefix(t, "aws") && !isFollowed && !beginsWithAny(t, withoutInterfaces)
	})
}

// deletedObjects holds the objects of Kubernetes that the plan deletes one by one.
var deletedObjects = snapshot.Derive(func(s *snapshot.Snapshot) map[subject.Ref]bool {
	deleted := map[subject.Ref]bool{}
	for _, plan := range iac.Changing(s) {
		for _, r := range plan.Resources {
			for _, piece := range r.Before {
				if whole, ok := piece.(snapshot.Whole); ok && r.Action.Removes() && kube.TypeOf(whole.Kind) != nil {
					deleted[whole.Kind.Ref(whole.Key())] = true
				}
			}
		}
	}
	return deleted
})

// mayDeleteObjects returns the type of a resource that deletes objects which it does not name. Where the object in question is
// not known, that is any of Kubernetes that can lead to a load balancer.
func mayDeleteObjects(s *snapshot.Snapshot, isObjectUnknown bool) (resourceType string, ok bool) {
	starts := []string{terraform.HelmRelease, "argocd_", "flux_", "kustomization_"}
	if isObjectUnknown {
		starts = append(starts, "kubernetes_service", "kubernetes_ingress", "kubernetes_manifest", "kubernetes_namespace", "kubectl_")
	}
	touched, ok := xslices.Find(iac.Touched(s).Or(nil), func(t terraform.Touched) bool {
		return t.Removes && beginsWithAny(t.Type, starts) && !strings.HasPrefix(t.Type, "kubernetes_service_account")
	})
	return touched.Type, ok
}
