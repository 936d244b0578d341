package aws

import (
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// An EndpointPolicy sets the policy of a VPC endpoint. Without it, the endpoint lets every call through again.
type EndpointPolicy struct {
	snapshot.Part
	Endpoint string  `json:"Endpoint"`
	Policy   *Policy `json:"Policy"`
}

func endpointPolicyFromPlan(v terraform.Values) (all pieces) {
	id, policy := v.ID("vpc_endpoint_id", terraform.VPCEndpoint), documentIn(v)
	if id == terraform.AfterApply {
		policy = UnreadablePolicy("it needs the " + v.Gap("vpc_endpoint_id").Needs)
	}
	for _, endpoint := range v.AnyOf(id, terraform.VPCEndpoint) {
		all = append(all, EndpointPolicy{Endpoint: endpoint, Policy: policy})
	}
	if all == nil {
		return doubts(v, "vpc_endpoint_id", nil)
	}
	return all
}

// Target returns the endpoint's id.
func (p EndpointPolicy) Target() string { return p.Endpoint }

// Put implements snapshot.Piece.
func (p EndpointPolicy) Put(d *snapshot.Draft) {
	if endpoint, ok := VPCEndpoints.Edit(d, p.Endpoint); ok {
		endpoint.Policy = snapshot.Keep(p.Policy)
	}
}

// Take implements snapshot.Piece.
func (p EndpointPolicy) Take(d *snapshot.Draft) { EndpointPolicy{Endpoint: p.Endpoint}.Put(d) }
