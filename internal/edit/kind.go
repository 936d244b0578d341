package edit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Kind is one sort of change. Its text stands in journals, and never changes.
type Kind string

// The kinds in AWS.
const (
	Tag          Kind = "tag"
	GroupTag     Kind = "group-tag"
	VPCAttribute Kind = "vpc-attribute"
	Rule         Kind = "rule"
	AccessEntry  Kind = "access-entry"
	// UserData makes a launch template version from the one in Base.
	UserData       Kind = "user-data"
	DefaultVersion Kind = "default-version"
	// GroupVersion points an Auto Scaling group at the new version of the template in its Field.
	GroupVersion Kind = "group-version"
)

// The kinds in Kubernetes.
const (
	Annotation Kind = "annotation"
	// AuthLine adds a line to aws-auth. Its Base is NoMap if that has to be made.
	AuthLine Kind = "aws-auth-line"
	Server   Kind = "server"
	// ProxyName has the container for its Field, and for its Base the place of the list that takes the flag, such as 0/args.
	ProxyName Kind = "proxy-name"
	// SolverClass has a JSON pointer for its Field.
	SolverClass Kind = "solver-class"
	// ClassCopy makes a StorageClass from the one in Base.
	ClassCopy Kind = "class-copy"
	Resync    Kind = "resync"
	Restart   Kind = "restart"
)

// The kinds on the machine that kubeseam runs on.
const (
	FileDNS        Kind = "file-dns"
	SnapDNS        Kind = "snap-dns"
	RestartKubelet Kind = "restart-kubelet"
)

// A Side is where a target lives.
type Side int

// The values of Side.
const (
	InAWS Side = iota
	InKubernetes
	OnThisMachine
)

type traits struct {
	side Side
	noun string
	// types holds those that its targets can have, with spaces between.
	types string
	// rights holds the IAM actions, or the verbs, that apply and undo need.
	rights  string
	isNudge bool
}

var kinds = map[Kind]traits{
	Tag:          {InAWS, "tag", "subnet securitygroup", "ec2:DescribeSubnets ec2:DescribeSecurityGroups ec2:CreateTags ec2:DeleteTags", false},
	GroupTag:     {InAWS, "tag", "autoscalinggroup", "autoscaling:DescribeAutoScalingGroups autoscaling:CreateOrUpdateTags autoscaling:DeleteTags", false},
	VPCAttribute: {InAWS, "", "vpc", "ec2:DescribeVpcAttribute ec2:ModifyVpcAttribute", false},
	Rule: {InAWS, "rule", "securitygroup", "ec2:DescribeSecurityGroups ec2:AuthorizeSecurityGroupIngress ec2:AuthorizeSecurityGroupEgress " +
		"ec2:RevokeSecurityGroupIngress ec2:RevokeSecurityGroupEgress", false},
	AccessEntry:    {InAWS, "access entry for", "cluster", "eks:DescribeAccessEntry eks:CreateAccessEntry eks:DeleteAccessEntry iam:PassRole", false},
	UserData:       {InAWS, "user data's", "launchtemplate", "ec2:DescribeLaunchTemplateVersions ec2:CreateLaunchTemplateVersion", false},
	DefaultVersion: {InAWS, "default version", "launchtemplate", "ec2:DescribeLaunchTemplateVersions ec2:ModifyLaunchTemplate", false},
	GroupVersion:   {InAWS, "version of template", "autoscalinggroup", "autoscaling:DescribeAutoScalingGroups autoscaling:UpdateAutoScalingGroup ec2:DescribeLaunchTemplateVersions", false},

	Annotation:  {InKubernetes, "annotation", "service ingress storageclass", "get update", false},
	AuthLine:    {InKubernetes, "line for", "configmap", "get update create delete", false},
	Server:      {InKubernetes, "server", "configmap", "get update", false},
	ProxyName:   {InKubernetes, "added flag of container", "daemonset", "get update", false},
	SolverClass: {InKubernetes, "", "issuer clusterissuer", "get update", false},
	ClassCopy:   {InKubernetes, "content", "storageclass", "get list create delete", false},
	Resync:      {InKubernetes, "annotation", "service ingress", "get update", true},
	Restart:     {InKubernetes, "pods' annotation", "daemonset", "get update", true},

	FileDNS:        {OnThisMachine, "DNS address", "file", "", false},
	SnapDNS:        {OnThisMachine, "cluster-dns", "snap", "", false},
	RestartKubelet: {OnThisMachine, "state", "unit", "", true},
}

// Kinds returns all of them, sorted.
func Kinds() []Kind { return slices.Sorted(maps.Keys(kinds)) }

// Side returns where the kind's targets live.
func (k Kind) Side() Side { return kinds[k].side }

// Types returns those that the kind's targets can have.
func (k Kind) Types() []string { return strings.Fields(kinds[k].types) }

// Rights returns the IAM actions, or the verbs on its targets, that applying and undoing the kind need.
func (k Kind) Rights() []string { return strings.Fields(kinds[k].rights) }

// IsNudge reports whether the kind only makes something act on the edits before it. The value that it replaces is of no account.
func (k Kind) IsNudge() bool { return kinds[k].isNudge }

// Tables gives the kind of record for each type of target that has one.
var Tables = map[string]snapshot.Kind{
	"subnet": aws.Subnets, "securitygroup": aws.SecurityGroups, "autoscalinggroup": aws.ScalingGroups, "vpc": aws.VPCs,
	"cluster": aws.EKSClusters, "launchtemplate": aws.LaunchTemplates,
	"service": kube.Services, "ingress": kube.Ingresses, "storageclass": kube.StorageClasses, "configmap": kube.ConfigMaps,
	"daemonset": kube.DaemonSets, "issuer": kube.Issuers, "clusterissuer": kube.ClusterIssuers,
}

// Validate is for an edit that was read from a file.
func (e Edit) Validate() error {
	switch _, isKnown := kinds[e.Kind]; {
	case !isKnown:
		return fmt.Errorf("no change is of the kind %q", e.Kind)
	case !slices.Contains(e.Kind.Types(), e.Type()) || e.Key() == "":
		return fmt.Errorf("%q is no target for a change of the kind %s", e.Target, e.Kind)
	case !e.Old.IsSet && !e.New.IsSet:
		return fmt.Errorf("the change to %s has no value", e.Target)
	}
	if e.Kind == Rule {
		_, _, err := e.Rule()
		return err
	}
	return nil
}
