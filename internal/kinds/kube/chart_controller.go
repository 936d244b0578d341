package kube

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/content"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A ChartController is what a release of a known chart says of its controller. It holds no other value of the release.
type ChartController struct {
	Release  Release  `json:"Release"`
	Software Software `json:"Software"`
	IsNew    bool     `json:"IsNew"`
	// Fresh is its Deployment where none was observed. Otherwise Container is laid over that.
	Fresh     *Workload       `json:"Fresh"`
	Container ContainerChange `json:"Container"`
	Account   AccountChange   `json:"Account"`
	// Brings holds the kinds of which it may make objects that are not known.
	Brings []snapshot.Kind `json:"Brings"`
}

// An AccountChange is what a release's values do to its controller's ServiceAccount.
type AccountChange struct {
	// Fresh is the one that the pods use, as the chart would make it.
	Fresh *ServiceAccount `json:"Fresh"`
	// IsMade and WasMade say whether the chart makes it, and IsRenamed whether the pods had another.
	IsMade    bool `json:"IsMade"`
	WasMade   bool `json:"WasMade"`
	IsRenamed bool `json:"IsRenamed"`
	// SetsRole and SetsAudience are false for an annotation that the chart never wrote, and that Helm leaves as it is.
	SetsRole     bool `json:"SetsRole"`
	SetsAudience bool `json:"SetsAudience"`
	// IsUnknown is set if either is sensitive or not known yet.
	IsUnknown bool `json:"IsUnknown"`
}

// Stage implements snapshot.Piece.
func (ChartController) Stage() snapshot.Stage { return snapshot.PutPlaced }

// Take does nothing, since the Release takes its objects with it.
func (ChartController) Take(*snapshot.Draft) {}

// EachRecord implements snapshot.Holder, so that a live read fetches the role and the queues that it names.
func (p ChartController) EachRecord(visit func(snapshot.Kind, snapshot.Record)) {
	if p.isWhole() {
		visit(Deployments, p.Fresh)
		visit(ServiceAccounts, p.Account.Fresh)
	}
}

// isWhole is false for one from a damaged snapshot.
func (p ChartController) isWhole() bool { return p.Fresh != nil && p.Account.Fresh != nil }

// Put implements snapshot.Piece.
func (p ChartController) Put(d *snapshot.Draft) {
	if !p.isWhole() {
		return
	}
	present, isSeen := p.workloadIn(d)
	if d.Layer.Mode != snapshot.Changes {
		p.describe(d, isSeen)
		return
	}
	account := p.Fresh.ServiceAccount
	if isSeen {
		account = p.change(d, present)
	} else {
		d.Apply(Deployments, p.Fresh)
	}
	if p.Account.IsMade {
		p.putAccount(d, account)
	}
	gap := unreadObjects(p.Release.Address)
	for _, kind := range p.Brings {
		d.Uncover(kind, gap)
	}
	if p.IsNew {
		d.Expect(Services, p.Release.Namespace, gap)
		d.Expect(Definitions, snapshot.Everywhere, gap) // Helm applies a chart's crds folder once, and never upgrades it
	}
}

func (p ChartController) workloadIn(d *snapshot.Draft) (*Workload, bool) {
	var own []*Workload
	for w := range Deployments.Unsorted(d.Snapshot) {
		if (p.Release.mayOwn(&w.Meta) || w.Key() == p.Fresh.Key()) && Running(w.Containers, p.Software) != nil {
			own = append(own, w)
		}
	}
	xslices.SortBy(own, (*Workload).Key)
	if marked, ok := xslices.Find(own, func(w *Workload) bool { return p.Release.IsMarkedOn(&w.Meta) }); ok {
		return marked, true
	}
	return xslices.First(own)
}

// describe lets a state stand in where nothing of the namespace's workloads was read. It may be outdated, so any list wins.
func (p ChartController) describe(d *snapshot.Draft, isSeen bool) {
	key := p.Fresh.Key()
	runsIt := func(pod *Pod) bool {
		return pod.Namespace == p.Release.Namespace && Running(pod.Containers, p.Software) != nil
	}
	if isSeen || Deployments.Get(d.Snapshot, key).Gap() == nil || Pods.Get(d.Snapshot, key).Gap() == nil ||
		Pods.Any(d.Snapshot, runsIt) {
		return
	}
	d.Put(Deployments, p.Fresh)
	account := p.Account.Fresh
	if p.Account.IsMade && p.Account.SetsRole && !p.Account.IsUnknown &&
		ServiceAccounts.Get(d.Snapshot, account.Key()).Gap() != nil {
		d.Put(ServiceAccounts, account)
	}
}

// change lays the values over the present Deployment, and returns the name of its ServiceAccount.
func (p ChartController) change(d *snapshot.Draft, present *Workload) string {
	w := *present
	w.Containers = slices.Clone(w.Containers)
	container := Running(w.Containers, p.Software)
	*container = p.Container.appliedTo(*container)
	if p.Account.IsRenamed {
		w.ServiceAccount = p.Fresh.ServiceAccount
	}
	old, isRead := ServiceAccounts.Find(d.Snapshot, w.Namespace+"/"+present.ServiceAccount)
	isLeft := w.ServiceAccount != present.ServiceAccount || !p.Account.IsMade
	if isRead && isLeft && p.Account.WasMade && !old.Proposed && p.Release.IsMarkedOn(&old.Meta) {
		d.Delete(ServiceAccounts, old.Key())
	}
	if content.Equal(&w, present) {
		return w.ServiceAccount
	}
	// Whether its new pods get ready is not known.
	count := w.Count.Fact(w.From).Or(PodCount{Desired: 1})
	w.Proposed, w.From, w.Idle = true, p.Fresh.From, count.Desired == 0
	w.Count, w.Refusal = snapshot.Keep(PodCount{Desired: count.Desired}), snapshot.Keep[*Condition](nil)
	next := d.Put(Deployments, &w).(*Workload)
	if p.Container.Tag != nil {
		delete(next.Labels, "app.kubernetes.io/version")
	}
	return w.ServiceAccount
}

func (p ChartController) putAccount(d *snapshot.Draft, name string) {
	change, next := p.Account, *p.Account.Fresh
	next.Name = name
	found := ServiceAccounts.Get(d.Snapshot, next.Key())
	present, isRead := found.Get()
	switch {
	case change.IsUnknown:
		d.Withhold(ServiceAccounts, next.Key(), "", &fact.Gap{
			Needs: "the annotations that " + p.Release.Address + " gives its ServiceAccount, which are sensitive or not known yet",
			Get:   "check again after the apply",
			Tried: true,
		})
	case isRead:
		edited := *present
		if change.SetsRole {
			edited.Role = next.Role
		}
		if change.SetsAudience {
			edited.Audience = next.Audience
		}
		if !content.Equal(&edited, present) {
			edited.Proposed, edited.From = true, next.From
			d.Put(ServiceAccounts, &edited)
		}
	// One that exists and was not read may have got its role in another way.
	case found.IsAbsent() || change.SetsRole || change.IsRenamed:
		d.Put(ServiceAccounts, &next)
	}
}
