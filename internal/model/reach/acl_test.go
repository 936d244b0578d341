package reach

import (
	"math/rand/v2"
	"testing"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func TestFirstCoveringAgreesWithASearchForEachPort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	protocols := []inet.Protocol{inet.TCP, inet.TCP, inet.TCP, inet.UDP, inet.AnyProtocol}
	ports := []int32{0, 2, 3, 7, 8, 9, 15, 19}
	for range 500 {
		entries := make([]aws.ACLEntry, r.IntN(8))
		for i := range entries {
			entries[i].Number = int32(i)
			entries[i].Ports = inet.Ports{Protocol: protocols[r.IntN(len(protocols))], From: r.Int32N(20), To: r.Int32N(20)}
		}
		protocol := protocols[r.IntN(len(protocols))]
		for i, got := range firstCovering(entries, protocol, ports) {
			want, ok := xslices.Find(entries, func(e aws.ACLEntry) bool { return covers(e.Ports, protocol, ports[i]) })
			if !ok {
				want.Number = LastEntry
			}
			if got.Number != want.Number {
				t.Fatalf("port %d of %v: got entry %d, want %d, of %v", ports[i], protocol, got.Number, want.Number, entries)
			}
		}
	}
}
