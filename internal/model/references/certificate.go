package references

import (
	"cmp"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/certificates"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func (j judge) certificate() answer {
	arn, from := aws.ParseARN(j.Name), j.Place.Object.From
	switch account := j.account(); {
	case strings.Contains(j.Name, ","):
		return fact.Of(j.has(NoARN, fact.Shows("what the cloud controller takes", "one ARN", from)))
	case arn.Service == "iam" && strings.HasPrefix(arn.Resource, "server-certificate/"):
		return unknown(fact.Need("the IAM server certificate "+aws.NameInARN(j.Name)+", which is not read",
			"see that aws iam list-server-certificates shows it, and when it ends"))
	case arn.Service != "acm" || !strings.HasPrefix(arn.Resource, "certificate/"):
		return fact.Of(j.has(NoARN, fact.Shows("what a listener takes", "arn:aws:acm:REGION:ACCOUNT:certificate/ID", from)))
	case j.s.Region == "":
		return unknown(aws.Subnets.Need("the cluster's region"))
	case arn.Region != j.s.Region:
		return fact.Of(j.has(Elsewhere, fact.Shows("region of the certificate", cmp.Or(arn.Region, "none"), from),
			fact.Shows("region of the cluster", j.s.Region, cmp.Or(j.s.VPC.From(), j.s.Name.From(), from))))
	case account.IsKnown() && !account.Is(arn.AccountID):
		return fact.Of(j.has(Elsewhere, fact.Shows("account of the certificate", cmp.Or(arn.AccountID, "none"), from),
			fact.Shows("account of the cluster", account.Or(""), account.From())))
	}
	c, isRead := aws.Certificates.Find(j.s, j.Name)
	switch {
	case isRead:
		return j.state(c)
	case j.isDeleted(aws.Certificates):
		was, _ := aws.Certificates.Find(j.s.Before, j.Name)
		return fact.Of(
			j.has(Missing, fact.Shows("the certificate", "deleted by the change", was.From).About(aws.Certificates.Ref(j.Name))),
		)
	}
	found := aws.Certificates.Get(j.s, j.Name)
	missing := j.has(Missing, fact.ShowsAbsence("the certificate", "not among those of "+j.s.Region, found.From()))
	return unless(fact.Of(missing), found.Gap(), certificates.Unlisted(j.s), j.mayBeServed())
}

// account returns the load balancer's, as its own ARN or the cluster's shows it.
func (j judge) account() fact.Fact[string] {
	var arn string
	var from fact.Origin
	if existing, ok := j.request.Existing.Get(); ok && existing.Type != aws.Classic {
		arn, from = existing.ID, existing.From
	} else if eks, ok := aws.EKS(j.s); ok {
		arn, from = eks.ARN, eks.From
	}
	if id := aws.ParseARN(arn).AccountID; id != "" && strings.Trim(id, "0123456789") == "" {
		return fact.Known(id, from)
	}
	return fact.Unknown[string](aws.EKSClusters.GapForMore(j.s))
}

// state judges a certificate that exists.
func (j judge) state(c *aws.Certificate) answer {
	with := func(flaw Flaw, evidence ...fact.Evidence) answer {
		problem := j.has(flaw, evidence...)
		problem.Certificate = c
		return fact.Of(problem)
	}
	end := showOf(c, "end", c.Expires.UTC().Format(time.DateOnly))
	today := fact.Shows("date of the input", j.s.Clock.Now.UTC().Format(time.DateOnly), c.From)
	switch lapses := certificates.Lapses(j.s, c); {
	case c.Status == "":
		return unknown(certificates.Need(c, "the status"))
	case c.Status == "EXPIRED":
		return with(Expired, showOf(c, "status", c.Status))
	case c.Status != aws.Issued:
		return with(NotIssued, showOf(c, "status", c.Status))
	case !lapses.Is(true):
		return unless(serves, lapses.Gap())
	case c.Expires.Before(j.s.Clock.Now) && j.Sort == Certificate:
		return with(Expired, end, today)
	}
	return with(Lapsing, end, today, showOf(c, "renewal", "none: "+certificates.WhyNotRenewed(c).Or("")))
}

func showOf(c *aws.Certificate, field, value string) fact.Evidence {
	return fact.Shows(field+" of "+c.ID, value, c.From).About(aws.Certificates.Ref(c.ID))
}

// host mirrors Discover.
func (j judge) host() answer {
	if j.Name == "" {
		return fact.Of(j.has(Missing, fact.Shows("hosts to find a certificate for", "none", j.Place.Object.From)))
	}
	version := j.request.Controller.Version
	covering := certificates.Covering(j.s, j.Name)
	found := xslices.Filter(covering, func(c *aws.Certificate) bool {
		return c.Status == aws.Issued && (version.AtLeast(2, 6) || !c.HasOtherKey())
	})
	// others is set if the controller may find more.
	others := fact.FirstGap(certificates.Unlisted(j.s), certificates.Unnamed(j.s))
	if c, ok := xslices.Find(covering, func(c *aws.Certificate) bool { return c.Status == "" }); ok {
		others = certificates.Need(c, "the status")
	}
	switch {
	case len(found) == 0:
		return unless(j.uncovered(covering), others)
	case len(found) > 1 && !version.AtLeast(2, 5):
		ids := prose.Commas(xslices.Map(found, (*aws.Certificate).Key))
		return fact.Of(j.has(Ambiguous, fact.Shows("certificates that cover it", ids, found[0].From)))
	case !version.AtLeast(2, 5) && others != nil:
		return unknown(others)
	}
	// The listener gets them all, so one that lasts is enough.
	var lapsing answer
	for _, c := range found {
		lapsing = j.state(c)
		if lapsing.Is(nil) {
			return unless(serves, j.mayPassOver(found))
		}
		others = fact.FirstGap(others, lapsing.Gap())
	}
	return unless(lapsing, others)
}

func (j judge) uncovered(covering []*aws.Certificate) answer {
	list := aws.Certificates.All(j.s).From()
	problem := j.has(Missing, fact.ShowsAbsence("issued certificates that cover "+j.Name, "none", list))
	for _, c := range covering {
		if c.Status == aws.Issued {
			problem.Evidence.Add(showOf(c, "key", c.KeyType+", which the controller sees from 2.6"))
		} else {
			problem.Evidence.Add(showOf(c, "status", c.Status))
			problem.Certificate = c
		}
	}
	isTakenAway := false
	for _, c := range certificates.Covering(cmp.Or(j.s.Before, j.s), j.Name) {
		if _, remains := aws.Certificates.Find(j.s, c.ID); !remains && c.Status == aws.Issued {
			isTakenAway = true
			problem.Evidence.Add(fact.Shows(c.ID, "deleted by the change", c.From).About(aws.Certificates.Ref(c.ID)))
		}
	}
	if isTakenAway {
		return fact.Of(problem)
	}
	return unless(fact.Of(problem), j.mayBeServed())
}

// mayPassOver returns the gap if the controller's release or flags may keep it from taking what covers a host.
func (j judge) mayPassOver(found []*aws.Certificate) *fact.Gap {
	const authorities = "allowed-certificate-authority-arns"
	c := j.request.Controller
	if j.request.Owner == lbowner.AutoMode {
		return nil
	}
	limit := c.Flag(authorities, "")
	if c.Container != nil { // a snapshot that lacks this field did not keep the flag either
		limit = fact.Then(c.Container.Listening.Fact(limit.From()), func(*kube.Listening) fact.Fact[string] { return limit })
	}
	switch {
	case limit.Gap() != nil:
		return limit.Gap()
	case !limit.Is(""):
		return fact.Need(
			"whether a certificate for "+j.Name+" is of an authority in --"+authorities,
			"name it in "+j.Place.String(),
		)
	case !c.Version.Known() && (len(found) > 1 || found[0].HasOtherKey()):
		return fact.Need("the version of the "+c.Name, "its manifest, with a tag on its image")
	}
	return nil
}
