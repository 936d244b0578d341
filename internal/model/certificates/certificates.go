// Package certificates says which of ACM's certificates cover a host, whether one is about to end, and how far a list of them
// can be trusted. It mirrors pkg/certs of the AWS Load Balancer Controller.
package certificates

import (
	"cmp"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{aws.Certificates, aws.Listeners}

// local returns those that may be of the cluster's region. A plan can hold others, such as CloudFront's.
func local(s *snapshot.Snapshot) []*aws.Certificate {
	return xslices.Filter(aws.Certificates.Seen(s), func(c *aws.Certificate) bool {
		return c.Region == s.Region || c.Region == "" || s.Region == ""
	})
}

var byName = snapshot.IndexEach(local, func(c *aws.Certificate) []string {
	return xslices.Distinct(xslices.Map(c.Names, strings.ToLower))
})

// Covering returns the certificates that were read and list a host, whatever their status. A wildcard covers one label.
func Covering(s *snapshot.Snapshot, host string) []*aws.Certificate {
	host = strings.ToLower(host)
	_, domain, _ := strings.Cut(host, ".")
	return xslices.Distinct(xslices.FlatMap([]string{host, "*." + domain}, func(name string) []*aws.Certificate {
		return byName(s, name)
	}))
}

// Unnamed returns the gap if an issued certificate may cover a host that Covering does not show it for, and otherwise nil.
var Unnamed = snapshot.Derive(func(s *snapshot.Snapshot) *fact.Gap {
	for _, c := range local(s) {
		if !c.HasAllNames && (c.Status == aws.Issued || c.Status == "") {
			return Need(c, "the names")
		}
	}
	return nil
})

// Need returns the gap for something that a certificate's record does not tell.
func Need(c *aws.Certificate, what string) *fact.Gap {
	if c.IsPlanned() {
		return fact.Need(what+" of "+c.ID+", which only the apply will show", "check again after the apply")
	}
	return aws.Certificates.Need(what + " of certificate " + c.ID)
}

// Unlisted returns nil if the list of certificates is complete, and nothing shows that it was filtered.
var Unlisted = snapshot.Derive(func(s *snapshot.Snapshot) *fact.Gap {
	gap := aws.Certificates.Incomplete(s)
	// What a change adds or deletes says nothing of the list.
	if arn := leftOut(cmp.Or(s.Before, s)); gap == nil && arn != "" {
		return aws.Certificates.Need("the certificates of every type of key, since the list lacks " + arn + ", which exists")
	}
	return gap
})

// leftOut returns a certificate that is seen to exist and is not in the list, or "".
func leftOut(s *snapshot.Snapshot) string {
	for _, listeners := range aws.Listeners.Seen(s) {
		for _, arn := range listeners.Certificates.Fact(listeners.From).Or(nil) {
			if _, isRead := aws.Certificates.Find(s, arn); !isRead && aws.ParseARN(arn).Service == "acm" {
				return arn
			}
		}
	}
	for _, c := range local(s) {
		if !c.IsListed && !c.From.Live && c.HasOtherKey() {
			return c.ID
		}
	}
	return ""
}

// MayLackKeyTypes reports whether the list may have been saved with ACM's default, which shows only one type of key.
var MayLackKeyTypes = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	return !aws.Certificates.All(s).From().Live &&
		!aws.Certificates.Any(s, func(c *aws.Certificate) bool { return c.IsListed && c.HasOtherKey() })
})

// Notice is how long before its end a certificate that nothing renews is flagged.
const Notice = 14 * 24 * time.Hour

// Lapses reports whether an issued certificate ends within Notice, and ACM will not have renewed it.
func Lapses(s *snapshot.Snapshot, c *aws.Certificate) fact.Fact[bool] {
	return fact.And(endsSoon(s, c), fact.Map(WhyNotRenewed(c), func(why string) bool { return why != "" }))
}

func endsSoon(s *snapshot.Snapshot, c *aws.Certificate) fact.Fact[bool] {
	switch {
	case c.IsPlanned() && c.Type != aws.Imported:
		return fact.Of(false)
	case c.Expires.IsZero():
		return fact.Unknown[bool](Need(c, "the end"))
	case c.Expires.Sub(s.Clock.Now) <= Notice:
		return fact.Of(true)
	case s.Clock.Gap != nil: // it may be later than the input shows
		return fact.Unknown[bool](s.Clock.Gap)
	}
	return fact.Of(false)
}

// WhyNotRenewed returns the field of ACM's that rules out a renewal, with its value. It is "" if ACM renews the certificate.
func WhyNotRenewed(c *aws.Certificate) fact.Fact[string] {
	switch {
	case c.Type == aws.Imported:
		return fact.Known("Type "+c.Type, c.From)
	case c.Eligibility == "INELIGIBLE":
		return fact.Known("RenewalEligibility "+c.Eligibility, c.From)
	case !c.IsDescribed:
		return fact.Unknown[string](Need(c, "the renewal"))
	case c.Renewal == "FAILED" || c.Renewal == aws.AwaitsValidation:
		return fact.Known("RenewalStatus "+c.Renewal, c.From)
	}
	return fact.Known("", c.From)
}
