package aws

import (
	"cmp"
	"strconv"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// TargetGroups is the kind of TargetGroup.
var TargetGroups = define(Type{
	ID: "target-groups", Name: "target groups",
	Commands: once("elbv2 describe-target-groups"),
}, all("TargetGroups", targetGroupFromAPI).decisive("LoadBalancerArns"))

// A TargetGroup is an ELBv2 target group. Its ID is its ARN.
type TargetGroup struct {
	Resource
	Name        string          `json:"Name"`
	Type        inet.TargetType `json:"Type"`
	Port        int32           `json:"Port"`
	Protocol    string          `json:"Protocol"`
	Balancers   []string        `json:"Balancers"`
	HealthCheck HealthCheck     `json:"HealthCheck"`
}

// A HealthCheck is how a load balancer tests its targets.
type HealthCheck struct {
	Protocol string `json:"Protocol"`
	Port     int32  `json:"Port"` // 0 for each target's traffic port
	Path     string `json:"Path"`
	Codes    string `json:"Codes"`
}

// TargetGroupName returns the name inside a target group's ARN.
func TargetGroupName(arn string) string {
	if parts := strings.Split(arn, "/"); len(parts) == 3 {
		return parts[1]
	}
	return arn
}

func targetGroupFromAPI(in *elbtypes.TargetGroup, from fact.Origin) *TargetGroup {
	group := &TargetGroup{
		Resource: Resource{ID: text(in.TargetGroupArn), VPC: text(in.VpcId), From: from},
		Name:     text(in.TargetGroupName), Type: cmp.Or(inet.TargetType(in.TargetType), inet.InstanceTargets),
		Port: value(in.Port), Protocol: string(in.Protocol), Balancers: in.LoadBalancerArns,
		HealthCheck: HealthCheck{Protocol: string(in.HealthCheckProtocol), Port: portNumber(text(in.HealthCheckPort))},
	}
	if strings.HasPrefix(group.HealthCheck.Protocol, "HTTP") {
		group.HealthCheck.Path, _, _ = strings.Cut(text(in.HealthCheckPath), "?") // a query may hold a token
		matcher := value(in.Matcher)
		group.HealthCheck.Codes = cmp.Or(text(matcher.HttpCode), text(matcher.GrpcCode))
	}
	return group
}

// portNumber returns 0 for "traffic-port".
func portNumber(port string) int32 {
	number, _ := strconv.ParseUint(port, 10, 16)
	return int32(number)
}

// TargetGroupsFor returns the target groups that were read for the load balancer with an ARN.
var TargetGroupsFor = snapshot.IndexEach(TargetGroups.Seen, func(g *TargetGroup) []string { return g.Balancers })
