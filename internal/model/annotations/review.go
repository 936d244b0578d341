// Package annotations finds the load balancer annotations that do not have the
// effect that their author asked for.
package annotations

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Flaw is why an annotation has no effect, or the wrong one.
type Flaw int

// The flaws.
const (
	none      Flaw = iota
	AsLabel        // written as a label
	Indented       // its whole block is indented under labels
	Misspelt       // the key is not one that the owner knows
	Unread         // it is another controller's, or a later release's
	Rejected       // the owner fails on the value
	Misread        // the owner takes the value to mean something else
	Overruled      // another annotation comes first
	TooLate        // the owner reads it only when it makes the load balancer
)

// A Problem is one annotation whose wish is not met.
type Problem struct {
	Subject subject.Ref
	Object  *kube.Meta
	Flaw    Flaw
	// Key and Value are as they were written. Name is the annotation that was meant, without its prefix.
	Key, Value, Name string
	// Meant is the key that Name stands for.
	Meant string
	// Outcome is what happens instead.
	Outcome fact.Evidence
	// LeavesPublic is set if it asks for an internal load balancer, and there is or will be a public one.
	LeavesPublic bool
	// Replaces is set if the wish can be met only by a new load balancer.
	Replaces bool
	// RightKey and RightValue are what would meet the wish. RightKey is "" if this owner has no way.
	RightKey, RightValue string
	// RightPlace, if not "", takes their place: it says where the value belongs, other than in an annotation of its own.
	RightPlace string
	// IsOnBackend is set if the object is the Service behind an Ingress.
	IsOnBackend bool
	// Backend is the first that gets another target type than was asked for, or nil.
	Backend *lbowner.Backend
}

// Review returns the problems of a request's objects. The gap is set if there may be more.
func Review(s *snapshot.Snapshot, r *lbowner.Request) (problems []Problem, gap *fact.Gap) {
	words := lbannotation.Ingresses
	if r.Service != nil {
		words = lbannotation.Services
	}
	var wishes []*wish
	for i, object := range r.Objects() {
		for _, w := range append(wishesOf(r, object, words), wishesOfGateway(r)...) {
			w.Subject = r.Subjects[i]
			wishes = append(wishes, w)
		}
	}
	bySubject := xslices.GroupBy(r.Backends, func(b *lbowner.Backend) subject.Ref { return b.Subject })
	byService := xslices.GroupBy(r.Backends, func(b *lbowner.Backend) string { return b.ServiceKey })
	for _, w := range append(wishes, wishesOfBackends(r)...) {
		w.s, w.request = s, r
		switch {
		case w.IsOnBackend:
			w.backends = byService[w.Object.Key()]
		case r.Gateway != nil:
			w.backends = xslices.Without(r.Backends, choosesTargetType)
		default:
			w.backends = bySubject[w.Subject]
		}
		unmet := w.judge()
		gap = fact.FirstGap(gap, unmet.Gap())
		if unmet.Is(true) {
			problems = append(problems, w.Problem)
		}
	}
	return problems, gap
}

// A wish is an annotation, or an attempt at one, on its way to being a Problem or not.
type wish struct {
	Problem
	s       *snapshot.Snapshot
	request *lbowner.Request
	words   *lbannotation.Vocabulary
	// backends holds those that it covers. A Gateway's covers those whose configuration makes no choice of its own.
	backends []*lbowner.Backend
}

func choosesTargetType(b *lbowner.Backend) bool {
	_, isSet := b.Settings.Setter(kube.TargetSettings.HasTargetType)
	return isSet
}

func wishesOf(r *lbowner.Request, object *kube.Meta, words *lbannotation.Vocabulary) (wishes []*wish) {
	for flaw, written := range []map[string]string{none: object.Annotations, AsLabel: object.Labels, Indented: object.Misplaced} {
		for key, value := range xslices.InKeyOrder(written) {
			name, ok := words.Meaning(key)
			if own, isOwn := strings.CutPrefix(
				key,
				lbannotation.IngressPrefix,
			); isOwn && r.Service == nil &&
				isSkippedByAutoMode(r, own) {
				name, ok = own, true // the vocabulary lacks those that end in a port
			}
			if !ok {
				continue
			}
			w := &wish{Problem: Problem{Object: object, Flaw: Flaw(flaw), Key: key, Value: value, Name: name}, words: words}
			if w.Flaw == none && key != words.Key(name) {
				w.Flaw = Misspelt
			}
			wishes = append(wishes, w)
		}
	}
	return wishes
}

// ofTargetGroups are the annotations of an Ingress that its Service can have too, and then overrides.
var ofTargetGroups = []string{
	"target-type", "backend-protocol", "healthcheck-protocol", "healthcheck-interval-seconds", "healthcheck-timeout-seconds",
	"healthy-threshold-count", "unhealthy-threshold-count",
}

// wishesOfBackends returns those of the Services behind Ingresses.
func wishesOfBackends(r *lbowner.Request) (wishes []*wish) {
	isSeen, words := map[*kube.Service]bool{}, lbannotation.Ingresses
	for _, b := range r.Backends {
		service, exists := b.Service.Get()
		if !exists || b.Ingress == nil || isSeen[service] {
			continue
		}
		isSeen[service] = true
		for _, name := range ofTargetGroups {
			if value, isSet := service.Annotations[words.Key(name)]; isSet && service.Unfilled(value) == nil {
				wishes = append(wishes, &wish{words: words, Problem: Problem{
					Subject:     service.Subject(),
					Object:      &service.Meta,
					Key:         words.Key(name),
					Value:       value,
					Name:        name,
					IsOnBackend: true,
				}})
			}
		}
	}
	return wishes
}

// isOverridden reports whether every Service of the Ingress has the annotation too, so that its own value is never read.
func (w *wish) isOverridden() fact.Fact[bool] {
	own := xslices.Filter(w.backends, func(b *lbowner.Backend) bool { return b.Ingress != nil && b.Subject == w.Subject })
	if !slices.Contains(ofTargetGroups, w.Name) || len(own) == 0 {
		return fact.Of(false)
	}
	return fact.And(xslices.Map(own, func(b *lbowner.Backend) fact.Fact[bool] {
		if gap := b.Service.Gap(); gap != nil {
			return fact.Unknown[bool](gap)
		}
		return fact.Of(b.Service.Or(&kube.Service{}).Annotations[w.Key] != "")
	})...)
}

// wishesOfGateway returns those that came along from an Ingress or a Service. The controller reads none on a Gateway.
func wishesOfGateway(r *lbowner.Request) (wishes []*wish) {
	if r.Gateway == nil {
		return nil
	}
	for key, value := range xslices.InKeyOrder(r.Gateway.BalancerAnnotations) {
		words := lbannotation.Ingresses
		if strings.HasPrefix(key, lbannotation.ServicePrefix) {
			words = lbannotation.Services
		}
		name, _ := words.Meaning(key)
		problem := Problem{Object: &r.Gateway.Meta, Flaw: Unread, Key: key, Value: value, Name: name}
		wishes = append(wishes, &wish{Problem: problem, words: words})
	}
	return wishes
}

// judge reports whether the wish is unmet, and fills in the rest of its Problem.
func (w *wish) judge() fact.Fact[bool] {
	r := w.request
	if gap := fact.FirstGap(r.Gap, readerGap(w.s, r, w.Name)); gap != nil {
		return fact.Unknown[bool](gap)
	}
	isRead := reads(r, w.Name)
	w.Meant = w.words.Key(w.Name)
	if isRead {
		w.RightKey, w.RightValue = w.words.Key(w.Name), w.Value
	} else if w.Flaw == none {
		w.Flaw = Unread
	}
	switch w.Name {
	case "scheme", "internal":
		return w.judgeScheme()
	case "type":
		return w.judgeType()
	case "nlb-target-type", "target-type":
		return w.judgeTargetType()
	case "subnets":
		return w.judgeSubnets()
	}
	if isSkippedByAutoMode(r, w.Name) {
		return w.judgeForAutoMode()
	}
	return w.judgeOther(isRead)
}

func (w *wish) met() fact.Fact[bool] { return fact.Known(false, w.Object.From) }

// unmet notes the outcome. The flaw counts only if the annotation's place and key were right.
func (w *wish) unmet(flaw Flaw, name, value string, from fact.Origin, refs ...subject.Ref) fact.Fact[bool] {
	if w.Flaw == none {
		w.Flaw = flaw
	}
	w.Outcome = fact.Shows(name, value, from).About(refs...)
	return fact.Known(true, from)
}

func (w *wish) rejected(because string) fact.Fact[bool] {
	return w.unmet(Rejected, "its reader", because, w.Object.From)
}
