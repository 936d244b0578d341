package snapshot

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// An Address is where an API server is reached. The zero value is none.
type Address struct{ Host, Port string }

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
	if address.Host = strings.TrimSuffix(address.Host, "."); address.Host == "" {
		return Address{}
	}
	return address
}

func (a Address) String() string {
	if strings.Contains(a.Host, ":") {
		return "[" + a.Host + "]:" + a.Port
	}
	return a.Host + ":" + a.Port
}

// URL returns the address as a kubeconfig spells it.
func (a Address) URL() string { return "https://" + strings.TrimSuffix(a.String(), ":"+HTTPSPort) }

var plainHost = regexp.MustCompile(`^[\w.:-]+$`)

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

var eksHost = regexp.MustCompile(`(?i)\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:eks\.amazonaws\.com(?:\.cn)?|api\.aws|api\.amazonwebservices\.com\.cn)$`)

// EKSRegion returns the region if the address is an endpoint of EKS, and otherwise "".
func (a Address) EKSRegion() string {
	if match := eksHost.FindStringSubmatch(a.Host); match != nil {
		return strings.ToLower(match[1])
	}
	return ""
}

// An Authority is the certificates that a client trusts. The zero value is one that was not read.
type Authority struct {
	// Fingerprints holds the start of each one's SHA-256 sum, joined with commas.
	Fingerprints string
	DER          [][]byte
	From         fact.Origin
}

// A Kubeconfig is one context of a kubeconfig, without its credentials.
type Kubeconfig struct {
	Context string
	Current bool
	Server  Address
	// ServerName is what the certificate is checked against in place of the host, or "".
	ServerName string
	// Unverified is set if the client checks no certificate.
	Unverified bool
	CA         Authority
	CAPath     string

	// ExecVersion is the API version that its credential plugin is asked for, and Role the IAM role that the plugin assumes.
	ExecVersion, Role string
	// Cluster, Region and Account are what its names and the plugin's arguments tell of an EKS cluster.
	Cluster, Region, Account string
	// OfKubelet is set if its user is a kubelet.
	OfKubelet bool
	From      fact.Origin
}

// Key is unique among all files.
func (k *Kubeconfig) Key() string { return k.From.String() + "\x00" + k.Context }

// A Certificate is an API server's serving certificate.
type Certificate struct {
	DER []byte
	// Names holds its DNS names and addresses.
	Names []string
	// Root is that of the Machine that has the file, and ServedAt the address that presented it.
	Root     string
	ServedAt Address
	// AskedFor is the name that was sent to ServedAt, by which a server picks one of several certificates.
	AskedFor string
	From     fact.Origin
}

// Key is unique among all files and handshakes.
func (c *Certificate) Key() string { return c.From.String() + "\x00" + c.AskedFor }

// A Join is what a log tells of the last try to reach an API server. Any address may be zero.
type Join struct {
	// Typed is the address that was given to kubeadm, and Published the one that the log shows cluster-info to have.
	Typed, Published Address
	TypedFrom        fact.Origin
	// Unreachable is the address at which the join failed after discovery, with Failure for a reason.
	Unreachable Address
	Failure     string
	// Uncovered is a name for which the certificate was refused, since it has only those in Offered.
	Uncovered string
	Offered   []string
	From      fact.Origin
}

// Key returns the log's name.
func (j *Join) Key() string { return j.From.Source }

// A KubeadmConfig is the documents of one kubeadm configuration file, or of the ConfigMap kubeadm-config.
type KubeadmConfig struct {
	// Endpoint is controlPlaneEndpoint, and JoinAddress the one for discovery. Either may be zero.
	Endpoint, JoinAddress Address
	Version, ServiceRange string
	// PodRange is "" if it is left to the network plugin.
	PodRange string
	// KubeletFlags is nil unless the file registers a node.
	KubeletFlags  *CommandLine
	KubeletConfig Settings
	From          fact.Origin
}

// Key returns the file's name.
func (k *KubeadmConfig) Key() string { return k.From.Source }

func (*KubeadmConfig) isProposed() bool { return true }
