package inet

import "net/netip"

// LastOf returns the last address of a range.
func LastOf(prefix netip.Prefix) netip.Addr {
	if prefix.IsSingleIP() || !prefix.IsValid() {
		return prefix.Addr()
	}
	bytes := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}
