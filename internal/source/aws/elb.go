package aws

import (
	"cmp"
	"strconv"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func convertClassicBalancer(in *classic.LoadBalancerDescription, from fact.Origin) []snapshot.Record {
	balancer := &snapshot.Balancer{
		Resource: snapshot.Resource{ID: text(in.LoadBalancerName), VPC: text(in.VPCId), Created: sdk.ToTime(in.CreatedTime), From: from},
		Name:     text(in.LoadBalancerName), DNSName: text(in.DNSName), Type: snapshot.Classic,
		Scheme: cmp.Or(snapshot.Scheme(text(in.Scheme)), snapshot.InternetFacing),
		Zones:  in.AvailabilityZones, Subnets: in.Subnets, Groups: in.SecurityGroups,
	}
	for _, description := range in.ListenerDescriptions {
		if description.Listener != nil {
			balancer.InstancePorts = append(balancer.InstancePorts, sdk.ToInt32(description.Listener.InstancePort))
		}
	}
	for _, instance := range in.Instances {
		balancer.Instances = append(balancer.Instances, text(instance.InstanceId))
	}
	if in.HealthCheck != nil { // PROTOCOL:PORT/PATH
		protocol, rest, _ := strings.Cut(text(in.HealthCheck.Target), ":")
		rest, _, _ = strings.Cut(rest, "?") // a query may hold a token
		port, _, _ := strings.Cut(rest, "/")
		balancer.HealthCheck = snapshot.HealthCheck{Protocol: strings.ToUpper(protocol), Port: portNumber(port), Path: rest[len(port):]}
	}
	return one(balancer)
}

// portNumber returns 0 for "traffic-port".
func portNumber(port string) int32 {
	number, _ := strconv.ParseUint(port, 10, 16)
	return int32(number)
}

func convertBalancer(in *types.LoadBalancer, from fact.Origin) []snapshot.Record {
	balancer := &snapshot.Balancer{
		Resource: snapshot.Resource{ID: text(in.LoadBalancerArn), VPC: text(in.VpcId), Created: sdk.ToTime(in.CreatedTime), From: from},
		Name:     text(in.LoadBalancerName), DNSName: text(in.DNSName), Type: snapshot.BalancerType(in.Type),
		Scheme: cmp.Or(snapshot.Scheme(in.Scheme), snapshot.InternetFacing), Groups: in.SecurityGroups,
	}
	for _, zone := range in.AvailabilityZones {
		balancer.Zones = append(balancer.Zones, text(zone.ZoneName))
		balancer.Subnets = append(balancer.Subnets, text(zone.SubnetId))
		for _, address := range zone.LoadBalancerAddresses {
			balancer.FixedAddresses = balancer.FixedAddresses || address.AllocationId != nil || address.PrivateIPv4Address != nil
		}
	}
	return one(balancer)
}

// tagDescription has the fields of both ELB APIs, whose replies share one key.
type tagDescription struct {
	types.TagDescription
	LoadBalancerName *string
}

func convertTagDescription(in *tagDescription, from fact.Origin) []snapshot.Record {
	return one(&snapshot.Resource{
		ID: cmp.Or(text(in.ResourceArn), text(in.LoadBalancerName)), From: from,
		Tags: convertTags(in.Tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value }),
	})
}

func convertClassicTags(in *classic.TagDescription, from fact.Origin) []snapshot.Record {
	return one(&snapshot.Resource{
		ID: text(in.LoadBalancerName), From: from,
		Tags: convertTags(in.Tags, func(t classic.Tag) (*string, *string) { return t.Key, t.Value }),
	})
}

func convertTargetGroup(in *types.TargetGroup, from fact.Origin) []snapshot.Record {
	group := &snapshot.TargetGroup{
		Resource: snapshot.Resource{ID: text(in.TargetGroupArn), VPC: text(in.VpcId), From: from},
		Name:     text(in.TargetGroupName), Type: cmp.Or(snapshot.TargetType(in.TargetType), snapshot.InstanceTargets),
		Port: sdk.ToInt32(in.Port), Protocol: string(in.Protocol), Balancers: in.LoadBalancerArns,
		HealthCheck: snapshot.HealthCheck{Protocol: string(in.HealthCheckProtocol), Port: portNumber(text(in.HealthCheckPort))},
	}
	if strings.HasPrefix(group.HealthCheck.Protocol, "HTTP") {
		group.HealthCheck.Path, _, _ = strings.Cut(text(in.HealthCheckPath), "?") // a query may hold a token
		if in.Matcher != nil {
			group.HealthCheck.Codes = cmp.Or(text(in.Matcher.HttpCode), text(in.Matcher.GrpcCode))
		}
	}
	return one(group)
}

// Neither health reply names its subject: the caller fills in the ID.

func convertTargetHealth(in *[]types.TargetHealthDescription, from fact.Origin) []snapshot.Record {
	health := &snapshot.Health{Resource: snapshot.Resource{From: from}}
	for _, description := range *in {
		if description.Target == nil {
			continue
		}
		target := snapshot.Target{
			ID: text(description.Target.Id), Port: sdk.ToInt32(description.Target.Port), Zone: text(description.Target.AvailabilityZone),
		}
		if state := description.TargetHealth; state != nil {
			target.State, target.Reason, target.Description = snapshot.TargetState(state.State), string(state.Reason), text(state.Description)
		}
		if target.State == "unhealthy.draining" {
			target.State = snapshot.Draining
		}
		health.Targets = append(health.Targets, target)
	}
	return one(health)
}

func convertInstanceHealth(in *[]classic.InstanceState, from fact.Origin) []snapshot.Record {
	health := &snapshot.Health{Resource: snapshot.Resource{From: from}}
	for _, state := range *in {
		target := snapshot.Target{ID: text(state.InstanceId), Description: text(state.Description)}
		// A classic load balancer gives its reason only as a sentence.
		switch says := func(words string) bool { return strings.Contains(target.Description, words) }; {
		case says("deregistration"):
			target.State = snapshot.Draining
		case text(state.State) == "InService":
			target.State = snapshot.Healthy
		case says("has failed at least"):
			target.State, target.Reason = snapshot.Unhealthy, "Target.FailedHealthChecks"
		case says("Availability Zone"):
			target.State, target.Reason = snapshot.Unused, "Target.NotInUse"
		case says("in progress"), says("has not passed"):
			target.State = snapshot.Initial
		default:
			target.State = snapshot.Unused
		}
		health.Targets = append(health.Targets, target)
	}
	return one(health)
}
