package snapshot

import "github.com/kubeseam/kubeseam/internal/fact"

// A Kind is one sort of record, with the words that tell a user how to supply it.
// Checks declare the kinds that they need, and live sources read only those.
type Kind struct {
	Name    string
	Command string // prints the kind in a form that kubeseam reads

	// Resource and Group name a Kubernetes resource; Actions are IAM actions.
	Resource, Group string
	Namespaced      bool
	// Keys, if not empty, are the only objects that a live read asks for.
	Keys    []string
	Actions []string
}

func kubeKind(name, resource, group string, namespaced bool) *Kind {
	command := "kubectl get " + resource
	if namespaced {
		command += " -A"
	}
	command += " -o json > " + resource + ".json"
	return &Kind{Name: name, Command: command, Resource: resource, Group: group, Namespaced: namespaced}
}

func awsKind(name, command string, actions ...string) *Kind {
	return &Kind{Name: name, Command: "aws " + command, Actions: actions}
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
		Command: "for n in kube-system kube-public; do kubectl get configmaps -n $n -o json; done > configmaps.json",
		Keys:    []string{AWSAuthMap, VPCCNIMap, ClusterInfoMap, KubeadmMap, KubeletConfigMap, ProxyMap, ProxyConfigMap, CiliumMap, FlannelMap, NginxMap},
	}

	ServerVersions = &Kind{Name: "the Kubernetes version", Command: "kubectl version -o json > version.json"}
)

// Kinds read from AWS.
var (
	VPCs          = awsKind("VPCs", "ec2 describe-vpcs", "ec2:DescribeVpcs")
	VPCAttributes = awsKind("the VPC's DNS attributes",
		"ec2 describe-vpc-attribute --vpc-id ID --attribute enableDnsSupport; aws ec2 describe-vpc-attribute --vpc-id ID --attribute enableDnsHostnames", "ec2:DescribeVpcAttribute")
	DHCPOptions    = awsKind("the DHCP option set", "ec2 describe-dhcp-options", "ec2:DescribeDhcpOptions")
	Subnets        = awsKind("subnets", "ec2 describe-subnets", "ec2:DescribeSubnets")
	RouteTables    = awsKind("route tables", "ec2 describe-route-tables", "ec2:DescribeRouteTables")
	Zones          = awsKind("zones", "ec2 describe-availability-zones", "ec2:DescribeAvailabilityZones")
	SecurityGroups = awsKind("security groups", "ec2 describe-security-groups", "ec2:DescribeSecurityGroups")
	Instances      = awsKind("instances", "ec2 describe-instances", "ec2:DescribeInstances")
	Interfaces     = awsKind("network interfaces", "ec2 describe-network-interfaces", "ec2:DescribeNetworkInterfaces")

	NetworkACLs   = awsKind("network ACLs", "ec2 describe-network-acls", "ec2:DescribeNetworkAcls")
	PrefixLists   = awsKind("the entries of prefix lists", "ec2 get-managed-prefix-list-entries --prefix-list-id ID > ID.json", "ec2:GetManagedPrefixListEntries")
	NATGateways   = awsKind("NAT gateways", "ec2 describe-nat-gateways", "ec2:DescribeNatGateways")
	VPCEndpoints  = awsKind("VPC endpoints", "ec2 describe-vpc-endpoints", "ec2:DescribeVpcEndpoints")
	InstanceTypes = awsKind("instance types", "ec2 describe-instance-types --instance-types TYPE", "ec2:DescribeInstanceTypes")

	LaunchTemplates = awsKind("launch templates", "ec2 describe-launch-template-versions --launch-template-id ID",
		"ec2:DescribeLaunchTemplateVersions")
	Images        = awsKind("the nodes' AMIs", "ec2 describe-images --image-ids ID", "ec2:DescribeImages")
	InstanceData  = awsKind("user data", "ec2 describe-instance-attribute --attribute userData --instance-id ID", "ec2:DescribeInstanceAttribute")
	ScalingGroups = awsKind("Auto Scaling groups", "autoscaling describe-auto-scaling-groups",
		"autoscaling:DescribeAutoScalingGroups")
	EKSClusters = awsKind("the EKS cluster", "eks describe-cluster --name NAME", "eks:DescribeCluster", "eks:ListClusters")
	NodeGroups  = awsKind("node groups", "eks describe-nodegroup --cluster-name NAME --nodegroup-name GROUP",
		"eks:ListNodegroups", "eks:DescribeNodegroup")

	Callers       = awsKind("the caller's identity", "sts get-caller-identity", "sts:GetCallerIdentity")
	Roles         = awsKind("IAM roles", "iam get-role --role-name NAME", "iam:GetRole", "iam:ListRoles")
	OIDCProviders = awsKind("OIDC providers", "iam list-open-id-connect-providers; aws iam get-open-id-connect-provider --open-id-connect-provider-arn ARN",
		"iam:ListOpenIDConnectProviders", "iam:GetOpenIDConnectProvider")
	Associations = awsKind("Pod Identity associations",
		"eks list-pod-identity-associations --cluster-name NAME; aws eks describe-pod-identity-association --cluster-name NAME --association-id ID",
		"eks:ListPodIdentityAssociations", "eks:DescribePodIdentityAssociation")
	InstanceProfiles = awsKind("instance profiles", "iam get-instance-profile --instance-profile-name NAME", "iam:GetInstanceProfile")
	Principals       = awsKind("the list of access entries", "eks list-access-entries --cluster-name NAME", "eks:ListAccessEntries")
	AccessEntries    = awsKind("access entries", "eks describe-access-entry --cluster-name NAME --principal-arn ARN", "eks:DescribeAccessEntry")
	AccessPolicies   = awsKind("the entries' access policies", "eks list-associated-access-policies --cluster-name NAME --principal-arn ARN",
		"eks:ListAssociatedAccessPolicies")

	ClassicBalancers = awsKind("classic load balancers", "elb describe-load-balancers",
		"elasticloadbalancing:DescribeLoadBalancers")
	Balancers = awsKind("load balancers", "elbv2 describe-load-balancers",
		"elasticloadbalancing:DescribeLoadBalancers")
	BalancerTags = awsKind("load balancer tags", "elbv2 describe-tags --resource-arns ARN",
		"elasticloadbalancing:DescribeTags")
	TargetGroups = awsKind("target groups", "elbv2 describe-target-groups",
		"elasticloadbalancing:DescribeTargetGroups")
	TargetHealth = awsKind("target health", "elbv2 describe-target-health --target-group-arn ARN",
		"elasticloadbalancing:DescribeTargetHealth")
	InstanceHealth = awsKind("instance health", "elb describe-instance-health --load-balancer-name NAME",
		"elasticloadbalancing:DescribeInstanceHealth")
)

// Kinds that only files, --node and --probe supply.
var (
	KopsSpecs = &Kind{Name: "the kops spec", Command: "kops get cluster NAME -o yaml > cluster.yaml"}
	Plans     = &Kind{Name: "a plan or state", Command: "terraform show -json tfplan > plan.json"}
	LogLines  = &Kind{Name: "the controller's log", Command: "kubectl logs -n kube-system POD > controller.log"}

	Machines         = &Kind{Name: "a node's files", Command: "on the node: sudo kubeseam check --node"}
	Kubeconfigs      = &Kind{Name: "a kubeconfig", Command: "kubectl config view --raw --minify > kubeconfig.yaml"}
	Certificates     = &Kind{Name: "the API server's certificate", Command: "pass --probe, or add /etc/kubernetes/pki/apiserver.crt of each control-plane node"}
	Joins            = &Kind{Name: "the log of kubeadm join", Command: "kubeadm join --v=5 ... > join.log 2>&1"}
	ChallengeAnswers = &Kind{Name: "what a challenge's URL answers", Command: "pass --probe"}
	KubeadmConfigs   = &Kind{Name: "kubeadm's configuration", Command: "the file that kubeadm gets with --config"}
)

// Identity lists the kinds from which a cluster's name, region and VPC are worked out.
// Every check relies on them.
var Identity = []*Kind{
	Nodes, Pods, Deployments, Services, Instances, EKSClusters, Subnets,
	ClassicBalancers, Balancers, BalancerTags, KopsSpecs, Plans, LogLines,
}

// Gap returns what to do where no record of the kind was given.
func (k *Kind) Gap() *fact.Gap { return &fact.Gap{Needs: k.Name, Get: k.Command} }

// FromKubernetes reports whether the API server supplies the kind.
func (k *Kind) FromKubernetes() bool { return k.Resource != "" || k == ServerVersions }

// FromAWS reports whether an AWS API supplies the kind.
func (k *Kind) FromAWS() bool { return len(k.Actions) > 0 }
