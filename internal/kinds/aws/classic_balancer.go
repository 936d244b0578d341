package aws

import (
	"cmp"
	"strings"

	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ClassicBalancers is the kind of Balancer.
var ClassicBalancers = define(Type{
	ID: "classic-balancers", Name: "classic load balancers",
	Commands: once("elb describe-load-balancers"),
}, all("LoadBalancerDescriptions", classicBalancerFromAPI))

func classicBalancerFromAPI(in *classictypes.LoadBalancerDescription, from fact.Origin) *Balancer {
	balancer := &Balancer{
		Resource: Resource{ID: text(in.LoadBalancerName), VPC: text(in.VPCId), Created: value(in.CreatedTime), From: from},
		Name:     text(in.LoadBalancerName), DNSName: text(in.DNSName), Type: Classic,
		Scheme: cmp.Or(Scheme(text(in.Scheme)), InternetFacing),
		Zones:  in.AvailabilityZones, Subnets: in.Subnets, Groups: in.SecurityGroups,
	}
	var listeners []Listener
	for _, description := range in.ListenerDescriptions {
		if l := description.Listener; l != nil {
			balancer.InstancePorts = append(balancer.InstancePorts, value(l.InstancePort))
			listeners = append(listeners, Listener{Port: l.LoadBalancerPort, Protocol: strings.ToUpper(text(l.Protocol))})
		}
	}
	balancer.Listeners = snapshot.Keep(listeners)
	for _, instance := range in.Instances {
		balancer.Instances = append(balancer.Instances, text(instance.InstanceId))
	}
	if in.HealthCheck != nil { // PROTOCOL:PORT/PATH
		protocol, rest, _ := strings.Cut(text(in.HealthCheck.Target), ":")
		rest, _, _ = strings.Cut(rest, "?") // a query may hold a token
		port, _, _ := strings.Cut(rest, "/")
		balancer.HealthCheck = HealthCheck{Protocol: strings.ToUpper(protocol), Port: portNumber(port), Path: rest[len(port):]}
	}
	return balancer
}

const classicNames = "LoadBalancerDescriptions[].LoadBalancerName"
