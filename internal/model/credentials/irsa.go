package credentials

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The problems of an OIDC provider.
const (
	NoProvider    Problem = "no provider"
	WrongClientID Problem = "client id"
)

// WebIdentityAction is what a pod calls under IRSA.
const WebIdentityAction = "sts:AssumeRoleWithWebIdentity"

const defaultAudience = "sts.amazonaws.com"

// A Claim is a role that a ServiceAccount's pods ask for with a token.
type Claim struct {
	Account        *Account
	Role, Audience string
	From           fact.Origin
	Pods           []*kube.Pod
	// Annotated is set if the ServiceAccount asks for it, so that new pods will. Outdated is set if that asks for another.
	Annotated, Outdated bool
}

// NewClaim returns that of pods which ask for a role. The audience may be "".
func NewClaim(a *Account, role, audience string, from fact.Origin) *Claim {
	return new(Use).claim(a, role, audience, from)
}

// TokenSubject returns the sub claim of the pods' tokens.
func (c *Claim) TokenSubject() string {
	return "system:serviceaccount:" + c.Account.Namespace + ":" + c.Account.Name
}

// Evidence shows who asks for the role.
func (c *Claim) Evidence() fact.Evidence {
	if c.Annotated {
		return fact.Shows("role of ServiceAccount "+c.Account.Key, c.Role, c.From).About(aws.RoleRef(c.Role))
	}
	return fact.Shows(RoleVariable+" of pod "+c.Pods[0].Key(), c.Role, c.From).About(aws.RoleRef(c.Role))
}

// Use is how a ServiceAccount uses IRSA.
type Use struct {
	Claims []*Claim
	// Unequipped holds the pods that lack the variables although the ServiceAccount names a role.
	Unequipped []*kube.Pod
	// TakenOver is set if the annotation has no effect, since Pod Identity comes first.
	TakenOver bool
	// Gap is set if there may be more to it.
	Gap *fact.Gap
}

// IRSAUse returns what the pods ask for now, and what the next ones will.
var IRSAUse = snapshot.DeriveBy(func(s *snapshot.Snapshot, a *Account) (use Use) {
	record := kube.ServiceAccounts.Get(s, a.Key)
	account := record.Or(&kube.ServiceAccount{})
	for _, pod := range a.PodsWith(WebIdentity) {
		claim := use.claim(a, Variable(pod.Containers, RoleVariable), cmp.Or(pod.Audience, account.Audience), pod.From)
		claim.Pods, use.Gap = append(claim.Pods, pod), record.Gap()
	}
	if account.Role == "" {
		return use
	}
	association, listGap := AssociationOf(s, a.Key), kube.Pods.In(s, a.Namespace).Gap()
	switch {
	case association.IsKnown(), len(a.PodsWith(Agent)) > 0:
		use.TakenOver, use.Gap = true, listGap
	case !a.InUse():
		use.Gap = listGap
	case len(a.Pods) > 0 && len(a.PodsWith(Keys, OptedOut)) == len(a.Pods):
	case association.Gap() != nil && len(use.Claims) == 0:
		use.Gap = association.Gap()
	default:
		use.addAnnotation(s, a, account)
		use.Gap = fact.FirstGap(use.Gap, listGap)
	}
	return use
})

func (u *Use) claim(a *Account, role, audience string, from fact.Origin) *Claim {
	audience = cmp.Or(audience, defaultAudience)
	i := slices.IndexFunc(u.Claims, func(c *Claim) bool { return c.Role == role && c.Audience == audience })
	if i < 0 {
		i, u.Claims = len(u.Claims), append(u.Claims, &Claim{Account: a, Role: role, Audience: audience, From: from})
	}
	return u.Claims[i]
}

func (u *Use) addAnnotation(s *snapshot.Snapshot, a *Account, account *kube.ServiceAccount) {
	next := u.claim(a, account.Role, account.Audience, account.From)
	next.Annotated = true
	next.From = account.From
	next.Pods = append(next.Pods, a.PodsWith(ToCome)...)
	for _, claim := range u.Claims {
		claim.Outdated = claim != next
	}
	// Elsewhere the webhook may be missing, or read other annotations.
	if bare := a.PodsWith(Nothing); len(bare) > 0 && !account.Proposed {
		eks := controllers.IsEKS(s)
		u.Gap = fact.FirstGap(eks.Gap(), AssociationOf(s, a.Key).Gap())
		if u.Gap == nil && eks.Is(true) {
			u.Unequipped = bare
		}
	}
}

// An Exchange is what STS does with a claim's token.
type Exchange struct {
	Role, Provider, Trust Step
	// Issuer is the cluster's, and ProviderARN what it is called in the role's account. Both are "" if it is not known.
	Issuer, ProviderARN string
	Refusal             Refusal
}

// Exchanged follows a claim through STS.
func Exchanged(s *snapshot.Snapshot, claim *Claim) Exchange {
	var e Exchange
	role, step := findRole(s, claim.Role)
	e.Role = step
	issuer := issuerOf(s)
	name, gap := issuer.Unpack()
	if gap != nil || !roleARN.MatchString(claim.Role) {
		e.Provider.Gap = fact.FirstGap(gap, e.Role.Gap)
		e.Trust.Gap = e.Provider.Gap
		if role != nil {
			e.refuseAnyIssuer(role, claim)
		}
		return e
	}
	e.Issuer = name
	e.ProviderARN = claim.provider(e.Issuer)
	e.Provider = judgeProvider(s, claim, name, issuer.From())
	if role == nil {
		e.Trust.Gap = e.Role.Gap
		return e
	}
	request, sentFrom := claim.through(e.Issuer), claim.From
	if refusal, _ := request.refusal(role); refusal.Problem == WrongPrincipal {
		sentFrom = issuer.From()
	}
	e.Trust, e.Refusal = judgeTrust(role, request, sentFrom)
	return e
}

func (c *Claim) provider(issuer string) string {
	return "arn:" + partitionOf(c.Role) + ":iam::" + accountIn(c.Role) + ":oidc-provider/" + issuer
}

// through returns the request that the pods make if their tokens have the issuer.
func (c *Claim) through(issuer string) trustRequest {
	prefix := strings.ToLower(issuer)
	return trustRequest{
		principal: iam.Principal{Type: iam.Federated, Name: c.provider(issuer)}, action: WebIdentityAction,
		keys: map[string]string{prefix + ":sub": c.TokenSubject(), prefix + ":aud": c.Audience},
	}
}

// refuseAnyIssuer gives the exchange a problem if the role refuses the pods whichever issuer the cluster has: each that the
// role trusts, and any other.
func (e *Exchange) refuseAnyIssuer(role *aws.Role, claim *Claim) {
	step, other := judgeTrust(role, claim.through("any.other"), claim.From)
	if step.Problem == "" {
		return
	}
	refusal := *e
	refusal.Trust, refusal.Refusal = Step{Problem: step.Problem, Facts: step.Facts[:1]}, other
	for _, provider := range other.Trusted {
		issuer, isOwn := strings.CutPrefix(provider, claim.provider(""))
		if !isOwn {
			continue
		}
		refusal.Issuer, refusal.ProviderARN = issuer, provider
		if refusal.Trust, refusal.Refusal = judgeTrust(role, claim.through(issuer), claim.From); refusal.Trust.Problem == "" {
			return
		}
	}
	*e = refusal
}

func issuerOf(s *snapshot.Snapshot) fact.Fact[string] {
	eks, described := aws.EKS(s)
	switch isEKS := controllers.IsEKS(s); {
	case described && eks.Issuer != "" && !iam.IsPlaceholder(eks.Issuer):
		return fact.Known(eks.Issuer, eks.From)
	case described:
		return fact.Unknown[string](aws.EKSClusters.Need("the cluster's OIDC issuer"))
	case isEKS.Is(false):
		return fact.Unknown[string](
			fact.Need("the cluster's OIDC issuer, which kubeseam reads only from EKS",
				"compare the trust policy with kubectl get --raw /.well-known/openid-configuration"),
		)
	}
	return fact.Unknown[string](aws.EKSClusters.GapForMore(s))
}

var holdsForeignProviders = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	return aws.OIDCProviders.Any(s, func(p *aws.OIDCProvider) bool { return p.ARN != "" && accountIn(p.ARN) != ownAccount(s) })
})

func judgeProvider(s *snapshot.Snapshot, claim *Claim, issuer string, from fact.Origin) (step Step) {
	found, account := aws.OIDCProviders.Get(s, issuer), accountIn(claim.Role)
	provider, holder := found.Or(nil), ownAccount(s)
	if provider != nil && provider.ARN != "" {
		holder = accountIn(provider.ARN)
	}
	step.show("the cluster's OIDC issuer", issuer, from, aws.OIDCProviders.Ref(issuer))
	switch {
	case holder != account:
		step.Gap = fact.Need("the OIDC providers in account "+account,
			"save the output of aws iam list-open-id-connect-providers, with that account's credentials")
	case found.IsAbsent() && !holdsForeignProviders(s):
		step.Problem = NoProvider
		step.Facts.Add(fact.ShowsAbsence("its provider in account "+account, "none", found.From()))
	case provider == nil || !provider.Described || slices.ContainsFunc(provider.Audiences, iam.IsPlaceholder):
		step.Gap = aws.OIDCProviders.GapForMore(s)
	default:
		step.show("its provider's client IDs", cmp.Or(prose.List(provider.Audiences), "none"), provider.From)
		if !slices.Contains(provider.Audiences, claim.Audience) {
			step.Problem = WrongClientID
			step.show("the tokens' audience", claim.Audience, claim.From)
		}
	}
	return step
}

// AnnotatedClaim returns what a ServiceAccount's next pod would ask for, or nil if it names no role.
func AnnotatedClaim(s *snapshot.Snapshot, a *Account) *Claim {
	record, ok := kube.ServiceAccounts.Find(s, a.Key)
	if !ok || record.Role == "" {
		return nil
	}
	return NewClaim(a, record.Role, record.Audience, record.From)
}
