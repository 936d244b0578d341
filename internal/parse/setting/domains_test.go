package setting

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestDomainNamesAreThoseOfThePattern(t *testing.T) {
	pattern := regexp.MustCompile(`^(?:` + label + `\.)+[a-z][a-z0-9]+$`)
	parts := []string{"", "a", "0", "-", ".", "_", "é", strings.Repeat("a", 62)}
	names := []string{""}
	for range 5 {
		var longer []string
		for _, name := range names {
			for _, part := range parts {
				longer = append(longer, name+part)
			}
		}
		names = longer
	}
	for _, name := range names {
		if isDomainName(name) != pattern.MatchString(name) {
			t.Fatalf("%q is a domain: %v", name, isDomainName(name))
		}
	}
}

func TestDomains(t *testing.T) {
	for text, want := range map[string]string{
		"https://app:p@ss@API.example.com./v1?x=1":  "[{api.example.com 0 https}]",
		"a.example.com:8080, b.example.com":         "[{a.example.com 8080 } {b.example.com 0 }]",
		`{"url": "grpc://ledger.example.com:9090"}`: "[{ledger.example.com 9090 grpc}]",
		"admin@example.com":                         "[]",
		"web.shop.svc sts.us-east-1.amazonaws.com":  "[]",
		"10.0.0.1 1.2.3 /etc/app.yaml a.b-c":        "[]",
	} {
		if got := fmt.Sprint(Domains(text)); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestDomainsInArguments(t *testing.T) {
	words := []string{"--upstream=a.example.com", "--domain-filter=b.example.com", "--password", "c.example.com", "d.example.com"}
	if got, want := fmt.Sprint(DomainsInArguments(words)), "[{a.example.com 0 } {d.example.com 0 }]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
