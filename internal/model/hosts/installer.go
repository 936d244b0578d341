package hosts

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// specifiedLaunches returns, by group, what a kops or eksctl file says of its next node.
func specifiedLaunches(s *snapshot.Snapshot) map[string]*Launch {
	launches := map[string]*Launch{}
	for _, group := range iac.FilledIn(s).Groups {
		if group.UserData == nil {
			continue
		}
		l := unknownLaunch(s, machine.Machines.Gap())
		l.Source = group.Field + " of " + group.From.Source
		l.Specified = group.SpecGroup
		l.UserData = fact.Known(group.UserData, group.From)
		if iac.FilledIn(s).IsNew { // a running cluster may have been upgraded without the file, or the file before it
			l.version = group.Version
		}
		launches[group.ID] = l
	}
	return launches
}
