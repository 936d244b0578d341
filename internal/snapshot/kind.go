package snapshot

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Spec is all that code which knows no record needs to know of a kind.
type Spec struct {
	// ID stands in snapshot files, and never changes. It is "" for a kind that is worked out, and so never stored.
	ID string
	// Name is how reports speak of the kind.
	Name string
	// Subject begins the subjects that name its records. It is "" if no finding is about one.
	Subject subject.Type
	// OtherSubject is a further such word, or "".
	OtherSubject subject.Type
	Source       Source
	Scope        Scope
	// Joins is a kind that this one adds to or stands in for, or nil. Whatever needs that kind gets this one too.
	Joins Kind
	// Save returns how a user supplies the kind as input. With keys, that may be for those records alone.
	Save func(c Cluster, keys []string) string
	// Pieces names those that change its records.
	Pieces PieceNames
	// Derived says which other kinds its records depend on.
	Derived []Derivation
}

// A Source is where a live read gets a kind from.
type Source int

// The values of Source.
const (
	FromFiles Source = iota // only files, --node and --probe supply it
	FromKubernetes
	FromAWS
)

// A Scope is what a kind's records belong to.
type Scope int

// The values of Scope.
const (
	InRegion  Scope = iota
	InAccount       // IAM has no regions
	InVPC           // a list that shows some VPCs says nothing of the others
	InCluster       // they are made and deleted with the cluster
	InNamespace
)

// Advice returns a Spec.Save that always gives the same words.
func Advice(text string) func(Cluster, []string) string {
	return func(Cluster, []string) string { return text }
}

// A Kind is one sort of record. Every Kind is a KindOf some type.
type Kind interface {
	Input
	Spec() *Spec
	// Name returns Spec().Name.
	Name() string
	// Gap returns what to do where no record of the kind was given.
	Gap() *fact.Gap
	// Need returns the gap for something that the kind's saved form would tell.
	Need(what string) *fact.Gap
	// Ref returns the reference to the record with the key. Where the kind has no Subject, its ID stands for that.
	Ref(key string) subject.Ref
	// NewRecord returns an empty record.
	NewRecord() Record

	newTable() table
}

// A KindOf is a kind whose records have the type T.
type KindOf[T Record] struct{ declaration }

// declaration holds what is the same for every T, so that it is compiled once.
type declaration struct {
	spec   Spec
	record reflect.Type
}

// kinds is sorted by name. It is filled while packages are initialised, and only read afterwards.
var kinds []Kind

// Define declares a kind. It is for a package's variables.
func Define[T Record](spec Spec) *KindOf[T] {
	kind := &KindOf[T]{declaration{spec, reflect.TypeFor[T]().Elem()}}
	kinds = append(kinds, kind)
	xslices.SortBy(kinds, Kind.Name)
	return kind
}

// Kinds returns all of them, sorted by name.
func Kinds() []Kind { return slices.Clone(kinds) }

// KindNamed returns the kind with the name, or nil.
func KindNamed(name string) Kind {
	kind, _ := xslices.Find(kinds, func(k Kind) bool { return k.Name() == name })
	return kind
}

func (d *declaration) Spec() *Spec                { return &d.spec }
func (d *declaration) Name() string               { return d.spec.Name }
func (d *declaration) Gap() *fact.Gap             { return d.Need(d.spec.Name) }
func (d *declaration) Need(what string) *fact.Gap { return &fact.Gap{Needs: what, Kind: d.spec.Name} }
func (d *declaration) NewRecord() Record          { return reflect.New(d.record).Interface().(Record) }

// Kinds returns the kind itself, which makes it an Input.
func (k *KindOf[T]) Kinds() []Kind { return []Kind{k} }

// ReadIn returns the kind's records in reads.
func (k *KindOf[T]) ReadIn(reads ...*Read) (all []T) {
	for _, read := range reads {
		for _, record := range read.Records[k] {
			all = append(all, record.(T))
		}
	}
	return all
}

// An Input is a kind, or a model with all the kinds that it reads.
type Input interface{ Kinds() []Kind }

// Inputs is what a model or a check reads.
type Inputs []Input

// Kinds returns each kind once, in the order of the inputs.
func (inputs Inputs) Kinds() []Kind {
	return xslices.Distinct(xslices.FlatMap(inputs, Input.Kinds))
}

func (d *declaration) Ref(key string) subject.Ref {
	return cmp.Or(d.spec.Subject, subject.Type(d.spec.ID)).Of(key)
}

// Refs returns the reference for each key.
func (d *declaration) Refs(keys ...string) subject.Refs { return xslices.Map(keys, d.Ref) }

// WithRelated adds the kinds that join one of the given kinds, and those of files that one is derived from.
func WithRelated(given []Kind) []Kind {
	all := slices.Clone(given)
	for _, kind := range kinds {
		if slices.Contains(given, kind.Spec().Joins) {
			all = append(all, kind)
		}
	}
	for _, kind := range given {
		for _, derivation := range kind.Spec().Derived {
			if derivation.Source != nil && derivation.Source.Spec().Source == FromFiles {
				all = append(all, derivation.Source)
			}
		}
	}
	return xslices.Distinct(all)
}
