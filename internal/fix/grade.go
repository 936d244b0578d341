package fix

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// grade is for edits that their trial has borne out.
func (p *planner) grade(r reaction, edits []edit.Edit) (Grade, []string) {
	var causes []string
	switch {
	case len(r.moved) > 0:
		causes = append(causes, "the load balancer of "+some(r.moved)+" gets other subnets")
	case len(r.changed) > 0:
		causes = append(causes, "the controller changes the load balancer of "+some(r.changed))
	case r.unsure:
		causes = append(causes, "what was read does not tell whether a load balancer would move")
	}
	for _, e := range edits {
		if cause := p.disruption(e); cause != "" {
			causes = append(causes, cause)
		}
	}
	if len(causes) == 0 {
		return Safe, nil
	}
	return Disruptive, []string{"Disruptive, because " + strings.Join(xslices.Distinct(causes), "; ") + "."}
}

// disruption adds to an edit's own risk that other clusters pick from the VPC's subnets too.
func (p *planner) disruption(e edit.Edit) string {
	risk := e.Kind.Risk(p.Snapshot, e)
	switch others := p.others(); {
	case e.TargetKind() != aws.Subnets:
	case len(others) > 0:
		return prose.Pick(len(others), "cluster ", "clusters ") + prose.Some(others,
			mostNamed) + prose.Pick(len(others), " uses", " use") + " the VPC too"
	case risk == "" && taggedClusters(p.Snapshot).Gap() != nil:
		return "what was read does not tell whether another cluster uses the VPC"
	}
	return risk
}

// touches returns the Services, Ingresses and machines that will feel a fix.
func (p *planner) touches(r reaction, fix *Fix) subject.Refs {
	all := slices.Concat(r.moved, r.changed, fix.Of.Subjects)
	if slices.ContainsFunc(fix.Changes, func(e edit.Edit) bool {
		return e.TargetKind() == kube.DaemonSets || e.TargetKind() == aws.VPCs
	}) {
		all = append(all, subject.Of(kube.Nodes.Seen(p.Snapshot))...)
	}
	for _, key := range xslices.Distinct(xslices.Map(fix.Changes, edit.Edit.Key)) {
		all = append(all, nodesByGroup(p.Snapshot)[key]...)
	}
	return xslices.Filter(subject.Sorted(all), func(ref subject.Ref) bool {
		return slices.Contains([]subject.Type{"service", "ingress", "node", "instance", "nodegroup"}, ref.Type)
	})
}

// nodesByGroup holds the nodes of each security group and each Auto Scaling group.
var nodesByGroup = snapshot.Derive(func(s *snapshot.Snapshot) map[string]subject.Refs {
	index := map[string]subject.Refs{}
	for _, node := range kube.Nodes.Seen(s) {
		if instance, ok := aws.Instances.Find(s, node.InstanceID()); ok {
			for _, key := range append(slices.Clip(instance.Groups), instance.Tags["aws:autoscaling:groupName"]) {
				index[key] = append(index[key], node.Subject())
			}
		}
	}
	return index
})
