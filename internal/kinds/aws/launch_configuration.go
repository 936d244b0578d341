package aws

import (
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/smithy-go/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/userdata"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// LaunchConfigurations is the kind of LaunchTemplate.
var LaunchConfigurations = define[*LaunchTemplate](Type{
	ID: "launch-configurations", Name: "launch configurations",
	Commands: []Command{once("autoscaling describe-launch-configurations")},
	Saved:    []*Reply{some("LaunchConfigurations", launchConfigurationFromAPI)},
	Joins:    LaunchTemplates,
})

func launchConfigurationFromAPI(in *scalingtypes.LaunchConfiguration, from fact.Origin) []snapshot.Record {
	name := text(in.LaunchConfigurationName)
	configuration := &LaunchTemplate{
		Resource: Resource{ID: name, Created: ptr.ToTime(in.CreatedTime), From: from}, Name: name, IsConfiguration: true,
		Image: text(in.ImageId), Type: text(in.InstanceType), Profile: text(in.IamInstanceProfile), Groups: [][]string{in.SecurityGroups},
		UserData: userdata.Embedded(text(in.UserData), from), PublicAddress: in.AssociatePublicIpAddress,
	}
	if options := in.MetadataOptions; options != nil {
		configuration.IMDS = machine.Metadata{
			HopLimit: ptr.ToInt32(options.HttpPutResponseHopLimit), Tokens: string(options.HttpTokens), Disabled: options.HttpEndpoint == "disabled",
		}
	}
	return one(configuration)
}
