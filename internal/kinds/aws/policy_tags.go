package aws

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var (
	tagCondition = regexp.MustCompile(`(?i)^[\w-]+:(?:Resource|Principal)Tag/(.+)$`)
	tagVariable  = regexp.MustCompile(`(?i)\$\{\s*[\w-]+:(?:Resource|Principal)Tag/([^,}]+)`)
)

// tagsInPolicies returns the keys of the tags that the conditions and variables of the reads' policies name.
func tagsInPolicies(reads snapshot.Reads) (keys []string) {
	for _, read := range reads {
		read.EachRecord(func(_ snapshot.Kind, record snapshot.Record) {
			keys = append(keys, policyIn(record).tags()...)
			for _, piece := range piecesIn(record) {
				keys = append(keys, policyIn(piece).tags()...)
			}
		})
	}
	return xslices.SortedSet(keys)
}

// piecesIn returns those of a plan, and none for any other record.
func piecesIn(record snapshot.Record) (all pieces) {
	if plan, ok := record.(interface{ PieceLists() []*snapshot.Pieces }); ok {
		for _, list := range plan.PieceLists() {
			all = append(all, *list...)
		}
	}
	return all
}

// policyIn returns the one that a record or a piece holds, or nil.
func policyIn(holder any) *Policy {
	switch h := holder.(type) {
	case *HeldPolicy:
		return h.Policy
	case DocumentPiece:
		return h.Policy
	case EndpointPolicy:
		return h.Policy
	case *ControlPolicy:
		return h.Policy
	case *Role:
		return h.Trust
	case *VPCEndpoint:
		return h.Policy.Fact(h.From).Or(nil)
	case *Association:
		return h.Policy.Fact(h.From).Or(nil)
	}
	return nil
}

func (p *Policy) tags() (keys []string) {
	for _, statement := range value(p).Statements {
		texts := slices.Clip(statement.Resources)
		for _, condition := range statement.Conditions {
			texts = append(texts, condition.Values...)
			if match := tagCondition.FindStringSubmatch(condition.Key); match != nil {
				keys = append(keys, match[1])
			}
		}
		for _, text := range texts {
			for _, match := range tagVariable.FindAllStringSubmatch(text, -1) {
				keys = append(keys, strings.TrimSpace(match[1]))
			}
		}
	}
	return keys
}
