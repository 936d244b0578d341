package edit

import (
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// VPCAttribute turns on the attribute of a VPC that its Field names.
var VPCAttribute = define(spec{
	ID: "vpc-attribute", Targets: targets{aws.VPCs}, IsShared: true,
	Rights: []string{"ec2:DescribeVpcAttribute", "ec2:ModifyVpcAttribute"},
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		flag := "--enable-dns-hostnames"
		if e.Field == aws.DNSSupport {
			flag = "--enable-dns-support"
		}
		return c.AWS("ec2", "modify-vpc-attribute", "--vpc-id", e.Key(), flag)
	},
	Apply: func(d *snapshot.Draft, e Edit) {
		if attribute, ok := aws.VPCAttributes.Edit(d, e.Key()+"/"+e.Field); ok {
			attribute.On = e.New.Text == "true"
		}
	},
	Risk:   always("it changes DNS for everything in the VPC"),
	Record: func(e Edit) (snapshot.Kind, string) { return aws.VPCAttributes, e.Key() + "/" + e.Field },
})
