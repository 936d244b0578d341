package annotations

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/prose"
)

// plain returns the value as a person reads it, to whom case and spaces mean nothing.
func (w *wish) plain() string { return strings.ToLower(strings.TrimSpace(w.Value)) }

func (w *wish) says(words ...string) bool { return slices.Contains(words, w.plain()) }

// wantedScheme returns what the author meant, or "" if that is anyone's guess.
func (w *wish) wantedScheme() aws.Scheme {
	if w.Name == "internal" {
		return lbowner.SchemeOf(!w.says("", "false", "f", "no", "off", "0", "internet-facing"))
	}
	if w.says("private", "true") {
		return aws.Internal
	}
	if w.says("public", "external", "internet") {
		return aws.InternetFacing
	}
	nearest, _ := prose.Nearest(w.plain(), []string{string(aws.Internal), string(aws.InternetFacing)}, lbannotation.MostTypos)
	return aws.Scheme(nearest)
}

func (w *wish) judgeScheme() fact.Fact[bool] {
	r, wanted := w.request, w.wantedScheme()
	w.RightKey, w.RightValue = w.words.Key("scheme"), string(wanted)
	if !reads(r, "scheme") {
		w.RightKey, w.RightValue = w.words.Key("internal"), strconv.FormatBool(wanted == aws.Internal)
	}
	scheme := r.Scheme()
	existing, exists := r.Existing.Get()
	w.LeavesPublic = wanted == aws.Internal && scheme.Is(aws.InternetFacing)
	w.Replaces = exists && wanted != "" && existing.Scheme != wanted

	hasScheme := reads(r, "scheme") && w.Object.Annotations[w.words.Key("scheme")] != ""
	_, isValid := lbowner.ParseScheme(w.Value)
	switch isRead := w.Flaw == none; {
	case isRead && r.Asked.IsAbsent() && w.Name == "scheme" && !isValid:
		return w.rejected("accepts only internal and internet-facing")
	case isRead && r.Asked.IsAbsent() && w.Name == "internal" && !hasScheme:
		return w.rejected("accepts only true and false")
	case isRead && r.Owner != lbowner.Cloud && r.Asked.Or("") == wanted:
		return w.met() // the controller replaces a load balancer that differs
	case scheme.Gap() != nil:
		return fact.Unknown[bool](scheme.Gap())
	case wanted == "" || scheme.IsAbsent() || scheme.Is(wanted):
		return w.met()
	case isRead && r.Service == nil:
		return w.met() // an IngressClassParams overrules it, which is what that is for
	}
	flaw := Misread
	if r.Asked.Is(wanted) {
		flaw = TooLate
	} else if hasScheme {
		flaw = Overruled
	}
	return w.unmet(flaw, w.balancerName()+" scheme", string(scheme.Or("")), scheme.From())
}

// balancerName begins the name of a fact about the load balancer.
func (w *wish) balancerName() string {
	if existing, ok := w.request.Existing.Get(); ok && !w.request.Creates().Is(true) {
		return "load balancer " + existing.Name + ":"
	}
	return "resulting"
}

func (w *wish) judgeType() fact.Fact[bool] {
	r := w.request
	var wanted aws.BalancerType
	switch {
	case w.says("nlb", "network", "nlb-ip", "external"):
		wanted = aws.Network
	case w.says("alb", "application"):
		wanted = aws.Application
	case w.says("clb", "elb", "classic"):
		wanted = aws.Classic
	}
	if wanted == "" || wanted == r.Type {
		return w.met()
	}
	if gap := r.Existing.Gap(); gap != nil {
		return fact.Unknown[bool](gap)
	}
	w.RightValue, w.Replaces = strings.Replace(w.plain(), "network", "nlb", 1), r.Existing.IsKnown()
	flaw := Misread
	switch {
	case wanted == aws.Application || r.Owner != lbowner.Cloud:
		w.RightKey = ""
	case w.Value == "nlb":
		flaw = TooLate
	case w.Value == w.RightValue:
		w.RightValue = "nlb" // this release does not know of the other controller
	}
	return w.unmet(flaw, w.balancerName()+" type", string(r.Type), r.Existing.From())
}

func (w *wish) judgeTargetType() fact.Fact[bool] {
	w.RightValue = w.plain()
	for _, b := range w.backends {
		switch got := b.TargetType; {
		case got.Gap() != nil && (w.Flaw != none || w.Value != w.plain() || !w.says("ip", "instance")):
			return fact.Unknown[bool](got.Gap())
		case got.IsAbsent() && got.From() == w.Object.From && w.Flaw == none:
			if !w.says("ip", "instance") {
				w.RightValue = ""
			}
			return w.rejected("accepts only instance and ip")
		// A Service's own annotation may override an Ingress's, which is no mistake.
		case w.Flaw == none && w.Value == w.plain():
		case got.IsKnown() && !w.IsOnBackend && w.says("ip", "instance") && !got.Is(inet.TargetType(w.plain())):
			w.Backend = b
			return w.unmet(Misread, "resulting target type", string(got.Or("")), got.From())
		}
	}
	return w.met()
}

func (w *wish) judgeSubnets() fact.Fact[bool] {
	r := w.request
	if w.Flaw == none {
		if r.Subnets.Params != "" {
			return w.met()
		}
		named := subnets.Named(w.s, r)
		switch choice, gap := named.Unpack(); {
		case gap != nil:
			return fact.Unknown[bool](gap)
		case choice.Failure != "":
			w.RightValue = ""
			outcome := fact.ShowsAbsence("its reader", "fails: "+choice.Failure, named.From())
			return w.unmet(Rejected, outcome.Fact, outcome.Value, outcome.From, aws.Subnets.Refs(r.Subnets.Named...)...)
		case subnets.RepairOf(r) != subnets.ByHand:
			return w.met()
		}
	}
	placement := subnets.Place(w.s, r)
	if placement.Gap != nil {
		return fact.Unknown[bool](placement.Gap)
	}
	names := lbannotation.SplitList(w.Value)
	ids := []string{}
	agrees := true
	for _, subnet := range placement.Subnets {
		ids = append(ids, subnet.ID)
		agrees = agrees && (slices.Contains(names, subnet.ID) || slices.Contains(names, subnet.Tags["Name"]))
	}
	if len(ids) == 0 || (agrees && len(ids) == len(names)) {
		return w.met()
	}
	w.Replaces = r.Existing.IsKnown() && subnets.RepairOf(r) == subnets.ByHand
	return w.unmet(TooLate, w.balancerName()+" subnets", strings.Join(ids, ","), r.Existing.From(), aws.Subnets.Refs(ids...)...)
}
