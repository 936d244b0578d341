package memory

import "testing"

func TestRoomIsLessThanTheHeapOnceThatIsLarge(t *testing.T) {
	for live, want := range map[uint64]uint64{4: 24, 50: 50, 200: 96, 3000: 1000} {
		if got := roomFor(live<<20) >> 20; got != want {
			t.Errorf("%d MiB get %d of room, want %d", live, got, want)
		}
	}
}
