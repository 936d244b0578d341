package annotations

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// IsRead reports whether a request's owner reads an annotation, as far as its version is known.
func IsRead(s *snapshot.Snapshot, r *lbowner.Request, name string) fact.Fact[bool] {
	if gap := readerGap(s, r, name); gap != nil {
		return fact.Unknown[bool](gap)
	}
	return fact.Of(reads(r, name))
}

func isSkippedByAutoMode(r *lbowner.Request, name string) bool {
	return r.Owner == lbowner.AutoMode && lbannotation.AutoModeSkips(name, r.Service == nil)
}

// reads is IsRead where a version that is not known counts as the newest.
func reads(r *lbowner.Request, name string) bool {
	if isSkippedByAutoMode(r, name) {
		return false
	}
	if r.Service == nil {
		return slices.Contains(lbannotation.IngressNames, name)
	}
	first := firstReader(r, name)
	return first != nil && r.Controller.Version.AtLeast(first...)
}

func firstReader(r *lbowner.Request, name string) lbannotation.Release {
	switch by := lbannotation.ServiceReaders[name]; {
	case r.Owner != lbowner.Cloud:
		return by.Controller
	case r.Type == aws.Classic:
		return by.Classic
	default:
		return by.CloudNetwork
	}
}

// readerGap returns what would tell whether the owner reads an annotation that only its later releases do.
func readerGap(s *snapshot.Snapshot, r *lbowner.Request, name string) *fact.Gap {
	first := firstReader(r, name)
	switch {
	case r.Service == nil || len(first) == 0 || r.Controller.Version.Known():
		return nil
	case r.Owner == lbowner.Cloud:
		return kube.ServerVersions.GapForMore(s)
	case slices.Compare(first, lbannotation.Release{2, 2}) <= 0 &&
		r.Service.Annotations[lbannotation.ServicePrefix+"type"] != "nlb-ip":
		return nil // nothing older would have taken the Service
	}
	return r.Controller.Installed.Gap()
}
