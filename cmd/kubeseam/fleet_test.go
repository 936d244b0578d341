package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const (
	// earlyClass gives a finding from Kubernetes alone.
	earlyClass = `{"metadata": {"name": "gp2", "uid": "c", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
		"provisioner": "ebs.csi.aws.com"}`
	checkFleet = "check --only volume-binds-early,vpc-dns-disabled,lb-no-targets --fail-on warning "
)

// A fleet is a desk whose kubeconfig has several clusters. AWS calls each of them prod.
type fleet struct {
	*desk
	clusters                 map[string]*fakeCluster
	entries, contexts, users []string
}

func newFleet(t *testing.T, names ...string) *fleet {
	f := &fleet{desk: newDesk(t), clusters: map[string]*fakeCluster{}}
	for _, name := range names {
		f.addCluster(name)
		f.addContext(name, name, "token: t")
	}
	return f
}

func (f *fleet) addCluster(name string) {
	node := `{"metadata": {"name": "%[1]s", "uid": "%[2]s-%[1]s", "labels": {"topology.kubernetes.io/zone": "eu-west-1%[1]s"}},
		"spec": {"providerID": "aws:///eu-west-1%[1]s/i-1"}}`
	f.clusters[name] = &fakeCluster{items: map[string]string{
		"nodes": fmt.Sprintf(node, "a", name) + "," + fmt.Sprintf(node, "b", name), "storageclasses": earlyClass,
	}}
	server := httptest.NewUnstartedServer(f.clusters[name])
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	f.Cleanup(server.Close)
	f.entries = append(
		f.entries,
		fmt.Sprintf("{name: %q, cluster: {server: %q, certificate-authority: ca.crt}}", name, server.URL),
	)
}

func (f *fleet) addContext(name, cluster, user string) {
	f.contexts = append(f.contexts, fmt.Sprintf("{name: %q, context: {cluster: %q, user: %[1]q}}", name, cluster))
	f.users = append(f.users, fmt.Sprintf("{name: %q, user: {%s}}", name, user))
	f.write("kubeconfig", fmt.Sprintf("{apiVersion: v1, kind: Config, clusters: [%s], contexts: [%s], users: [%s]}",
		strings.Join(f.entries, ","), strings.Join(f.contexts, ","), strings.Join(f.users, ",")))
}

// addWithPlugin adds a cluster whose credentials come from a script, which is given the profile.
func (f *fleet) addWithPlugin(name, profile, script string) {
	if _, err := exec.LookPath("sh"); err != nil {
		f.Skip("needs a shell")
	}
	f.write(name+".sh", script+`
		echo '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": "t"}}'`)
	f.addCluster(name)
	f.addContext(name, name, fmt.Sprintf(`exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: sh,
		args: [%s.sh], env: [{name: AWS_PROFILE, value: %q}]}`, name, profile))
}

func (f *fleet) report(args string, code int) (r report.Report) {
	f.Helper()
	output, got := f.run("", args+" -o json")
	if err := json.NewDecoder(strings.NewReader(output)).Decode(&r); err != nil || got != code {
		f.Fatalf("exit %d, want %d (%v):\n%s", got, code, err, output)
	}
	return r
}

func contextsOf(r report.Report) string {
	return fmt.Sprint(
		xslices.Map(r.Fleet, func(c report.Cluster) []string { return append([]string{c.Context}, c.OtherContexts...) }),
	)
}

func TestContextsAreChosenByNameAndPattern(t *testing.T) {
	const arn = "arn:aws:eks:eu-west-1:111122223333:cluster/prod"
	f := newFleet(t, "prod-1", "prod-2", "test", arn)
	for flags, want := range map[string]string{
		"--context test":                    "[]",
		"--context te*":                     "[[test]]",
		"--context prod-?":                  "[[prod-1] [prod-2]]",
		"--context arn:*prod":               "[[" + arn + "]]",
		"--context test --context prod-1":   "[[prod-1] [test]]",
		"--context prod-1 --context prod-*": "[[prod-1] [prod-2]]",
		"--all-contexts":                    "[[" + arn + "] [prod-1] [prod-2] [test]]",
	} {
		if got := contextsOf(f.report(checkFleet+flags, 1)); got != want {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
	}
	for _, flags := range []string{"--context dev*", "--context dev", "--context test --context dev"} {
		f.expect("", checkFleet+flags, 2, `no context matches "dev`, "prod-1, prod-2 and test")
	}
}

func TestWhatIsForOneClusterRefusesAFleet(t *testing.T) {
	f := newFleet(t, "a", "b")
	f.write("class.json", earlyClass)
	for args, what := range map[string]string{
		"fix --apply": "fix --apply", "fix --apply --yes": "fix --apply", "undo": "undo", "watch": "watch", "why node/a": "why",
		"reach node/a node/b:80": "reach", "can node/a s3:GetObject": "can",
		"check --live class.json": "a PATH", "check --node": "--node", "check --cluster-name prod": "--cluster-name",
	} {
		f.expect("", args+" --context *", 2, what+" is for one cluster", "a and b")
	}
	if len(f.aws.calls) > 0 {
		t.Errorf("AWS was asked: %v", f.aws.calls)
	}
	f.expect("", "fix --all-contexts --only volume-binds-early", 0, "Cluster a", "Cluster b", "name it alone with --context")
	f.expect("", checkFleet+"--cluster-name prod --context a*", 1, "in prod")
}

func TestTwoContextsForOneClusterCountOnce(t *testing.T) {
	f := newFleet(t, "a", "b")
	f.addContext("a-again", "a", "token: t")
	f.addContext("a-0-viewer", "a", "token: viewer")
	var greetings atomic.Int32
	f.clusters["a"].refuse = func(r *http.Request) int {
		if r.URL.Path == "/version" {
			greetings.Add(1)
		} else if r.Header.Get("Authorization") == "Bearer viewer" && strings.HasSuffix(r.URL.Path, "storageclasses") {
			return http.StatusForbidden
		}
		return 0
	}
	f.addContext("0-viewer", "a", "token: viewer")
	r := f.report(checkFleet+"--all-contexts", 1)
	if got := contextsOf(r); got != "[[a a-again 0-viewer a-0-viewer] [b]]" || len(r.Findings) != 2 || greetings.Load() != 2 {
		t.Errorf("got %s with %d findings, after %d reads", got, len(r.Findings), greetings.Load())
	}
}

func TestAFindingThatClustersShareIsShownOnce(t *testing.T) {
	f := newFleet(t, "a", "b", "c")
	f.clusters["c"].items["storageclasses"] = ""
	for format, heading := range map[string]string{"text": "Clusters a and b", "markdown": "in `a and b`", "html": "in a and b"} {
		said := f.expect("", checkFleet+"--all-contexts -o "+format, 1, heading, "--context a", "--context b", "Undecided")
		if n := strings.Count(said, "storageclass/gp2"); n != 1 {
			t.Errorf("%s has the finding %d times:\n%s", format, n, said)
		}
	}
	f.expect("", checkFleet+"--all-contexts", 1, "a 1 warning", "b 1 warning", "c none", "1 warning in 3 clusters")
	// Both clusters are called prod, and a code scanner would take two results with one fingerprint for one.
	sarif := f.expect("", checkFleet+"--all-contexts -o sarif", 1)
	alone := f.report(checkFleet+"--context a", 1).Findings[0].ID
	if ids := xslices.Filter(strings.Split(sarif, `"`), func(word string) bool {
		return strings.HasPrefix(word, alone) && !strings.Contains(word, ":")
	}); len(xslices.Distinct(ids)) != 2 {
		t.Errorf("got the fingerprints %q", ids)
	}
}

func TestABaselineTellsNamesakesApart(t *testing.T) {
	f := newFleet(t, "a", "b")
	f.clusters["b"].items["storageclasses"] = ""
	baseline, _ := f.run("", checkFleet+"--all-contexts -o json")
	f.write("baseline.json", baseline)
	f.clusters["a"].items["storageclasses"], f.clusters["b"].items["storageclasses"] = "", earlyClass
	var marks []string
	for _, finding := range f.report(checkFleet+"--all-contexts --baseline baseline.json", 1).Findings {
		marks = append(marks, finding.Context+" "+string(finding.Change))
	}
	if !slices.Equal(marks, []string{"a resolved", "b introduced"}) {
		t.Errorf("got %q", marks)
	}
	f.expect("", checkFleet+"--context b --baseline baseline.json --new-only", 1, "(introduced)")
}

func TestAClusterThatCannotBeReadGetsOneLine(t *testing.T) {
	f := newFleet(t, "good", "hung", "lapsed")
	f.clusters["lapsed"].refuse = func(*http.Request) int { return http.StatusUnauthorized }
	f.clusters["hung"].refuse = func(r *http.Request) int {
		<-r.Context().Done()
		return http.StatusGatewayTimeout
	}
	f.addWithPlugin("stuck", "", "exec 2>&-; while [ -e stuck.sh ]; do sleep 1; done")
	output, code := f.run("", checkFleet+"--all-contexts --timeout 5s")
	lines := xslices.Filter(strings.Split(output, "\n"), func(line string) bool { return strings.HasPrefix(line, "kubeseam: ") })
	if code != 2 || len(lines) != 3 {
		t.Fatalf("exit %d:\n%s", code, output)
	}
	for i, want := range []string{"hung: Kubernetes was not read to the end", "may have expired", "stuck: Kubernetes was not read"} {
		if !strings.Contains(lines[i], want) {
			t.Errorf("%q lacks %q", lines[i], want)
		}
	}
	for _, want := range []string{"storageclass/gp2", "read failed", "of which 3 could not be read in full"} {
		if !strings.Contains(output, want) {
			t.Errorf("the output lacks %q:\n%s", want, output)
		}
	}
}

func TestEachClusterUsesItsOwnProfileAndAsksOnce(t *testing.T) {
	f := newFleet(t)
	f.useProfile("role_arn = " + readerRole + "\nmfa_serial = arn:aws:iam::" + homeAccount + ":mfa/me")
	f.variables["AWS_PROFILE"] = "me"
	for _, name := range []string{"a", "b", "c"} {
		f.addWithPlugin(name, "ops", "[ -e saved ] || { echo question >>asked; sleep 0.3; touch saved; }")
	}
	said := f.expect("123456\n", checkFleet+"--all-contexts", 1, "in 3 clusters")
	asked, _ := os.ReadFile(filepath.Join(f.dir, "asked"))
	if strings.Count(said, "Enter MFA code") != 1 || len(f.aws.callsOf("AssumeRole")) != 1 || string(asked) != "question\n" {
		t.Errorf("the plugins asked %q, and kubeseam said: %s", asked, said)
	}
	f.expectReadAsCluster()
	if said := f.expect("", checkFleet+"--all-contexts", 2, "needs an MFA code"); strings.Count(said, "Enter MFA code") != 1 {
		t.Error(said)
	}
}

func TestClustersOfOneAccountShareTheirCommonReads(t *testing.T) {
	f := newFleet(t, "a", "b", "c")
	damaged := 0
	f.aws.answer = func(call awsCall) (int, string) {
		switch {
		case call.action == "GetCallerIdentity":
			return result(call, "<Account>"+clusterAccount+"</Account><Arn>arn:aws:iam::"+clusterAccount+":user/me</Arn>")
		case call.action == "DescribeTargetGroups" && damaged == 0:
			damaged++
			return http.StatusOK, "<Response><DescribeTargetGroupsResult><Tar"
		}
		return 0, ""
	}
	r := f.report(checkFleet+"--all-contexts", 1)
	for _, action := range []string{"GetCallerIdentity", "DescribeSubnets"} {
		if n := len(f.aws.callsOf(action)); n != 1 {
			t.Errorf("%s was asked %d times", action, n)
		}
	}
	read := xslices.Filter(r.Inputs, func(in report.Input) bool {
		return in.Source == "elbv2:DescribeTargetGroups" && in.Status == "read"
	})
	if len(read) != 3 || damaged != 1 {
		t.Errorf("after a damaged reply, the target groups were read as %+v", read)
	}
}

func TestAFleetsSnapshotGivesItsReport(t *testing.T) {
	f := newFleet(t, "a", "b", "lapsed")
	f.addContext("b-too", "b", "token: t")
	f.clusters["a"].items["storageclasses"] = ""
	f.clusters["lapsed"].refuse = func(*http.Request) int { return http.StatusUnauthorized }
	live := f.report("check --all-contexts", 2)
	f.expect("", "collect fleet.tar.gz --all-contexts", 2, "context lapsed:", "Saved")
	saved := f.report("check fleet.tar.gz", 2)
	verdicts := func(r report.Report) string { return fmt.Sprint(r.Fleet, r.Findings, r.Unknown, r.Checks) }
	if verdicts(saved) != verdicts(live) || len(live.Findings) == 0 {
		t.Errorf("live: %s\nsaved: %s", verdicts(live), verdicts(saved))
	}

	f.expect("", checkFleet+"fleet.tar.gz --context a", 0, "No findings", "in prod", "a snapshot, collected at")
	f.expect("", checkFleet+"fleet.tar.gz --context b-too", 1, "1 warning in prod", "a snapshot, collected at")
	f.expect("", checkFleet+"fleet.tar.gz --context c", 2, "its contexts are a, b and lapsed")
	f.write(
		"class.json",
		`{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", `+strings.Replace(earlyClass[1:], `"uid": "c",`, "", 1),
	)
	f.expect("", checkFleet+"fleet.tar.gz class.json", 2, "name one of a, b and lapsed")
	f.expect("", checkFleet+"fleet.tar.gz class.json --context a", 1, "(introduced)")
}

func TestAFleetIsUpgradedWhereItIsBehind(t *testing.T) {
	f := newFleet(t, "ahead", "behind")
	f.clusters["behind"].version = "v1.32.1"
	f.expect("", checkFleet+"--all-contexts --upgrade-to 1.33", 1,
		"Order of work for behind, from 1.32 to 1.33", "context ahead: --upgrade-to 1.33 is no upgrade", "checked as it is")
	f.expect("", checkFleet+"--all-contexts --upgrade-to 1.30", 2, "is no upgrade")
	f.expect("", checkFleet+"--all-contexts --upgrade-to next", 2, "takes a minor version")
}
