// Package baseline marks findings against an earlier JSON report.
package baseline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Baseline is what an earlier run found.
type Baseline struct {
	Path    string
	earlier check.Result
}

const howToMake = "a baseline is what kubeseam check -o json printed"

// Parse reads a report. Nothing that is less than a whole one is taken for an empty baseline.
func Parse(path string, text []byte) (*Baseline, error) {
	var head struct {
		Schema   int            `json:"schema"`
		Findings jsontext.Value `json:"findings"`
	}
	if err := json.Unmarshal(text, &head); err != nil {
		return nil, located(path, text, err)
	}
	switch {
	case head.Schema > report.SchemaVersion:
		return nil, fmt.Errorf("%s:1: the report has schema %d, and this kubeseam reads up to %d; use a newer one", path,
			head.Schema, report.SchemaVersion)
	case head.Schema < 1 || head.Findings.Kind() != '[':
		return nil, fmt.Errorf("%s:1: it lacks schema or findings; %s", path, howToMake)
	}
	var whole struct {
		Findings  []check.Finding   `json:"findings"`
		Checks    []check.Outcome   `json:"checks"`
		Unchecked []check.Unchecked `json:"unchecked"`
	}
	whenWhole := json.UnmarshalFromFunc(func(dec *jsontext.Decoder, f *check.Finding) error {
		type plain check.Finding
		if err := json.UnmarshalDecode(dec, (*plain)(f)); err != nil {
			return err
		}
		if f.ID == "" || f.Check == "" || f.Severity == 0 {
			return &json.SemanticError{
				ByteOffset: dec.InputOffset(),
				Err:        errors.New("a finding lacks its id, check or severity"),
			}
		}
		slices.SortFunc(f.Subjects, subject.Compare)
		f.Accepted, f.AcceptedSubjects = nil, nil // that is for today's ignore file to say
		return nil
	})
	if err := json.Unmarshal(text, &whole, json.WithUnmarshalers(whenWhole)); err != nil {
		return nil, located(path, text, err)
	}
	findings := slices.DeleteFunc(whole.Findings, func(f check.Finding) bool { return f.Change == check.Resolved })
	return &Baseline{path, check.Result{Findings: findings, Outcomes: whole.Checks, Unchecked: whole.Unchecked}}, nil
}

func located(path string, text []byte, err error) error {
	offset, cause := int64(len(text)), "it ends too early"
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntax.ByteOffset < offset {
		offset, cause = syntax.ByteOffset, "it is not valid JSON"
	} else if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		offset, cause = min(offset, semantic.ByteOffset), fmt.Sprintf("the value at %q has the wrong type", semantic.JSONPointer)
		if semantic.Err != nil {
			cause = semantic.Err.Error()
		}
	}
	return fmt.Errorf("%s:%d: %s; %s", path, 1+bytes.Count(text[:offset], []byte("\n")), cause, howToMake)
}

// Mark marks the result of one of a run's clusters.
func (b *Baseline) Mark(result *check.Result, view check.View, cluster snapshot.Change, all []snapshot.Change) {
	var earlier check.Result
	if context, ok := b.contextOf(cluster, all); ok {
		earlier = b.earlier.OfContext(context)
	}
	result.CompareWithEarlier(earlier, view)
}

// contextOf returns the context under which the baseline has a cluster, which is "" unless that is of a fleet.
// Each kubeconfig has its own names for contexts, so those count only where the cluster's name does not decide.
func (b *Baseline) contextOf(cluster snapshot.Change, all []snapshot.Change) (context string, ok bool) {
	name, own := cluster.After.Name.Or(""), cluster.Member.ContextName()
	isNamesake := func(other snapshot.Change) bool {
		return other.Member != cluster.Member && other.After.Name.Or("") == name
	}
	contexts := xslices.Distinct(xslices.FlatMap(b.earlier.Outcomes, func(o check.Outcome) []string {
		if o.Cluster != name {
			return nil
		}
		return []string{o.Context}
	}))
	switch asked := cmp.Or(own, cluster.After.Access.Context); {
	case slices.Contains(contexts, asked):
		return asked, true
	case len(contexts) == 0:
		return "", true
	case len(contexts) > 1 || slices.ContainsFunc(all, isNamesake):
		return "", false
	}
	return contexts[0], name != "" || own+contexts[0] == ""
}

// Notices says if the baseline is of other clusters than those checked, whose findings are then all new.
func (b *Baseline) Notices(result check.Result) []check.Notice {
	checked := map[string]bool{}
	for _, outcome := range result.Outcomes {
		checked[outcome.Cluster] = true
	}
	if len(b.earlier.Outcomes) == 0 ||
		slices.ContainsFunc(b.earlier.Outcomes, func(o check.Outcome) bool { return checked[o.Cluster] }) {
		return nil
	}
	message := fmt.Sprintf("the baseline is of another cluster (%q), so every finding is introduced",
		b.earlier.Outcomes[0].Cluster)
	return []check.Notice{{Source: b.Path, Message: message}}
}
