package accept

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A mark is one value of the annotation or tag, with the subjects that it stands for wherever it is set.
type mark struct {
	value  string
	places []string
	// subjects gives the place of each.
	subjects map[string]string
}

// marksIn returns the marks of a cluster, in a fixed order. It looks at some kinds that
// are never a subject too, so that a mark in the wrong place is reported.
func marksIn(s *snapshot.Snapshot) (marks []*mark) {
	byValue := map[string]*mark{}
	add := func(on map[string]string, kind, key string, aliases ...string) {
		value, isSet := on[snapshot.IgnoreKey]
		if !isSet {
			return
		}
		if byValue[value] == nil {
			byValue[value] = &mark{value: value, subjects: map[string]string{}}
			marks = append(marks, byValue[value])
		}
		m, place := byValue[value], kind+"/"+key
		m.places = append(m.places, place)
		for _, subject := range append(aliases, place) {
			m.subjects[subject] = place
		}
	}
	for kind, objects := range snapshot.SubjectObjects(s) {
		for _, object := range objects {
			add(object.Annotations, kind, object.Key())
		}
	}
	nodes := map[string][]string{}
	for _, node := range snapshot.NodesOf(s).Seen() {
		nodes[node.InstanceID()] = append(nodes[node.InstanceID()], "node/"+node.Name)
	}
	for _, r := range snapshot.InstancesOf(s).Seen() {
		add(r.Tags, "instance", r.ID, nodes[r.ID]...)
	}
	for _, r := range snapshot.ScalingGroupsOf(s).Seen() {
		add(r.Tags, "nodegroup", r.ID, "nodegroup/"+cmp.Or(r.Tags["eks:nodegroup-name"], r.ID))
	}
	for _, r := range snapshot.NodeGroupsOf(s).Seen() {
		add(r.Tags, "nodegroup", r.ID)
	}
	for _, r := range snapshot.EKSClustersOf(s).Seen() {
		add(r.Tags, "cluster", r.ID)
	}
	for _, r := range snapshot.VPCsOf(s).Seen() {
		add(r.Tags, "vpc", r.ID)
	}
	for _, r := range snapshot.SubnetsOf(s).Seen() {
		add(r.Tags, "subnet", r.ID)
	}
	for _, r := range snapshot.SecurityGroupsOf(s).Seen() {
		add(r.Tags, "security-group", r.ID)
	}
	for _, r := range snapshot.BalancerTagsOf(s).Seen() {
		add(r.Tags, "loadbalancer", r.ID)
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
