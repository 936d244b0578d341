package kubeapi

import (
	"context"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// namedByFlags returns the keys of the ConfigMaps that proxies are told to read. The API server would refuse the request for
// a malformed one, and so fail the read of all.
func namedByFlags(workloads snapshot.Reads) (keys []string) {
	for _, kind := range []*snapshot.KindOf[*kube.Workload]{kube.Deployments, kube.DaemonSets} {
		for _, w := range kind.ReadIn(workloads...) {
			for _, c := range w.Containers {
				if l := c.Listening.Fact(w.From).Or(nil); l != nil && kube.IsObjectKey(l.ConfigMap) {
					keys = append(keys, l.ConfigMap)
				}
			}
		}
	}
	return keys
}

// readNamed asks for each of the keys. The answer that there is none proves that one absent, and no other.
func (c *Client) readNamed(ctx context.Context, kind snapshot.Kind, keys []string) *snapshot.Read {
	t := kube.TypeOf(kind)
	keys = xslices.SortedSet(keys)
	read := snapshot.LiveRead("Kubernetes", "get "+t.Plural)
	records, faults := make([]snapshot.Record, len(keys)), make([]error, len(keys))
	// Any workload can name one, so their number has no bound.
	const mostAtOnce = 16
	var group errgroup.Group
	group.SetLimit(mostAtOnce)
	for i, key := range keys {
		group.Go(func() error {
			namespace, name, _ := strings.Cut(key, "/")
			faults[i] = c.getJSON(ctx, func(raw []byte) (err error) {
				records[i], err = t.Versions[0].Decode(raw,
					kube.Place{Origin: fact.Origin{Source: "get configmap " + key, Live: true}})
				return err
			}, "/api/v1/namespaces", namespace, t.Plural, name)
			return nil
		})
	}
	_ = group.Wait() // each has its own fault
	answered, denied := []string{}, []string(nil)
	for i, key := range keys {
		switch err := faults[i]; {
		case err == nil:
			records[i].(kube.Object).Metadata().Proposed = false
			read.Add(kind, records[i])
		case apierrors.IsNotFound(err):
			answered = append(answered, key)
		case apierrors.IsForbidden(err):
			denied = append(denied, key)
		default:
			read.Fail(c.Explain(ctx, err))
		}
	}
	read.Lists = []snapshot.List{{Kind: kind, Scopes: answered}}
	switch permission := "permission to get the " + t.Plural + " " + prose.List(denied); {
	case read.Fatal:
		read.Miss(kind)
	case len(denied) > 0:
		read.Status, read.Detail = snapshot.StatusFailed, "denied: needs "+permission
		read.Deny(kind, permission)
	default:
		read.Detail = keptDetail(len(read.Records[kind]))
	}
	return read
}
