package aws

import (
	"cmp"
	"net/netip"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Instances is the kind of Instance.
var Instances = define(Type{
	ID: "instances", Name: "instances", Subject: "instance", Scope: snapshot.InVPC,
	Commands:  once("ec2 describe-instances").hidingManaged(),
	Terraform: conversions{"aws_instance": instanceFromPlan},
	Pieces:    snapshot.PieceNames{"instance-groups": InstanceGroups{}},
}, several[*Instance]("Reservations", instancesFromAPI).complete())

// An Instance is an EC2 instance.
type Instance struct {
	Resource
	Zone    string `json:"Zone"`
	Subnet  string `json:"Subnet"`
	Gone    bool   `json:"Gone"` // shutting down or terminated
	Stopped bool   `json:"Stopped"`
	// Managed is set if a service, such as EKS Auto Mode, runs it.
	Managed        bool             `json:"Managed"`
	Windows        bool             `json:"Windows"`
	Image          string           `json:"Image"` // the AMI's id, and the instance profile's ARN
	Profile        string           `json:"Profile"`
	Address        netip.Addr       `json:"Address"`
	PublicAddress  netip.Addr       `json:"PublicAddress"`
	PrivateDNSName string           `json:"PrivateDNSName"`
	Type           string           `json:"Type"`
	IMDS           machine.Metadata `json:"IMDS"`
	Groups         []string         `json:"Groups"`
	Interfaces     []*Interface     `json:"Interfaces"`
}

// Template returns the launch template version that EC2 tagged the instance with. Its ID is "" if there is none.
func (i *Instance) Template() TemplateRef {
	return TemplateRef{ID: i.Tags["aws:ec2launchtemplate:id"], Version: i.Tags["aws:ec2launchtemplate:version"]}
}

// Pool returns the Karpenter NodePool that launched the instance, or "".
func (i *Instance) Pool() string {
	return cmp.Or(i.Tags["karpenter.sh/nodepool"], i.Tags["karpenter.sh/provisioner-name"])
}

// Group returns the managed node group, NodePool or Auto Scaling group that launched the instance, or "".
func (i *Instance) Group() string {
	return cmp.Or(i.Tags["eks:nodegroup-name"], i.Pool(), i.Tags["aws:autoscaling:groupName"])
}

// Batch is the same for instances that were launched alike. Karpenter's templates last only minutes, so they do not count.
func (i *Instance) Batch() string {
	ref := i.Template()
	if i.Pool() != "" {
		ref = TemplateRef{}
	}
	return strings.Join([]string{i.Group(), i.Image, i.Profile, ref.ID, ref.Version}, " ")
}

func instancesFromAPI(in *ec2types.Reservation, from fact.Origin) (records []snapshot.Record) {
	for i := range in.Instances {
		records = append(records, InstanceFromAPI(&in.Instances[i], from))
	}
	return records
}

// InstanceFromAPI converts what the API gives.
func InstanceFromAPI(in *ec2types.Instance, from fact.Origin) *Instance {
	instance := &Instance{
		Resource:       ec2Resource(in.InstanceId, in.VpcId, in.Tags, from),
		Subnet:         text(in.SubnetId),
		Groups:         groupIDs(in.SecurityGroups),
		Image:          text(in.ImageId),
		PrivateDNSName: text(in.PrivateDnsName),
		Windows:        strings.EqualFold(string(in.Platform), "windows"),
		Managed:        value(value(in.Operator).Managed),
	}
	instance.Address, _ = netip.ParseAddr(cmp.Or(text(in.PrivateIpAddress), text(in.Ipv6Address)))
	instance.Type = string(in.InstanceType)
	instance.PublicAddress, _ = netip.ParseAddr(text(in.PublicIpAddress))
	if options := in.MetadataOptions; options != nil {
		instance.IMDS = metadataFromAPI(options.HttpPutResponseHopLimit, options.HttpTokens, options.HttpEndpoint)
	}
	instance.Profile = text(value(in.IamInstanceProfile).Arn)
	instance.Created = value(in.LaunchTime)
	instance.Zone = text(value(in.Placement).AvailabilityZone)
	state := value(in.State).Name
	instance.Gone = state == ec2types.InstanceStateNameTerminated || state == ec2types.InstanceStateNameShuttingDown
	instance.Stopped = state == ec2types.InstanceStateNameStopped || state == ec2types.InstanceStateNameStopping
	for _, attached := range in.NetworkInterfaces {
		eni := &Interface{
			Resource: Resource{ID: text(attached.NetworkInterfaceId), VPC: instance.VPC, From: from},
			Subnet:   text(attached.SubnetId),
			Instance: instance.ID, Groups: groupIDs(attached.Groups), Addresses: appendRange(nil, attached.PrivateIpAddress),
			PublicAddress: optionalAddress(value(attached.Association).PublicIp), HasServiceDescription: snapshot.Keep(true),
		}
		if a := attached.Attachment; a != nil {
			eni.Primary = value(a.DeviceIndex) == 0 && value(a.NetworkCardIndex) == 0
		}
		if eni.Primary && attached.Association == nil {
			eni.PublicAddress = snapshot.Keep(instance.PublicAddress)
		}
		for _, address := range attached.PrivateIpAddresses {
			eni.Addresses = appendRange(eni.Addresses, address.PrivateIpAddress)
		}
		for _, address := range attached.Ipv6Addresses {
			eni.Addresses = appendRange(eni.Addresses, address.Ipv6Address)
		}
		for _, prefix := range attached.Ipv4Prefixes {
			eni.Addresses = appendRange(eni.Addresses, prefix.Ipv4Prefix)
		}
		for _, prefix := range attached.Ipv6Prefixes {
			eni.Addresses = appendRange(eni.Addresses, prefix.Ipv6Prefix)
		}
		instance.Interfaces = append(instance.Interfaces, eni)
	}
	return instance
}

// instanceFromPlan follows only the security groups of one that runs. A new one is a host once it has booted.
func instanceFromPlan(v terraform.Values) pieces {
	switch {
	case v.IsAfter && v.Action == terraform.Update:
		return pieces{InstanceGroups{Instance: v.Self(), Groups: v.IDs("vpc_security_group_ids", terraform.SecurityGroup)}}
	case !v.IsAfter && v.Action.Removes():
		return pieces{snapshot.Deletion{Kind: v.Kind, Key: v.Self()}}
	}
	return nil
}

// InstanceGroups are the security groups of an instance's primary interface.
type InstanceGroups struct {
	snapshot.Part
	Instance string   `json:"Instance"`
	Groups   []string `json:"Groups"`
}

// Put implements snapshot.Piece.
func (p InstanceGroups) Put(d *snapshot.Draft) {
	instance, ok := Instances.Edit(d, p.Instance)
	if !ok {
		return
	}
	instance.Groups = p.Groups
	for i, eni := range instance.Interfaces {
		if !eni.Primary {
			continue
		}
		instance.Interfaces[i] = new(*eni)
		instance.Interfaces[i].Groups = p.Groups
		if listed, ok := Interfaces.Edit(d, eni.ID); ok {
			listed.Groups = p.Groups
		}
	}
}

// Subject returns the instance as findings name it.
func (i *Instance) Subject() subject.Ref { return Instances.Ref(i.ID) }
