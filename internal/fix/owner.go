package fix

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// targetOf returns the record that an edit changes, or that it makes something beside.
func (p *planner) targetOf(e edit.Edit) (record snapshot.Record, isLive bool) {
	kind, key := edit.Tables[e.Type()], e.Key()
	switch {
	case kind == nil:
		return nil, true // it is on this machine
	case e.Kind == edit.VPCAttribute:
		_, isLive, _ = p.Record(snapshot.VPCAttributes, key+"/"+e.Field)
		record, _, _ = p.Record(kind, key)
		return record, isLive
	case e.Kind == edit.UserData:
		key += ":" + e.Base
	case e.Kind == edit.DefaultVersion:
		key += ":" + e.Old.Text
	case e.Base == edit.NoMap:
		return nil, snapshot.ConfigMapsOf(p.Snapshot).Get(key).From().Live
	}
	record, isLive, exists := p.Record(kind, key)
	if !exists && kind == snapshot.StorageClasses {
		isLive = snapshot.StorageClassesOf(p.Snapshot).Get(key).From().Live
	}
	if object, ok := record.(snapshot.Object); ok && object.Metadata().Proposed {
		isLive = false
	}
	return record, isLive
}

func (p *planner) isLive(e edit.Edit) bool {
	_, isLive := p.targetOf(e)
	return isLive
}

const nodeadm = "nodeadm"

// ownerOf returns the tool that would undo an edit. Its Tool is "" if none is seen.
func (p *planner) ownerOf(e edit.Edit) snapshot.Manager {
	// A new access entry is a resource of its own, and no tool minds a nudge.
	if e.Kind.IsNudge() || e.Kind == edit.AccessEntry {
		return snapshot.Manager{}
	}
	if addresses := inTerraform(p.Snapshot)[resource{edit.Tables[e.Type()], e.Key()}]; len(addresses) > 0 {
		return snapshot.Manager{Tool: snapshot.Terraform, Name: addresses[0].Address}
	}
	record, _ := p.targetOf(e)
	switch r := record.(type) {
	case snapshot.Object:
		return *cmp.Or(r.Metadata().Manager, &snapshot.Manager{})
	case *snapshot.Subnet:
		if spec, ok := p.Kops(); ok && slices.Contains(spec.SharedSubnets, r.ID) {
			return p.byTags(withoutKops(r.Tags))
		}
		return p.byTags(r.Tags)
	case *snapshot.SecurityGroup:
		return p.byTags(r.Tags)
	case *snapshot.ScalingGroup:
		return p.byTags(r.Tags)
	case *snapshot.VPC:
		return p.byTags(r.Tags)
	case *snapshot.LaunchTemplate:
		return p.ownerOfTemplate(r)
	}
	switch path := e.Key(); { // these are written anew at each boot
	case e.Kind == edit.FileDNS && (strings.Contains(path, "/kubelet/config.json") || strings.HasSuffix(path, "/eks/kubelet/environment")):
		return snapshot.Manager{Tool: nodeadm}
	case e.Kind == edit.FileDNS && p.isKops():
		return snapshot.Manager{Tool: snapshot.Kops}
	}
	return snapshot.Manager{}
}

func (p *planner) isKops() bool {
	_, hasSpec := p.Kops()
	return hasSpec || slices.ContainsFunc(snapshot.NodesOf(p.Snapshot).Seen(), func(n *snapshot.Node) bool { return n.Labels["kops.k8s.io/instancegroup"] != "" })
}

type resource struct {
	kind *snapshot.Kind
	id   string
}

// inTerraform holds the resources of the input's states and plans. A part, such as one rule, does not own the rest.
var inTerraform = snapshot.Derive(func(s *snapshot.Snapshot) map[resource][]*snapshot.Managed {
	var all []*snapshot.Managed
	for _, plan := range snapshot.PlansOf(s).Seen() {
		if plan.Stance != snapshot.Fills {
			all = append(all, plan.Resources...)
		}
	}
	return snapshot.GroupBy(all, func(m *snapshot.Managed) (owned []resource) {
		for _, piece := range slices.Concat(m.Before, m.After) {
			if whole, ok := piece.(snapshot.Whole); ok && whole.Kind == snapshot.LaunchTemplates {
				owned = append(owned, resource{whole.Kind, whole.Record.(*snapshot.LaunchTemplate).ID})
			} else if ok {
				owned = append(owned, resource{whole.Kind, whole.Key()})
			}
		}
		return owned
	})
})

// ownerOfTemplate goes by the groups that use it, since the reply for a version has no tags.
func (p *planner) ownerOfTemplate(t *snapshot.LaunchTemplate) snapshot.Manager {
	for _, group := range snapshot.ScalingGroupsOf(p.Snapshot).Seen() {
		if !slices.ContainsFunc(group.Templates, func(ref snapshot.TemplateRef) bool { return ref.ID == t.ID || ref.Name == t.Name }) {
			continue
		}
		if name := group.Tags["eks:nodegroup-name"]; name != "" {
			return snapshot.Manager{Tool: snapshot.EKSAddOn, Name: "node group " + name}
		}
		if owner := p.byTags(group.Tags); owner.Tool != "" {
			return owner
		}
	}
	return snapshot.Manager{}
}

func withoutKops(tags snapshot.Tags) snapshot.Tags {
	kept := maps.Clone(tags)
	maps.DeleteFunc(kept, func(key, _ string) bool { return key == snapshot.LegacyClusterKey })
	return kept
}

func (p *planner) byTags(tags snapshot.Tags) snapshot.Manager {
	if stack := tags["aws:cloudformation:stack-name"]; stack != "" {
		return snapshot.Manager{Tool: snapshot.CloudFormation, Name: stack}
	}
	for key, value := range tags {
		if snapshot.MarksTerraform(key, value) {
			return snapshot.Manager{Tool: snapshot.Terraform}
		}
	}
	// kops names what it makes after the cluster, and gives it both tags.
	cluster := tags[snapshot.LegacyClusterKey]
	if name := tags["Name"]; cluster != "" && tags[snapshot.ClusterKey(cluster)] == "owned" && (name == cluster || strings.HasSuffix(name, "."+cluster)) {
		return snapshot.Manager{Tool: snapshot.Kops, Name: cluster}
	}
	return snapshot.Manager{}
}

var placesToEdit = map[string]string{
	snapshot.Terraform:      "in its code",
	snapshot.CloudFormation: "in the stack's template, or in the eksctl file that made it",
	snapshot.Kops:           "with kops edit, and then run kops update cluster",
	snapshot.Helm:           "in the release's values or chart, and then run helm upgrade",
	snapshot.ArgoCD:         "in the application's repository",
	snapshot.Flux:           "in the repository that it follows",
	snapshot.EKSAddOn:       "through EKS, in the add-on's configuration or the node group's own launch template",
	nodeadm:                 "in the NodeConfig, or with kubeseam node bootstrap",
}

// heedOwner says what to edit where a tool would undo the fix.
func (p *planner) heedOwner(fix *Fix) {
	owned := map[snapshot.Manager][]string{}
	var owners []snapshot.Manager
	for _, e := range fix.Changes {
		if owner := p.ownerOf(e); owner.Tool != "" {
			change := "set the " + e.String() + " to " + e.New.String()
			if !e.New.IsSet {
				change = "remove the " + e.String()
			}
			owners, owned[owner] = append(owners, owner), append(owned[owner], change)
		}
	}
	for _, owner := range distinct(owners) {
		name := owner.Tool
		if owner.Name != "" {
			name += " (" + owner.Name + ")"
		}
		fix.Owner = cmp.Or(fix.Owner, owner.Tool)
		fix.Reasons = append(fix.Reasons, name+" owns the target and would undo this, so --apply skips it. Make the edit "+placesToEdit[owner.Tool]+": "+strings.Join(owned[owner], "; ")+".")
	}
}
