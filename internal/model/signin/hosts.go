package signin

import (
	"cmp"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// PrincipalOf returns a node's role with its path, where that was read.
func PrincipalOf(s *snapshot.Snapshot, role hosts.Role) Principal {
	if role.ARN != "" {
		return Parse(role.ARN)
	}
	principal := RoleNamed(s, role.Name)
	if described, ok := Described(s, principal).Get(); ok {
		return Parse(described.ARN)
	}
	return principal
}

// OfHost returns what the cluster makes of a host's role. It is absent for a host that does not sign in with one.
func OfHost(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[Mapping] {
	eks := controllers.IsEKS(s)
	role, hasRole := h.Role.Get()
	switch {
	case h.IsKubeadm() || h.Specified != nil || h.IsHybrid() || eks.Is(false) || h.Role.IsAbsent():
		return fact.Absent[Mapping](eks.From())
	case !Mode(s).IsKnown() || !hasRole:
		return fact.Unknown[Mapping](cmp.Or(Mode(s).Gap(), h.Role.Gap()))
	}
	return Of(s, Query{Principal: PrincipalOf(s, role), Profile: role.Profile})
}
