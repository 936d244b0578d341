package aws

import (
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/userdata"
)

// InstanceData is the kind of InstanceUserData.
var InstanceData = define(Type{
	ID: "instance-data", Name: "user data",
	Commands: byKey("ec2 describe-instance-attribute --attribute userData", "--instance-id").
		from("ec2 describe-instances", "Reservations[].Instances[].InstanceId"),
}, object("UserData", UserDataFromAPI).flat().common())

// An InstanceUserData is the user data that one instance was launched with.
type InstanceUserData struct {
	Instance string `json:"Instance"`
	*machine.UserData
}

// Key returns the instance's id.
func (d *InstanceUserData) Key() string { return d.Instance }

// UserDataReply is the reply of DescribeInstanceAttribute.
type UserDataReply struct {
	InstanceID *string
	UserData   *ec2types.AttributeValue
}

// UserDataFromAPI converts what the API gives.
func UserDataFromAPI(in *UserDataReply, from fact.Origin) *InstanceUserData {
	if in.UserData == nil {
		return nil
	}
	return &InstanceUserData{Instance: text(in.InstanceID), UserData: userdata.Embedded(text(in.UserData.Value), from)}
}
