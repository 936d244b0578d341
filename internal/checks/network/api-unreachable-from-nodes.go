package network

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/egress"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var joinFailed = check.Explains("NodeCreationFailure: Instances failed to join the kubernetes cluster", `NodeCreationFailure`,
	`failed to join the kubernetes cluster`, `Node not registered with cluster`).
	OrVaguely("waiting for EKS Node Group (prod:workers) create: unexpected state 'CREATE_FAILED'", `waiting for EKS Node Group`)

var apiUnreachable = &check.Check{
	Name:       "api-unreachable-from-nodes",
	Title:      "Nodes may not reach the API server: its allowed ranges or its security groups leave them out",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{fleets.Needs, egress.Needs, targets.Needs},
	Hops:       hop.APIAccess,
	AffectedBy: []edit.Kind{edit.Rule},
	Lines: joinFailed.
		OrVaguely("dial tcp 203.0.113.7:443: i/o timeout", `dial tcp \S+:6?443: i/o timeout`).
		OrLike(`Get "https://0123456789ABCDEF.gr7.us-east-1.eks.amazonaws.com/version": context deadline exceeded`,
			`Get "https://172.20.0.1:443/api": context deadline exceeded`),
	Terraform: append(slices.Clone(filterSettings), check.Setting{
		Types: []string{
			"aws_eks_cluster",
		},
		Advice:   "set vpc_config.endpoint_private_access = true, and keep a security group that admits the nodes on 443.",
		InModule: "set {endpoint_private_access} = true, and keep a security group that admits the nodes on 443.",
	}),
	Kops:   "leave the rules of securityGroupOverride to kops.",
	Eksctl: "set vpc.clusterEndpoints.privateAccess to true, and leave securityGroups.withShared on.",
	Run:    check.Each(workerFleets, judgeAPIAccess),
}

func workerFleets(p *check.Pass) check.Subjects[*fleets.Fleet] {
	list := nodeFleets(p)
	list.All = workers(list.All)
	return list
}

func judgeAPIAccess(s *snapshot.Snapshot, fleet *fleets.Fleet) (verdict check.Verdict) {
	if eks, isEKS := aws.EKS(s); isEKS && eks.PrivateAccess == nil {
		verdict = check.Unknown(aws.EKSClusters.GapForMore(s))
	} else if isEKS && !*eks.PrivateAccess {
		for _, h := range fleet.Hosts {
			verdict.Add(judgePublicAccess(s, eks, h, fleet.Subnet).About(h.Subject).Despite(hosts.ShowReady(h)))
		}
	}
	// Pods reach the API servers' own interfaces through the Service kubernetes, whichever endpoint the kubelet uses.
	servers, serversGap := fleets.OfControlPlane(s).Unpack()
	port, portGap := apiPort(s).Unpack()
	if gap := fact.FirstGap(serversGap, portGap); gap != nil {
		return check.All(verdict, check.Unknown(gap))
	}
	// With only a public endpoint a kubelet does without this path.
	var despite fact.EvidenceList
	if eks, isEKS := aws.EKS(s); isEKS && eks.PrivateAccess != nil && *eks.PrivateAccess {
		despite = hosts.ShowReady(fleet.Hosts...)
	}
	for _, server := range servers {
		verdict.Add(
			refusal.Judge(s, reach.Flow{From: fleet.Class, To: server.Class, Port: inet.Port(inet.TCP, port)}, check.Fault{
				Despite: despite,
				Summary: "These nodes and their pods cannot reach the API server within the VPC, so they do not join or their pods do not work.",
			}),
		)
	}
	return verdict
}

func apiPort(s *snapshot.Snapshot) fact.Fact[int32] {
	if eks, ok := aws.EKS(s); ok {
		return fact.Known[int32](443, eks.From)
	}
	if service, ok := kube.Services.Find(s, "default/kubernetes"); ok && len(service.Ports) > 0 {
		endpoint, _ := xslices.First(targets.Ready(s, service).Or(nil)) // only a named port needs one
		if port := targets.PortAt(s, service.Ports[0], endpoint); port != 0 {
			return fact.Known(port, service.From)
		}
	}
	return fact.Unknown[int32](kube.Services.Need("the Service default/kubernetes, for the API server's port"))
}

func judgePublicAccess(s *snapshot.Snapshot, eks *aws.EKSCluster, h *hosts.Host, subnet *aws.Subnet) check.Verdict {
	found := egress.Of(s, h, subnet)
	way, gap := found.Unpack()
	isOpen := slices.Contains(eks.PublicRanges, "0.0.0.0/0")
	fault := check.Fault{
		Cause:    "public only",
		Examples: way.Steps,
		Summary:  "These nodes cannot join or report: the API server's public endpoint is the only one, and they do not get through to it.",
		Evidence: fact.EvidenceList{
			fact.Shows("endpointPrivateAccess", "false", eks.From),
			fact.Shows("publicAccessCidrs", strings.Join(eks.PublicRanges, ", "), eks.From),
		},
		Why: "Without private access, nodes come from their NAT gateway's or their own public address, and never from the VPC's range.",
		Remedy: check.Do(
			"Turn private access on, here and in the code that owns the cluster. The allowed ranges then apply to others only:",
			s.AWS("eks", "update-cluster-config", "--name", eks.ID, "--resources-vpc-config", "endpointPrivateAccess=true"),
		),
	}
	switch refused := slices.IndexFunc(way.Addresses, func(a netip.Addr) bool { return !admits(eks.PublicRanges, a) }); {
	case gap != nil:
		return check.Unknown(gap)
	case egress.UsesProxy(h):
		return check.Unknown(
			fact.Need("the public address of the nodes' proxy", "on a node: curl -s https://checkip.amazonaws.com"))
	case way.Fault != "":
		// Where an endpoint is missing too, node-no-egress names the same route.
		if missing, gap := egress.Missing(s, h, subnet, way.Table).Unpack(); gap != nil || len(missing) > 0 {
			return check.Unknown(gap)
		}
		fault.Why = way.Fault + " No VPC endpoint serves the Kubernetes API."
	case isOpen || (len(way.Addresses) > 0 && refused < 0):
		return check.OK()
	case refused < 0 || len(eks.PublicRanges) == 0 || slices.ContainsFunc(eks.PublicRanges, redact.Suspected):
		return check.Unknown(aws.NATGateways.Need("the nodes' public addresses, or the allowed ranges in full"))
	default:
		fault.Examples = nil
		fault.Evidence.Add(
			fact.Shows(fmt.Sprintf("address of the nodes in %s, through %s", subnet.ID, way.Target), way.Addresses[refused].String(), found.From()).
				About(routes.Refs(subnet, way.Table)...),
		)
		if h.Instance != nil && way.Addresses[refused] == h.Instance.PublicAddress { // one for each node
			fault.Examples, fault.Evidence = fault.Evidence[2:], fault.Evidence[:2]
		}
	}
	return check.Fail(fault)
}

func admits(ranges []string, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(text string) bool {
		prefix, _ := netip.ParsePrefix(text)
		return prefix.Contains(address)
	})
}
