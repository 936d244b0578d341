package testcheck

import (
	"bytes"
	"flag"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/overlay/upgrade"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/collected"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The command line can ask for more runs of a property, and for other ones.
var (
	Runs = flag.Int("runs", 1500, "how often each property of the checks is tried")
	seed = flag.Uint64("seed", 2011, "the seed of those runs")
)

// Random returns the source of a property's choices. They are uniform, since each file and object matters as much as the next.
func Random() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) } //nolint:gosec // It must repeat.

func (suite Suite) all() (all []Scenario) {
	for _, c := range suite.Checks {
		all = append(all, suite.Scenarios[c]...)
	}
	return all
}

// A live read fetches only what the selected checks declare, so nothing else may matter to them.
func (suite Suite) needs(t *testing.T) {
	for _, s := range suite.all() {
		reads := s.read(t, s.Build().Files()).Reads
		everything := cluster.Build(reads, s.options())
		for _, c := range suite.All {
			only := []*check.Check{c}
			declared := check.Needs(only)
			if s.UpgradeTo != "" { // the engine adds these
				declared = append(declared, upgrade.Needs.Kinds()...)
			}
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
			part := cluster.Build(trimmed, s.options())
			got, want := check.Run(only, part, ""), check.Run(only, everything, "")
			if part.Before == nil { // the change was to other kinds, and has gone with them
				unmarkExisting(want.Findings)
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s on %q reads a kind that it does not declare:\n got %+v\nwant %+v", c.Name, s.Name, got, want)
			}
		}
	}
}

func unmarkExisting(findings []check.Finding) {
	for i, f := range findings {
		if f.Change == check.Existing {
			findings[i].Change = ""
		}
	}
}

// A snapshot gives what its input gave.
func (suite Suite) snapshots(t *testing.T) {
	for _, s := range suite.all() {
		input := s.read(t, s.Build().Files())
		var saved bytes.Buffer
		if err := collected.Write(&saved, input.Reads, collected.Header{Own: input.Collection}); err != nil {
			t.Fatalf("%s: %v", s.Name, err)
		}
		again := s.read(t, fstest.MapFS{"snapshot": {Data: saved.Bytes()}})
		if got, want := asText(t, check.Run(suite.Checks, again.Clusters[0], "")), asText(t,
			check.Run(suite.Checks, input.Clusters[0], "")); got != want {
			t.Errorf("%s:\n got %s\nwant %s", s.Name, got, want)
		}
	}
}
