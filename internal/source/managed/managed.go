// Package managed gives the pieces that EKS adds by itself to what Terraform or eksctl asks of it.
package managed

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/kube"
	"github.com/kubeseam/kubeseam/internal/source/lenient"
)

// NewCluster returns a cluster that has a Birth, with its security group and its default add-ons.
func NewCluster(cluster *snapshot.EKSCluster, isIPv6 bool) []snapshot.Piece {
	all := []snapshot.Piece{snapshot.Whole{Kind: snapshot.EKSClusters, Record: cluster}, snapshot.ClusterPiece{Name: cluster.ID, New: true}}
	if cluster.Birth.DefaultAddOns {
		all = append(all, AddOn{Name: "vpc-cni", From: cluster.From}.Installed()...)
	}
	if isIPv6 {
		all = append(all, snapshot.PluginSettings{Env: map[string]string{"ENABLE_IPv6": "true"}})
	}
	return all
}

// NodeGroup returns a managed node group with the Auto Scaling group that its first ScalingGroups names. A new one gets its role mapped.
func NodeGroup(group *snapshot.NodeGroup, isNew bool) []snapshot.Piece {
	scaler := &snapshot.ScalingGroup{
		Resource: snapshot.Resource{ID: group.ScalingGroups[0], From: group.From, Tags: snapshot.Tags{
			"eks:cluster-name": group.Cluster, "eks:nodegroup-name": group.ID, snapshot.ClusterKey(group.Cluster): "owned",
			"k8s.io/cluster-autoscaler/enabled": "true", "k8s.io/cluster-autoscaler/" + group.Cluster: "owned",
		}},
		Subnets: group.Subnets, Types: group.Types, Size: group.Size,
	}
	all := []snapshot.Piece{
		snapshot.Whole{Kind: snapshot.NodeGroups, Record: group}, snapshot.Whole{Kind: snapshot.ScalingGroups, Record: scaler}, snapshot.GroupZones{Group: scaler.ID},
	}
	if isNew {
		all = append(all, snapshot.AccessOf(group))
	}
	return all
}

// Unread returns what keeps a controller from being proved absent, once something is installed whose objects are not known.
func Unread(installer string) (all []snapshot.Piece) {
	gap := &fact.Gap{Needs: "the objects of " + installer, Get: "add its manifests, such as the output of helm template, or check again after the apply", Tried: true}
	for _, kind := range []*snapshot.Kind{snapshot.Deployments, snapshot.DaemonSets, snapshot.IngressClasses, snapshot.CSIDrivers, snapshot.CSINodes, snapshot.StorageClasses} {
		all = append(all, snapshot.Doubt{Kind: kind, Gap: gap})
	}
	return all
}

// An AddOn is one of EKS. Values is its configuration, as JSON or YAML.
type AddOn struct {
	Name, Values string
	From         fact.Origin
}

// Installed returns what a new add-on puts into the cluster.
func (a AddOn) Installed() []snapshot.Piece {
	switch a.Name {
	case "vpc-cni":
		set := &snapshot.Workload{
			Meta:       snapshot.Meta{Namespace: "kube-system", Name: "aws-node", From: a.From},
			Containers: []snapshot.Container{{Name: "aws-node", Image: "amazon-k8s-cni"}}, HostNetwork: true, ServiceAccount: "aws-node",
			Placement: snapshot.Placement{Selector: map[string]string{"kubernetes.io/os": "linux"}, Tolerations: snapshot.ToleratesAll},
		}
		return append(a.Configured(), snapshot.Installs{Kind: snapshot.DaemonSets, Record: set})
	case "coredns", "kube-proxy": // no check turns on their being there
		return nil
	}
	return Unread("add-on " + a.Name)
}

// Configured returns the settings that checks read.
func (a AddOn) Configured() []snapshot.Piece {
	if a.Name != "vpc-cni" {
		return nil
	}
	var values struct{ Env map[string]any }
	if yaml.Unmarshal([]byte(a.Values), &values) != nil {
		return []snapshot.Piece{snapshot.PluginSettings{Env: map[string]string{"ENABLE_PREFIX_DELEGATION": snapshot.SetElsewhere}}}
	}
	env := map[string]string{}
	for name, value := range values.Env {
		env[name], _ = lenient.Text(value)
	}
	return []snapshot.Piece{snapshot.PluginSettings{Env: kube.KeptVariables(env)}}
}

var addOnSets = map[string]string{
	"vpc-cni": snapshot.VPCCNISet, "eks-pod-identity-agent": "kube-system/eks-pod-identity-agent", "kube-proxy": "kube-system/kube-proxy",
}

// Removed returns what goes with an add-on.
func (a AddOn) Removed() []snapshot.Piece {
	if key := addOnSets[a.Name]; key != "" {
		return []snapshot.Piece{snapshot.SetLeaves(key)}
	}
	if driver, isDriver := strings.CutSuffix(strings.TrimPrefix(a.Name, "aws-"), "-csi-driver"); isDriver {
		return []snapshot.Piece{snapshot.DriverLeaves(driver + ".csi.aws.com"), snapshot.SetLeaves("kube-system/" + driver + "-csi-node")}
	}
	return nil
}

// OwnGroupTags returns the pieces by which EKS's own security group gets the tags that its cluster is made with.
// Tags that the cluster gets later are not passed on.
func OwnGroupTags(cluster *snapshot.EKSCluster, tags snapshot.Tags) (pieces []snapshot.Piece) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if key != "Name" {
			pieces = append(pieces, snapshot.TagPiece{Of: cluster.SecurityGroup, Key: key, Value: tags[key]})
		}
	}
	return pieces
}
