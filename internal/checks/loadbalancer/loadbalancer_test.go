package loadbalancer

import (
	"slices"
	"strings"
	"testing"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

type scenario = testcheck.Scenario

// Each check's own test file adds its scenarios.
var scenarios = map[*check.Check][]scenario{}

const (
	public   = "internet-facing"
	internal = "internal"
)

func subnetID(name string) string { return ID("subnet", name) }

// applyTags runs a remedy's tag commands on a cluster, and returns their number.
func applyTags(c *Cluster, remedy check.Remedy) (applied int) {
	for _, command := range remedy.Commands() {
		words := strings.Fields(command.String())
		if words[1] != "ec2" {
			continue
		}
		at := slices.Index(words, "--tags")
		key, value, _ := strings.Cut(strings.TrimPrefix(words[at+1], "Key="), ",Value=")
		change := func(id *string, tags *[]ec2.Tag) {
			if slices.Contains(words[:at], *id) {
				if Untag(tags, key); words[2] == "create-tags" {
					Tag(tags, key, value)
				}
			}
		}
		for _, subnet := range c.Subnets {
			change(subnet.SubnetId, &subnet.Tags)
		}
		for _, group := range c.Groups {
			change(group.GroupId, &group.Tags)
		}
		applied++
	}
	return applied
}

func TestTagRemediesMendTheirFindings(t *testing.T) {
	for _, c := range []*check.Check{subnetDiscovery, ClusterTagAmbiguous, sharedSubnetDeletable} {
		mended := 0
		for _, s := range scenarios[c] {
			cluster := s.Build()
			run := func() []check.Finding {
				return testcheck.Standing(check.Run([]*check.Check{c}, Read(t, cluster.Files()).Clusters[0], ""), c)
			}
			applied := 0
			for _, f := range run() {
				applied += applyTags(cluster, f.Remedy)
			}
			if applied > 0 {
				mended++
				if left := run(); len(left) > 0 {
					t.Errorf("%s on %q outlasts its remedy: %+v", c.Name, s.Name, left)
				}
			}
		}
		if mended == 0 {
			t.Errorf("no scenario of %s has a remedy with tags", c.Name)
		}
	}
}

// Scenarios hands them to the suite, which lies outside the package since it imports every topic.
var Scenarios = scenarios
