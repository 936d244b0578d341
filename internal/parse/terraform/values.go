package terraform

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/terraform-json"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Values is a resource, or one of its blocks, on one side of a change.
type Values struct {
	*resource
	// Kind is the one that the running conversion was registered for.
	Kind    snapshot.Kind
	w       *world
	IsAfter bool

	Data, Unknown, prior any
	// written holds the expressions of the configuration. For blocks that are written as one attribute, all have that of whole.
	written map[string]*tfjson.Expression
	whole   *tfjson.Expression
}

func (w *world) before(r *resource) Values { return Values{resource: r, w: w, Data: r.before} }

func (w *world) after(r *resource) Values {
	v := Values{resource: r, w: w, IsAfter: true, Data: r.after, Unknown: r.unknown}
	if r.Action == Update {
		v.prior = r.before
	}
	if declared := w.scopeOf(r.module).declared(r.local); declared != nil {
		v.written = declared.Expressions
	}
	return v
}

// Before returns the resource as it is today.
func (v Values) Before() Values { return v.w.before(v.resource) }

// After returns the resource as the plan leaves it.
func (v Values) After() Values { return v.w.after(v.resource) }

// Find returns another resource of the document, as the plan leaves it.
func (v Values) Find(kind Type, id string) (Values, bool) {
	r := v.w.byID[[2]string{string(kind), id}]
	if r == nil {
		return Values{}, false
	}
	return v.w.after(r), true
}

// Beside is Find for the side of the change that these values are on.
func (v Values) Beside(kind Type, id string) (Values, bool) {
	other, ok := v.Find(kind, id)
	if ok && !v.IsAfter {
		other = other.Before()
	}
	return other, ok
}

// InPartialPlan reports whether the plan leaves out some of what the code declares.
func (v Values) InPartialPlan() bool { return v.w.partial }

// Account returns what the ARNs of IAM begin with.
func (v Values) Account() string { return v.w.account }

// PlanTime returns when the plan was made.
func (v Values) PlanTime() time.Time { return v.w.at }

// MarkUnread has the report say that the resource's change was not read.
func (v Values) MarkUnread() { v.w.unread = append(v.w.unread, v.Address) }

// MarkPartlyRead has the report say that only the known settings of a release's chart were read.
func (v Values) MarkPartlyRead() { v.w.partlyRead = append(v.w.partlyRead, v.Address) }

// IsNew reports whether these are the values of a resource that the plan makes.
func (v Values) IsNew() bool { return v.IsAfter && v.Action.Makes() }

// BeforeMark ends the origin of what a plan changes, as it is today.
const BeforeMark = ", before"

// From returns the resource's place in the input.
func (v Values) From() fact.Origin {
	if !v.IsAfter && v.Action != Keep {
		return fact.Origin{Source: v.w.source + ": " + v.Address + BeforeMark}
	}
	return fact.Origin{Source: v.w.source + ": " + v.Address}
}

func (v Values) expression(key string) *tfjson.Expression {
	if v.whole != nil {
		return v.whole
	}
	return v.written[key]
}

// IsUnknown reports whether Terraform knows an attribute only after apply.
func (v Values) IsUnknown(key string) bool { return At(v.Unknown, key) == true }

// IsPending reports whether the code sets an attribute to what is not known yet.
// One that it leaves out is the provider's to fill in, with the default or with the value that it had.
func (v Values) IsPending(key string) bool {
	return v.IsUnknown(key) && (v.expression(key) != nil || !v.w.scopeOf(v.module).isConfigured())
}

// Get returns an attribute. One that the provider fills in keeps the value that it had.
func (v Values) Get(key string) any {
	if v.IsUnknown(key) && !v.IsPending(key) {
		return At(v.prior, key)
	}
	if data, ok := v.Data.(map[string]any); ok {
		return data[key]
	}
	return nil
}

// Text returns an attribute as text, or AfterApply if it is pending.
func (v Values) Text(key string) string {
	if v.IsPending(key) {
		return AfterApply
	}
	text, _ := lenient.Text(v.Get(key))
	return text
}

// Known is text for a field in which "" says that it was not read.
func (v Values) Known(key string) string {
	if text := v.Text(key); text != AfterApply && text != hidden {
		return text
	}
	return ""
}

// IsUnread reports whether an attribute is pending or sensitive.
func (v Values) IsUnread(key string) bool { return IsUnread(v.Text(key)) }

// IsUnread reports whether text stands for a value that is pending or sensitive.
func IsUnread(text string) bool { return text == AfterApply || text == hidden }

// IsWritten reports whether the code is seen to set an attribute.
func (v Values) IsWritten(key string) bool { return v.expression(key) != nil }

// Is reports whether an attribute is known to be true.
func (v Values) Is(key string) bool { return v.Text(key) == "true" }

// Flag is nil if the attribute is not known. One that is not set has the fallback.
func (v Values) Flag(key string, fallback bool) *bool {
	switch v.Text(key) {
	case AfterApply:
		return nil
	case "":
		return &fallback
	}
	return new(v.Is(key))
}

// Number returns 0 for an attribute that is not a known number.
func (v Values) Number(key string) int32 {
	number, _ := strconv.ParseInt(v.Text(key), 10, 32)
	return int32(number)
}

// Prefixes returns the ranges that the attributes are known to hold.
func (v Values) Prefixes(keys ...string) (ranges []netip.Prefix) {
	for _, key := range keys {
		if prefix, err := netip.ParsePrefix(v.Text(key)); err == nil {
			ranges = append(ranges, prefix.Masked())
		}
	}
	return ranges
}

// Texts has AfterApply for the elements that are not known, or for the whole list.
func (v Values) Texts(key string) (texts []string) {
	if v.IsPending(key) {
		return []string{AfterApply}
	}
	list, _ := v.Get(key).([]any)
	for _, element := range list {
		if text, ok := lenient.Text(element); ok {
			texts = append(texts, text)
		} else {
			texts = append(texts, AfterApply)
		}
	}
	return texts
}

// Pairs returns an attribute that is a map.
func (v Values) Pairs(key string) map[string]string {
	pairs := map[string]string{}
	members, _ := v.Get(key).(map[string]any)
	for name, value := range members {
		pairs[name], _ = lenient.Text(value)
	}
	unknown, _ := At(v.Unknown, key).(map[string]any)
	for name, mark := range unknown {
		if mark == true {
			pairs[name] = AfterApply
		}
	}
	return pairs
}

// Tags returns the effective ones. tags_all can be unknown where tags is not, and is missing from old providers.
func (v Values) Tags() (tags map[string]string, isKnown bool) {
	tags = map[string]string{}
	if !v.IsUnknown("tags_all") {
		maps.Copy(tags, v.Pairs("tags_all"))
		maps.Copy(tags, v.Pairs("tags"))
		return tags, true
	}
	defaults, isKnown := v.w.defaultTags(v.resource)
	maps.Copy(tags, defaults)
	maps.Copy(tags, v.Pairs("tags"))
	return tags, isKnown && !v.IsUnknown("tags")
}

// Blocks returns the nested blocks with a name.
func (v Values) Blocks(key string) (blocks []Values) {
	list, _ := v.Get(key).([]any)
	for i, data := range list {
		block := Values{resource: v.resource, w: v.w, IsAfter: v.IsAfter, Data: data, prior: At(At(v.prior, key), i)}
		if !v.IsUnknown(key) {
			block.Unknown = At(At(v.Unknown, key), i)
		}
		// The order of several blocks in a set is not that in which they were written.
		if written := v.expression(key); written != nil && written.ExpressionData != nil && len(written.NestedBlocks) == 1 {
			block.written = written.NestedBlocks[0]
		} else if block.whole = written; written == nil || written.ExpressionData == nil || len(written.NestedBlocks) > 0 {
			block.whole = &tfjson.Expression{
				ExpressionData: &tfjson.ExpressionData{},
			} // a dynamic block, which the configuration leaves out
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// Block returns the only one, which is empty if there is none.
func (v Values) Block(key string) Values {
	if blocks := v.Blocks(key); len(blocks) > 0 {
		return blocks[0]
	}
	return Values{resource: v.resource, w: v.w, IsAfter: v.IsAfter}
}

// Self returns the id of the resource, for which its address stands until it has one.
func (v Values) Self() string { return v.Named("id") }

// Named returns a name, or the resource's address while that is not known.
func (v Values) Named(key string) string {
	if name := v.Known(key); name != "" {
		return name
	}
	return v.Address
}

// ID returns the resource that an attribute names, "" if it is not set, and AfterApply if that cannot be told.
func (v Values) ID(key string, wanted Type) string {
	if text := v.Text(key); text != AfterApply && text != hidden {
		return text
	}
	if id, ok := v.byConvention(key, wanted); ok && len(id) == 1 {
		return id[0]
	}
	return v.w.link(v.place(), v.expression(key), wanted).one(v.place())
}

// IDs is id for a list. It holds AfterApply if it may have further elements.
func (v Values) IDs(key string, wanted Type) []string {
	ids := v.Texts(key)
	if !slices.Contains(ids, AfterApply) {
		return xslices.SortedSet(ids)
	}
	linked, ok := v.byConvention(key, wanted)
	if !ok {
		linked = v.w.link(v.place(), v.expression(key), wanted).all(v.place())
	}
	ids = xslices.Remove(ids, AfterApply)
	return xslices.SortedSet(append(ids, linked...))
}

func (v Values) place() place {
	p := place{scope: v.w.scopeOf(v.module), index: v.index}
	if declared := p.declared(v.local); declared != nil {
		p.forEach = declared.ForEachExpression
	}
	return p
}

// UnresolvedIn is Unresolved for another kind.
func (v Values) UnresolvedIn(kind snapshot.Kind, attribute string, keys ...string) snapshot.Piece {
	return snapshot.Unresolved{Kind: kind, Keys: keys, Gap: v.Gap(attribute)}
}

// Gap returns what would show an attribute that is not known.
func (v Values) Gap(attribute string) *fact.Gap {
	if v.Text(attribute) == hidden {
		return &fact.Gap{
			Needs: attribute + " of " + v.Address + ", which is marked as sensitive, and can be read from AWS only after apply",
			Get:   "pass it through nonsensitive(), and plan again", Tried: true,
		}
	}
	return &fact.Gap{
		Needs: attribute + " of " + v.Address + ", which is known only after apply",
		Get:   "apply what it depends on first (terraform apply -target=ADDRESS), and plan again", Tried: true,
	}
}
