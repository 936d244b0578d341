package compat

import "slices"

// DefinitionSource is that of the tables of needs.
var DefinitionSource = Source{
	"Definitions that controllers need", "each controller's source", "Karpenter 1.15, AWS Load Balancer Controller 3.8",
}

// A Definition is a custom resource in one version.
type Definition struct{ Group, Version, Kind, Plural string }

// API returns the group with the version, as objects have it.
func (d Definition) API() string { return d.Group + "/" + d.Version }

// Name returns that of the CustomResourceDefinition.
func (d Definition) Name() string { return d.Plural + "." + d.Group }

// A Need is a definition without which some releases of a controller do not run.
type Need struct {
	Definition
	// From is the first such release, and Before the first later one that does without. Either may be nil.
	From, Before Release
	// Gates, unless it is empty, holds the features of which one has to be on.
	Gates []string
	// DetectedFrom is the first release that looks for it as it starts, and may turn those off in place of exiting, or nil.
	DetectedFrom Release
}

// The groups of the definitions.
const (
	GatewayGroup       = "gateway.networking.k8s.io"
	GatewayConfigGroup = "gateway.k8s.aws"
)

// The features that need definitions of their own. CRDSource is external-dns's --source=crd, and the others are feature gates.
const (
	ALBGateways = "ALBGatewayAPI"
	NLBGateways = "NLBGatewayAPI"
	CRDSource   = "--source=crd"
)

func always(group, version, kind, plural string) Need {
	return Need{Definition: Definition{group, version, kind, plural}}
}

func (n Need) from(release ...int) Need {
	n.From = release
	return n
}

func (n Need) before(release ...int) Need {
	n.Before = release
	return n
}

func (n Need) with(gates ...string) Need {
	n.Gates = gates
	return n
}

func (n Need) detectedFrom(release ...int) Need {
	n.DetectedFrom = release
	return n
}

// thenV1 returns the need up to a release, and that of the version v1, which replaces it there.
func (n Need) thenV1(release ...int) []Need {
	next := n.from(release...)
	next.Version = "v1"
	return []Need{n.before(release...), next}
}

func gateway(version, kind, plural string) Need {
	return always(GatewayGroup, version, kind, plural).from(2, 13).with(ALBGateways, NLBGateways).detectedFrom(3, 2)
}

func gatewayConfig(kind, plural string) Need {
	return always(GatewayConfigGroup, "v1beta1", kind, plural).from(2, 13).with(ALBGateways, NLBGateways).detectedFrom(3, 3)
}

// What each controller needs.
var (
	karpenterNeeds = slices.Concat(
		always("karpenter.sh", "v1beta1", "NodePool", "nodepools").from(0, 32).thenV1(1),
		always("karpenter.sh", "v1beta1", "NodeClaim", "nodeclaims").from(0, 32).thenV1(1),
		always("karpenter.k8s.aws", "v1beta1", "EC2NodeClass", "ec2nodeclasses").from(0, 32).thenV1(1),
		[]Need{
			always("karpenter.sh", "v1alpha1", "NodeOverlay", "nodeoverlays").from(1, 7).with("NodeOverlay"),
			always("autoscaling.x-k8s.io", "v1beta1", "CapacityBuffer", "capacitybuffers").from(1, 14).with("CapacityBuffer"),
		},
	)
	loadBalancerNeeds = slices.Concat(
		[]Need{
			always("elbv2.k8s.aws", "v1beta1", "TargetGroupBinding", "targetgroupbindings").from(2),
			always("elbv2.k8s.aws", "v1beta1", "IngressClassParams", "ingressclassparams").from(2, 2),
			gateway("v1", "GatewayClass", "gatewayclasses"),
			gateway("v1", "Gateway", "gateways"),
			gateway("v1", "HTTPRoute", "httproutes").with(ALBGateways),
			gateway("v1", "GRPCRoute", "grpcroutes").with(ALBGateways),
			gateway("v1", "ListenerSet", "listenersets").from(3, 2).before(3, 2, 2).detectedFrom(),
			gateway("v1beta1", "ReferenceGrant", "referencegrants").from(2, 13, 4).before(3, 6).detectedFrom(),
			gateway("v1", "ReferenceGrant", "referencegrants").from(3, 6, 2),
			gatewayConfig(
				"ListenerRuleConfiguration",
				"listenerruleconfigurations",
			).from(2, 13, 4).
				before(3, 3).
				with(ALBGateways),
			always(
				"aga.k8s.aws",
				"v1beta1",
				"GlobalAccelerator",
				"globalaccelerators",
			).from(2, 17).
				with("GlobalAcceleratorController"),
		},
		gateway("v1alpha2", "TLSRoute", "tlsroutes").with(NLBGateways).thenV1(3, 2),
		gateway("v1alpha2", "TCPRoute", "tcproutes").with(NLBGateways).thenV1(3, 5),
		gateway("v1alpha2", "UDPRoute", "udproutes").with(NLBGateways).thenV1(3, 5),
		gatewayConfig("LoadBalancerConfiguration", "loadbalancerconfigurations").thenV1(3, 5),
		gatewayConfig("TargetGroupConfiguration", "targetgroupconfigurations").thenV1(3, 5),
		gatewayConfig("ListenerRuleConfiguration", "listenerruleconfigurations").from(3, 3).thenV1(3, 5),
	)
	certManagerNeeds = []Need{
		always("cert-manager.io", "v1", "Certificate", "certificates").from(1),
		always("cert-manager.io", "v1", "CertificateRequest", "certificaterequests").from(1),
		always("cert-manager.io", "v1", "Issuer", "issuers").from(1),
		always("cert-manager.io", "v1", "ClusterIssuer", "clusterissuers").from(1),
		always("acme.cert-manager.io", "v1", "Order", "orders").from(1),
		always("acme.cert-manager.io", "v1", "Challenge", "challenges").from(1),
	}
	externalDNSNeeds = []Need{always("externaldns.k8s.io", "v1alpha1", "DNSEndpoint", "dnsendpoints").with(CRDSource)}

	// AllNeeds holds those of every controller.
	AllNeeds = slices.Concat(karpenterNeeds, loadBalancerNeeds, certManagerNeeds, externalDNSNeeds)
)

// IsNeededGroup reports whether some controller needs a definition of the group.
func IsNeededGroup(group string) bool {
	return slices.ContainsFunc(AllNeeds, func(n Need) bool { return n.Group == group })
}
