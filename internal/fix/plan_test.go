package fix

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const discovery, ambiguous, dns = "lb-subnet-discovery", "sg-cluster-tag-ambiguous", "cluster-dns-mismatch"

func tagged(subnet string, pairs ...string) func(*Cluster) {
	return func(c *Cluster) { Tag(&c.Subnet(subnet).Tags, pairs...) }
}

// waitsForSubnets has no role tags for the internal load balancer that a Service waits for.
func waitsForSubnets(more ...func(*Cluster)) func() *Cluster {
	return With(OnEKS("v2.12.1"), append([]func(*Cluster){func(c *Cluster) {
		c.RetagSubnets(InternalRole)
		c.AddService("web", "type", "external", "nlb-target-type", "ip", "scheme", "internal")
	}}, more...)...)
}

func oneSubnet(c *Cluster) {
	c.RetagSubnets(c.Key(), "kubernetes.io/cluster/staging", "shared")
	c.AddClassic(c.AddService("orders", "internal", "true"), "internal", "private-a")
}

func twoGroups(c *Cluster) {
	c.Attach("nodes", "eks-cluster-sg-prod")
	_, balancer := c.AddNLB("web", "internet-facing", "ip", Public...)
	c.Empty(balancer)
}

func withoutTargetType(labels, annotations map[string]string) func() *Cluster {
	return With(OnEKS("v2.13.4"), Wire, func(c *Cluster) {
		service := c.AddService("web", "type", "external")
		service.Labels = labels
		for key, value := range annotations {
			service.Annotations[key] = value
		}
	})
}

const guessing = "#!/bin/bash\n/etc/eks/bootstrap.sh prod --dns-cluster-ip 172.20.0.10 # hunter2\n"

var examples = []struct {
	name, check string
	build       func() *Cluster
	grade       Grade
	owner, says string
}{
	{"role tags that move nothing", discovery, waitsForSubnets(), Safe, "", InternalRole + ",Value=1"},
	{
		"another cluster's tag in the VPC",
		discovery,
		waitsForSubnets(tagged("public-a", "kubernetes.io/cluster/staging", "shared")),
		Disruptive,
		"",
		"staging uses the VPC too",
	},
	{
		"the groups were not read",
		discovery,
		waitsForSubnets(Without("aws/security-groups.json")),
		Disruptive,
		"",
		"whether another cluster uses the VPC",
	},
	{
		"the instances were not read",
		discovery,
		waitsForSubnets(Without("aws/instances.json")),
		Disruptive,
		"",
		"whether another cluster uses the VPC",
	},
	{
		"Karpenter's classes were not read",
		discovery,
		waitsForSubnets(func(c *Cluster) {
			c.AddDeployment("karpenter", "public.ecr.aws/karpenter/controller:1.6.0")
		}),
		Manual,
		"",
		"karpenter-selector-mismatch cannot tell",
	},
	{
		"a load balancer moves",
		"lb-zone-missing",
		With(OnKops("v1.32.1"), oneSubnet),
		Disruptive,
		"",
		"service/shop/orders gets other subnets",
	},
	{
		"the controller was asked before", "lb-zone-missing",
		With(OnKops("v1.32.1"), func(c *Cluster) {
			service := c.AddService("orders", "internal", "true")
			service.Annotations[edit.ResyncKey] = "7"
			c.AddClassic(service, "internal", "private-a")
		}),
		Manual, "", "asked to look again before",
	},
	{
		"two tagged groups",
		ambiguous,
		With(OnEKS("v2.4.6"), twoGroups),
		Disruptive,
		"",
		"delete-tags --resources " + ID("sg", "nodes"),
	},
	{"their symptom", "lb-no-targets", With(OnEKS("v2.4.6"), twoGroups), Disruptive, "", "symptom of " + ambiguous},
	{
		"Karpenter selects by the tag",
		ambiguous,
		With(OnEKS("v2.4.6"), twoGroups,
			Karpenter("al2023@latest", "  securityGroupSelectorTerms: [{tags: {kubernetes.io/cluster/prod: owned}}]\n")),
		Manual,
		"",
		"Karpenter may replace its nodes",
	},
	{
		"a filter that asks for the legacy tag",
		ambiguous,
		With(OnEKS("v2.13.4", "--service-target-eni-security-group-tags=KubernetesCluster=prod"), twoGroups),
		Manual,
		"",
		"deletes the cluster",
	},
	{
		"an annotation before there is a load balancer",
		"lb-unowned",
		withoutTargetType(nil, nil),
		Safe,
		"",
		"nlb-target-type=instance",
	},
	{"a solver's class", "acme-challenge-blocked", ClasslessSolver, Safe, "", "ingressClassName"},
	{
		"a template without nodes",
		dns,
		With(OnManagedEKS, SelfManaged(AL2, guessing)),
		Disruptive,
		"",
		"update-auto-scaling-group --auto-scaling-group-name workers-b",
	},
	{
		"an address that also means something else",
		dns,
		With(OnManagedEKS, SelfManaged(AL2, guessing+"echo nameserver 172.20.0.10\n")),
		Manual,
		"",
		"--dns-cluster-ip",
	},
	{
		"a template with nodes",
		dns,
		With(OnManagedEKS, SelfManaged(AL2, guessing), Launched(3)),
		Manual,
		"",
		"the finding stays for node/",
	},
	{
		"a managed group's template",
		dns,
		With(OnManagedEKS, Managed("CUSTOM", AL2, guessing)),
		Manual,
		"",
		"update-nodegroup-version",
	},
	{
		"an address that was only typed",
		"api-address-mismatch",
		With(OnKubeadm, Publishes("10.0.1.99:6443"), JoinFails("api.example.com:6443", "10.0.1.99:6443")),
		Manual,
		"",
		"is not the cluster's controlPlaneEndpoint",
	},
	{
		"a plan's fault",
		"plan-closes-endpoint",
		With(OnEKS(""), Wire, UpgradesModule),
		Manual,
		"",
		"cluster_endpoint_public_access",
	},

	{
		"a stack's subnet",
		discovery,
		waitsForSubnets(tagged("private-b", "aws:cloudformation:stack-name", "net")),
		Safe,
		"CloudFormation",
		"CloudFormation (net) owns",
	},
	{
		"a subnet tagged by Terraform",
		discovery,
		waitsForSubnets(tagged("private-b", "managed-by", "Terraform")),
		Safe,
		"Terraform",
		"set the tag " + InternalRole,
	},
	{"a team called terraform", discovery, waitsForSubnets(tagged("private-b", "team", "terraform")), Safe, "", ""},
	{
		"a subnet of kops",
		discovery,
		waitsForSubnets(
			tagged("private-b", "Name", "b.prod", "KubernetesCluster", "prod", "kubernetes.io/cluster/prod", "owned")),
		Safe,
		"kops",
		"kops edit",
	},
	{
		"a subnet in a plan",
		discovery,
		waitsForSubnets(Plans(Keeps("module.vpc.aws_subnet.private", Object{"id": ID("subnet", "private-b")}))),
		Safe,
		"Terraform",
		"Terraform (module.vpc.aws_subnet.private) owns",
	},
	{
		"a chart's Service",
		"lb-unowned",
		withoutTargetType(map[string]string{"app.kubernetes.io/managed-by": "Helm"}, nil),
		Safe,
		"Helm",
		"helm upgrade",
	},
	{
		"Flux's",
		"lb-unowned",
		withoutTargetType(map[string]string{"helm.toolkit.fluxcd.io/name": "shop"},
			map[string]string{"meta.helm.sh/release-name": "shop"}),
		Safe,
		"Flux",
		"Flux (shop)",
	},
	{
		"Argo CD's",
		"lb-unowned",
		withoutTargetType(nil, map[string]string{"argocd.argoproj.io/tracking-id": "shop:/Service:shop/web"}),
		Safe,
		"Argo CD",
		"Argo CD (shop)",
	},
	{
		"an add-on's",
		"lb-unowned",
		withoutTargetType(map[string]string{"eks.amazonaws.com/component": "x"}, nil),
		Safe,
		"EKS",
		"add-on's configuration",
	},
	{
		"a nudge to a chart's Service",
		"lb-zone-missing",
		With(OnKops("v1.32.1"), oneSubnet, func(c *Cluster) {
			c.Services[len(c.Services)-1].Annotations["meta.helm.sh/release-name"] = "shop"
		}),
		Disruptive,
		"",
		edit.ResyncKey,
	},
}

func fixOf(t *testing.T, clusters []snapshot.Change, name string) *Fix {
	t.Helper()
	fixes := Make(clusters, Options{Checks: checks.All(), Selects: func(f check.Finding) bool { return f.Check == name }}).Fixes
	if len(fixes) != 1 {
		t.Fatalf("%d fixes of %s, want one: %+v", len(fixes), name, fixes)
	}
	return fixes[0]
}

func TestGradesAndOwners(t *testing.T) {
	for _, example := range examples {
		t.Run(example.name, func(t *testing.T) {
			fix := fixOf(t, Read(t, example.build().Files()).Clusters, example.check)
			text := fix.Note + "\n" + fmt.Sprint(fix.Commands)
			if fix.Grade != example.grade || fix.Owner != example.owner || !strings.Contains(text, example.says) {
				t.Errorf("got %s with the owner %q, want %s with %q and %q:\n%s", fix.Grade, fix.Owner, example.grade,
					example.owner, example.says, text)
			}
			if fix.IsLive || strings.Contains(text, "hunter2") || strings.Contains(text, "Key=KubernetesCluster,") {
				t.Errorf("a saved target counts as live (%t), or this should not be printed:\n%s", fix.IsLive, text)
			}
		})
	}
}

func plannerFor(t *testing.T, build func() *Cluster) *planner {
	opts := Options{Checks: checks.All()}
	return &planner{Options: opts, state: opts.judge(Read(t, build().Files()).Clusters[0].After)}
}

func TestReadersHoldEveryVerdictThatChanges(t *testing.T) {
	verdicts := func(s *state) map[string]string {
		all := map[string]string{}
		for _, f := range s.Findings {
			if f.Check != "lb-no-targets" { // it is a symptom, whose wording follows its cause
				all[f.Check] += fmt.Sprint(f.ID, f.Subjects)
			}
		}
		for _, u := range s.Unknown {
			all[u.Check] += u.Needs
		}
		return all
	}
	for _, example := range examples {
		p := plannerFor(t, example.build)
		for _, f := range p.Findings {
			before, after := verdicts(p.state), verdicts(p.try(f.Remedy.Edits()).state)
			for _, c := range checks.All() {
				isAffected := slices.ContainsFunc(f.Remedy.Edits(), func(e edit.Edit) bool {
					return slices.Contains(c.AffectedBy, e.Kind)
				})
				if before[c.Name] != after[c.Name] && !isAffected {
					t.Errorf("%s: %s went from %q to %q, and is not among %v", example.name, c.Name, before[c.Name],
						after[c.Name], c.AffectedBy)
				}
			}
		}
	}
}

// fixWith grades edits as if a check had proposed them for a finding.
func (p *planner) fixWith(name string, edits ...edit.Edit) *Fix {
	f := p.Findings[slices.IndexFunc(p.Findings, func(f check.Finding) bool { return f.Check == name })]
	f.Remedy = check.Remedy{{Text: "Do it:", Edits: edits}}
	fix := p.propose(f)
	p.tryEach([]*Fix{fix})
	return fix
}

func (p *planner) tag(key string, to edit.Value, subnets ...string) (edits []edit.Edit) {
	for _, name := range subnets {
		subnet, _ := aws.Subnets.Find(p.Snapshot, ID("subnet", name))
		edits = append(edits, edit.SetTag(edit.SubnetTag, &subnet.Resource, key, to))
	}
	return edits
}

func TestWrongRemediesAreLeftToAPerson(t *testing.T) {
	p := plannerFor(t, waitsForSubnets())
	ofEKS, _ := aws.SecurityGroups.Find(p.Snapshot, ID("sg", "eks-cluster-sg-prod"))
	world := aws.GroupRule{Ports: inet.Port(inet.TCP, 22), Range: netip.MustParsePrefix("::/0")}
	for says, edits := range map[string][]edit.Edit{
		"the finding stays":                        p.tag("Name", edit.To("x"), "private-a"),
		"finding of lb-internal-in-public-subnet":  p.tag(InternalRole, edit.To("1"), Public...),
		"deletes the cluster delete subnet":        p.tag("kubernetes.io/cluster/prod", edit.To("owned"), "private-a"),
		"EKS puts the tags of its own group":       {edit.SetTag(edit.SecurityGroupTag, &ofEKS.Resource, "kubernetes.io/cluster/prod", edit.None)},
		"the rule that it needs would be open to ": {edit.Allow(aws.RulePiece{Of: ofEKS.ID, GroupRule: world})},
	} {
		if fix := p.fixWith(discovery, edits...); fix.Grade != Manual || !strings.Contains(fix.Reasons[0], says) {
			t.Errorf("got %s %v, want manual for %q", fix.Grade, fix.Reasons, says)
		}
	}
}

func TestFixesThatContradictEachOther(t *testing.T) {
	p := plannerFor(t, waitsForSubnets())
	first := p.fixWith(discovery, p.tag(InternalRole, edit.To("1"), Private...)...)
	second := p.fixWith(discovery, p.tag(InternalRole, edit.To(""), Private...)...)
	if first.Grade != Safe || second.Grade != Safe {
		t.Fatalf("each alone is %v and %v", first.Reasons, second.Reasons)
	}
	if p.tryTogether([]*Fix{
		first, second,
	}); first.Grade != Safe || second.Grade != Manual ||
		!strings.Contains(second.Reasons[0], "two values") {
		t.Errorf("together they are %s and %s %v", first.Grade, second.Grade, second.Reasons)
	}
}

// A subnet that has one cluster's tag is passed over by all others.
func TestOtherClustersKeepTheirSubnets(t *testing.T) {
	untagged := func(c *Cluster) { c.RetagSubnets(c.Key()) }
	hide := func(p *planner) []edit.Edit { return p.tag("kubernetes.io/cluster/prod", edit.To("shared"), Public...) }

	p := plannerFor(t,
		waitsForSubnets(untagged, func(c *Cluster) { c.AddGroup("theirs", "kubernetes.io/cluster/staging", "owned") }))
	if harm := p.try(hide(p)).harm; !strings.Contains(harm, "cluster staging, which shares the VPC, would no longer find") {
		t.Errorf("for a cluster that only tags show, got %q", harm)
	}

	p = plannerFor(t, waitsForSubnets(untagged))
	if harm := p.try(hide(p)).harm; harm != "" {
		t.Errorf("with no other cluster, got %q", harm)
	}
	other := With(OnEKS("v2.12.1", "--cluster-name=staging"), untagged, func(c *Cluster) {
		c.AddService("web", "type", "external", "nlb-target-type", "ip", "scheme", "internet-facing")
	})
	p.neighbours = []*state{plannerFor(t, other).state}
	if harm := p.try(hide(p)).harm; !strings.Contains(harm, "which shares the VPC, it would bring a finding of "+discovery) {
		t.Errorf("for a cluster in the input, got %q", harm)
	}
}

func TestANamespaceHidesNoAcceptance(t *testing.T) {
	cluster := With(OnEKS("v2.4.6"), twoGroups)()
	cluster.AddService("api", "type", "external", "nlb-target-type", "instance").Namespace = "other"
	fixes := Make(Read(t, cluster.Files()).Clusters, Options{
		Checks: checks.All(), Namespace: "other", Selects: func(f check.Finding) bool { return f.Check == ambiguous },
		Accept: func(_ *snapshot.Snapshot, result *check.Result) {
			for i, f := range result.Findings {
				if slices.Contains(f.Subjects, subject.Parse("service/shop/web")) {
					result.Findings[i].Accepted = &check.Acceptance{}
				}
			}
		},
	}).Fixes
	if len(fixes) != 1 || !fixes[0].Accepted {
		t.Errorf("got %+v", fixes)
	}
}
