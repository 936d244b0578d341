package terraform

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/lenient"
)

// values is a resource, or one of its blocks, on one side of a change.
type values struct {
	*resource
	w       *world
	isAfter bool

	data, unknown, prior any
	// written holds the expressions of the configuration. For blocks that are written as one attribute, all have that of whole.
	written map[string]*tfjson.Expression
	whole   *tfjson.Expression
}

func (w *world) before(r *resource) values { return values{resource: r, w: w, data: r.before} }

func (w *world) after(r *resource) values {
	v := values{resource: r, w: w, isAfter: true, data: r.after, unknown: r.unknown}
	if r.action == snapshot.Update {
		v.prior = r.before
	}
	if declared := w.scopeOf(r.module).declared(r.local); declared != nil {
		v.written = declared.Expressions
	}
	return v
}

func (v values) isNew() bool { return v.isAfter && v.action.Makes() }

func (v values) from() fact.Origin {
	if !v.isAfter && v.action != snapshot.Keep {
		return fact.Origin{Source: v.w.source + ": " + v.address + ", before"}
	}
	return fact.Origin{Source: v.w.source + ": " + v.address}
}

func (v values) expression(key string) *tfjson.Expression {
	if v.whole != nil {
		return v.whole
	}
	return v.written[key]
}

func (v values) isUnknown(key string) bool { return at(v.unknown, key) == true }

// isPending reports whether the code sets an attribute to what is not known yet.
// One that it leaves out is the provider's to fill in, with the default or with the value that it had.
func (v values) isPending(key string) bool {
	return v.isUnknown(key) && (v.expression(key) != nil || !v.w.scopeOf(v.module).isConfigured())
}

func (v values) get(key string) any {
	if v.isUnknown(key) && !v.isPending(key) {
		return at(v.prior, key)
	}
	if data, ok := v.data.(map[string]any); ok {
		return data[key]
	}
	return nil
}

func (v values) text(key string) string {
	if v.isPending(key) {
		return snapshot.AfterApply
	}
	text, _ := lenient.Text(v.get(key))
	return text
}

// known is text for a field in which "" says that it was not read.
func (v values) known(key string) string {
	if text := v.text(key); text != snapshot.AfterApply && text != hidden {
		return text
	}
	return ""
}

func (v values) is(key string) bool { return v.text(key) == "true" }

// flag is nil if the attribute is not known. One that is not set has the fallback.
func (v values) flag(key string, fallback bool) *bool {
	switch v.text(key) {
	case snapshot.AfterApply:
		return nil
	case "":
		return &fallback
	}
	return new(v.is(key))
}

func (v values) number(key string) int32 {
	number, _ := strconv.ParseInt(v.text(key), 10, 32)
	return int32(number)
}

func (v values) prefixes(keys ...string) (ranges []netip.Prefix) {
	for _, key := range keys {
		if prefix, err := netip.ParsePrefix(v.text(key)); err == nil {
			ranges = append(ranges, prefix.Masked())
		}
	}
	return ranges
}

// texts has AfterApply for the elements that are not known, or for the whole list.
func (v values) texts(key string) (texts []string) {
	if v.isPending(key) {
		return []string{snapshot.AfterApply}
	}
	list, _ := v.get(key).([]any)
	for _, element := range list {
		if text, ok := lenient.Text(element); ok {
			texts = append(texts, text)
		} else {
			texts = append(texts, snapshot.AfterApply)
		}
	}
	return texts
}

func (v values) pairs(key string) map[string]string {
	pairs := map[string]string{}
	members, _ := v.get(key).(map[string]any)
	for name, value := range members {
		pairs[name], _ = lenient.Text(value)
	}
	unknown, _ := at(v.unknown, key).(map[string]any)
	for name, mark := range unknown {
		if mark == true {
			pairs[name] = snapshot.AfterApply
		}
	}
	return pairs
}

// tags returns the effective ones. tags_all can be unknown where tags is not, and is missing from old providers.
func (v values) tags() (tags snapshot.Tags, isKnown bool) {
	tags = snapshot.Tags{}
	if !v.isUnknown("tags_all") {
		maps.Copy(tags, v.pairs("tags_all"))
		maps.Copy(tags, v.pairs("tags"))
		return tags, true
	}
	defaults, isKnown := v.w.defaultTags(v.resource)
	maps.Copy(tags, defaults)
	maps.Copy(tags, v.pairs("tags"))
	return tags, isKnown && !v.isUnknown("tags")
}

func (v values) blocks(key string) (blocks []values) {
	list, _ := v.get(key).([]any)
	for i, data := range list {
		block := values{resource: v.resource, w: v.w, isAfter: v.isAfter, data: data, prior: at(at(v.prior, key), i)}
		if !v.isUnknown(key) {
			block.unknown = at(at(v.unknown, key), i)
		}
		// The order of several blocks in a set is not that in which they were written.
		if written := v.expression(key); written != nil && written.ExpressionData != nil && len(written.NestedBlocks) == 1 {
			block.written = written.NestedBlocks[0]
		} else if block.whole = written; written == nil || written.ExpressionData == nil || len(written.NestedBlocks) > 0 {
			block.whole = &tfjson.Expression{ExpressionData: &tfjson.ExpressionData{}} // a dynamic block, which the configuration leaves out
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// block returns the only one, which is empty if there is none.
func (v values) block(key string) values {
	if blocks := v.blocks(key); len(blocks) > 0 {
		return blocks[0]
	}
	return values{resource: v.resource, w: v.w, isAfter: v.isAfter}
}

// self returns the id of the resource, for which its address stands until it has one.
func (v values) self() string { return v.named("id") }

func (v values) named(key string) string {
	if name := v.known(key); name != "" {
		return name
	}
	return v.address
}

// id returns the resource that an attribute names, "" if it is not set, and AfterApply if that cannot be told.
func (v values) id(key string, wanted sort) string {
	if text := v.text(key); text != snapshot.AfterApply && text != hidden {
		return text
	}
	if id, ok := v.byConvention(key, wanted); ok && len(id) == 1 {
		return id[0]
	}
	return v.w.link(v.place(), v.expression(key), wanted).one(v.place())
}

// ids is id for a list. It holds AfterApply if it may have further elements.
func (v values) ids(key string, wanted sort) []string {
	ids := v.texts(key)
	if !slices.Contains(ids, snapshot.AfterApply) {
		return slices.Compact(slices.Sorted(slices.Values(ids)))
	}
	linked, ok := v.byConvention(key, wanted)
	if !ok {
		linked = v.w.link(v.place(), v.expression(key), wanted).all(v.place())
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return id == snapshot.AfterApply })
	return slices.Compact(slices.Sorted(slices.Values(append(ids, linked...))))
}

func (v values) place() place {
	p := place{scope: v.w.scopeOf(v.module), index: v.index}
	if declared := p.declared(v.local); declared != nil {
		p.forEach = declared.ForEachExpression
	}
	return p
}

// doubt withdraws the records with the keys for the want of an attribute.
func (v values) doubt(kind *snapshot.Kind, attribute string, keys ...string) snapshot.Piece {
	return snapshot.Doubt{Kind: kind, Keys: keys, Gap: &fact.Gap{
		Needs: attribute + " of " + v.address + ", which is known only after apply",
		Get:   "apply what it depends on first (terraform apply -target=ADDRESS), and plan again", Tried: true,
	}}
}
