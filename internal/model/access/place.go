package access

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A place is where in the network calls start, as far as VPC endpoints tell places apart.
type place struct {
	isNowhere bool
	vpc       string
	// gateways holds the ids of the gateway endpoints in its route table, with a space between them.
	gateways string
	// gap is set if the route table is not known.
	gap     *fact.Gap
	isVague bool
}

func vaguePlace(s *snapshot.Snapshot, gap *fact.Gap) place {
	return place{vpc: s.VPC.Or(""), gap: gap, isVague: true}
}

var placeOfSubnet = snapshot.DeriveBy(func(s *snapshot.Snapshot, id string) place {
	subnet, gap := aws.Subnets.Require(s, id).Unpack()
	if gap != nil {
		return vaguePlace(s, gap)
	}
	table, gap := routes.Table(s, subnet).Unpack()
	if table == nil {
		return vaguePlace(s, fact.FirstGap(gap, aws.RouteTables.GapForMore(s)))
	}
	var gateways []string
	for _, endpoint := range aws.VPCEndpoints.SeenIn(s, subnet.VPC) {
		if endpoint.Gateway && slices.Contains(endpoint.RouteTables, table.ID) {
			gateways = append(gateways, endpoint.ID)
		}
	}
	return place{vpc: subnet.VPC, gateways: strings.Join(gateways, " ")}
})

// placesOf returns those of a machine, or of a group's next ones. A pod's calls leave by its node's subnet.
func placesOf(s *snapshot.Snapshot, h *hosts.Host) []place {
	subnets, gap := fleets.SubnetsOf(s, h)
	return placesIn(s, subnets, gap)
}

func placesIn(s *snapshot.Snapshot, subnets []string, gap *fact.Gap) []place {
	places := xslices.Distinct(xslices.Map(subnets, func(id string) place { return placeOfSubnet(s, id) }))
	if gap != nil || len(places) == 0 {
		places = append(places, vaguePlace(s, fact.FirstGap(gap, aws.Instances.GapForMore(s))))
	}
	return places
}

// endpointNames holds the services whose endpoint is not named as their actions are.
var endpointNames = map[string]string{
	"ecr": "ecr.api", "cloudwatch": "monitoring", "kinesis": "kinesis-streams", "firehose": "kinesis-firehose", "ses": "email",
	"pricing": "pricing.api", "sagemaker": "sagemaker.api",
}

// Calls that have an endpoint apart from the rest of their service's.
var (
	registryCall = regexp.MustCompile(
		`(?i)^ecr:(BatchGetImage|GetDownloadUrlForLayer|BatchCheckLayerAvailability|PutImage|\w*Upload\w*)$`,
	)
	modelCall = regexp.MustCompile(`(?i)^bedrock:(InvokeModel|Converse)`)
)

func endpointName(action string) string {
	switch {
	case registryCall.MatchString(action):
		return "ecr.dkr"
	case modelCall.MatchString(action):
		return "bedrock-runtime"
	}
	return cmp.Or(endpointNames[serviceOf(action)], serviceOf(action))
}

// endpointOn returns the VPC endpoint that a call passes. doubt is set if it may also pass none.
func endpointOn(s *snapshot.Snapshot, at place, action, region string) (_ fact.Fact[*aws.VPCEndpoint], doubt *fact.Gap) {
	if region != s.Region && region != "" && s.Region != "" {
		return fact.Absent[*aws.VPCEndpoint](fact.Origin{}), nil
	}
	if at.vpc == "" {
		return fact.Unknown[*aws.VPCEndpoint](at.gap), nil
	}
	var private *aws.VPCEndpoint
	for _, endpoint := range aws.VPCEndpoints.SeenIn(s, at.vpc) {
		switch {
		case endpoint.Service != endpointName(action) || !endpoint.Working:
		case endpoint.Gateway && (at.isVague || slices.Contains(strings.Fields(at.gateways), endpoint.ID)):
			// Beside a gateway, S3's interface endpoint by default serves only what comes from outside the VPC.
			return fact.Known(endpoint, endpoint.From), at.gap
		case endpoint.PrivateDNS:
			private = endpoint
		}
	}
	list := aws.VPCEndpoints.In(s, at.vpc)
	switch {
	case private != nil:
		return fact.Known(private, private.From), nil
	case list.Gap() != nil:
		return fact.Unknown[*aws.VPCEndpoint](list.Gap()), nil
	}
	return fact.Absent[*aws.VPCEndpoint](list.From()), nil
}

// endpointPolicies returns no set for an endpoint that lets everything through.
func endpointPolicies(found fact.Fact[*aws.VPCEndpoint]) []iam.Set {
	endpoint, gap := found.Unpack()
	if gap != nil {
		return []iam.Set{{Kind: iam.Endpoint, Holder: "the VPC", Policies: []iam.Policy{unread("the VPC endpoints", gap)}}}
	}
	if endpoint == nil || endpoint.Policy.Fact(endpoint.From).Is((*aws.Policy)(nil)) {
		return nil
	}
	holder, ref := "VPC endpoint "+endpoint.ID, aws.VPCEndpoints.Ref(endpoint.ID)
	return []iam.Set{{Kind: iam.Endpoint, Holder: holder, Ref: ref, From: endpoint.From, Policies: []iam.Policy{
		{Name: "the policy of " + holder, Ref: ref, Document: endpoint.Policy.Fact(endpoint.From)},
	}}}
}
