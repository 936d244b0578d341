package aws

import (
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Images is the kind of Image.
var Images = define[*Image](Type{
	ID: "images", Name: "the nodes' AMIs",
	Commands: []Command{
		byKey("ec2 describe-images", "--image-ids").from("ec2 describe-instances", "Reservations[].Instances[].ImageId"),
	},
	Saved: []*Reply{some("Images", imageFromAPI).common()},
})

// An Image is an AMI.
type Image struct {
	Resource
	Name    string `json:"Name"`
	Private bool   `json:"Private"`
	Windows bool   `json:"Windows"`
}

func imageFromAPI(in *ec2types.Image, from fact.Origin) []snapshot.Record {
	return one(&Image{
		Resource: ec2Resource(in.ImageId, nil, nil, from), Name: text(in.Name),
		Private: in.Public != nil && !ptr.ToBool(in.Public), Windows: strings.EqualFold(string(in.Platform), "windows"),
	})
}
