package loadbalancer

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/references"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func referenceRemedy(s *snapshot.Snapshot, r *lbowner.Request, p references.Problem) check.Remedy {
	in := "In " + p.Place.String() + ", "
	switch c := p.Certificate; {
	case p.Meant != "" && !terraform.IsAddress(p.Meant):
		return nameByID(s, r, p)
	case p.Sort == references.Subnet:
		return check.Do(in+"name one of the VPC's subnets by its id or its Name tag:",
			listInVPC(s, r, "describe-subnets", "Subnets[].[SubnetId,AvailabilityZone,"+nameTag+"]"))
	case p.Sort == references.Group:
		return check.Do(in+"name one of the VPC's security groups by its id:",
			listInVPC(s, r, "describe-security-groups", "SecurityGroups[].[GroupId,GroupName,"+nameTag+"]"))
	case c != nil && c.Type == aws.Imported && (p.Flaw == references.Expired || p.Flaw == references.Lapsing):
		return check.Do(
			"Import its successor under the same ARN, which listeners take up by themselves. With these files at hand:",
			s.AWS("acm", "import-certificate", "--certificate-arn", c.ID, "--certificate", "fileb://certificate.pem",
				"--private-key", "fileb://key.pem", "--certificate-chain", "fileb://chain.pem"),
		)
	case c != nil && (c.Status == aws.AwaitsValidation || (c.Status == aws.Issued && c.Renewal == aws.AwaitsValidation)):
		return check.Do("Validate the certificate. This shows the DNS records to add, or where the mail went:",
			s.AWS("acm", "describe-certificate", "--certificate-arn", c.ID, "--query", "Certificate.DomainValidationOptions"))
	case p.Sort == references.Host && p.Flaw == references.Missing && p.Name != "":
		return check.Do("Name a certificate in "+p.Place.String()+", or request one for the host and validate it:",
			s.AWS("acm", "request-certificate", "--domain-name", p.Name, "--validation-method", "DNS"))
	}
	list := append(strings.Fields(aws.ListEveryCertificate), "--certificate-statuses", aws.Issued,
		"--query", "CertificateSummaryList[].[CertificateArn,DomainName,NotAfter]", "--output", "text")
	return check.Do(
		in+"name an issued certificate of the cluster's region. If none of these suits, request or import one:",
		s.AWS(list...),
	)
}

const nameTag = "Tags[?Key=='Name']|[0].Value"

func listInVPC(s *snapshot.Snapshot, r *lbowner.Request, command, query string) shell.Command {
	return s.AWS("ec2", command, "--filters", "Name=vpc-id,Values="+r.VPC(s).Or(""), "--query", query, "--output", "text")
}

// nameByID puts a security group's id in the place of its name.
func nameByID(s *snapshot.Snapshot, r *lbowner.Request, p references.Problem) check.Remedy {
	if !p.Place.IsAnnotation {
		return check.Do("In " + p.Place.String() + ", put " + p.Meant + " in the place of " + p.Name + ".")
	}
	names := lbannotation.SplitList(p.Place.Object.Annotations[p.Place.Field])
	// Its other names get their ids too, so that the commands of several findings do not undo each other.
	for _, other := range references.Of(s, r).Problems {
		if i := slices.Index(names, other.Name); i >= 0 && other.Meant != "" && other.Place == p.Place {
			names[i] = other.Meant
		}
	}
	kind, _ := kindOf(r)
	return annotate(s, "Name the group by its id:", kind, []*kube.Meta{p.Place.Object}, p.Place.Field, strings.Join(names, ",")).
		ManualIf(true, "it changes who can reach the load balancer")
}
