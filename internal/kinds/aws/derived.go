package aws

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// What Kubernetes reports of itself follows what is changed in AWS.
func init() {
	kube.ServerVersions.DeriveFrom(EKSClusters, upgradeServer)
	kube.Nodes.DeriveFrom(NodeGroups, retireNodes(func(_ *snapshot.Snapshot, node *kube.Node) string {
		return node.Labels["eks.amazonaws.com/nodegroup"]
	}))
	kube.Nodes.DeriveFrom(ScalingGroups, retireNodes(func(s *snapshot.Snapshot, node *kube.Node) string {
		if instance, ok := Instances.Find(s, node.InstanceID()); ok {
			return instance.Tags["aws:autoscaling:groupName"]
		}
		return ""
	}))
	for _, selected := range []snapshot.Kind{Subnets, SecurityGroups} {
		kube.NodeClasses.DeriveFrom(selected, selectAgain)
		kube.AutoNodeClasses.DeriveFrom(selected, selectAgain)
	}
}

// upgradeServer drops the version that the API server reports today, in favour of the cluster's new one.
func upgradeServer(d *snapshot.Draft, versions *snapshot.KindOf[*kube.ServerVersion], _ map[string]bool) {
	for cluster := range EKSClusters.Unsorted(d.Snapshot) {
		if was, ok := EKSClusters.Find(d.Base, cluster.ID); ok && was.Version != cluster.Version {
			d.Clear(versions)
		}
	}
}

// retireNodes returns the derivation that marks the Nodes of deleted groups as going.
func retireNodes(
	groupOf func(*snapshot.Snapshot, *kube.Node) string,
) func(*snapshot.Draft, *snapshot.KindOf[*kube.Node], map[string]bool) {
	return func(d *snapshot.Draft, nodes *snapshot.KindOf[*kube.Node], deleted map[string]bool) {
		for _, node := range nodes.Seen(d.Base) {
			if !deleted[groupOf(d.Base, node)] {
				continue
			}
			if own, ok := nodes.Edit(d, node.Name); ok {
				own.Deleting = true
			}
		}
	}
}

// selectAgain drops the status of each selector that will pick something else.
func selectAgain[T kube.SelectingClass](d *snapshot.Draft, classes *snapshot.KindOf[T], _ map[string]bool) {
	for _, key := range classes.Keys(d.Snapshot) {
		class, _ := classes.Find(d.Snapshot, key)
		own := class.Selects().Or(kube.Selectors{})
		hasOtherSubnets := picksOtherwise(d, Subnets, own.SubnetTerms)
		hasOtherGroups := picksOtherwise(d, SecurityGroups, own.GroupTerms)
		if hasOtherSubnets {
			own.Subnets, own.NoSubnets = nil, false
		}
		if hasOtherGroups {
			own.Groups, own.NoGroups = nil, false
		}
		if hasOtherSubnets || hasOtherGroups {
			d.Put(classes, class).(T).SetSelectors(own)
		}
	}
}

func picksOtherwise(d *snapshot.Draft, kind snapshot.Kind, terms []kube.SelectorTerm) bool {
	picks := func(s *snapshot.Snapshot) (ids []string) {
		for _, record := range s.Records(kind) {
			resource, name := record.(Record).Common(), ""
			if group, ok := record.(*SecurityGroup); ok {
				name = group.Name
			}
			if slices.ContainsFunc(terms, func(term kube.SelectorTerm) bool { return TermSelects(term, resource, name) }) {
				ids = append(ids, resource.ID)
			}
		}
		return ids
	}
	return !slices.Equal(picks(d.Base), picks(d.Snapshot))
}
