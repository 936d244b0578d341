package aws

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A RoleList sets all of a role's attached policies, or the names of all its inline ones.
type RoleList struct {
	Kind    snapshot.Kind `json:"Kind"`
	Role    string        `json:"Role"`
	Items   []string      `json:"Items"`
	Partial bool          `json:"Partial"`
	// IsHolders is as in a DocumentPiece.
	IsHolders bool        `json:"IsHolders"`
	From      fact.Origin `json:"From"`
}

// roleList is for an attribute of the role's own resource. The provider fills it in unless the code sets it, so on an update it
// tells nothing unless it changes.
func roleList(v terraform.Values, attribute string, itemsOf func(terraform.Values) []string) pieces {
	list := RoleList{Kind: v.Kind, Role: roleName(v), Items: itemsOf(v), IsHolders: true, From: v.From()}
	switch {
	case v.IsNew():
		// What other resources attached is lost with the old role, unless a later plan puts it back.
		list.Partial = v.InPartialPlan() || (v.Action == terraform.Replace && roleName(v.Before()) == list.Role)
	case !v.IsAfter && v.Get(attribute) == nil:
		return pieces{snapshot.Deletion{Kind: v.Kind, Key: list.Role}}
	case !v.IsAfter:
	case v.Before().Get(attribute) == nil && !v.IsWritten(attribute),
		v.Before().Get(attribute) != nil && slices.Equal(list.Items, itemsOf(v.Before())):
		return nil
	}
	return pieces{list}
}

// exclusiveList is for a resource that takes from a role whatever it does not list.
func exclusiveList(v terraform.Values, items []string) pieces {
	role := v.ID("role_name", terraform.Role)
	if role == terraform.AfterApply {
		return doubts(v, "role_name", newRoles(v))
	}
	return pieces{RoleList{Kind: v.Kind, Role: NameInARN(role), Items: items, From: v.From()}}
}

func roleName(v terraform.Values) string { return NameInARN(terraform.RoleARN(v)) }

func newRoles(v terraform.Values) []string { return xslices.Map(v.Made(terraform.Role), NameInARN) }

// Stage implements snapshot.Piece.
func (p RoleList) Stage() snapshot.Stage { return DocumentPiece{IsHolders: p.IsHolders}.Stage() }

// Target returns the role's name.
func (p RoleList) Target() string { return p.Role }

// Put implements snapshot.Piece.
func (p RoleList) Put(d *snapshot.Draft) {
	if present, ok := d.Record(p.Kind, p.Role); !ok || d.MayEdit(present) {
		d.Put(p.Kind, nameList(p.Role, p.Items, p.Partial, p.From))
	}
}

// Take deletes the list with its role. An exclusive resource that goes leaves the policies in place.
func (p RoleList) Take(d *snapshot.Draft) {
	if p.IsHolders {
		d.Delete(p.Kind, p.Role)
	}
}

// A RoleLink is one entry of such a list.
type RoleLink struct {
	snapshot.Part
	Kind snapshot.Kind `json:"Kind"`
	Role string        `json:"Role"`
	Item string        `json:"Item"`
	From fact.Origin   `json:"From"`
}

// roleLinks gives an item to each of the roles that an attribute names.
func roleLinks(v terraform.Values, attribute string, roles []string, item string) (all pieces) {
	for _, role := range roles {
		if terraform.IsUnread(role) {
			all = append(all, doubts(v, attribute, newRoles(v))...)
		} else if role != "" {
			all = append(all, RoleLink{Kind: v.Kind, Role: NameInARN(role), Item: item, From: v.From()})
		}
	}
	return all
}

// Target returns the role's name.
func (p RoleLink) Target() string { return p.Role }

// Put implements snapshot.Piece.
func (p RoleLink) Put(d *snapshot.Draft) {
	if _, isRead := d.Record(p.Kind, p.Role); !isRead {
		d.Put(p.Kind, nameList(p.Role, nil, true, p.From))
	}
	if list, ok := d.Edit(p.Kind, p.Role).(*NameList); ok {
		list.Items = xslices.SortedSet(append(list.Items, p.Item))
	}
}

// Take implements snapshot.Piece.
func (p RoleLink) Take(d *snapshot.Draft) {
	if terraform.IsAddress(p.Item) && ParseARN(p.Item).Service == "" { // which entry goes is not known
		d.Forget(p.Kind, p.Role)
	} else if list, ok := d.Edit(p.Kind, p.Role).(*NameList); ok {
		list.Items = xslices.Remove(list.Items, p.Item)
	}
}
