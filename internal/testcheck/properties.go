package testcheck

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/collected"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The command line is parsed later, and can ask for other seeds and more runs.
func init() {
	for name, value := range map[string]string{"rapid.seed": "2011", "rapid.checks": "1500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

func (suite Suite) all() (all []Scenario) {
	for _, c := range suite.Checks {
		all = append(all, suite.Scenarios[c]...)
	}
	return all
}

// shows reports whether the input still holds a subject, without which no check can speak of it.
func shows(s *snapshot.Snapshot, ref subject.Ref) bool {
	_, _, isRead := s.Lookup(ref)
	return isRead || ref.Type == subject.Terraform || (ref.Type == "vpc" && s.VPC.Is(ref.Name))
}

// isPremise reports whether a file is one that the manual takes to say nothing if it is not given.
// A manifest or a plan changes the cluster, and the cloud config holds its defaults unless a kops spec says otherwise.
func isPremise(name string, data []byte) bool {
	return name == "manifests.json" || name == "plan.json" || strings.HasPrefix(name, "manifests/") ||
		strings.Contains(string(data), "disableSecurityGroupIngress")
}

// Withholding input never creates a finding, never turns one into a pass, and resolves none of a baseline.
func (suite Suite) withholding(t *testing.T) {
	type world struct {
		Scenario
		files fstest.MapFS
		full  check.Result
	}
	var worlds []world
	for _, s := range suite.all() {
		files := s.Build().Files()
		worlds = append(worlds, world{s, files, check.Run(suite.Checks, testcluster.Read(t, files).Clusters[0], "")})
	}
	rapid.Check(t, func(t *rapid.T) {
		w := worlds[rapid.Uint32().Draw(t, "scenario")%uint32(len(worlds))] //nolint:gosec // A few hundred.
		saved, most := maps.Clone(w.files), rapid.SampledFrom([]int{1, 2, 4, 12}).Draw(t, "most")
		names := rapid.Permutation(xslices.SortedKeys(saved)).Draw(t, "order")
		withheld := slices.DeleteFunc(names[:min(most, len(names))], func(name string) bool {
			return isPremise(name, saved[name].Data)
		})
		for _, name := range withheld {
			delete(saved, name)
		}
		input := testcluster.Read(t, saved)
		cluster := input.Clusters[0]
		partial := check.Run(suite.Checks, cluster, "")
		where := fmt.Sprintf("%q without %v", w.Name, withheld)
		if len(partial.Crashes) > 0 {
			t.Fatalf("%s: %v", where, partial.Crashes)
		}

		for _, c := range suite.Checks {
			for _, f := range Standing(partial, c) {
				covers := func(full check.Finding) bool {
					sharesSubject := slices.ContainsFunc(full.Subjects, func(ref subject.Ref) bool {
						// Without its Node, a machine goes by the name of its folder.
						return f.HasSubject(ref) || (ref.Type == "node" && f.HasSubject(subject.File.Of(ref.Name)))
					})
					return full.Severity >= f.Severity &&
						(sharesSubject || full.Summary == f.Summary) // an unread Ingress leaves its Service as the subject
				}
				if isHistory := w.OutdatedLog &&
					strings.Contains(f.Summary, "When this was logged"); !isHistory &&
					!slices.ContainsFunc(Standing(w.full, c), covers) {
					t.Fatalf("%s: a finding appears: %+v", where, f)
				}
			}
			for _, f := range Standing(w.full, c) {
				isShown := slices.ContainsFunc(f.Subjects, func(ref subject.Ref) bool { return shows(cluster.After, ref) })
				if status := statusOf(partial, c); f.Severity > check.Note && isShown &&
					(status == check.Passed || status == check.NotApplicable) {
					t.Fatalf("%s: %s is %s", where, c.Name, status)
				}
			}
		}

		isResolved := func(f check.Finding) bool { return f.Change == check.Resolved }
		baseline := w.full
		baseline.Findings = xslices.Without(w.full.Findings, isResolved)
		partial.Findings = slices.DeleteFunc(partial.Findings, isResolved)
		partial.CompareWithEarlier(baseline, check.ViewOf(suite.Checks, cluster.After, input.Reads, ""))
		if i := slices.IndexFunc(partial.Findings, isResolved); i >= 0 {
			t.Fatalf("%s: a baseline's finding is resolved: %s on %v", where, partial.Findings[i].Check,
				partial.Findings[i].Subjects)
		}
	})
}

// A live read fetches only what the selected checks declare, so nothing else may matter to them.
func (suite Suite) needs(t *testing.T) {
	for _, s := range suite.all() {
		reads := testcluster.Read(t, s.Build().Files()).Reads
		everything := cluster.Build(reads, snapshot.Options{})
		for _, c := range suite.Checks {
			only := []*check.Check{c}
			declared := check.Needs(only)
			var trimmed []*snapshot.Read
			for _, read := range reads {
				kept := *read
				kept.Records = maps.Clone(read.Records)
				maps.DeleteFunc(kept.Records, func(kind snapshot.Kind, _ []snapshot.Record) bool {
					return !slices.Contains(declared, kind)
				})
				kept.Lists = xslices.Filter(read.Lists, func(l snapshot.List) bool { return slices.Contains(declared, l.Kind) })
				trimmed = append(trimmed, &kept)
			}
			if got, want := check.Run(only, cluster.Build(trimmed, snapshot.Options{}), ""), check.Run(only, everything,
				""); !reflect.DeepEqual(got, want) {
				t.Errorf("%s on %q reads a kind that it does not declare:\n got %+v\nwant %+v", c.Name, s.Name, got, want)
			}
		}
	}
}

// A snapshot gives what its input gave.
func (suite Suite) snapshots(t *testing.T) {
	for _, s := range suite.all() {
		input := testcluster.Read(t, s.Build().Files())
		var saved bytes.Buffer
		if err := collected.Write(&saved, input.Reads, collected.Header{Own: input.Collection}); err != nil {
			t.Fatalf("%s: %v", s.Name, err)
		}
		again := testcluster.Read(t, fstest.MapFS{"snapshot": {Data: saved.Bytes()}})
		if got, want := asText(t, check.Run(suite.Checks, again.Clusters[0], "")), asText(t,
			check.Run(suite.Checks, input.Clusters[0], "")); got != want {
			t.Errorf("%s:\n got %s\nwant %s", s.Name, got, want)
		}
	}
}
