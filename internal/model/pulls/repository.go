package pulls

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Repository is one of ECR's private ones.
type Repository struct {
	// Account is iam.Some for the image of an add-on that is only planned.
	Partition, Region, Account, Name string
	// IsAside is set for a FIPS or dual-stack host, which the private DNS of the endpoint ecr.dkr is not known to serve.
	IsAside bool
}

// ARN returns the repository's.
func (r Repository) ARN() string {
	return aws.ARN{
		Partition: r.Partition,
		Service:   "ecr",
		Region:    r.Region,
		AccountID: r.Account,
		Resource:  "repository/" + r.Name,
	}.
		String()
}

// IsOfEKS reports whether it holds EKS's own images, which every account may pull.
func (r Repository) IsOfEKS() bool { return r.Account == iam.Some || access.IsEKSRegistry(r.Account) }

// partitions holds that of each domain under which ECR has registries.
var partitions = map[string]string{
	"amazonaws.com": "aws", "on.aws": "aws", "amazonaws.com.cn": "aws-cn", "on.amazonwebservices.com.cn": "aws-cn",
	"amazonaws.eu": "aws-eusc", "c2s.ic.gov": "aws-iso", "sc2s.sgov.gov": "aws-iso-b", "cloud.adc-e.uk": "aws-iso-e",
	"csp.hci.ic.gov": "aws-iso-f",
}

var registryHost = regexp.MustCompile(`^(\d{12})\.(dkr[.-]ecr(?:-fips)?)\.([a-z0-9-]+)\.([a-z0-9.-]+)(?::443)?$`)

// Parse returns the repository that an image is in, if that is one of ECR's.
func Parse(image string) (Repository, bool) {
	host, name, _ := strings.Cut(untagged(image), "/")
	match := registryHost.FindStringSubmatch(strings.ToLower(host))
	if match == nil || name == "" || partitions[match[4]] == "" {
		return Repository{}, false
	}
	r := Repository{
		Partition: partitions[match[4]],
		Region:    match[3],
		Account:   match[1],
		Name:      name,
		IsAside:   match[2] != "dkr.ecr",
	}
	if strings.HasPrefix(r.Region, "us-gov-") {
		r.Partition = "aws-us-gov"
	}
	return r, true
}

// untagged returns an image without its digest and its tag.
func untagged(image string) string {
	name, _, _ := strings.Cut(image, "@")
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		return name[:colon]
	}
	return name
}

// addOnRepositories holds those of the images that a plan's add-ons give without a registry.
var addOnRepositories = map[string]string{"amazon-k8s-cni": "amazon-k8s-cni", "kube-proxy": "eks/kube-proxy"}

// repositoryOf is absent for an image that is not in ECR.
func repositoryOf(s *snapshot.Snapshot, image string) fact.Fact[Repository] {
	name := untagged(image)
	host, _, _ := strings.Cut(name, "/")
	r, isInECR := Parse(image)
	isOpen := func(text string) bool { return s.IsUnfilled(text) || strings.Contains(text, terraform.AfterApply) }
	_, isEKS := aws.EKS(s)
	switch {
	case isOpen(host), isInECR && isOpen(name):
		return fact.Unknown[Repository](
			fact.Need("the repository that "+name+" stands for", "the manifests with the image spelt out"),
		)
	case isInECR:
		return fact.Of(r)
	case isEKS && addOnRepositories[name] != "":
		return fact.Of(Repository{
			Partition: access.Home(
				s,
			).Partition,
			Region:  cmp.Or(s.Region, iam.Some),
			Account: iam.Some,
			Name:    addOnRepositories[name],
		})
	}
	return fact.Absent[Repository](fact.Origin{})
}
