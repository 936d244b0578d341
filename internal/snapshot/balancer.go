package snapshot

import "strings"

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

// TargetType says whether a load balancer sends to node ports or to pods.
type TargetType string

// The values of TargetType, as AWS spells them.
const (
	InstanceTargets TargetType = "instance"
	IPTargets       TargetType = "ip"
)

// A Balancer is a load balancer. Its ID is its ARN, or its name if it is classic.
type Balancer struct {
	Resource
	Name, DNSName  string
	Type           BalancerType
	Scheme         Scheme
	Zones, Subnets []string
	// Groups is empty for a network load balancer that was made without any.
	Groups         []string
	FixedAddresses bool // it has Elastic IPs or chosen private addresses

	// Only a classic load balancer has instances and a health check of its own.
	Instances     []string
	InstancePorts []int32
	HealthCheck   HealthCheck
}

// A HealthCheck is how a load balancer tests its targets.
type HealthCheck struct {
	Protocol string
	Port     int32 // 0 for each target's traffic port
	Path     string
	Codes    string
}

// A TargetGroup is an ELBv2 target group. Its ID is its ARN.
type TargetGroup struct {
	Resource
	Name        string
	Type        TargetType
	Port        int32
	Protocol    string
	Balancers   []string
	HealthCheck HealthCheck
}

// TargetGroupName returns the name inside a target group's ARN.
func TargetGroupName(arn string) string {
	if parts := strings.Split(arn, "/"); len(parts) == 3 {
		return parts[1]
	}
	return arn
}

// Health lists the targets of a target group or a classic load balancer, whose ID it has.
type Health struct {
	Resource
	Targets []Target
}

// TargetState is a target's health in ELBv2's terms, to which a classic load balancer's is mapped.
type TargetState string

// The values of TargetState that checks tell apart.
const (
	Healthy   TargetState = "healthy"
	Unhealthy TargetState = "unhealthy"
	Initial   TargetState = "initial"
	Unused    TargetState = "unused"
	Draining  TargetState = "draining"
)

// A Target is a registered instance or address.
type Target struct {
	ID                  string
	Port                int32
	Zone                string
	State               TargetState
	Reason, Description string
}
