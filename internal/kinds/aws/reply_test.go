package aws

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Two services answer with the same key, and neither says what about.
var keyPolicies, diskPolicies = definePolicies("key", "key-1", "key-2"), definePolicies("disk", "disk-1")

func definePolicies(noun string, ids ...string) *snapshot.KindOf[*Resource] {
	candidates := func(snapshot.Reads) map[string][]string {
		return xslices.GroupBy(ids, func(id string) string { return id })
	}
	return define(Type{
		Name: noun + " policies", Commands: once("test get-policy"), Unnamed: &Naming{Noun: noun, Candidates: candidates},
	}, object("SharedPolicy", func(_ *string, from fact.Origin) *Resource { return &Resource{From: from} }))
}

func TestRepliesThatShareAKeyAreToldByTheirFiles(t *testing.T) {
	var reads snapshot.Reads
	for _, file := range []string{"policy-key-2.json", "disk-1/policy.json", "policy.json"} {
		read := &snapshot.Read{Source: file}
		for _, reply := range RepliesWith("SharedPolicy") {
			records, err := reply.Decode([]byte(`"{}"`), fact.Origin{Source: file})
			if err != nil {
				t.Fatal(err)
			}
			read.Add(reply.Kind, records[0])
		}
		reads = append(reads, read)
	}
	NameReplies(reads)
	keys, disks := keyPolicies.ReadIn(reads...), diskPolicies.ReadIn(reads...)
	if len(keys) != 1 || keys[0].ID != "key-2" || len(disks) != 1 || disks[0].ID != "disk-1" {
		t.Errorf("got %+v and %+v", keys, disks)
	}
	if reads[0].Remark != "" || reads[1].Remark != "" || reads[2].Remark == "" {
		t.Errorf("the remarks are %q, %q and %q", reads[0].Remark, reads[1].Remark, reads[2].Remark)
	}
}
