package cluster

import (
	"net/netip"
	"testing"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func readOf(kind snapshot.Kind, list *snapshot.List, records ...snapshot.Record) *snapshot.Read {
	read := &snapshot.Read{Source: "file"}
	for _, record := range records {
		read.Add(kind, record)
	}
	if list != nil {
		read.Lists = []snapshot.List{*list}
		read.Lists[0].Kind = kind
	}
	return read
}

func service(name, version string) *kube.Service {
	return &kube.Service{Meta: kube.Meta{Namespace: "shop", Name: name, ResourceVersion: version}}
}

func TestAbsenceNeedsACompleteList(t *testing.T) {
	denied := &fact.Gap{Needs: "Services", Get: "permission", Tried: true}
	for name, test := range map[string]struct {
		reads  []*snapshot.Read
		absent bool
	}{
		"nothing":                 {nil, false},
		"a lone object":           {[]*snapshot.Read{readOf(kube.Services, nil, service("other", "1"))}, false},
		"a list":                  {[]*snapshot.Read{readOf(kube.Services, &snapshot.List{})}, true},
		"its namespace's list":    {[]*snapshot.Read{readOf(kube.Services, &snapshot.List{Scopes: []string{"shop"}})}, true},
		"another's list":          {[]*snapshot.Read{readOf(kube.Services, &snapshot.List{Scopes: []string{"blog"}})}, false},
		"a failed list":           {[]*snapshot.Read{readOf(kube.Services, &snapshot.List{Failure: denied})}, false},
		"a first page":            {[]*snapshot.Read{readOf(kube.Services, &snapshot.List{Continues: true})}, false},
		"a first and a last page": {[]*snapshot.Read{readOf(kube.Services, &snapshot.List{Continues: true, Scopes: []string{"shop"}}), readOf(kube.Services, &snapshot.List{Scopes: []string{"zoo"}})}, true},
	} {
		s := Build(test.reads, snapshot.Options{}).After
		if got := kube.Services.Get(s, "shop/web"); got.IsAbsent() != test.absent || (got.Gap() == nil) != test.absent {
			t.Errorf("%s: got %+v", name, got)
		}
		if kube.Services.Require(s, "shop/web").Gap() == nil {
			t.Errorf("%s: what must exist is not unknown", name)
		}
	}
}

func TestTheNewerCopyWins(t *testing.T) {
	older, newer := service("web", "9"), service("web", "10")
	for _, records := range [][]snapshot.Record{{older, newer}, {newer, older}} {
		if got := kube.Services.Seen(
			Build([]*snapshot.Read{readOf(kube.Services, nil, records...)}, snapshot.Options{}).After); len(got) != 1 ||
			got[0] != newer {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAManifestKeepsWhatTheClusterFilledIn(t *testing.T) {
	observed := service("web", "1")
	observed.Type, observed.Class, observed.Addresses, observed.Ports = "LoadBalancer", "stamped", []string{
		"host",
	}, []kube.ServicePort{
		{Port: 80, NodePort: 30080},
	}
	manifest := service("web", "")
	manifest.Proposed, manifest.Type, manifest.Ports = true, "LoadBalancer", []kube.ServicePort{{Port: 80}, {Port: 443}}

	change := Build([]*snapshot.Read{readOf(kube.Services, nil, manifest, observed)}, snapshot.Options{})
	got := kube.Services.Seen(change.After)[0]
	if !got.Proposed || !got.Exists() || got.Class != "stamped" || len(got.Addresses) != 1 || got.Ports[0].NodePort != 30080 ||
		len(got.Ports) != 2 {
		t.Errorf("after: %+v", got)
	}
	if kube.Services.Seen(change.Before)[0] != observed || manifest.Ports[0].NodePort != 0 {
		t.Error("the overlay changed its input")
	}
}

func TestNodesInstanceAndZone(t *testing.T) {
	for id, want := range map[string][2]string{
		"aws:///us-east-1a/i-0abc": {"i-0abc", "us-east-1a"},
		"aws:////i-0abc":           {"i-0abc", ""},
		"i-0abc":                   {"i-0abc", ""},
		"aws:///us-east-1a/5d1/fargate-ip-10-0-1-5": {"", "us-east-1a"},
		"other://zone/i-0abc":                       {},
		"":                                          {},
	} {
		if node := (&kube.Node{ProviderID: id}); node.InstanceID() != want[0] || node.Zone() != want[1] {
			t.Errorf("%q: got %q in %q", id, node.InstanceID(), node.Zone())
		}
	}
}

func TestAddressesAreFoundWithinTheirVPC(t *testing.T) {
	eni := &aws.Interface{
		Resource:  aws.Resource{ID: "eni-1", VPC: "vpc-1"},
		Addresses: []netip.Prefix{netip.MustParsePrefix("10.0.0.5/32"), netip.MustParsePrefix("10.0.1.16/28")},
	}
	s := Build([]*snapshot.Read{readOf(aws.Interfaces, nil, eni)}, snapshot.Options{}).After
	for address, want := range map[string]bool{"10.0.0.5": true, "10.0.1.31": true, "10.0.1.32": false, "::1": false} {
		_, inOwn := aws.InterfaceAt(s, "vpc-1", netip.MustParseAddr(address))
		if _, inOther := aws.InterfaceAt(s, "vpc-2", netip.MustParseAddr(address)); inOwn != want || inOther {
			t.Errorf("%s: found in its VPC: %t, in another: %t", address, inOwn, inOther)
		}
	}
}
