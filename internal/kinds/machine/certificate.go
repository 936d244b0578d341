package machine

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Certificates come from files, and from handshakes with --probe.
var Certificates = snapshot.Define[*Certificate](snapshot.Spec{
	ID: "certificates", Name: "the API server's certificate", Scope: snapshot.InCluster,
	Save: snapshot.Advice("pass --probe, or add /etc/kubernetes/pki/apiserver.crt of each control-plane node"),
})

// A Certificate is an API server's serving certificate.
type Certificate struct {
	DER []byte `json:"DER"`
	// Names holds its DNS names and addresses.
	Names []string `json:"Names"`
	// Root is that of the Machine that has the file, and ServedAt the address that presented it.
	Root     string       `json:"Root"`
	ServedAt inet.Address `json:"ServedAt"`
	// AskedFor is the name that was sent to ServedAt, by which a server picks one of several certificates.
	AskedFor string      `json:"AskedFor"`
	From     fact.Origin `json:"From"`
}

// Key is unique among all files and handshakes.
func (c *Certificate) Key() string { return c.From.String() + "\x00" + c.AskedFor }
