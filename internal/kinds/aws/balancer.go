package aws

import (
	"cmp"
	"slices"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Balancers is the kind of Balancer.
var Balancers = define(Type{
	ID: "balancers", Name: "load balancers",
	Commands:  once("elbv2 describe-load-balancers"),
	Terraform: conversions{"aws_lb": balancerFromPlan, "aws_alb": balancerFromPlan},
	Pieces:    snapshot.PieceNames{"balancer-place": BalancerPlace{}},
}, all("LoadBalancers", balancerFromAPI))

// A Balancer is a load balancer. Its ID is its ARN, or its name if it is classic.
type Balancer struct {
	Resource
	Name    string       `json:"Name"`
	DNSName string       `json:"DNSName"`
	Type    BalancerType `json:"Type"`
	Scheme  Scheme       `json:"Scheme"`
	Zones   []string     `json:"Zones"`
	Subnets []string     `json:"Subnets"`
	// Groups is empty for a network load balancer that was made without any.
	Groups         []string `json:"Groups"`
	FixedAddresses bool     `json:"FixedAddresses"` // it has Elastic IPs or chosen private addresses

	// Only a classic load balancer has instances and a health check of its own.
	Instances     []string    `json:"Instances"`
	InstancePorts []int32     `json:"InstancePorts"`
	HealthCheck   HealthCheck `json:"HealthCheck"`
	// Listeners is for ListenersOf, which knows both generations.
	Listeners snapshot.Added[[]Listener] `json:"Listeners"`
}

// Scheme says who can reach a load balancer.
type Scheme string

// The values of Scheme, as AWS spells them.
const (
	Internal       Scheme = "internal"
	InternetFacing Scheme = "internet-facing"
)

// BalancerType is the generation and layer of a load balancer.
type BalancerType string

// The values of BalancerType.
const (
	Classic     BalancerType = "classic"
	Network     BalancerType = "network"
	Application BalancerType = "application"
)

func balancerFromAPI(in *elbtypes.LoadBalancer, from fact.Origin) *Balancer {
	balancer := &Balancer{
		Resource: Resource{ID: text(in.LoadBalancerArn), VPC: text(in.VpcId), Created: value(in.CreatedTime), From: from},
		Name:     text(in.LoadBalancerName), DNSName: text(in.DNSName), Type: BalancerType(in.Type),
		Scheme: cmp.Or(Scheme(in.Scheme), InternetFacing), Groups: in.SecurityGroups, Listeners: snapshot.Keep[[]Listener](nil),
	}
	for _, zone := range in.AvailabilityZones {
		balancer.Zones = append(balancer.Zones, text(zone.ZoneName))
		balancer.Subnets = append(balancer.Subnets, text(zone.SubnetId))
		for _, address := range zone.LoadBalancerAddresses {
			balancer.FixedAddresses = balancer.FixedAddresses || address.AllocationId != nil || address.PrivateIPv4Address != nil
		}
	}
	return balancer
}

// balancerFromPlan follows only the changes to one that was read: a state does not show its targets.
func balancerFromPlan(v terraform.Values) pieces {
	if !v.IsAfter || v.Action != terraform.Update {
		return nil
	}
	return pieces{
		BalancerPlace{
			Balancer: v.Named("arn"),
			Groups:   v.IDs("security_groups", terraform.SecurityGroup),
			Subnets:  v.IDs("subnets", terraform.Subnet),
		},
	}
}

// A BalancerPlace is the subnets and security groups of a load balancer.
type BalancerPlace struct {
	snapshot.Part
	Balancer string   `json:"Balancer"`
	Groups   []string `json:"Groups"`
	Subnets  []string `json:"Subnets"`
}

// Put implements snapshot.Piece.
func (p BalancerPlace) Put(d *snapshot.Draft) {
	if balancer, ok := Balancers.Edit(d, p.Balancer); ok {
		balancer.Groups = p.Groups
		balancer.Subnets = p.Subnets
		balancer.Zones = zonesOf(d, p.Subnets)
	}
}

var balancersByHost = snapshot.Index(AllBalancers, func(b *Balancer) string { return strings.ToLower(b.DNSName) })

// AllBalancers returns the load balancers of both generations that were read.
func AllBalancers(s *snapshot.Snapshot) []*Balancer {
	return slices.Concat(ClassicBalancers.Seen(s), Balancers.Seen(s))
}

// BalancerAt returns the load balancer with the DNS name, if it was read.
func BalancerAt(s *snapshot.Snapshot, host string) (*Balancer, bool) {
	return xslices.First(balancersByHost(s, strings.ToLower(host)))
}
