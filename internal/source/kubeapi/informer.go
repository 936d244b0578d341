package kubeapi

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const (
	// relistPause is how long a list stands that may not be watched, or is refused.
	relistPause = time.Minute
	// Kubernetes rewrites the message of a combined event, which leaves the record of the old words behind.
	// A new list drops that within the time for which an event is kept anyway.
	eventLife = time.Hour
)

// An informer keeps one kind's records current. client-go's reflector drives its lists and watches.
// Unlike client-go's own informers it holds only trimmed records, and tells when the server may be gone.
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
	// only is nil if it holds all of the kind.
	only *selection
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
		for _, record := range xslices.InKeyOrder(i.records) {
			i.current.Add(i.kind, record)
		}
		if i.only != nil && len(i.only.answered) > 0 {
			answered := snapshot.List{Kind: i.kind, Scopes: xslices.SortedKeys(i.only.answered)}
			i.current.Lists = append(slices.Clip(i.listed.Lists), answered)
		}
		if i.listed.Status == snapshot.StatusRead {
			i.current.Detail = keptDetail(len(i.records))
		}
	}
	return i.current
}

// list returns where a watch goes on from, which is nil if the list gave nothing.
func (i *informer) list(ctx context.Context) *cursor {
	var read *snapshot.Read
	var from *cursor
	var answered map[string]bool
	if i.only != nil {
		read, from, answered = i.listNamed(ctx)
	} else {
		read, from = i.client.read(ctx, i.kind, i.served, func(int) {})
	}
	if ctx.Err() != nil {
		return nil
	}
	records := map[string]snapshot.Record{}
	for _, record := range read.Records[i.kind] {
		records[identityOf(record)] = record
	}
	read.Records = nil
	i.mu.Lock()
	i.listed = *read
	i.records = records
	if i.only != nil {
		i.only.answered, i.only.end = answered, from
	}
	i.current = nil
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
