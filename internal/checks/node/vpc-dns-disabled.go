package node

import (
	_ "embed"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed vpc-dns-disabled.md
var vpcDNSDisabledPage string

var vpcDNSDisabled = &check.Check{
	Name:     "vpc-dns-disabled",
	Topic:    topic,
	Title:    "The VPC has DNS support or DNS host names off, and the cluster needs them",
	Severity: check.Error,
	Needs:    []snapshot.Kind{aws.VPCs, aws.VPCAttributes, kube.ServerVersions},
	Lines: []check.Line{
		check.Explains(`NodeCreationFailure: Instances failed to join the kubernetes cluster`, `NodeCreationFailure`, `failed to join the kubernetes cluster`),
		check.Explains(`dial tcp: lookup ip-10-0-1-5.ec2.internal: no such host`, `lookup \S+\.(?:internal|eks\.amazonaws\.com)\b.*no such host`),
		check.Explains(`Instance has failed at least the UnhealthyThreshold number of health checks consecutively`, `failed at least the UnhealthyThreshold`),
		check.Explains(`Unable to connect to the server: EOF`),
	},
	Terraform: []check.Setting{
		{
			Types:  "aws_vpc",
			Advice: `set enable_dns_support = true and enable_dns_hostnames = true.`,
		},
	},
	Page: vpcDNSDisabledPage,
	Run:  checkVPCDNS,
}

// In the order of the remedy: EC2 refuses host names while support is off.
var dnsAttributes = []struct{ name, words string }{
	{aws.DNSSupport, "DNS support"},
	{aws.DNSHostnames, "DNS host names"},
}

func checkVPCDNS(p *check.Pass) {
	s := p.Snapshot
	if controllers.IsElsewhere(s) {
		return
	}
	need := needForDNS(s)
	if need.IsAbsent() {
		p.OK()
		return
	}
	if p.Lacks(nil, s.Cluster.VPC.Gap()) {
		return
	}
	vpc := s.Cluster.VPC.Or("")
	fault := check.Fault{Cause: vpc, Subjects: []string{"vpc/" + vpc}}
	var off []string
	var edits []edit.Edit
	for _, a := range dnsAttributes {
		attribute := aws.VPCAttributes.Of(s).Require(vpc + "/" + a.name)
		switch {
		case p.Lacks(fault.Subjects, attribute.Gap()):
		case attribute.Value().On:
			p.OK()
		default:
			off = append(off, a.words)
			fault.Evidence = append(fault.Evidence, fact.Shows(a.name+" of "+vpc, "false", attribute.From()))
			edits = append(edits, edit.Edit{Kind: edit.VPCAttribute, Target: "vpc/" + vpc, Field: a.name, Old: edit.To("false"), New: edit.To("true")})
		}
	}
	if len(off) == 0 || p.Lacks(fault.Subjects, need.Gap()) {
		return
	}
	fault.Summary = "Nodes can fail to register or to be found by name: the VPC has " + prose.List(off) + " off."
	fault.Evidence = append(fault.Evidence, need.Value().Evidence)
	fault.Why = need.Value().why
	fault.Remedy = []check.Step{
		p.Edit("Turn "+prose.List(off)+" on, here and in the code that owns the VPC:", edits...),
		check.Do("Then replace the instances that never registered."),
	}
	p.Fail(fault)
}

type dnsNeed struct {
	fact.Evidence
	why string
}

// needForDNS returns why the cluster depends on the VPC's DNS. It is absent if it does not.
func needForDNS(s *snapshot.Snapshot) fact.Fact[dnsNeed] {
	const byName = "Nodes go by their instances' private DNS names, which the VPC hands out and resolves only with both attributes on."
	because := func(why, name, value string, from fact.Origin) fact.Fact[dnsNeed] {
		return fact.Known(dnsNeed{fact.Shows(name, value, from), why}, from)
	}
	eks := controllers.IsEKS(s)
	if eks.Is(true) {
		return because("EKS requires both attributes. Its nodes go by their private DNS names, and its private endpoint resolves only through the VPC's DNS.",
			"control plane", "EKS", eks.From())
	}
	// Later releases can name nodes by instance ID, and do so by default from 1.24.
	if spec, ok := iac.Kops(s); ok && !controllers.ParseVersion(spec.Version).AtLeast(1, 22) {
		return because(byName, "kubernetesVersion of the kops cluster", spec.Version, spec.From)
	}
	for _, node := range kube.Nodes.Of(s).Seen() {
		if nodename.IsPrivateDNSName(node.Name) {
			return because(byName, "a node's name", node.Name, node.From)
		}
	}
	nodes := kube.Nodes.Of(s).In(snapshot.Everywhere)
	if gap := fact.FirstGap(nodes.Gap(), eks.Gap()); gap != nil {
		return fact.Unknown[dnsNeed](gap)
	}
	if len(nodes.Value()) == 0 {
		return fact.Unknown[dnsNeed](&fact.Gap{Needs: "a Node, whose name shows how nodes are named", Kind: kube.Nodes.Name()})
	}
	return fact.Absent[dnsNeed](nodes.From())
}
