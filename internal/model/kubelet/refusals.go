package kubelet

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
)

// IsScriptOption reports whether a flag is an option of bootstrap.sh that no kubelet ever had.
func IsScriptOption(flag string) bool {
	return compat.FlagRemovedIn[flag] == 0 && slices.Contains(machine.ScriptOptions, flag)
}
