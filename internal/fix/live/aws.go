package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix/apply"
	"github.com/kubeseam/kubeseam/internal/fix/journal"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

type account struct {
	*awsapi.Account
	// made holds the version that this run has last made of each launch template. EC2's reads can lag behind it.
	made map[string]*types.LaunchTemplateVersion
}

func connectAWS(ctx context.Context, opts awsapi.Options, place *journal.Place) (apply.World, error) {
	a, err := awsapi.SignIn(ctx, opts)
	if err != nil {
		return nil, err
	}
	place.Account = a.ID
	place.Region = a.Region
	place.Profile = a.Profile
	return account{a, map[string]*types.LaunchTemplateVersion{}}, nil
}

var text = sdk.ToString

// awsCalls lists how each kind of edit in AWS is read and written.
var awsCalls = map[edit.Kind]struct {
	read  func(account, context.Context, edit.Edit) (edit.Value, error)
	write func(account, context.Context, edit.Edit, edit.Value) error
}{
	edit.SubnetTag:        {account.readTag, account.writeTag},
	edit.SecurityGroupTag: {account.readTag, account.writeTag},
	edit.ScalingGroupTag:  {account.readGroupTag, account.writeGroupTag},
	edit.VPCAttribute:     {account.readAttribute, account.writeAttribute},
	edit.Rule:             {account.readRule, account.writeRule},
	edit.AccessEntry:      {account.readEntry, account.writeEntry},
	edit.UserData:         {account.readUserData, account.writeUserData},
	edit.DefaultVersion:   {account.readDefault, account.writeDefault},
	edit.GroupVersion:     {account.readGroupVersion, account.writeGroupVersion},
}

func (a account) Read(ctx context.Context, e edit.Edit) (edit.Value, error) {
	value, err := awsCalls[e.Kind].read(a, ctx, e)
	return value, explainAWS(ctx, err)
}

func (a account) Write(ctx context.Context, e edit.Edit, to edit.Value) error {
	return explainAWS(ctx, awsCalls[e.Kind].write(a, ctx, e, to))
}

func explainAWS(ctx context.Context, err error) error {
	switch failure, ok := awsapi.FailureOf(ctx, err); {
	case !ok:
		return err
	case failure.IsGone:
		return apply.ErrGone
	case failure.IsRefusal:
		return edit.Refusal(failure.Cause)
	default:
		return errors.New(failure.Cause)
	}
}

func (a account) readTag(ctx context.Context, e edit.Edit) (edit.Value, error) {
	var tags []types.Tag
	if e.Kind == edit.SubnetTag {
		reply, err := a.EC2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{e.Key()}})
		if err != nil || len(reply.Subnets) == 0 {
			return edit.None, cmp.Or(err, apply.ErrGone)
		}
		tags = reply.Subnets[0].Tags
	} else {
		group, err := a.group(ctx, e.Key())
		if err != nil {
			return edit.None, err
		}
		tags = group.Tags
	}
	tag, isSet := xslices.Find(tags, func(tag types.Tag) bool { return text(tag.Key) == e.Field })
	return edit.Value{Text: text(tag.Value), IsSet: isSet}, nil
}

func (a account) group(ctx context.Context, id string) (*types.SecurityGroup, error) {
	reply, err := a.EC2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: []string{id}})
	if err != nil || len(reply.SecurityGroups) == 0 {
		return nil, cmp.Or(err, apply.ErrGone)
	}
	return &reply.SecurityGroups[0], nil
}

func (a account) writeTag(ctx context.Context, e edit.Edit, to edit.Value) (err error) {
	if to.IsSet {
		_, err = a.EC2.CreateTags(ctx, &ec2.CreateTagsInput{
			Resources: []string{e.Key()}, Tags: []types.Tag{{Key: &e.Field, Value: &to.Text}},
		})
	} else { // given the value, EC2 leaves a tag alone that has just got another
		_, err = a.EC2.DeleteTags(ctx, &ec2.DeleteTagsInput{
			Resources: []string{e.Key()}, Tags: []types.Tag{{Key: &e.Field, Value: new(e.Other(to).Text)}},
		})
	}
	return err
}

func (a account) scalingGroup(ctx context.Context, name string) (*scaling.AutoScalingGroup, error) {
	reply, err := a.Scaling.DescribeAutoScalingGroups(ctx,
		&autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}})
	if err != nil || len(reply.AutoScalingGroups) == 0 {
		return nil, cmp.Or(err, apply.ErrGone)
	}
	return &reply.AutoScalingGroups[0], nil
}

// groupTag returns a tag without a key if the group has no such tag.
func (a account) groupTag(ctx context.Context, e edit.Edit) (tag scaling.TagDescription, _ error) {
	group, err := a.scalingGroup(ctx, e.Key())
	if err == nil {
		tag, _ = xslices.Find(group.Tags, func(tag scaling.TagDescription) bool { return text(tag.Key) == e.Field })
	}
	return tag, err
}

func (a account) readGroupTag(ctx context.Context, e edit.Edit) (edit.Value, error) {
	tag, err := a.groupTag(ctx, e)
	return edit.Value{Text: text(tag.Value), IsSet: tag.Key != nil}, err
}

func (a account) writeGroupTag(ctx context.Context, e edit.Edit, to edit.Value) error {
	old, err := a.groupTag(ctx, e)
	if err != nil {
		return err
	}
	tags := []scaling.Tag{{
		ResourceId: new(e.Key()), ResourceType: new("auto-scaling-group"), Key: &e.Field, Value: &to.Text,
		PropagateAtLaunch: new(sdk.ToBool(old.PropagateAtLaunch)),
	}}
	if to.IsSet {
		_, err = a.Scaling.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: tags})
		return err
	}
	tags[0].Value = new(e.Other(to).Text)
	_, err = a.Scaling.DeleteTags(ctx, &autoscaling.DeleteTagsInput{Tags: tags})
	return err
}

func (a account) readAttribute(ctx context.Context, e edit.Edit) (edit.Value, error) {
	reply, err := a.EC2.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{
		VpcId: new(e.Key()), Attribute: types.VpcAttributeName(e.Field),
	})
	if err != nil {
		return edit.None, err
	}
	attribute := reply.EnableDnsHostnames
	if e.Field == aws.DNSSupport {
		attribute = reply.EnableDnsSupport
	}
	return edit.To(strconv.FormatBool(attribute != nil && sdk.ToBool(attribute.Value))), nil
}

func (a account) writeAttribute(ctx context.Context, e edit.Edit, to edit.Value) error {
	input, value := &ec2.ModifyVpcAttributeInput{VpcId: new(e.Key())}, &types.AttributeBooleanValue{Value: new(to.Text == "true")}
	if e.Field == aws.DNSSupport {
		input.EnableDnsSupport = value
	} else {
		input.EnableDnsHostnames = value
	}
	_, err := a.EC2.ModifyVpcAttribute(ctx, input)
	return err
}

func (a account) readRule(ctx context.Context, e edit.Edit) (edit.Value, error) {
	group, err := a.group(ctx, e.Key())
	if err != nil {
		return edit.None, err
	}
	rule, permissions := edit.RuleOf(e), group.IpPermissions
	if rule.Egress {
		permissions = group.IpPermissionsEgress
	}
	if slices.Contains(awsapi.Rules(permissions), rule.GroupRule) {
		return e.New, nil
	}
	return edit.None, nil
}

func (a account) writeRule(ctx context.Context, e edit.Edit, to edit.Value) (err error) {
	rule := edit.RuleOf(e)
	first, last := edit.PortRange(rule.Ports)
	p := types.IpPermission{IpProtocol: new(edit.ProtocolName(rule.Protocol)), FromPort: &first, ToPort: &last}
	switch {
	case rule.Group != "":
		p.UserIdGroupPairs = []types.UserIdGroupPair{{GroupId: &rule.Group}}
	case rule.Range.Addr().Is6():
		p.Ipv6Ranges = []types.Ipv6Range{{CidrIpv6: new(rule.Range.String())}}
	default:
		p.IpRanges = []types.IpRange{{CidrIp: new(rule.Range.String())}}
	}
	switch id, one := new(e.Key()), []types.IpPermission{p}; {
	case to.IsSet && !rule.Egress:
		_, err = a.EC2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{
			GroupId: id, IpPermissions: one,
		})
	case to.IsSet:
		_, err = a.EC2.AuthorizeSecurityGroupEgress(ctx, &ec2.AuthorizeSecurityGroupEgressInput{GroupId: id, IpPermissions: one})
	case !rule.Egress:
		_, err = a.EC2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: id, IpPermissions: one})
	default:
		_, err = a.EC2.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{GroupId: id, IpPermissions: one})
	}
	return err
}

func (a account) readEntry(ctx context.Context, e edit.Edit) (edit.Value, error) {
	reply, err := a.EKS.DescribeAccessEntry(ctx, &eks.DescribeAccessEntryInput{ClusterName: new(e.Key()), PrincipalArn: &e.Field})
	var none *ekstypes.ResourceNotFoundException
	switch {
	case errors.As(err, &none):
		return edit.None, nil
	case err != nil || reply.AccessEntry == nil:
		return edit.None, err
	}
	return edit.To(text(reply.AccessEntry.Type)), nil
}

func (a account) writeEntry(ctx context.Context, e edit.Edit, to edit.Value) (err error) {
	if to.IsSet {
		_, err = a.EKS.CreateAccessEntry(ctx, &eks.CreateAccessEntryInput{
			ClusterName: new(e.Key()), PrincipalArn: &e.Field, Type: &to.Text,
		})
	} else {
		_, err = a.EKS.DeleteAccessEntry(ctx, &eks.DeleteAccessEntryInput{ClusterName: new(e.Key()), PrincipalArn: &e.Field})
	}
	return err
}
