package calls

import (
	"path"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/iam"
)

// The calls are those of provider/aws.
var externalDNS = &component{
	software: kube.ExternalDNS, name: "external-dns", newest: [2]int{0, 22}, needs: ofExternalDNS,
	harm: "Records in Route 53 are not written, so names do not resolve or lead to old addresses.",
}

func ofExternalDNS(l list, in *installation) {
	// Each flag can be a variable too.
	setting := func(flag string) fact.Fact[string] {
		return in.setting(flag, "EXTERNAL_DNS_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_")))
	}
	l = l.when(fact.Map(setting("provider"), func(provider string) bool { return provider == "aws" }))
	role, gap := setting("aws-assume-role").Unpack()
	if gap != nil {
		in.actors = []*access.Actor{{Gap: gap}}
	}
	if role == "" || l.isOff {
		ofZones(l, in, setting)
		return
	}
	l.on(resource{arn: role}, "sts:AssumeRole")
	evidence := fact.Shows("--aws-assume-role of external-dns", role, in.VersionFrom).About(aws.RoleRef(role))
	var assumed []*access.Actor
	for _, actor := range in.actors {
		if actor.Lack == "" {
			next := actor.As(l.s, role, evidence)
			next.Way = access.Named // this role is not its node's, however it got the first
			assumed = append(assumed, next)
		}
	}
	l.needs = new([]Need)
	ofZones(l, in, setting)
	in.made.Parts = []Part{{assumed, *l.needs}}
}

func ofZones(l list, in *installation, setting func(string) fact.Fact[string]) {
	l.anywhere("route53:ListHostedZones")
	// Zones are not read, so only a statement on all of them is known to cover those that a domain filter admits.
	ids := strings.FieldsFunc(setting("zone-id-filter").Or(""), func(r rune) bool { return r == ',' || r == '\n' })
	if len(ids) == 0 {
		ids = []string{iam.Some}
	}
	zone := func(id string) resource {
		return resource{
			arn: aws.ARN{
				Partition: access.Home(l.s).Partition,
				Service:   "route53",
				Resource:  "hostedzone/" + path.Base(id),
			}.String(),
		}
	}
	for _, id := range ids {
		l.on(zone(id), "route53:ListResourceRecordSets")
		l.when(fact.Not(isOn(setting("dry-run"), false))).on(zone(id), "route53:ChangeResourceRecordSets")
		byTags := l.when(isSet(setting("aws-zone-tags"))).because("--aws-zone-tags of external-dns", "set", in.VersionFrom)
		byTags.when(in.before(0, 16)).on(zone(id), "route53:ListTagsForResource")
		byTags.when(in.since(0, 16)).on(zone(id), "route53:ListTagsForResources")
	}
}
