package snapshot

import (
	"maps"
	"regexp"
	"slices"
	"strings"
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

// changed returns a copy with the difference between two sets of tags, so that those which neither has are kept.
func (t Tags) changed(before, after Tags) Tags {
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
func (t Tags) ClusterKeys() []string {
	var names []string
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
	slices.Sort(names)
	return slices.Compact(names)
}

// Names reports whether any well-known tag names the cluster.
func (t Tags) Names(cluster string) bool { return slices.Contains(t.Clusters(), cluster) }

// MatchesFilter reports whether a value passes an EC2 filter, in which * and ? are wildcards.
func MatchesFilter(pattern, value string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == value
	}
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	matched, _ := regexp.MatchString("(?s)^"+expression+"$", value)
	return matched
}
