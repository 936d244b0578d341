package terraform

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A world is a document that has been read whole, with the indexes that its conversion needs.
type world struct {
	*Document
	source string
	// instances holds the resources that exist afterwards, by their address with and without its index.
	instances map[string][]*resource
	// byID holds them by type and id, and made the ids of the new ones by type.
	byID map[[2]string]*resource
	made map[sort][]string
	// account begins the ARNs of IAM, and shownDefaults holds the default tags as some resource has them.
	account       string
	shownDefaults map[string]string

	scopes       map[string]*scope
	declarations map[*tfjson.ConfigModule]map[string]*tfjson.ConfigResource
	links        map[linkKey]*candidates
	depth        int
	unread       []string
}

// A conversion returns what one side of a resource puts into a snapshot.
type conversion func(values) []snapshot.Piece

// Filled in init, since conversions follow references to other resources.
var conversions map[string]conversion

func init() {
	conversions = map[string]conversion{}
	for _, topic := range []map[string]conversion{networkTypes(), filterTypes(), eksTypes(), computeTypes(), identityTypes()} {
		maps.Copy(conversions, topic)
	}
}

func conversionOf(kind string) conversion {
	if strings.HasPrefix(kind, "kubernetes_") || kind == "kubectl_manifest" || kind == "helm_release" {
		return convertKubernetes
	}
	return conversions[kind]
}

func isOfUse(kind string) bool { return conversionOf(kind) != nil || kind == "aws_caller_identity" }

// Into gives a read the plans: one for each cluster that the document names.
func (d *Document) Into(read *snapshot.Read) error {
	if err := d.refusal(); err != nil {
		return err
	}
	w, resources := newWorld(d, read.Source)
	stance := map[bool]snapshot.Stance{false: snapshot.Describes, true: snapshot.Changes}[d.IsPlan]
	successors := w.successors(resources)
	byCluster := map[string][]*snapshot.Managed{}
	for _, r := range resources {
		if managed := w.convert(r); len(managed.Before)+len(managed.After) > 0 {
			cluster := w.clusterOf(r)
			if earlier, isSuccessor := successors[cluster]; isSuccessor {
				cluster = earlier
			}
			byCluster[cluster] = append(byCluster[cluster], managed)
		}
	}
	names := slices.Sorted(maps.Keys(byCluster))
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); len(names) == 0 {
		names = []string{""}
	}
	destroys := d.changes[true] > 0 && d.changes[false] == 0
	read.Incidental = len(byCluster) == 0 && !destroys
	for _, name := range names {
		plan := &snapshot.Plan{Stance: stance, Cluster: name, Resources: byCluster[""], Destroys: destroys, Partial: d.partial, From: fact.Origin{Source: read.Source}}
		if name != "" {
			plan.Resources = slices.Concat(plan.Resources, byCluster[name])
		}
		read.Add(snapshot.Plans, plan)
	}
	read.Remark = w.remark()
	return nil
}

func (w *world) remark() string {
	var remarks []string
	if w.partial {
		remarks = append(remarks, "the plan is partial (targeted, or with deferred changes), so a later one will change more")
	}
	if len(w.unread) > 0 {
		slices.Sort(w.unread)
		remarks = append(remarks, "what "+prose.Some(slices.Compact(w.unread), 3)+" will change is unread; for a chart, add the output of helm template")
	}
	return strings.Join(remarks, "; ")
}

var accountInARN = regexp.MustCompile(`^arn:([\w-]+):[\w-]+:[\w-]*:(\d{12}):`)

func newWorld(d *Document, source string) (w *world, resources []*resource) {
	w = &world{
		Document: d, source: source, instances: map[string][]*resource{}, byID: map[[2]string]*resource{}, made: map[sort][]string{},
		scopes: map[string]*scope{}, declarations: map[*tfjson.ConfigModule]map[string]*tfjson.ConfigResource{}, links: map[linkKey]*candidates{},
	}
	// A targeted plan has changes for only some of its prior state.
	planned := map[[2]string]bool{}
	for _, r := range d.changed {
		id, _ := r.before["id"].(string)
		planned[[2]string{"", r.address}], planned[[2]string{r.kind, id}] = true, id != ""
	}
	all := slices.Concat(d.changed, slices.DeleteFunc(d.described, func(r *resource) bool {
		id, _ := r.before["id"].(string)
		return !r.isData && (planned[[2]string{"", r.address}] || planned[[2]string{r.kind, id}])
	}))
	for _, r := range all {
		w.index(r)
	}
	if w.account == "" {
		w.account = "arn:aws:iam::ACCOUNT"
	}
	return w, slices.DeleteFunc(all, func(r *resource) bool { return r.isData })
}

func (w *world) index(r *resource) {
	arn, _ := r.before["arn"].(string)
	if match := accountInARN.FindStringSubmatch(arn); match != nil && (r.kind == "aws_caller_identity" || (w.account == "" && !r.isData)) {
		w.account = "arn:" + match[1] + ":iam::" + match[2]
	}
	if r.action == snapshot.Delete {
		return
	}
	v := w.after(r)
	if w.instances[r.address] = append(w.instances[r.address], r); r.index != "" {
		whole := strings.TrimSuffix(r.address, r.index)
		w.instances[whole] = append(w.instances[whole], r)
	}
	if w.byID[[2]string{r.kind, v.self()}] = r; r.action.Makes() {
		w.made[sort(r.kind)] = append(w.made[sort(r.kind)], v.self())
	}
	if all := v.pairs("tags_all"); w.shownDefaults == nil && len(all) > 0 {
		own := v.pairs("tags")
		maps.DeleteFunc(all, func(key, _ string) bool { _, isOwn := own[key]; return isOwn })
		w.shownDefaults = all
	}
}

func (w *world) convert(r *resource) *snapshot.Managed {
	managed := &snapshot.Managed{
		Address: r.address, Type: r.kind, Action: r.action, Key: keyIn(r.index), Module: w.scopeOf(r.module).eks,
		DeletesLast: r.deletesLast, From: w.after(r).from(),
	}
	convert := conversionOf(r.kind)
	if r.action != snapshot.Create && r.before != nil {
		managed.Before = convert(w.before(r))
	}
	if r.action != snapshot.Keep && r.action != snapshot.Delete {
		managed.After = convert(w.after(r))
	}
	if r.kind == string(clusters) && r.action == snapshot.Replace {
		managed.Forces = forcesOf(r)
	}
	return managed
}

// clusterOf returns the name of the cluster that a resource belongs to, or "" if it may serve several.
func (w *world) clusterOf(r *resource) string {
	v := w.before(r)
	if r.action == snapshot.Create {
		v = w.after(r)
	}
	if r.kind == string(clusters) {
		return v.named("name")
	}
	if name := v.id("cluster_name", clusters); strings.HasPrefix(r.kind, "aws_eks_") && name != snapshot.AfterApply {
		return name
	}
	return ""
}

// successors maps the name of a new cluster to that of the one which it replaces, at one address or at two.
func (w *world) successors(resources []*resource) map[string]string {
	successors := map[string]string{}
	var created, deleted []string
	for _, r := range resources {
		switch {
		case r.kind != string(clusters):
		case r.action == snapshot.Replace:
			successors[w.after(r).named("name")] = w.clusterOf(r)
		case r.action == snapshot.Create:
			created = append(created, w.clusterOf(r))
		case r.action == snapshot.Delete:
			deleted = append(deleted, w.clusterOf(r))
		}
	}
	if len(created) == 1 && len(deleted) == 1 {
		successors[created[0]] = deleted[0]
	}
	return successors
}
