package files

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Health replies do not name their target group or load balancer. They take it
// from a name or id in their file's name, or from the only candidate.

type candidates struct {
	kind       *snapshot.Kind
	noun, hint string
	byWord     map[string][]string // the IDs that a name or id can mean
	ids        map[string]bool
}

func (c *candidates) add(id string, words ...string) {
	c.ids[id] = true
	for _, word := range words {
		if !slices.Contains(c.byWord[word], id) {
			c.byWord[word] = append(c.byWord[word], id)
		}
	}
}

func settleHealth(reads []*snapshot.Read) {
	groups := candidates{snapshot.TargetHealth, "target group", "describe-target-groups", map[string][]string{}, map[string]bool{}}
	addGroup := func(arn string) {
		groups.add(arn, snapshot.TargetGroupName(arn), arn[strings.LastIndexByte(arn, '/')+1:])
	}
	for _, group := range snapshot.RecordsOf[*snapshot.TargetGroup](snapshot.TargetGroups, reads...) {
		addGroup(group.ID)
	}
	for _, binding := range snapshot.RecordsOf[*snapshot.Binding](snapshot.Bindings, reads...) {
		addGroup(binding.TargetGroup)
	}
	groups.settle(reads)

	classics := candidates{snapshot.InstanceHealth, "load balancer", "describe-load-balancers", map[string][]string{}, map[string]bool{}}
	for _, balancer := range snapshot.RecordsOf[*snapshot.Balancer](snapshot.ClassicBalancers, reads...) {
		classics.add(balancer.ID, balancer.Name)
	}
	classics.settle(reads)
}

func (c *candidates) settle(reads []*snapshot.Read) {
	total := len(snapshot.RecordsOf[*snapshot.Health](c.kind, reads...))
	for _, read := range reads {
		replies := snapshot.RecordsOf[*snapshot.Health](c.kind, read)
		if len(replies) == 0 {
			continue
		}
		id := c.named(read.Source)
		if id == "" && total == 1 && len(c.ids) == 1 {
			id = slices.Collect(maps.Keys(c.ids))[0]
		}
		if id != "" && len(replies) == 1 {
			replies[0].ID = id
			continue
		}
		delete(read.Records, c.kind)
		read.Remark = "not used, since " + c.kind.Name + " does not name its " + c.noun +
			"; save each reply to a file with that name in its own, beside the reply of " + c.hint
	}
}

// named returns the one candidate that the file's name, or else its folder's, holds. The longest name wins.
func (c *candidates) named(path string) string {
	for _, name := range []string{filepath.Base(path), filepath.Base(filepath.Dir(path))} {
		var longest string
		for _, word := range wordsIn(name) {
			if len(word) > len(longest) && len(c.byWord[word]) == 1 {
				longest = word
			}
		}
		if longest != "" {
			return c.byWord[longest][0]
		}
	}
	return ""
}

// wordsIn returns every stretch of name that begins and ends at a separator,
// leaving out the words of the command, which a target group may also be called.
func wordsIn(name string) []string {
	for _, command := range []string{"describe-target-health", "target-health", "describe-instance-health", "instance-health"} {
		name = strings.Replace(name, command, "", 1)
	}
	return snapshot.Stretches(name)
}
