package awsapi

import (
	"context"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/acm"
	acmtypes "github.com/aws/aws-sdk-go-v2/service/acm/types"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// These steps read ACM only if a far end is a certificate. A cluster that uses none makes no request.

var certificateARN = regexp.MustCompile(`^arn:aws[a-z-]*:acm:[a-z0-9-]+:\d{12}:certificate/[0-9a-f-]+$`)

// renewalWindow is the longest before a certificate's end that ACM begins to renew it.
const renewalWindow = 60 * 24 * time.Hour

func needsCertificates(r *reader) bool {
	return r.ends.has(LaterEnds, aws.AnyCertificate) || len(r.ends.matching(certificateARN)) > 0
}

func listCertificates(c *call) error {
	return pages(c, acm.NewListCertificatesPaginator(c.acm, &acm.ListCertificatesInput{
		Includes: &acmtypes.Filters{KeyTypes: acmtypes.KeyAlgorithm("").Values()}, MaxItems: new(int32(1000)),
	}))
}

// describeCertificates asks for what the list leaves out: names beyond the first hundred, how a renewal goes, and the named
// certificates of the sorts that ACM lists only on request.
func describeCertificates(c *call) error {
	isWanted := map[string]bool{}
	for _, arn := range c.ends.matching(certificateARN) {
		isWanted[arn] = aws.ParseARN(arn).Region == c.region && isAbsent(c.earlier, aws.Certificates, arn)
	}
	for _, listed := range aws.Certificates.ReadIn(c.earlier...) {
		mayBeInUse := c.ends.has(listed.ID, LaterEnds, aws.AnyCertificate) && (listed.Status == aws.Issued || listed.Status == "")
		mayBeRenewed := listed.Eligibility == string(acmtypes.RenewalEligibilityEligible) &&
			time.Until(listed.Expires) < renewalWindow
		isWanted[listed.ID] = mayBeInUse && (listed.Status == "" || !listed.HasAllNames || mayBeRenewed)
	}
	arns := xslices.Filter(xslices.SortedKeys(isWanted), func(arn string) bool { return isWanted[arn] })
	return eachApart(c, arns, func(ctx context.Context, arn string) error {
		return c.keepReply(c.acm.DescribeCertificate(ctx, &acm.DescribeCertificateInput{CertificateArn: &arn}))
	})
}
