package kubeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const (
	// pulse is how often the server has to show that it is there. The named ConfigMaps, which may not be watched, are fetched
	// with it.
	pulse = 15 * time.Second
	// longestReconnect bounds the pause between attempts to reach a server that is gone.
	longestReconnect = 10 * time.Second
)

// A Mirror keeps the cluster's records current, and knows when they are not.
type Mirror struct {
	// Hints and Kubeconfig are those of the context at the start, which the mirror stays with.
	Hints      Hints
	Kubeconfig *machine.Kubeconfig

	opts    Options
	kinds   []snapshot.Kind
	changed chan struct{}
	settled chan struct{}
	settle  func()

	mu sync.Mutex
	// link is nil while the server is lost, and loss says why.
	link     *link
	loss     string
	lastGood time.Time
	// wasRead holds the kinds that have ever been read.
	wasRead map[snapshot.Kind]bool
}

// A link is one unbroken connection's view.
type link struct {
	client    *Client
	served    map[string]bool
	informers map[snapshot.Kind]*informer
	// polled holds the kinds that are fetched at each pulse.
	polled map[snapshot.Kind]*snapshot.Read
}

// reads returns the records of those kinds that are followed.
func (l *link) reads(kinds ...snapshot.Kind) (reads snapshot.Reads) {
	for _, kind := range kinds {
		if i := l.informers[kind]; i != nil {
			reads = append(reads, i.read())
		}
	}
	return reads
}

// NewMirror loads the kubeconfig. It sends no request.
func NewMirror(opts Options, kinds []snapshot.Kind) (*Mirror, error) {
	client, err := Connect(opts)
	if err != nil {
		return nil, err
	}
	m := &Mirror{
		Hints: client.Hints, Kubeconfig: client.Kubeconfig, opts: opts, kinds: kinds, loss: "Kubernetes has not been read yet",
		changed: make(chan struct{}, 1), settled: make(chan struct{}), wasRead: map[snapshot.Kind]bool{},
	}
	m.settle = sync.OnceFunc(func() { close(m.settled) })
	if client.Kubeconfig != nil {
		m.opts.Context = client.Kubeconfig.Context // kubectl config use-context must not move it to another cluster
	}
	return m, nil
}

// Changed tells of a change that a check could see, and of the server being lost or found.
func (m *Mirror) Changed() <-chan struct{} { return m.changed }

// Settled is closed once the first attempt to read has ended, well or not.
func (m *Mirror) Settled() <-chan struct{} { return m.settled }

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Health returns when the records were last known to be whole and current, and why they are not now, or "".
func (m *Mirror) Health() (lastGood time.Time, fault string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lastGood, m.fault()
}

// fault takes a denial for one only if the kind was read before, or if nothing can be listed.
func (m *Mirror) fault() (fault string) {
	if m.link == nil {
		return m.loss
	}
	denial, listsAny := "", false
	for _, kind := range m.kinds {
		read := m.link.polled[kind]
		if i := m.link.informers[kind]; i != nil {
			read = new(i.lastList())
			listsAny = listsAny || read.Status == snapshot.StatusRead
		}
		switch {
		case read == nil:
		case read.Status == snapshot.StatusRead:
			m.wasRead[kind] = true
		case read.Fatal || (read.Status == snapshot.StatusFailed && m.wasRead[kind]):
			fault = cmp.Or(fault, read.Detail)
		case read.Status == snapshot.StatusFailed:
			denial = cmp.Or(denial, read.Detail)
		}
	}
	if !listsAny {
		return cmp.Or(fault, denial)
	}
	return fault
}

// Now returns the records as a read that has ended, and the client, which is nil while the server is lost. Its records are then
// not given.
func (m *Mirror) Now() (*Session, *Client) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.link == nil {
		return Unavailable(m.kinds, m.loss, true), nil
	}
	reads := maps.Clone(m.link.polled)
	for kind, i := range m.link.informers {
		reads[kind] = i.read()
	}
	return newSession(m.kinds, func(_ *Session, kind snapshot.Kind) *snapshot.Read { return reads[kind] }), m.link.client
}

// Run follows the cluster until ctx ends. Each connection loads the kubeconfig anew, and so takes up renewed credentials.
func (m *Mirror) Run(ctx context.Context) {
	defer m.settle()
	_ = reconnectPauses(
		longestReconnect).Until(ctx, true, true, func(ctx context.Context) (bool, error) { // it ends only with ctx
		if err := m.follow(ctx); err != nil && ctx.Err() == nil {
			m.set(nil, err.Error())
		}
		return false, nil
	})
}

func (m *Mirror) set(l *link, loss string) {
	m.mu.Lock()
	isNews := m.link != l || m.loss != loss
	m.link, m.loss = l, loss
	if m.fault() == "" {
		m.lastGood = time.Now()
	}
	m.mu.Unlock()
	if m.settle(); isNews {
		notify(m.changed)
	}
}

// follow returns when the server is lost, or with nil when it has come to serve other APIs.
func (m *Mirror) follow(ctx context.Context) error {
	client, err := Connect(m.opts)
	if err != nil {
		return err
	} else if client.Hints.Server != m.Hints.Server {
		return fmt.Errorf("the kubeconfig now names the server %s in place of %s; restart kubeseam to watch that one",
			client.Hints.Server, m.Hints.Server)
	}
	version, served, err := client.greet(ctx)
	if err != nil {
		return errors.New(client.Explain(ctx, err))
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	l, suspected := &link{client: client, served: served, informers: map[snapshot.Kind]*informer{}}, make(chan struct{}, 1)
	var listing sync.WaitGroup
	start := func(kind snapshot.Kind, only *selection) {
		i := &informer{client: client, kind: kind, served: served, only: only, changed: func() { notify(m.changed) }}
		if kind == kube.Events {
			i.relistAfter = eventLife
		}
		listing.Add(1)
		running.Go(func() {
			from := i.list(ctx)
			m.mu.Lock()
			l.informers[kind] = i
			m.mu.Unlock()
			i.changed()
			listing.Done()
			i.run(ctx, from, func() { notify(suspected) })
		})
	}
	for _, kind := range m.kinds {
		t := kube.TypeOf(kind)
		if t != nil && t.Plural != "" && t.Keys == nil && !t.Discovered && kind != kube.SettingMaps &&
			!isSuperseded(kind, served) {
			start(kind, nil)
		}
	}
	listing.Wait()
	for {
		if slices.Contains(m.kinds, snapshot.Kind(kube.SettingMaps)) {
			// They are not asked for until some workload names one.
			if named, i := kube.NamedMaps(l.reads(namingKinds...)), l.informers[kube.SettingMaps]; i != nil {
				i.narrowTo(ctx, named)
			} else if len(named) > 0 {
				start(kube.SettingMaps, &selection{named: named})
				listing.Wait()
			}
		}
		m.poll(ctx, l, version, served)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		m.set(l, "")
		select {
		case <-ctx.Done():
		case <-suspected:
		case <-time.After(pulse):
		}
		if version, served, err = client.greet(ctx); err != nil {
			return errors.New(client.Explain(ctx, err))
		} else if served != nil && !servesTheSame(served, l.served) {
			return nil
		}
	}
}

// servesTheSame looks only at the APIs that are read.
func servesTheSame(now, before map[string]bool) bool {
	for _, t := range kube.Types() {
		for _, version := range t.Versions {
			if before != nil && slices.ContainsFunc(version.APIs, func(api string) bool { return now[api] != before[api] }) {
				return false
			}
		}
	}
	return true
}

func (m *Mirror) poll(ctx context.Context, l *link, version *snapshot.Read, served map[string]bool) {
	workloads := l.reads(kube.Deployments, kube.DaemonSets)
	polled := map[snapshot.Kind]*snapshot.Read{kube.ServerVersions: version}
	for _, kind := range m.kinds {
		if t := kube.TypeOf(kind); t != nil && t.Keys != nil {
			polled[kind] = l.client.readNamed(ctx, kind, append(namedByFlags(workloads), t.Keys...))
		} else if kind == kube.Definitions {
			polled[kind] = l.client.readDefinitions(ctx, served)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !reflect.DeepEqual(l.polled, polled) {
		l.polled = polled
		notify(m.changed)
	}
}
