package accept

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

var (
	catalogue = []*check.Check{
		{Name: "zone-missing", Topic: "balancer"},
		{Name: "no-targets", Topic: "balancer"},
		{Name: "dns-mismatch", Topic: "node"},
	}
	today = time.Date(2027, 1, 31, 23, 59, 0, 0, time.UTC)
)

func finding(name string, subjects ...string) check.Finding {
	slices.Sort(subjects)
	return check.Finding{ID: name, Check: name, Severity: check.Error, Subjects: testenv.Subjects(subjects...)}
}

type run struct {
	file     string
	findings []check.Finding
	unknown  []check.Missing
	read     snapshot.Read
	skipped  string
}

// verdicts returns a word for each finding, and then the notices.
func (r run) verdicts(t *testing.T) string {
	t.Helper()
	file, err := Parse("f", []byte(r.file), catalogue)
	if err != nil {
		t.Fatal(err)
	}
	result := check.Result{Findings: slices.Clone(r.findings), Unknown: r.unknown}
	for _, c := range catalogue {
		if c.Name != r.skipped {
			result.Outcomes = append(result.Outcomes, check.Outcome{Check: c.Name})
		}
	}
	review := file.Review(catalogue, today, "")
	review.Mark(cluster.Build([]*snapshot.Read{&r.read}, snapshot.Options{Name: "prod"}).After, &result)
	var words []string
	for _, f := range result.Findings {
		switch {
		case f.Accepted != nil:
			words = append(words, "accepted("+f.Accepted.Reason+")")
		case len(f.AcceptedSubjects) > 0:
			words = append(words, fmt.Sprint("partly", f.AcceptedSubjects))
		case f.CausedBy != "":
			words = append(words, "symptom")
		default:
			words = append(words, "open")
		}
	}
	for _, notice := range review.Notices() {
		words = append(words, notice.Source+": "+notice.Message)
	}
	return strings.Join(words, " ")
}

func entryOf(fields string) string { return "ignore:\n- {reason: r, " + fields + "}" }

func TestEntries(t *testing.T) {
	findings := []check.Finding{finding("zone-missing", "service/shop/a", "ingress/shop/b", "node/n1", "node/n2", "nodegroup/g")}
	for fields, want := range map[string]string{
		"check: zone-missing, subjects: [service/shop/a, ingress/shop/b]": "accepted(r)",
		"check: balancer, subject: '*/shop/*'":                            "accepted(r)",
		"check: zone-missing, subject: nodegroup/g":                       "accepted(r)",
		"check: zone-missing, subject: service/shop/a":                    "partly[service/shop/a]",
		"check: zone-missing, subject: node/n1":                           "partly[node/n1]",
		"check: zone-missing, subject: '*', cluster: prod":                "accepted(r)",
		"check: zone-missing, subject: '*', cluster: staging":             "open",
		"check: zone-missing, subject: '*', cluster: prod2":               "open",
		"check: zone-missing, subject: '*', cluster: prodd":               `open f:2: this entry accepts nothing, since it is for the cluster "prodd"; did you mean "prod"?`,
		"check: zone-missing, subject: '*', expires: 2027-01-31":          "accepted(r)",
		"check: zone-missing, subject: '*', expires: 2027-01-30":          "open f:2: this entry accepts nothing, since it expired on 2027-01-30",
		"check: zone-missing, subject: 'service/shop/.*'":                 "open f:2: this entry matches nothing for service/shop/.*",
		"check: zone-missing, subjects: [nodegroup/g, nodegroup/old]":     "accepted(r) f:2: this entry matches nothing for nodegroup/old",
		"check: no-targets, subject: '*'":                                 "open f:2: this entry matches nothing for *",
		"check: zone-misisng, subject: '*'":                               `open f:2: this entry accepts nothing, since no check is named "zone-misisng"; did you mean zone-missing?`,
		"check: zone-missing, subject: '*', expirs: 2020-01-01":           `open f:2: this entry accepts nothing, since the key "expirs" is not known; did you mean expires?`,
	} {
		if got := (run{file: entryOf(fields), findings: findings}).verdicts(t); got != want {
			t.Errorf("%s:\n got %s\nwant %s", fields, got, want)
		}
	}
}

func TestAnEntryIsNotCalledIdleWhereItsCheckDidNotDecide(t *testing.T) {
	file := entryOf("check: no-targets, subject: '*'")
	for _, r := range []run{{file: file, skipped: "no-targets"}, {file: file, unknown: []check.Missing{{Check: "no-targets"}}}} {
		if got := r.verdicts(t); got != "" {
			t.Error(got)
		}
	}
}

func TestASymptomGoesWithItsCauseOnlyForTheSameSubjects(t *testing.T) {
	for _, test := range []struct {
		cause    check.Severity
		subjects []string
		want     string
	}{
		{check.Error, []string{"service/shop/a"}, "accepted(r) accepted(r)"},
		{check.Error, []string{"service/shop/b"}, "open accepted(r)"},
		{check.Error, []string{"service/shop/a", "pod/shop/p"}, "open accepted(r)"},
		{check.Warning, []string{"service/shop/a"}, "open accepted(r)"},
	} {
		cause, symptom := finding("zone-missing", "service/shop/a"), finding("no-targets", test.subjects...)
		cause.Severity, symptom.CausedBy = test.cause, cause.ID
		if got := (run{file: entryOf("check: zone-missing, subject: '*'"), findings: []check.Finding{cause, symptom}}).verdicts(
			t); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAFileDoesNotSpeakForNodes(t *testing.T) {
	r := run{
		file:     entryOf("check: node, subject: 'file/*'"),
		findings: []check.Finding{finding("dns-mismatch", "file/config", "node/n", "configmap/kube-public/cluster-info")},
	}
	if got := r.verdicts(t); got != "partly[file/config]" {
		t.Error(got)
	}
}

func TestOnlyAMarkOutlastsARun(t *testing.T) {
	for earlier, want := range map[check.Acceptance]string{
		{Reason: "r", Source: markSource + "node/n"}:                        "accepted(r)",
		{Reason: "r", Source: markSource + "node/n", Expires: "2027-01-30"}: "open",
		{Reason: "r", Source: "f:2"}:                                        "open",
	} {
		carried := finding("dns-mismatch", "node/n")
		if carried.Accepted = &earlier; (run{findings: []check.Finding{carried}}).verdicts(t) != want {
			t.Errorf("%+v: want %s", earlier, want)
		}
	}
}

func TestAnnotations(t *testing.T) {
	const nothing = "open service/shop/a: kubeseam.io/ignore "
	for value, want := range map[string]string{
		"zone-missing": "accepted(no reason was given)",
		"true":         "accepted(no reason was given)",
		"no-targets, zone-missing: one zone: on purpose": "accepted(one zone: on purpose)",
		"node balancer expires=2027-01-31: soon":         "accepted(soon)",
		"false":                                          "open",
		"zone-missing expires=2027-01-30":                nothing + "accepts nothing, since it expired on 2027-01-30",
		"zone-missing expires=soon": nothing +
			"accepts nothing, since expires= has to be followed by a date such as 2027-01-31",
		"zone-misisng": nothing +
			`accepts nothing, since no check is named "zone-misisng"; did you mean zone-missing?`,
		"":           nothing + "accepts nothing, since it names no check",
		"no-targets": nothing + "matches nothing: no finding that it names has this subject",
	} {
		r := run{findings: []check.Finding{finding("zone-missing", "service/shop/a")}}
		r.read.Add(kube.Services,
			&kube.Service{Meta: kube.Meta{Namespace: "shop", Name: "a", Annotations: map[string]string{kube.IgnoreKey: value}}})
		if got := r.verdicts(t); got != want {
			t.Errorf("%q:\n got %s\nwant %s", value, got, want)
		}
	}
}

func TestATagSpeaksForWhatItsResourceIs(t *testing.T) {
	tagged := func(id string) aws.Resource {
		return aws.Resource{ID: id, Tags: aws.Tags{kube.IgnoreKey: "node: r", "eks:nodegroup-name": "workers"}}
	}
	for _, test := range []struct {
		kind    snapshot.Kind
		record  snapshot.Record
		subject string
	}{
		{aws.Instances, &aws.Instance{Resource: tagged("i-1")}, "node/n"},
		{aws.ScalingGroups, &aws.ScalingGroup{Resource: tagged("eks-workers-1")}, "nodegroup/workers"},
		{aws.Subnets, &aws.Subnet{Resource: tagged("subnet-1")}, "subnet/subnet-1"},
	} {
		r := run{findings: []check.Finding{finding("dns-mismatch", test.subject)}}
		r.read.Add(kube.Nodes, &kube.Node{Meta: kube.Meta{Name: "n"}, ProviderID: "aws:///us-east-1a/i-1"})
		if r.read.Add(test.kind, test.record); r.verdicts(t) != "accepted(r)" {
			t.Errorf("%s: got %s", test.subject, r.verdicts(t))
		}
	}
}

var malformed = map[string]string{
	"- check: no-targets":     "f:1: the file has to begin with ignore:",
	"\nignores: []":           `f:2: the key "ignores" is not known`,
	"ignore: no-targets":      "f:1: ignore has to be a list",
	"ignore:\n- no-targets":   "f:2: an entry needs the keys",
	"ignore:\n- subject: *\n": "f:2: it is not valid YAML: did not find expected alphabetic or numeric character; a value that begins with * needs quotes",
	"!!null [a]":              "f:1: the file has to begin with ignore:",
	"ignore:\n- check: node\n  subject: *web\n  reason: r\n":            "f:3: it is not valid YAML: unknown anchor",
	"ignore:\n- check: node\n  reason: caf\xe9 au lait\n  subject: a\n": "f:3: it is not valid YAML",
	"ignore:\n\t- a":                                                "f:2: it is not valid YAML",
	"ignore: []\n---\nother: 1":                                     `f:3: the key "other"`,
	"ignore:\n- check: no-targets\n  subject: a":                    "f:2: the entry gives no reason",
	"ignore:\n- check: no-targets\n  check: zone-missing":           "f:3: check is given twice",
	entryOf("subject: a"):                                           "f:2: the entry names no check",
	entryOf("check: no-targets"):                                    "f:2: the entry names no subject",
	entryOf("check: [no-targets], subject: a"):                      "f:2: check has to be one value",
	entryOf("check: no-targets, subject: [[a]]"):                    "f:2: a subject has to be a name",
	entryOf("check: no-targets, subject: a,\n expires: 2027-02-30"): "f:3: expires has to be a date",
	entryOf("check: no-targets, subject: a, expires: "):             "f:2: expires has to be a date",
}

func TestAMalformedFileNamesItsLine(t *testing.T) {
	for text, want := range malformed {
		if _, err := Parse("f", []byte(text), catalogue); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
	for _, text := range []string{"", "# nothing yet\n", "---\n", "ignore:\n"} {
		if got := (run{file: text}).verdicts(t); got != "" {
			t.Errorf("%q: %s", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range malformed {
		f.Add([]byte(text))
	}
	f.Add([]byte("ignore: &a\n- &b {check: node, subjects: *a, reason: r}\n- *b"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := Parse("f", text, catalogue); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error has no place: %v", err)
		}
	})
}
