// Package supported holds a controller's release against the tables of package compat.
package supported

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/model/ties"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = credentials.Needs

// Tables holds that of each controller which has one.
var Tables = map[kube.Software]*compat.Controller{
	kube.Autoscaler:             compat.Autoscaler,
	kube.CertManager:            compat.CertManager,
	kube.EBSDriver:              compat.EBSDriver,
	kube.EFSDriver:              compat.EFSDriver,
	kube.ExternalDNS:            compat.ExternalDNS,
	kube.IngressNginx:           compat.IngressNginx,
	kube.Karpenter:              compat.Karpenter,
	kube.LoadBalancerController: compat.LoadBalancerController,
	kube.VPCCNI:                 compat.VPCCNI,
}

// An Installation is a controller that runs or is going to, with its table.
type Installation struct {
	ties.Installation
	Controller *controllers.Controller
	Table      *compat.Controller
}

// Installations returns those whose tables pass the test, with the gap of each list that may hold more.
func Installations(s *snapshot.Snapshot, test func(*compat.Controller) bool) (all []Installation, unlisted []*fact.Gap) {
	for software, table := range xslices.InKeyOrder(Tables) {
		if !test(table) {
			continue
		}
		found := controllers.Of(s, software)
		unlisted = append(unlisted, found[0].Installed.Gap())
		for _, c := range found {
			if in, runs := ties.InstallationOf(s, software, c); runs {
				all = append(all, Installation{in, c, table})
			}
		}
	}
	return all, append(unlisted, kube.Deployments.Unresolved(s))
}

// VersionGap is nil unless neither the image's tag nor a label gives the release.
func (in Installation) VersionGap() *fact.Gap {
	if in.Controller.Version.Known() {
		return nil
	}
	return fact.Need("the release of "+in.Subject.String()+", which its image's tag does not give",
		"put the version in the image's tag, or in the label app.kubernetes.io/version")
}

// Is reports whether its release is from one on and before another. Either may be nil.
func (in Installation) Is(from, before compat.Release) bool {
	version := in.Controller.Version
	return version.AtLeast(from...) && (before == nil || !version.AtLeast(before...))
}

// IsNewerThanTable reports whether the table would bound a release like it, and ends before it.
func (in Installation) IsNewerThanTable() bool {
	t := in.Table
	return len(t.Ranges) > 0 && t.Ranges[len(t.Ranges)-1].Highest > 0 && in.Is(compat.Release{t.Newest[0], t.Newest[1] + 1}, nil)
}

// Range returns the Kubernetes versions that its release supports, unless the table is silent on it.
func (in Installation) Range() (compat.Range, bool) {
	if minor, isOfKubernetes := in.Controller.Version.Minor(); in.Table.FollowsKubernetes {
		return compat.Range{Lowest: minor, Highest: minor}, isOfKubernetes
	}
	for _, r := range slices.Backward(in.Table.Ranges) {
		if in.Is(r.From, nil) {
			return r, !in.IsNewerThanTable()
		}
	}
	return compat.Range{}, false
}

// Supporting returns the nearest release that supports all versions of Kubernetes from one to another, if the table has one.
// It is a later one, unless its own is too new for them.
func (in Installation) Supporting(from, to int) (compat.Release, bool) {
	own, _ := in.Range()
	candidates := xslices.Filter(
		in.Table.Ranges,
		func(r compat.Range) bool { return r.Holds(from) && r.Holds(to) && r.Failure == "" },
	)
	isTooNew := to < own.Lowest
	if isTooNew {
		slices.Reverse(candidates)
	}
	r, ok := xslices.Find(candidates, func(r compat.Range) bool { return in.Is(r.From, nil) == isTooNew })
	return r.From, ok
}

// UnknownFlags returns the flags that it is given and that only later releases have, and the gap if there may be more.
func (in Installation) UnknownFlags() (names []string, gap *fact.Gap) {
	c := in.Container
	for name, since := range xslices.InKeyOrder(in.Table.Flags) {
		value, isSet := c.Flags[name]
		switch {
		case in.Is(since, nil):
		// A chart's value that was not kept may also be one for which it leaves the flag out.
		case value == "$("+redact.Cut+")" || (!isSet && c.HidesFlag(name)):
			gap = fact.Need("the flags of "+in.Subject.String()+", some of which come from a variable or a chart's value",
				"its manifest with the flags spelt out")
		case isSet:
			names = append(names, name)
		default:
			gap = fact.FirstGap(gap, c.HasCallSettings.Fact(in.Workload.From).Gap())
		}
	}
	return names, gap
}

// FirstWithPodIdentity returns the nearest later release that can use Pod Identity, if its own cannot.
func (in Installation) FirstWithPodIdentity() (compat.Release, bool) {
	for i, first := range in.Table.PodIdentityFrom {
		var nextMinor compat.Release
		if i < len(in.Table.PodIdentityFrom)-1 {
			nextMinor = compat.Release{first[0], first[1] + 1}
		}
		if in.Is(nil, nextMinor) {
			return first, !in.Is(first, nil)
		}
	}
	return nil, false
}

// OnlyPodIdentity returns what shows that its pods have no credentials but those of Pod Identity. It is absent if they have
// others, or none. Pods that run keep what they were given, and the next ones get what the account has today.
func (in Installation) OnlyPodIdentity(s *snapshot.Snapshot) fact.Fact[fact.Evidence] {
	none := fact.Absent[fact.Evidence](in.Workload.From)
	if credentials.Variable([]kube.Container{*in.Container}, credentials.RoleVariable) != "" ||
		in.Container.Env[credentials.KeyVariable] == redact.IsSet || in.Container.Env[credentials.KeyVariable] == redact.SetElsewhere {
		return none
	}
	account := in.Workload.ServiceAccount
	for _, pod := range controllers.PodsOf(s, in.Software) {
		if pod.Lasting() != in.Subject {
			continue
		}
		account = pod.ServiceAccount
		if credentials.SourceOf(pod) == credentials.Agent &&
			credentials.Variable(pod.Containers, credentials.RoleVariable) == "" {
			return fact.Of(fact.Shows("credentials of pod "+pod.Key(), "Pod Identity ("+credentials.AgentVariable+")", pod.From))
		}
	}
	key := in.Workload.Namespace + "/" + account
	return fact.Then(credentials.AssociationOf(s, key), func(association *aws.Association) fact.Fact[fact.Evidence] {
		found := kube.ServiceAccounts.Get(s, key)
		if own, gap := found.Unpack(); gap != nil {
			return fact.Unknown[fact.Evidence](gap)
		} else if found.IsKnown() && own.Role != "" {
			return none
		}
		return fact.Of(
			fact.Shows(
				"credentials of ServiceAccount "+key,
				"a Pod Identity association, and no role for IRSA",
				association.From,
			),
		)
	})
}
