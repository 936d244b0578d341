package aws

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Tag keys that tie an AWS resource to a cluster.
const (
	ClusterKeyPrefix = "kubernetes.io/cluster/"
	LegacyClusterKey = "KubernetesCluster"
)

// ClusterKey returns the key of the named cluster's tag.
func ClusterKey(cluster string) string { return ClusterKeyPrefix + cluster }

// Tags are an AWS resource's tags.
type Tags map[string]string

// Has reports whether the key is there, with any value.
func (t Tags) Has(key string) bool {
	_, ok := t[key]
	return ok
}

// Changed returns a copy with the difference between two sets of tags, so that those which neither has are kept.
func (t Tags) Changed(before, after Tags) Tags {
	merged := Tags{}
	for key, value := range t {
		if !before.Has(key) {
			merged[key] = value
		}
	}
	maps.Copy(merged, after)
	return merged
}

// ClusterKeys returns the clusters that have a kubernetes.io/cluster/ key here, sorted.
func (t Tags) ClusterKeys() (names []string) {
	for key := range t {
		if name, ok := strings.CutPrefix(key, ClusterKeyPrefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Clusters returns the clusters that any well-known tag names, sorted.
func (t Tags) Clusters() []string {
	names := t.ClusterKeys()
	for _, key := range []string{
		LegacyClusterKey, "eks:cluster-name", "aws:eks:cluster-name", "eks:eks-cluster-name", "elbv2.k8s.aws/cluster",
	} {
		if name := t[key]; name != "" {
			names = append(names, name)
		}
	}
	return xslices.SortedSet(names)
}

// Names reports whether any well-known tag names the cluster.
func (t Tags) Names(cluster string) bool { return slices.Contains(t.Clusters(), cluster) }

// MatchesWildcards matches as EC2's filters and IAM's conditions do: * and ? stand for any characters, a slash too.
func MatchesWildcards(pattern, value string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == value
	}
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	matched, _ := regexp.MatchString("(?s)^"+expression+"$", value)
	return matched
}

// A TagPiece is one tag of a subnet, a security group or an Auto Scaling group.
type TagPiece struct {
	snapshot.Part
	Of    string `json:"Of"`
	Key   string `json:"Key"`
	Value string `json:"Value"`
}

func (p TagPiece) tags(d *snapshot.Draft) Tags {
	for _, kind := range []snapshot.Kind{Subnets, SecurityGroups, ScalingGroups} {
		if record, ok := d.Edit(kind, p.Of).(Record); ok {
			record.Common().Tags = record.Common().Tags.Changed(nil, nil)
			return record.Common().Tags
		}
	}
	// What was not read may be selected by the tag.
	for _, record := range slices.Concat(d.Records(kube.NodeClasses), d.Records(kube.AutoNodeClasses)) {
		class := record.(kube.SelectingClass)
		if own := class.Selects().
			Or(kube.Selectors{}); slices.Contains(own.TagKeys(), p.Key) &&
			d.Layer.Mode == snapshot.Changes {
			own.HasStatus = false
			d.Put(class.Type().Kind, class).(kube.SelectingClass).SetSelectors(own)
		}
	}
	return Tags{}
}

// Target returns the id of the resource that it changes.
func (p TagPiece) Target() string { return p.Of }

// Put implements snapshot.Piece.
func (p TagPiece) Put(d *snapshot.Draft) { p.tags(d)[p.Key] = p.Value }

// Take implements snapshot.Piece.
func (p TagPiece) Take(d *snapshot.Draft) { delete(p.tags(d), p.Key) }

// SharedTags are those that kops will put on an existing subnet. One that names the cluster has had its turn.
type SharedTags struct {
	snapshot.Part
	Subnet string `json:"Subnet"`
	Tags   Tags   `json:"Tags"`
}

// Put implements snapshot.Piece.
func (p SharedTags) Put(d *snapshot.Draft) {
	if subnet, ok := Subnets.Find(d.Snapshot, p.Subnet); ok && !subnet.Tags.Names(d.Layer.Cluster) {
		for key, value := range p.Tags {
			snapshot.Override{Piece: TagPiece{Of: p.Subnet, Key: key, Value: value}}.Put(d)
		}
	}
}

// TermSelects reports whether the term picks a resource. Only a security group has a name.
func TermSelects(t kube.SelectorTerm, resource *Resource, name string) bool {
	switch {
	case t.ID != "":
		return t.ID == resource.ID
	case t.Name != "":
		return MatchesWildcards(t.Name, name)
	}
	for key, pattern := range t.Tags {
		if value, has := resource.Tags[key]; !has || !MatchesWildcards(pattern, value) {
			return false
		}
	}
	return len(t.Tags) > 0
}

func tagFromPlan(v terraform.Values) pieces {
	tag := TagPiece{Of: v.ID("resource_id", terraform.SecurityGroup), Key: v.Text("key"), Value: v.Text("value")}
	if tag.Of == terraform.AfterApply {
		tag.Of = v.ID("resource_id", terraform.Subnet)
	}
	isRead := strings.HasPrefix(tag.Key, "kubernetes.io/") || strings.HasPrefix(tag.Key, "karpenter.sh/") ||
		tag.Key == LegacyClusterKey
	if tag.Key == terraform.AfterApply || (tag.Of == terraform.AfterApply && isRead) {
		return pieces{
			v.UnresolvedIn(Subnets, "resource_id or key", v.AnyOf(tag.Of, terraform.Subnet)...),
			v.Unresolved("resource_id or key", v.AnyOf(tag.Of, terraform.SecurityGroup)...),
		}
	}
	return pieces{tag}
}

// MarkNodesOf reports whether they are the tags of a cluster's node, or of a group of those.
// It leaves out what only shares the cluster's tag through a provider's default tags, and kops's bastions.
func (t Tags) MarkNodesOf(cluster string) bool {
	return t.Names(cluster) && t[ClusterKey(cluster)] != "shared" && !t.Has("k8s.io/role/bastion")
}
