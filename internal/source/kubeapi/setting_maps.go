package kubeapi

import (
	"context"
	"maps"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// mapsPageSize is small since a ConfigMap may hold a megabyte, and a page is in memory whole.
const mapsPageSize = 100

// namingKinds are those whose objects name ConfigMaps.
var namingKinds = []snapshot.Kind{kube.Pods, kube.Deployments, kube.DaemonSets}

// readSettingMaps lists all ConfigMaps, and keeps the settings of the named ones. The read is nil if none is named.
func (c *Client) readSettingMaps(ctx context.Context, named map[string]bool, progress func(int)) (*snapshot.Read, *cursor) {
	if len(named) == 0 {
		return nil, nil
	}
	read, end := c.readOnly(ctx, kube.SettingMaps, named, nil, progress)
	for i, list := range read.Lists {
		if list.Failure == nil { // it says nothing of those that were dropped
			read.Lists[i].Scopes = keysWithin(named, end)
		}
	}
	if read.Status == snapshot.StatusFailed && !read.Fatal {
		read.Status, read.Routine = snapshot.StatusSkipped, true
		read.Detail = strings.TrimPrefix(read.Detail, "denied: ") + ", which is optional"
	}
	return read, end
}

// keysWithin returns those that a list which ended at the cursor would have shown. It never returns nil, which stands for all.
func keysWithin(keys map[string]bool, end *cursor) []string {
	return append([]string{}, xslices.Filter(xslices.SortedKeys(keys), func(key string) bool {
		return end != nil && (end.namespace == "" || strings.HasPrefix(key, end.namespace+"/"))
	})...)
}

// A selection narrows an informer to the ConfigMaps that are named. The informer's lock guards it.
type selection struct {
	// named is replaced, and never changed.
	named map[string]bool
	// answered holds those of which a list or an event has told.
	answered map[string]bool
	// end is that of the last list, or nil if that gave nothing.
	end *cursor
}

// listNamed is the informer's list.
func (i *informer) listNamed(ctx context.Context) (read *snapshot.Read, end *cursor, answered map[string]bool) {
	i.mu.Lock()
	named := i.only.named
	i.mu.Unlock()
	if read, end = i.client.readSettingMaps(ctx, named, func(int) {}); read == nil {
		read = &snapshot.Read{Source: listSource(i.kind), Live: true, Status: snapshot.StatusSkipped, Routine: true}
	}
	answered = map[string]bool{}
	for _, key := range keysWithin(named, end) {
		answered[key] = true
	}
	read.Lists = xslices.Filter(read.Lists, func(list snapshot.List) bool { return list.Failure != nil })
	return read, end, answered
}

// follows reports whether the object with the key is kept, and notes that the watch has told of it.
func (i *informer) follows(key string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.only == nil {
		return true
	}
	if i.only.named[key] && !i.only.answered[key] {
		i.only.answered[key], i.current = true, nil
	}
	return i.only.named[key]
}

// narrowTo drops the ConfigMaps that are no longer named, and fetches those that newly are, with one list for each namespace.
func (i *informer) narrowTo(ctx context.Context, named map[string]bool) {
	i.mu.Lock()
	if !maps.Equal(i.only.named, named) {
		i.only.named, i.current = named, nil
		maps.DeleteFunc(i.records, func(key string, _ snapshot.Record) bool { return !named[key] })
		maps.DeleteFunc(i.only.answered, func(key string, _ bool) bool { return !named[key] })
	}
	end := i.only.end
	missing := xslices.Filter(keysWithin(named, end), func(key string) bool { return !i.only.answered[key] })
	i.mu.Unlock()

	for namespace, keys := range xslices.GroupBy(missing, func(key string) string { return key[:strings.IndexByte(key, '/')] }) {
		read := snapshot.LiveRead("Kubernetes", listSource(i.kind))
		at := &cursor{resource: end.resource, api: end.api, namespace: namespace, only: named}
		if i.client.list(ctx, at, read, func(int) {}) != nil || len(read.Lists) > 0 {
			continue // they stay unknown, and are asked for again at the next pulse
		}
		found := xslices.GroupBy(read.Records[i.kind], snapshot.Record.Key)
		i.mu.Lock()
		for _, key := range keys {
			// Whatever has told of it meanwhile is followed by each later change, which this list is not.
			if !i.only.answered[key] && found[key] != nil {
				i.records[key] = found[key][0]
			}
			i.only.answered[key], i.current = true, nil
		}
		i.mu.Unlock()
		i.changed()
	}
}
