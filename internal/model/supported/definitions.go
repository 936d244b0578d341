package supported

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// DefinitionNeeds is what tells which definitions are served, and which are in use.
var DefinitionNeeds = snapshot.Inputs{controllers.Needs, kube.Definitions, kube.Gateways, kube.GatewayClasses, provingKinds}

// provingKinds are those of which an object shows its definition to be served.
var provingKinds = func() (kinds snapshot.Inputs) {
	for _, need := range compat.AllNeeds {
		if t := kube.LookupInGroup(need.API(), need.Kind); t != nil {
			kinds = append(kinds, t.Kind)
		}
	}
	return kinds
}()

// IsServed reports whether the API server serves a definition in its version. The origin is that of the proof.
var IsServed = snapshot.DeriveBy(func(s *snapshot.Snapshot, d compat.Definition) fact.Fact[bool] {
	found := kube.Definitions.Get(s, d.Name())
	if own, ok := found.Get(); ok {
		return fact.Known(slices.Contains(own.Served, d.Version), own.From)
	}
	_, wasListed := cmp.Or(s.Before, s).Record(kube.Definitions, d.Name())
	if t := kube.LookupInGroup(d.API(), d.Kind); t != nil && !wasListed {
		for _, record := range cmp.Or(s.Before, s).Records(t.Kind) {
			meta := record.(kube.Object).Metadata()
			if use := meta.API.Fact(meta.From).Or(nil); use != nil && use.Version == d.API() {
				return fact.Known(true, meta.From)
			}
		}
	}
	if found.IsAbsent() {
		return fact.Known(false, found.From())
	}
	return fact.Unknown[bool](found.Gap())
})

// A Shortfall is the definitions that an installation needs and does not find.
type Shortfall struct {
	// Fatal holds those without which it exits.
	Fatal []compat.Need
	// Disabling holds, by the gate that they turn off, those without which it runs and leaves Gateways alone that ask for it.
	Disabling map[string][]compat.Need
	Gap       *fact.Gap
}

// ShortfallOf is for an installation whose release is known.
func ShortfallOf(s *snapshot.Snapshot, in Installation) (short Shortfall) {
	needs := xslices.Filter(in.Table.Needs, func(n compat.Need) bool { return in.Is(n.From, n.Before) })
	isOn := map[string]fact.Fact[bool]{}
	for _, gate := range xslices.SortedSet(xslices.FlatMap(needs, func(n compat.Need) []string { return n.Gates })) {
		isOn[gate] = in.feature(gate)
		if in.turnsItselfOff(gate) && !isOn[gate].Is(false) {
			isOn[gate] = short.afterDetection(s, in, gate, needs, isOn[gate])
		}
	}
	for _, need := range needs {
		isNeeded := fact.Of(true)
		if len(need.Gates) > 0 {
			isNeeded = fact.Or(xslices.Map(need.Gates, func(gate string) fact.Fact[bool] { return isOn[gate] })...)
		}
		lacks := fact.And(fact.Not(IsServed(s, need.Definition)), isNeeded)
		if short.Gap = fact.FirstGap(short.Gap, lacks.Gap()); lacks.Is(true) {
			short.Fatal = append(short.Fatal, need)
		}
	}
	return short
}

// afterDetection returns whether a gate is still on once the controller has looked for its definitions.
func (short *Shortfall) afterDetection(
	s *snapshot.Snapshot, in Installation, gate string, needs []compat.Need, isOn fact.Fact[bool],
) fact.Fact[bool] {
	var missing []compat.Need
	findsAll := fact.Of(true)
	for _, need := range needs {
		if slices.Contains(need.Gates, gate) && need.DetectedFrom != nil && in.Is(need.DetectedFrom, nil) {
			served := IsServed(s, need.Definition)
			if findsAll = fact.And(findsAll, served); served.Is(false) {
				missing = append(missing, need)
			}
		}
	}
	matters := fact.And(fact.Not(findsAll), isOn, isAskedFor(s, gate))
	if short.Gap = fact.FirstGap(short.Gap, matters.Gap()); matters.Is(true) {
		if short.Disabling == nil {
			short.Disabling = map[string][]compat.Need{}
		}
		short.Disabling[gate] = missing
	}
	// With a hidden setting it cannot be told whether the controller looks at all.
	if isOn.Gap() != nil {
		return isOn
	}
	return findsAll
}

// turnsItselfOff mirrors pkg/gateway/crddetect of the Load Balancer Controller. It looks unless each gate is set by hand,
// and then overrules a setting only for ALBs.
func (in Installation) turnsItselfOff(gate string) bool {
	if (gate != compat.ALBGateways && gate != compat.NLBGateways) || !in.Is(compat.Release{3, 2}, nil) {
		return false
	}
	pairs := in.Controller.Pairs("feature-gates")
	isSet := func(name string) bool { _, ok := pairs[name]; return ok }
	areAllSet := isSet(compat.ALBGateways) && isSet(compat.NLBGateways) &&
		(isSet("GatewayListenerSet") || in.Is(nil, compat.Release{3, 2, 2}))
	return !areAllSet && (gate == compat.ALBGateways || !isSet(gate))
}

// GatewaysOf returns those whose class asks for what a gate turns on.
func GatewaysOf(s *snapshot.Snapshot, gate string) []*kube.Gateway {
	return xslices.Filter(kube.Gateways.Seen(s), func(gateway *kube.Gateway) bool {
		class, ok := kube.GatewayClasses.Find(s, gateway.Class)
		return ok && gateways.TypeOf(class) != "" && gateways.GateOf(gateways.TypeOf(class)) == gate
	})
}

func isAskedFor(s *snapshot.Snapshot, gate string) fact.Fact[bool] {
	if len(GatewaysOf(s, gate)) > 0 {
		return fact.Of(true)
	}
	// Without its definition a cluster holds no Gateway.
	if len(kube.Gateways.Seen(s)) == 0 && kube.Definitions.Get(s, "gateways."+compat.GatewayGroup).IsAbsent() {
		return fact.Of(false)
	}
	gap := kube.Gateways.Unlisted(s)
	for _, gateway := range kube.Gateways.Seen(s) {
		gap = fact.FirstGap(gap, kube.GatewayClasses.Get(s, gateway.Class).Gap())
	}
	if gap != nil {
		return fact.Unknown[bool](gap)
	}
	return fact.Of(false)
}

// feature reports whether its settings turn a feature on.
func (in Installation) feature(name string) fact.Fact[bool] {
	switch {
	case name == compat.ALBGateways:
		return gateways.Gate(in.Controller, aws.Application)
	case name == compat.NLBGateways:
		return gateways.Gate(in.Controller, aws.Network)
	case name == compat.CRDSource:
		_, hasOtherKind := in.Container.Flags["crd-source-kind"]
		_, hasOtherVersion := in.Container.Flags["crd-source-apiversion"]
		return fact.Map(in.setting("source", "EXTERNAL_DNS_SOURCE"), func(sources []string) bool {
			return slices.Contains(sources, "crd") && !hasOtherKind && !hasOtherVersion
		})
	case in.Software == kube.Karpenter:
		return fact.Map(in.setting("feature-gates", "FEATURE_GATES"), func(pairs []string) (isOn bool) {
			for _, pair := range pairs {
				if key, value, _ := strings.Cut(pair, "="); key == name {
					isOn, _ = strconv.ParseBool(value) // Karpenter does not start on another value
				}
			}
			return isOn
		})
	}
	return in.Controller.Gate(name, false)
}

// setting returns the parts of a flag, or else of the variable that stands for it.
func (in Installation) setting(flag, variable string) fact.Fact[[]string] {
	c := in.Container
	value, isFlag := c.Flags[flag]
	if c.HidesFlag(flag) || (!isFlag && c.HidesVariable(variable)) || in.Workload.Unfilled(value, c.Env[variable]) != nil {
		return fact.Unknown[[]string](fact.Need("the value of --"+flag+" or "+variable+" of "+in.Subject.String(),
			"its manifest with the value spelt out"))
	}
	if gap := c.HasCallSettings.Fact(in.Workload.From).Gap(); gap != nil && !isFlag {
		return fact.Unknown[[]string](gap)
	}
	isSeparator := func(r rune) bool { return r == ',' || r == '\n' || r == ' ' }
	return fact.Known(strings.FieldsFunc(cmp.Or(value, c.Env[variable]), isSeparator), in.Workload.From)
}
