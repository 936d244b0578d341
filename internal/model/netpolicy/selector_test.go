package netpolicy

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
)

func TestAPodMeetsOnlyItsOwnOfManyPoliciesThatShareALabel(t *testing.T) {
	var all []int
	for i := range 5000 {
		all = append(all, i)
	}
	labelsOf := func(i int) map[string]string {
		return map[string]string{"app": "shop", "component": fmt.Sprint(i), "tier": "back"}
	}
	filed := shelve(all, func(i int) (string, selector) { return "shop", selectorOf(labelsOf(i)) })
	if got := filed.candidates("shop", &kube.Pod{Meta: kube.Meta{Labels: labelsOf(7)}}); !slices.Equal(got, []int{7}) {
		t.Errorf("it meets %d policies, want only its own", len(got))
	}
}
