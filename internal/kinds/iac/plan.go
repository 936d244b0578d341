// Package iac declares the kinds of infrastructure code: Terraform's plans and states, and the files of kops and eksctl.
package iac

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Plans are the files of Terraform, kops and eksctl.
var Plans = snapshot.Define[*Plan](snapshot.Spec{
	ID: "plans", Name: "a plan or state",
	Save: snapshot.Advice("terraform show -json tfplan > plan.json"),
	Pieces: snapshot.PieceNames{
		"identifier": snapshot.Identifier(""),
		"leaves":     snapshot.Deletion{},
		"doubt":      snapshot.Unresolved{},
		"complete":   snapshot.CompleteList{},
	},
})

// A Plan is what one file of infrastructure code says of one cluster.
type Plan struct {
	Mode snapshot.Mode `json:"Stance"`
	// Cluster is the name that the cluster has before the change, or else will get. It is "" if the file names none.
	Cluster   string               `json:"Cluster"`
	Resources []*terraform.Managed `json:"Resources"`
	// Destroys is set if all that it does is delete.
	Destroys bool `json:"Destroys"`
	// Partial is set if it leaves out some of what the code declares.
	Partial bool `json:"Partial"`
	// Touched is the same for each cluster of the file.
	Touched snapshot.Added[[]terraform.Touched] `json:"Touched"`
	// Spec is set if the stance is Fills.
	Spec *Spec       `json:"Spec"`
	From fact.Origin `json:"From"`
}

// Key returns its place and its cluster.
func (p *Plan) Key() string { return p.From.String() + " " + p.Cluster }

// Origin returns where it was read.
func (p *Plan) Origin() fact.Origin { return p.From }

// IsProposed reports whether it says what is wanted, as opposed to what exists.
func (p *Plan) IsProposed() bool { return p.Mode != snapshot.Describes }

// PieceLists returns every list of pieces that the plan has.
func (p *Plan) PieceLists() (lists []*snapshot.Pieces) {
	for _, resource := range p.Resources {
		lists = append(lists, &resource.Before, &resource.After)
	}
	if p.Spec != nil {
		lists = append(lists, &p.Spec.Running)
		for _, group := range p.Spec.Groups {
			lists = append(lists, &group.Pieces)
		}
	}
	return lists
}

// EachRecord implements snapshot.Holder.
func (p *Plan) EachRecord(visit func(snapshot.Kind, snapshot.Record)) {
	for _, list := range p.PieceLists() {
		for _, piece := range *list {
			switch piece := piece.(type) {
			case snapshot.Whole:
				visit(piece.Kind, piece.Record)
			case snapshot.IfMissing:
				visit(piece.Kind, piece.Record)
			case snapshot.Holder:
				piece.EachRecord(visit)
			}
		}
	}
	for _, group := range cmp.Or(p.Spec, &Spec{}).Groups {
		if group.Own != nil {
			visit(aws.SecurityGroups, group.Own)
		}
	}
}

// AddPlans gives a read a plan for each cluster that a Terraform document names.
func AddPlans(read *snapshot.Read, document *terraform.Document) error {
	contents, err := document.Contents(read.Source)
	if err != nil {
		return err
	}
	mode := snapshot.Describes
	if document.IsPlan {
		mode = snapshot.Changes
	}
	names := xslices.Remove(xslices.SortedKeys(contents.ByCluster), "")
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		plan := &Plan{
			Mode: mode, Cluster: name, Resources: contents.ByCluster[""],
			Destroys: contents.Destroys, Partial: contents.Partial, From: fact.Origin{Source: read.Source},
			Touched: snapshot.Keep(contents.Touched),
		}
		if name != "" {
			plan.Resources = slices.Concat(plan.Resources, contents.ByCluster[name])
		}
		read.Add(Plans, plan)
	}
	read.Incidental = !contents.Destroys && names[0] == "" && !slices.ContainsFunc(contents.ByCluster[""], mayConcernCluster)
	read.Remark = contents.Remark
	return nil
}

// mayConcernCluster is false for what only says who owns a bucket or a repository, and that it has no policy.
func mayConcernCluster(r *terraform.Managed) bool {
	return r.Type != string(terraform.Bucket) && r.Type != string(terraform.Repository)
}

// Layer returns how the plan is laid over a draft.
func (p *Plan) Layer() snapshot.Layer {
	return snapshot.Layer{Mode: p.Mode, Cluster: p.Cluster, Partial: p.Partial, From: p.From}
}

// ClusterName returns Cluster.
func (p *Plan) ClusterName() string { return p.Cluster }

// InTerraform returns the resources of Terraform's plans and states, and leaves out those of installers' files.
var InTerraform = snapshot.Derive(func(s *snapshot.Snapshot) (all []*terraform.Managed) {
	for _, plan := range Plans.Seen(s) {
		if plan.Mode != snapshot.Fills {
			all = append(all, plan.Resources...)
		}
	}
	return all
})

// Changing returns Terraform's plans, and leaves out states and installers' files.
func Changing(s *snapshot.Snapshot) []*Plan {
	return xslices.Filter(Plans.Seen(s), func(plan *Plan) bool { return plan.Mode == snapshot.Changes })
}

// Touched returns all that Terraform's plans remove or change.
var Touched = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[[]terraform.Touched] {
	var all []terraform.Touched
	for _, plan := range Changing(s) {
		own, gap := plan.Touched.Fact(plan.From).Unpack()
		if gap != nil {
			return fact.Unknown[[]terraform.Touched](gap)
		}
		all = append(all, own...)
	}
	return fact.Of(all)
})

var touchedByName = snapshot.Index(
	func(s *snapshot.Snapshot) []terraform.Touched { return Touched(s).Or(nil) },
	func(t terraform.Touched) [2]string { return [2]string{t.Type, t.Name} },
)

// TouchedNamed returns one of Touched. It is absent if the plans leave that resource alone.
func TouchedNamed(s *snapshot.Snapshot, resourceType, name string) fact.Fact[terraform.Touched] {
	return fact.Then(Touched(s), func([]terraform.Touched) fact.Fact[terraform.Touched] {
		if touched, ok := xslices.First(touchedByName(s, [2]string{resourceType, name})); ok {
			return fact.Of(touched)
		}
		return fact.Absent[terraform.Touched](fact.Origin{})
	})
}
