package trace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

func TestSchedulingHopsOfAStrandedPod(t *testing.T) {
	for withheld, wantGap := range map[string]bool{"nothing": false, "aws/scaling-groups.json": true} {
		c := testcluster.StrandedVolume()
		c.Withhold(withheld)
		s := c.Snapshot(t)
		hops := podHops(s, kube.Pods.Require(s, "shop/db-0").Or(nil))
		var names []string
		for _, hop := range hops {
			names = append(names, hop.Name)
		}
		if !slices.Equal(names, []string{"class", "driver", "key", "volume", "nodes", "scale-up"}) {
			t.Fatalf("without %s: the hops are %v", withheld, names)
		}
		last := hops[len(hops)-1]
		namesGroup := strings.Contains(fmt.Sprint(last.Facts), "group workers")
		if (last.Gap != nil) != wantGap || (last.Fault == "") != wantGap || namesGroup == wantGap {
			t.Errorf("without %s: the path ends in %+v", withheld, last)
		}
	}
}
