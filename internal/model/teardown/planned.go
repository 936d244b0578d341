package teardown

import (
	"regexp"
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

// serviceTypes gives the types of the resources that own an interface, by how its description begins.
var serviceTypes = map[string][]string{
	aws.RDSInterface: {
		"aws_db_instance",
		"aws_rds_cluster_instance",
		"aws_docdb_cluster_instance",
		"aws_neptune_cluster_instance",
	},
	aws.CacheInterface:  {"aws_elasticache_cluster", "aws_elasticache_replication_group", "aws_elasticache_serverless_cache"},
	aws.SearchInterface: {"aws_opensearch_domain", "aws_elasticsearch_domain"},
	aws.DMSInterface:    {"aws_dms_replication_instance", "aws_dms_replication_config"},
}

// makersOfMachines are the types that make instances and security groups which are no resources of the plan.
var makersOfMachines = strings.Fields(`aws_batch_compute_environment aws_cloud9_environment_ec2 aws_cloudformation_stack
	aws_cloudhsm_v2_cluster aws_directory_service_directory aws_ec2_fleet aws_elastic_beanstalk_environment aws_emr_cluster
	aws_guardduty_detector_feature aws_sagemaker_domain aws_spot_fleet_request aws_spot_instance_request`)

// withoutInterfaces holds how the types of AWS's common resources begin that own no interface.
var withoutInterfaces = strings.Fields(
	`aws_acm_ aws_alb_ aws_appautoscaling_ aws_autoscaling_ aws_cloudwatch_ aws_db_parameter_group aws_db_subnet_group
	aws_default_ aws_dynamodb_ aws_ebs_ aws_ec2_tag aws_ec2_transit_gateway_route aws_ecr_ aws_efs_ aws_egress_only_ aws_eip aws_eks_access_ aws_eks_addon
	aws_eks_identity_ aws_eks_pod_identity_ aws_flow_log aws_iam_ aws_internet_gateway aws_key_pair aws_kms_ aws_launch_ aws_lb_
	aws_main_route_ aws_network_acl aws_route53_record aws_route53_zone aws_route_ aws_s3_ aws_secretsmanager_ aws_security_group_
	aws_sns_ aws_sqs_ aws_ssm_ aws_vpc_dhcp_ aws_vpc_ipv aws_vpc_peering_ aws_vpc_security_group_ aws_waf`,
)

func beginsWithAny(text string, starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(text, start) })
}

var removedTypes = snapshot.Derive(func(s *snapshot.Snapshot) []string {
	removed := xslices.Filter(iac.Touched(s).Or(nil), func(t terraform.Touched) bool { return t.Removes })
	return xslices.SortedSet(xslices.Map(removed, func(t terraform.Touched) string { return t.Type }))
})

var removedNames = snapshot.Index(
	func(s *snapshot.Snapshot) []terraform.Touched {
		return xslices.Filter(iac.Touched(s).Or(nil), func(t terraform.Touched) bool { return t.Removes && t.Name != "" })
	},
	func(t terraform.Touched) string { return t.Name },
)

// removesAny returns one of the types of which the plan removes a resource.
func removesAny(s *snapshot.Snapshot, types []string) (resourceType string, ok bool) {
	return xslices.Find(removedTypes(s), func(t string) bool { return slices.Contains(types, t) })
}

// mayOwn returns the type of a resource that the plan removes, and that may own an interface whose owner is not known.
func mayOwn(s *snapshot.Snapshot, description string) (resourceType string, ok bool) {
	if description == aws.BranchInterface { // that of a pod
		return removesAny(s, []string{"aws_eks_cluster", "aws_eks_node_group", terraform.HelmRelease})
	}
	for start, types := range serviceTypes {
		if strings.HasPrefix(description, start) {
			return removesAny(s, xslices.Without(types, terraform.IsNamed))
		}
	}
	return xslices.Find(removedTypes(s), func(t string) bool {
		return strings.HasPrefix(t, "aws") && !terraform.IsNamed(t) && t != "aws_vpc" && t != "aws_route" &&
			!beginsWithAny(t, withoutInterfaces)
	})
}

// goesWithService reports whether an interface is that of a database, a cache or the like that the plan removes.
func goesWithService(s *snapshot.Snapshot, eni *aws.Interface, use aws.InterfaceUse) bool {
	if use.Mentions != "" && len(removedNames(s, use.Mentions)) > 0 {
		return true
	}
	if eni.Description == aws.RDSInterface { // it has no name, so one that has its groups and subnet has to go, and none to stay
		fits := func(db *aws.Database) bool { return db.MayOwn(eni) }
		return aws.Databases.Any(s.Before, fits) && !aws.Databases.Any(s, fits)
	}
	// A cache's nodes have its name and a number, and a Kafka cluster's ARN has its name before an id.
	name := eni.Description[strings.LastIndexByte(eni.Description, ' ')+1:]
	if _, arn, isOfKafka := strings.Cut(name, ":cluster/"); isOfKafka {
		name, _, _ = strings.Cut(arn, "/")
		return removes(s, "aws_msk_cluster", name)
	}
	for start, types := range serviceTypes {
		isRemoved := func(t string) bool {
			return removes(s, t, name) || removes(s, t, nodeNumber.ReplaceAllString(name, ""))
		}
		if strings.HasPrefix(eni.Description, start) && slices.ContainsFunc(types, isRemoved) {
			return true
		}
	}
	return false
}

var nodeNumber = regexp.MustCompile(`(?:-\d{4})?-\d{3,4}$`)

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
		starts = append(
			starts,
			"kubernetes_service",
			"kubernetes_ingress",
			"kubernetes_manifest",
			"kubernetes_namespace",
			"kubectl_",
		)
	}
	touched, ok := xslices.Find(iac.Touched(s).Or(nil), func(t terraform.Touched) bool {
		return t.Removes && beginsWithAny(t.Type, starts) && !strings.HasPrefix(t.Type, "kubernetes_service_account")
	})
	return touched.Type, ok
}
