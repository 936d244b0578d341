package setting

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// mostDomains bounds what a value that is a long list costs.
const mostDomains = 64

var (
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
		if len(hosts) < mostDomains && isDomainName(host.Name) &&
			!host.IsOfAWS() && !host.IsService() {
			host.Name = strings.Clone(host.Name)
			hosts = xslices.AppendNew(hosts, host)
		}
	}
	return hosts
}

// isDomainName reports whether a name in lower case is some labels of DNS and then a top-level domain.
func isDomainName(name string) bool {
	const longestLabel = 63
	isOdd := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '.' }
	dot := strings.LastIndexByte(name, '.')
	top := name[dot+1:]
	if dot < 0 || strings.ContainsFunc(name, isOdd) || len(top) < 2 || top[0] < 'a' || strings.Contains(top, "-") {
		return false
	}
	for part := range strings.SplitSeq(name[:dot], ".") {
		if part == "" || len(part) > longestLabel || part[0] == '-' || part[len(part)-1] == '-' {
			return false
		}
	}
	return true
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
