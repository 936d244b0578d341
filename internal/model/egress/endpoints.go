package egress

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/clusterdns"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needed returns the services of AWS that the cluster is known to call, and the gap if it may call more.
var Needed = snapshot.Derive(func(s *snapshot.Snapshot) (needed struct {
	Services []string
	Gap      *fact.Gap
}) {
	needed.Services = []string{"ec2", "ecr.api", "ecr.dkr", "s3"}
	add := func(service string, used bool, gap *fact.Gap) {
		if used {
			needed.Services = append(needed.Services, service)
		} else {
			needed.Gap = fact.FirstGap(needed.Gap, gap)
		}
	}
	hasVariable := func(name string) bool {
		return kube.Pods.Any(s, func(p *kube.Pod) bool {
			return slices.ContainsFunc(p.Containers, func(c kube.Container) bool { return c.Env[name] != "" })
		})
	}
	pods := kube.Pods.Unlisted(s)
	add("sts", hasVariable("AWS_WEB_IDENTITY_TOKEN_FILE"), pods)
	add("eks-auth", hasVariable("AWS_CONTAINER_CREDENTIALS_FULL_URI"), pods)
	var unknown *fact.Gap
	isDescribed := slices.ContainsFunc(hosts.All(s), func(h *hosts.Host) bool {
		describes := describesCluster(s, h)
		unknown = fact.FirstGap(unknown, describes.Gap())
		return describes.Is(true)
	})
	add("eks", isDescribed, unknown)
	balancing, scaling := controllers.LoadBalancer(s)[0].Installed, controllers.Of(s, kube.Autoscaler)[0].Installed
	add("elasticloadbalancing", balancing.IsKnown(), balancing.Gap())
	add("autoscaling", scaling.IsKnown(), scaling.Gap())
	return needed
})

// describesCluster reports whether a host needs an answer from EKS at boot.
func describesCluster(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[bool] {
	b, ok := h.Bootstrap().Get()
	if !ok || h.MergedBy != "" || b.Open {
		return fact.Of(false)
	}
	if b.By == machine.Bottlerocket && !b.Settings.Has(machine.DNSAddress) {
		// Without one it guesses the DNS address, which is right only for EKS's own ranges.
		return fact.Map(
			clusterdns.ServiceFor(s, h),
			func(dns clusterdns.Service) bool { return !clusterdns.IsGuess(dns.Addresses[0].String()) },
		)
	}
	return fact.Of(b.By.IsScript() && (!b.Settings.Has(machine.ClusterCA) || !b.Settings.Has(machine.APIEndpoint)))
}

// Missing returns the needed services that a subnet has no endpoint for. It is unknown if they may be reached in a way that
// cannot be seen.
func Missing(s *snapshot.Snapshot, h *hosts.Host, subnet *aws.Subnet, table *aws.RouteTable) fact.Fact[[]string] {
	return missingAt(s, place{subnet, table, h.Compute == hosts.Fargate})
}

type place struct {
	subnet    *aws.Subnet
	table     *aws.RouteTable
	isFargate bool
}

var missingAt = snapshot.DeriveBy(func(s *snapshot.Snapshot, at place) fact.Fact[[]string] {
	subnet, table := at.subnet, at.table
	list := aws.VPCEndpoints.In(s, subnet.VPC)
	endpoints, gap := list.Unpack()
	if gap != nil {
		return fact.Unknown[[]string](gap)
	}
	var missing []string
	otherWay := elsewhere(s, subnet, table)
	for _, service := range Needed(s).Services {
		found := at.isFargate && (service == "ec2" || service == "eks") // AWS sets its network up from outside
		for _, endpoint := range endpoints {
			switch {
			case endpoint.Service != service || !endpoint.Working:
			case endpoint.Gateway:
				found = found || slices.Contains(endpoint.RouteTables, table.ID)
			case endpoint.PrivateDNS:
				found = true
			default:
				otherWay = fact.Need("whether a hosted zone leads to the VPC endpoints that have no private DNS",
					"on a node, look up the name of the region's EC2 API")
			}
		}
		if !found {
			missing = append(missing, service)
		}
	}
	switch {
	case len(missing) > 0 && otherWay != nil:
		return fact.Unknown[[]string](otherWay)
	case len(missing) == 0 && Needed(s).Gap != nil:
		return fact.Unknown[[]string](Needed(s).Gap)
	}
	return fact.Known(missing, list.From())
})

// IsNeeded reports whether the cluster calls a service.
func IsNeeded(s *snapshot.Snapshot, service string) fact.Fact[bool] {
	needed := Needed(s)
	isKnown := slices.Contains(needed.Services, service)
	if !isKnown && needed.Gap != nil &&
		slices.Contains([]string{"sts", "eks-auth", "elasticloadbalancing", "autoscaling"}, service) {
		return fact.Unknown[bool](needed.Gap)
	}
	return fact.Of(isKnown)
}

// GatewayEndpoint returns a VPC's working gateway endpoint for a service, if one was read.
func GatewayEndpoint(s *snapshot.Snapshot, vpc, service string) (*aws.VPCEndpoint, bool) {
	return xslices.Find(aws.VPCEndpoints.SeenIn(s, vpc), func(endpoint *aws.VPCEndpoint) bool {
		return endpoint.Gateway && endpoint.Working && endpoint.Service == service
	})
}

// Answers reports whether an interface endpoint's private DNS leads the VPC's own machines to it.
// AWS lets one answer only outsiders if there is a gateway endpoint beside it.
func Answers(s *snapshot.Snapshot, endpoint *aws.VPCEndpoint) bool {
	_, hasGateway := GatewayEndpoint(s, endpoint.VPC, endpoint.Service)
	return endpoint.PrivateDNS && endpoint.Working && !endpoint.Gateway &&
		(!hasGateway || endpoint.OnlyFromOutside.Fact(endpoint.From).Is(false))
}

// UsesProxy reports whether a host's user data sets a proxy, whose address is then the one that the internet sees.
func UsesProxy(h *hosts.Host) bool {
	data, ok := h.UserData.Get()
	return ok && data.UsesProxy
}

// elsewhere returns the gap if endpoints or a proxy may lie where this account does not see them.
func elsewhere(s *snapshot.Snapshot, subnet *aws.Subnet, table *aws.RouteTable) *fact.Gap {
	const ask = "on a node: curl -sI https://sts.amazonaws.com"
	leadsAway := func(r aws.Route) bool {
		return !r.Blackhole && (aws.IDPrefix(r.Target) == "tgw" || strings.HasPrefix(r.Target, "arn:"))
	}
	// Neither carries traffic for the internet, so beside a default route they say nothing of how the nodes get out.
	leadsToHub := func(r aws.Route) bool {
		return !r.Blackhole && (aws.IDPrefix(r.Target) == "pcx" || aws.IDPrefix(r.Target) == "vgw")
	}
	exit, _ := routes.Default(table)
	plugin, hasPlugin := podnet.Main(s).Get()
	switch {
	case slices.ContainsFunc(table.Routes, leadsAway):
		return fact.Need("whether a transit gateway leads to shared endpoints or a proxy", ask)
	case exit == routes.Missing && slices.ContainsFunc(table.Routes, leadsToHub):
		return fact.Need("whether a peered network holds shared endpoints or a proxy", ask)
	case aws.IsSharedWithCluster(s, subnet):
		return fact.Need("the VPC endpoints of the account that owns the VPC", ask)
	case slices.ContainsFunc(hosts.All(s), UsesProxy),
		hasPlugin && plugin.Container.Env["HTTPS_PROXY"]+plugin.Container.Env["https_proxy"] != "":
		return fact.Need("what the nodes' proxy lets through", ask)
	}
	return nil
}
