package check

import (
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A findingIndex finds findings by scope.
type findingIndex struct {
	bySubject map[subject.Ref][]*Finding
	// byHops has few keys, however many findings there are.
	byHops map[hop.Set][]*Finding
	hops   []hop.Set
	// byScope remembers what was selected, since all members of a group suspect the same long list of subjects.
	byScope map[scopeKey][]*Finding
}

// A scopeKey tells lists of subjects apart by where they lie in memory, which takes no walk over them.
type scopeKey struct {
	ids   hop.Set
	first *subject.Ref
	count int
}

func indexFindings(findings []Finding) (index findingIndex) {
	index.add(findings)
	return index
}

func (x *findingIndex) add(findings []Finding) {
	if x.bySubject == nil {
		x.bySubject, x.byHops = map[subject.Ref][]*Finding{}, map[hop.Set][]*Finding{}
	}
	x.byScope = map[scopeKey][]*Finding{}
	for i := range findings {
		f := &findings[i]
		if x.byHops[f.Hops] == nil {
			x.hops = append(x.hops, f.Hops)
		}
		x.byHops[f.Hops] = append(x.byHops[f.Hops], f)
		for _, ref := range f.Subjects {
			x.bySubject[ref] = append(x.bySubject[ref], f)
		}
	}
}

// first returns the first finding that passes the test, in the order of the scopes, or nil.
func (x *findingIndex) first(scopes []hop.Scope, test func(*Finding) bool) *Finding {
	for _, scope := range scopes {
		if f, ok := xslices.Find(x.in(scope), test); ok {
			return f
		}
	}
	return nil
}

// in returns the findings that a scope selects, in the order of its subjects.
func (x *findingIndex) in(scope hop.Scope) []*Finding {
	key := scopeKey{ids: scope.IDs, count: len(scope.Subjects)}
	if len(scope.Subjects) > 0 {
		key.first = &scope.Subjects[0]
	} else if scope.Subjects != nil {
		return nil
	}
	found, isKnown := x.byScope[key]
	if isKnown {
		return found
	}
	for _, ref := range scope.Subjects {
		found = append(found, xslices.Filter(x.bySubject[ref], func(f *Finding) bool { return f.Hops&scope.IDs != 0 })...)
	}
	for _, hops := range x.hops {
		if scope.Subjects == nil && hops&scope.IDs != 0 {
			found = append(found, x.byHops[hops]...)
		}
	}
	x.byScope[key] = xslices.Distinct(found)
	return x.byScope[key]
}
