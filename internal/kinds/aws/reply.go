package aws

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Reply is one shape of the AWS CLI's output, known by a top-level key. Several may share a key.
type Reply struct {
	*Type
	Key string
	// IsList is set if the key holds a list, which is decoded element by element.
	IsList bool
	// IsComplete is set if that shows all of its kind, and not just what was asked for by name.
	IsComplete bool
	// IsFlat is set if further fields stand beside the key, so that Decode needs the whole document.
	IsFlat bool
	// IsCommon is set if other tools' files have the key too, and IsNested if other replies have it within their objects.
	IsCommon, IsNested bool

	// NeedsEntries is set if an empty list proves nothing, since it does not show what it is a list of, or where.
	NeedsEntries bool
	// TakesEmpty is set if an empty list under a key that several replies have is this one, unless its file is named after another.
	TakesEmpty bool
	// CutAt, unless it is 0, is the length at which a list may stop without a token.
	CutAt int
	// IsAlone is set if a document with any other key than its companions and those of paging is something else.
	IsAlone    bool
	Companions []string

	decisiveFields []string
	whyUnused      func(in any) string
	in             reflect.Type
	convert        func(any, fact.Origin) []snapshot.Record
}

// A Conversion turns one of the SDK's values into a record, or into nil if the value is not what it seemed.
type Conversion[In any, T snapshot.Record] func(*In, fact.Origin) T

// A shape is a Reply that lets the compiler see which record it converts to.
type shape[T snapshot.Record] struct{ *Reply }

// object is a reply whose key holds one value.
func object[In any, T snapshot.Record](key string, convert Conversion[In, T]) shape[T] {
	return several[T](key, func(in *In, from fact.Origin) []snapshot.Record {
		var none T
		if record := convert(in, from); any(record) != any(none) {
			return []snapshot.Record{record}
		}
		return nil
	})
}

// several is object for a value that makes any number of records. One of another kind is wrapped as a snapshot.Whole.
func several[T snapshot.Record, In any](key string, convert func(*In, fact.Origin) []snapshot.Record) shape[T] {
	return shape[T]{&Reply{
		Key: key, in: reflect.TypeFor[In](),
		convert: func(in any, from fact.Origin) []snapshot.Record { return convert(in.(*In), from) },
	}}
}

// some is a list that is usually asked for by name, and so proves nothing absent.
func some[In any, T snapshot.Record](key string, convert Conversion[In, T]) shape[T] {
	return object(key, convert).list()
}

func (r shape[T]) list() shape[T] {
	r.IsList = true
	return r
}

// all is a complete list.
func all[In any, T snapshot.Record](key string, convert Conversion[In, T]) shape[T] {
	return object(key, convert).complete()
}

func (r shape[T]) complete() shape[T] {
	r.IsList, r.IsComplete = true, true
	return r
}

// flat is for a reply that is one value as a whole.
func (r shape[T]) flat() shape[T] {
	r.IsFlat = true
	return r
}

// common is for a key that other tools' files have too. Such a file is passed over in silence if the shape does not fit.
func (r shape[T]) common() shape[T] {
	r.IsCommon = true
	return r
}

// nested is for a key that other replies have within their objects.
func (r shape[T]) nested() shape[T] {
	r.IsNested = true
	return r
}

// alone is for a key that other replies have at their top too, beside keys that this one lacks.
func (r shape[T]) alone(companions ...string) shape[T] {
	r.IsAlone, r.Companions = true, companions
	return r
}

func (r shape[T]) unlessEmpty() shape[T] {
	r.NeedsEntries = true
	return r
}

func (r shape[T]) ifEmpty() shape[T] {
	r.TakesEmpty = true
	return r
}

func (r shape[T]) cutAt(length int) shape[T] {
	r.CutAt = length
	return r
}

// unless takes a function that says why a value of the right shape does not count, or returns "".
func (r shape[T]) unless(whyUnused func(in any) string) shape[T] {
	r.whyUnused = whyUnused
	return r
}

// decisive names fields on which verdicts rest, so that a reply in which one is unreadable is refused.
func (r shape[T]) decisive(fields ...string) shape[T] {
	r.decisiveFields = fields
	return r
}

// replies holds them by key. It is filled while the package is initialised, and only read afterwards.
var replies = map[string][]*Reply{}

// RepliesWith returns the replies that have the top-level key.
func RepliesWith(key string) []*Reply { return replies[key] }

// EmptyReply returns the reply that an empty list under a shared key is taken for, or nil.
func EmptyReply(key, file string) *Reply {
	isInName := func(r *Reply) bool {
		_, withoutVerb, _ := strings.Cut(r.Commands[0].words[1], "-")
		return !r.TakesEmpty && strings.Contains(filepath.Base(file), withoutVerb)
	}
	if slices.ContainsFunc(replies[key], isInName) {
		return nil
	}
	reply, _ := xslices.Find(replies[key], func(r *Reply) bool { return r.TakesEmpty })
	return reply
}

// unusedReplies are the keys of replies that people save beside the others.
var unusedReplies = []string{
	"Attributes", "InternetGateways",
	"LaunchTemplates", "LoadBalancerAttributes", "PrefixLists", "Rules", "SecurityGroupRules",
	"TransitGatewayRouteTables", "Volumes", "nodegroups",
}

// IsUnusedReply reports whether key marks an AWS reply that no kind is made from. One that is may have the key too.
func IsUnusedReply(key string) bool { return slices.Contains(unusedReplies, key) }

// IsPageToken reports whether key holds the token of the next page.
func IsPageToken(key string) bool {
	return key == "NextToken" || key == "nextToken" || key == "NextMarker" || key == "Marker" || key == "ContinuationToken"
}

// IsPageFlag reports whether key says if another page follows.
func IsPageFlag(key string) bool { return key == "IsTruncated" || key == "Truncated" }

// An UnusedError says why a reply does not count.
type UnusedError string

func (e UnusedError) Error() string { return string(e) }

// ErrOtherShape means that a value has a reply's key but not its shape.
var ErrOtherShape = errors.New("not the shape that the AWS CLI prints")

var jsonKinds = map[reflect.Kind]jsontext.Kind{reflect.Struct: '{', reflect.Slice: '[', reflect.String: '"'}

// Decode converts one element of a list, or the whole value of another reply.
func (r *Reply) Decode(raw jsontext.Value, from fact.Origin) ([]snapshot.Record, error) {
	if raw.Kind() != jsonKinds[r.in.Kind()] {
		return nil, ErrOtherShape
	}
	value := reflect.New(r.in).Interface()
	dropped, err := lenient.Unmarshal(raw, value, savedOptions)
	if err != nil {
		return nil, errors.Join(ErrOtherShape, err)
	}
	for _, field := range dropped {
		if r.isDecisive(field.Pointer) {
			return nil, fmt.Errorf("%s has a value of the wrong type", strings.TrimPrefix(field.Pointer, "/"))
		}
	}
	if r.whyUnused != nil && r.whyUnused(value) != "" {
		return nil, UnusedError(r.whyUnused(value))
	}
	records := r.convert(value, from)
	lacksID := func(record snapshot.Record) bool { return record.Key() == "" && (r.Unnamed == nil || r.IsList) }
	if (len(records) == 0 && !r.IsList) || slices.ContainsFunc(records, lacksID) {
		return nil, ErrOtherShape
	}
	return records, nil
}

// Convert returns the records in the output of one of the SDK's operations. The CLI prints that output's fields as its
// keys, so the saved shape says which field to take. It has to be of the type that the shape's conversion takes.
func (t *Type) Convert(output any, from fact.Origin) (records []snapshot.Record) {
	for _, reply := range t.Saved {
		field := reflect.ValueOf(output).
			Elem().
			FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, reply.Key) })
		switch {
		case !field.IsValid():
			continue
		case reply.IsList:
			for _, element := range field.Seq2() {
				records = append(records, reply.convert(element.Addr().Interface(), from)...)
			}
		case field.Kind() != reflect.Pointer:
			records = reply.convert(field.Addr().Interface(), from)
		case !field.IsNil():
			records = reply.convert(field.Interface(), from)
		}
		return records
	}
	panic(fmt.Sprintf("%T has none of the saved keys of %s", output, t.Name))
}

// sharedDecisiveFields are decisive in every reply that has them.
var sharedDecisiveFields = []string{
	"Associations",
	"Groups",
	"SecurityGroups",
	"SecurityGroupIds",
	"Subnets",
	"AvailabilityZones",
	"Instances",
	"UserData",
	"Entries",
}

var savedOptions = json.JoinOptions(
	json.MatchCaseInsensitiveNames(true), // EKS prints lowerCamelCase
	json.WithUnmarshalers(json.UnmarshalFromFunc(decodeTime)),
)

// isDecisive reports whether the pointer names a decisive field, one of its elements, or a tag's part.
func (r *Reply) isDecisive(pointer string) bool {
	names := slices.DeleteFunc(strings.Split(pointer, "/")[1:], func(token string) bool {
		_, err := strconv.Atoi(token)
		return err == nil
	})
	return len(names) == 0 || slices.Contains(slices.Concat(r.decisiveFields, sharedDecisiveFields), names[len(names)-1]) ||
		slices.Contains(names, "Tags")
}

// decodeTime takes each form that a release of the CLI has printed. No verdict
// rests on a time that is in none of them, so that one is left at zero.
func decodeTime(dec *jsontext.Decoder, t *time.Time) error {
	raw, err := dec.ReadValue()
	if err != nil {
		return err
	}
	value := strings.Trim(string(raw), `"`)
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		*t = time.Unix(int64(seconds), 0).UTC()
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if parsed, err := time.Parse(layout, strings.Replace(value, " ", "T", 1)); err == nil {
			*t = parsed
			break
		}
	}
	return nil
}
