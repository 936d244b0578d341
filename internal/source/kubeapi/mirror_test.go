package kubeapi

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

// A nodeServer lists and watches Nodes. An empty event ends the watch that takes it.
type nodeServer struct {
	url, kubeconfig string
	events          chan string

	mu           sync.Mutex
	token, items string
	mayNotWatch  bool
	mayNotList   bool
	lists        int
	watchedFrom  []string
}

func nodeJSON(name string, version int) string {
	return fmt.Sprintf(`{"metadata": {"name": %q, "uid": "1", "resourceVersion": "%d"}}`, name, version)
}

func event(what, object string) string {
	return fmt.Sprintf(`{"type": %q, "object": %s}`, what, object)
}

func (s *nodeServer) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *nodeServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	isWatch := false
	s.with(func() {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+s.token:
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/services") && r.FormValue("watch") == "":
			_, _ = fmt.Fprint(w, `{"metadata": {"resourceVersion": "5"}, "items": []}`)
		case !strings.HasSuffix(r.URL.Path, "/nodes"):
			_, _ = fmt.Fprint(w, "{}")
		case s.mayNotList:
			w.WriteHeader(http.StatusForbidden)
		case r.FormValue("watch") == "":
			s.lists++
			_, _ = fmt.Fprintf(w, `{"metadata": {"resourceVersion": "5"}, "items": [%s]}`, s.items)
		case s.mayNotWatch:
			w.WriteHeader(http.StatusForbidden)
		default:
			isWatch, s.watchedFrom = true, append(s.watchedFrom, r.FormValue("resourceVersion"))
		}
	})
	for isWatch {
		w.(http.Flusher).Flush()
		select {
		case text := <-s.events:
			_, _ = fmt.Fprintln(w, text)
			isWatch = text != ""
		case <-r.Context().Done():
			return
		}
	}
}

func (s *nodeServer) signIn(t *testing.T, server, token string) {
	t.Helper()
	config := fmt.Sprintf(
		`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
		clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}], users: [{name: u, user: {token: %s}}]}`,
		server,
		token,
	)
	if err := os.WriteFile(s.kubeconfig, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
}

func mirrorOf(t *testing.T, s *nodeServer, more ...snapshot.Kind) *Mirror {
	t.Helper()
	testenv.Isolate(t)
	server := httptest.NewTLSServer(s)
	s.url, s.kubeconfig, s.events, s.token, s.items = server.URL, filepath.Join(t.TempDir(), "config"), make(
		chan string), "first", nodeJSON("a", 1)
	s.signIn(t, s.url, "first")
	m, err := NewMirror(Options{Kubeconfig: s.kubeconfig}, append([]snapshot.Kind{kube.Nodes}, more...))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { m.Run(ctx) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
		server.Close()
	})
	<-m.Settled()
	return m
}

// await looks only when the mirror says that something has changed.
func await(t *testing.T, m *Mirror, what string, holds func(nodes []string, reads []*snapshot.Read) bool) {
	t.Helper()
	for {
		session, _ := m.Now()
		var nodes []string
		for _, node := range kube.Nodes.ReadIn(session.Wait()...) {
			nodes = append(nodes, node.Name)
		}
		if holds(nodes, session.Wait()) {
			return
		}
		select {
		case <-m.Changed():
		case <-time.After(time.Minute):
			t.Fatalf("want %s, got %v and %+v", what, nodes, session.Wait()[0])
		}
	}
}

func awaitNodes(t *testing.T, m *Mirror, want ...string) {
	t.Helper()
	await(t, m, fmt.Sprint(want), func(nodes []string, _ []*snapshot.Read) bool { return slices.Equal(nodes, want) })
}

func awaitFault(t *testing.T, m *Mirror, words string) {
	t.Helper()
	await(t, m, words, func(nodes []string, reads []*snapshot.Read) bool {
		_, fault := m.Health()
		return strings.Contains(fault, words) && len(nodes) == 0 && reads[0].Fatal
	})
}

func TestMirrorFollowsEvents(t *testing.T) {
	s := &nodeServer{}
	m := mirrorOf(t, s)
	awaitNodes(t, m, "a")
	s.events <- event("ADDED", nodeJSON("b", 6))
	awaitNodes(t, m, "a", "b")
	s.events <- event("BOOKMARK", `{"metadata": {"resourceVersion": "9"}}`)
	s.events <- ""
	s.events <- " "
	s.events <- event("DELETED", nodeJSON("a", 10))
	awaitNodes(t, m, "b")
	s.with(func() {
		if s.lists != 1 || !slices.Equal(s.watchedFrom, []string{"5", "9"}) {
			t.Errorf("a watch that ends goes on from its last version: got %d lists, and watches from %v", s.lists, s.watchedFrom)
		}
		s.items = nodeJSON("c", 20)
	})
	s.events <- event("ERROR", `{"kind": "Status", "code": 410, "reason": "Expired"}`)
	awaitNodes(t, m, "c")
}

func TestMirrorTakesUpNewCredentialsOfTheSameServer(t *testing.T) {
	s := &nodeServer{}
	m := mirrorOf(t, s)
	s.events <- " " // the watch has begun
	s.with(func() { s.token = "second" })
	s.events <- ""
	awaitFault(t, m, "may have expired")
	s.signIn(t, "https://127.0.0.1:1", "second")
	awaitFault(t, m, "now names the server")
	before, _ := m.Health()
	s.signIn(t, s.url, "second")
	awaitNodes(t, m, "a")
	if after, fault := m.Health(); fault != "" || !after.After(before) {
		t.Errorf("got %q, last good at %v and then %v", fault, before, after)
	}
}

func TestMirrorListsWhatItMayNotWatch(t *testing.T) {
	m := mirrorOf(t, &nodeServer{mayNotWatch: true})
	await(t, m, "a remark", func(nodes []string, reads []*snapshot.Read) bool {
		return len(nodes) == 1 && strings.Contains(reads[0].Remark, "may not be watched")
	})
}

func TestADenialIsAFaultIfItIsNewOrOfEverything(t *testing.T) {
	faultOf := func(m *Mirror) string { _, fault := m.Health(); return fault }
	if fault := faultOf(mirrorOf(t, &nodeServer{mayNotList: true}, kube.Services)); fault != "" {
		t.Errorf("what was never allowed is only unknown: got %q", fault)
	}
	if fault := faultOf(mirrorOf(t, &nodeServer{mayNotList: true})); !strings.Contains(fault, "denied") {
		t.Errorf("with nothing allowed: got %q", fault)
	}
	s := &nodeServer{}
	m := mirrorOf(t, s, kube.Services)
	s.events <- " "
	s.with(func() { s.mayNotList = true })
	s.events <- event("ERROR", `{"kind": "Status", "code": 410, "reason": "Expired"}`)
	await(t, m, "a fault", func([]string, []*snapshot.Read) bool {
		return strings.Contains(faultOf(m), "permission to list nodes")
	})
}

func TestASoundWatchGivesWayToAListThatIsDue(t *testing.T) {
	s := &nodeServer{}
	m := mirrorOf(t, s)
	s.events <- " "
	m.link.informers[kube.Nodes].relistAfter = time.Nanosecond
	s.with(func() { s.items = nodeJSON("b", 20) })
	s.events <- ""
	awaitNodes(t, m, "b")
}

func TestOnlyWhatACheckSeesIsAChange(t *testing.T) {
	node := func(version, ready string, heartbeat int64) *kube.Node {
		return &kube.Node{Meta: kube.Meta{Name: "a", ResourceVersion: version}, Ready: ready, Heartbeat: time.Unix(heartbeat, 0)}
	}
	beating := node("2", "True", 2)
	if !isAlike(node("1", "True", 1), beating) || beating.ResourceVersion != "2" || isAlike(beating, node("3", "False", 2)) ||
		isAlike(nil, beating) ||
		!isAlike(nil, nil) {
		t.Error("a heartbeat is no change, and a condition is one")
	}
}
