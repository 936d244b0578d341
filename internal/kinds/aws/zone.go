package aws

import (
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Zones is the kind of Zone.
var Zones = define(Type{
	ID: "zones", Name: "zones",
	Commands: once("ec2 describe-availability-zones"),
}, some("AvailabilityZones", zoneFromAPI).nested())

// A Zone is an Availability Zone, a Local Zone or a Wavelength Zone. Its ID is its name.
type Zone struct {
	Resource
	Type string `json:"Type"`
}

func zoneFromAPI(in *ec2types.AvailabilityZone, from fact.Origin) *Zone {
	return &Zone{Resource: named(in.ZoneName, nil, from), Type: text(in.ZoneType)}
}
