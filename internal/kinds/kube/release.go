package kube

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Release is a helm_release. Before a change it stands for the objects that bear its mark.
// After one, it is there only if its objects are not known.
type Release struct {
	Address   string `json:"Address"`
	Namespace string `json:"Namespace"`
	Name      string `json:"Name"`
}

func releaseOf(v terraform.Values) Release {
	return Release{Address: v.Address, Namespace: cmp.Or(v.Text("namespace"), "default"), Name: v.Text("name")}
}

// isUpgrade reports whether the release has objects on both sides. A replacement under the same name brings them back.
func isUpgrade(v terraform.Values) bool {
	return v.Action == terraform.Update || (v.Action == terraform.Replace && releaseOf(v.Before()) == releaseOf(v.After()))
}

func releaseFromPlan(v terraform.Values) snapshot.Pieces {
	release, chart := releaseOf(v), v.Chart()
	if !v.IsAfter {
		return release.present(v, chart)
	}
	if release.isReadable(v, chart) {
		if pieces, ok := release.fromManifest(v, chart); ok {
			return pieces
		}
		if piece, ok := release.fromValues(v, chart); ok {
			v.MarkPartlyRead()
			return snapshot.Pieces{piece}
		}
	}
	v.MarkUnread()
	gap := cmp.Or(chart.Gap, unreadObjects(v.Address))
	return append(unreadFor(gap), release, release.unseen(gap))
}

func (r Release) isReadable(v terraform.Values, chart terraform.Chart) bool {
	return chart.Gap == nil && !terraform.IsUnread(r.Name) && !terraform.IsUnread(r.Namespace) && !v.MayServeAnotherCluster()
}

// present returns what a state shows of the release, or what a plan takes away with it.
func (r Release) present(v terraform.Values, chart terraform.Chart) (pieces snapshot.Pieces) {
	switch {
	case v.Action == terraform.Replace && isUpgrade(v):
	case v.Action.Removes() && v.MayServeAnotherCluster():
		return snapshot.Pieces{UnreadRemoval{r}}
	default:
		pieces = snapshot.Pieces{r}
	}
	if status := v.Text("status"); r.isReadable(v, chart) && (status == "" || status == "deployed") {
		if piece, ok := r.fromValues(v, chart); ok {
			pieces = append(pieces, piece)
		}
	}
	return pieces
}

func (r Release) unseen(gap *fact.Gap) Unseen {
	if terraform.IsUnread(r.Namespace) {
		return Unseen{Gap: gap}
	}
	return Unseen{Namespace: r.Namespace, Gap: gap}
}

// Stage implements snapshot.Piece.
func (Release) Stage() snapshot.Stage { return snapshot.PutUnresolved }

// IsMarkedOn reports whether Helm's own annotation gives an object to the release.
func (r Release) IsMarkedOn(object *Meta) bool {
	manager := object.Manager
	if manager == nil || manager.Tool != Helm || manager.Name != r.Name {
		return false
	}
	return cmp.Or(manager.Namespace.Fact(object.From).Or(""), object.Namespace, r.Namespace) == r.Namespace
}

// mark returns the manager of the release's objects.
func (r Release) mark() *Manager {
	return &Manager{Tool: Helm, Name: r.Name, Namespace: snapshot.Keep(r.Namespace)}
}

// mayOwn goes by the names that charts give, for an object that has lost its marks or is of another tool's.
func (r Release) mayOwn(object *Meta) bool {
	isNamed := object.Labels["app.kubernetes.io/instance"] == r.Name || object.Labels["release"] == r.Name ||
		object.Name == r.Name || strings.HasPrefix(object.Name, r.Name+"-")
	return r.IsMarkedOn(object) ||
		(object.Namespace == r.Namespace && isNamed && (object.Manager == nil || object.Manager.Name == ""))
}

// Put makes the release's workloads unknown, and keeps checks from passing on whatever else it brings.
func (r Release) Put(d *snapshot.Draft) {
	if d.Layer.Mode != snapshot.Changes {
		return
	}
	r.doubtWorkloads(d)
	// Nothing refers to a grant by its name, so the lists would prove one absent.
	d.Uncover(ReferenceGrants, unreadObjects(r.Address))
	gap := unreadObjects(r.Address)
	gap.Tried = false // it casts no doubt on the other objects
	for _, kind := range []snapshot.Kind{Services, Ingresses, Claims, ServiceAccounts, MutatingWebhooks, ValidatingWebhooks} {
		d.PassOver(kind, gap)
	}
}

// Take deletes the objects that bear the release's mark.
func (r Release) Take(d *snapshot.Draft) {
	r.eachMarked(d, d.Delete)
	r.doubtWorkloads(d)
}

func (r Release) eachMarked(d *snapshot.Draft, visit func(kind snapshot.Kind, key string)) {
	for _, t := range types {
		for _, record := range d.Records(t.Kind) {
			// Charts usually tell Helm to keep a claim.
			if object, ok := record.(Object); ok && r.IsMarkedOn(object.Metadata()) && t.Kind != Claims {
				visit(t.Kind, record.Key())
			}
		}
	}
}

func (r Release) doubtWorkloads(d *snapshot.Draft) {
	for _, kind := range []*snapshot.KindOf[*Workload]{Deployments, DaemonSets} {
		var keys []string
		for w := range kind.Unsorted(d.Snapshot) {
			if r.mayOwn(&w.Meta) && !w.Proposed {
				keys = append(keys, w.Key())
			}
		}
		if len(keys) > 0 {
			snapshot.Unresolved{Kind: kind, Keys: keys, Gap: unreadObjects(r.Address)}.Put(d)
		}
	}
	// Where its workloads were not read, its pods would pass for them.
	for pod := range Pods.Unsorted(d.Snapshot) {
		if kind, key := pod.Workload(); r.mayOwn(&pod.Meta) && (kind == nil || templateIn(d.Base, kind, key) == nil) {
			d.Withhold(Pods, pod.Key(), "", unreadObjects(r.Address))
			d.Put(Rollouts, &Rollout{Subject: pod.Subject(), Labels: []map[string]string{pod.Labels}})
		}
	}
}

// An UnreadRemoval is a release that a plan deletes, from this cluster or from another.
type UnreadRemoval struct{ Release }

// Put does nothing.
func (UnreadRemoval) Put(*snapshot.Draft) {}

// Take makes the release's objects unknown.
func (r UnreadRemoval) Take(d *snapshot.Draft) {
	r.eachMarked(d, func(kind snapshot.Kind, key string) {
		snapshot.Unresolved{Kind: kind, Keys: []string{key}, Gap: unreadObjects(r.Address)}.Put(d)
	})
	r.doubtWorkloads(d)
}

// ReleaseIn returns the release among a resource's pieces.
func ReleaseIn(pieces snapshot.Pieces) (Release, bool) { return snapshot.PieceIn[Release](pieces) }
