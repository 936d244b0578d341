package aws

import (
	"net/netip"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A prefixIndex finds the row whose range holds an address, in one look-up for each prefix length in use.
type prefixIndex[T any] struct {
	rows    map[vpcPrefix]T
	lengths []int
}

func (x *prefixIndex[T]) add(vpc string, prefixes []netip.Prefix, row T) {
	if x.rows == nil {
		x.rows = map[vpcPrefix]T{}
	}
	for _, prefix := range prefixes {
		x.rows[vpcPrefix{vpc, prefix.Masked()}] = row
		x.lengths = xslices.AppendNew(x.lengths, prefix.Bits())
	}
}

func (x *prefixIndex[T]) find(vpc string, address netip.Addr) (row T, ok bool) {
	for _, bits := range x.lengths {
		if prefix, err := address.Prefix(bits); err == nil {
			row, ok = x.rows[vpcPrefix{vpc, prefix}]
			if ok {
				break
			}
		}
	}
	return row, ok
}

type vpcPrefix struct {
	vpc    string
	prefix netip.Prefix
}
