package snapshot

import "github.com/kubeseam/kubeseam/internal/fact"

// An IssuerRef names an Issuer or a ClusterIssuer of cert-manager.
type IssuerRef struct{ Name, Kind, Group string }

// An Issuer is cert-manager's Issuer, or its ClusterIssuer if it has no namespace.
type Issuer struct {
	Meta
	// Solvers is empty unless it uses ACME.
	Solvers []Solver
	// PrivateCA is set if its ACME server's name is not one of the internet.
	PrivateCA bool
}

// A Solver is one way to answer an ACME challenge.
type Solver struct {
	// Kind is how it answers.
	Kind SolverKind
	// ClassName, Class and Ingress are ingressClassName, class and name of http01.ingress.
	ClassName, Class, Ingress string
	// Annotations are those of its ingressTemplate, kept like an Ingress's.
	Annotations map[string]string

	DNSNames, DNSZones []string
	MatchLabels        map[string]string
}

// A SolverKind is how a challenge is answered.
type SolverKind string

// The values of SolverKind.
const (
	ByIngress SolverKind = "HTTP-01 through an Ingress"
	ByGateway SolverKind = "HTTP-01 through a Gateway"
	ByDNS     SolverKind = "DNS-01"
)

// A ManagedCertificate is cert-manager's Certificate.
type ManagedCertificate struct {
	Meta
	DNSNames []string
	Issuer   IssuerRef
	// Ingress is the name of the one that it was made for, or "".
	Ingress        string
	Ready, Issuing bool
}

// A Challenge is cert-manager's Challenge. Its key authorization is not kept.
type Challenge struct {
	Meta
	Host, Token string
	Issuer      IssuerRef
	Solver      Solver
	State       string
	Presented   bool
	// PrivateCA is as for an Issuer.
	PrivateCA bool
	// Reason is the part of status.reason that is a known line, or "". Code is the HTTP status in it, or 0.
	Reason string
	Code   int
}

// Path returns what the certificate authority asks for.
func (c *Challenge) Path() string { return "/.well-known/acme-challenge/" + c.Token }

// IsWaiting reports whether it is an HTTP-01 challenge that has not been decided.
func (c *Challenge) IsWaiting() bool {
	return c.Solver.Kind != ByDNS && (c.State == "" || c.State == "pending") && !c.Deleting
}

// A ChallengeAnswer is what --probe got from a challenge's URL, without following a redirect.
type ChallengeAnswer struct {
	Challenge string // its key
	Code      int
	// FromSolver is set if the body begins with the token, as a key authorization does.
	FromSolver bool
	From       fact.Origin
}

// Key returns that of the challenge.
func (a *ChallengeAnswer) Key() string { return a.Challenge }
