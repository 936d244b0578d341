package kube

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Unread returns what keeps a controller from being proved absent, once something is installed whose objects are not known.
func Unread(installer string) (all snapshot.Pieces) {
	gap := unreadObjects(installer)
	for _, kind := range []snapshot.Kind{Deployments, DaemonSets, IngressClasses, CSIDrivers, CSINodes, StorageClasses} {
		all = append(all, snapshot.Unresolved{Kind: kind, Gap: gap})
	}
	return all
}

func unreadObjects(installer string) *fact.Gap {
	return &fact.Gap{
		Needs: "the objects of " + installer,
		Get:   "add its manifests, such as the output of helm template, or check again after the apply",
		Tried: true,
	}
}

// A Release is a Helm release that a plan installs, upgrades or deletes. The plan does not hold its objects.
type Release struct {
	Address   string `json:"Address"`
	Namespace string `json:"Namespace"`
	Name      string `json:"Name"`
}

func releaseFromPlan(v terraform.Values) snapshot.Pieces {
	if v.Action == terraform.Keep || (!v.IsAfter && v.Action != terraform.Delete) {
		return nil
	}
	release := Release{Address: v.Address, Namespace: cmp.Or(v.Text("namespace"), "default"), Name: v.Text("name")}
	if v.Action == terraform.Delete {
		return snapshot.Pieces{release}
	}
	v.MarkUnread()
	return append(Unread(v.Address), release)
}

// Stage implements snapshot.Piece.
func (Release) Stage() snapshot.Stage { return snapshot.PutUnresolved }

// isMarkedOn reports whether Helm's own annotation gives an object to the release.
func (r Release) isMarkedOn(object *Meta) bool {
	return object.Manager != nil && *object.Manager == Manager{Tool: Helm, Name: r.Name} &&
		(object.Namespace == "" || object.Namespace == r.Namespace)
}

// mayOwn goes by the names that charts give, for an object that has lost its marks or is of another tool's.
func (r Release) mayOwn(object *Meta) bool {
	isNamed := object.Labels["app.kubernetes.io/instance"] == r.Name || object.Labels["release"] == r.Name ||
		object.Name == r.Name || strings.HasPrefix(object.Name, r.Name+"-")
	return r.isMarkedOn(object) ||
		(object.Namespace == r.Namespace && isNamed && (object.Manager == nil || object.Manager.Name == ""))
}

// Put makes the release's workloads unknown, and keeps checks from passing on whatever else it brings.
func (r Release) Put(d *snapshot.Draft) {
	if d.Layer.Mode != snapshot.Changes {
		return
	}
	r.doubtWorkloads(d)
	gap := unreadObjects(r.Address)
	gap.Tried = false // it casts no doubt on the other objects
	for _, kind := range []snapshot.Kind{Services, Ingresses, Claims, ServiceAccounts, MutatingWebhooks, ValidatingWebhooks} {
		d.PassOver(kind, gap)
	}
}

// Take deletes the objects that bear the release's mark.
func (r Release) Take(d *snapshot.Draft) {
	for _, t := range types {
		for _, record := range d.Records(t.Kind) {
			// Charts usually tell Helm to keep a claim.
			if object, ok := record.(Object); ok && r.isMarkedOn(object.Metadata()) && t.Kind != Claims {
				d.Delete(t.Kind, record.Key())
			}
		}
	}
	r.doubtWorkloads(d)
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
