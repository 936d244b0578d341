package api

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/apiaddress"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var certNameMissing = &check.Check{
	Name:       "api-cert-name-missing",
	Title:      "An API address in use is not among the names of the server's certificate",
	Severity:   check.Error,
	Needs:      apiaddress.Needs,
	Hops:       hop.APIAddress,
	AffectedBy: []edit.Kind{edit.Server, edit.Restart},
	Lines: check.Explains(`x509: certificate is valid for 10.96.0.1, 10.0.1.10, not 203.0.113.7`,
		`certificate is (?:not )?valid for`, `doesn't contain any IP SANs`),
	Run: checkCertificates,
}

func checkCertificates(p *check.Pass) (verdict check.Verdict) {
	s := p.Snapshot
	isEKS := controllers.IsEKS(s).Is(true)
	for _, u := range apiaddress.Verified(s) {
		certificates := apiaddress.Answering(s, u)
		// AWS issues the certificate for its own endpoint.
		isAWSs := u.CheckedName() == u.Address.Host && u.Address.EKSRegion() != ""
		if (len(certificates) == 0 || meetsUnread(s, u, certificates)) && !isEKS && !isAWSs &&
			!isRefusedInLog(s, u.CheckedName()) {
			verdict.Add(check.Unknown(machine.Certificates.GapForMore(s)).About(u.Subject))
		}
		verdict.Add(judgeName(s, u, certificates))
	}
	for _, join := range machine.Joins.Seen(s) {
		if join.Uncovered == "" {
			continue
		}
		u := apiaddress.Use{
			Subject: subject.File.Of(join.Key()),
			Place:   "name that the log shows refused",
			Address: inet.Address{Host: join.Uncovered, Port: join.Typed.Port},
			From:    join.From,
		}
		if certificates := apiaddress.Answering(s, u); len(certificates) > 0 {
			verdict.Add(judgeName(s, u, certificates))
			continue
		}
		fault := nameFault(s, u, join.Offered, join.From)
		fault.Summary = "When this was logged, the API server's certificate was not valid for " + join.Uncovered + "."
		fault.Evidence.Add(logs.Dated(join.Date.Fact(join.From).Or(""), join.From))
		verdict.Add(check.Fail(fault))
	}
	// A kubeconfig and a certificate that were given by themselves are the whole question.
	if !isEKS && (s.Has(kube.Nodes) || s.Has(kube.ConfigMaps) || s.Has(machine.Machines) || s.Has(machine.Joins) ||
		s.Has(machine.KubeadmConfigs) || kube.ConfigMaps.GapForMore(s).Tried || !s.Has(machine.Certificates)) {
		verdict.Add(check.Unlisted(kube.ConfigMaps.Get(s, kube.ClusterInfoMap).Gap(), kube.Nodes.Unlisted(s)))
	}
	return verdict
}

// meetsUnread reports whether an address that leads to every API server leads to one whose certificate was not read.
func meetsUnread(s *snapshot.Snapshot, u apiaddress.Use, certificates []*machine.Certificate) bool {
	lacksCertificate := func(h *hosts.Host) bool {
		return !h.Next && !slices.ContainsFunc(certificates, func(c *machine.Certificate) bool {
			return c.Root == "" || slices.Contains(h.Roots, c.Root)
		})
	}
	return apiaddress.Owner(s, u.Address) == nil && slices.ContainsFunc(apiaddress.ControlPlanes(s), lacksCertificate)
}

func isRefusedInLog(s *snapshot.Snapshot, name string) bool {
	return machine.Joins.Any(s, func(j *machine.Join) bool { return strings.EqualFold(j.Uncovered, name) })
}

func judgeName(s *snapshot.Snapshot, u apiaddress.Use, certificates []*machine.Certificate) check.Verdict {
	return check.ForEach(certificates, func(c *machine.Certificate) check.Verdict {
		if apiaddress.Covers(s, c, u.CheckedName()) {
			return check.OK()
		}
		return check.Fail(nameFault(s, u, c.Names, c.From)).
			Unless(redact.Gap("an API address", u.CheckedName()), unknownOwner(s, u, c))
	}).About(u.Subject)
}

// unknownOwner returns the gap if a private address may be that of a control-plane node with another certificate than the file.
func unknownOwner(s *snapshot.Snapshot, u apiaddress.Use, c *machine.Certificate) *fact.Gap {
	address, _ := netip.ParseAddr(u.CheckedName())
	if !address.IsPrivate() || !c.ServedAt.IsZero() || isRefusedInLog(s, u.CheckedName()) ||
		apiaddress.Owner(s, u.Address) != nil {
		return nil
	}
	return kube.Nodes.Incomplete(s)
}

func nameFault(s *snapshot.Snapshot, u apiaddress.Use, names []string, from fact.Origin) check.Fault {
	name := u.CheckedName()
	fault := check.Fault{
		Cause:    strings.ToLower(name),
		Subjects: subject.List(u.Subject),
		Summary:  fmt.Sprintf("Clients that look for %s refuse the API server: its certificate does not have that name.", name),
		Examples: fact.EvidenceList{fact.Shows(u.Place, u.Address.Host, u.From)},
		Evidence: fact.EvidenceList{fact.Shows("names in the certificate", strings.Join(names, ", "), from)},
		Why:      "A certificate keeps the names that it was first issued with, through renewals and upgrades. A wildcard covers one label, and no address.",
	}
	if name != u.Address.Host {
		fault.Examples = fact.EvidenceList{fact.Shows("tls-server-name beside the "+u.Place, name, u.From)}
		fault.Remedy = check.Do("Set tls-server-name to a name that the certificate has, such as kubernetes, or remove it.")
		return fault
	}
	switch _, isKops := iac.Kops(s); {
	case controllers.IsEKS(s).Is(true):
		fault.Remedy = check.Do(
			"The certificate of EKS cannot be changed. Set tls-server-name in the kubeconfig to the host of the cluster's endpoint.",
		)
	case isKops:
		fault.Remedy = check.Do("Add " + name + " to the API's additional names in the kops spec, and roll the control plane.")
	default:
		fault.Remedy = AddNameWithKubeadm(name)
		if u.Holder == apiaddress.Typed || isRefusedInLog(s, name) {
			fault.Remedy.Add(
				check.Do(
					"If only a joining node needs the name, leave the certificate alone, and run kubeseam node join with the flags of kubeadm join and --tls-server-name kubernetes.",
				),
			)
		}
	}
	return fault
}

// AddNameWithKubeadm returns the steps that add a name to the certificates of a kubeadm cluster.
func AddNameWithKubeadm(name string) check.Remedy {
	return check.Do("Add "+name+" to apiServer.certSANs in the ClusterConfiguration, and save that as kubeadm.yaml.").
		Do("On each control-plane node in turn, issue the certificate again. The API server picks it up by itself:",
			shell.Format("sudo mv /etc/kubernetes/pki/apiserver.crt /etc/kubernetes/pki/apiserver.key /root/ && sudo kubeadm init phase certs apiserver --config kubeadm.yaml"),
		).
		Do("Keep the name for nodes to come:", shell.Format("sudo kubeadm init phase upload-config kubeadm --config kubeadm.yaml"))
}
