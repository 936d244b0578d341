package aws

import (
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/userdata"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// LaunchConfigurations is the kind of LaunchTemplate.
var LaunchConfigurations = define(Type{
	ID: "launch-configurations", Name: "launch configurations",
	Commands: once("autoscaling describe-launch-configurations"),
	Joins:    LaunchTemplates,
}, some("LaunchConfigurations", launchConfigurationFromAPI))

func launchConfigurationFromAPI(in *scalingtypes.LaunchConfiguration, from fact.Origin) *LaunchTemplate {
	name := text(in.LaunchConfigurationName)
	configuration := &LaunchTemplate{
		Resource:        Resource{ID: name, Created: value(in.CreatedTime), From: from},
		Name:            name,
		IsConfiguration: true,
		Image:           text(in.ImageId),
		Type:            text(in.InstanceType),
		Profile:         text(in.IamInstanceProfile),
		Groups:          [][]string{in.SecurityGroups},
		UserData:        userdata.Embedded(text(in.UserData), from),
		PublicAddress:   in.AssociatePublicIpAddress,
	}
	if options := in.MetadataOptions; options != nil {
		configuration.IMDS = metadataFromAPI(options.HttpPutResponseHopLimit, options.HttpTokens, options.HttpEndpoint)
	}
	var disks []machine.Disk
	for _, mapping := range in.BlockDeviceMappings {
		if mapping.Ebs != nil { // it cannot name a key
			disks = append(disks, machine.Disk{Device: text(mapping.DeviceName), Encrypted: value(mapping.Ebs.Encrypted)})
		}
	}
	configuration.Disks = snapshot.Keep(disks)
	return configuration
}
