package kubeapi

import (
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const (
	// The server ends a watch after this time or up to twice it, and the next one goes on from there.
	watchLength = 2 * time.Minute
	// relistPause is how long a list stands that may not be watched, or is refused.
	relistPause = time.Minute
	// Kubernetes rewrites the message of a combined event, which leaves the record of the old words behind.
	// A new list drops that within the time for which an event is kept anyway.
	eventLife = time.Hour
)

// An informer keeps one kind's records current, by a list and then a watch. Those of client-go
// hold whole objects, and go on serving them in silence while the server is gone.
type informer struct {
	client  *Client
	kind    snapshot.Kind
	served  map[string]bool
	changed func()
	// relistAfter is 0 if a sound watch needs no new list.
	relistAfter time.Duration

	mu sync.Mutex
	// listed is the outcome of the last list, without its records.
	listed  snapshot.Read
	records map[string]snapshot.Record
	// current is nil once the records have changed.
	current *snapshot.Read
}

// identityOf tells objects apart. An event's record has no name, and its repeats differ in when they began.
func identityOf(record snapshot.Record) string {
	switch r := record.(type) {
	case kube.Object:
		return r.Metadata().Key()
	case *logs.Line:
		return r.Key() + r.First.UTC().Format(time.RFC3339)
	}
	return record.Key()
}

// read returns the records as they are now, in the form that a list gives them.
func (i *informer) read() *snapshot.Read {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.current == nil {
		i.current = new(i.listed)
		for _, key := range slices.Sorted(maps.Keys(i.records)) {
			i.current.Add(i.kind, i.records[key])
		}
		if i.listed.Status == snapshot.StatusRead {
			i.current.Detail = keptDetail(len(i.records))
		}
	}
	return i.current
}

// list returns where a watch goes on from, which is nil if the list gave nothing.
func (i *informer) list(ctx context.Context) *cursor {
	read, from := i.client.read(ctx, i.kind, i.served, func(int) {})
	if ctx.Err() != nil {
		return nil
	}
	records := map[string]snapshot.Record{}
	for _, record := range read.Records[i.kind] {
		records[identityOf(record)] = record
	}
	read.Records = nil
	i.mu.Lock()
	i.listed, i.records, i.current = *read, records, nil
	i.mu.Unlock()
	i.changed()
	return from
}

// lastList returns the outcome of the last list, without its records.
func (i *informer) lastList() snapshot.Read {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.listed
}

func (i *informer) setListed(change func(*snapshot.Read)) {
	i.mu.Lock()
	change(&i.listed)
	i.current = nil
	i.mu.Unlock()
	i.changed()
}

// run follows the changes after a list until ctx ends. It calls suspect when the server may be gone.
func (i *informer) run(ctx context.Context, from *cursor, suspect func()) {
	for pause := time.Second; ctx.Err() == nil; from = i.list(ctx) {
		wait, began := relistPause, time.Now()
		var err error
		for from != nil && err == nil && wait > 0 {
			if err = i.watch(ctx, from); err == nil {
				err = sleep(ctx, time.Second)
			}
			if err == nil && i.relistAfter > 0 && time.Since(began) > i.relistAfter {
				wait = 0
			}
		}
		if time.Since(began) > relistPause {
			pause = time.Second
		}
		switch {
		case ctx.Err() != nil:
			return
		case apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err):
			i.setListed(func(r *snapshot.Read) { r.Remark = "it may not be watched, so it is listed once a minute" })
		case err != nil || i.lastList().Fatal:
			// The list that follows mends the records, or marks them as failed.
			wait, pause = pause, min(2*pause, relistPause)
			suspect()
		}
		if sleep(ctx, wait) != nil {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// watch takes events until the server ends the stream, and moves the cursor along.
func (i *informer) watch(ctx context.Context, at *cursor) error {
	length := watchLength + rand.N(watchLength) //nolint:gosec // It only keeps the watches from ending together.
	// A stream that outlives its time is dead.
	ctx, cancel := context.WithTimeout(ctx, length+stallTimeout)
	defer cancel()
	stream, err := i.client.listRequest(at).SetHeader("Accept", "application/json").Timeout(0).MaxRetries(0).
		Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", at.version).
		Param("timeoutSeconds", strconv.Itoa(int(length.Seconds()))).Stream(ctx)
	if err != nil {
		return err
	}
	defer stream.Close() //nolint:errcheck // It was only read.
	for decoder := jsontext.NewDecoder(stream, lenient.Syntax); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object jsontext.Value  `json:"object"`
		}
		if err := json.UnmarshalDecode(decoder, &event); errors.Is(err, io.EOF) || (err != nil && isPassing(err)) {
			return nil // a proxy or --request-timeout may cut it, and the next one shows whether the server is there
		} else if err != nil {
			return err
		}
		if err := i.take(event.Type, event.Object, at); err != nil {
			return err
		}
	}
}

func (i *informer) take(what watch.EventType, raw []byte, at *cursor) error {
	if what == watch.Error {
		var refusal apierrors.StatusError
		return errors.Join(json.Unmarshal(raw, &refusal.ErrStatus, lenient.Syntax), &refusal)
	}
	var object struct {
		Metadata struct {
			Namespace       string `json:"namespace"`
			Name            string `json:"name"`
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
	}
	if err := json.Unmarshal(raw, &object, lenient.Syntax); err != nil {
		return err
	}
	if at.version = object.Metadata.ResourceVersion; what == watch.Bookmark {
		return nil
	}
	record, err := at.resource.Decode(raw, kube.Place{Origin: fact.Origin{Source: listSource(i.kind), Live: true}})
	if err != nil {
		return err
	}
	key := (&kube.Meta{Namespace: object.Metadata.Namespace, Name: object.Metadata.Name}).Key()
	if record != nil {
		key = identityOf(record)
	}
	if what == watch.Deleted {
		record = nil
	}
	if i.store(key, record) {
		i.changed()
	}
	return nil
}

// store takes nil for a record that is gone, and reports whether a check could tell the difference.
func (i *informer) store(key string, record snapshot.Record) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	old := i.records[key]
	matters := !isAlike(old, record)
	if record == nil {
		delete(i.records, key)
	} else {
		i.records[key] = record
	}
	if old != nil || record != nil {
		i.current = nil
	}
	return matters
}

// isAlike leaves out what changes all the time by itself. Nothing else may hold the fresh record yet.
func isAlike(old, fresh snapshot.Record) bool {
	was, wasObject := old.(kube.Object)
	if now, isObject := fresh.(kube.Object); isObject && wasObject {
		meta := now.Metadata()
		defer func(version string) { meta.ResourceVersion = version }(meta.ResourceVersion)
		meta.ResourceVersion = was.Metadata().ResourceVersion
	}
	if node, ok := fresh.(*kube.Node); ok && wasObject {
		same := *node
		same.Heartbeat = old.(*kube.Node).Heartbeat
		fresh = &same
	}
	return reflect.DeepEqual(old, fresh)
}
