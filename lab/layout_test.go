package lab

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// A tagger draws subnets' tags. Its odds are drawn once for a layout, so that
// layouts in which every subnet or none has a tag are common, as they are in life.
type tagger struct {
	random                     *rand.Rand
	role, ours, others, legacy float64
}

func newTagger(random *rand.Rand) tagger {
	return tagger{
		random,
		pick(random, 0, 0.3, 0.6, 0.9),
		pick(random, 0, 0, 0.3, 0.8),
		pick(random, 0, 0.3, 0.3, 1),
		pick(random, 0, 0, 0.2),
	}
}

func (g tagger) tags(cluster string) map[string]string {
	tags := map[string]string{}
	set := func(odds float64, key string, values ...string) {
		if g.random.Float64() < odds {
			tags[key] = pick(g.random, values...)
		}
	}
	set(g.role, "kubernetes.io/role/elb", "1", "1", "1", "", "true", "0")
	set(g.role, "kubernetes.io/role/internal-elb", "1", "1", "1", "", "true", cluster)
	set(g.ours, "kubernetes.io/cluster/"+cluster, "shared", "owned", "", "true")
	set(g.others, "kubernetes.io/cluster/"+pick(g.random, "other", cluster+"2"), "shared", "owned")
	set(g.legacy, "KubernetesCluster", cluster, "other")
	set(0.03, "kubernetes.io/cluster-name", cluster) // one controller's prefix takes this in, and the other's does not
	return tags
}

// predict returns the subnets that the model gives the named object's new load balancer, or its failure.
func predict(t *testing.T, s *snapshot.Snapshot, subject string) (ids []string, choice *subnets.Choice) {
	t.Helper()
	for _, r := range lbowner.Requests(s) {
		if r.Subjects[0].String() != subject {
			continue
		}
		plan := subnets.Plan(s, r)
		if !plan.IsKnown() {
			t.Fatalf("the model cannot decide: %+v", plan.Gap())
		}
		if plan.Or(nil).Failure == "" {
			for _, subnet := range plan.Or(nil).Subnets() {
				ids = append(ids, subnet.ID)
			}
		}
		slices.Sort(ids)
		return ids, plan.Or(nil)
	}
	t.Fatalf("no request for %s", subject)
	return nil, nil
}

// A tally counts how the layouts ended, to show that they reach every branch.
type tally map[string]int

func (c tally) require(t *testing.T, least int, outcomes ...string) {
	t.Helper()
	t.Log(fmt.Sprint(map[string]int(c)))
	for _, outcome := range outcomes {
		if c[outcome] < least {
			t.Errorf("only %d layouts ended in %q, want %d", c[outcome], outcome, least)
		}
	}
}
