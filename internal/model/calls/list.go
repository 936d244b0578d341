package calls

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A list collects needs. Its copies add to the same ones, each on terms of its own.
// Actions are given as words, of which one without a service has that of the word before it.
type list struct {
	s     *snapshot.Snapshot
	needs *[]Need
	terms Need
	isOff bool
}

func newList(s *snapshot.Snapshot) list {
	return list{s: s, needs: new([]Need), terms: Need{HasWork: fact.Of(true)}}
}

// when is for calls that are made only if all of the facts hold.
func (l list) when(facts ...fact.Fact[bool]) list {
	holds, gap := fact.And(facts...).Unpack()
	l.isOff, l.terms.Doubt = l.isOff || (!holds && gap == nil), fact.FirstGap(l.terms.Doubt, gap)
	return l
}

func (l list) only(holds bool) list { return l.when(fact.Of(holds)) }

// unless is for calls that may be others than it seems, while there is a gap.
func (l list) unless(gap *fact.Gap) list {
	l.terms.Doubt = fact.FirstGap(l.terms.Doubt, gap)
	return l
}

func (l list) because(name, value string, from fact.Origin) list {
	l.terms.Because = append(slices.Clip(l.terms.Because), fact.Shows(name, value, from))
	return l
}

func (l list) optional() list {
	l.terms.IsOptional = true
	return l
}

func (l list) working(hasWork fact.Fact[bool]) list {
	l.terms.HasWork = hasWork
	return l
}

func (l list) add(actions string, need Need) {
	if l.isOff {
		return
	}
	need.IsOptional, need.HasWork, need.Doubt, need.Because = l.terms.IsOptional, l.terms.HasWork, l.terms.Doubt, l.terms.Because
	var service string
	for word := range strings.FieldsSeq(actions) {
		if own, name, ok := strings.Cut(word, ":"); ok {
			service, word = own, name
		}
		// Policies tell tagging at creation from later tagging by this key.
		var within []string
		if _, name, ok := strings.Cut(need.Within, ":"); ok {
			within = []string{name}
		}
		need.Action, need.Keys = service+":"+word, with(need.Keys, service+":CreateAction", within)
		*l.needs = append(*l.needs, need)
	}
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	own := map[string]V{}
	maps.Copy(own, m)
	own[key] = value
	return own
}

// anywhere adds calls that take no resource.
func (l list) anywhere(actions string) { l.on(resource{arn: "*", tags: noTags}, actions) }

// on adds calls that send no tags, on something that exists.
func (l list) on(r resource, actions string) { l.tag(r, noTags, actions) }

// tag adds calls that send tags to something that exists.
func (l list) tag(r resource, sent tags, actions string) {
	l.add(actions, Need{TagsGap: fact.FirstGap(sent.gap, r.tags.gap), Call: access.Call{
		Resource:     r.arn,
		Keys:         r.keys,
		RequestTags:  sent.Tags,
		ResourceTags: r.tags.Tags,
		Narrowing:    r.narrowing("aws:ResourceTag/"),
	}})
}

// keyed adds a call that a statement should allow only with a condition key.
func (l list) keyed(r resource, key, value, action string) {
	l.add(action, Need{Call: access.Call{
		Resource: r.arn, RequestTags: noTags.Tags, ResourceTags: r.tags.Tags,
		Keys: map[string][]string{key: {value}}, Narrowing: map[string]string{key: value},
	}})
}

// create adds a call that makes the resource with its tags, and the tagging that AWS asks for along with it.
func (l list) create(r resource, action, tagging string) {
	need := r.creation()
	l.add(action, need)
	need.Within = action
	l.add(tagging, need)
}

// A resource is what a call touches.
type resource struct {
	arn string
	// tags is zero for one whose tags are to be looked up.
	tags tags
	keys map[string][]string
	// isTaggedAtOnce is set if AWS takes it to have its tags while it is being made.
	isTaggedAtOnce bool
}

// resource returns one in the cluster's region and account.
func (l list) resource(service, path string, own tags) resource {
	// What a plan makes has its address in the place of an id.
	if sort, id, _ := strings.Cut(path, "/"); service == "ec2" && terraform.IsAddress(id) {
		path = sort + "/" + iam.Some
	}
	r := resource{arn: access.ARN(l.s, service, path), tags: own}
	if vpc, ok := l.s.VPC.Get(); ok && service == "ec2" && !terraform.IsAddress(vpc) {
		switch sort, _, _ := strings.Cut(path, "/"); sort {
		case "subnet", "security-group", "network-interface":
			r.keys = map[string][]string{"ec2:Vpc": {access.ARN(l.s, "ec2", "vpc/"+vpc)}}
		}
	}
	return r
}

func (r resource) creation() Need {
	present := noTags
	if r.isTaggedAtOnce {
		present = r.tags
	}
	return Need{TagsGap: r.tags.gap, Call: access.Call{
		Resource:     r.arn,
		Keys:         r.keys,
		RequestTags:  r.tags.Tags,
		ResourceTags: present.Tags,
		Narrowing:    r.narrowing("aws:RequestTag/"),
	}}
}

func (r resource) narrowing(family string) map[string]string {
	if value, ok := r.tags.Values[r.tags.owner]; ok {
		return map[string]string{family + r.tags.owner: value}
	}
	return nil
}

// tags are those that a component sends, or that a resource has.
type tags struct {
	access.Tags
	// owner is the key that marks what is the component's own, or "".
	owner string
	// gap is the setting that keeps them from being whole, or nil.
	gap *fact.Gap
}

var noTags = tags{Tags: access.AllTags(nil)}

// ownedBy returns the one tag by which a component knows its own.
func ownedBy(key, value string) tags {
	t := noTags.and(key, value)
	t.owner = key
	return t
}

// and adds a tag. One whose key is not all known only leaves the others open.
func (t tags) and(key, value string) tags {
	if strings.Contains(key, iam.Some) || placeholder.In(key) {
		t.IsWhole = false
		return t
	}
	if placeholder.In(value) {
		value = iam.Some
	}
	t.Values = with(t.Values, key, value)
	return t
}

// andIf adds a tag that is sent only where something holds.
func (t tags) andIf(holds fact.Fact[bool], key, value string) tags {
	if holds.Is(true) {
		return t.and(key, value)
	}
	return t.unless(holds.Gap())
}

// andAll adds the tags of a setting. They do not override the component's own.
func (t tags) andAll(setting fact.Fact[map[string]string]) tags {
	for key, value := range setting.Or(nil) {
		if _, isOwn := t.Values[key]; !isOwn {
			t = t.and(key, value)
		}
	}
	return t.unless(setting.Gap())
}

// unless leaves room for further tags while there is a gap.
func (t tags) unless(gap *fact.Gap) tags {
	t.IsWhole, t.gap = t.IsWhole && gap == nil, fact.FirstGap(t.gap, gap)
	return t
}
