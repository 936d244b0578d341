package aws

import (
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/userdata"
)

func convertDHCPOptions(in *types.DhcpOptions, from fact.Origin) []snapshot.Record {
	var domains []string
	for _, option := range in.DhcpConfigurations {
		for _, value := range option.Values {
			if text(option.Key) == "domain-name" {
				domains = append(domains, text(value.Value))
			}
		}
	}
	return one(&snapshot.DHCPOptionSet{Resource: ec2Resource(in.DhcpOptionsId, nil, nil, from), Domain: strings.Join(domains, " ")})
}

func convertImage(in *types.Image, from fact.Origin) []snapshot.Record {
	return one(&snapshot.Image{
		Resource: ec2Resource(in.ImageId, nil, nil, from), Name: text(in.Name),
		Private: in.Public != nil && !sdk.ToBool(in.Public), Windows: strings.EqualFold(string(in.Platform), "windows"),
	})
}

func convertUserData(in *ec2.DescribeInstanceAttributeOutput, from fact.Origin) []snapshot.Record {
	if in.UserData == nil {
		return nil
	}
	return one(&snapshot.InstanceUserData{Instance: text(in.InstanceId), UserData: userdata.Embedded(text(in.UserData.Value), from)})
}
