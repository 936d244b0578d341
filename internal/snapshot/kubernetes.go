package snapshot

import (
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Meta is what every Kubernetes record has.
type Meta struct {
	Namespace, Name      string
	UID, ResourceVersion string
	Labels, Annotations  map[string]string
	Finalizers           []string
	Created              time.Time
	Deleting             bool
	// Proposed marks a manifest. Laid over an observed object, it has that one's UID.
	Proposed bool
	// Misplaced holds annotations whose block was indented under labels.
	Misplaced map[string]string
	// Malformed lists, as JSON pointers, the fields whose values had the wrong type.
	Malformed []string
	// Manager is nil unless a tool is seen to write the object.
	Manager *Manager
	From    fact.Origin
}

// A Manager is a tool that keeps an object or a resource as its own code says. Name is that of its release, stack or add-on, or "".
type Manager struct{ Tool, Name string }

// The tools that manage objects, besides Kops. Their text is how fixes speak of them.
const (
	ArgoCD         = "Argo CD"
	Flux           = "Flux"
	Helm           = "Helm"
	Terraform      = "Terraform"
	CloudFormation = "CloudFormation"
	EKSAddOn       = "EKS"
)

// Key returns NAME or NAMESPACE/NAME.
func (m *Meta) Key() string {
	if m.Namespace == "" {
		return m.Name
	}
	return m.Namespace + "/" + m.Name
}

// Exists reports whether the cluster holds the object already.
func (m *Meta) Exists() bool { return m.UID != "" || m.ResourceVersion != "" }

// Metadata returns m, for code that handles records of any Kubernetes kind.
func (m *Meta) Metadata() *Meta { return m }

func (m *Meta) scope() string       { return m.Namespace }
func (m *Meta) origin() fact.Origin { return m.From }
func (m *Meta) happened() time.Time { return m.Created }
func (m *Meta) isProposed() bool    { return m.Proposed }

// An Object is a record of any Kubernetes kind.
type Object interface {
	Record
	Metadata() *Meta
}

// isStale reports whether record is an older copy of an object than the one already held.
func isStale(record, held Record) bool {
	a, ok := record.(Object)
	if !ok || a.Metadata().Proposed {
		return false
	}
	return versionOf(a) < versionOf(held.(Object))
}

// A WebhookConfiguration is a MutatingWebhookConfiguration or a validating one.
type WebhookConfiguration struct {
	Meta
	Webhooks []Webhook
}

// A Webhook is one admission webhook.
type Webhook struct {
	Name           string
	ObjectSelector string // in the syntax of kubectl's --selector
	// SelectsNamespaces is set if it applies to some namespaces only.
	SelectsNamespaces bool
	// Service is a key, or "" if it is called by URL.
	Service string
	Port    int32
	// Ignored is set if its failure lets the request through.
	Ignored, HasRules bool
}

// A ServerVersion is the version that the API server reports.
type ServerVersion struct {
	Version string
	From    fact.Origin
}

// Key is constant: a cluster has one version.
func (*ServerVersion) Key() string { return "server" }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
