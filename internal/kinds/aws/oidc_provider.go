package aws

import (
	"cmp"
	"slices"
	"strings"

	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// OIDCProviders is the kind of OIDCProvider.
var OIDCProviders = define(Type{
	ID: "oidc-providers", Name: "OIDC providers", Scope: snapshot.InAccount,
	Commands: slices.Concat(
		once("iam list-open-id-connect-providers"),
		forEach("iam get-open-id-connect-provider", "--open-id-connect-provider-arn").
			from("iam list-open-id-connect-providers", "OpenIDConnectProviderList[].Arn"),
	),
	Terraform: conversions{"aws_iam_openid_connect_provider": providerFromPlan},
}, all("OpenIDConnectProviderList", listedProviderFromAPI), object("ClientIDList", ProviderFromAPI).flat())

// An OIDCProvider is an identity provider in IAM. Its ID is its URL without https://.
type OIDCProvider struct {
	Resource
	// ARN is known from the list of providers, and Audiences from the provider's own reply.
	ARN       string   `json:"ARN"`
	Audiences []string `json:"Audiences"`
	Described bool     `json:"Described"`
}

// Merge joins a line of the list with the provider's own reply.
func (p *OIDCProvider) Merge(other snapshot.Record) snapshot.Record {
	earlier := other.(*OIDCProvider)
	described, listed := *p, earlier
	if !p.Described && earlier.Described {
		described, listed = *earlier, p
	}
	described.ARN = cmp.Or(described.ARN, listed.ARN)
	return &described
}

func listedProviderFromAPI(in *iamtypes.OpenIDConnectProviderListEntry, from fact.Origin) *OIDCProvider {
	_, host, _ := strings.Cut(text(in.Arn), ":oidc-provider/")
	return &OIDCProvider{Resource: Resource{ID: host, From: from}, ARN: text(in.Arn)}
}

// ProviderReply is the reply of GetOpenIDConnectProvider.
type ProviderReply struct {
	URL          *string
	ClientIDList []string
}

// ProviderFromAPI converts what the API gives.
func ProviderFromAPI(in *ProviderReply, from fact.Origin) *OIDCProvider {
	return &OIDCProvider{
		Resource:  Resource{ID: strings.TrimPrefix(text(in.URL), "https://"), From: from},
		Audiences: in.ClientIDList,
		Described: true,
	}
}

func providerFromPlan(v terraform.Values) pieces {
	host := strings.TrimPrefix(v.Known("url"), "https://")
	if host == "" {
		return pieces{v.Unresolved("url")}
	}
	return pieces{v.Whole(&OIDCProvider{
		Resource: planned(v, host), ARN: cmp.Or(v.Known("arn"), v.Account()+":oidc-provider/"+host),
		Audiences: v.Texts("client_id_list"), Described: !v.IsPending("client_id_list"),
	})}
}
