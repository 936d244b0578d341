package calls

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/secgroups"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The calls are those of pkg/deploy, pkg/networking and pkg/targetgroupbinding, from 2.4.
var balancerController = &component{
	software: kube.LoadBalancerController,
	name:     "the AWS Load Balancer Controller",
	newest:   [2]int{3, 8},
	needs:    ofBalancerController,
	harm:     "Load balancers are not made or changed, and their targets go stale.",
}

const (
	elb        = "elasticloadbalancing"
	balancedBy = "elbv2.k8s.aws/cluster"
)

func ofBalancerController(l list, in *installation) {
	s := l.s
	in.unlisted(kube.Services.Unlisted(s), kube.Ingresses.Unlisted(s), kube.Bindings.Unlisted(s))
	if gateways.MayServe(s) {
		in.unlisted(kube.Gateways.Unlisted(s))
	}
	isSeen, hasAny := map[balancer]bool{}, false
	var doubt *fact.Gap
	for _, r := range lbowner.Requests(s) {
		if r.Controller != in.Controller ||
			(r.Owner != lbowner.LoadBalancerController && r.Owner != lbowner.Outside && r.Gap == nil) {
			continue
		}
		hasAny, doubt = hasAny || r.Gap == nil, fact.FirstGap(doubt, r.Gap)
		own := l.unless(r.Gap)
		if r.Owner == lbowner.Outside || len(r.Objects()) == 0 {
			ofBindings(own, in, r)
		} else if b := balancerOf(s, in, r); !isSeen[b] { // thousands may be alike
			isSeen[b] = true
			b.needs(own.because("load balancer", "asked for by "+r.Subjects[0].String(), r.Objects()[0].From), in)
		}
	}
	if !hasAny {
		idle := l.working(exists(false, in.made.Unlisted...)).unless(doubt)
		// Either kind may come first, so only the calls that both need count. Those are a network load balancer's.
		balancer{isImagined: true, family: serviceFamily, managesRules: yes}.needs(idle, in)
	}
}

// ofBindings is for target groups that were made elsewhere, which it only fills.
func ofBindings(l list, in *installation, r *lbowner.Request) {
	l.anywhere("ec2:DescribeVpcs elasticloadbalancing:DescribeTargetGroups DescribeTargetHealth")
	for _, b := range r.Backends {
		if b.Binding == nil {
			continue
		}
		group := l.resource(elb, "targetgroup/"+iam.Some+"/"+iam.Some, tags{})
		if arn := aws.ParseARN(b.Binding.TargetGroup); arn.Service == elb && !placeholder.In(b.Binding.TargetGroup) {
			group.arn = b.Binding.TargetGroup
		}
		own := l.because("target group", "named by "+b.Subject.String(), b.Binding.From)
		// A binding can name a role of its own for a group in another account.
		own.only(access.IsHome(l.s, group.arn)).on(group, "elasticloadbalancing:RegisterTargets DeregisterTargets")
		ofNodeRules(own.only(b.Binding.Networking), in)
	}
}

func ofNodeRules(l list, in *installation) {
	l.anywhere("ec2:DescribeInstances DescribeSecurityGroups")
	for _, id := range nodeGroups(l.s, in.Controller) {
		l.on(l.resource("ec2", "security-group/"+id, tags{}), "ec2:AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress")
	}
}

// nodeGroups returns the security groups into which a controller writes rules for targets.
var nodeGroups = snapshot.DeriveBy(func(s *snapshot.Snapshot, c *controllers.Controller) (ids []string) {
	isSeen := map[string]bool{}
	for _, instance := range instancesOf(s) {
		if key := strings.Join(instance.Groups, " "); !isSeen[key] {
			isSeen[key] = true
			choice, gap := secgroups.Choose(s, secgroups.Rule{Controller: c}, instance.Groups).Unpack()
			switch {
			case gap != nil:
				ids = append(ids, "sg-"+iam.Some)
			case len(instance.Groups) == 1:
				ids = append(ids, instance.Groups[0])
			case len(choice.Counted) == 1:
				ids = append(ids, choice.Counted[0].ID)
			}
		}
	}
	if len(isSeen) == 0 {
		return []string{"sg-" + iam.Some}
	}
	return xslices.SortedSet(ids)
})

func (b balancer) needs(l list, in *installation) {
	sort := "net"
	if b.isALB {
		sort = "app"
	}
	owned, defaults := ownedBy(balancedBy, lbowner.ClusterNameOf(l.s, in.Controller).Or(iam.Some)), in.tagsIn("default-tags")
	sent := owned.and(b.family+"stack", iam.Some).and(b.family+"resource", iam.Some).
		andAll(defaults).andAll(fact.Of(keysIn(b.tags)))
	if b.isConfigured {
		sent = sent.unless(fact.NeedKubectl("the tags in Gateways' configurations, which are not kept",
			"describe", "loadbalancerconfigurations,targetgroupconfigurations", "-A"))
	}
	const id = "/" + iam.Some
	path := sort + "/" + cmp.Or(b.name, "k8s-"+iam.Some) + id
	if placeholder.In(b.name) {
		path = sort + id + id
	}
	own, group := l.resource(elb, "loadbalancer/"+path, sent), l.resource(elb, "targetgroup/k8s-"+iam.Some+id, sent)
	listener, rule := l.resource(elb, "listener/"+path+id, sent), l.resource(elb, "listener-rule/"+path+id+id, sent)

	l.anywhere(
		`ec2:DescribeSubnets DescribeSecurityGroups DescribeInstances DescribeNetworkInterfaces DescribeVpcs DescribeAvailabilityZones
		elasticloadbalancing:DescribeLoadBalancers DescribeLoadBalancerAttributes DescribeListeners DescribeRules DescribeTargetGroups
		DescribeTargetGroupAttributes DescribeTargetHealth DescribeTags`,
	)
	l.create(own, elb+":CreateLoadBalancer", elb+":AddTags")
	l.on(own, elb+":ModifyLoadBalancerAttributes DeleteLoadBalancer")
	l.create(group, elb+":CreateTargetGroup", elb+":AddTags")
	l.on(group, elb+":ModifyTargetGroup ModifyTargetGroupAttributes DeleteTargetGroup RegisterTargets DeregisterTargets")
	createBelow(l, in, own, listener, "Listener")
	createBelow(l.only(b.isALB), in, listener, rule, "Rule")
	l.only(b.choosesSubnets).on(own, elb+":SetSubnets")

	mayHaveGroup := fact.Or(fact.Of(b.family != serviceFamily), fact.And(in.since(2, 6), in.Gate("NLBSecurityGroup", true)))
	groups := l.when(mayHaveGroup).only(b.isALB || !b.hasNoGroup)
	createGroup(groups.only(!b.namesGroups), sent, "ec2:AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress")
	groups.only(b.namesGroups).on(own, elb+":SetSecurityGroups")
	// All of its load balancers share a further group, from which the targets' rules let traffic in.
	shares := groups
	if b.namesGroups { // a role that may make no group at all goes with this flag, which is not kept
		shares = groups.when(b.managesRules.fact()).
			unless(fact.Need("whether "+in.name+" has --backend-security-group", "look at its arguments"))
	}
	createGroup(shares, owned.and("elbv2.k8s.aws/resource", "backend-sg").andAll(defaults), "")
	ofNodeRules(l.when(b.managesRules.fact()), in)
	if !b.isImagined {
		b.features(l, in, own, listener)
		l.only(b.isALB).when(in.since(2, 12)).optional().on(rule, elb+":SetRulePriorities")
	}
}

// createGroup adds the calls that make and delete a security group, and further ones on it.
func createGroup(l list, sent tags, further string) {
	group := l.resource("ec2", "security-group/sg-"+iam.Some, sent)
	l.create(group, "ec2:CreateSecurityGroup", "ec2:CreateTags")
	l.on(l.resource("ec2", "vpc/"+l.s.VPC.Or("vpc-"+iam.Some), tags{}), "ec2:CreateSecurityGroup")
	l.on(group, further+" ec2:DeleteSecurityGroup")
}

// createBelow is for a listener or a rule, whose creation AWS judges on its parent.
func createBelow(l list, in *installation, parent, child resource, noun string) {
	isTagged := in.Gate("ListenerRulesTagging", true)
	if isTagged.Is(false) {
		child.tags = noTags
	}
	l.tag(parent, child.tags, elb+":Create"+noun)
	tagging := child.creation()
	tagging.Within = elb + ":Create" + noun
	l.when(isTagged).add(elb+":AddTags", tagging)
	l.on(child, elb+":Modify"+noun+" Delete"+noun)
}

func (b balancer) features(l list, in *installation, own, listener resource) {
	l.when(fact.Or(
		fact.And(fact.Of(b.hasTCP), in.since(2, 9)), fact.And(fact.Of(b.hasHTTP), in.since(2, 10, 1)),
		fact.And(fact.Of(b.hasUDP), in.since(3, 2, 2)),
	)).anywhere(elb + ":DescribeListenerAttributes")
	l.only(b.hasTLS || b.hasHTTPS).anywhere(elb + ":DescribeListenerCertificates")
	l.only(b.hasSeveralCertificates).on(listener, elb+":AddListenerCertificates")
	l.when(b.goesByRoutes.fact(), in.since(2, 13)).anywhere("ec2:DescribeRouteTables")
	capacity := l.only(b.hasCapacity).when(in.since(2, 11))
	capacity.anywhere(elb + ":DescribeCapacityReservation")
	capacity.on(own, elb+":ModifyCapacityReservation")
	l.only(b.findsCertificates).anywhere("acm:ListCertificates")
	l.only(b.findsCertificates).on(l.resource("acm", "certificate/"+iam.Some, tags{}), "acm:DescribeCertificate")
	// It asks for the subscription whatever it deploys.
	shield := l.when(isOn(in.setting("enable-shield", ""), true))
	shield.only(b.shield != "true").optional().anywhere("shield:GetSubscriptionState")
	shield.only(b.shield == "true").anywhere("shield:GetSubscriptionState DescribeProtection CreateProtection")
	if !b.isALB {
		return
	}
	// The annotation can give the trust store's ARN instead, and is not kept.
	byName := fact.NeedKubectl("whether a trust store is given by its name", "describe", "ingresses,ingressclassparams", "-A")
	l.only(b.hasTrustStore).unless(byName).anywhere(elb + ":DescribeTrustStores")
	l.only(b.hasCognito).on(l.resource("cognito-idp", "userpool/"+iam.Some, tags{}), "cognito-idp:DescribeUserPoolClient")

	firewall := func(service, flag, acl string, named resource) {
		enabled := l.when(isOn(in.setting(flag, ""), true))
		// Until 2.8.2 it looks for a web ACL on every load balancer, to take it off.
		enabled.when(fact.Or(fact.Of(acl != ""), in.before(2, 8, 2))).on(named, service+":GetWebACLForResource")
		associated := enabled.only(acl != "" && acl != "none")
		associated.on(named, service+":AssociateWebACL")
		associated.on(own, elb+":SetWebAcl")
	}
	acl := l.resource("wafv2", "regional/webacl/"+iam.Some+"/"+iam.Some, tags{})
	if aws.ParseARN(b.wafV2).Service == "wafv2" && !placeholder.In(b.wafV2) {
		acl.arn = b.wafV2
	}
	firewall("wafv2", "enable-wafv2", b.wafV2, acl)
	firewall("waf-regional", "enable-waf", b.wafClassic, l.resource("waf-regional", "webacl/"+iam.Some, tags{}))
}
