package inet

import (
	"net/netip"
	"testing"
)

func TestLastOf(t *testing.T) {
	for prefix, want := range map[string]string{
		"10.0.0.0/19": "10.0.31.255", "10.0.3.7/24": "10.0.3.255", "10.0.0.1/32": "10.0.0.1", "0.0.0.0/0": "255.255.255.255",
		"2001:db8::/112": "2001:db8::ffff",
	} {
		if got := LastOf(netip.MustParsePrefix(prefix)); got.String() != want {
			t.Errorf("%s ends at %s, want %s", prefix, got, want)
		}
	}
	if got := LastOf(netip.Prefix{}); got.IsValid() {
		t.Errorf("no range ends at %s", got)
	}
}
