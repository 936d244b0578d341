// Package acme follows an HTTP-01 challenge from cert-manager to the nginx location that answers it.
//
// It mirrors pkg/issuer/acme/http and the certificate shim of cert-manager up to 1.20, and nginx.tmpl of ingress-nginx up to 1.14.
package acme

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	ingressclass.Needs, kube.Issuers, kube.ClusterIssuers, kube.ManagedCertificates, kube.Challenges, kube.ChallengeAnswers,
	kube.ConfigMaps, kube.ValidatingWebhooks,
}

const (
	challengePrefix = "/.well-known/acme-challenge/"
	annotation      = "acme.cert-manager.io/http01-"
	apiGroup        = "cert-manager.io"
)

// An Attempt is the proof of one host name, under way or to come.
type Attempt struct {
	Namespace, Host string
	// Certificate is nil if only the Challenge was read, and Challenge if none waits or none was read.
	Certificate *kube.ManagedCertificate
	Challenge   *kube.Challenge

	IssuerRef kube.IssuerRef
	Issuer    fact.Fact[*kube.Issuer]
	// Solver is absent if the issuer has none for the host.
	Solver    fact.Fact[kube.Solver]
	PrivateCA bool
}

// IsRenewal reports whether the certificate is valid, and no proof is under way.
func (a *Attempt) IsRenewal() bool {
	return a.Challenge == nil && a.Certificate.Ready && !a.Certificate.Issuing
}

// Subjects returns the Certificate, the Challenge and the application's Ingresses.
func (a *Attempt) Subjects(s *snapshot.Snapshot) (subjects subject.Refs) {
	if a.Certificate != nil {
		subjects = append(subjects, kube.ManagedCertificates.Ref(a.Certificate.Key()))
	}
	if a.Challenge != nil {
		subjects = append(subjects, kube.Challenges.Ref(a.Challenge.Key()))
	}
	return append(subjects, subject.Of(a.Applications(s))...)
}

// Applications returns the Ingresses that wait for the certificate.
func (a *Attempt) Applications(s *snapshot.Snapshot) []*kube.Ingress {
	if a.Certificate != nil {
		if in, ok := kube.Ingresses.Find(s, a.Namespace+"/"+a.Certificate.Ingress); ok {
			return []*kube.Ingress{in}
		}
	}
	return xslices.Without(ingressesFor(s, a.Host), func(in *kube.Ingress) bool {
		return in.Namespace != a.Namespace || IsSolver(in)
	})
}

// IsSolver reports whether cert-manager made the Ingress for a challenge.
func IsSolver(in *kube.Ingress) bool { return in.Labels[annotation+"solver"] == "true" }

// Unlisted returns a list's gap, or nil where cert-manager is proved absent.
func Unlisted(s *snapshot.Snapshot, gap *fact.Gap) *fact.Gap {
	if gap == nil || controllers.Of(s, kube.CertManager)[0].Installed.IsAbsent() {
		return nil
	}
	return gap
}

// Attempts returns one for each host of each Certificate, and for each further Challenge that waits.
var Attempts = snapshot.Derive(func(s *snapshot.Snapshot) (all []*Attempt) {
	waiting := xslices.Filter(kube.Challenges.Seen(s), (*kube.Challenge).IsWaiting)
	byHost := xslices.GroupBy(waiting, func(c *kube.Challenge) string { return c.Namespace + "/" + strings.ToLower(c.Host) })
	claimed := map[*kube.Challenge]bool{}
	for _, certificate := range slices.Concat(kube.ManagedCertificates.Seen(s), certificatesToCome(s)) {
		if certificate.Deleting || certificate.Issuer.Group != apiGroup {
			continue
		}
		for _, host := range certificate.DNSNames {
			a := predict(s, certificate, strings.ToLower(host))
			for _, challenge := range byHost[a.Namespace+"/"+a.Host] {
				if a.Challenge == nil && belongsTo(challenge, certificate) {
					claimed[challenge] = true
					a.observe(challenge)
				}
			}
			all = append(all, a)
		}
	}
	for _, challenge := range waiting {
		if !claimed[challenge] {
			a := &Attempt{Namespace: challenge.Namespace, Host: strings.ToLower(challenge.Host), IssuerRef: challenge.Issuer}
			a.Issuer = issuerOf(s, a.Namespace, a.IssuerRef)
			a.observe(challenge)
			all = append(all, a)
		}
	}
	return all
})

// AttemptsFor returns the attempts that have a subject, such as certificate/NS/NAME.
func AttemptsFor(s *snapshot.Snapshot, ref subject.Ref) []*Attempt {
	return attemptsBySubject(s)[ref]
}

var attemptsBySubject = snapshot.Derive(func(s *snapshot.Snapshot) map[subject.Ref][]*Attempt {
	return xslices.GroupByEach(Attempts(s), func(a *Attempt) subject.Refs { return a.Subjects(s) })
})

// belongsTo goes by the name, which begins with the Certificate's, cut to leave room for hashes.
func belongsTo(challenge *kube.Challenge, certificate *kube.ManagedCertificate) bool {
	const kept = 40
	isUnderWay := !certificate.Ready || certificate.Issuing
	return isUnderWay || strings.HasPrefix(challenge.Name, certificate.Name[:min(len(certificate.Name), kept)])
}

// observe takes the solver that was copied into the Challenge, unless a change to the issuer is being judged.
func (a *Attempt) observe(challenge *kube.Challenge) {
	a.Challenge, a.PrivateCA = challenge, a.PrivateCA || challenge.PrivateCA
	if !a.hasNewSolver() {
		a.Solver = fact.Known(challenge.Solver, challenge.From)
	}
}

func (a *Attempt) hasNewSolver() bool {
	issuer, ok := a.Issuer.Get()
	return a.Certificate != nil && ok && (issuer.Proposed || a.Certificate.Proposed)
}

// IssuerKind returns the kind of the issuer that a reference names.
func IssuerKind(ref kube.IssuerRef) *snapshot.KindOf[*kube.Issuer] {
	if ref.Kind == "ClusterIssuer" {
		return kube.ClusterIssuers
	}
	return kube.Issuers
}

func issuerOf(s *snapshot.Snapshot, namespace string, ref kube.IssuerRef) fact.Fact[*kube.Issuer] {
	if IssuerKind(ref) == kube.ClusterIssuers {
		return kube.ClusterIssuers.Get(s, ref.Name)
	}
	return kube.Issuers.Get(s, namespace+"/"+ref.Name)
}

func predict(s *snapshot.Snapshot, certificate *kube.ManagedCertificate, host string) *Attempt {
	a := &Attempt{Namespace: certificate.Namespace, Host: host, Certificate: certificate, IssuerRef: certificate.Issuer}
	a.Issuer = issuerOf(s, a.Namespace, a.IssuerRef)
	a.Solver = fact.Absent[kube.Solver](a.Issuer.From())
	if gap := a.Issuer.Gap(); gap != nil && !strings.HasPrefix(host, "*") {
		a.Solver = fact.Unknown[kube.Solver](gap)
	}
	if issuer, found := a.Issuer.Get(); found {
		a.PrivateCA = issuer.PrivateCA
		if solver, ok := choose(issuer.Solvers, certificate.Labels, host); ok {
			a.Solver = fact.Known(overridden(solver, certificate.Annotations), issuer.From)
		}
	}
	return a
}

// choose prefers a solver that lists the name, then the longest zone, then the most labels, then the first.
func choose(solvers []kube.Solver, labels map[string]string, host string) (chosen kube.Solver, found bool) {
	var best []int
	for _, solver := range solvers {
		if rank, ok := rankOf(solver, labels, host); ok && slices.Compare(rank, best) > 0 {
			chosen = solver
			best = rank
			found = true
		}
	}
	return chosen, found
}

func rankOf(solver kube.Solver, labels map[string]string, host string) (rank []int, matches bool) {
	for key, value := range solver.MatchLabels {
		if labels[key] != value {
			return nil, false
		}
	}
	zone := 0
	for _, name := range solver.DNSZones {
		if strings.HasSuffix("."+host, "."+strings.ToLower(name)) {
			zone = max(zone, len(name))
		}
	}
	switch {
	case len(solver.DNSNames) > 0 && !slices.Contains(solver.DNSNames, host), len(solver.DNSZones) > 0 && zone == 0:
		return nil, false
	case strings.HasPrefix(host, "*") && solver.Kind != kube.ByDNS:
		return nil, false
	}
	return []int{min(len(solver.DNSNames), 1), zone, len(solver.MatchLabels)}, true
}

func overridden(solver kube.Solver, annotations map[string]string) kube.Solver {
	const override = annotation + "override-ingress-"
	name := annotations[override+"name"]
	class := annotations[override+"class"]
	className := annotations[override+"ingressclassname"]
	if name+class+className != "" {
		solver.Ingress = name
		solver.Class = class
		solver.ClassName = className
	}
	return solver
}

// certificatesToCome returns those that cert-manager will make for proposed Ingresses.
func certificatesToCome(s *snapshot.Snapshot) (all []*kube.ManagedCertificate) {
	owned := xslices.GroupBy(kube.ManagedCertificates.Seen(s), func(c *kube.ManagedCertificate) string {
		return c.Namespace + "/" + c.Ingress
	})
	for _, in := range kube.Ingresses.Seen(s) {
		mayHaveOne := owned[in.Key()] != nil || (in.Exists() && kube.ManagedCertificates.In(s, in.Namespace).Gap() != nil)
		if !in.Proposed || mayHaveOne {
			continue
		}
		notes := in.Annotations
		ref := kube.IssuerRef{
			Name:  notes[apiGroup+"/issuer"],
			Kind:  cmp.Or(notes[apiGroup+"/issuer-kind"], "Issuer"),
			Group: cmp.Or(notes[apiGroup+"/issuer-group"], apiGroup),
		}
		if name := notes[apiGroup+"/cluster-issuer"]; name != "" {
			ref = kube.IssuerRef{Name: name, Kind: "ClusterIssuer", Group: apiGroup}
		}
		if ref.Name == "" {
			continue
		}
		certificate := &kube.ManagedCertificate{Meta: in.Meta, DNSNames: in.TLSHosts, Issuer: ref, Ingress: in.Name}
		certificate.Name = cmp.Or(in.TLSSecret, in.Name)
		certificate.Annotations = map[string]string{
			annotation + "override-ingress-class":            notes[annotation+"ingress-class"],
			annotation + "override-ingress-ingressclassname": notes[annotation+"ingress-ingressclassname"],
		}
		if notes[annotation+"edit-in-place"] == "true" {
			certificate.Annotations[annotation+"override-ingress-name"] = in.Name
		}
		all = append(all, certificate)
	}
	return all
}

var ingressesByHost = snapshot.IndexEach(kube.Ingresses.Seen, func(in *kube.Ingress) (hosts []string) {
	for _, path := range in.Paths {
		hosts = append(hosts, strings.ToLower(path.Host))
	}
	return xslices.SortedSet(hosts)
})

func ingressesFor(s *snapshot.Snapshot, host string) []*kube.Ingress {
	return ingressesByHost(s, host)
}
