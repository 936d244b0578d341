package journal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
)

// A Place is where changes are made. What was not reached is "".
type Place struct {
	Cluster string `json:"cluster,omitempty"`
	// ClusterID is the uid of the namespace kube-system, which stays the same behind any address.
	ClusterID string `json:"clusterId,omitempty"`
	Server    string `json:"server,omitempty"`
	Account   string `json:"account,omitempty"`
	Region    string `json:"region,omitempty"`
	Profile   string `json:"profile,omitempty"`
	Host      string `json:"host,omitempty"`
}

// Names reports whether the place tells where a side is.
func (p Place) Names(side edit.Side) bool {
	switch side {
	case edit.InAWS:
		return p.Account != "" && p.Region != ""
	case edit.InKubernetes:
		return p.Server != ""
	default:
		return p.Host != ""
	}
}

func (p Place) String() string {
	var parts []string
	if p.Cluster != "" || p.Server != "" {
		parts = append(parts, strings.TrimSuffix("cluster "+cmp.Or(p.Cluster, "without a name")+" at "+p.Server, " at "))
	}
	if p.Account != "" {
		parts = append(parts, "AWS account "+p.Account+" in "+p.Region)
	}
	if p.Host != "" {
		parts = append(parts, "machine "+p.Host)
	}
	return strings.Join(parts, ", ")
}

// Differs returns an error if now is seen to be another place.
func (p Place) Differs(now Place) error {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	hasIDs := p.ClusterID != "" && now.ClusterID != ""
	switch {
	case differ(p.Account, now.Account):
		return fmt.Errorf("the journal is for AWS account %s, and the credentials are for %s; pass --profile", p.Account,
			now.Account)
	case differ(p.Region, now.Region):
		return fmt.Errorf("the journal is for region %s, and not %s", p.Region, now.Region)
	case differ(p.Cluster, now.Cluster):
		return fmt.Errorf("the journal is for cluster %s, and not %s", p.Cluster, now.Cluster)
	case differ(p.ClusterID, now.ClusterID), !hasIDs && differ(p.Server, now.Server):
		return fmt.Errorf("the journal is for the cluster that was at %s, and the one at %s is another cluster; pass --context",
			p.Server, now.Server)
	case differ(p.Host, now.Host):
		return fmt.Errorf("the journal is for machine %s, and this is %s", p.Host, now.Host)
	}
	return nil
}

// Or returns the place, with what it lacks taken from another view of it.
func (p Place) Or(other Place) Place {
	return Place{
		cmp.Or(p.Cluster, other.Cluster),
		cmp.Or(p.ClusterID, other.ClusterID),
		cmp.Or(p.Server, other.Server),
		cmp.Or(p.Account, other.Account),
		cmp.Or(p.Region, other.Region),
		cmp.Or(p.Profile, other.Profile),
		cmp.Or(p.Host, other.Host),
	}
}
