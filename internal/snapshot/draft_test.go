package snapshot

import (
	"slices"
	"testing"
)

type item struct {
	Name, Uses string
	Labels     map[string]string
}

func (i *item) Key() string { return i.Name }

var (
	sources = Define[*item](Spec{Name: "sources"})
	// A user goes with the source that it uses.
	users = Define[*item](Spec{Name: "users", Derived: []Derivation{
		DerivedFrom(sources, func(d *Draft, own *KindOf[*item], deleted map[string]bool) {
			for user := range own.Unsorted(d.Snapshot) {
				if deleted[user.Uses] {
					d.Forget(own, user.Name)
				}
			}
		}),
	}})
)

func sample() *Snapshot {
	read := &Read{Lists: []List{{Kind: sources}}}
	read.Add(sources, &item{Name: "a", Labels: map[string]string{"k": "old"}})
	read.Add(sources, &item{Name: "b"})
	read.Add(users, &item{Name: "of-a", Uses: "a"})
	read.Add(users, &item{Name: "of-b", Uses: "b"})
	return Build(Reads{read})
}

func TestOnlyACompleteListShowsAbsence(t *testing.T) {
	s := sample()
	if !sources.Get(s, "c").IsAbsent() || users.Get(s, "c").Gap() == nil || sources.Require(s, "c").Gap() == nil {
		t.Errorf("got %+v and %+v", sources.Get(s, "c"), users.Get(s, "c"))
	}
}

func TestADraftLeavesItsBaseAlone(t *testing.T) {
	base := sample()
	d := base.Draft()
	edited, _ := sources.Edit(d, "a")
	edited.Labels["k"] = "new"
	d.Delete(sources, "b")
	after := d.Done()
	if got := sources.Seen(base); len(got) != 2 || got[0].Labels["k"] != "old" || len(users.Seen(base)) != 2 {
		t.Errorf("the base has %+v", got)
	}
	if got := sources.Seen(after); len(got) != 1 || got[0].Labels["k"] != "new" {
		t.Errorf("the result has %+v", got)
	}
	if got := users.Keys(after); !slices.Equal(got, []string{"of-a"}) {
		t.Errorf("what is derived is %v", got)
	}
}

func TestAChangedTableNeverLooksEmpty(t *testing.T) {
	d := sample().Draft()
	d.Delete(sources, "b")
	defer func() {
		if recover() == nil {
			t.Error("a list of the draft was given")
		}
	}()
	sources.All(d.Snapshot)
}
