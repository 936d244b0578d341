package storage

import (
	"fmt"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

// Each node has 30 pods with a volume each. A third of the pods wait on the empty zone, and their requests come in 1,000 sizes.
func BenchmarkChecks(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			reads := append(testcluster.Read(b, testcluster.StrandedVolume().Files()).Reads, largeRead(nodes))
			for b.Loop() {
				if found := check.Run(Checks, cluster.Build(reads, snapshot.Options{}), "").Findings; len(found) != 1 ||
					len(found[0].Subjects) < 20*nodes {
					b.Fatalf("%d findings, want one with every waiting pod and its claim", len(found))
				}
			}
		})
	}
}

func largeRead(nodes int) *snapshot.Read {
	read := &snapshot.Read{}
	for i := range 30 * nodes {
		name, node, zone := fmt.Sprint("item-", i), fmt.Sprint("item-", i%nodes), testcluster.Region+testcluster.Zones[i%nodes%2]
		if i < nodes {
			meta := kube.Meta{Name: name, Labels: map[string]string{volumes.ZoneKey: zone}}
			read.Add(kube.Nodes, &kube.Node{Meta: meta, Ready: "True", Allocatable: kube.Resources{CPU: 64000, Pods: 110}})
			read.Add(kube.CSINodes, &kube.CSINode{Meta: meta, Drivers: []string{volumes.EBS}})
		}
		if i%3 == 0 {
			node, zone = "", testcluster.Region+"c"
		}
		meta := kube.Meta{Namespace: testcluster.Namespace, Name: name}
		read.Add(kube.Volumes, &kube.Volume{
			Meta: kube.Meta{Name: name, Labels: map[string]string{volumes.ZoneKey: zone}}, Driver: volumes.EBS,
		})
		read.Add(kube.Claims, &kube.Claim{Meta: meta, Volume: name, Bound: true})
		read.Add(kube.Pods, &kube.Pod{
			Meta:      meta,
			Node:      node,
			Claims:    []string{meta.Key()},
			Placement: &kube.Placement{},
			Requests:  kube.Resources{CPU: int64(i % 1000), Pods: 1},
		})
	}
	return read
}
