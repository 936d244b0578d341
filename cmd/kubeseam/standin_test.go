package main

import (
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/kubeseam/kubeseam/internal/testenv"
)

const (
	clusterAccount, homeAccount = "111122223333", "444455556666"
	readerRole                  = "arn:aws:iam::" + clusterAccount + ":role/reader"
	// The access keys of a user in the home account, and of anyone in the cluster's.
	homeKey, clusterKey = "AKIAHOME", "AKIACLUSTER"
)

// An awsCall is one request, with the key and the region that it was signed for.
type awsCall struct {
	action, key, region string
	form                url.Values
}

// A fakeAWS has two accounts. One holds the cluster prod, with one instance, and the other only a user.
type fakeAWS struct {
	// answer, if set, comes first. It returns status 0 to leave the call to the stand-in.
	answer func(awsCall) (status int, body string)

	mu    sync.Mutex
	calls []awsCall
}

var credentialScope = regexp.MustCompile(`Credential=(\w+)/\d+/([\w-]+)/`)

func (a *fakeAWS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := awsCall{action: r.FormValue("Action"), form: r.Form}
	if scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization")); scope != nil {
		call.key, call.region = scope[1], scope[2]
	}
	if call.action == "" {
		call.action = r.URL.Path
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls = append(a.calls, call)
	status, body := 0, ""
	if a.answer != nil {
		status, body = a.answer(call)
	}
	if status == 0 {
		status, body = usualAnswer(call)
	}
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, body)
}

const instanceReply = `<Response><reservationSet><item><instancesSet><item><instanceId>i-1</instanceId><vpcId>vpc-1</vpcId>
	<tagSet><item><key>kubernetes.io/cluster/prod</key></item></tagSet></item></instancesSet></item></reservationSet></Response>`

func usualAnswer(call awsCall) (int, string) {
	switch {
	case call.action == "GetCallerIdentity":
		return result(call,
			"<Account>"+map[string]string{homeKey: homeAccount, clusterKey: clusterAccount}[call.key]+"</Account>")
	case strings.HasPrefix(call.action, "AssumeRole") && call.form.Get("RoleArn") == readerRole:
		return result(call, "<Credentials><AccessKeyId>"+clusterKey+"</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"+
			"<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>")
	case call.action == "AssumeRole":
		return denied("User is not authorized to perform: sts:AssumeRole")
	case call.action == "DescribeInstances" && call.key == clusterKey:
		return http.StatusOK, instanceReply
	case call.action == "/": // the services that name their action in a header
		return http.StatusOK, "{}"
	case strings.HasPrefix(call.action, "/"):
		return http.StatusNotFound, `{"__type": "ResourceNotFoundException"}`
	}
	return result(call, "")
}

func result(call awsCall, body string) (int, string) {
	return http.StatusOK, fmt.Sprintf("<Response><%sResult>%s</%[1]sResult></Response>", call.action, body)
}

// denied has the shapes of both EC2's errors and the others'.
func denied(message string) (int, string) {
	return http.StatusForbidden, fmt.Sprintf("<Response><Errors>%s</Errors>%[1]s</Response>",
		"<Error><Code>AccessDenied</Code><Message>"+message+"</Message></Error>")
}

func (a *fakeAWS) callsOf(action string) (found []awsCall) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, call := range a.calls {
		if call.action == action {
			found = append(found, call)
		}
	}
	return found
}

// A fakeCluster is an API server with one node.
type fakeCluster struct {
	// items holds the JSON of each resource's objects. Any other list is empty.
	items map[string]string
	// version is "" for the usual one.
	version string
	// refuse, if set, returns the status for a request that is turned away, or 0.
	refuse func(*http.Request) int
}

func (c *fakeCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	refusal := 0
	if c.refuse != nil {
		refusal = c.refuse(r)
	}
	switch {
	case refusal != 0:
		w.WriteHeader(refusal)
	case r.URL.Path == "/version":
		_, _ = fmt.Fprintf(w, `{"gitVersion": %q}`, cmp.Or(c.version, "v1.34.3"))
	case strings.Contains(r.URL.Path, "/configmaps/"):
		w.WriteHeader(http.StatusNotFound)
	default:
		_, _ = fmt.Fprintf(w, `{"kind": "List", "items": [%s]}`, c.items[path.Base(r.URL.Path)])
	}
}

// A desk is a user's machine, with its configuration for the two stand-ins.
type desk struct {
	*testing.T
	aws       fakeAWS
	cluster   fakeCluster
	dir       string
	server    *httptest.Server
	variables map[string]string
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	d := &desk{T: t, dir: t.TempDir(), variables: testenv.Isolated()}
	d.cluster.items = map[string]string{
		"nodes": `{"metadata": {"name": "n", "uid": "1"}, "spec": {"providerID": "aws:///eu-west-1a/i-1"}}`,
	}
	account := httptest.NewServer(&d.aws)
	t.Cleanup(account.Close)
	// client-go sends credentials only over TLS.
	d.server = httptest.NewUnstartedServer(&d.cluster)
	d.server.Config.ErrorLog = log.New(io.Discard, "", 0) // a run ends with connections that it has not used
	d.server.StartTLS()
	t.Cleanup(d.server.Close)
	d.write("ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: d.server.Certificate().Raw})))
	d.variables["AWS_ENDPOINT_URL"], d.variables["AWS_ACCESS_KEY_ID"] = account.URL, clusterKey
	d.signInWith("token: t")
	return d
}

func (d *desk) write(name, text string) string {
	name = filepath.Join(d.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
		d.Fatal(err)
	}
	return name
}

// signInWith writes the kubeconfig, with these fields for its user.
func (d *desk) signInWith(user string) {
	d.variables["KUBECONFIG"] = d.write(
		"kubeconfig",
		fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, users: [{name: u, user: {%s}}],
 contexts: [{name: c, context: {cluster: c, user: u}}], clusters: [{name: c, cluster: {server: %q, certificate-authority: ca.crt}}]}`, user, d.server.URL),
	)
}

// useProfile replaces the keys in the environment with the profile ops, which has these lines and the home account's user as its
// source.
func (d *desk) useProfile(lines string) {
	delete(d.variables, "AWS_ACCESS_KEY_ID")
	delete(d.variables, "AWS_SECRET_ACCESS_KEY")
	d.variables["AWS_PROFILE"] = "ops"
	d.variables["AWS_CONFIG_FILE"] = d.write(
		"aws-config",
		"[profile me]\naws_access_key_id = "+homeKey+"\naws_secret_access_key = s\n[profile ops]\nsource_profile = me\n"+
			lines+"\n",
	)
}

// run runs kubeseam with the text as its input.
func (d *desk) run(input, args string) (said string, code int) {
	d.Helper()
	cmd := exec.CommandContext(d.Context(), "kubeseam", strings.Fields(args)...)
	cmd.Dir, cmd.Stdin, cmd.Env = d.dir, strings.NewReader(input), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + d.dir}
	for name, value := range d.variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		d.Fatal(err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}

// expect wants the exit code and the words of a run, and returns its output as one line.
func (d *desk) expect(input, args string, code int, words ...string) (said string) {
	d.Helper()
	output, got := d.run(input, args)
	if said = strings.Join(strings.Fields(output), " "); got != code {
		d.Fatalf("exit %d, want %d:\n%s", got, code, output)
	}
	for _, word := range words {
		if !strings.Contains(said, word) {
			d.Fatalf("the output lacks %q:\n%s", word, output)
		}
	}
	return said
}
