package aws

import (
	"cmp"
	"fmt"
	"strconv"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/parse/userdata"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// LaunchTemplates is the kind of LaunchTemplate.
var LaunchTemplates = define(Type{
	ID: "launch-templates", Name: "launch templates", Subject: "launchtemplate",
	Commands: byKey("ec2 describe-launch-template-versions", templateIDFlag).
		from("ec2 describe-launch-templates", "LaunchTemplates[].LaunchTemplateId"),
	Terraform: conversions{"aws_launch_template": launchTemplateFromPlan},
	Pieces:    snapshot.PieceNames{"default-version": DefaultVersion{}},
}, some("LaunchTemplateVersions", launchTemplateFromAPI))

// A LaunchTemplate is one version of a launch template.
type LaunchTemplate struct {
	Resource
	Name    string `json:"Name"`
	Version int64  `json:"Version"`
	Default bool   `json:"Default"`
	// Groups holds the security groups of each network interface, the primary one first.
	Groups [][]string `json:"Groups"`
	// Image is "" unless it pins an AMI. Profile is an instance profile's name or ARN.
	Image    string            `json:"Image"`
	Profile  string            `json:"Profile"`
	UserData *machine.UserData `json:"UserData"`
	Type     string            `json:"Type"`
	IMDS     machine.Metadata  `json:"IMDS"`
	// PublicAddress is nil if it is left to the subnet.
	PublicAddress *bool `json:"PublicAddress"`
	// IsConfiguration marks a launch configuration, which has no versions. Its ID is its name.
	IsConfiguration bool `json:"IsConfiguration"`
	// Disks is empty if it leaves them to the image.
	Disks snapshot.Added[[]machine.Disk] `json:"Disks"`
}

// Key returns ID:VERSION, or the name of a launch configuration.
func (t *LaunchTemplate) Key() string {
	if t.IsConfiguration {
		return t.ID
	}
	return t.ID + ":" + strconv.FormatInt(t.Version, 10)
}

// Aliases returns what else findings call it.
func (t *LaunchTemplate) Aliases() []string { return []string{t.Name} }

// A TemplateRef names a launch template's version.
type TemplateRef struct {
	ID      string `json:"ID"`
	Name    string `json:"Name"`
	Version string `json:"Version"` // a number, $Latest, $Default, or "" for the default
	// Configuration, unless it is "", names a launch configuration in its place.
	Configuration string `json:"Configuration"`
}

func launchTemplateFromAPI(in *ec2types.LaunchTemplateVersion, from fact.Origin) *LaunchTemplate {
	template := &LaunchTemplate{
		Resource: named(in.LaunchTemplateId, in.CreateTime, from),
		Name:     text(in.LaunchTemplateName), Version: value(in.VersionNumber), Default: value(in.DefaultVersion),
	}
	if data := in.LaunchTemplateData; data != nil {
		template.Disks = snapshot.Keep(disksFromAPI(data.BlockDeviceMappings))
		template.Image, template.UserData = text(data.ImageId), userdata.Embedded(text(data.UserData), from)
		if profile := data.IamInstanceProfile; profile != nil {
			template.Profile = cmp.Or(text(profile.Arn), text(profile.Name))
		}
		template.Type = string(data.InstanceType)
		if options := data.MetadataOptions; options != nil {
			template.IMDS = metadataFromAPI(options.HttpPutResponseHopLimit, options.HttpTokens, options.HttpEndpoint)
		}
		template.Groups = [][]string{data.SecurityGroupIds}
		for _, eni := range data.NetworkInterfaces {
			if value(eni.DeviceIndex) != 0 || value(eni.NetworkCardIndex) != 0 {
				template.Groups = append(template.Groups, eni.Groups)
				continue
			}
			template.PublicAddress = eni.AssociatePublicIpAddress
			if len(eni.Groups) > 0 {
				template.Groups[0] = eni.Groups
			}
		}
	}
	return template
}

func disksFromAPI(mappings []ec2types.LaunchTemplateBlockDeviceMapping) (disks []machine.Disk) {
	for _, mapping := range mappings {
		if ebs := mapping.Ebs; ebs != nil {
			disks = append(
				disks,
				machine.Disk{Device: text(mapping.DeviceName), Encrypted: value(ebs.Encrypted), Key: text(ebs.KmsKeyId)},
			)
		}
	}
	return disks
}

// disksFromPlan gives a disk the key AfterApply wherever it is not known whether it has one.
func disksFromPlan(v terraform.Values) (disks []machine.Disk) {
	if v.IsUnknown("block_device_mappings") {
		return []machine.Disk{{Key: terraform.AfterApply}}
	}
	for _, mapping := range v.Blocks("block_device_mappings") {
		ebs := mapping.Block("ebs")
		disk := machine.Disk{
			Device:    mapping.Known("device_name"),
			Encrypted: ebs.Is("encrypted"),
			Key:       ebs.ID("kms_key_id", terraform.Key),
		}
		if disk.Key == "" && (mapping.IsUnknown("ebs") || ebs.IsPending("encrypted")) {
			disk.Key = terraform.AfterApply
		}
		if disk.Key != "" || len(mapping.Blocks("ebs")) > 0 {
			disks = append(disks, disk)
		}
	}
	return disks
}

func launchTemplateFromPlan(v terraform.Values) pieces {
	profile := v.Block("iam_instance_profile")
	template := &LaunchTemplate{
		Resource: planned(v, v.Self()),
		Name:     v.Named("name"),
		Version:  versionOf(v),
		Groups: [][]string{
			v.IDs("vpc_security_group_ids", terraform.SecurityGroup),
		},
		Image:   v.Text("image_id"),
		Type:    v.Known("instance_type"),
		Profile: cmp.Or(profile.ID("arn", terraform.InstanceProfile), profile.ID("name", terraform.InstanceProfile)),
		IMDS:    metadataOf(v),
		Disks:   snapshot.Keep(disksFromPlan(v)),
	}
	if !v.IsUnknown("user_data") {
		template.UserData = userdata.Embedded(v.Text("user_data"), v.After().From())
	}
	for _, eni := range v.Blocks("network_interfaces") {
		own := eni.IDs("security_groups", terraform.SecurityGroup)
		if eni.Number("device_index") != 0 || eni.Number("network_card_index") != 0 {
			template.Groups = append(template.Groups, own)
			continue
		}
		if len(own) > 0 {
			template.Groups[0] = own
		}
		if eni.Known("associate_public_ip_address") != "" {
			template.PublicAddress = new(eni.Is("associate_public_ip_address"))
		}
	}
	is := int64(v.Number("default_version"))
	if v.IsUnknown("default_version") && (v.IsNew() || v.Is("update_default_version")) {
		is = template.Version
	}
	template.Default = is == template.Version
	all := pieces{v.Whole(template)}
	if v.IsAfter && v.Action == terraform.Update {
		all = append(all, DefaultVersion{Template: template.ID, Was: int64(v.Before().Number("default_version")), Is: is})
	}
	return all
}

// versionOf returns the number of a launch template's latest version, which most updates add to.
func versionOf(v terraform.Values) int64 {
	if !v.IsUnknown("latest_version") {
		return int64(max(v.Number("latest_version"), 1))
	}
	if v.IsNew() {
		return 1
	}
	return versionOf(v.Before()) + 1
}

// metadataFromAPI takes the fields of any of the SDK's three types for the metadata options.
func metadataFromAPI[Tokens, Endpoint ~string](hopLimit *int32, tokens Tokens, endpoint Endpoint) machine.Metadata {
	return machine.Metadata{HopLimit: value(hopLimit), Tokens: string(tokens), Disabled: endpoint == "disabled"}
}

func metadataOf(v terraform.Values) machine.Metadata {
	options := v.Block("metadata_options")
	return machine.Metadata{
		HopLimit: options.Number("http_put_response_hop_limit"),
		Tokens:   options.Known("http_tokens"),
		Disabled: options.Text("http_endpoint") == "disabled",
	}
}

// templateRef takes a version that is not known to be the template's new one: no other would be unknown.
func templateRef(v terraform.Values, id, name string) TemplateRef {
	ref := TemplateRef{ID: v.ID(id, terraform.LaunchTemplate), Version: v.Text("version")}
	if ref.ID == "" || ref.ID == terraform.AfterApply {
		if named := v.ID(name, terraform.LaunchTemplate); terraform.IsAddress(named) {
			ref.ID = named
		} else if named != "" && named != terraform.AfterApply {
			ref.ID, ref.Name = "", named
		}
	}
	if template, ok := v.Find(terraform.LaunchTemplate, ref.ID); ok && ref.Version == terraform.AfterApply {
		ref.Version = strconv.FormatInt(versionOf(template), 10)
	}
	return ref
}

// DefaultVersion makes one version of a launch template its default one.
type DefaultVersion struct {
	snapshot.Part
	Template string `json:"Template"`
	Was      int64  `json:"Was"`
	Is       int64  `json:"Is"`
}

// Put implements snapshot.Piece.
func (p DefaultVersion) Put(d *snapshot.Draft) {
	for _, version := range []int64{p.Was, p.Is} {
		if template, ok := LaunchTemplates.Edit(d, fmt.Sprint(p.Template, ":", version)); ok {
			template.Default = version == p.Is
		}
	}
}
