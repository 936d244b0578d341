package loadbalancer

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// A scenario is a cluster, and the verdict that one check must reach on it.
type scenario struct {
	name  string
	build func() *Cluster
	want  check.Status
	// says holds strings that the check's findings or unknowns contain, and saysNot those that they must not.
	says, saysNot []string
	// findings is their number, if that is not one for a failing scenario and none for another.
	findings int
	// also names the other checks that rightly fail. Any further one is a false alarm.
	also []*check.Check
	// outdatedLog marks a log that tells of a past state. With the present one withheld, it is all that is known.
	outdatedLog bool
}

// scenarios holds every check's, for the tests that hold for all of them.
var scenarios = map[*check.Check][]scenario{
	zoneMissing:            zoneMissingScenarios,
	subnetDiscovery:        subnetDiscoveryScenarios,
	publicInPrivateSubnet:  publicInPrivateSubnetScenarios,
	internalInPublicSubnet: internalInPublicSubnetScenarios,
	annotationIgnored:      annotationIgnoredScenarios,
	unowned:                unownedScenarios,
	noTargets:              noTargetsScenarios,
	targetTypeMismatch:     targetTypeMismatchScenarios,
	healthCheckMismatch:    healthCheckMismatchScenarios,
	clusterTagAmbiguous:    clusterTagAmbiguousScenarios,
	sharedSubnetDeletable:  sharedSubnetDeletableScenarios,
}

const (
	public   = "internet-facing"
	internal = "internal"
)

// with returns a scenario's builder that changes a fresh cluster.
func with(base func() *Cluster, changes ...func(*Cluster)) func() *Cluster {
	return func() *Cluster {
		c := base()
		for _, change := range changes {
			change(c)
		}
		return c
	}
}

func eks(controller string, flags ...string) func() *Cluster {
	return func() *Cluster { return EKS(controller, flags...) }
}

func kops(version string) func() *Cluster { return func() *Cluster { return Kops(version) } }

func without(patterns ...string) func(*Cluster) { return func(c *Cluster) { c.Withhold(patterns...) } }

func subnetID(name string) string { return ID("subnet", name) }

func statusOf(result check.Result, c *check.Check) check.Status {
	return result.Outcomes[slices.IndexFunc(result.Outcomes, func(o check.Outcome) bool { return o.Check == c.Name })].Status
}

func standing(result check.Result, c *check.Check) []check.Finding {
	return slices.DeleteFunc(slices.Clone(result.Findings), func(f check.Finding) bool { return f.Check != c.Name || f.Change == check.Resolved })
}

func asText(t *testing.T, values ...any) string {
	t.Helper()
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(values); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestScenarios(t *testing.T) {
	for _, c := range Checks {
		for _, s := range scenarios[c] {
			t.Run(c.Name+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				result := check.Run(Checks, Read(t, s.build().Files()).Clusters[0], "")
				findings := standing(result, c)
				unknown := slices.DeleteFunc(slices.Clone(result.Unknown), func(u check.Unknown) bool { return u.Check != c.Name })
				text := asText(t, findings, unknown)

				count := s.findings
				if count == 0 && s.want == check.Failed {
					count = 1
				}
				if got := statusOf(result, c); got != s.want || len(findings) != count || len(result.Crashes) > 0 {
					t.Fatalf("%s with %d findings, want %s with %d: %s %v", got, len(findings), s.want, count, text, result.Crashes)
				}
				for _, words := range s.says {
					if !strings.Contains(text, words) {
						t.Errorf("lacks %q: %s", words, text)
					}
				}
				for _, words := range s.saysNot {
					if strings.Contains(text, words) {
						t.Errorf("says %q: %s", words, text)
					}
				}
				for _, other := range Checks {
					if failed := statusOf(result, other) == check.Failed; other != c && failed != slices.Contains(s.also, other) {
						t.Errorf("%s failed: %t: %s", other.Name, failed, asText(t, standing(result, other)))
					}
				}
				for _, f := range result.Findings {
					requireComplete(t, f)
				}
			})
		}
	}
}

func requireComplete(t *testing.T, f check.Finding) {
	t.Helper()
	if len(f.Subjects) == 0 || f.Summary == "" || f.Why == "" || len(f.Evidence) == 0 || len(f.Remedy) == 0 {
		t.Errorf("incomplete finding: %s", asText(t, f))
	}
	for _, e := range f.Evidence {
		if e.Fact == "" || e.Value == "" || e.Source == "" {
			t.Errorf("incomplete evidence in %s: %+v", f.Check, e)
		}
	}
	for _, command := range f.Remedy.Commands() {
		if strings.Contains(command, "create-tags") && (strings.Contains(command, "Value=owned") || strings.Contains(command, "Key=KubernetesCluster")) {
			t.Errorf("proposes a tag that gets things deleted: %s", command)
		}
		if strings.Contains(command, "delete-tags") && strings.Contains(command, ID("sg", "eks-cluster-sg-prod")) {
			t.Errorf("untags EKS's own group, which does not last: %s", command)
		}
	}
}

func TestEveryCheckFailsPassesAndIsUnknownSomewhere(t *testing.T) {
	for _, c := range Checks {
		for _, status := range []check.Status{check.Failed, check.Passed, check.Undecided} {
			if !slices.ContainsFunc(scenarios[c], func(s scenario) bool { return s.want == status }) {
				t.Errorf("%s has no scenario that is %s", c.Name, status)
			}
		}
	}
}
