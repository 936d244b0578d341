package setting

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// mostDomains bounds what a value that is a long list costs.
const mostDomains = 64

var (
	domainName = regexp.MustCompile(`^(?:` + label + `\.)+[a-z][a-z0-9]+$`)
	// A program says with these what it is called or looks after.
	ownNameEndings = strings.Fields("DOMAIN DOMAINS FILTER ZONE SERVER_NAME EXTERNAL_URL EXTERNAL-URL ROOT_URL PUBLIC_URL")
)

// Domains returns the words of a value that may be hosts outside AWS and cluster DNS. Unlike Parse it searches, so any of
// them may be a secret. A caller keeps only those that it knows from elsewhere to be public.
func Domains(text string) (hosts []Host) {
	if len(text) > longest || !strings.Contains(text, ".") {
		return nil
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators+"=", r) }) {
		scheme, rest, isURL := strings.Cut(word, "://")
		if !isURL {
			scheme, rest = "", word
		}
		rest = rest[:indexAny(rest, "/?#")]
		if at := strings.LastIndexByte(rest, '@'); isURL || strings.Contains(rest[at+1:], ":") { // not a mail address
			rest = rest[at+1:]
		}
		name, port, _ := strings.Cut(rest, ":")
		host := Host{Name: strings.TrimSuffix(strings.ToLower(name), "."), Port: parsePort(port), Scheme: knownScheme(scheme)}
		if len(hosts) < mostDomains && strings.Contains(host.Name, ".") && domainName.MatchString(host.Name) &&
			!host.IsOfAWS() && !host.IsService() {
			host.Name = strings.Clone(host.Name)
			hosts = xslices.AppendNew(hosts, host)
		}
	}
	return hosts
}

// MayCall reports whether a variable or a flag with the name may hold a host that its program calls.
func MayCall(name string) bool {
	return !IsSecret(name) && !isNotCalled(name) && !endsInAny(name, ownNameEndings)
}

// DomainsInArguments is Domains for a command line.
func DomainsInArguments(words []string) (hosts []Host) {
	for i, word := range words {
		if !strings.Contains(word, ".") || len(hosts) >= mostDomains {
			continue
		}
		flag, value, isPair := strings.Cut(word, "=")
		if !isPair || !isFlag(flag) {
			flag, value = "", word
		}
		if previous := words[max(i-1, 0)]; i > 0 && flag == "" && isFlag(previous) {
			flag = previous
		}
		if MayCall(flag) {
			hosts = append(hosts, Domains(value)...)
		}
	}
	return hosts
}
