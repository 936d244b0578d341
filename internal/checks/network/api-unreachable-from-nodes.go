package network

import (
	_ "embed"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/egress"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed api-unreachable-from-nodes.md
var apiUnreachablePage string

var joinFailed = check.Explains("NodeCreationFailure: Instances failed to join the kubernetes cluster", `NodeCreationFailure`, `failed to join the kubernetes cluster`)

var apiUnreachable = &check.Check{
	Name:     "api-unreachable-from-nodes",
	Topic:    topic,
	Title:    "Nodes may not reach the API server: its allowed ranges or its security groups leave them out",
	Severity: check.Error,
	Needs:    slices.Concat(needs(aws.NATGateways, aws.VPCEndpoints), endpointNeeds),
	Lines:    []check.Line{joinFailed, check.Explains("dial tcp 203.0.113.7:443: i/o timeout", `dial tcp \S+:6?443: i/o timeout`)},
	Terraform: append(slices.Clone(filterSettings), check.Setting{
		Types: "aws_eks_cluster", Advice: "set vpc_config.endpoint_private_access = true, and keep a security group that admits the nodes on 443.",
		InModule: "set {endpoint_private_access} = true, and keep a security group that admits the nodes on 443.",
	}),
	Installers: check.Fields{
		Kops:   "leave the rules of securityGroupOverride to kops.",
		Eksctl: "set vpc.clusterEndpoints.privateAccess to true, and leave securityGroups.withShared on.",
	},
	Page: apiUnreachablePage,
	Run:  checkAPIAccess,
}

func checkAPIAccess(p *check.Pass) {
	s := p.Snapshot
	eks, isEKS := aws.EKS(s)
	servers, port := fleets.OfControlPlane(s), apiPort(s)
	for _, fleet := range workers(nodeFleets(p)) {
		subjects := fleet.Subjects()
		if isEKS && eks.PrivateAccess == nil {
			p.Unknown(aws.EKSClusters.Of(s).Gap(), subjects...)
		} else if isEKS && !*eks.PrivateAccess {
			for _, h := range fleet.Hosts {
				judgePublicAccess(p, eks, h, fleet.Subnet)
			}
		}
		// Pods reach the API servers' own interfaces through the Service kubernetes, whichever endpoint the kubelet uses.
		if p.Lacks(subjects, servers.Gap(), port.Gap()) {
			continue
		}
		for _, server := range servers.Value() {
			flow := reach.Flow{From: fleet.Class, To: server.Class, Port: inet.Port(inet.TCP, port.Value())}
			judge(p, flow, subjects, func() check.Fault {
				return check.Fault{Summary: "These nodes and their pods cannot reach the API server within the VPC, so they do not join or their pods do not work."}
			})
		}
	}
}

func apiPort(s *snapshot.Snapshot) fact.Fact[int32] {
	if eks, ok := aws.EKS(s); ok {
		return fact.Known[int32](443, eks.From)
	}
	if service, ok := kube.Services.Of(s).Find("default/kubernetes"); ok && len(service.Ports) > 0 {
		endpoints := append(slices.Clone(targets.Ready(s, service).Value()), kube.Endpoint{})
		if port := targets.PortAt(s, service.Ports[0], endpoints[0]); port != 0 {
			return fact.Known(port, service.From)
		}
	}
	return fact.Unknown[int32](&fact.Gap{Needs: "the Service default/kubernetes, for the API server's port", Kind: kube.Services.Name()})
}

func judgePublicAccess(p *check.Pass, eks *aws.EKSCluster, h *hosts.Host, subnet *aws.Subnet) {
	s, subjects := p.Snapshot, []string{h.Subject}
	found := egress.Of(s, h, subnet)
	way := found.Value()
	isOpen := slices.Contains(eks.PublicRanges, "0.0.0.0/0")
	fault := check.Fault{
		Cause: "public only", Subjects: subjects, Examples: way.Steps,
		Summary:  "These nodes cannot join or report: the API server's public endpoint is the only one, and they do not get through to it.",
		Evidence: []fact.Evidence{fact.Shows("endpointPrivateAccess", "false", eks.From), fact.Shows("publicAccessCidrs", strings.Join(eks.PublicRanges, ", "), eks.From)},
		Why:      "Without private access, nodes come from their NAT gateway's or their own public address, and never from the VPC's range.",
		Remedy: []check.Step{check.Do("Turn private access on, here and in the code that owns the cluster. The allowed ranges then apply to others only:",
			p.AWS("eks", "update-cluster-config", "--name", eks.ID, "--resources-vpc-config", "endpointPrivateAccess=true"))},
	}
	switch refused := slices.IndexFunc(way.Addresses, func(a netip.Addr) bool { return !admits(eks.PublicRanges, a) }); {
	case p.Lacks(subjects, found.Gap()):
	case egress.UsesProxy(h):
		p.Unknown(&fact.Gap{Needs: "the public address of the nodes' proxy", Get: "on a node: curl -s https://checkip.amazonaws.com"}, subjects...)
	case way.Fault != "":
		// Where an endpoint is missing too, node-no-egress names the same route.
		if missing := egress.Missing(s, subnet, way.Table); !p.Lacks(subjects, missing.Gap()) && len(missing.Value()) == 0 {
			fault.Why = way.Fault + " No VPC endpoint serves the Kubernetes API."
			p.Fail(fault)
		}
	case isOpen || (len(way.Addresses) > 0 && refused < 0):
		p.OK()
	case refused < 0 || len(eks.PublicRanges) == 0 || slices.ContainsFunc(eks.PublicRanges, redact.Suspected):
		p.Unknown(&fact.Gap{Needs: "the nodes' public addresses, or the allowed ranges in full", Kind: aws.NATGateways.Name()}, subjects...)
	default:
		fault.Examples = nil
		fault.Evidence = append(fault.Evidence, fact.Shows(fmt.Sprintf("address of the nodes in %s, through %s", subnet.ID, way.Target), way.Addresses[refused].String(), found.From()))
		if h.Instance != nil && way.Addresses[refused] == h.Instance.PublicAddress { // one for each node
			fault.Examples, fault.Evidence = fault.Evidence[2:], fault.Evidence[:2]
		}
		p.Fail(fault)
	}
}

func admits(ranges []string, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(text string) bool {
		prefix, _ := netip.ParsePrefix(text)
		return prefix.Contains(address)
	})
}
