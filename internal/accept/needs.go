package accept

import (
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

var needKeys = []string{"from", "can", "resource", "conditions", "cluster"}

// need reads one entry under needs. A mistake in it is an error, since a need that is left out would guard nothing.
func (p *parser) need(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return p.fault(node, "a need has to have the keys from and can")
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
	case given["can"] == nil:
		return p.fault(node, "the need names no action, as in can: s3:GetObject")
	}
	if err := p.addNeeds(given, fact.Origin{Source: p.path, Line: node.Line}); err != nil {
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

// addNeeds adds one for each subject, action, resource and cluster of an entry.
func (p *parser) addNeeds(given map[string][]string, from fact.Origin) error {
	orAny := func(key string) []string { return append(given[key], "")[:max(len(given[key]), 1)] }
	for _, text := range given["from"] {
		ref, err := subjectOfNeed(text)
		if err != nil {
			return err
		}
		for _, action := range given["can"] {
			for _, resource := range orAny("resource") {
				call, err := access.ParseCall(action, resource, given["conditions"])
				if err != nil {
					return err
				}
				for _, cluster := range orAny("cluster") {
					p.Needs = append(p.Needs, access.Need{Subject: ref, Call: call, Cluster: cluster, From: from})
				}
				if len(p.Needs) > mostNeeds {
					return errors.New("there are more than the limit of 10,000 needs")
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
	kind, ok := xslices.Find(access.Kinds, func(k snapshot.Kind) bool { return k.Spec().Subject == ref.Type })
	switch {
	case !ok || ref.Name == "":
		words := xslices.Map(access.Kinds, func(k snapshot.Kind) string { return string(k.Spec().Subject) })
		return ref, fmt.Errorf("%q is neither a role's ARN nor KIND/NAME, with a kind such as %s", text, prose.Or(words))
	case kind.Spec().Scope == snapshot.InNamespace && ref.Namespace == "":
		return ref, fmt.Errorf("%q lacks its namespace; write %s/NAMESPACE/%s", text, ref.Type, ref.Name)
	}
	return ref, nil
}
