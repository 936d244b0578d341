package accept

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A mark is one value of the annotation or tag, with the subjects that it stands for wherever it is set.
type mark struct {
	value  string
	places []string
	// subjects gives the place of each.
	subjects map[subject.Ref]string
}

// marksIn returns the marks of a cluster, in a fixed order. It looks at some kinds that
// are never a subject too, so that a mark in the wrong place is reported.
func marksIn(s *snapshot.Snapshot) (marks []*mark) {
	byValue := map[string]*mark{}
	add := func(on map[string]string, own subject.Ref, aliases ...subject.Ref) {
		value, isSet := on[kube.IgnoreKey]
		if !isSet {
			return
		}
		if byValue[value] == nil {
			byValue[value] = &mark{value: value, subjects: map[subject.Ref]string{}}
			marks = append(marks, byValue[value])
		}
		m, place := byValue[value], own.String()
		m.places = append(m.places, place)
		for _, ref := range append(aliases, own) {
			m.subjects[ref] = place
		}
	}
	for _, t := range kube.Types() {
		for _, record := range s.Records(t.Kind) {
			if object, ok := record.(kube.Object); ok {
				add(object.Metadata().Annotations, t.Kind.Ref(object.Key()))
			}
		}
	}
	nodes := map[string]subject.Refs{}
	for _, node := range kube.Nodes.Seen(s) {
		nodes[node.InstanceID()] = append(nodes[node.InstanceID()], node.Subject())
	}
	for _, r := range aws.Instances.Seen(s) {
		add(r.Tags, r.Subject(), nodes[r.ID]...)
	}
	for _, r := range aws.ScalingGroups.Seen(s) {
		add(r.Tags, aws.NodeGroups.Ref(r.ID), aws.NodeGroups.Ref(r.GroupName()))
	}
	for _, r := range aws.NodeGroups.Seen(s) {
		add(r.Tags, aws.NodeGroups.Ref(r.ID))
	}
	for _, r := range aws.EKSClusters.Seen(s) {
		add(r.Tags, aws.EKSClusters.Ref(r.ID))
	}
	for _, r := range aws.VPCs.Seen(s) {
		add(r.Tags, aws.VPCs.Ref(r.ID))
	}
	for _, r := range aws.Subnets.Seen(s) {
		add(r.Tags, r.Subject())
	}
	for _, r := range aws.SecurityGroups.Seen(s) {
		add(r.Tags, aws.SecurityGroups.Ref(r.ID))
	}
	for _, r := range aws.BalancerTags.Seen(s) {
		add(r.Tags, subject.Type("loadbalancer").Of(r.ID))
	}
	return marks
}

// parse reads "CHECK... [expires=DATE][: REASON]". Spaces separate the words as commas do, since some tags may hold no comma.
func (m *mark) parse(all []*check.Check) (e entry, err error) {
	head, reason, _ := strings.Cut(m.value, ":")
	e.Reason = cmp.Or(strings.TrimSpace(reason), "no reason was given")
	var names []string
	for _, word := range strings.FieldsFunc(head, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if date, isExpiry := strings.CutPrefix(word, "expires="); !isExpiry {
			names = append(names, word)
		} else if e.Expires = date; !isDate(date) {
			return e, errors.New("expires= has to be followed by a date such as 2027-01-31")
		}
	}
	switch {
	case len(names) == 0:
		return e, errors.New("it names no check")
	case slices.Equal(names, []string{"false"}):
		return e, nil
	case len(names) == 1 && slices.Contains([]string{"all", "true", "*"}, names[0]):
		names = nil
	}
	e.checks, err = namesOf(all, names...)
	return e, err
}
