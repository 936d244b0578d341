package lab

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubeseam/kubeseam/internal/model/calls"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A callLog holds the calls that passed on their way to moto, each as its action and the keys of the tags that it sent.
type callLog struct {
	url  string
	mu   sync.Mutex
	seen map[string]bool
}

func recordCalls(t testing.TB) *callLog {
	log := &callLog{seen: map[string]bool{}}
	moto := httputil.NewSingleHostReverseProxy(must(url.Parse(os.Getenv("AWS_ENDPOINT_URL")))(t))
	moto.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // moto refuses one that is cut short
		r.Body = io.NopCloser(bytes.NewReader(body))
		form, _ := url.ParseQuery(string(body)) // JSON gives no action
		// moto gets one call at a time, since it does not lock its own tables.
		log.mu.Lock()
		defer log.mu.Unlock()
		log.seen[spellCall(actionOf(r, form), tagKeysIn(form))] = true
		moto.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	log.url = server.URL
	return log
}

// take returns the calls since it last did.
func (l *callLog) take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer clear(l.seen)
	return xslices.SortedKeys(l.seen)
}

var (
	signedService = regexp.MustCompile(`([\w-]+)/aws4_request`)
	tagKeyField   = regexp.MustCompile(`^(?:TagSpecification\.\d+\.Tag|Tag|Tags\.member)\.\d+\.Key$`)
)

func actionOf(r *http.Request, form url.Values) string {
	service := signedService.FindStringSubmatch(r.Header.Get("Authorization"))
	_, target, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	switch name := form.Get("Action") + target; {
	case service != nil && name != "":
		return service[1] + ":" + name
	case r.Method == http.MethodGet && r.URL.Path == "/clusters/"+clusterName:
		return "eks:DescribeCluster"
	}
	return r.Method + " " + r.URL.Path
}

func tagKeysIn(form url.Values) (keys []string) {
	for field := range form {
		if tagKeyField.MatchString(field) {
			keys = append(keys, form.Get(field))
		}
	}
	return keys
}

func spellCall(action string, tagKeys []string) string {
	return strings.Join(append([]string{action}, xslices.SortedSet(tagKeys)...), " ")
}

// listedCalls returns the calls that role-permission-missing is sure that a component has work for.
func listedCalls(s *snapshot.Snapshot, component string) (listed []string) {
	for _, user := range calls.Users(s) {
		for _, need := range user.Parts[0].Needs {
			if user.Name == component && need.Doubt == nil && need.HasWork.Is(true) {
				listed = append(listed, spellCall(need.Action, slices.Collect(maps.Keys(need.RequestTags.Values))))
			}
		}
	}
	return listed
}

func requireListed(t testing.TB, made, listed []string) {
	t.Helper()
	for _, call := range made {
		if !slices.Contains(listed, call) {
			t.Errorf("its list lacks %s", call)
		}
	}
}
