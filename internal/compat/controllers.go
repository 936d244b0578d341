package compat

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Release is a controller's major, minor and patch number. Those that are left out are 0.
type Release = []int

// A Controller is what its makers publish of the Kubernetes versions that each release supports.
type Controller struct {
	Source Source
	// Ranges is in the order of the releases. Each holds until the next. The table is silent on releases before the first,
	// and on those after the minor release Newest, unless the last range has no upper end.
	Ranges []Range
	Newest Release
	// FollowsKubernetes is set in place of Ranges if each minor release is made for the Kubernetes version of its number.
	FollowsKubernetes bool
	// Flags gives the release that brought a flag. An earlier one exits on it.
	Flags map[string]Release
	// PodIdentityFrom holds the first release that can use Pod Identity. Of several, each is the first of its minor release.
	PodIdentityFrom []Release
	// Needs holds the definitions that it has to find.
	Needs []Need
	// Retired is "" unless the project has ended, and then says when.
	Retired string
}

// A Range is the Kubernetes versions that the releases from one on support. An end that is 0 is open.
type Range struct {
	From            Release
	Lowest, Highest int
	// Failure, unless it is "", is what happens above the range. Otherwise only the makers' word speaks against it.
	Failure string
}

const lacksIngressV1 = "It reads Ingresses in versions that Kubernetes 1.22 removed, and so handles none."

// The controllers that have a table.
var (
	Karpenter = &Controller{
		Source: Source{"Karpenter", "Karpenter's compatibility matrix", "1.15"},
		Ranges: []Range{
			{From: Release{0, 28}, Highest: 27},
			{From: Release{0, 31}, Highest: 28},
			{From: Release{0, 34}, Highest: 29},
			{From: Release{0, 37}, Highest: 30},
			{From: Release{1, 0, 5}, Highest: 31},
			{
				From:    Release{1, 1},
				Highest: 31,
				Failure: "This release panics at its next start on a version that it does not know.",
			},
			{From: Release{1, 1, 2}, Highest: 31},
			{From: Release{1, 2}, Highest: 32},
			{From: Release{1, 5}, Highest: 33},
			{From: Release{1, 6}, Highest: 34},
			{From: Release{1, 9}, Highest: 35},
			{From: Release{1, 13}, Highest: 36},
			{From: Release{1, 15}, Highest: 37},
		},
		Newest:          Release{1, 15},
		PodIdentityFrom: []Release{{0, 32, 2}},
		Needs:           karpenterNeeds,
	}
	Autoscaler = &Controller{
		Source:            Source{"Cluster autoscaler", "the cluster autoscaler's README", Name(Newest)},
		FollowsKubernetes: true,
		PodIdentityFrom:   []Release{{1, 26, 7}, {1, 27, 6}, {1, 28, 3}},
	}
	LoadBalancerController = &Controller{
		Source: Source{"AWS Load Balancer Controller", "the controller's installation guide and flags", "3.8"},
		Ranges: []Range{
			{From: Release{1}, Highest: 21, Failure: lacksIngressV1},
			{From: Release{2, 4}, Lowest: 19},
			{From: Release{2, 5}, Lowest: 22},
		},
		Newest:          Release{3, 8},
		PodIdentityFrom: []Release{{2, 7}},
		Needs:           loadBalancerNeeds,
		Flags: map[string]Release{
			"aws-api-endpoints":                          {2, 3},
			"backend-security-group":                     {2, 3},
			"disable-restricted-sg-rules":                {2, 3},
			"enable-backend-security-group":              {2, 3},
			"enable-endpoint-slices":                     {2, 3},
			"load-balancer-class":                        {2, 4},
			"default-target-type":                        {2, 5},
			"service-target-eni-security-group-tags":     {2, 7},
			"aws-vpc-tags":                               {2, 9},
			"aws-vpc-tag-key":                            {2, 9},
			"default-load-balancer-scheme":               {2, 11},
			"enable-manage-backend-security-group-rules": {2, 13},
			"max-targets-per-target-group":               {2, 14, 1},
		},
	}
	ExternalDNS = &Controller{
		Source: Source{"external-dns", "external-dns's README", "0.18"},
		Ranges: []Range{
			{From: Release{0}, Highest: 21, Failure: lacksIngressV1},
			{From: Release{0, 10}, Lowest: 19, Highest: 32},
			{From: Release{0, 18}, Lowest: 21},
		},
		Newest:          Release{0, 18},
		PodIdentityFrom: []Release{{0, 14, 1}},
		Needs:           externalDNSNeeds,
	}
	// VPCCNI has the highest Kubernetes version for which AWS still advises each release.
	VPCCNI = &Controller{
		Source: Source{"VPC CNI", "the VPC CNI's README", "1.17"},
		Ranges: []Range{
			{From: Release{1}, Highest: 27},
			{From: Release{1, 13, 4}, Highest: 28},
			{From: Release{1, 14, 1}, Highest: 29},
			{From: Release{1, 16}, Highest: 30},
			{From: Release{1, 16, 4}, Highest: 31},
			{From: Release{1, 17, 1}},
		},
		Newest:          Release{1, 17},
		PodIdentityFrom: []Release{{1, 15, 5}},
	}
	CertManager = &Controller{
		Source: Source{"cert-manager", "cert-manager's supported releases", "1.21"},
		Ranges: []Range{
			{From: Release{1, 12}, Lowest: 22, Highest: 32},
			{From: Release{1, 13}, Lowest: 21, Highest: 27},
			{From: Release{1, 14}, Lowest: 24, Highest: 31},
			{From: Release{1, 15}, Lowest: 25, Highest: 32},
			{From: Release{1, 17}, Lowest: 29, Highest: 33},
			{From: Release{1, 19}, Lowest: 31, Highest: 35},
			{From: Release{1, 20}, Lowest: 32, Highest: 35},
			{From: Release{1, 21}, Lowest: 33, Highest: 36},
		},
		Newest:          Release{1, 21},
		PodIdentityFrom: []Release{{1, 14}},
		Needs:           certManagerNeeds,
	}
	IngressNginx = &Controller{
		Source: Source{"ingress-nginx", "ingress-nginx's README", "1.15"},
		Ranges: []Range{
			{From: Release{1, 3}, Lowest: 20, Highest: 24},
			{From: Release{1, 4}, Lowest: 22, Highest: 25},
			{From: Release{1, 5}, Lowest: 23, Highest: 25},
			{From: Release{1, 6}, Lowest: 23, Highest: 26},
			{From: Release{1, 7}, Lowest: 24, Highest: 27},
			{From: Release{1, 9}, Lowest: 25, Highest: 28},
			{From: Release{1, 9, 6}, Lowest: 25, Highest: 29},
			{From: Release{1, 10}, Lowest: 26, Highest: 29},
			{From: Release{1, 10, 1}, Lowest: 26, Highest: 30},
			{From: Release{1, 12}, Lowest: 28, Highest: 32},
			{From: Release{1, 13}, Lowest: 29, Highest: 33},
			{From: Release{1, 14}, Lowest: 30, Highest: 34},
			{From: Release{1, 15}, Lowest: 31, Highest: 35},
		},
		Newest:  Release{1, 15},
		Retired: "March 2026",
	}
	// The CSI drivers publish no upper limit.
	EBSDriver = &Controller{PodIdentityFrom: []Release{{1, 26}}}
	EFSDriver = &Controller{PodIdentityFrom: []Release{{2, 0, 3}}}

	// Controllers holds those whose makers publish a range.
	Controllers = []*Controller{Karpenter, Autoscaler, LoadBalancerController, ExternalDNS, VPCCNI, CertManager, IngressNginx}
)

// PodIdentitySource is that of each PodIdentityFrom. EKS asks for aws-sdk-go 1.47.11 or later.
var PodIdentitySource = Source{"First releases that can use Pod Identity", "the AWS SDK in each release's go.mod", "all"}

// Holds reports whether a version of Kubernetes is in the range.
func (r Range) Holds(minor int) bool {
	return minor >= r.Lowest && (r.Highest == 0 || minor <= r.Highest)
}

// Spell returns a release as its makers write it.
func Spell(release Release) string {
	return strings.Join(xslices.Map(append(slices.Clip(release), 0, 0)[:3], strconv.Itoa), ".")
}
