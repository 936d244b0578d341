package snapshot

import "github.com/kubeseam/kubeseam/internal/fact"

// A Kind is one sort of record, with the words that tell a user how to supply it.
// Checks declare the kinds that they need, and live sources read only those.
type Kind struct {
	Name string
	// Advice says how to supply a kind that no single API lists.
	Advice string

	// Resource and Group name a Kubernetes resource; Actions are IAM actions.
	Resource, Group string
	Namespaced      bool
	// Keys, if not empty, are the only objects that a live read asks for.
	Keys    []string
	Actions []string

	// Joins is a kind that this one adds to or stands in for, or nil. A check that needs that kind gets this one too.
	Joins *Kind
	// calls are those of the AWS CLI that print it.
	calls []call
}

func kubeKind(name, resource, group string, namespaced bool) *Kind {
	return &Kind{Name: name, Resource: resource, Group: group, Namespaced: namespaced}
}

func awsKind(name string, saved call, actions ...string) *Kind {
	return &Kind{Name: name, Actions: actions, calls: []call{saved}}
}

func (k *Kind) joining(other *Kind) *Kind {
	k.Joins = other
	return k
}

// and adds a further call that the kind needs.
func (k *Kind) and(saved call) *Kind {
	k.calls = append(k.calls, saved)
	return k
}

// Kinds read from Kubernetes.
var (
	Nodes               = kubeKind("Nodes", "nodes", "", false)
	Pods                = kubeKind("pods", "pods", "", true)
	Services            = kubeKind("Services", "services", "", true)
	Endpoints           = kubeKind("Endpoints", "endpoints", "", true)
	Events              = kubeKind("events", "events", "", true)
	EndpointSlices      = kubeKind("EndpointSlices", "endpointslices", "discovery.k8s.io", true)
	Deployments         = kubeKind("Deployments", "deployments", "apps", true)
	DaemonSets          = kubeKind("DaemonSets", "daemonsets", "apps", true)
	Ingresses           = kubeKind("Ingresses", "ingresses", "networking.k8s.io", true)
	IngressClasses      = kubeKind("IngressClasses", "ingressclasses", "networking.k8s.io", false)
	MutatingWebhooks    = kubeKind("mutating webhooks", "mutatingwebhookconfigurations", "admissionregistration.k8s.io", false)
	Bindings            = kubeKind("TargetGroupBindings", "targetgroupbindings", "elbv2.k8s.aws", true)
	IngressClassParams  = kubeKind("IngressClassParams", "ingressclassparams", "elbv2.k8s.aws", false)
	AutoModeParams      = kubeKind("IngressClassParams of Auto Mode", "ingressclassparams", "eks.amazonaws.com", false)
	NodeClasses         = kubeKind("EC2NodeClasses", "ec2nodeclasses", "karpenter.k8s.aws", false)
	RoleBindings        = kubeKind("ClusterRoleBindings", "clusterrolebindings", "rbac.authorization.k8s.io", false)
	ClusterRoles        = kubeKind("ClusterRoles", "clusterroles", "rbac.authorization.k8s.io", false)
	ValidatingWebhooks  = kubeKind("validating webhooks", "validatingwebhookconfigurations", "admissionregistration.k8s.io", false)
	APIServices         = kubeKind("APIServices", "apiservices", "apiregistration.k8s.io", false)
	ServiceAccounts     = kubeKind("ServiceAccounts", "serviceaccounts", "", true)
	Volumes             = kubeKind("PersistentVolumes", "persistentvolumes", "", false)
	Claims              = kubeKind("PersistentVolumeClaims", "persistentvolumeclaims", "", true)
	StorageClasses      = kubeKind("StorageClasses", "storageclasses", "storage.k8s.io", false)
	CSINodes            = kubeKind("CSINodes", "csinodes", "storage.k8s.io", false)
	CSIDrivers          = kubeKind("CSIDrivers", "csidrivers", "storage.k8s.io", false)
	NodePools           = kubeKind("NodePools", "nodepools", "karpenter.sh", false)
	ENIConfigs          = kubeKind("ENIConfigs", "eniconfigs", "crd.k8s.amazonaws.com", false)
	IPPools             = kubeKind("Calico's IPPools", "ippools", "crd.projectcalico.org", false)
	Issuers             = kubeKind("Issuers", "issuers", "cert-manager.io", true)
	ClusterIssuers      = kubeKind("ClusterIssuers", "clusterissuers", "cert-manager.io", false)
	ManagedCertificates = kubeKind("Certificates", "certificates", "cert-manager.io", true)
	Challenges          = kubeKind("Challenges", "challenges", "acme.cert-manager.io", true)

	// Other ConfigMaps are large, and often hold what should have been a Secret.
	ConfigMaps = &Kind{
		Name: "ConfigMaps", Resource: "configmaps", Namespaced: true,
		Keys: []string{AWSAuthMap, VPCCNIMap, ClusterInfoMap, KubeadmMap, KubeletConfigMap, ProxyMap, ProxyConfigMap, CiliumMap, FlannelMap, NginxMap},
	}

	ServerVersions = &Kind{Name: "the Kubernetes version"}

	AutoModeBindings = &Kind{
		Name: "TargetGroupBindings of Auto Mode", Resource: "targetgroupbindings", Group: "eks.amazonaws.com", Namespaced: true,
		Joins: Bindings,
	}
	// Only those in manifests matter, for the claims that they will make. A running one has its claims.
	StatefulSets = &Kind{Name: "StatefulSets", Namespaced: true, Joins: Claims}
)

// Kinds read from AWS.
var (
	VPCs          = awsKind("VPCs", once("ec2 describe-vpcs"), "ec2:DescribeVpcs")
	VPCAttributes = awsKind("the VPC's DNS attributes", vpcAttribute(DNSSupport), "ec2:DescribeVpcAttribute").
			and(vpcAttribute(DNSHostnames))
	DHCPOptions    = awsKind("the DHCP option set", once("ec2 describe-dhcp-options"), "ec2:DescribeDhcpOptions")
	Subnets        = awsKind("subnets", once("ec2 describe-subnets"), "ec2:DescribeSubnets")
	RouteTables    = awsKind("route tables", once("ec2 describe-route-tables"), "ec2:DescribeRouteTables")
	Zones          = awsKind("zones", once("ec2 describe-availability-zones"), "ec2:DescribeAvailabilityZones")
	SecurityGroups = awsKind("security groups", once("ec2 describe-security-groups"), "ec2:DescribeSecurityGroups")
	Instances      = awsKind("instances", once("ec2 describe-instances"), "ec2:DescribeInstances")
	Interfaces     = awsKind("network interfaces", once("ec2 describe-network-interfaces"), "ec2:DescribeNetworkInterfaces")

	NetworkACLs = awsKind("network ACLs", once("ec2 describe-network-acls"), "ec2:DescribeNetworkAcls")
	PrefixLists = awsKind("the entries of prefix lists",
		byKey("ec2 get-managed-prefix-list-entries", "--prefix-list-id").
			from("ec2 describe-managed-prefix-lists", "PrefixLists[].PrefixListId"),
		"ec2:GetManagedPrefixListEntries")
	NATGateways   = awsKind("NAT gateways", once("ec2 describe-nat-gateways"), "ec2:DescribeNatGateways")
	VPCEndpoints  = awsKind("VPC endpoints", once("ec2 describe-vpc-endpoints"), "ec2:DescribeVpcEndpoints")
	InstanceTypes = awsKind("instance types", byKey("ec2 describe-instance-types", "--instance-types"), "ec2:DescribeInstanceTypes")

	LaunchTemplates = awsKind("launch templates",
		byKey("ec2 describe-launch-template-versions", templateIDFlag).
			from("ec2 describe-launch-templates", "LaunchTemplates[].LaunchTemplateId"),
		"ec2:DescribeLaunchTemplateVersions")
	LaunchConfigurations = awsKind("launch configurations", once("autoscaling describe-launch-configurations"),
		"autoscaling:DescribeLaunchConfigurations").joining(LaunchTemplates)
	Images = awsKind("the nodes' AMIs",
		byKey("ec2 describe-images", "--image-ids").from("ec2 describe-instances", "Reservations[].Instances[].ImageId"),
		"ec2:DescribeImages")
	InstanceData = awsKind("user data",
		byKey("ec2 describe-instance-attribute --attribute userData", "--instance-id").
			from("ec2 describe-instances", "Reservations[].Instances[].InstanceId"),
		"ec2:DescribeInstanceAttribute")
	ScalingGroups = awsKind("Auto Scaling groups", once("autoscaling describe-auto-scaling-groups"),
		"autoscaling:DescribeAutoScalingGroups")
	EKSClusters = awsKind("the EKS cluster", once("eks describe-cluster").inCluster("--name"), "eks:DescribeCluster", "eks:ListClusters")
	NodeGroups  = awsKind("node groups",
		byKey("eks describe-nodegroup", "--nodegroup-name").from("eks list-nodegroups", "nodegroups").inCluster(clusterFlag),
		"eks:ListNodegroups", "eks:DescribeNodegroup")

	Callers = awsKind("the caller's identity", once("sts get-caller-identity"), "sts:GetCallerIdentity")
	// Only the list can show that a role does not exist.
	Roles         = awsKind("IAM roles", once("iam list-roles"), "iam:GetRole", "iam:ListRoles")
	OIDCProviders = awsKind("OIDC providers", once("iam list-open-id-connect-providers"),
		"iam:ListOpenIDConnectProviders", "iam:GetOpenIDConnectProvider").
		and(forEach("iam get-open-id-connect-provider", "--open-id-connect-provider-arn").
			from("iam list-open-id-connect-providers", "OpenIDConnectProviderList[].Arn"))
	Associations = awsKind("Pod Identity associations", once("eks list-pod-identity-associations").inCluster(clusterFlag),
		"eks:ListPodIdentityAssociations", "eks:DescribePodIdentityAssociation").
		and(forEach("eks describe-pod-identity-association", "--association-id").
			from("eks list-pod-identity-associations", "associations[].associationId").inCluster(clusterFlag))
	InstanceProfiles = awsKind("instance profiles",
		byKey("iam get-instance-profile", "--instance-profile-name").
			from("iam list-instance-profiles", "InstanceProfiles[].InstanceProfileName"),
		"iam:GetInstanceProfile")
	Principals    = awsKind("the list of access entries", once("eks list-access-entries").inCluster(clusterFlag), "eks:ListAccessEntries")
	AccessEntries = awsKind("access entries",
		byKey("eks describe-access-entry", "--principal-arn").from("eks list-access-entries", "accessEntries").inCluster(clusterFlag),
		"eks:DescribeAccessEntry")
	AccessPolicies = awsKind("the entries' access policies",
		byKey("eks list-associated-access-policies", "--principal-arn").
			from("eks list-access-entries", "accessEntries").inCluster(clusterFlag),
		"eks:ListAssociatedAccessPolicies")

	ClassicBalancers = awsKind("classic load balancers", once("elb describe-load-balancers"),
		"elasticloadbalancing:DescribeLoadBalancers")
	Balancers = awsKind("load balancers", once("elbv2 describe-load-balancers"),
		"elasticloadbalancing:DescribeLoadBalancers")
	BalancerTags = awsKind("load balancer tags",
		forEach("elbv2 describe-tags", "--resource-arns").from("elbv2 describe-load-balancers", "LoadBalancers[].LoadBalancerArn"),
		"elasticloadbalancing:DescribeTags").
		and(forEach("elb describe-tags", "--load-balancer-names").from("elb describe-load-balancers", classicNames))
	TargetGroups = awsKind("target groups", once("elbv2 describe-target-groups"),
		"elasticloadbalancing:DescribeTargetGroups")
	TargetHealth = awsKind("target health",
		byKey("elbv2 describe-target-health", "--target-group-arn").from("elbv2 describe-target-groups", "TargetGroups[].TargetGroupArn"),
		"elasticloadbalancing:DescribeTargetHealth")
	InstanceHealth = awsKind("instance health",
		byKey("elb describe-instance-health", "--load-balancer-name").from("elb describe-load-balancers", classicNames),
		"elasticloadbalancing:DescribeInstanceHealth")
)

const classicNames = "LoadBalancerDescriptions[].LoadBalancerName"

// Kinds that only files, --node and --probe supply.
var (
	KopsSpecs = &Kind{Name: "the kops spec", Advice: "kops get cluster -o yaml > cluster.yaml"}
	Plans     = &Kind{Name: "a plan or state", Advice: "terraform show -json tfplan > plan.json"}
	LogLines  = &Kind{Name: "the controller's log", Advice: "add the output of kubectl logs for the controller's pod"}

	Machines         = &Kind{Name: "a node's files", Advice: "on the node: sudo kubeseam check --node"}
	Kubeconfigs      = &Kind{Name: "a kubeconfig", Advice: "kubectl config view --raw --minify > kubeconfig.yaml"}
	Certificates     = &Kind{Name: "the API server's certificate", Advice: "pass --probe, or add /etc/kubernetes/pki/apiserver.crt of each control-plane node"}
	Joins            = &Kind{Name: "the log of kubeadm join", Advice: "run kubeadm join again with --v=5, and add its output"}
	ChallengeAnswers = &Kind{Name: "what a challenge's URL answers", Advice: "pass --probe"}
	KubeadmConfigs   = &Kind{Name: "kubeadm's configuration", Advice: "the file that kubeadm gets with --config"}
)

// Identity lists the kinds from which a cluster's name, region and VPC are worked out.
// Every check relies on them.
var Identity = []*Kind{
	Nodes, Pods, Deployments, Services, Instances, EKSClusters, Subnets,
	ClassicBalancers, Balancers, BalancerTags, KopsSpecs, Plans, LogLines,
}

// Gap returns what to do where no record of the kind was given.
func (k *Kind) Gap() *fact.Gap { return &fact.Gap{Needs: k.Name, Kind: k.Name} }

// FromKubernetes reports whether the API server supplies the kind.
func (k *Kind) FromKubernetes() bool { return k.Resource != "" || k == ServerVersions }

// FromAWS reports whether an AWS API supplies the kind.
func (k *Kind) FromAWS() bool { return len(k.Actions) > 0 }
