package aws

import (
	"net/netip"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A prefixIndex finds the row whose range holds an address, in one look-up for each prefix length in use.
type prefixIndex[T Record] struct {
	rows    map[vpcPrefix]T
	lengths []int
}

func indexByPrefix[T Record](rows []T, prefixesOf func(T) []netip.Prefix) *prefixIndex[T] {
	x := &prefixIndex[T]{rows: map[vpcPrefix]T{}}
	for _, row := range rows {
		for _, prefix := range prefixesOf(row) {
			x.rows[vpcPrefix{row.Common().VPC, prefix.Masked()}] = row
			x.lengths = xslices.AppendNew(x.lengths, prefix.Bits())
		}
	}
	return x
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
