package trace

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func TestWhyFindsWhatHasAnAddress(t *testing.T) {
	const goLine = "dial tcp " + DatabaseAddress + ":5432: i/o timeout"
	namesBoth := edits{AppVariable("DATABASE_URL", "postgres://"+DatabaseHost+"/orders"), AppVariable("REDIS_HOST", CacheHost)}
	for _, tc := range []struct {
		name, line string
		changes    edits
		// want is the last step's name and mark, and group the one that the findings on dependencies show.
		want, group string
	}{
		{"a caller is refused", goLine, append(edits{admitting("database"), admitting("cache")}, namesBoth...), "callers broken", "database"},
		{"as Node words it", "connect ETIMEDOUT " + DatabaseAddress + ":5432", append(edits{admitting("database")}, namesBoth...), "callers broken", "database"},
		{"only something else is", goLine, append(edits{admitting("cache")}, namesBoth...), "other workloads fine", ""},
		{"nothing names it, and all are refused", goLine, edits{admitting("database")}, "other workloads broken", ""},
		{"nothing names it, and some are", goLine, edits{fromZoneA}, "other workloads warning", ""},
		{"a line that speaks of another lookup", "order lookup failed: " + goLine, append(edits{admitting("database")}, namesBoth...), "callers broken", "database"},
		{"any port", "dial tcp " + DatabaseAddress + ":7001: i/o timeout", nil, "other workloads broken", ""},
		{"the ACLs were not read", goLine, edits{Without("aws/network-acls.json")}, "other workloads unknown", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			answer, err := ask(t, wired(tc.changes...), tc.line)
			if err != nil || len(answer.Paths) == 0 {
				t.Fatalf("got %+v, %v", answer, err)
			}
			path := answer.Paths[0]
			last := path.Steps[len(path.Steps)-1]
			if got := last.Name + " " + string(last.Status); path.Subject.String() != "database/orders" || got != tc.want {
				t.Errorf("the path of %s ends in %s, want %s", path.Subject, got, tc.want)
			}
			found := xslices.Filter(
				answer.Result.Findings,
				func(f check.Finding) bool { return strings.HasPrefix(f.Check, "dependency") },
			)
			if len(found) != min(len(tc.group), 1) ||
				slices.ContainsFunc(found, func(f check.Finding) bool { return !f.Shows(sg(tc.group)) }) {
				t.Errorf("the findings are %+v, want those on the group %q", found, tc.group)
			}
		})
	}
}

func TestWhyOnOtherAddresses(t *testing.T) {
	for _, tc := range []struct {
		address string
		changes edits
		// want is the name and mark of the last path's last step, or "" for no path.
		want string
	}{
		{"10.0.1.222:5432", nil, "address warning"},
		{"10.0.1.222:7001", edits{Without("aws/interfaces.json")}, "other workloads unknown"},
		{"10.0.1.10:9100", edits{admitting("nodes", ToKubelets, Permit("udp", 53, 53, "nodes"), Permit("tcp", PodPort, PodPort, "nodes"))}, "other workloads warning"},
		{"999.0.1.10:5432", nil, ""},
		{"010.0.1.10:5432", nil, ""},
	} {
		answer, err := ask(t, wired(tc.changes...), "dial tcp "+tc.address+": i/o timeout")
		got := ""
		if n := len(answer.Paths); n > 0 {
			last := answer.Paths[n-1].Steps[len(answer.Paths[n-1].Steps)-1]
			got = last.Name + " " + string(last.Status)
		}
		if err != nil || got != tc.want {
			t.Errorf("%s: got %q, %v; want %q", tc.address, got, err, tc.want)
		}
	}
}
