package netpolicy_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/shell"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

var (
	enforcers  = []change{vpcCNI, strict, PoliciesByCalico, cilium}
	directions = []netpolicy.Direction{in, out}
)

func TestPeersWithOneKeyAreTreatedAlike(t *testing.T) {
	type question struct {
		from, to  netpolicy.Key
		port      inet.Ports
		direction netpolicy.Direction
	}
	repeats := 0
	for seed := range uint64(200) {
		mix := DrawPolicyMix(seed)
		s, answers := mix.Snapshot(t, enforcers[seed%4]), map[question]string{}
		peers := netpolicy.PeersOf(kube.Pods.Seen(s))
		for i := range len(peers) * len(peers) * 4 {
			from, to, d := peers[i/4%len(peers)], peers[i/4/len(peers)], directions[i%2]
			if (from.Node != "" && to.Pod != nil && from.Node == to.Pod.Node) ||
				(to.Node != "" && from.Pod != nil && to.Node == from.Pod.Node) {
				continue
			}
			c := netpolicy.Connection{From: from, To: to, Port: inet.Port(inet.TCP, []int32{80, 8080}[i/2%2])}
			q, got := question{netpolicy.KeyOf(s, from), netpolicy.KeyOf(s, to), c.Port, d}, answerOf(netpolicy.Judge(s, c, d))
			if earlier, isRepeat := answers[q]; isRepeat {
				if repeats++; earlier != got {
					t.Fatalf(
						"seed %d, %s of %s to %s: %s, and %s for peers with the same keys",
						seed,
						d,
						from.Name,
						to.Name,
						got,
						earlier,
					)
				}
			}
			answers[q] = got
		}
	}
	if repeats < 1000 {
		t.Errorf("only %d connections had the keys of another", repeats)
	}
}

func TestTheAllowanceOpensItsConnectionAndClosesNone(t *testing.T) {
	applied := 0
	for seed := range uint64(200) {
		mix, install := DrawPolicyMix(seed), enforcers[seed%4]
		before, d := mix.Snapshot(t, install), directions[seed/4%2]
		connections := mix.Connections(before)
		slices.Reverse(connections) // those through Services come first
		i := slices.IndexFunc(
			connections,
			func(c netpolicy.Connection) bool { return netpolicy.Judge(before, c, d).Passes.Is(false) },
		)
		if i < 0 {
			continue
		}
		manifest := netpolicy.Allow(before, connections[i], d).Manifest
		if manifest["kind"] == "CiliumNetworkPolicy" {
			continue
		}
		var policy networkingv1.NetworkPolicy
		if err := json.Unmarshal([]byte(shell.JSON(manifest)), &policy); err != nil || policy.Name == "" {
			t.Fatalf("seed %d: no policy in %v: %v", seed, manifest, err)
		}
		policy.ResourceVersion, mix.Policies = "1", append(mix.Policies, &policy)
		after := mix.Snapshot(t, install)
		applied++
		for j, c := range connections {
			for _, direction := range directions {
				isDue := (j == i && direction == d) || netpolicy.Judge(before, c, direction).Passes.Is(true)
				if isDue && !netpolicy.Judge(after, c, direction).Passes.Is(true) {
					t.Fatalf("seed %d: after %s\n%+v\nwas %+v", seed, shell.JSON(manifest), netpolicy.Judge(after, c, direction),
						netpolicy.Judge(before, c, direction))
				}
			}
		}
	}
	if applied < 100 {
		t.Errorf("only %d allowances were applied", applied)
	}
}

func TestAllowancesForWhatIsNoPod(t *testing.T) {
	for _, test := range []struct {
		enforcer  change
		call      call
		direction netpolicy.Direction
		want      string
	}{
		{vpcCNI, toInternet, out, `"cidr":"0.0.0.0/0","except":["10.0.0.0/8"`},
		{vpcCNI, toAgent, out, `"cidr":"169.254.170.23/32"`},
		{cilium, toAgent, out, `"toEntities":["host"]`},
		{vpcCNI, fromRanges("0.0.0.0/0"), in, `null`},
		{vpcCNI, fromRanges(), in, `null`},
	} {
		s := shop(test.enforcer, denyAll).Snapshot(t)
		got := shell.JSON(netpolicy.Allow(s, connection(s, test.call), test.direction).Manifest)
		if !strings.Contains(got, test.want) || strings.Contains(got, "pod-template-hash") {
			t.Errorf("got %s, want %s in it", got, test.want)
		}
	}
}
