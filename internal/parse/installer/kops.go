// Package installer reads the files from which installers build a cluster.
package installer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// IsKopsCluster reports whether a document is the Cluster of kops. The oldest
// ones have no apiVersion, and some no kind, so spec's own keys decide there.
func IsKopsCluster(apiVersion, kind string, spec []byte) bool {
	if apiVersion != "" {
		return kind == "Cluster" && (strings.HasPrefix(apiVersion, "kops/") || strings.HasPrefix(apiVersion, "kops.k8s.io/"))
	}
	var keys map[string]any
	if (kind != "" && kind != "Cluster") || json.Unmarshal(spec, &keys, lenient.Syntax) != nil {
		return false
	}
	return keys["configBase"] != nil || keys["etcdClusters"] != nil
}

type kopsSubnet struct{ ID string }

type kopsNetwork struct {
	NetworkID, ServiceClusterIPRange, PodCIDR string
	Subnets                                   []kopsSubnet
}

type kopsCloud struct{ DisableSecurityGroupIngress bool }

// kopsCluster holds the shapes of v1alpha1 to v1alpha3 at once.
type kopsCluster struct {
	Metadata struct{ Name string }
	Spec     struct {
		kopsNetwork
		KubernetesVersion string
		Zones             []kopsSubnet
		Networking        kopsNetwork
		CloudConfig       kopsCloud
		CloudProvider     any // a name, or in v1alpha3 that provider's settings
	}
}

// Kops converts a kops Cluster document.
func Kops(raw []byte, from fact.Origin) (*iac.KopsSpec, error) {
	cluster := new(kopsCluster)
	dropped, err := lenient.Unmarshal(raw, cluster, json.MatchCaseInsensitiveNames(true))
	switch {
	case err != nil:
		return nil, err
	case len(dropped) > 0:
		return nil, fmt.Errorf("%s of the kops spec has the wrong type", dropped[0].Pointer)
	case cluster.Metadata.Name == "":
		return nil, errors.New("the kops spec has no metadata.name")
	}
	in := &cluster.Spec
	out := &iac.KopsSpec{
		Name:           cluster.Metadata.Name,
		Version:        in.KubernetesVersion,
		VPC:            in.NetworkID,
		ServiceRange:   cmp.Or(in.ServiceClusterIPRange, in.Networking.ServiceClusterIPRange),
		PodRange:       cmp.Or(in.PodCIDR, in.Networking.PodCIDR),
		NoGroupIngress: in.CloudConfig.DisableSecurityGroupIngress,
		From:           from,
	}
	if out.VPC == "" {
		out.VPC = in.Networking.NetworkID
	}
	if providers, ok := in.CloudProvider.(map[string]any); ok {
		settings, _ := providers["aws"].(map[string]any)
		out.NoGroupIngress = out.NoGroupIngress || settings["disableSecurityGroupIngress"] == true
	}
	for _, subnet := range slices.Concat(in.Subnets, in.Zones, in.Networking.Subnets) {
		if subnet.ID != "" {
			out.SharedSubnets = xslices.AppendNew(out.SharedSubnets, subnet.ID)
		}
	}
	return out, nil
}
