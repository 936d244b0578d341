package aws

import (
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Images is the kind of Image.
var Images = define(Type{
	ID: "images", Name: "the nodes' AMIs",
	Commands: byKey("ec2 describe-images", "--image-ids").from("ec2 describe-instances", "Reservations[].Instances[].ImageId"),
}, some("Images", imageFromAPI).common())

// An Image is an AMI.
type Image struct {
	Resource
	Name    string `json:"Name"`
	Private bool   `json:"Private"`
	Windows bool   `json:"Windows"`
}

func imageFromAPI(in *ec2types.Image, from fact.Origin) *Image {
	return &Image{
		Resource: ec2Resource(in.ImageId, nil, nil, from), Name: text(in.Name),
		Private: in.Public != nil && !value(in.Public), Windows: strings.EqualFold(string(in.Platform), "windows"),
	}
}
