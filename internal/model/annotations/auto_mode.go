package annotations

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const (
	accessLog     = "access-log-enabled"
	logsAttribute = "access_logs.s3.enabled"
)

// A successor is the attribute that Auto Mode reads in the place of an annotation, and the annotation that holds it.
type successor struct{ annotation, attribute string }

var successors = map[string]successor{
	crossZone:                     {"attributes", "load_balancing.cross_zone.enabled"},
	accessLog:                     {"attributes", logsAttribute},
	"access-log-s3-bucket-name":   {"attributes", "access_logs.s3.bucket"},
	"access-log-s3-bucket-prefix": {"attributes", "access_logs.s3.prefix"},
	"proxy-protocol":              {"target-group-attributes", "proxy_protocol_v2.enabled"},
}

// judgeForAutoMode covers an annotation that the AWS Load Balancer Controller reads, and Auto Mode does not.
func (w *wish) judgeForAutoMode() fact.Fact[bool] {
	next, hasSuccessor := successors[w.Name]
	switch {
	case w.Name == "group.name":
		return w.judgeGroupName()
	case w.says("", "false", "none"):
		return w.met()
	case !hasSuccessor:
		return w.unmet(Unread, "what the owner gets", "nothing in its place", w.Object.From)
	}
	has := w.attributes(next.annotation)
	// A bucket and a prefix mean nothing without the logs, whose own problem then speaks for them.
	isMoot := strings.HasPrefix(w.Name, "access-log-s3-") && has[logsAttribute] != "true"
	if gap := w.Object.Unfilled(w.Value, w.Object.Annotations[w.words.Key(next.annotation)]); gap != nil {
		return fact.Unknown[bool](gap)
	}
	wanted := asAttribute(w.Name, w.Value)
	if value, isSet := has[next.attribute]; isMoot || value == wanted || (isSet && redact.IsCut(wanted)) {
		return w.met()
	}
	// The remedy sets the whole annotation, so it takes in what the others ask for too.
	for name, other := range successors {
		if value := w.Object.Annotations[w.words.Key(name)]; other.annotation == next.annotation && value != "" &&
			has[other.attribute] == "" && !redact.IsCut(value) {
			has[other.attribute] = asAttribute(name, value)
		}
	}
	has[next.attribute] = wanted
	pairs := xslices.Map(xslices.SortedKeys(has), func(key string) string { return key + "=" + has[key] })
	w.RightKey, w.RightValue = w.words.Key(next.annotation), strings.Join(pairs, ",")
	if redact.IsCut(wanted) {
		w.RightPlace = next.attribute + " in the annotation " + w.RightKey
	}
	return w.unmet(Unread, "what the owner gets", "no "+next.attribute+" of that value in "+w.RightKey, w.Object.From)
}

// asAttribute returns an annotation's value as its successor spells it.
func asAttribute(name, value string) string {
	if on, err := strconv.ParseBool(value); err == nil && (name == crossZone || name == accessLog) {
		return strconv.FormatBool(on)
	}
	if name == "proxy-protocol" {
		return "true"
	}
	return value
}

func (w *wish) attributes(name string) map[string]string {
	values := map[string]string{}
	for _, pair := range lbannotation.SplitList(w.Object.Annotations[w.words.Key(name)]) {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	return values
}

// judgeGroupName compares the group that an Ingress asks for with the one that its class puts it in.
func (w *wish) judgeGroupName() fact.Fact[bool] {
	members := lbowner.GroupOf(w.s, w.request).Members
	params := members[slices.Index(w.request.Subjects, w.Subject)].Params
	switch gap := w.Object.Unfilled(w.Value); {
	case w.Value == params.Group || w.Value == "":
		return w.met()
	case gap != nil || params.Unfilled(params.Group) != nil:
		return fact.Unknown[bool](fact.FirstGap(gap, params.Unfilled(params.Group)))
	case params.Name == "":
		w.RightPlace = "spec.group.name of an IngressClassParams that its class names"
		return w.unmet(Unread, "IngressClassParams of its class", "none, so it gets a load balancer of its own", w.Object.From)
	}
	w.RightPlace = "spec.group.name of IngressClassParams " + params.Name + ", which holds for every Ingress of the class"
	group := params.Group
	if group == "" {
		group = "none, so each Ingress gets a load balancer of its own"
	}
	return w.unmet(Unread, "group in IngressClassParams "+params.Name, group, params.From)
}
