package identity

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var irsaTrustMismatch = &check.Check{
	Name:     "irsa-trust-mismatch",
	Title:    "A ServiceAccount's role, or its OIDC provider, does not accept the pods' tokens",
	Severity: check.Error,
	Needs:    snapshot.Inputs{credentials.Needs, aws.Roles, aws.OIDCProviders},
	Hops:     hop.IRSA,
	Lines: check.Explains("Not authorized to perform sts:AssumeRoleWithWebIdentity", `not authorized to perform:? sts:AssumeRoleWithWebIdentity`).
		Or("No OpenIDConnect provider found in your account").
		Or("Incorrect token audience").
		Or("WebIdentityErr: failed to retrieve credentials", `WebIdentityErr`, `(?:STS:|calling the) AssumeRoleWithWebIdentity`),
	Terraform: check.InTerraform(`make the conditions in assume_role_policy hold for the values above.`, "aws_iam_role").
		Or(`keep a provider whose url is the cluster's issuer, with sts.amazonaws.com in client_id_list.`, "aws_iam_openid_connect_provider").
		InModule(`set enable_irsa = true.`),
	Run: check.Each(accounts(kube.ServiceAccounts), judgeIRSA),
}

func judgeIRSA(s *snapshot.Snapshot, account *credentials.Account) (verdict check.Verdict) {
	use := credentials.IRSAUse(s, account)
	if use.Gap != nil || use.TakenOver {
		verdict = check.OK().Unless(use.Gap).About(subjectsOf(account, account.Pods)...)
	}
	for _, claim := range use.Claims {
		verdict.Add(judgeClaim(s, claim))
		if claim.Annotated && len(use.Unequipped) > 0 {
			verdict.Add(check.Fail(olderThanAnnotation(s, claim, use.Unequipped)))
		}
	}
	return verdict
}

func judgeClaim(s *snapshot.Snapshot, claim *credentials.Claim) (verdict check.Verdict) {
	exchange, subjects := credentials.Exchanged(s, claim), subjectsOf(claim.Account, claim.Pods)
	if claim.Annotated {
		subjects = append(subjects, claim.Account.Workloads...)
	}
	steps := []credentials.Step{exchange.Role, exchange.Provider, exchange.Trust}
	broken := xslices.Without(steps, func(step credentials.Step) bool { return step.Problem == "" })
	for _, step := range broken {
		fault := describeExchange(s, claim, exchange, step.Problem)
		fault.Subjects, fault.Examples = subjects, append(fact.EvidenceList{claim.Evidence()}, step.Facts...)
		if claim.Outdated {
			fault.Cause = "outdated " + claim.Account.Key + " " + string(step.Problem)
			fault.Why += " The ServiceAccount has changed since these pods were created."
			fault.Remedy = restart(s, "Replace the pods, so that they get what the ServiceAccount now names:", claim.Pods)
		}
		verdict.Add(check.Fail(fault))
	}
	if len(broken) == 0 {
		return check.OK().Unless(exchange.Role.Gap, exchange.Provider.Gap, exchange.Trust.Gap).About(subjects...)
	}
	return verdict
}

func describeExchange(
	s *snapshot.Snapshot,
	claim *credentials.Claim,
	e credentials.Exchange,
	problem credentials.Problem,
) check.Fault {
	const lead = "Pods get no AWS credentials: "
	name := aws.NameInARN(claim.Role)
	fault := check.Fault{
		Cause: string(problem) + " " + claim.Role,
		Remedy: check.Do(
			"If the ServiceAccount is meant to have the role, let the role trust it, here and in the code that owns the role:",
			addStatement(s, claim.Role, statement{
				Principal: map[string]string{"Federated": e.ProviderARN},
				Action:    []string{credentials.WebIdentityAction},
				Condition: map[string]map[string]string{
					"StringEquals": {e.Issuer + ":sub": claim.TokenSubject(), e.Issuer + ":aud": claim.Audience},
				},
			}),
		),
	}
	if e.Issuer == "" {
		fault.Remedy = check.Do(
			"If the ServiceAccount is meant to have the role, let the role trust the cluster's OIDC provider for " +
				claim.TokenSubject() + ".",
		)
	}
	switch problem {
	case credentials.NoRole:
		fault.Summary, fault.Why = lead+"role "+name+
			" does not exist.", "STS answers for a missing role as it does for one that refuses: not authorized."
		fault.Remedy = check.Do(
			"Create the role, or correct the annotation eks.amazonaws.com/role-arn and replace the pods. This lists the roles:",
			s.AWS("iam", "list-roles", "--query", "Roles[].Arn"),
		)
	case credentials.NoProvider:
		fault.Cause, fault.Summary = e.ProviderARN, lead+"IAM has no OIDC provider for the cluster's issuer."
		fault.Why = "STS accepts a token only from an issuer that is registered in the role's account. Every new cluster has a new issuer, and EKS does not register it."
		fault.Remedy = check.Do(
			"Register the issuer:",
			s.AWS("iam", "create-open-id-connect-provider", "--url", "https://"+e.Issuer, "--client-id-list",
				"sts.amazonaws.com"),
		)
	case credentials.WrongClientID:
		fault.Cause, fault.Summary = e.ProviderARN+" "+
			claim.Audience, lead+"the OIDC provider does not list their tokens' audience."
		fault.Why = "STS accepts a token only if its audience is one of the provider's client IDs."
		fault.Remedy = check.Do(
			"Add the audience:",
			s.AWS("iam", "add-client-id-to-open-id-connect-provider", "--open-id-connect-provider-arn", e.ProviderARN,
				"--client-id", claim.Audience),
		)
	case credentials.WrongPrincipal:
		fault.Summary, fault.Why = lead+"role "+name+
			" does not trust the cluster's OIDC provider.", "No statement names the provider as a Federated principal."
		if others := e.Refusal.Trusted; len(others) > 0 { // one former cluster is one cause, however many roles trust it
			fault.Cause, fault.Summary = "provider "+strings.Join(others,
				" "), lead+"their role trusts another OIDC provider than the cluster's."
			fault.Why = "A provider's ARN holds the account and the issuer, and a cluster that is created again has a new issuer."
		}
	case credentials.WrongAction:
		fault.Summary = lead + "role " + name + " trusts the cluster, but not with " + credentials.WebIdentityAction + "."
		fault.Why = "A token is exchanged by that action alone. sts:AssumeRole does not cover it."
	case credentials.Denied:
		fault.Summary, fault.Why = lead+"the trust policy of role "+name+
			" denies them.", "A Deny statement that matches outweighs every Allow."
		fault.Remedy = liftDenial(s, claim.Role)
	default:
		part, why := describeCondition(e.Refusal.Unmet[0], e.Issuer)
		fault.Cause += " " + part
		fault.Summary, fault.Why = lead+"role "+name+" asks for another "+part+" than their tokens have.", why
	}
	return fault
}

func describeCondition(c aws.Condition, issuer string) (part, why string) {
	part, why = "subject", "Every condition has to hold, and values compare letter for letter."
	switch {
	case strings.EqualFold(c.Key, issuer+":aud"):
		part = "audience"
	case !strings.EqualFold(c.Key, issuer+":sub"):
		return "issuer", "A condition's key has to begin with the cluster's issuer, without https://. One on any other issuer never holds."
	}
	if strings.Contains(c.Operator, "StringEquals") && strings.ContainsAny(strings.Join(c.Values, ""), "*?") {
		why = "Under StringEquals, * and ? stand only for themselves. They are wildcards under StringLike."
	}
	return part, why
}

func olderThanAnnotation(s *snapshot.Snapshot, claim *credentials.Claim, pods []*kube.Pod) check.Fault {
	return check.Fault{
		Cause:    "variables " + claim.Account.Key,
		Subjects: subjectsOf(claim.Account, pods),
		Summary:  "Pods do not use their ServiceAccount's role: they were created without its token.",
		Evidence: fact.EvidenceList{
			claim.Evidence(),
			fact.Shows(credentials.RoleVariable+" of pod "+pods[0].Key(), "not set", pods[0].From),
		},
		Why:    "The webhook adds the role and the token only as a pod is created. One that is older than the annotation falls back on its node's role, if it can reach that.",
		Remedy: restart(s, "Replace the pods:", pods),
	}
}
