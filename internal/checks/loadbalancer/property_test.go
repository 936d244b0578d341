package loadbalancer

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"pgregory.net/rapid"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func TestMain(m *testing.M) {
	// Set before the command line is parsed, which can ask for other seeds and more runs.
	for name, value := range map[string]string{"rapid.seed": "2011", "rapid.checks": "1500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func allScenarios() (all []scenario) {
	for _, c := range Checks {
		all = append(all, scenarios[c]...)
	}
	return all
}

// shows reports whether the input still holds a subject, without which no check can speak of it.
func shows(s *snapshot.Snapshot, subject string) (found bool) {
	switch kind, key, _ := strings.Cut(subject, "/"); kind {
	case "service":
		_, found = s.Services.Find(key)
	case "ingress":
		_, found = s.Ingresses.Find(key)
	case "subnet":
		_, found = s.Subnets.Find(key)
	case "nodegroup":
		_, found = s.NodeGroups.Find(key)
	}
	return found
}

// isPremise reports whether a file is one that the manual takes to say nothing if it is not given.
// A manifest changes the cluster, and the cloud config holds its defaults unless a kops spec says otherwise.
func isPremise(name string, data []byte) bool {
	return name == "manifests.json" || strings.HasPrefix(name, "manifests/") || strings.Contains(string(data), "disableSecurityGroupIngress")
}

func TestWithholdingInputNeverCreatesOrClearsAFinding(t *testing.T) {
	type world struct {
		scenario
		cluster *Cluster
		full    check.Result
	}
	var worlds []world
	for _, s := range allScenarios() {
		c := s.build()
		worlds = append(worlds, world{s, c, check.Run(Checks, Read(t, c.Files()).Clusters[0], "")})
	}
	rapid.Check(t, func(t *rapid.T) {
		w := worlds[rapid.Uint32().Draw(t, "scenario")%uint32(len(worlds))] //nolint:gosec // A few hundred.
		saved, most := w.cluster.Files(), rapid.SampledFrom([]int{1, 2, 4, 12}).Draw(t, "most")
		names := rapid.Permutation(slices.Sorted(maps.Keys(saved))).Draw(t, "order")
		withheld := slices.DeleteFunc(names[:min(most, len(names))], func(name string) bool { return isPremise(name, saved[name].Data) })
		for _, name := range withheld {
			delete(saved, name)
		}
		cluster := Read(t, saved).Clusters[0]
		partial := check.Run(Checks, cluster, "")
		where := fmt.Sprintf("%q without %v", w.name, withheld)
		if len(partial.Crashes) > 0 {
			t.Fatalf("%s: %v", where, partial.Crashes)
		}

		for _, c := range Checks {
			for _, f := range standing(partial, c) {
				covers := func(full check.Finding) bool {
					sharesSubject := slices.ContainsFunc(full.Subjects, func(s string) bool { return slices.Contains(f.Subjects, s) })
					return full.Severity >= f.Severity && (sharesSubject || full.Summary == f.Summary) // an unread Ingress leaves its Service as the subject
				}
				if isHistory := w.outdatedLog && strings.Contains(f.Summary, "When this was logged"); !isHistory && !slices.ContainsFunc(standing(w.full, c), covers) {
					t.Fatalf("%s: a finding appears: %+v", where, f)
				}
			}
			for _, f := range standing(w.full, c) {
				isShown := slices.ContainsFunc(f.Subjects, func(subject string) bool { return shows(cluster.After, subject) })
				if status := statusOf(partial, c); f.Severity > check.Note && isShown && (status == check.Passed || status == check.NotApplicable) {
					t.Fatalf("%s: %s is %s", where, c.Name, status)
				}
			}
		}
	})
}

// A live read fetches only what the selected checks declare, so nothing else may matter to them.
func TestChecksDeclareWhatTheyRead(t *testing.T) {
	for _, s := range allScenarios() {
		reads := Read(t, s.build().Files()).Reads
		everything := snapshot.Build(reads, snapshot.Options{})
		for _, c := range Checks {
			only := []*check.Check{c}
			declared := check.Needs(only)
			var trimmed []*snapshot.Read
			for _, read := range reads {
				kept := *read
				kept.Records = maps.Clone(read.Records)
				maps.DeleteFunc(kept.Records, func(kind *snapshot.Kind, _ []snapshot.Record) bool { return !slices.Contains(declared, kind) })
				kept.Lists = slices.DeleteFunc(slices.Clone(read.Lists), func(l snapshot.List) bool { return !slices.Contains(declared, l.Kind) })
				trimmed = append(trimmed, &kept)
			}
			if got, want := check.Run(only, snapshot.Build(trimmed, snapshot.Options{}), ""), check.Run(only, everything, ""); !reflect.DeepEqual(got, want) {
				t.Errorf("%s on %q reads a kind that it does not declare:\n got %+v\nwant %+v", c.Name, s.name, got, want)
			}
		}
	}
}

// applyTags runs a remedy's tag commands on a cluster, and returns their number.
func applyTags(c *Cluster, remedy check.Remedy) (applied int) {
	for _, command := range remedy.Commands() {
		words := strings.Fields(command)
		if words[1] != "ec2" {
			continue
		}
		at := slices.Index(words, "--tags")
		key, value, _ := strings.Cut(strings.TrimPrefix(words[at+1], "Key="), ",Value=")
		change := func(id *string, tags *[]ec2.Tag) {
			if slices.Contains(words[:at], *id) {
				if Untag(tags, key); words[2] == "create-tags" {
					Tag(tags, key, value)
				}
			}
		}
		for _, subnet := range c.Subnets {
			change(subnet.SubnetId, &subnet.Tags)
		}
		for _, group := range c.Groups {
			change(group.GroupId, &group.Tags)
		}
		applied++
	}
	return applied
}

func TestTagRemediesMendTheirFindings(t *testing.T) {
	for _, c := range []*check.Check{subnetDiscovery, clusterTagAmbiguous, sharedSubnetDeletable} {
		mended := 0
		for _, s := range scenarios[c] {
			cluster := s.build()
			run := func() []check.Finding {
				return standing(check.Run([]*check.Check{c}, Read(t, cluster.Files()).Clusters[0], ""), c)
			}
			applied := 0
			for _, f := range run() {
				applied += applyTags(cluster, f.Remedy)
			}
			if applied > 0 {
				mended++
				if left := run(); len(left) > 0 {
					t.Errorf("%s on %q outlasts its remedy: %s", c.Name, s.name, asText(t, left))
				}
			}
		}
		if mended == 0 {
			t.Errorf("no scenario of %s has a remedy with tags", c.Name)
		}
	}
}
