// Package signin works out whom EKS takes an IAM principal for, from the
// authentication mode, access entries and aws-auth, and who is an admin.
package signin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	kube.ServerVersions,
	kube.ConfigMaps,
	aws.InstanceProfiles,
	aws.Roles,
	aws.Principals,
	aws.AccessEntries,
}

// A Principal is an IAM role or user. Within an account its name is unique, whatever its path.
type Principal struct {
	Partition, Account string
	// Kind is role, user, instance-profile or root.
	Kind, Name string
	// Path is "" for none, and otherwise has no slash at either end.
	Path string
}

// Parse reads an ARN of IAM, or that of a session, which stands for its role.
func Parse(arn string) Principal {
	fields := strings.SplitN(strings.TrimSpace(arn), ":", 6)
	if len(fields) < 6 {
		return Principal{Name: aws.NameInARN(arn)}
	}
	parts := strings.Split(fields[5], "/")
	p := Principal{Partition: fields[1], Account: fields[4], Kind: parts[0]}
	switch {
	case p.Kind == "assumed-role" && len(parts) > 1:
		p.Kind, p.Name = "role", parts[1]
	case len(parts) > 1:
		p.Name, p.Path = parts[len(parts)-1], strings.Join(parts[1:len(parts)-1], "/")
	}
	return p
}

// RoleNamed returns a role of the cluster's own account.
func RoleNamed(s *snapshot.Snapshot, name string) Principal {
	var cluster Principal
	if eks, ok := aws.EKS(s); ok {
		cluster = Parse(eks.ARN)
	}
	return Principal{Partition: cmp.Or(cluster.Partition, "aws"), Account: cluster.Account, Kind: "role", Name: name}
}

// ARN returns the ARN with its path.
func (p Principal) ARN() string {
	resource := xslices.Remove([]string{p.Kind, p.Path, p.Name}, "")
	return "arn:" + p.Partition + ":iam::" + p.Account + ":" + strings.Join(resource, "/")
}

// Bare returns the principal without its path, as a session shows it to the authenticator.
func (p Principal) Bare() Principal {
	p.Path = ""
	return p
}

func (p Principal) key() string { return strings.ToLower(p.Bare().ARN()) }

// A Flaw is why a principal has no mapping.
type Flaw int

// The values of Flaw.
const (
	NoFlaw Flaw = iota
	NotMapped
	// OnlyIgnored means that aws-auth maps it, and the mode is API.
	OnlyIgnored
	OnlyWithPath
	OnlyItsProfile
	EntryTooOld
	LinesDisagree
	Unparsable
)

// A Mapping is what the cluster makes of a principal.
type Mapping struct {
	Flaw     Flaw
	Username string
	Groups   []string
	// Entry is nil if aws-auth decides. With the flaw EntryTooOld it is the one that no longer works.
	Entry *aws.AccessEntry
	From  fact.Origin
	// Steps shows the mode, and what was looked at.
	Steps fact.EvidenceList
}

// Mode returns the cluster's authentication mode.
func Mode(s *snapshot.Snapshot) fact.Fact[aws.AuthMode] {
	eks, ok := aws.EKS(s)
	switch {
	case !ok:
		return fact.Unknown[aws.AuthMode](aws.EKSClusters.GapForMore(s))
	case eks.AuthMode == "":
		return fact.Unknown[aws.AuthMode](
			aws.EKSClusters.Need("the authentication mode, which an AWS CLI from before 2024 leaves out"))
	}
	return fact.Known(eks.AuthMode, eks.From)
}

var entries = snapshot.Index(aws.AccessEntries.Seen, func(e *aws.AccessEntry) string { return Parse(e.ID).key() })

var listed = snapshot.IndexEach(aws.Principals.Seen, func(p *aws.Principal) []string {
	return []string{Parse(p.ID).key(), strings.ToLower(Parse(p.ID).Name)}
})

// Described returns a role as IAM describes it, alone or within an instance profile.
var Described = snapshot.DeriveBy(func(s *snapshot.Snapshot, p Principal) fact.Fact[*aws.Role] {
	roles := slices.Clone(aws.Roles.Seen(s))
	for _, profile := range aws.InstanceProfiles.Seen(s) {
		roles = append(roles, profile.Role)
	}
	for _, role := range roles {
		if role != nil && Parse(role.ARN).key() == p.key() {
			return fact.Known(role, role.From)
		}
	}
	return fact.Unknown[*aws.Role](aws.Roles.GapForMore(s))
})

// A Query is a principal, with the ARN of the instance profile that hands it out, or "".
type Query struct {
	Principal
	Profile string
}

// Of returns a principal's mapping. An access entry overrides aws-auth.
var Of = snapshot.DeriveBy(func(s *snapshot.Snapshot, q Query) fact.Fact[Mapping] {
	mode, ok := Mode(s).Get()
	if !ok {
		return fact.Unknown[Mapping](Mode(s).Gap())
	}
	found := fact.Of(Mapping{Flaw: NotMapped})
	if mode != aws.ConfigMapMode {
		found = byEntry(s, q.Principal)
	}
	if m, ok := found.Get(); ok && m.Flaw != NoFlaw {
		found = m.orByConfigMap(byConfigMap(s, q), mode)
	}
	m, ok := found.Get()
	if !ok {
		return found
	}
	m.Steps = slices.Insert(m.Steps, 0, fact.Shows("authentication mode", string(mode), Mode(s).From()))
	return fact.Known(m, m.From)
})

func (m Mapping) orByConfigMap(found fact.Fact[Mapping], mode aws.AuthMode) fact.Fact[Mapping] {
	other, ok := found.Get()
	switch {
	case mode == aws.APIMode:
		if ok && other.Flaw == NoFlaw && m.Flaw == NotMapped {
			m.Flaw, m.Steps = OnlyIgnored, append(m.Steps, other.Steps...)
		}
	case !ok:
		return found
	case other.Flaw == NoFlaw:
		m = other
	case m.Flaw == NotMapped:
		m.Flaw, m.Steps = other.Flaw, append(m.Steps, other.Steps...)
	}
	return fact.Known(m, m.From)
}

func byEntry(s *snapshot.Snapshot, p Principal) fact.Fact[Mapping] {
	if found := entries(s, p.key()); len(found) > 0 {
		entry := slices.MaxFunc(found, func(a, b *aws.AccessEntry) int { return a.Created.Compare(b.Created) })
		m := Mapping{Username: entry.Username, Groups: entry.Groups, Entry: entry, From: entry.From}
		m.Steps.Show("type of its access entry", cmp.Or(entry.Type, "STANDARD"), entry.From)
		// An entry holds the role's id, which a role that is made again under the same name does not have.
		if role, ok := Described(s, p).Get(); ok && !entry.Created.IsZero() && role.Created.After(entry.Created) {
			const layout = "2006-01-02 15:04:05 MST"
			m.Flaw, m.Steps = EntryTooOld, fact.EvidenceList{
				fact.Shows("access entry created", entry.Created.UTC().Format(layout), entry.From),
				fact.Shows("role created", role.Created.UTC().Format(layout), role.From),
			}
		}
		return fact.Known(m, entry.From)
	}
	list := aws.Principals.All(s)
	switch {
	case len(listed(s, p.key())) > 0:
		return fact.Unknown[Mapping](aws.AccessEntries.GapForMore(s))
	case !list.IsKnown():
		return fact.Unknown[Mapping](list.Gap())
	}
	for _, namesake := range listed(s, strings.ToLower(p.Name)) {
		if gap := redactedAccount(p, Parse(namesake.ID)); gap != nil {
			return fact.Unknown[Mapping](gap)
		}
	}
	return fact.Known(
		Mapping{Flaw: NotMapped, Steps: fact.EvidenceList{fact.ShowsAbsence("its access entry", "none", list.From())}},
		list.From(),
	)
}

func redactedAccount(a, b Principal) *fact.Gap {
	if strings.Trim(a.Account+b.Account, "0123456789") == "" && a.Account != "" && b.Account != "" {
		return nil
	}
	return fact.Need("the account in a role's ARN, which was redacted or is a placeholder", "the same input with the value in it")
}
