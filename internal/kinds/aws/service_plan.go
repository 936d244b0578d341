package aws

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// serviceFromPlan returns the conversion of a resource that only its interfaces show. Those of a new one are not known.
// It takes the attribute with its name, and that with its groups, which may lie in a block.
func serviceFromPlan(sort, name, groups string) terraform.Conversion {
	groupsOf := func(v terraform.Values) []string {
		if block, key, isNested := strings.Cut(groups, "."); isNested {
			return groupsFromPlan(v.Block(block), key)
		}
		return groupsFromPlan(v, groups)
	}
	return func(v terraform.Values) pieces {
		piece := ServiceGroups{Sort: sort, Name: v.Named(name)}
		switch {
		case !v.IsAfter && v.Action.Removes():
			return pieces{piece}
		case v.IsAfter && v.Action == terraform.Update && !sameSet(groupsOf(v), groupsOf(v.Before())):
			piece.Groups = groupsOf(v)
			return pieces{piece}
		}
		return nil
	}
}

// ServiceGroups are the security groups of a service's interfaces. Without any, it stands for the interfaces themselves.
type ServiceGroups struct {
	snapshot.Part
	Sort   string   `json:"Sort"`
	Name   string   `json:"Name"`
	Groups []string `json:"Groups"`
}

func (p ServiceGroups) owns(eni *Interface) bool {
	// One member of a cache can be a resource of its own.
	return eni.Service() == serviceNamed(p.Sort, p.Name) &&
		(p.Sort != CacheInterface || strings.HasPrefix(eni.Description, p.Sort+strings.ToLower(p.Name)))
}

// Put implements snapshot.Piece.
func (p ServiceGroups) Put(d *snapshot.Draft) {
	if len(p.Groups) == 0 {
		return
	}
	for _, eni := range editWhere(d, Interfaces, p.owns) {
		eni.Groups = p.Groups
	}
}

// Take implements snapshot.Piece.
func (p ServiceGroups) Take(d *snapshot.Draft) {
	for _, eni := range editWhere(d, Interfaces, p.owns) {
		d.Delete(Interfaces, eni.ID)
	}
}
