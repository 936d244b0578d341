package installer

import (
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Kind is a sort of document. Its text is how the report names the file's format.
type Kind string

// The values of Kind.
const (
	KopsCluster  Kind = "kops spec"
	KopsGroup    Kind = "kops instance group"
	EksctlConfig Kind = "eksctl configuration"
)

// KindOf returns "" for a document that is no installer's.
func KindOf(apiVersion, kind string, spec []byte) Kind {
	switch {
	case strings.HasPrefix(apiVersion, "eksctl.io/") && kind == "ClusterConfig":
		return EksctlConfig
	case IsKopsCluster(apiVersion, kind, spec):
		return KopsCluster
	case kind == "InstanceGroup" &&
		(apiVersion == "" || strings.HasPrefix(apiVersion, "kops/") || strings.HasPrefix(apiVersion, "kops.k8s.io/")):
		return KopsGroup
	case apiVersion != "" || kind != "":
		return ""
	}
	var keys map[string]any
	if json.Unmarshal(spec, &keys, lenient.Syntax) == nil && keys["role"] != nil && keys["machineType"] != nil {
		return KopsGroup
	}
	return ""
}

// A Document has been read. One of kops waits for the others of its cluster, which may be in other files.
type Document struct {
	// Plan is nil for an instance group, and for a cluster that is not on AWS.
	Plan *iac.Plan

	root    field
	cluster *kops
	isGroup bool
}

// Read reads a document whose nodes have the lines of their file. Its error is a *Fault.
func Read(kind Kind, node *yaml.Node, from fact.Origin) (*Document, error) {
	d := &Document{root: rootOf(node, from), isGroup: kind == KopsGroup}
	switch kind {
	case EksctlConfig:
		d.Plan = readEksctl(d.root)
	case KopsCluster:
		d.cluster = readKops(d.root)
		if d.cluster != nil {
			d.Plan = d.cluster.plan
		}
	default:
		// A trial on a cluster that says nothing finds its faults while its file is still open.
		(&kops{making: newMaking(kube.Kops, "", from), spec: rootOf(nil, from)}).addGroup(d.root)
	}
	return d, d.root.err()
}

// Join gives each instance group to its cluster, and returns those that have none.
func Join(documents []*Document) (strays []*Document) {
	clusters := xslices.Without(documents, func(d *Document) bool { return d.cluster == nil })
	for _, d := range documents {
		if !d.isGroup {
			continue
		}
		if cluster := d.clusterAmong(clusters); cluster != nil {
			cluster.addGroup(d.root)
		} else {
			strays = append(strays, d)
		}
	}
	return strays
}

// clusterAmong goes by the group's label, and then by the nearest place that holds just one.
func (d *Document) clusterAmong(clusters []*Document) *kops {
	name, source := d.root.textAt("metadata", "labels", "kops.k8s.io/cluster"), d.root.from.Source
	for _, isNear := range []func(string) bool{
		func(other string) bool { return other == source },
		func(other string) bool { return filepath.Dir(other) == filepath.Dir(source) },
		func(other string) bool {
			return strings.HasPrefix(source, filepath.Dir(other)+string(filepath.Separator))
		},
		func(string) bool { return true },
	} {
		near := xslices.Without(clusters, func(c *Document) bool {
			return !isNear(c.root.from.Source) || (name != "" && name != c.cluster.name)
		})
		if len(near) == 1 || (len(near) > 1 && name != "") {
			return near[0].cluster
		}
	}
	return nil
}
