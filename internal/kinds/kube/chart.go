package kube

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A chart says how a known controller's chart makes its Deployment and its ServiceAccount. Values are named by their paths.
type chart struct {
	software Software
	// container is the controller's as the chart's defaults make it, without its Options and its tag.
	container Container
	// name is what follows the release's in the objects' names, unless the chart fixes them as workload and account.
	name, workload, account string
	// prefix comes before the values on its pods, and accountValues holds create, name and annotations.
	prefix, accountValues string
	// tagValue overrides the image's tag, which tagOf tells from the chart's version. That is nil where it does not follow.
	tagValue string
	tagOf    func(version string) string
	// Without one of needs it installs no controller, and with one of unless it may install anything.
	needs, unless []string
	// variables holds the values that give the container further ones.
	variables []string
	// hides holds the other values that decide a flag which models read, or a variable in capitals.
	// They are never kept, so where one changes, that flag or variable is unknown.
	hides map[string]string
	// brings holds the other kinds that it makes objects of, with the values that decide which.
	brings map[snapshot.Kind][]string
}

// charts holds them by name. It is filled here since it refers to the kinds.
var charts map[string]*chart

func init() {
	driver := map[snapshot.Kind][]string{
		DaemonSets:     nil,
		CSIDrivers:     nil,
		CSINodes:       nil,
		StorageClasses: {"storageClasses", "defaultStorageClass"},
	}
	charts = map[string]*chart{
		"aws-load-balancer-controller": {
			software: LoadBalancerController, name: "aws-load-balancer-controller",
			container: Container{
				Name: "aws-load-balancer-controller", Image: "public.ecr.aws/eks/aws-load-balancer-controller",
				Flags: map[string]string{"ingress-class": "alb"},
			},
			accountValues: "serviceAccount", tagValue: "image.tag", tagOf: balancerRelease,
			needs: []string{"clusterName"}, variables: []string{"env", "envSecretName", "envFrom"},
			hides: map[string]string{
				"certDiscovery":                         "allowed-certificate-authority-arns",
				"controllerConfig.featureGates":         "feature-gates",
				"defaultLoadBalancerScheme":             "default-load-balancer-scheme",
				"defaultTags":                           "default-tags",
				"defaultTargetType":                     "default-target-type",
				"enableManageBackendSecurityGroupRules": "enable-manage-backend-security-group-rules",
				"enableShield":                          "enable-shield",
				"enableWaf":                             "enable-waf",
				"enableWafv2":                           "enable-wafv2",
				"ingressClass":                          "ingress-class",
				"loadBalancerClass":                     "load-balancer-class",
				"serviceTargetENISGTags":                "service-target-eni-security-group-tags",
				"tolerateNonExistentBackendAction":      "tolerate-non-existent-backend-action",
				"tolerateNonExistentBackendService":     "tolerate-non-existent-backend-service",
				"vpcTags":                               "aws-vpc-tags",
				"watchNamespace":                        "watch-namespace",
			},
			brings: map[snapshot.Kind][]string{
				IngressClasses:     {"ingressClass", "createIngressClassResource", "ingressClassConfig", "ingressClassParams"},
				IngressClassParams: {"ingressClassParams"},
				MutatingWebhooks:   {"enableServiceMutatorWebhook"},
				ValidatingWebhooks: nil,
			},
		},
		"karpenter": {
			software: Karpenter, name: "karpenter",
			container:     Container{Name: "controller", Image: "public.ecr.aws/karpenter/controller"},
			accountValues: "serviceAccount", tagValue: "controller.image.tag", tagOf: sameRelease,
			// Before 0.32 it has its settings under other names, and puts them into a ConfigMap.
			needs: []string{"settings.clusterName"}, unless: []string{"settings.aws"},
			variables: []string{"controller.env", "controller.envFrom"},
			hides: map[string]string{
				"settings.eksControlPlane": "EKS_CONTROL_PLANE",
				"settings.featureGates":    "FEATURE_GATES",
				"settings.isolatedVPC":     "ISOLATED_VPC",
			},
		},
		"cluster-autoscaler": {
			software: Autoscaler, name: "aws-cluster-autoscaler",
			container: Container{
				Name: "aws-cluster-autoscaler", Image: "registry.k8s.io/autoscaling/cluster-autoscaler",
				Flags: map[string]string{"cloud-provider": "aws"},
			},
			accountValues: "rbac.serviceAccount", tagValue: "image.tag",
			needs: []string{"autoDiscovery.clusterName", "autoscalingGroups"}, unless: []string{"extraObjects"},
			variables: []string{"extraEnv", "extraEnvConfigMaps", "extraEnvSecrets", "envFromConfigMap", "envFromSecret"},
			hides: map[string]string{
				"autoDiscovery.tags":                  discoveryFlag,
				"autoscalingGroups":                   "nodes",
				"awsAccessKeyID":                      "AWS_ACCESS_KEY_ID",
				"customArgs":                          MoreFlags,
				"extraArgs.node-group-auto-discovery": discoveryFlag,
				"extraArgs.nodes":                     "nodes",
			},
		},
		"aws-ebs-csi-driver": {
			software: EBSDriver, name: "aws-ebs-csi-driver", workload: "ebs-csi-controller", account: "ebs-csi-controller-sa",
			container: Container{
				Name: "ebs-plugin", Image: "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver",
				Env: map[string]string{"AWS_ACCESS_KEY_ID": redact.PerhapsSet, "CSI_NODE_NAME": redact.SetElsewhere},
			},
			prefix: "controller.", accountValues: "controller.serviceAccount", tagValue: "image.tag",
			unless: []string{"nodeComponentOnly", "extraDeploy"}, variables: []string{"controller.env", "controller.envFrom"},
			hides: map[string]string{
				"controller.additionalArgs":  MoreFlags,
				"controller.extraVolumeTags": "extra-tags",
				"controller.k8sTagClusterId": "k8s-tag-cluster-id",
			},
			brings: driver,
		},
		"aws-efs-csi-driver": {
			software: EFSDriver, name: "aws-efs-csi-driver", workload: "efs-csi-controller", account: "efs-csi-controller-sa",
			container: Container{
				Name: "efs-plugin", Image: "public.ecr.aws/efs-csi-driver/amazon/aws-efs-csi-driver",
				Env: map[string]string{"CSI_NODE_NAME": redact.SetElsewhere},
			},
			prefix: "controller.", accountValues: "controller.serviceAccount", tagValue: "image.tag",
			unless: []string{"controller.create", "controller.name"}, variables: []string{"controller.env"},
			hides: map[string]string{"controller.tags": "tags"}, brings: driver,
		},
		"external-dns": {
			software: ExternalDNS,
			name:     "external-dns",
			container: Container{
				Name: "external-dns", Image: "registry.k8s.io/external-dns/external-dns",
				Flags: map[string]string{"provider": "aws"},
			},
			accountValues: "serviceAccount",
			tagValue:      "image.tag",
			// Bitnami's chart has the same name, and is told by the values that only it has.
			unless: []string{"namespaceOverride", "extraDeploy", "aws", "extraEnvVars"},
			variables: []string{
				"env",
			},
			hides: map[string]string{"provider": "provider", "sources": "source", "extraArgs": MoreFlags},
		},
	}
}

// discoveryFlag is where the cluster autoscaler has its cluster's name.
const discoveryFlag = "node-group-auto-discovery"

var chartVersion = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})$`)

func sameRelease(version string) string { return chartVersion.FindString(version) }

// balancerRelease gives no patch number for chart 1.N, whose own is not that of controller 2.N.
func balancerRelease(version string) string {
	switch match := chartVersion.FindStringSubmatch(version); {
	case match == nil || match[1] == "0":
		return ""
	case match[1] == "1":
		return "v2." + match[2]
	}
	return "v" + strings.TrimPrefix(version, "v")
}

// hasDefaultRegion matches the versions of the cluster autoscaler's chart before 9.46.4, which default to us-east-1.
var hasDefaultRegion = regexp.MustCompile(`^v?(?:[0-8]\.|9\.(?:[1-3]?\d|4[0-5])\.|9\.46\.[0-3]$)`)
