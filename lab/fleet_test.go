package lab

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const otherAccountID = "444455556666"

// A fleet is API servers of their own, in two of moto's accounts. The profiles home and other lead to those.
type fleet struct {
	t        testing.TB
	dir      string
	profiles map[string]sdk.Config
	members  []*member
}

type member struct {
	*cluster
	context, profile string
	server           *exec.Cmd
}

func newFleet(t testing.TB) *fleet {
	newAccount(t)
	home := must(config.LoadDefaultConfig(t.Context()))(t)
	// moto takes a role's session to be of the account in the role's ARN.
	role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(home), "arn:aws:iam::"+otherAccountID+":role/admin")
	other := home.Copy()
	other.Credentials = credentials.StaticCredentialsProvider{Value: must(role.Retrieve(t.Context()))(t)}
	f := &fleet{t: t, dir: t.TempDir(), profiles: map[string]sdk.Config{"home": home, "other": other}}
	var file strings.Builder
	for name, cfg := range f.profiles {
		keys := must(cfg.Credentials.Retrieve(t.Context()))(t)
		fmt.Fprintf(
			&file,
			"[profile %s]\naws_access_key_id = %s\naws_secret_access_key = %s\n",
			name,
			keys.AccessKeyID,
			keys.SecretAccessKey,
		)
	}
	writeFile(t, filepath.Join(f.dir, "aws-config"), file.String())
	return f
}

// add starts a cluster that has a VPC, and a node in each zone.
func (f *fleet) add(context, profile, name string) *member {
	t, port := f.t, fmt.Sprint(6450+len(f.members))
	server := exec.CommandContext(
		t.Context(),
		"bash",
		"-c",
		`lab=$KUBESEAM_LAB_NODE/..; source "$lab/servers.sh"; run_api_server "$@"`,
		"bash",
		port,
		fmt.Sprint("/", filepath.Base(filepath.Dir(f.dir)), "-", port),
	)
	must(0, server.Start())(t)
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it
	access := must(clientcmd.BuildConfigFromFlags("https://127.0.0.1:"+port, os.Getenv("KUBECONFIG")))(t)
	c := &cluster{account: newVPC(t, f.profiles[profile], name), config: access, kube: must(kubernetes.NewForConfig(access))(t)}
	eventually(t, "the API server is ready", func() bool {
		return c.kube.RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error() == nil
	})
	for _, zone := range zones {
		c.addNode(nodeOf(c.launch(1, zone)[0]))
	}
	f.members = append(f.members, &member{c, context, profile, server})
	return f.members[len(f.members)-1]
}

// variables writes the kubeconfig. As with EKS, each entry has a plugin, which alone names its profile.
// The shell has no keys, so that a cluster which is read alone takes that profile too.
func (f *fleet) variables(access func(*member) *rest.Config) []string {
	const saveReply = `jq -n --rawfile c "$KUBESEAM_LAB/admin.crt" --rawfile k "$KUBESEAM_LAB/admin.key" '{kind: "ExecCredential",
		apiVersion: "client.authentication.k8s.io/v1beta1", status: {clientCertificateData: $c, clientKeyData: $k}}' >credential`
	sh(f.t, f.dir, saveReply)
	file := clientcmdapi.NewConfig()
	for _, m := range f.members {
		own := access(m)
		file.Clusters[m.context] = &clientcmdapi.Cluster{Server: own.Host, CertificateAuthority: own.CAFile}
		file.Contexts[m.context] = &clientcmdapi.Context{Cluster: m.context, AuthInfo: m.context}
		file.AuthInfos[m.context] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1beta1",
			Command:    "cat",
			Args:       []string{filepath.Join(f.dir, "credential")},
			Env:        []clientcmdapi.ExecEnvVar{{Name: "AWS_PROFILE", Value: m.profile}},
		}}
	}
	must(0, clientcmd.WriteToFile(*file, filepath.Join(f.dir, "kubeconfig")))(f.t)
	return []string{
		"KUBECONFIG=" + filepath.Join(f.dir, "kubeconfig"), "AWS_CONFIG_FILE=" + filepath.Join(f.dir, "aws-config"),
		"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=",
	}
}

// asAlone returns what a fleet's report says of one cluster, in the form that it has when that is checked alone.
func asAlone(r report.Report, context string) check.Result {
	all := check.Result{Findings: r.Findings, Outcomes: r.Checks}
	own := all.OfContext(context)
	own.Unknown = xslices.Filter(r.Unknown, func(u check.Missing) bool { return u.Context == context })
	own.SetContext("")
	for i := range own.Outcomes {
		own.Outcomes[i].Read = nil // collect reads more kinds than check does
	}
	return own
}

func TestEachClusterOfAFleetHasTheFindingsThatItHasAlone(t *testing.T) {
	f := newFleet(t)
	shop, batch, namesake := f.add("shop", "home", "shop"), f.add("batch", "home", "batch"), f.add("other-shop", "other", "shop")
	shop.addEKSCluster()
	batch.addService(
		serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, map[string]string{annotationPrefix + "type": "external"}),
	)
	namesake.addEKSCluster()
	namesake.setDNSHostnames(false)
	variables := f.variables(func(m *member) *rest.Config { return m.config })
	run := func(args ...string) outcome { return kubeseam(t, slices.Concat(variables, args)...) }

	alone := map[string]check.Result{}
	for _, m := range f.members {
		alone[m.context] = asAlone(
			run("check", "--context", m.context, "-o", "json").expect(t, 1, "ec2:DescribeSubnets").report(t),
			"",
		)
	}
	expectAsAlone := func(r report.Report, members ...*member) {
		t.Helper()
		for _, m := range members {
			if got := asAlone(r, m.context); !reflect.DeepEqual(got, alone[m.context]) {
				t.Errorf("%s has in the fleet\n%+v\nand alone\n%+v", m.context, got, alone[m.context])
			}
		}
	}
	whole := run("check", "--all-contexts", "-o", "json").expect(t, 1).report(t)
	expectAsAlone(whole, f.members...)
	for name, want := range map[string]string{"vpc-dns-disabled": "[other-shop]", "lb-unowned": "[batch]"} {
		found := xslices.Filter(whole.Findings, func(f check.Finding) bool { return f.Check == name })
		if got := fmt.Sprint(xslices.Map(found, func(f check.Finding) string { return f.Context })); got != want {
			t.Errorf("%s is found in %s, want %s", name, got, want)
		}
	}
	run("check", "--all-contexts").expect(t, 1, "Clusters other-shop and shop", "--profile home", "--profile other")

	saved := filepath.Join(f.dir, "fleet.tar.gz")
	run("collect", saved, "--all-contexts").expect(t, 0)
	expectAsAlone(run("check", saved, "-o", "json").expect(t, 1).report(t), f.members...)
	run("check", "--all-contexts", "--upgrade-to", "1.35").expect(t, 1, "Order of work for batch", "Order of work for other-shop")

	// The others get no more time than the one that hangs takes to run out of it.
	must(0, batch.server.Process.Signal(syscall.SIGSTOP))(t)
	hung := run("check", "--all-contexts", "-o", "json", "--timeout", "7s").expect(t, 2)
	expectAsAlone(hung.report(t), shop, namesake)
	if !strings.HasPrefix(hung.stderr, "kubeseam: context batch: ") || strings.Count(hung.stderr, "\n") != 1 {
		t.Errorf("want one line on the cluster that hangs, got:\n%s", hung.stderr)
	}
}

// BenchmarkFleet times ten EKS clusters in two accounts against one of them, with 50 ms added to each request.
// The replies come from tapes, since ten API servers and moto would take the cores from kubeseam.
func BenchmarkFleet(b *testing.B) {
	f := newFleet(b)
	delay := func(http.ResponseWriter, *http.Request, call) bool {
		time.Sleep(50 * time.Millisecond)
		return false
	}
	servers := map[*member]*rest.Config{}
	for i := range 10 {
		name := fmt.Sprint("cluster-", i)
		m := f.add(name, []string{"home", "other"}[i%2], name)
		m.addEKSCluster()
		tp := m.newTape()
		tp.isEKS = true
		server := tp.listen(b, "", delay)
		b.Cleanup(server.Close)
		servers[m] = &rest.Config{Host: server.URL}
	}
	variables := append(
		f.variables(func(m *member) *rest.Config { return servers[m] }),
		"AWS_ENDPOINT_URL="+servers[f.members[0]].Host,
	)
	check := func(args ...string) { kubeseam(b, slices.Concat(variables, []string{"check"}, args)...).expect(b, 1) }
	check("--all-contexts")
	for _, m := range f.members {
		must(0, m.server.Process.Kill())(b)
	}
	compare(b, func() { check("--context", "cluster-0") }, []string{"check", "--all-contexts"}, variables...)
}
