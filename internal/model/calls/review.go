package calls

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Review is what AWS says to all the calls of a user. An actor without credentials is left out.
type Review struct {
	IsJudged bool
	// Shortfalls has one for each role that is refused something.
	Shortfalls []*Shortfall
	Open       []Open
}

// An Open is some actors of which a call may be refused.
type Open struct {
	Gap    *fact.Gap
	Actors []*access.Actor
}

// A Shortfall is what one role lacks for one user.
type Shortfall struct {
	Role   string
	Actors []*access.Actor
	// Refusals has those that break something first.
	Refusals []Refusal
}

// A Refusal is a need that is not met.
type Refusal struct {
	Need   Need
	Answer access.Answer
}

// Breaks reports whether the component is known to have work that fails for it.
func (r Refusal) Breaks() bool { return !r.Need.IsOptional && r.Need.HasWork.Is(true) }

// Breaks reports whether one of its refusals does.
func (s *Shortfall) Breaks() bool { return s.Refusals[0].Breaks() }

// Actions returns each that is refused once, in the order of the refusals.
func (s *Shortfall) Actions() []string {
	return xslices.Distinct(xslices.Map(s.Refusals, func(r Refusal) string { return r.Need.Action }))
}

// Covers reports whether another shortfall has no further action, and breaks nothing that this one does not.
func (s *Shortfall) Covers(other *Shortfall) bool {
	own := s.Actions()
	return (s.Breaks() || !other.Breaks()) &&
		!slices.ContainsFunc(other.Actions(), func(action string) bool { return !slices.Contains(own, action) })
}

// ReviewOf asks once for each actor and call.
var ReviewOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, user *User) (review Review) {
	for _, part := range user.Parts {
		for _, actor := range part.Actors {
			if actor.Lack != "" {
				continue
			}
			review.IsJudged = true
			for _, need := range part.Needs {
				review.add(need, access.Ask(s, actor, need.Call))
			}
		}
	}
	for _, short := range review.Shortfalls {
		rank := func(r Refusal) int { return slices.Index([]bool{true, false}, r.Breaks()) }
		slices.SortStableFunc(short.Refusals, func(a, b Refusal) int {
			return cmp.Or(rank(a)-rank(b), strings.Compare(a.Need.Action, b.Need.Action))
		})
	}
	return review
})

func (r *Review) add(need Need, answer access.Answer) {
	isAllowed, gap := answer.Allowed.Unpack()
	if gap != nil && strings.HasPrefix(gap.Needs, iam.NeedKey("aws:").Needs) && strings.Contains(gap.Needs, "Tag") {
		gap = fact.FirstGap(need.TagsGap, gap) // the setting says better what to do
	}
	switch gap = fact.FirstGap(gap, need.Doubt); {
	case isAllowed:
	case gap != nil:
		i := slices.IndexFunc(r.Open, func(open Open) bool { return open.Gap.Needs == gap.Needs })
		if i < 0 {
			i, r.Open = len(r.Open), append(r.Open, Open{Gap: gap})
		}
		r.Open[i].Actors = xslices.AppendNew(r.Open[i].Actors, answer.Actor)
	default:
		short, ok := r.of(answer.Actor.Role)
		if !ok {
			short = &Shortfall{Role: answer.Actor.Role}
			r.Shortfalls = append(r.Shortfalls, short)
		}
		short.Actors, short.Refusals = xslices.AppendNew(
			short.Actors,
			answer.Actor,
		), append(
			short.Refusals,
			Refusal{need, answer},
		)
	}
}

func (r *Review) of(role string) (*Shortfall, bool) {
	return xslices.Find(r.Shortfalls, func(short *Shortfall) bool { return short.Role == role })
}

// ShortfallOf returns what a role lacks for the user with a key.
func ShortfallOf(s *snapshot.Snapshot, key, role string) (*Shortfall, bool) {
	user, ok := xslices.Find(Users(s), func(user *User) bool { return user.Key == key })
	if !ok {
		return nil, false
	}
	review := ReviewOf(s, user)
	return review.of(role)
}
