package kubeapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

func connectTo(t *testing.T, cluster, user string) *Client {
	t.Helper()
	testenv.Isolate(t)
	path := filepath.Join(t.TempDir(), "config")
	name, _, _ := strings.Cut(strings.TrimPrefix(cluster, "name: "), ", ")
	config := fmt.Sprintf(
		"{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: %s, user: u}}], clusters: [{%s}], users: [{name: u, user: {%s}}]}",
		name,
		cluster,
		user,
	)
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	client, err := Connect(Options{Kubeconfig: path})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// readFrom reads from a server that has the core and apps groups, and the given lists.
func readFrom(t *testing.T, lists map[string]http.HandlerFunc, kinds ...snapshot.Kind) ([]*snapshot.Read, *snapshot.Snapshot) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch list := lists[r.URL.Path]; {
		case list != nil && r.Method == http.MethodGet:
			list(w, r)
		case r.URL.Path == "/version":
			_, _ = fmt.Fprint(w, `{"gitVersion": "v1.34.3"}`)
		case r.URL.Path == "/apis":
			_, _ = fmt.Fprint(
				w,
				`{"groups": [{"versions": [{"groupVersion": "apps/v1"}]}, {"versions": [{"groupVersion": "extensions/v1beta1"}]}]}`,
			)
		default:
			t.Errorf("unexpected request: %s %s", r.Method, r.URL)
		}
	}))
	defer server.Close()
	reads := connectTo(t, fmt.Sprintf("name: c, cluster: {server: %q}", server.URL), "").Start(t.Context(), kinds, func(int) {}).
		Wait()
	return reads, cluster.Build(reads, snapshot.Options{}).After
}

// nodePages serves three pages as protobuf, of which the second is empty.
func nodePages(t *testing.T) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf) || r.FormValue("limit") == "" {
			t.Errorf("not a paged request for protobuf: %s %v", r.URL, r.Header)
		}
		page, _ := strconv.Atoi(r.FormValue("continue"))
		list := &corev1.NodeList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NodeList"}}
		if page < 2 {
			list.Continue = strconv.Itoa(page + 1)
		}
		if page != 1 {
			list.Items = []corev1.Node{
				{
					ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", page), UID: "1"},
					Spec:       corev1.NodeSpec{ProviderID: "aws:///z/i-1"},
				},
			}
		}
		if err := protobuf.NewSerializer(nil, nil).Encode(list, w); err != nil {
			t.Error(err)
		}
	}
}

func TestEveryPageIsRead(t *testing.T) {
	var expired atomic.Bool
	reads, s := readFrom(t, map[string]http.HandlerFunc{"/api/v1/nodes": func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("continue") == "2" && !expired.Swap(true) {
			w.WriteHeader(http.StatusGone)
			return
		}
		nodePages(t)(w, r)
	}}, kube.Nodes)
	if nodes := kube.Nodes.All(s).
		Or(nil); len(nodes) != 2 || nodes[1].InstanceID() != "i-1" ||
		len(reads[0].Records[kube.Nodes]) != 2 {
		t.Errorf("got %+v: %s", nodes, reads[0].Detail)
	}
}

func TestAFailedListProvesNothing(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	body := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, text) }
	}
	for name, test := range map[string]struct {
		lastPage http.HandlerFunc
		fatal    bool
	}{
		"denied":         {status(http.StatusForbidden), false},
		"server error":   {status(http.StatusInternalServerError), true},
		"always expired": {status(http.StatusGone), true},
		"cut short":      {body("k8s\x00\x12\x40\x0a"), true},
		"only the magic": {body("k8s\x00"), true},
		"not a list":     {body("{}"), true},
	} {
		reads, s := readFrom(t, map[string]http.HandlerFunc{"/api/v1/nodes": func(w http.ResponseWriter, r *http.Request) {
			map[bool]http.HandlerFunc{false: nodePages(t), true: test.lastPage}[r.FormValue("continue") == "2"](w, r)
		}}, kube.Nodes)
		gap := kube.Nodes.All(s).Gap()
		if gap == nil || !gap.Tried || reads[0].Fatal != test.fatal || (!test.fatal && gap.Get != "permission to list nodes") {
			t.Errorf("%s: got %+v, %+v", name, gap, reads[0])
		}
	}
}

func TestOnlyWhatIsServedIsAskedFor(t *testing.T) {
	_, s := readFrom(
		t,
		map[string]http.HandlerFunc{"/apis/extensions/v1beta1/ingresses": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(
				w,
				`{"kind": "IngressList", "items": [{"metadata": {"name": "web", "namespace": "shop"}, "spec": {"backend": {"serviceName": "web", "servicePort": 80}}}]}`,
			)
		}},
		kube.Bindings,
		kube.Ingresses,
		kube.EndpointSlices,
	)
	if ingress, ok := kube.Ingresses.Find(s, "shop/web"); !ok || len(ingress.Backends) != 1 || ingress.Proposed {
		t.Errorf("got the Ingress %+v", ingress)
	}
	if !kube.Bindings.In(s, "shop").IsKnown() || kube.EndpointSlices.In(s, "shop").IsKnown() {
		t.Error("an unserved custom resource is an empty list, and unserved EndpointSlices are not")
	}
}

func TestAKindInAnUnknownVersionIsNotAnEmptyList(t *testing.T) {
	const api = kube.GatewayGroup + "/v9"
	reply := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) }
	}
	_, s := readFrom(t, map[string]http.HandlerFunc{
		"/apis":        reply(`{"groups": [{"versions": [{"groupVersion": "` + api + `"}]}]}`),
		"/apis/" + api: reply(`{"resources": [{"name": "gateways"}]}`),
	}, kube.Gateways, kube.HTTPRoutes)
	if gap := kube.Gateways.Unlisted(s); gap == nil || !strings.Contains(gap.Needs, api) {
		t.Errorf("the gap of the Gateways is %+v", gap)
	}
	if gap := kube.HTTPRoutes.Unlisted(s); gap != nil {
		t.Errorf("no version has routes, and their gap is %+v", gap)
	}
}

func TestHints(t *testing.T) {
	const exec = `exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: never-run, `
	for _, test := range []struct {
		cluster, user string
		want          Hints
	}{
		{
			`name: "arn:aws:eks:eu-west-1:111122223333:cluster/prod", cluster: {server: "https://127.0.0.1:1"}`,
			exec + `args: [eks, get-token], env: [{name: AWS_PROFILE, value: ops}]}`,
			Hints{"https://127.0.0.1:1", "prod", "eu-west-1", "111122223333", "ops", ""},
		},
		{
			`name: alias, cluster: {server: "https://me:secret@127.0.0.1:1"}`,
			exec + `args: [--region, us-east-2, eks, get-token, --cluster-name=shop, --profile, dev]}`,
			Hints{"https://127.0.0.1:1", "shop", "us-east-2", "", "dev", ""},
		},
		{`name: shop.ap-south-1.eksctl.io, cluster: {server: "https://127.0.0.1:1"}`, "", Hints{"https://127.0.0.1:1", "shop", "ap-south-1", "", "", ""}},
	} {
		if got := connectTo(t, test.cluster, test.user).Hints; got != test.want {
			t.Errorf("got %+v, want %+v", got, test.want)
		}
	}
}

func TestAutoModesBindingsAreRead(t *testing.T) {
	raw := `{"metadata": {"name": "web", "namespace": "shop"}, "spec": {"targetGroupARN": "arn:web", "serviceRef": {"name": "web", "port": 80}}}`
	read := &snapshot.Read{}
	resource := kube.Lookup("eks.amazonaws.com/v1", "TargetGroupBinding")
	record, err := resource.Decode([]byte(raw), kube.Place{})
	if err != nil {
		t.Fatal(err)
	}
	read.Add(resource.Kind, record)
	if _, ok := kube.Bindings.Find(cluster.Build([]*snapshot.Read{read}, snapshot.Options{}).After, "shop/web"); !ok {
		t.Error("it is not among the bindings")
	}
}
