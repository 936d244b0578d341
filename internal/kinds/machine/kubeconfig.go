package machine

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Kubeconfigs are the contexts of the kubeconfigs that were read.
var Kubeconfigs = snapshot.Define[*Kubeconfig](snapshot.Spec{
	ID: "kubeconfigs", Name: "a kubeconfig",
	Save: snapshot.Advice("kubectl config view --raw --minify > kubeconfig.yaml"),
})

// A Kubeconfig is one context of a kubeconfig, without its credentials.
type Kubeconfig struct {
	Context string       `json:"Context"`
	Current bool         `json:"Current"`
	Server  inet.Address `json:"Server"`
	// ServerName is what the certificate is checked against in place of the host, or "".
	ServerName string `json:"ServerName"`
	// Unverified is set if the client checks no certificate.
	Unverified bool      `json:"Unverified"`
	CA         Authority `json:"CA"`
	CAPath     string    `json:"CAPath"`

	// ExecVersion is the API version that its credential plugin is asked for, and Role the IAM role that the plugin assumes.
	ExecVersion string `json:"ExecVersion"`
	Role        string `json:"Role"`
	// Cluster, Region and Account are what its names and the plugin's arguments tell of an EKS cluster.
	Cluster string `json:"Cluster"`
	Region  string `json:"Region"`
	Account string `json:"Account"`
	// OfKubelet is set if its user is a kubelet.
	OfKubelet bool        `json:"OfKubelet"`
	From      fact.Origin `json:"From"`
}

// Key is unique among all files.
func (k *Kubeconfig) Key() string { return k.From.String() + "\x00" + k.Context }

// An Authority is the certificates that a client trusts. The zero value is one that was not read.
type Authority struct {
	// Fingerprints holds the start of each one's SHA-256 sum, joined with commas.
	Fingerprints string      `json:"Fingerprints"`
	DER          [][]byte    `json:"DER"`
	From         fact.Origin `json:"From"`
}

// IsPartlyIn reports whether the fingerprints of another bundle hold some of these certificates, and not all.
func (a Authority) IsPartlyIn(fingerprints string) bool {
	own := strings.Split(a.Fingerprints, ",")
	held := xslices.Filter(own, func(sum string) bool { return sum != "" && strings.Contains(fingerprints, sum) })
	return len(held) > 0 && len(held) < len(own)
}
