package loadbalancer

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/references"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// ReferenceUnusable is exported for the other packages that refer to it.
var ReferenceUnusable = &check.Check{
	Name:       "lb-reference-unusable",
	Title:      "A load balancer's certificate, subnet or security group does not exist, lies elsewhere, or is about to end",
	Severity:   check.Error,
	Needs:      references.Needs,
	FarEnds:    references.ToRead,
	Hops:       hop.References,
	AffectedBy: []edit.Kind{edit.Annotation},
	ByHand:     "it takes a choice of certificate, subnet or security group",
	Lines: check.Explains("Certificate ARN 'arn:aws:acm:us-east-1:111122223333:certificate/0123' is not valid", `Certificate ARN \S+ is not valid`).
		Or("CertificateNotFound: Certificate not found", `CertificateNotFound`, `UnsupportedCertificate`, `A certificate must be specified`).
		Or("no certificate found for host: shop.example.com", `certificates? found for host:`, `No hostnames found for TLS cert discovery`).
		Or("couldn't find all subnets", `couldn't find all subnets`, `subnet (?:ID|with Name tag) not found`, `expected to find \d+, but found \d+ subnets`).
		Or("couldn't find all security groups", `couldn't find all security ?groups`),
	Terraform: check.InTerraform("keep it, in the cluster's region, while a load balancer uses it. "+
		"Take a new one's ARN from its aws_acm_certificate_validation.", "aws_acm_certificate").
		Or("keep it and its Name tag while a load balancer names it.", "aws_subnet", "aws_security_group"),
	Run: check.Each(balancers.Requests, judgeReferences),
}

func judgeReferences(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
	if r.Owner == lbowner.Outside {
		return check.Skip()
	}
	review := references.Of(s, r)
	verdict := check.OK().Unless(review.Gap)
	for _, problem := range review.Problems {
		verdict.Add(check.Fail(referenceFault(s, r, problem)))
	}
	return verdict
}

func referenceFault(s *snapshot.Snapshot, r *lbowner.Request, p references.Problem) check.Fault {
	named := fact.Shows(p.Place.String(), p.Name, p.Place.Object.From)
	clause, why := describeFlaw(r, p)
	fault := check.Fault{
		Cause:   string(p.Sort) + " " + p.Name,
		Summary: consequence(s, r, p) + ": " + clause + ".", Why: why,
		Evidence: p.Evidence, Remedy: referenceRemedy(s, r, p),
	}
	// Other checks' findings on a subnet or a group fold under this one by that subject.
	var refs subject.Refs
	switch p.Sort {
	case references.Subnet:
		refs = aws.Subnets.Refs(p.Name)
	case references.Group:
		refs = aws.SecurityGroups.Refs(p.Name)
	case references.Host:
		named.Value = "not set"
		fault.Evidence = slices.Concat(fault.Evidence, ownerEvidence(r))
	}
	fault.Subjects = slices.Concat(r.Subjects, refs)
	fault.Examples = fact.EvidenceList{named.About(refs...).About(p.Place.Holder)}
	switch {
	case p.Flaw == references.Lapsing:
		fault.Cause, fault.Severity = "end of "+p.Certificate.ID, check.Warning
	case p.Name == "":
		fault.Cause += p.Place.Holder.String()
	}
	return fault
}

func consequence(s *snapshot.Snapshot, r *lbowner.Request, p references.Problem) string {
	switch group := lbowner.GroupOf(s, r); {
	case p.Flaw == references.Lapsing:
		return "Clients will soon refuse the load balancer"
	case p.Flaw == references.Expired:
		return "Clients refuse the load balancer"
	case p.IsIdle:
		return "The Gateway's listener cannot be made, and its first route will stop the whole Gateway"
	case group != nil && len(group.Members) > 1:
		return "No change to any Ingress of the ALB group " + group.Name + " takes effect"
	case r.Existing.IsAbsent():
		return "No working load balancer gets made"
	}
	return "The load balancer cannot be brought up to date"
}

// describeFlaw returns what is wrong, and why that matters.
func describeFlaw(r *lbowner.Request, p references.Problem) (clause, why string) {
	its := "its " + string(p.Sort) + " " + p.Name
	const stops = " The controller stops at this error, and keeps trying."
	switch {
	case p.Flaw == references.Lapsing:
		return "its certificate ends within 14 days, and ACM does not renew it",
			"ACM renews only a certificate that it issued itself, that is in use, and whose validation still succeeds."
	case p.Flaw == references.Expired:
		return "its certificate has expired", "A listener goes on presenting a certificate after its end."
	case p.Flaw == references.NotIssued:
		return "its certificate is " + p.Certificate.Status, "A listener takes only a certificate that is ISSUED." + stops
	case p.Flaw == references.NoARN:
		return "what it names as its certificate is not the ARN of one", "The value goes to AWS as it is written." + stops
	case p.Flaw == references.Ambiguous:
		return "several certificates cover " + p.Name, "Before 2.5, the controller's discovery takes a second match for an error."
	case p.Sort == references.Host && p.Name == "":
		return "a secure listener has no certificate, and no host to find one for",
			"Where no certificate is named, the controller looks for one by the listener's hosts." + stops
	case p.Sort == references.Host:
		return "no issued certificate covers " + p.Name,
			"Where no certificate is named, every host needs one in the region that lists it. A wildcard covers one label." + stops
	case p.Sort == references.Certificate && p.Flaw == references.Elsewhere:
		return "its certificate is in another region or account", "A listener takes only its own region's and account's." + stops
	case p.Sort == references.Certificate:
		return "its certificate does not exist", "AWS refuses a listener whose certificate it does not find." + stops
	case p.Flaw == references.Elsewhere:
		return its + " is in another VPC", "A load balancer's subnets and security groups are all in one VPC." + stops
	case p.Flaw == references.OwnName && r.Owner == lbowner.Cloud:
		return its + " is not named by its id", "The cloud controller looks no security group up by a name." + stops
	}
	return its + " is not found in its VPC", "What is not an id is looked up as a Name tag, and no other name counts." + stops
}
