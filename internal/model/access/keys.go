package access

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// globalRegions holds the region in which each partition serves IAM and Route 53.
var globalRegions = map[string]string{"aws": "us-east-1", "aws-us-gov": "us-gov-west-1"}

// region returns the one that the call goes to, or "".
func (q question) region() string {
	switch serviceOf(q.call.Action) {
	case "iam", "route53", "organizations", "cloudfront", "shield":
		return globalRegions[aws.ParseARN(q.actor.Role).Partition]
	case "pricing": // it has a few regions, among which its clients choose
		return ""
	}
	if strings.Contains(q.target.region, "*") && q.call.IsPattern {
		return ""
	}
	if region := q.target.region; region != "" && !strings.ContainsAny(region, "*"+iam.Some) {
		return region
	}
	return q.s.Region
}

// key returns the values of a condition key.
func (q question) key(name string) fact.Fact[[]string] {
	for given, values := range q.call.Keys {
		if strings.EqualFold(given, name) {
			return fact.Of(values)
		}
	}
	gap := iam.NeedKey(name)
	known := func(value string) fact.Fact[[]string] {
		if value == "" {
			return fact.Unknown[[]string](gap)
		}
		return fact.Of([]string{value})
	}
	lower := strings.ToLower(name)
	family, tag, _ := strings.Cut(name, "/")
	switch family = strings.ToLower(family); {
	case family == "aws:requesttag":
		return q.call.RequestTags.get(tag, gap)
	case lower == "aws:tagkeys" && q.call.RequestTags.IsWhole:
		return fact.Of(xslices.SortedKeys(q.call.RequestTags.Values))
	case family == "aws:resourcetag", family == serviceOf(q.call.Action)+":resourcetag":
		return q.resourceTag(tag, gap)
	case lower == "aws:sourcevpce", lower == "aws:sourcevpc":
		if !q.hasPlace() {
			return fact.Unknown[[]string](gap)
		}
		return fact.Map(q.endpoint, func(e *aws.VPCEndpoint) []string {
			return []string{map[string]string{"aws:sourcevpce": e.ID, "aws:sourcevpc": e.VPC}[lower]}
		})
	case lower == "kms:viaservice" && q.call.IsViaEC2:
		return known("ec2." + cmp.Or(q.region(), iam.Some) + ".amazonaws.com")
	case lower == "kms:grantisforawsresource" && q.call.IsViaEC2:
		return known("true")
	case lower == "kms:viaservice", lower == "kms:grantisforawsresource":
		return absent
	case q.call.IsPresigned && (strings.HasPrefix(lower, "aws:principal") || strings.HasPrefix(lower, "aws:resource")):
		return known("of AWS itself")
	case family == "aws:principaltag":
		return q.principalTag(tag)
	}
	return known(q.plainKey(lower))
}

// plainKey returns the value of a key that every call has, or "" if it is not known.
func (q question) plainKey(name string) string {
	account := aws.ParseARN(q.actor.Role).AccountID
	organization, isMember := xslices.First(aws.Organizations.Seen(q.s))
	isMember = isMember && account == Home(q.s).AccountID
	switch {
	case name == "aws:principalarn":
		return q.actor.Role
	case name == "aws:principalaccount", name == "kms:calleraccount":
		return account
	case name == "aws:requestedregion":
		return q.region()
	case name == "aws:securetransport":
		return "true"
	case name == "aws:viaawsservice":
		return strconv.FormatBool(q.call.IsViaEC2)
	case name == "aws:principalisawsservice":
		return "false"
	case name == "aws:resourceaccount", name == "s3:resourceaccount":
		return q.target.account
	case name == "aws:principalorgid" && isMember, name == "aws:resourceorgid" && isMember && q.target.account == account:
		return organization.ID
	}
	return ""
}

// principalTag lets a session's tag override the role's.
func (q question) principalTag(key string) fact.Fact[[]string] {
	if tag := AllTags(q.actor.tags).get(key, nil); tag.IsKnown() {
		return tag
	}
	return fact.Then(described(q.s, q.actor.Role), func(role *aws.Role) fact.Fact[[]string] { return q.keptTag(role.Tags, key) })
}

func (q question) resourceTag(key string, gap *fact.Gap) fact.Fact[[]string] {
	tags, isRead := tagsAt(q.s, q.call.Resource)
	if given := q.call.ResourceTags; given.IsWhole || given.Values != nil || !isRead {
		return given.get(key, gap)
	}
	return q.keptTag(tags, key)
}

// keptTag looks in the tags of a record, of which only some are kept.
func (q question) keptTag(tags aws.Tags, key string) fact.Fact[[]string] {
	if tags.Has(terraform.AfterApply) ||
		slices.Contains(Tags{Values: tags}.get(key, iam.NeedKey(key)).Or(nil), terraform.AfterApply) {
		return fact.Unknown[[]string](fact.Need("the tag "+key+", which is known only after apply", "check again after apply"))
	}
	gap := aws.TagsGap(q.s, key)
	return Tags{Values: tags, IsWhole: gap == nil}.get(key, gap)
}

// tagsAt returns the tags of the resource with an ARN, if that was read with them.
func tagsAt(s *snapshot.Snapshot, arn string) (aws.Tags, bool) {
	if role, ok := described(s, arn).Get(); ok {
		return role.Tags, true
	}
	sort, _, _ := strings.Cut(strings.Replace(aws.ParseARN(arn).Resource, ":", "/", 1), "/")
	kind := map[string]snapshot.Kind{
		"instance": aws.Instances, "subnet": aws.Subnets, "security-group": aws.SecurityGroups, "autoScalingGroup": aws.ScalingGroups,
	}[sort]
	if kind == nil {
		return nil, false
	}
	record, ok := s.Record(kind, aws.NameInARN(arn))
	if !ok {
		return nil, false
	}
	return record.(aws.Record).Common().Tags, true
}
