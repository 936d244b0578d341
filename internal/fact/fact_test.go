package fact

import "testing"

func TestOnlyAKnownFactHasAValue(t *testing.T) {
	gap := Need("a list", "save it")
	for name, test := range map[string]struct {
		fact            Fact[bool]
		isKnown, hasGap bool
	}{
		"known":           {Of(false), true, false},
		"absent":          {Absent[bool](Origin{}), false, false},
		"unknown":         {Unknown[bool](gap), false, true},
		"never collected": {Fact[bool]{}, false, true},
	} {
		for _, f := range []Fact[bool]{test.fact, Map(test.fact, func(value bool) bool { return value })} {
			_, isKnown := f.Get()
			_, got := f.Unpack()
			if isKnown != test.isKnown || f.Is(false) != test.isKnown || f.Is(true) || (got != nil) != test.hasGap {
				t.Errorf("%s: got %+v", name, f)
			}
		}
	}
}
