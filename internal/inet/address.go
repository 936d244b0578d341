// Package inet holds addresses, protocols and ports, as every layer speaks of them.
package inet

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// An Address is where an API server is reached. The zero value is none.
type Address struct {
	Host string `json:"Host"`
	Port string `json:"Port"`
}

func (a Address) String() string {
	if strings.Contains(a.Host, ":") {
		return "[" + a.Host + "]:" + a.Port
	}
	return a.Host + ":" + a.Port
}

// URL returns the address as a kubeconfig spells it.
func (a Address) URL() string { return "https://" + strings.TrimSuffix(a.String(), ":"+HTTPSPort) }

// IsPlain reports whether the host has only the characters of a name or an address, and so means nothing to sed.
func (a Address) IsPlain() bool { return plainHost.MatchString(a.Host) }

// IsZero reports whether there is no address.
func (a Address) IsZero() bool { return a.Host == "" }

// Is reports whether two addresses are the same. Host names have no case.
func (a Address) Is(b Address) bool { return a.Port == b.Port && strings.EqualFold(a.Host, b.Host) }

// IsLocalhost reports whether the address is that of a proxy or a tunnel on the client's own machine.
func (a Address) IsLocalhost() bool {
	return strings.EqualFold(a.Host, "localhost") || a.Host == "127.0.0.1" || a.Host == "::1"
}

// EKSRegion returns the region if the address is an endpoint of EKS, and otherwise "".
func (a Address) EKSRegion() string {
	if match := eksHost.FindStringSubmatch(a.Host); match != nil {
		return strings.ToLower(match[1])
	}
	return ""
}

// The ports that a URL and kubeadm assume.
const (
	HTTPSPort   = "443"
	KubeadmPort = "6443"
)

// ParseAddress reads a URL or HOST[:PORT], and drops a user, password, path and query.
func ParseAddress(text, defaultPort string) Address {
	text = strings.TrimSpace(text)
	if _, rest, isURL := strings.Cut(text, "://"); isURL {
		text, defaultPort = rest, HTTPSPort
	}
	if end := strings.IndexAny(text, "/?# \t\r\n"); end >= 0 {
		// An @ further on belongs to a query, or follows a password with such a character: either side may be a secret.
		if strings.Contains(text[end:], "@") {
			return Address{}
		}
		text = text[:end]
	}
	text = text[strings.LastIndexByte(text, '@')+1:]
	address := Address{Host: text, Port: defaultPort}
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 && (strings.Count(text, ":") == 1 || strings.Contains(text, "]:")) {
		if _, err := strconv.ParseUint(text[colon+1:], 10, 16); err == nil {
			address = Address{Host: text[:colon], Port: text[colon+1:]}
		}
	}
	if ip, err := netip.ParseAddr(strings.Trim(address.Host, "[]")); err == nil {
		address.Host = ip.String()
	}
	address.Host = strings.TrimSuffix(address.Host, ".")
	if address.Host == "" {
		return Address{}
	}
	return address
}

var plainHost = regexp.MustCompile(`^[\w.:-]+$`)

var eksHost = regexp.MustCompile(
	`(?i)\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:eks\.amazonaws\.com(?:\.cn)?|api\.aws|api\.amazonwebservices\.com\.cn)$`)
