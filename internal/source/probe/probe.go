// Package probe asks what the other reads only name: kubelets and kube-proxy's
// logs through the API server, each API address for its certificate, and waiting challenges' URLs.
package probe

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/apiaddress"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/parse/nodefiles"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The bounds that the manual states.
const (
	nodesPerGroup = 3
	parallel      = 8
	eachTimeout   = 5 * time.Second
	totalTimeout  = 30 * time.Second
	// kube-proxy looks for its Node as it starts, which takes a few lines, or with -v a few hundred.
	logBytes = "131072"
)

// A Getter returns what the API server has at a path. Parameters are names and values in turn.
type Getter interface {
	Get(ctx context.Context, path []string, parameters ...string) ([]byte, error)
}

// Run probes a cluster. With a nil server it only shakes hands. A probe that fails leaves its facts unknown, and does not fail
// the run.
func Run(ctx context.Context, s *snapshot.Snapshot, server Getter) snapshot.Reads {
	ctx, cancel := context.WithTimeout(ctx, totalTimeout)
	defer cancel()
	var reads snapshot.Reads
	var group errgroup.Group
	group.SetLimit(parallel)
	start := func(source string, probe func(context.Context, *snapshot.Read) error) {
		read := snapshot.LiveRead("probe", source)
		reads = append(reads, read)
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, eachTimeout)
			defer cancel()
			if err := probe(ctx, read); err != nil {
				read.Status = snapshot.StatusFailed
				read.Detail = "not answered"
				read.Remark = explain(ctx, err)
			}
			return nil
		})
	}
	for _, u := range addresses(s) {
		start("handshake with "+u.Address.String(), func(ctx context.Context, read *snapshot.Read) error {
			return shakeHands(ctx, u, read)
		})
	}
	for _, challenge := range waiting(s) {
		start("URL of challenge "+challenge.Key(), func(ctx context.Context, read *snapshot.Read) error {
			return fetch(ctx, challenge, read)
		})
	}
	for _, n := range sample(s) {
		if server == nil {
			break
		}
		start("configz of "+n.Name, func(ctx context.Context, read *snapshot.Read) error {
			return askKubelet(ctx, server, n, read)
		})
		for _, pod := range nodename.ProxyPods(s)[n.Name] {
			start("log of "+pod.Key(), func(ctx context.Context, read *snapshot.Read) error {
				return readLog(ctx, server, pod, read)
			})
		}
	}
	_ = group.Wait() // faults are in the reads
	return reads
}

func explain(ctx context.Context, err error) string {
	var denied kubeapi.DeniedError
	switch {
	case errors.As(err, &denied):
		return denied.Error()
	case ctx.Err() != nil:
		return "no answer in time"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

// sample returns the oldest, the newest and a middle node of each group, since those differ if any do.
// Each group's first comes before any second, so that running out of time costs no group all of its own.
func sample(s *snapshot.Snapshot) (chosen []*kube.Node) {
	groups := xslices.GroupByEach(hosts.All(s), func(h *hosts.Host) []string {
		if !h.IsReady() {
			return nil
		}
		role := ""
		if h.IsControlPlane() {
			role = "control plane"
		}
		return []string{cmp.Or(h.Group, h.Node.Labels["kops.k8s.io/instancegroup"]) + role + " " + h.Node.OSImage}
	})
	var rounds [nodesPerGroup][]*kube.Node
	for _, members := range xslices.InKeyOrder(groups) {
		slices.SortStableFunc(members, func(a, b *hosts.Host) int { return b.Node.Created.Compare(a.Node.Created) })
		for round, i := range []int{0, len(members) - 1, len(members) / 2}[:min(len(members), nodesPerGroup)] {
			rounds[round] = append(rounds[round], members[i].Node)
		}
	}
	return slices.Concat(rounds[:]...)
}

func askKubelet(ctx context.Context, server Getter, n *kube.Node, read *snapshot.Read) error {
	raw, err := server.Get(ctx, []string{"nodes", n.Name, "proxy", "configz"})
	if err != nil {
		return err
	}
	served, ok := config.Decode(raw)["kubeletconfig"].(map[string]any)
	if !ok {
		return errors.New("the answer is no kubelet's configuration")
	}
	from := fact.Origin{Source: read.Source, Live: true}
	m := &machine.Machine{
		Root:     read.Source,
		Node:     n.Name,
		Settings: machine.Settings{},
		Served:   config.Kubelet(served, config.At(from)),
		From:     from,
	}
	read.Add(machine.Machines, m)
	read.Detail = "clusterDNS: " + cmp.Or(m.Served.Text(machine.ClusterDNS), "none") + ", maxPods: " +
		cmp.Or(m.Served.Text(machine.MaxPods), "0")
	return nil
}

func readLog(ctx context.Context, server Getter, pod *kube.Pod, read *snapshot.Read) error {
	container := pod.Containers[slices.IndexFunc(pod.Containers, func(c kube.Container) bool { return c.Proxy != nil })]
	raw, err := server.Get(ctx, []string{"namespaces", pod.Namespace, "pods", pod.Name, "log"}, "container", container.Name,
		"limitBytes", logBytes)
	if err != nil {
		return err
	}
	log := nodefiles.Log{Part: nodefiles.NewPart(read)}
	log.Part.Pod = pod.Key()
	for i, line := range bytes.Split(raw, []byte("\n")) {
		log.Add(line, fact.Origin{Source: read.Source, Line: i + 1, Live: true})
	}
	nodefiles.Assemble([]*nodefiles.Part{log.Part})
	read.Detail = cmp.Or(log.Part.Kind, "holds no line that a check uses")
	return nil
}

// addresses returns each address once. Localhost in a node's file is that node's, and not this machine's.
func addresses(s *snapshot.Snapshot) (uses []apiaddress.Use) {
	for _, u := range apiaddress.Verified(s) {
		isSame := func(other apiaddress.Use) bool {
			return other.Address.Is(u.Address) && other.CheckedName() == u.CheckedName()
		}
		isElsewhere := u.Address.IsLocalhost() && (u.Holder == apiaddress.Kubelet || u.Holder == apiaddress.Proxy) &&
			(u.Host == nil || !u.Host.Files.Local)
		if !isElsewhere && u.Address.IsPlain() && !slices.ContainsFunc(uses, isSame) {
			uses = append(uses, u)
		}
	}
	return uses
}

func shakeHands(ctx context.Context, u apiaddress.Use, read *snapshot.Read) error {
	// The point is to see a certificate that may not verify. Nothing is sent over the connection.
	dialer := tls.Dialer{Config: &tls.Config{ServerName: u.CheckedName(), InsecureSkipVerify: true}} //nolint:gosec // See above.
	conn, err := dialer.DialContext(ctx, "tcp", u.Address.String())
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // Nothing was written.
	certificate := config.Serving(conn.(*tls.Conn).ConnectionState().PeerCertificates[0], fact.Origin{
		Source: read.Source, Live: true,
	})
	certificate.ServedAt, certificate.AskedFor = u.Address, u.CheckedName()
	read.Add(machine.Certificates, certificate)
	read.Detail = "a certificate"
	return nil
}
