package fix

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// recordOf returns the kind and the key of the record that holds an edit's old value.
func recordOf(e edit.Edit) (snapshot.Kind, string) {
	if e.Kind.Record != nil {
		return e.Kind.Record(e)
	}
	return e.TargetKind(), e.Key()
}

// isLive reports whether an edit's old value, or the lack of its target, was read from the APIs or this machine.
func (p *planner) isLive(e edit.Edit) bool {
	if e.Kind.Side == edit.OnThisMachine {
		return true
	}
	kind, key := recordOf(e)
	record, _ := p.Record(kind, key)
	return p.Origin(kind, key).Live && !snapshot.IsProposed(record)
}

const nodeadm = "nodeadm"

// ownerOf returns the tool that would undo an edit. Its Tool is "" if none is seen.
func (p *planner) ownerOf(e edit.Edit) kube.Manager {
	// A new access entry is a resource of its own, and no tool minds a nudge.
	if e.Kind.IsNudge || e.Kind == edit.AccessEntry {
		return kube.Manager{}
	}
	if addresses := inTerraform(p.Snapshot, resource{e.TargetKind(), e.Key()}); len(addresses) > 0 {
		return kube.Manager{Tool: kube.Terraform, Name: addresses[0].Address}
	}
	var record snapshot.Record
	if e.TargetKind() == aws.LaunchTemplates { // only its versions have records
		record, _ = p.Record(recordOf(e))
	} else if e.TargetKind() != nil {
		record, _ = p.Record(e.TargetKind(), e.Key())
	}
	switch r := record.(type) {
	case kube.Object:
		return *cmp.Or(r.Metadata().Manager, &kube.Manager{})
	case *aws.Subnet:
		if spec, ok := iac.Kops(p.Snapshot); ok && slices.Contains(spec.SharedSubnets, r.ID) {
			return p.byTags(withoutKops(r.Tags))
		}
		return p.byTags(r.Tags)
	case *aws.LaunchTemplate:
		return p.ownerOfTemplate(r)
	case aws.Record:
		return p.byTags(r.Common().Tags)
	}
	switch path := e.Key(); { // these are written anew at each boot
	case e.Kind == edit.FileDNS &&
		(strings.Contains(path, "/kubelet/config.json") || strings.HasSuffix(path, "/eks/kubelet/environment")):
		return kube.Manager{Tool: nodeadm}
	case e.Kind == edit.FileDNS && p.isKops():
		return kube.Manager{Tool: kube.Kops}
	}
	return kube.Manager{}
}

func (p *planner) isKops() bool {
	_, hasSpec := iac.Kops(p.Snapshot)
	return hasSpec ||
		kube.Nodes.Any(p.Snapshot, func(n *kube.Node) bool { return n.Labels["kops.k8s.io/instancegroup"] != "" })
}

type resource struct {
	kind snapshot.Kind
	id   string
}

// inTerraform holds the resources of the input's states and plans. A part, such as one rule, does not own the rest.
var inTerraform = snapshot.IndexEach(iac.InTerraform, func(m *terraform.Managed) (owned []resource) {
	for _, piece := range slices.Concat(m.Before, m.After) {
		if whole, ok := piece.(snapshot.Whole); ok && whole.Kind == aws.LaunchTemplates {
			owned = append(owned, resource{whole.Kind, whole.Record.(*aws.LaunchTemplate).ID})
		} else if ok {
			owned = append(owned, resource{whole.Kind, whole.Key()})
		}
	}
	return owned
})

// ownerOfTemplate goes by the groups that use it, since the reply for a version has no tags.
func (p *planner) ownerOfTemplate(t *aws.LaunchTemplate) kube.Manager {
	for _, group := range aws.ScalingGroups.Seen(p.Snapshot) {
		if !slices.ContainsFunc(group.Templates, func(ref aws.TemplateRef) bool { return ref.ID == t.ID || ref.Name == t.Name }) {
			continue
		}
		if name := group.ManagedBy(); name != "" {
			return kube.Manager{Tool: kube.EKSAddOn, Name: "node group " + name}
		}
		if owner := p.byTags(group.Tags); owner.Tool != "" {
			return owner
		}
	}
	return kube.Manager{}
}

func withoutKops(tags aws.Tags) aws.Tags {
	kept := maps.Clone(tags)
	delete(kept, aws.LegacyClusterKey)
	return kept
}

func (p *planner) byTags(tags aws.Tags) kube.Manager {
	if stack := tags["aws:cloudformation:stack-name"]; stack != "" {
		return kube.Manager{Tool: kube.CloudFormation, Name: stack}
	}
	for key, value := range tags {
		if aws.MarksTerraform(key, value) {
			return kube.Manager{Tool: kube.Terraform}
		}
	}
	// kops names what it makes after the cluster, and gives it both tags.
	cluster := tags[aws.LegacyClusterKey]
	if name := tags["Name"]; cluster != "" && tags[aws.ClusterKey(cluster)] == "owned" &&
		(name == cluster || strings.HasSuffix(name, "."+cluster)) {
		return kube.Manager{Tool: kube.Kops, Name: cluster}
	}
	return kube.Manager{}
}

var placesToEdit = map[string]string{
	kube.Terraform:      "in its code",
	kube.CloudFormation: "in the stack's template, or in the eksctl file that made it",
	kube.Kops:           "with kops edit, and then run kops update cluster",
	kube.Helm:           "in the release's values or chart, and then run helm upgrade",
	kube.ArgoCD:         "in the application's repository",
	kube.Flux:           "in the repository that it follows",
	kube.EKSAddOn:       "through EKS, in the add-on's configuration or the node group's own launch template",
	nodeadm:             "in the NodeConfig, or with kubeseam node bootstrap",
}

// noteOwner says what to edit where a tool would undo the fix.
func (p *planner) noteOwner(fix *Fix) {
	owned := map[kube.Manager][]string{}
	var owners []kube.Manager
	for _, e := range fix.Changes {
		if owner := p.ownerOf(e); owner.Tool != "" {
			change := "set the " + e.String() + " to " + e.New.String()
			if !e.New.IsSet {
				change = "remove the " + e.String()
			}
			owners, owned[owner] = append(owners, owner), append(owned[owner], change)
		}
	}
	for _, owner := range xslices.Distinct(owners) {
		name := owner.Tool
		if owner.Name != "" {
			name += " (" + owner.Name + ")"
		}
		fix.Owner = cmp.Or(fix.Owner, owner.Tool)
		fix.Reasons = append(
			fix.Reasons,
			name+" owns the target and would undo this, so --apply skips it. Make the edit "+placesToEdit[owner.Tool]+": "+
				strings.Join(owned[owner], "; ")+".",
		)
	}
}
