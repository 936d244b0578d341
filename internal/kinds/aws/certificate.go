package aws

import (
	"cmp"
	"slices"
	"strings"
	"time"

	acmtypes "github.com/aws/aws-sdk-go-v2/service/acm/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ListEveryCertificate names the types of key, since without them ACM lists only RSA 2048.
const ListEveryCertificate = "acm list-certificates " +
	"--includes=keyTypes=RSA_1024,RSA_2048,RSA_3072,RSA_4096,EC_prime256v1,EC_secp384r1,EC_secp521r1"

// Certificates is the kind of Certificate.
var Certificates = define(
	Type{
		ID: "acm-certificates", Name: "ACM certificates", Subject: "acmcertificate",
		Commands: slices.Concat(
			once(ListEveryCertificate),
			forEach(
				"acm describe-certificate",
				"--certificate-arn",
			).from(ListEveryCertificate, "CertificateSummaryList[].CertificateArn"),
		),
		Terraform: conversions{"aws_acm_certificate": certificateFromPlan, "aws_acm_certificate_validation": validationFromPlan},
		Pieces:    snapshot.PieceNames{"certificate-validation": Validation{}},
	},
	all("CertificateSummaryList", listedCertificate).
		decisive("Status", "SubjectAlternativeNameSummaries", "HasAdditionalSubjectAlternativeNames"),
	object(
		"Certificate",
		certificateFromAPI,
	).decisive("Status", "SubjectAlternativeNames", "RenewalSummary", "RenewalStatus").
		common(),
)

const (
	// AnyCertificate stands among a check's far ends for the certificates that discovery may find.
	AnyCertificate = "acm:*"
	// Issued is the only status in which a load balancer takes a certificate.
	Issued = string(acmtypes.CertificateStatusIssued)
	// AwaitsValidation is the status of a certificate, or of its renewal, until its domains are proved.
	AwaitsValidation = string(acmtypes.CertificateStatusPendingValidation)
	// Imported is the type of one that ACM did not issue.
	Imported = string(acmtypes.CertificateTypeImported)
)

// A Certificate is one of ACM. Its ID is its ARN. Whatever is "" or zero was not told, as an old CLI's list tells only ARNs.
type Certificate struct {
	Resource
	Region string `json:"Region"`
	// Names holds its alternative names, which include the main one. It may have others unless HasAllNames is set.
	Names       []string `json:"Names"`
	HasAllNames bool     `json:"HasAllNames"`
	// Status, Type, KeyType, Eligibility and Renewal are as ACM spells them.
	Status      string    `json:"Status"`
	Type        string    `json:"Type"`
	KeyType     string    `json:"KeyType"`
	Expires     time.Time `json:"Expires"`
	Eligibility string    `json:"Eligibility"`
	// Renewal is "" until ACM begins to renew it. A list does not tell, so it counts only if IsDescribed.
	Renewal     string `json:"Renewal"`
	IsDescribed bool   `json:"IsDescribed"`
	IsListed    bool   `json:"IsListed"`
}

// IsPlanned reports whether a plan has yet to make it.
func (c *Certificate) IsPlanned() bool { return ParseARN(c.ID).Service == "" }

// HasOtherKey reports whether its key is known to be of a type that ACM lists only on request.
func (c *Certificate) HasOtherKey() bool {
	return c.KeyType != "" && c.KeyType != string(acmtypes.KeyAlgorithmRsa2048)
}

// Merge keeps a certificate's own reply over its line in the list.
func (c *Certificate) Merge(earlier snapshot.Record) snapshot.Record {
	other, merged := earlier.(*Certificate), *c
	if other.IsDescribed && !c.IsDescribed {
		merged = *other
	}
	merged.IsListed = c.IsListed || other.IsListed
	return &merged
}

// keyTypeOf gives one spelling, since replies have RSA-2048 where requests have RSA_2048.
func keyTypeOf(algorithm acmtypes.KeyAlgorithm) string {
	return strings.ReplaceAll(string(algorithm), "-", "_")
}

func listedCertificate(in *acmtypes.CertificateSummary, from fact.Origin) *Certificate {
	return &Certificate{
		Resource: named(in.CertificateArn, in.CreatedAt, from), Region: ParseARN(text(in.CertificateArn)).Region,
		Names:       in.SubjectAlternativeNameSummaries,
		HasAllNames: in.SubjectAlternativeNameSummaries != nil && !value(in.HasAdditionalSubjectAlternativeNames),
		Status:      string(in.Status), Type: string(in.Type), KeyType: keyTypeOf(in.KeyAlgorithm),
		Expires: value(in.NotAfter), Eligibility: string(in.RenewalEligibility), IsListed: true,
	}
}

func certificateFromAPI(in *acmtypes.CertificateDetail, from fact.Origin) *Certificate {
	if in.CertificateArn == nil || in.Status == "" { // other services' replies have the key too
		return nil
	}
	return &Certificate{
		Resource: named(in.CertificateArn, in.CreatedAt, from), Region: ParseARN(text(in.CertificateArn)).Region,
		Names: in.SubjectAlternativeNames, HasAllNames: in.SubjectAlternativeNames != nil,
		Status: string(in.Status), Type: string(in.Type), KeyType: keyTypeOf(in.KeyAlgorithm),
		Expires: value(in.NotAfter), Eligibility: string(in.RenewalEligibility),
		Renewal: string(value(in.RenewalSummary).RenewalStatus), IsDescribed: true,
	}
}

func certificateFromPlan(v terraform.Values) pieces {
	const body = "certificate_body"
	id := v.Named("arn")
	c := &Certificate{Resource: planned(v, id), Region: cmp.Or(ParseARN(id).Region, v.Known("region"))}
	// What an import holds shows only once ACM has parsed it.
	if v.IsAfter && v.Text(body) != "" && (v.IsNew() || v.IsUnread(body) || v.Text(body) != v.Before().Text(body)) {
		c.Status, c.Type = Issued, Imported
		return pieces{v.Whole(c)}
	}
	names := xslices.Distinct(append([]string{v.Text("domain_name")}, v.Texts("subject_alternative_names")...))
	c.Names = xslices.Remove(xslices.Without(names, terraform.IsUnread), "")
	c.HasAllNames = len(c.Names) == len(names)
	c.KeyType = keyTypeOf(acmtypes.KeyAlgorithm(v.Known("key_algorithm")))
	if !v.IsNew() {
		c.Status, c.Type, c.Eligibility = v.Known("status"), v.Known("type"), v.Known("renewal_eligibility")
		c.Expires, _ = time.Parse(time.RFC3339, v.Known("not_after")) // without it, its end is not known
		c.Renewal, c.IsDescribed = v.Block("renewal_summary").Known("renewal_status"), true
	} else if v.Text("certificate_authority_arn") != "" { // a private authority asks for no validation
		c.Status = Issued
	}
	return pieces{v.Whole(c)}
}

// A Validation is the resource with which Terraform waits until a certificate is issued.
type Validation struct {
	snapshot.Part
	Certificate string `json:"Certificate"`
}

func validationFromPlan(v terraform.Values) pieces {
	if !v.IsNew() {
		return nil
	}
	if id := v.ID("certificate_arn", terraform.Certificate); id != terraform.AfterApply {
		return pieces{Validation{Certificate: id}}
	}
	return xslices.Map(v.Made(terraform.Certificate), func(id string) snapshot.Piece { return Validation{Certificate: id} })
}

// Put implements snapshot.Piece.
func (p Validation) Put(d *snapshot.Draft) {
	c, ok := Certificates.Edit(d, p.Certificate)
	if ok && (c.Status == "" || c.Status == AwaitsValidation) {
		c.Status = Issued
	}
}
