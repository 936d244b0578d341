package scaleup

import (
	"github.com/kubeseam/kubeseam/internal/fact"
)

// Hidden returns the groups that suit the demand and that the autoscaler does not see as they are. It is absent if a
// group that it knows, or a pool, suits the demand too, and is held up by something else.
func (o Outlook) Hidden() fact.Fact[[]Option] { return o.hidden }

func hiddenAmong(options []Option) fact.Fact[[]Option] {
	var hidden []Option
	var gap *fact.Gap
	for _, option := range options {
		gap = fact.FirstGap(gap, option.Gap, option.Suits.Gap())
		switch {
		case !option.Suits.Is(true) || option.Verdict == Undecided || option.Verdict == WrongZone:
		case option.Verdict == Undiscovered || option.Verdict == Untold:
			hidden = append(hidden, option)
		case option.Group == nil || option.Group.IsDiscovered():
			return fact.Absent[[]Option](option.Step.From)
		}
	}
	if gap != nil {
		return fact.Unknown[[]Option](gap)
	}
	return fact.Of(hidden)
}
