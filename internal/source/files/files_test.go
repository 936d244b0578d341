package files

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const servicesYAML = `apiVersion: v1
items:
- apiVersion: v1
  kind: Service
  metadata:
    name: kube-dns
    namespace: kube-system
    uid: 0f8fad5b-d9cb-469f-a165-70867728950e
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      note: |
        - not an entry
        {
        ---
    name: web
    namespace: shop
    uid: "2"
  spec:
    type: LoadBalancer
kind: List
metadata:
  resourceVersion: ""
`

const servicesJSON = `{
  "apiVersion": "v1",
  "items": [
    {
      "apiVersion": "v1",
      "kind": "Service",
      "metadata": {"name": "kube-dns", "namespace": "kube-system", "uid": "1"}
    },
    {
      "apiVersion": "v1",
      "kind": "Service",
      "metadata": {"name": "web", "namespace": "shop", "uid": "2"},
      "spec": {"type": "LoadBalancer"}
    }
  ],
  "kind": "List"
}
`

const servicesInBraces = `---
{
  apiVersion: "v1",
  items: [{
    apiVersion: "v1",
    kind: "Service",
    metadata: {name: "kube-dns", namespace: "kube-system", uid: "1"},
  },
  {
    apiVersion: "v1",
    kind: "Service",
    metadata: {name: "web", namespace: "shop", uid: "2"},
    spec: {type: "LoadBalancer"},
  }],
  kind: "List",
}
`

const subnetsJSON = `{"Subnets": [{"SubnetId": "subnet-1", "VpcId": "vpc-1", "Tags": [{"Key": "k", "Value": "1"}]}]}` + "\n"

func readAll(t testing.TB, contents map[string]string) ([]*snapshot.Read, *snapshot.Snapshot) {
	t.Helper()
	saved := fstest.MapFS{}
	for name, content := range contents {
		saved[name] = &fstest.MapFile{Data: []byte(content)}
	}
	inputs, err := FindIn(saved)
	if err != nil {
		t.Fatal(err)
	}
	reads := Read(t.Context(), inputs, Options{})
	return reads, cluster.Build(reads, snapshot.Options{}).After
}

func readOne(t testing.TB, content string) (*snapshot.Read, *snapshot.Snapshot) {
	t.Helper()
	reads, s := readAll(t, map[string]string{"file": content})
	return reads[0], s
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		}
	}
	for name, form := range map[string]struct {
		save       func(string) string
		linesAdded int
	}{
		"clean":           {func(s string) string { return s }, 0},
		"no last newline": {strings.TrimSpace, 0},
		"CRLF":            {func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }, 0},
		"byte order mark": {func(s string) string { return "\ufeff" + s }, 0},
		"UTF-16LE":        {utf16(unicode.LittleEndian), 0},
		"UTF-16BE":        {utf16(unicode.BigEndian), 0},
		"colours": {func(s string) string {
			return "\x1b[1;39m" + strings.NewReplacer(":", "\x1b[0m:", "\n", "\x1b[K\n\x1b[34;1m").Replace(s)
		}, 0},
		"prompt": {func(s string) string {
			return "me@host:~$ kubectl get svc -A\nWarning: deprecated\n" + s +
				"$ \n"
		}, 2},
		"fence":            {func(s string) string { return "Here it is: look\n```yaml\n" + s + "```\nThanks: bye\n" }, 2},
		"appended to self": {func(s string) string { return s + s }, -1},
	} {
		for _, clean := range []string{servicesJSON, servicesYAML, servicesInBraces} {
			read, s := readOne(t, form.save(clean))
			web, _ := kube.Services.Find(s, "shop/web")
			if read.Status != snapshot.StatusRead || len(kube.Services.All(s).Or(nil)) != 2 || !web.IsLoadBalancer() {
				t.Errorf("%s, %.1s: %s: %s", name, clean, read.Status, read.Detail)
			} else if form.linesAdded >= 0 && web.From.Line != 9+form.linesAdded {
				t.Errorf("%s, %.1s: the Service is at line %d", name, clean, web.From.Line)
			}
		}
	}
}

func TestShapesOfLists(t *testing.T) {
	const item = `{"metadata":{"name":"web","namespace":"shop","uid":"1"}}`
	for name, test := range map[string]struct {
		content  string
		complete bool
	}{
		"typed":              {`{"kind":"ServiceList","apiVersion":"v1","items":[` + item + `]}`, true},
		"typed, keys sorted": {`{"apiVersion":"v1","items":[` + item + `],"kind":"ServiceList"}`, true},
		"between logs":       {subnetsJSON + "==== START logs ====\nI0101 00:00:00.0 x\n" + servicesJSON, true},
		"indented entries":   {"apiVersion: v1\nkind: ServiceList\nitems:\n  - metadata:\n      name: web\n      namespace: shop\n      uid: x\n", true},
		"anchors": {"apiVersion: v1\nitems:\n- &a\n  apiVersion: v1\n  kind: Service\n  metadata: &m {name: api, namespace: shop, uid: x}\n" +
			"- <<: *a\n  metadata:\n    <<: *m\n    name: web\nkind: List\n", true},
		"a first page": {`{"kind":"ServiceList","apiVersion":"v1","metadata":{"continue":"t"},"items":[` + item +
			`]}`, false},
		"a lone object":    {"---\n# a comment\nkind: Service\napiVersion: v1\nmetadata: {name: web, namespace: shop, uid: x}\n...\n", false},
		"a bare list":      {`[{"apiVersion":"v1","kind":"Service",` + item[1:] + `]`, false},
		"a list of wishes": {`{"kind":"ServiceList","apiVersion":"v1","items":[{"metadata":{"name":"web","namespace":"shop"}}]}`, false},
	} {
		read, s := readOne(t, test.content)
		if read.Status != snapshot.StatusRead || !kube.Services.Get(s, "shop/web").IsKnown() ||
			kube.Services.Get(s, "shop/gone").IsAbsent() != test.complete {
			t.Errorf("%s: %s: %s, %+v", name, read.Status, read.Detail, read.Lists)
		}
	}
}

func TestWhichNamespacesAListCovers(t *testing.T) {
	list := func(api, kind string, namespaces ...string) string {
		var items []string
		for _, namespace := range namespaces {
			items = append(items, fmt.Sprintf(`{"metadata":{"name":"x","namespace":%q,"uid":"1"}}`, namespace))
		}
		return fmt.Sprintf(`{"apiVersion":%q,"kind":"%sList","items":[%s]}`, api, kind, strings.Join(items, ","))
	}
	for _, test := range []struct {
		path, content string
		coversSystem  bool
	}{
		{"pods.json", list("v1", "Pod", "shop", "kube-system"), true},
		{"pods.json", list("v1", "Pod", "shop"), false},
		{"pods.json", list("v1", "Pod", "shop", "blog"), false},
		{"default/pods.json", list("v1", "Pod"), false},
		{"ingresses.json", list("networking.k8s.io/v1", "Ingress", "shop"), true},
		{"ingresses/shop.json", list("networking.k8s.io/v1", "Ingress", "shop"), false},
		{"ingresses.json", list("v1", ""), true},
		{"unnamed.json", list("v1", ""), false},
	} {
		_, s := readAll(t, map[string]string{test.path: test.content})
		if got := kube.Pods.In(s, "kube-system").IsKnown() ||
			kube.Ingresses.In(s, "kube-system").IsKnown(); got != test.coversSystem {
			t.Errorf("%s, %s: covers kube-system is %t", test.path, test.content, got)
		}
	}
}

func TestAGatewayInAnUnknownVersionIsNotMissing(t *testing.T) {
	reads, s := readAll(t, map[string]string{
		"gateways.json": `{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "GatewayList", "items": []}`,
		"new.yaml":      "apiVersion: gateway.networking.k8s.io/v9\nkind: Gateway\nmetadata: {namespace: shop, name: edge}\n",
	})
	if gap := kube.Gateways.Get(s, "shop/edge").Gap(); gap == nil || !strings.Contains(gap.Needs, "/v9") {
		t.Errorf("its gap is %+v", gap)
	}
	if !slices.ContainsFunc(reads, func(r *snapshot.Read) bool { return strings.Contains(r.Remark, "did not read Gateway") }) {
		t.Error("no read says that it was passed over")
	}
}

func TestAWSReplies(t *testing.T) {
	for name, test := range map[string]struct {
		content  string
		status   snapshot.Status
		complete bool
	}{
		"JSON":                 {subnetsJSON, snapshot.StatusRead, true},
		"YAML, number as text": {"Subnets:\n- OwnerId: 012345678901\n  SubnetId: subnet-1\n  Tags:\n  - {Key: k, Value: 1}\n  VpcId: vpc-1\n", snapshot.StatusRead, true},
		"a first page":         {`{"NextToken":"t",` + subnetsJSON[1:], snapshot.StatusRead, false},
		"another VPC's":        {strings.Replace(subnetsJSON, "vpc-1", "vpc-2", 1), snapshot.StatusRead, false},
		"unreadable tags":      {`{"Subnets": [{"SubnetId": "subnet-1", "VpcId": "vpc-1", "Tags": "REDACTED"}]}`, snapshot.StatusFailed, false},
		"a balancer's field":   {`{"LoadBalancerName": "x", "Subnets": []}`, snapshot.StatusSkipped, false},
		"ids only":             {`{"Subnets": ["subnet-1"]}`, snapshot.StatusSkipped, false},
		"another's cluster":    {`{"cluster": {"name": "prod"}}`, snapshot.StatusSkipped, false},
	} {
		read, s := readOne(t, test.content)
		if read.Status != test.status || aws.Subnets.In(s, "vpc-1").IsKnown() != test.complete {
			t.Errorf("%s: %s: %s, %+v", name, read.Status, read.Detail, read.Lists)
		}
		if subnet, ok := aws.Subnets.Find(s, "subnet-1"); test.complete && (!ok || subnet.Tags["k"] != "1") {
			t.Errorf("%s: got %+v", name, subnet)
		}
	}
	for _, launched := range []string{`"2020-01-02T03:04:05+00:00"`, `"2020-01-02T03:04:05.000Z"`, `"2020-01-02 03:04:05+00:00"`, `1577934245.5`} {
		_, s := readOne(t, `{"Reservations":[{"Instances":[{"InstanceId":"i-1","LaunchTime":`+launched+`}]}]}`)
		if instance, ok := aws.Instances.Find(s, "i-1"); !ok || instance.Created.Unix() != 1577934245 {
			t.Errorf("%s: got %+v", launched, instance)
		}
	}
}

func TestHealthTakesItsSubjectFromItsFileName(t *testing.T) {
	const health = `{"TargetHealthDescriptions": []}`
	group := func(name, id string) string {
		return `{"TargetGroups":[{"TargetGroupArn":"arn:targetgroup/` + name + `/` + id + `"}]}`
	}
	three := group("web", "01") + "\n" + group("web-2", "02") + "\n" + group("health", "03")
	for _, test := range []struct{ groups, path, want string }{
		{three, "describe-target-health-web.json", "arn:targetgroup/web/01"},
		{three, "describe-target-health-web-2.json", "arn:targetgroup/web-2/02"},
		{three, "02/reply.json", "arn:targetgroup/web-2/02"},
		{three, "describe-target-health-website.json", ""},
		{group("web", "01"), "reply.json", "arn:targetgroup/web/01"},
	} {
		reads, s := readAll(t, map[string]string{"zz": test.groups, test.path: health})
		if _, tied := aws.TargetHealth.Find(s, test.want); tied != (test.want != "") || tied == (reads[0].Remark != "") ||
			len(aws.TargetHealth.Seen(s)) > 1 {
			t.Errorf("%s: got %+v, %q", test.path, aws.TargetHealth.Seen(s), reads[0].Remark)
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	bomb := "apiVersion: v1\nkind: Service\nspec:\n  a0: &a0 [" + strings.Repeat("x", 1000) + "]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for want, content := range map[string]string{
		"line 12: invalid JSON":                       strings.Replace(servicesJSON, `"name": "web",`, `"name": web,`, 1),
		"line 12: the file is cut short":              servicesJSON[:strings.Index(servicesJSON, `"web"`)],
		"line 17: the file is cut short":              servicesYAML[:strings.Index(servicesYAML, "    namespace: shop")],
		"line 1: this is JSON from inside a document": servicesJSON[strings.Index(servicesJSON, `      "kind"`):],
		"line 18: invalid YAML":                       strings.Replace(servicesYAML, "namespace: shop", "namespace: a: b", 1),
		"line 9: a Service has no metadata.name":      strings.Replace(servicesYAML, "    name: web\n", "", 1),
		"deeper than the limit of 200": `{"apiVersion": "v1", "spec": ` + strings.Repeat("[", 300) +
			strings.Repeat("]", 300) + "}",
		"larger than the limit of 16 MiB": bomb,
	} {
		if read, s := readOne(t, content); !read.Fatal || !strings.Contains(read.Detail, want) ||
			kube.Services.In(s, "shop").IsKnown() {
			t.Errorf("want %q, got %s: %s", want, read.Status, read.Detail)
		}
	}
}

func TestWhatCameBeforeAFaultIsKept(t *testing.T) {
	read, s := readOne(
		t,
		"apiVersion: v1\nkind: Service\nmetadata: {name: a}\n---\napiVersion: v1\nkind: [\n---\napiVersion: v1\nkind: Service\nmetadata: {name: b}\n",
	)
	if !read.Fatal || len(kube.Services.Seen(s)) != 2 {
		t.Errorf("%s, with %d Services", read.Status, len(kube.Services.Seen(s)))
	}
}

func TestAMalformedFieldIsAFactAboutItsObject(t *testing.T) {
	read, s := readOne(
		t,
		"apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n  labels:\n    version: 1.30\n    annotations: {service.beta.kubernetes.io/aws-load-balancer-internal: true}\nspec:\n  ports: [{port: eighty}]\n",
	)
	web, _ := kube.Services.Find(s, "default/web")
	if read.Fatal || web.Labels["version"] != "1.30" ||
		web.Misplaced["service.beta.kubernetes.io/aws-load-balancer-internal"] != "true" ||
		!slices.Contains(web.Malformed, "/spec/ports/0/port") {
		t.Errorf("%s: %+v", read.Detail, web)
	}
}

func TestNoPrefixOfAListClaimsToBeComplete(t *testing.T) {
	for _, whole := range []string{servicesJSON, servicesYAML[:strings.Index(servicesYAML, "\nmetadata:")], subnetsJSON} {
		for end := range len(strings.TrimSpace(whole)) {
			if read, s := readOne(t, whole[:end]); kube.Services.In(s, "shop").IsKnown() || aws.Subnets.In(s, "vpc-1").IsKnown() {
				t.Fatalf("%s: %q", read.Status, whole[:end])
			}
		}
	}
}

// A list that never ends can be read only by streaming it.
func TestListsAreStreamed(t *testing.T) {
	const item = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"k": "%s"}}`
	filler := fmt.Sprintf(item, strings.Repeat("x", 8000))
	for head, entry := range map[string]string{`{"apiVersion": "v1", "items": [`: filler +
		",", "apiVersion: v1\nitems:\n": "- " + filler + "\n"} {
		source := &repeater{entry: entry, left: 2500}
		open := func() (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader(head), source)), nil
		}
		Read(t.Context(), []File{{Name: "f", Open: open}}, Options{})
		if source.left > 0 || source.grewBy > 8<<20 {
			t.Errorf("%.5s: %d entries unread, and the heap grew by %d bytes for 20 MB", head, source.left, source.grewBy)
		}
	}
}

type repeater struct {
	entry, pending string
	left           int
	began, grewBy  int64
}

func (r *repeater) Read(p []byte) (int, error) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc) //nolint:gosec // Far below the limit.
	}
	switch {
	case r.began == 0:
		r.began = heap()
	case r.pending != "":
	case r.left == 0:
		r.grewBy = heap() - r.began
		return 0, io.EOF
	default:
		r.pending, r.left = r.entry, r.left-1
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func TestAReadErrorFailsTheFile(t *testing.T) {
	for _, content := range []string{servicesJSON, servicesYAML} {
		open := func() (io.ReadCloser, error) {
			return io.NopCloser(
				io.MultiReader(iotest.OneByteReader(strings.NewReader(content[:200])), iotest.ErrReader(context.Canceled))), nil
		}
		if read := Read(t.Context(), []File{{Name: "f", Open: open}}, Options{})[0]; !read.Fatal ||
			!strings.Contains(read.Detail, "canceled") {
			t.Errorf("%s: %s", read.Status, read.Detail)
		}
	}
}

func TestFindEndsLoopsAndReadsAFileOnce(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "subnets")
	if err := os.WriteFile(file, []byte(subnetsJSON), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(dir, filepath.Join(dir, "loop")); err != nil {
		t.Skip("needs symbolic links")
	}
	if found := Find([]string{dir, file}, nil); len(found) != 1 {
		t.Errorf("got %+v", found)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{servicesJSON, servicesYAML, subnetsJSON, "a: &a [*a]\napiVersion: v1\n", "spec:\n  configBase: x\n", "Subnets:\n  a: b\n", `{"cluster":{"name":"x","arn":1}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if read, _ := readOne(t, content); read.Status == "" || (read.Status != snapshot.StatusRead && read.Detail == "") {
			t.Errorf("%q, %q", read.Status, read.Detail)
		}
	})
}

func TestUTF16WithoutAMarkIsRefusedByName(t *testing.T) {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(servicesJSON)
	if read, _ := readOne(t, encoded); read.Status != snapshot.StatusSkipped ||
		!strings.Contains(read.Detail, "byte order mark") {
		t.Errorf("got %s: %s", read.Status, read.Detail)
	}
}
