package edit

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/secgroups"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// SubnetTag sets or removes a subnet's tag.
var SubnetTag = define(spec{
	ID: "tag", Noun: "tag", Targets: targets{aws.Subnets}, IsShared: true,
	Rights: []string{"ec2:DescribeSubnets", "ec2:CreateTags", "ec2:DeleteTags"},
	Batch:  tagCommand,
	Apply: func(d *snapshot.Draft, e Edit) {
		if subnet, ok := aws.Subnets.Edit(d, e.Key()); ok {
			subnet.Tags = e.New.setIn(subnet.Tags, e.Field)
		}
	},
	Risk: func(s *snapshot.Snapshot, e Edit) string {
		isRole := strings.HasPrefix(e.Field, "kubernetes.io/role/") && e.New.IsSet
		if isRole || (e.Field == aws.ClusterKey(s.Name.Or("")) && e.New.Text == "shared") {
			return ""
		}
		return "other tools may rely on the tag " + e.Field
	},
	Harm: func(s *snapshot.Snapshot, e Edit) string {
		if !e.Old.IsSet {
			return "" // a further subnet replaces no node
		}
		return replacesNodes(s, e)
	},
	Forbidden: marksAsOwned,
})

// SecurityGroupTag sets or removes a security group's tag.
var SecurityGroupTag = define(spec{
	ID: "tag", Noun: "tag", Targets: targets{aws.SecurityGroups}, IsShared: true,
	Rights: []string{"ec2:DescribeSecurityGroups", "ec2:CreateTags", "ec2:DeleteTags"},
	Batch:  tagCommand,
	Apply: func(d *snapshot.Draft, e Edit) {
		if group, ok := aws.SecurityGroups.Edit(d, e.Key()); ok {
			group.Tags = e.New.setIn(group.Tags, e.Field)
		}
	},
	Risk: always("it changes which security group gets the load balancers' rules"),
	Harm: replacesNodes,
	Forbidden: func(s *snapshot.Snapshot, e Edit) string {
		if group, ok := aws.SecurityGroups.Find(s, e.Key()); ok && !e.New.IsSet && secgroups.IsOfEKS(s, group) {
			return "EKS puts the tags of its own group " + e.Key() + " back"
		}
		return marksAsOwned(s, e)
	},
})

// SetTag changes a tag of a resource, by one of the kinds for tags.
func SetTag(kind Kind, r *aws.Resource, key string, to Value) Edit {
	return Edit{Kind: kind, Target: kind.Targets[0].Ref(r.ID), Field: key, Old: In(r.Tags, key), New: to}
}

func tagCommand(c snapshot.Cluster, e Edit, ids []string) shell.Command {
	verb := "delete-tags"
	if e.New.IsSet {
		verb = "create-tags"
	}
	return c.AWS(slices.Concat([]string{"ec2", verb, "--resources"}, ids, []string{"--tags", tagArgument(e.Field, e.New)})...)
}

// tagArgument returns a tag as the AWS CLI takes it. Its shorthand gives commas and brackets a meaning.
func tagArgument(key string, value Value) string {
	text := key + value.Text
	switch isPlain := shell.Quote(text) == text && !strings.ContainsAny(text, ",=@"); {
	case isPlain && !value.IsSet:
		return "Key=" + key
	case isPlain && value.Text != "":
		return "Key=" + key + ",Value=" + value.Text
	case !value.IsSet:
		return shell.JSON([]fields{{"Key": key}})
	}
	return shell.JSON([]fields{{"Key": key, "Value": value.Text}})
}

func marksAsOwned(_ *snapshot.Snapshot, e Edit) string {
	if (e.New.IsSet && e.Field == aws.LegacyClusterKey) ||
		(e.New.Text == "owned" && strings.HasPrefix(e.Field, aws.ClusterKeyPrefix)) {
		return "the tag that it needs would let a tool that deletes the cluster delete " + e.Key() + " too"
	}
	return ""
}

// Karpenter replaces a node whose groups are no longer the selected ones, or whose subnet is not among them.
func replacesNodes(s *snapshot.Snapshot, e Edit) string {
	for _, record := range slices.Concat(s.Records(kube.NodeClasses), s.Records(kube.AutoNodeClasses)) {
		class := record.(kube.SelectingClass)
		own := class.Selects().Or(kube.Selectors{})
		terms := own.GroupTerms
		if e.TargetKind() == aws.Subnets {
			terms = own.SubnetTerms
		}
		if slices.Contains(kube.TagsIn(terms), e.Field) {
			return class.Type().Object + " " + class.Key() + " selects by the tag " + e.Field + ", so Karpenter may replace its nodes"
		}
	}
	return ""
}
