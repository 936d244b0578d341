package targets

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// AttributeNeeds is what tells the attributes of a backend's target group.
var AttributeNeeds = snapshot.Inputs{lbowner.Needs, aws.TargetGroupAttributes}

// The annotations of a Service that set attributes.
const (
	HeaderAnnotation     = lbannotation.ServicePrefix + "proxy-protocol"
	PortHeaderAnnotation = lbannotation.ServicePrefix + "proxy-protocol-per-target-group"
	AttributesAnnotation = lbannotation.ServicePrefix + "target-group-attributes"
)

// An Attribute is one of a target group's switches, as it is or will be.
type Attribute struct {
	IsOn     bool
	Evidence fact.EvidenceList
	// Annotation is the key of the one that sets it, or "".
	Annotation string
	// IsForced is set if the load balancer or the protocol leaves no choice.
	IsForced bool
}

// SendsHeader returns whether the load balancer begins each connection to a backend with the header of the PROXY protocol.
func SendsHeader(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[Attribute] {
	r := b.Request
	switch {
	case r.Type == aws.Application:
		return forced(false, "PROXY header from the load balancer of "+b.Subject.String(), "none, as from any ALB", originOf(b))
	case r.Type == aws.Classic && r.Gap == nil && r.Service != nil:
		return headerOfClassic(r.Service)
	}
	return attributeOf(s, b, aws.ProxyProtocol, fact.Of(false))
}

// KeepsClients returns whether a backend's targets see the clients' addresses, and not the load balancer's.
func KeepsClients(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[Attribute] {
	name := "addresses that the targets of " + b.Subject.String() + " see"
	switch r := b.Request; {
	case r.Type == aws.Application, r.Type == aws.Classic && (r.Gap == nil || r.Existing.IsKnown()):
		return forced(false, name, "the load balancer's", originOf(b))
	case r.Type == aws.Network && carriesUDP(s, b):
		return forced(true, name, "the clients', as always with UDP", originOf(b))
	}
	byDefault := fact.Map(b.TargetType, func(t inet.TargetType) bool { return t == inet.InstanceTargets })
	return attributeOf(s, b, aws.PreserveClientIP, byDefault)
}

func forced(isOn bool, name, value string, from fact.Origin) fact.Fact[Attribute] {
	return fact.Known(Attribute{IsOn: isOn, IsForced: true, Evidence: fact.EvidenceList{fact.Shows(name, value, from)}}, from)
}

// originOf returns that of the object which asks for the backend.
func originOf(b *lbowner.Backend) fact.Origin {
	switch {
	case b.Route != nil:
		return b.Route.From
	case b.Ingress != nil:
		return b.Ingress.From
	case b.Request.Service == nil && b.Binding != nil:
		return b.Binding.From
	}
	return b.Service.From()
}

func carriesUDP(s *snapshot.Snapshot, b *lbowner.Backend) bool {
	protocol := askedProtocol(b).Or("")
	if group, ok := presentRecord(s, b); ok && group.Protocol != "" {
		protocol = group.Protocol
	}
	return strings.HasSuffix(protocol, "UDP") || strings.HasSuffix(protocol, "QUIC")
}

// attributeOf joins what was seen with what the owner asks for. What was seen wins, unless a change is about to overrule it.
// byDefault is for a group that is yet to be made: an existing one may have been given anything.
func attributeOf(s *snapshot.Snapshot, b *lbowner.Backend, name string, byDefault fact.Fact[bool]) fact.Fact[Attribute] {
	asked, group := askedAttribute(b, name), GroupOf(s, b)
	seen := fact.Then(group, func(arn string) fact.Fact[Attribute] { return seenAttribute(s, arn, name) })
	wish, isAsked := asked.Get()
	present, isSeen := seen.Get()
	switch {
	case isSeen && isAsked && wish.IsOn == present.IsOn:
		wish.Evidence = slices.Concat(present.Evidence, wish.Evidence)
		return fact.Known(wish, seen.From())
	case isSeen && !isChanged(s, b):
		return seen
	case !asked.IsAbsent():
		return asked
	case !group.IsAbsent():
		return seen
	case !byDefault.IsKnown():
		return fact.Unknown[Attribute](fact.FirstGap(byDefault.Gap(), fact.Need("a valid target type", "correct it")))
	}
	isOn := byDefault.Is(true)
	value := strconv.FormatBool(isOn) + ", by default"
	shown := fact.Shows(name+" of the new target group of "+b.Subject.String(), value, originOf(b))
	return fact.Known(Attribute{IsOn: isOn, Evidence: fact.EvidenceList{shown}}, shown.From)
}

func seenAttribute(s *snapshot.Snapshot, arn, name string) fact.Fact[Attribute] {
	return fact.Then(aws.TargetGroupAttributes.Require(s, arn), func(all *aws.GroupAttributes) fact.Fact[Attribute] {
		isOn := all.Get(name)
		if isOn == nil {
			return fact.Unknown[Attribute](aws.TargetGroupAttributes.GapFor(s, arn))
		}
		shown := fact.Shows(name+" of target group "+aws.TargetGroupName(arn), strconv.FormatBool(*isOn), all.From)
		return fact.Known(Attribute{IsOn: *isOn, Evidence: fact.EvidenceList{shown}}, all.From)
	})
}

// askedAttribute is absent if the owner leaves the attribute alone.
func askedAttribute(b *lbowner.Backend, name string) fact.Fact[Attribute] {
	r := b.Request
	switch {
	case r.Gap != nil:
		return fact.Unknown[Attribute](r.Gap)
	case b.Route != nil:
		return attributeInSettings(b, name)
	case !IsSetByAnnotations(b):
		return fact.Absent[Attribute](originOf(b))
	case r.Owner == lbowner.Cloud && !r.Controller.Version.Known() && r.Service.Annotations[AttributesAnnotation] != "":
		return fact.Unknown[Attribute](kube.ServerVersions.Gap())
	case name == aws.ProxyProtocol && r.Owner != lbowner.Cloud:
		return askedHeader(b)
	}
	return attributeInAnnotations(b, name)
}

// IsSetByAnnotations reports whether the backend's owner takes attributes from AttributesAnnotation.
func IsSetByAnnotations(b *lbowner.Backend) bool {
	r, readers := b.Request, lbannotation.ServiceReaders["target-group-attributes"]
	switch {
	case r.Service == nil || !b.Service.Is(r.Service):
		return false
	case r.Owner == lbowner.Cloud:
		return r.Type == aws.Network && r.Controller.Version.AtLeast(readers.CloudNetwork...)
	}
	return r.Controller.Version.AtLeast(readers.Controller...)
}

func attributeInSettings(b *lbowner.Backend, name string) fact.Fact[Attribute] {
	layer, isSet := b.Settings.Setter(func(t kube.TargetSettings) bool { return t.Attributes[name] != "" })
	switch {
	case b.Settings.Gap != nil:
		return fact.Unknown[Attribute](b.Settings.Gap)
	case !isSet:
		return fact.Absent[Attribute](b.Route.From)
	}
	value := layer.Attributes[name]
	shown := fact.Shows(name+" in TargetGroupConfiguration "+layer.Config.Key(), value, layer.Config.From)
	return parsed(value, "", shown.About(layer.Config.Subject()))
}

// parsed is unknown for a value that is no boolean, which is a placeholder or fails the build.
func parsed(value, annotation string, shown fact.Evidence) fact.Fact[Attribute] {
	isOn, err := strconv.ParseBool(value)
	if err != nil {
		return fact.Unknown[Attribute](fact.Need("true or false as "+shown.Fact, "correct it in "+shown.From.String()))
	}
	return fact.Known(Attribute{IsOn: isOn, Evidence: fact.EvidenceList{shown}, Annotation: annotation}, shown.From)
}

func showAnnotation(object *kube.Meta, key string) fact.Evidence {
	value, isSet := object.Annotations[key]
	if !isSet {
		return fact.Shows(key+" of "+object.Key(), "not set", object.From)
	}
	return fact.Shows(key+" of "+object.Key(), strconv.Quote(value), object.From)
}

// attributeInAnnotations mirrors buildPortSpecificTargetGroupAttributes. The cloud controller has no annotation for one port.
func attributeInAnnotations(b *lbowner.Backend, name string) fact.Fact[Attribute] {
	service := b.Request.Service
	keys := []string{AttributesAnnotation + "." + b.Port.String(), AttributesAnnotation}
	if b.Request.Owner == lbowner.Cloud {
		keys = keys[1:]
	}
	for _, key := range keys {
		for _, pair := range slices.Backward(lbannotation.SplitList(service.Annotations[key])) {
			if own, value, _ := strings.Cut(pair, "="); own == name && value != "" {
				return parsed(value, key, fact.Shows(name+" in "+key+" of "+service.Key(), value, service.From))
			}
		}
		if gap := service.Unfilled(service.Annotations[key]); gap != nil {
			return fact.Unknown[Attribute](gap)
		}
	}
	return fact.Absent[Attribute](service.From)
}

// askedHeader mirrors buildTargetGroupAttributes for a Service, which switches the header off unless it is asked for.
func askedHeader(b *lbowner.Backend) fact.Fact[Attribute] {
	r, service := b.Request, b.Request.Service
	all, hasAll := service.Annotations[HeaderAnnotation]
	ports, hasPorts := service.Annotations[PortHeaderAnnotation]
	byAnnotation := func(key string, isOn bool) fact.Fact[Attribute] {
		return parsed(strconv.FormatBool(isOn), key, showAnnotation(&service.Meta, key))
	}
	switch gap := service.Unfilled(all, ports); {
	case gap != nil:
		return fact.Unknown[Attribute](gap)
	case r.Owner == lbowner.AutoMode && (hasAll || hasPorts): // AWS's guide says that it does not, and its code is not public
		return fact.Unknown[Attribute](fact.Need("whether Auto Mode reads the annotations for the PROXY protocol",
			"set "+aws.ProxyProtocol+" in "+AttributesAnnotation+" in their place"))
	case hasAll && all != "*":
		return fact.Unknown[Attribute](fact.Need(`"*" as `+HeaderAnnotation+", which takes no other value", "correct it"))
	case hasAll:
		return byAnnotation(HeaderAnnotation, true)
	case hasPorts && r.Controller.Version.AtLeast(2, 13):
		return byAnnotation(PortHeaderAnnotation, slices.Contains(lbannotation.SplitList(ports), b.Port.String()))
	}
	if asked := attributeInAnnotations(b, aws.ProxyProtocol); !asked.IsAbsent() {
		return asked
	}
	return parsed("false", "", showAnnotation(&service.Meta, HeaderAnnotation))
}

func headerOfClassic(service *kube.Service) fact.Fact[Attribute] {
	value := service.Annotations[HeaderAnnotation]
	if gap := service.Unfilled(value); gap != nil {
		return fact.Unknown[Attribute](gap)
	}
	return parsed(strconv.FormatBool(value == "*"), HeaderAnnotation, showAnnotation(&service.Meta, HeaderAnnotation))
}
