package kubeapi

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func mapJSON(name, database string) string {
	return fmt.Sprintf(`{"metadata": {"name": %q, "namespace": "shop", "uid": "1", "resourceVersion": "7"},
		"data": {"DB_HOST": "%s.c9akq2xw7tzu.us-east-1.rds.amazonaws.com"}}`, name, database)
}

func listOf(items ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"metadata": {"resourceVersion": "5"}, "items": [%s]}`, strings.Join(items, ","))
	}
}

func podNaming(maps ...string) http.HandlerFunc {
	var sources []string
	for _, name := range maps {
		sources = append(sources, fmt.Sprintf(`{"configMapRef": {"name": %q}}`, name))
	}
	return listOf(`{"metadata": {"name": "p", "namespace": "shop", "uid": "1"},
		"spec": {"containers": [{"name": "c", "envFrom": [` + strings.Join(sources, ",") + `]}]}}`)
}

func TestOnlyTheNamedConfigMapsOfAListAreKept(t *testing.T) {
	_, s := readFrom(t, map[string]http.HandlerFunc{
		"/api/v1/pods":       podNaming("named", "missing"),
		"/api/v1/configmaps": listOf(mapJSON("named", "a"), mapJSON("other", "b")),
	}, kube.Pods, kube.SettingMaps)
	if keys := kube.SettingMaps.Keys(s); !slices.Equal(keys, []string{"shop/named"}) {
		t.Errorf("got %v", keys)
	}
	if len(kube.SettingsIn(s, "shop/named").Or(kube.MapSettings{}).Values["DB_HOST"].Hosts) != 1 ||
		!kube.SettingsIn(s, "shop/missing").IsAbsent() || kube.SettingsIn(s, "shop/other").Gap() == nil {
		t.Error("the named one is known, the missing one absent, and the one that was dropped unknown")
	}
}

func TestConfigMapsAreNotListedIfNoneIsNamed(t *testing.T) {
	reads, _ := readFrom(t, map[string]http.HandlerFunc{"/api/v1/pods": podNaming()}, kube.Pods, kube.SettingMaps)
	if len(reads) != 1 {
		t.Errorf("got %d reads", len(reads))
	}
}

func TestADeniedListOfConfigMapsIsNoFailure(t *testing.T) {
	deny := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }
	reads, s := readFrom(t, map[string]http.HandlerFunc{"/api/v1/pods": podNaming("named"), "/api/v1/configmaps": deny},
		kube.Pods, kube.SettingMaps)
	gap := kube.SettingsIn(s, "shop/named").Gap()
	if gap == nil || gap.Get != "permission to list configmaps in all namespaces" || reads[1].Status != snapshot.StatusSkipped {
		t.Errorf("got %+v from %+v", gap, reads[1])
	}
	if kube.ConfigMaps.GapForMore(s).Tried {
		t.Error("the denial is also taken for that of the ConfigMaps that are asked for by name")
	}
}

func TestAnInformerFollowsTheNamedConfigMaps(t *testing.T) {
	events := make(chan string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("watch") == "" {
			listOf(mapJSON("first", "a"), mapJSON("second", "b"))(w, r)
			return
		}
		for {
			w.(http.Flusher).Flush()
			select {
			case text := <-events:
				_, _ = fmt.Fprintln(w, text)
			case <-r.Context().Done():
				return
			}
		}
	}))
	defer server.Close()
	changed := make(chan struct{}, 1)
	i := &informer{
		client: connectTo(t, fmt.Sprintf("name: c, cluster: {server: %q}", server.URL), ""), kind: kube.SettingMaps,
		only: &selection{named: map[string]bool{"shop/first": true}}, changed: func() { notify(changed) },
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	from := i.list(ctx)
	running.Go(func() { i.run(ctx, from, func() {}) })

	await := func(want string) {
		t.Helper()
		for {
			s, got := snapshot.Build(snapshot.Reads{i.read()}), ""
			for _, key := range []string{"shop/first", "shop/second", "shop/third"} {
				switch found := kube.SettingsIn(s, key); {
				case found.IsKnown():
					got += found.Or(kube.MapSettings{}).Values["DB_HOST"].Hosts[0].Name[:1]
				case found.IsAbsent():
					got += "-"
				default:
					got += "?"
				}
			}
			if got == want {
				return
			}
			select {
			case <-changed:
			case <-time.After(time.Minute):
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
	await("a??")
	events <- event("MODIFIED", mapJSON("second", "x"))
	events <- event("MODIFIED", mapJSON("first", "c"))
	await("c??")
	i.narrowTo(ctx, map[string]bool{"shop/second": true, "shop/third": true})
	await("?b-")
	events <- event("ADDED", mapJSON("third", "d"))
	events <- event("DELETED", mapJSON("second", "b"))
	await("?-d")
}
