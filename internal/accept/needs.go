package accept

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var needKeys = []string{"from", "reach", "protocol", "can", "resource", "conditions", "cluster"}

// need reads one entry under needs. A mistake in it is an error, since a need that is left out would guard nothing.
func (p *parser) need(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return p.fault(node, "a need has to have the key from, and reach or can")
	}
	given := map[string][]string{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0].Value
		values, ok := valuesOf(resolved(pair[1]), key == "conditions")
		switch {
		case !slices.Contains(needKeys, key):
			return p.fault(pair[0], noSuchKey(key, needKeys))
		case given[key] != nil:
			return p.fault(pair[0], key+" is given twice; is a dash missing before the next entry?")
		case !ok && key == "conditions":
			return p.fault(pair[1], "conditions has to map each key to its value, as in aws:RequestTag/team: shop")
		case !ok:
			return p.fault(pair[1], key+" has to be a value, or a list of them")
		}
		given[key] = values
	}
	switch {
	case given["from"] == nil:
		return p.fault(node, "the need does not say whose it is, as in from: deployment/shop/orders")
	case given["can"] == nil && given["reach"] == nil:
		return p.fault(node, "the need names no action, as in can: s3:GetObject, and no target, as in reach: HOST:PORT")
	case given["can"] == nil && (given["resource"] != nil || given["conditions"] != nil):
		return p.fault(node, "resource and conditions belong to an action, as in can: s3:GetObject")
	case given["reach"] == nil && given["protocol"] != nil:
		return p.fault(node, "protocol belongs to a target, as in reach: HOST:PORT")
	}
	from := fact.Origin{Source: p.path, Line: node.Line}
	if err := cmp.Or(p.addConnections(given, from), p.addCalls(given, from)); err != nil {
		return p.fault(node, err.Error())
	}
	return nil
}

// valuesOf returns one value or a list. A map's members come as KEY=VALUE.
func valuesOf(node *yaml.Node, isMap bool) (values []string, ok bool) {
	switch {
	case isMap != (node.Kind == yaml.MappingNode):
		return nil, false
	case node.Kind == yaml.ScalarNode:
		return []string{strings.TrimSpace(node.Value)}, !isNull(node)
	case isMap:
		for pair := range slices.Chunk(node.Content, 2) {
			own, ok := valuesOf(resolved(pair[1]), false)
			if !ok {
				return nil, false
			}
			values = append(values, xslices.Map(own, func(value string) string { return pair[0].Value + "=" + value })...)
		}
		return values, true
	}
	for _, item := range node.Content {
		if item = resolved(item); item.Kind != yaml.ScalarNode || isNull(item) {
			return nil, false
		}
		values = append(values, strings.TrimSpace(item.Value))
	}
	return values, len(values) > 0
}

// mostNeeds keeps a few long lists from multiplying into millions of questions.
const mostNeeds = 10_000

var errTooManyNeeds = errors.New("there are more than the limit of 10,000 needs")

// orAny returns one empty value for none.
func orAny(values []string) []string { return append(values, "")[:max(len(values), 1)] }

// addCalls adds one for each subject, action, resource and cluster of an entry.
func (p *parser) addCalls(given map[string][]string, from fact.Origin) error {
	if given["can"] == nil {
		return nil
	}
	for _, text := range given["from"] {
		ref, err := subjectOfNeed(text)
		if err != nil {
			return err
		}
		for _, action := range given["can"] {
			for _, resource := range orAny(given["resource"]) {
				call, err := access.ParseCall(action, resource, given["conditions"])
				if err != nil {
					return err
				}
				for _, cluster := range orAny(given["cluster"]) {
					p.Needs = append(p.Needs, access.Need{Subject: ref, Call: call, Cluster: cluster, From: from})
				}
				if len(p.Needs) > mostNeeds {
					return errTooManyNeeds
				}
			}
		}
	}
	return nil
}

// subjectOfNeed takes only the form that findings have, which means the same in every run.
func subjectOfNeed(text string) (subject.Ref, error) {
	ref, err := access.ParsePrincipal(text)
	if err != nil || !ref.IsZero() {
		return ref, err
	}
	ref = subject.Parse(text)
	return ref, checkKind(ref, access.Kinds, "a role's ARN")
}

// checkKind takes what else the subject could have been, for its message.
func checkKind(ref subject.Ref, kinds []snapshot.Kind, otherwise string) error {
	kind, ok := xslices.Find(kinds, func(k snapshot.Kind) bool { return k.Spec().Subject == ref.Type })
	switch {
	case !ok || ref.Name == "":
		words := xslices.Map(kinds, func(k snapshot.Kind) string { return string(k.Spec().Subject) })
		return fmt.Errorf("%q is neither %s nor KIND/NAME, with a kind such as %s", ref.String(), otherwise, prose.Or(words))
	case kind.Spec().Scope == snapshot.InNamespace && ref.Namespace == "":
		return fmt.Errorf("%q lacks its namespace; write %s/NAMESPACE/%s", ref.String(), ref.Type, ref.Name)
	}
	return nil
}
