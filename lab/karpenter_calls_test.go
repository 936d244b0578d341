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

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/model/calls"
	"github.com/kubeseam/kubeseam/internal/source"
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
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // moto refuses one that is cut short
		r.Body = io.NopCloser(bytes.NewReader(body))
		form, _ := url.ParseQuery(string(body)) // JSON gives no action
		log.mu.Lock()
		log.seen[spellCall(actionOf(r, form), tagKeysIn(form))] = true
		log.mu.Unlock()
		moto.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	log.url = server.URL
	return log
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

// requireCallsListed requires that the model has each call that Karpenter made, with the same keys of tags.
func (k *karpenter) requireCallsListed(t *testing.T) {
	s := must(source.Gather(t.Context(), source.Options{Live: true, Kinds: check.Needs([]*check.Check{{Needs: calls.Needs}})}))(t).Clusters[0].After
	var listed []string
	for _, user := range calls.Users(s) {
		for _, need := range user.Parts[0].Needs {
			if user.Name == "Karpenter" && need.Doubt == nil {
				listed = append(listed, spellCall(need.Action, slices.Collect(maps.Keys(need.RequestTags.Values))))
			}
		}
	}
	k.calls.mu.Lock()
	defer k.calls.mu.Unlock()
	made := xslices.SortedKeys(k.calls.seen)
	t.Logf("Karpenter made these calls:\n%s", strings.Join(made, "\n"))
	if !slices.ContainsFunc(made, func(call string) bool { return strings.HasPrefix(call, "ec2:CreateFleet ") }) {
		t.Error("it did not try a launch")
	}
	for _, call := range made {
		if !slices.Contains(listed, call) {
			t.Errorf("its list lacks %s", call)
		}
	}
}
