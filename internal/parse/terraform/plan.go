package terraform

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-json"

	"github.com/kubeseam/kubeseam/internal/prose"
)

// A world is a document that has been read whole, with the indexes that its conversion needs.
type world struct {
	*Document
	source string
	// instances holds the resources that exist afterwards, by their address with and without its index.
	instances map[string][]*resource
	// byID holds them by type and id, and made the ids of the new ones by type.
	byID map[[2]string]*resource
	made map[Type][]string
	// account begins the ARNs of IAM, and shownDefaults holds the default tags as some resource has them.
	account       string
	shownDefaults map[string]string

	scopes       map[string]*scope
	declarations map[*tfjson.ConfigModule]map[string]*tfjson.ConfigResource
	links        map[linkKey]*candidates
	depth        int
	// unread and partlyRead hold the addresses of changes, for the remark.
	unread, partlyRead []string
	// clusters counts those of EKS by what happens to them, and releases those of Helm that remain by namespace and name.
	clusters map[Action]int
	releases map[string]int
}

func isOfUse(resourceType string) bool {
	return conversionsOf(resourceType) != nil || resourceType == "aws_caller_identity"
}

// Contents is what a document says, in the terms of a snapshot.
type Contents struct {
	// ByCluster holds the resources by the name of their cluster, or under "" if they may serve several.
	ByCluster map[string][]*Managed
	// Destroys is set if all that it does is delete, and Partial if it leaves out some of what the code declares.
	Destroys, Partial bool
	Touched           []Touched
	// Remark is what the user should know, or "".
	Remark string
}

// Contents converts a document that has been read to its end. Source is the name of its file.
func (d *Document) Contents(source string) (Contents, error) {
	if err := d.refusal(); err != nil {
		return Contents{}, err
	}
	w, resources := newWorld(d, source)
	successors := w.successors(resources)
	byCluster := map[string][]*Managed{}
	for _, r := range resources {
		if managed := w.convert(r); len(managed.Before)+len(managed.After) > 0 {
			cluster := w.clusterOf(r)
			if earlier, isSuccessor := successors[cluster]; isSuccessor {
				cluster = earlier
			}
			byCluster[cluster] = append(byCluster[cluster], managed)
		}
	}
	destroys := d.changes[true] > 0 && d.changes[false] == 0
	return Contents{byCluster, destroys, d.partial, sortedTouched(d.touched), w.remark()}, nil
}

func (w *world) remark() string {
	var remarks []string
	if w.partial {
		remarks = append(remarks, "the plan is partial (targeted, or with deferred changes), so a later one will change more")
	}
	if len(w.unread) > 0 {
		slices.Sort(w.unread)
		remarks = append(
			remarks,
			"what "+prose.Some(slices.Compact(w.unread),
				3)+" will change is unread; for a chart, run helm template | kubeseam check --live -",
		)
	}
	if len(w.partlyRead) > 0 {
		slices.Sort(w.partlyRead)
		remarks = append(remarks, "of "+prose.Some(w.partlyRead, 3)+
			" only the version, the ServiceAccount and the settings that name the cluster are read")
	}
	return strings.Join(remarks, "; ")
}

var accountInARN = regexp.MustCompile(`^arn:([\w-]+):[\w-]+:[\w-]*:(\d{12}):`)

func newWorld(d *Document, source string) (w *world, resources []*resource) {
	w = &world{
		Document:     d,
		source:       source,
		instances:    map[string][]*resource{},
		byID:         map[[2]string]*resource{},
		made:         map[Type][]string{},
		scopes:       map[string]*scope{},
		declarations: map[*tfjson.ConfigModule]map[string]*tfjson.ConfigResource{},
		links:        map[linkKey]*candidates{},
		clusters:     map[Action]int{},
		releases:     map[string]int{},
	}
	// A targeted plan has changes for only some of its prior state.
	planned := map[[2]string]bool{}
	for _, r := range d.changed {
		id, _ := r.before["id"].(string)
		planned[[2]string{"", r.Address}], planned[[2]string{r.Type, id}] = true, id != ""
	}
	all := slices.Concat(d.changed, slices.DeleteFunc(d.described, func(r *resource) bool {
		id, _ := r.before["id"].(string)
		return !r.isData && (planned[[2]string{"", r.Address}] || planned[[2]string{r.Type, id}])
	}))
	for _, r := range all {
		w.index(r)
	}
	if w.account == "" {
		w.account = "arn:aws:iam::" + SomeAccount
	}
	return w, slices.DeleteFunc(all, func(r *resource) bool { return r.isData })
}

func (w *world) index(r *resource) {
	arn, _ := r.before["arn"].(string)
	if match := accountInARN.FindStringSubmatch(arn); match != nil &&
		(r.Type == "aws_caller_identity" || (w.account == "" && !r.isData)) {
		w.account = "arn:" + match[1] + ":iam::" + match[2]
	}
	if r.Type == string(EKSCluster) && !r.isData {
		w.clusters[r.Action]++
	}
	if r.Action == Delete {
		return
	}
	v := w.after(r)
	if r.Type == HelmRelease {
		w.releases[releaseKey(v)]++
	}
	w.instances[r.Address] = append(w.instances[r.Address], r)
	if r.index != "" {
		whole := strings.TrimSuffix(r.Address, r.index)
		w.instances[whole] = append(w.instances[whole], r)
	}
	w.byID[[2]string{r.Type, v.Self()}] = r
	if name := nameAttributes[Type(r.Type)]; name != "" {
		w.byID[[2]string{r.Type, v.Named(name)}] = r
	}
	if r.Action.Makes() {
		w.made[Type(r.Type)] = append(w.made[Type(r.Type)], v.Self())
	}
	if all := v.Pairs("tags_all"); w.shownDefaults == nil && len(all) > 0 {
		own := v.Pairs("tags")
		maps.DeleteFunc(all, func(key, _ string) bool { _, isOwn := own[key]; return isOwn })
		w.shownDefaults = all
	}
}

func (w *world) convert(r *resource) *Managed {
	managed := &Managed{
		Address: r.Address, Type: r.Type, Action: r.Action, Key: keyIn(r.index), Module: w.scopeOf(r.module).eks,
		DeletesLast: r.deletesLast, From: w.after(r).From(),
	}
	if r.Action != Create && r.before != nil {
		managed.Before = convert(w.before(r))
	}
	if r.Action != Keep && r.Action != Delete {
		managed.After = convert(w.after(r))
	}
	if r.Type == string(EKSCluster) && r.Action == Replace {
		managed.Forces = forcesOf(r)
	}
	return managed
}

// clusterOf returns the name of the cluster that a resource belongs to, or "" if it may serve several.
func (w *world) clusterOf(r *resource) string {
	v := w.before(r)
	if r.Action == Create {
		v = w.after(r)
	}
	if r.Type == string(EKSCluster) {
		return v.Named("name")
	}
	if name := v.ID("cluster_name", EKSCluster); strings.HasPrefix(r.Type, "aws_eks_") && name != AfterApply {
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
		case r.Type != string(EKSCluster):
		case r.Action == Replace:
			successors[w.after(r).Named("name")] = w.clusterOf(r)
		case r.Action == Create:
			created = append(created, w.clusterOf(r))
		case r.Action == Delete:
			deleted = append(deleted, w.clusterOf(r))
		}
	}
	if len(created) == 1 && len(deleted) == 1 {
		successors[created[0]] = deleted[0]
	}
	return successors
}
