package aws

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A DocumentPiece sets a HeldPolicy.
type DocumentPiece struct {
	Kind snapshot.Kind `json:"Kind"`
	Key  string        `json:"Key"`
	// Policy is nil for none. It means nothing if there is a Gap.
	Policy *Policy   `json:"Policy"`
	Gap    *fact.Gap `json:"Gap"`
	// IsHolders is set if it is an attribute of the holder's own resource. That is stale where another resource sets the policy.
	IsHolders bool        `json:"IsHolders"`
	From      fact.Origin `json:"From"`
}

// plannedPolicy returns the piece for the attribute "policy".
func plannedPolicy(v terraform.Values, kind snapshot.Kind, key string) DocumentPiece {
	piece := DocumentPiece{Kind: kind, Key: key, Policy: requirePolicy(ParsePolicy(v.Known("policy"))), From: v.From()}
	if v.IsUnread("policy") {
		piece.Policy, piece.Gap = nil, v.Gap("policy")
	}
	return piece
}

// holdersPolicy is for a holder's own attribute, which the provider fills in unless the code sets it.
func holdersPolicy(v terraform.Values, kind snapshot.Kind, key string) pieces {
	piece := plannedPolicy(v, kind, key)
	piece.IsHolders = true
	isUpdate := v.IsAfter && !v.IsNew()
	switch {
	case isUpdate && v.Text("policy") == v.Before().Text("policy") && !v.IsUnread("policy"):
		return nil
	case v.Text("policy") != "":
	case v.IsNew() && !v.InPartialPlan(), !v.IsNew() && v.Get("policy") != nil:
		piece.Policy = nil
	default:
		return nil
	}
	return pieces{piece}
}

// attachedPolicy is for a resource that sets the policy of the one that an attribute names. key makes the record's of that id.
func attachedPolicy(v terraform.Values, attribute string, holder terraform.Type, key func(string) string) pieces {
	id := v.ID(attribute, holder)
	if id != terraform.AfterApply {
		return pieces{plannedPolicy(v, v.Kind, key(id))}
	}
	return doubts(v, attribute, xslices.Map(v.Made(holder), key))
}

// doubts makes unknown the records that a pending attribute may name: those of new resources, or else every one.
func doubts(v terraform.Values, attribute string, made []string) (all pieces) {
	if len(made) == 0 {
		made = []string{""}
	}
	for _, key := range made {
		all = append(all, Doubt{Kind: v.Kind, Key: key, Gap: v.Gap(attribute)})
	}
	return all
}

// Stage implements snapshot.Piece.
func (p DocumentPiece) Stage() snapshot.Stage {
	if p.IsHolders {
		return snapshot.PutCreated
	}
	return snapshot.PutPlaced
}

// Target returns the key of the record.
func (p DocumentPiece) Target() string { return p.Key }

// Put implements snapshot.Piece.
func (p DocumentPiece) Put(d *snapshot.Draft) {
	key := withAccount(d, p.Key)
	if present, ok := d.Record(p.Kind, key); ok && !d.MayEdit(present) {
		return
	}
	if p.Gap != nil {
		d.Forget(p.Kind, key)
		explain(d, p.Kind, key, p.Gap)
	} else {
		d.Put(p.Kind, &HeldPolicy{Resource{ID: key, From: p.From}, p.Policy})
	}
}

// Take leaves a bucket or a repository with no policy. A key keeps its own while it waits to be deleted.
func (p DocumentPiece) Take(d *snapshot.Draft) {
	switch key := withAccount(d, p.Key); {
	case p.Kind == KeyPolicies && p.IsHolders:
	case TypeOf(p.Kind).Absence != nil && !p.IsHolders:
		d.Put(p.Kind, &HeldPolicy{Resource: Resource{ID: key, From: d.Layer.From}})
	default:
		d.Delete(p.Kind, key)
	}
}

// explain gives the reason why one record is unknown, and leaves the others of its kind as they are.
func explain(d *snapshot.Draft, kind snapshot.Kind, key string, gap *fact.Gap) {
	own := *gap
	own.Key = key
	d.Cover(snapshot.List{Kind: kind, Failure: &own, Withheld: []string{key}}, fact.Origin{})
}

// withAccount puts the cluster's account into a repository's key, where the plan does not show its own.
func withAccount(d *snapshot.Draft, key string) string {
	if name, ok := strings.CutPrefix(key, RepositoryKey(terraform.SomeAccount, "")); ok {
		return RepositoryKey(accountOf(d).AccountID, name)
	}
	return key
}

// accountOf returns an ARN of the account that was observed.
func accountOf(d *snapshot.Draft) ARN {
	for _, source := range []snapshot.Kind{EKSClusters, Callers, Instances} {
		for _, record := range d.Records(source) {
			var arn string
			switch r := record.(type) {
			case *EKSCluster:
				arn = r.ARN
			case *Caller:
				arn = r.ARN
			case *Instance:
				arn = r.Profile
			}
			if parsed := ParseARN(arn); parsed.AccountID != "" {
				return parsed
			}
		}
	}
	return ARN{Partition: "aws", AccountID: terraform.SomeAccount}
}

// A Doubt makes one record unknown, or all of its kind if Key is "". A list keeps what it has, and may have more.
type Doubt struct {
	Kind snapshot.Kind `json:"Kind"`
	Key  string        `json:"Key"`
	Gap  *fact.Gap     `json:"Gap"`
}

// Stage implements snapshot.Piece.
func (Doubt) Stage() snapshot.Stage { return snapshot.PutUnresolved }

// Put implements snapshot.Piece.
func (p Doubt) Put(d *snapshot.Draft) { p.raise(d, false) }

// Take leaves nothing of a list either, since any of its entries may be the one that goes.
func (p Doubt) Take(d *snapshot.Draft) { p.raise(d, true) }

func (p Doubt) raise(d *snapshot.Draft, mayRemove bool) {
	keys := []string{withAccount(d, p.Key)}
	if p.Key == "" {
		keys = xslices.Map(d.Records(p.Kind), snapshot.Record.Key)
	}
	for _, key := range keys {
		present, isRead := d.Record(p.Kind, key)
		if isRead && !d.MayEdit(present) {
			continue
		}
		if _, isList := present.(pagedRecord); isList && !mayRemove {
			d.Edit(p.Kind, key).(pagedRecord).leaveOpen()
		} else {
			d.Forget(p.Kind, key)
		}
		explain(d, p.Kind, key, p.Gap)
	}
}

// documentIn returns the attribute "policy" for a record that holds its policy itself.
func documentIn(v terraform.Values) *Policy {
	if v.IsUnread("policy") {
		return UnreadablePolicy("it needs the " + v.Gap("policy").Needs)
	}
	return ParsePolicy(v.Known("policy"))
}

func asItIs(id string) string { return id }
