package fix

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/secgroups"
)

// forbidden says why edits may not even be printed, or is "". No check proposes
// these by itself, but a controller's flags can ask for any tag.
func (p *planner) forbidden(edits []edit.Edit) string {
	for _, e := range edits {
		switch e.Kind {
		case edit.Tag, edit.GroupTag:
			group, isGroup := aws.SecurityGroups.Of(p.Snapshot).Find(e.Key())
			switch {
			case e.New.IsSet && e.Field == aws.LegacyClusterKey, e.New.Text == "owned" && strings.HasPrefix(e.Field, aws.ClusterKeyPrefix):
				return "the tag that it needs would let a tool that deletes the cluster delete " + e.Key() + " too"
			case !e.New.IsSet && isGroup && secgroups.IsOfEKS(p.Snapshot, group):
				return "EKS puts the tags of its own group " + e.Key() + " back"
			}
		case edit.Rule:
			if _, rule, err := e.Rule(); err != nil || (rule.Group == "" && rule.Range.Bits() == 0) {
				return "the rule that it needs would be open to the world"
			}
		default:
		}
	}
	return ""
}
