package awsapi

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const inACM = "arn:aws:acm:eu-west-1:111122223333:certificate/"

// accountWithACM has certificate 1, which lasts, 2, which is due for renewal, and on a second page 3, which has many names.
func accountWithACM() *account {
	summary := func(id string, days time.Duration, hasMore bool) string {
		return fmt.Sprintf(`{"CertificateArn": %q, "Status": "ISSUED", "RenewalEligibility": "ELIGIBLE", "NotAfter": %d,
			"SubjectAlternativeNameSummaries": ["example.com"], "HasAdditionalSubjectAlternativeNames": %t}`,
			inACM+id, time.Now().Add(days*24*time.Hour).Unix(), hasMore)
	}
	a := newAccount()
	a.apis["ListCertificates"] = func(form url.Values) (int, string) {
		if form.Get("NextToken") == "" {
			return http.StatusOK, `{"NextToken": "2", "CertificateSummaryList": [` + summary(
				"1",
				300,
				false,
			) + "," + summary(
				"2",
				9,
				false,
			) + "]}"
		}
		return http.StatusOK, `{"CertificateSummaryList": [` + summary("3", 300, true) + "]}"
	}
	a.apis["DescribeCertificate"] = func(form url.Values) (int, string) {
		if form.Get("CertificateArn") == inACM+"4" {
			return http.StatusBadRequest, `{"__type": "ResourceNotFoundException"}`
		}
		return http.StatusOK, fmt.Sprintf(`{"Certificate": {"CertificateArn": %q, "Status": "ISSUED",
			"RenewalSummary": {"RenewalStatus": "FAILED"}}}`, form.Get("CertificateArn"))
	}
	return a
}

func TestCertificatesAreDescribedOnlyWhereTheListFallsShort(t *testing.T) {
	for _, test := range []struct{ ends, described []string }{
		{[]string{inACM + "1"}, nil},
		{[]string{inACM + "2", inACM + "4", strings.Replace(inACM, "eu-west-1", "us-east-1", 1) + "5"}, []string{"2", "4"}},
		{[]string{aws.AnyCertificate}, []string{"2", "3"}},
	} {
		a := accountWithACM()
		a.ends = test.ends
		_, s := a.read(t, Target{}, aws.Certificates)
		got := xslices.Map(
			a.calls["DescribeCertificate"],
			func(form url.Values) string { return aws.NameInARN(form.Get("CertificateArn")) },
		)
		if !slices.Equal(xslices.Sorted(got), test.described) {
			t.Errorf("for %v, described %v, want %v", test.ends, got, test.described)
		}
		if asked := a.calls["ListCertificates"][0].Get("Includes"); !strings.Contains(asked, "EC_prime256v1") {
			t.Errorf("asked for %s", asked)
		}
		due, _ := aws.Certificates.Find(s, inACM+"2")
		if len(aws.Certificates.All(s).Or(nil)) != 3 || (due.Renewal == "FAILED") != slices.Contains(got, "2") || !due.IsListed {
			t.Errorf("for %v, read %v with %+v", test.ends, aws.Certificates.Keys(s), due)
		}
	}
}

func TestACMIsNotAskedWithoutACertificate(t *testing.T) {
	a := accountWithACM()
	a.ends = []string{"example.com"}
	a.read(t, Target{}, aws.Certificates)
	a.expectCalls(t, map[string]int{"ListCertificates": 0})
}

func TestADeniedListOfCertificatesProvesNoneAbsent(t *testing.T) {
	a := accountWithACM()
	a.ends = []string{inACM + "1"}
	a.apis["ListCertificates"] = func(url.Values) (int, string) { return http.StatusBadRequest, `{"__type": "AccessDeniedException"}` }
	_, s := a.read(t, Target{}, aws.Certificates)
	if gap := aws.Certificates.Get(s, inACM+"1").Gap(); gap == nil || !strings.Contains(gap.Get, "acm:ListCertificates") {
		t.Errorf("the gap is %+v", gap)
	}
}
