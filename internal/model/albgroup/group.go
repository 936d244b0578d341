// Package albgroup finds what keeps the AWS Load Balancer Controller from building an Ingress group.
// It builds a group as one model, so any error leaves every member as it was.
//
// It mirrors pkg/ingress of the controller, as read at 3.8.
package albgroup

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Conflict is a group-wide setting that members give different values.
type Conflict struct {
	// Annotation is its name without the prefix, or "" for the default backend. Part is the key or the port, where only that
	// conflicts.
	Annotation, Part string
	Votes            []Vote
}

// Setting names what conflicts.
func (c Conflict) Setting() string {
	return strings.TrimSpace(cmp.Or(c.Annotation, "the default backend") + " " + c.Part)
}

// A Vote is one member's value.
type Vote struct {
	Member lbowner.GroupMember
	Value  string
	// ByClass is set if the value is that of the member's IngressClassParams.
	ByClass bool
}

// Evidence shows the vote.
func (v Vote) Evidence(setting string) fact.Evidence {
	shown := fact.Shows(setting+" of "+v.Member.Key(), cmp.Or(v.Value, "empty"), v.Member.From)
	if v.ByClass {
		shown = fact.Shows(shown.Fact+", from IngressClassParams "+v.Member.Params.Name, v.Value, v.Member.Params.From)
	}
	if setting == "subnets" {
		shown.Refs = aws.Subnets.Refs(lbannotation.SplitList(v.Value)...)
	}
	return shown
}

// numbered returns the votes with a number in the place of each fingerprint, so that a reader sees which agree.
func numbered(votes []Vote) []Vote {
	numbers := map[string]int{}
	votes = slices.Clone(votes)
	for i, vote := range votes {
		if redact.Shown(vote.Value) == vote.Value {
			continue
		}
		if numbers[vote.Value] == 0 {
			numbers[vote.Value] = len(numbers) + 1
		}
		votes[i].Value = "value " + strconv.Itoa(numbers[vote.Value]) + ", which is not shown"
	}
	return votes
}

// A Review is all that stops a group.
type Review struct {
	Conflicts []Conflict
	Defects   []Defect
	Gap       *fact.Gap
}

func asIs(value string) string    { return value }
func inOrder(value string) string { return strings.Join(lbannotation.SplitList(value), ", ") }

func asSet(value string) string {
	return strings.Join(xslices.SortedSet(lbannotation.SplitList(value)), ", ")
}

func asBool(value string) string {
	if on, err := strconv.ParseBool(value); err == nil {
		return strconv.FormatBool(on)
	}
	return value
}

// A member that leaves one of these out takes the others' value. Certificates, listeners and rules merge.
var (
	exclusive = map[string]func(string) string{
		"scheme":                              asIs,
		"ip-address-type":                     asIs,
		"subnets":                             asSet,
		"security-groups":                     inOrder,
		"load-balancer-name":                  asIs,
		"ssl-redirect":                        asIs,
		"manage-backend-security-group-rules": asBool,
		"customer-owned-ipv4-pool":            asIs,
		"ipam-ipv4-pool-id":                   asIs,
		"wafv2-acl-arn":                       asIs,
		"wafv2-acl-name":                      asIs,
		"waf-acl-id":                          asIs,
		"shield-advanced-protection":          asBool,
	}
	exclusiveByPort = map[string]func(string) string{
		"inbound-cidrs":               asSet,
		"security-group-prefix-lists": asSet,
		"ssl-policy":                  asIs,
	}
	exclusiveByKey = []string{"tags", "load-balancer-attributes", "minimum-load-balancer-capacity"}

	// IngressClassParams can set these too, in fields that the snapshot does not keep.
	overridable = []string{
		"load-balancer-name",
		"ssl-redirect",
		"ipam-ipv4-pool-id",
		"wafv2-acl-arn",
		"wafv2-acl-name",
		"inbound-cidrs",
		"security-group-prefix-lists",
		"ssl-policy",
		"load-balancer-attributes",
		"minimum-load-balancer-capacity",
		"listener-attributes",
	}
)

func annotation(m lbowner.GroupMember, name string) (string, bool) {
	value, ok := m.Annotations[lbannotation.IngressPrefix+name]
	return value, ok
}

// A ballot holds the votes by annotation and part.
type ballot map[[2]string][]Vote

func (b ballot) cast(name, part string, vote Vote) {
	b[[2]string{name, part}] = append(b[[2]string{name, part}], vote)
}

func (b ballot) castGroupWide(m lbowner.GroupMember) {
	byClass := map[string]string{
		"scheme":          m.Params.Scheme,
		"ip-address-type": m.Params.AddressType,
		"subnets":         subnetsOf(m.Params),
	}
	for name, normal := range exclusive {
		if value := byClass[name]; value != "" {
			b.cast(name, "", Vote{m, value, true})
		} else if value, _ := annotation(m, name); value != "" {
			b.cast(name, "", Vote{Member: m, Value: normal(value)})
		}
	}
	for key, pairs := range m.Annotations {
		name, isOwn := strings.CutPrefix(key, lbannotation.IngressPrefix)
		if !isOwn || (!slices.Contains(exclusiveByKey, name) && !strings.HasPrefix(name, "listener-attributes.")) {
			continue
		}
		values := map[string]string{} // of a key that is repeated, the last counts
		for _, pair := range lbannotation.SplitList(pairs) {
			if key, value, isPair := strings.Cut(pair, "="); isPair {
				values[key] = value
			}
		}
		for key, value := range values {
			b.cast(name, key, Vote{Member: m, Value: value})
		}
	}
}

func subnetsOf(params kube.ClassParams) string {
	terms := slices.Clone(params.SubnetIDs)
	for key, values := range params.SubnetTags {
		terms = append(terms, key+"="+strings.Join(values, "|"))
	}
	return asSet(strings.Join(terms, ","))
}

func (b ballot) castByPort(m lbowner.GroupMember, redirects bool) {
	ports, _ := ListenPorts(m)
	for port, protocol := range ports {
		part := "on port " + strconv.Itoa(port)
		b.cast("listen-ports", part, Vote{Member: m, Value: protocol})
		for name, normal := range exclusiveByPort {
			if value, _ := annotation(m, name); value != "" && (name != "ssl-policy" || protocol == https) {
				b.cast(name, part, Vote{Member: m, Value: normal(value)})
			}
		}
		if m.HasDefault && (protocol == https || !redirects) {
			b.cast("", part, Vote{Member: m, Value: "its own, in " + m.Key()})
		}
	}
}

// Of reviews a group whose members are known.
func Of(s *snapshot.Snapshot, group *lbowner.IngressGroup) (review Review) {
	redirects := slices.ContainsFunc(group.Members,
		func(m lbowner.GroupMember) bool { _, ok := annotation(m, "ssl-redirect"); return ok })
	votes := ballot{}
	for _, m := range group.Members {
		votes.castGroupWide(m)
		votes.castByPort(m, redirects)
		review.inspect(s, group, m, redirects)
	}
	review.inspectRedirect(s, group)
	reported := map[string]bool{}
	for _, key := range slices.SortedFunc(maps.Keys(votes), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		conflict := Conflict{Annotation: key[0], Part: key[1], Votes: votes[key]}
		isUnread := group.Controller == controllers.AutoMode && lbannotation.AutoModeSkips(key[0], true)
		if isUnread || !slices.ContainsFunc(conflict.Votes, func(v Vote) bool { return v.Value != conflict.Votes[0].Value }) {
			continue
		}
		gap := fact.FirstGap(overrideGap(conflict), incomparableGap(conflict))
		conflict.Votes = numbered(conflict.Votes)
		if gap != nil {
			review.Gap = fact.FirstGap(review.Gap, gap)
		} else if !reported[key[0]] { // one annotation that conflicts on two ports is one cause
			reported[key[0]], review.Conflicts = true, append(review.Conflicts, conflict)
		}
	}
	return review
}

func overrideGap(c Conflict) *fact.Gap {
	name, _, _ := strings.Cut(c.Annotation, ".")
	for _, vote := range c.Votes {
		if params := vote.Member.Params.Name; params != "" && slices.Contains(overridable, name) {
			return fact.NeedKubectl("whether IngressClassParams "+params+" settles "+name+", on which members disagree",
				"describe", "ingressclassparams/"+params)
		}
	}
	return nil
}

func incomparableGap(c Conflict) *fact.Gap {
	if !slices.ContainsFunc(c.Votes, func(v Vote) bool { return !redact.AreComparable(v.Value, c.Votes[0].Value) }) {
		return nil
	}
	return fact.Need("the values of "+c.Setting()+", which a snapshot does not keep",
		"check the manifest with --live, or collect the snapshot with it among the PATHs")
}
