package picture

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

func drawChecked(t *testing.T, c *Cluster, only string) *Picture {
	t.Helper()
	selected, err := check.Select(checks.All(), []string{only}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s := c.Snapshot(t)
	return Draw(s, check.Run(selected, snapshot.Change{After: s}, "").Findings)
}

// nodesOf returns the nodes of each zone, with their subnets' tier and name.
func nodesOf(p *Picture) (places []string, nodes []Part) {
	for _, tier := range p.Tiers {
		for i, cell := range tier.Cells {
			for _, subnet := range cell.Subnets {
				for _, node := range subnet.Nodes {
					places, nodes = append(places,
						fmt.Sprintf("%s|%s|%s|%s", tier.Name, p.Zones[i].Name, subnet.Name, node.Name)), append(nodes, node)
				}
			}
		}
	}
	return places, nodes
}

func TestLoadBalancerIsMarkedWhereItIsMissing(t *testing.T) {
	c := Kops("v1.32.1")
	c.AddClassic(c.AddService("orders"), "internet-facing", "public-a")
	c.AddClassic(c.AddService("sound"), "internet-facing", "public-a", "public-b", "public-c")
	p := drawChecked(t, c, "lb-zone-missing")

	var got []string
	for _, span := range p.Balancers.Spans {
		got = append(got, span.Name+" "+span.Fault().String())
		for _, leg := range span.Legs {
			got = append(got, leg.Name+leg.Fault().String())
		}
	}
	if want := []string{
		"service/shop/orders error",
		"public-a",
		"error",
		"error",
		"service/shop/sound ",
		"public-a",
		"public-b",
		"public-c",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	_, nodes := nodesOf(p)
	for _, node := range nodes {
		if isCutOff := node.Name == "worker-b" ||
			node.Name == "worker-c"; (len(node.Marks) > 0) != isCutOff ||
			node.Fault() != 0 {
			t.Errorf("only the nodes without traffic are in the evidence, and none is a subject: %+v", node)
		}
	}
}

func TestStrandedVolumeLiesInAMarkedZoneWithoutNodes(t *testing.T) {
	p := drawChecked(t, StrandedVolume(), "volume-zone-stranded")
	if zone := p.Zones[2]; zone.Name != "us-east-1c" || zone.Nodes != 0 || zone.Fault() != check.Error ||
		p.Zones[0].Fault() != 0 {
		t.Errorf("zones: %+v", p.Zones)
	}
	if volumes := p.Volumes[2]; len(volumes) != 1 || volumes[0].Fault() != check.Error ||
		!p.Shows(volumes[0].Marks[0].FindingID) {
		t.Errorf("volumes: %+v", p.Volumes)
	}
	if group := p.Groups.Spans[0]; group.Name != "nodegroup/workers" || group.Fault() != check.Error {
		t.Errorf("group: %+v", group)
	}
}

func TestNodesArePlacedByWhatWasRead(t *testing.T) {
	for withheld, want := range map[string]string{
		"":                      "Private subnets|us-east-1a|private-a|worker-a",
		"aws/instances.json":    "Private subnets|us-east-1a|private-a|worker-a",
		"aws/route-tables.json": "Subnets, routes not known|us-east-1a|private-a|worker-a",
		"aws/subnets.json":      "Nodes|us-east-1a|" + ID("subnet", "private-a") + "|worker-a",
		"aws/*":                 "Nodes|us-east-1a||worker-a",
		"k8s/*":                 "Private subnets|us-east-1a|private-a|" + ID("i", "prodworker-a"),
	} {
		p := Draw(With(OnEKS(""), Without(withheld))().Snapshot(t), nil)
		if places, _ := nodesOf(p); len(places) != len(Zones) || places[0] != want {
			t.Errorf("without %q: got %q, want first %q", withheld, places, want)
		}
		lacksKubernetes, lacksSubnets := withheld == "k8s/*", withheld == "aws/*" || withheld == "aws/subnets.json"
		for list, want := range map[string]bool{"Nodes": lacksKubernetes, "Services": lacksKubernetes, "subnets": lacksSubnets} {
			if slices.Contains(p.Unread(), list) != want {
				t.Errorf("without %q it has as unread %q", withheld, p.Unread())
			}
		}
	}
}

func TestUnreadLoadBalancerIsNotMissing(t *testing.T) {
	c := Kops("v1.32.1")
	c.AddClassic(c.AddService("orders"), "internal", "private-a")
	c.Withhold("aws/elb*")
	if span := Draw(c.Snapshot(t), nil).Balancers.Spans[0]; span.IsMissing || span.Legs != nil {
		t.Errorf("got %+v", span)
	}
}

func TestAnotherClustersFindingMarksNothing(t *testing.T) {
	p := Draw(EKS("").Snapshot(t), []check.Finding{
		{ID: "theirs", Cluster: "staging", Severity: check.Error, Subjects: testenv.Subjects("node/worker-a")},
		{ID: "ours", Cluster: "prod", Severity: check.Note, Subjects: testenv.Subjects("node/worker-a")},
	})
	if _, nodes := nodesOf(p); p.Shows("theirs") || len(nodes[0].Marks) != 1 || nodes[0].Marks[0].Number != 2 {
		t.Errorf("got %+v", nodes[0])
	}
}

func TestStacksKeepTheFaultyApartFromTheSound(t *testing.T) {
	var parts []Part
	for i := range 1000 {
		part := Part{Kind: Node, Name: fmt.Sprint("n", i)}
		if i >= 900 {
			part.Marks = []Mark{{Number: i, FindingID: fmt.Sprint(i), Severity: check.Warning, IsSubject: true}}
		}
		parts = append(parts, part)
	}
	parts[999].Marks[0].Severity = check.Error

	var got []string
	for _, part := range newMarker("", nil).stack(parts) {
		got = append(got, fmt.Sprint(part.Name, " ", part.Fault(), " ", len(part.Marks)+part.MoreMarks))
	}
	if want := []string{
		"n999 error 1",
		"n900 warning 1",
		"n901 warning 1",
		"n902 warning 1",
		"96 nodes warning 96",
		"900 nodes  0",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
