package lab

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
)

var releasesToTry = flag.String("releases", "", "the releases of Kubernetes in the lab's cache, in order, with commas between")

// A release is the real programs of one.
type release struct {
	folder string
	minor  int
}

func TestTablesAgreeWithRealReleases(t *testing.T) {
	if *releasesToTry == "" {
		t.Skip("it takes 500 MB for each release; lab/run versions runs it")
	}
	var earlier release
	for version := range strings.SplitSeq(*releasesToTry, ",") {
		minor, _ := controllers.ParseVersion(version).Minor()
		r := release{filepath.Join(os.Getenv("KUBESEAM_LAB_CACHE"), "kubernetes-"+version, "bin"), minor}
		t.Run(version+"/kubelet", func(t *testing.T) { r.compareFlags(t, earlier) })
		t.Run(version+"/APIs by default", func(t *testing.T) { r.compareAPIs(t, false) })
		t.Run(version+"/APIs with every beta", func(t *testing.T) { r.compareAPIs(t, true) })
		earlier = r
	}
}

// kubelet returns what it prints. It ends before it looks at the machine.
func (r release) kubelet(t *testing.T, flags ...string) string {
	out, _ := exec.CommandContext(t.Context(), filepath.Join(r.folder, "kubelet"), flags...).CombinedOutput() // the words tell
	return string(out)
}

func (r release) knows(t *testing.T, flag string) bool {
	return !strings.Contains(r.kubelet(t, "--"+flag+"=1", "--help"), "unknown flag")
}

var flagInHelp = regexp.MustCompile(`(?m)^ +(?:-\w, )?--([a-z0-9-]+)`)

func (r release) compareFlags(t *testing.T, earlier release) {
	for name, removed := range compat.FlagRemovedIn {
		if knows := r.knows(t, name); knows != (r.minor < removed) {
			t.Errorf("--%s is known: %t, and goes in %s by the table", name, knows, compat.Name(removed))
		}
	}
	if earlier.folder != "" {
		for _, match := range flagInHelp.FindAllStringSubmatch(earlier.kubelet(t, "--help"), -1) {
			if name := match[1]; compat.FlagRemovedIn[name] == 0 && !r.knows(t, name) {
				t.Errorf("--%s has gone since %s, and is not in the table", name, compat.Name(earlier.minor))
			}
		}
	}
	t.Logf("%d flags", len(compat.FlagRemovedIn))
}

// served starts the release's API server, and returns the version and the kind of all that it serves.
func (r release) served(t *testing.T, withBetas bool) (served []string) {
	work := os.Getenv("KUBESEAM_LAB")
	ctx, cancel := context.WithCancel(t.Context())
	cmd := exec.CommandContext(
		ctx,
		filepath.Join(r.folder, "kube-apiserver"),
		"--secure-port=6444",
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--etcd-servers=http://127.0.0.1:2379",
		fmt.Sprintf("--etcd-prefix=/%d-%t", r.minor, withBetas),
		"--tls-cert-file="+work+"/apiserver.crt",
		"--tls-private-key-file="+work+"/apiserver.key",
		"--client-ca-file="+work+"/ca.crt",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-key-file="+work+"/service-accounts.key",
		"--service-account-signing-key-file="+work+"/service-accounts.key",
	)
	if withBetas {
		cmd.Args = append(cmd.Args, "--runtime-config=api/beta=true", "--feature-gates=AllBeta=true")
	}
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	cmd.Stdout, cmd.Stderr = log, log
	must(0, cmd.Start())(t)
	defer func() {
		cancel()
		if _, _ = cmd.Wait(), log.Close(); served == nil { // it was killed
			t.Logf("its log ends:\n%s", lastLines(must(os.ReadFile(log.Name()))(t)))
		}
	}()
	keys := rest.TLSClientConfig{CAFile: work + "/ca.crt", CertFile: work + "/admin.crt", KeyFile: work + "/admin.key"}
	client := must(discovery.NewDiscoveryClientForConfig(&rest.Config{Host: "https://127.0.0.1:6444", TLSClientConfig: keys}))(t)
	eventually(
		t,
		"the API server is ready",
		func() bool { return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil },
	)
	_, lists, err := client.ServerGroupsAndResources()
	must(0, err)(t)
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				served = append(served, list.GroupVersion+" "+resource.Kind)
			}
		}
	}
	return served
}

func (r release) compareAPIs(t *testing.T, withBetas bool) {
	served := r.served(t, withBetas)
	for _, api := range compat.OldAPIs {
		want := api.Introduced <= r.minor && r.minor < api.Removed && (withBetas || api.IsOnByDefault())
		if got := slices.Contains(served, api.Version+" "+api.Kind); got != want {
			t.Errorf("%+v is served: %t", api, got)
		}
		if successor := api.Successor(
			r.minor,
		); r.minor >= api.Removed && successor != "" &&
			!slices.Contains(served, successor+" "+api.Kind) {
			t.Errorf("%s %s is not served in place of %s", successor, api.Kind, api.Version)
		}
	}
	for _, name := range served {
		version, kind, _ := strings.Cut(name, " ")
		if _, isListed := compat.FindAPI(version, kind); !isListed && strings.Contains(version, "beta") {
			t.Errorf("%s is not in the table", name)
		}
	}
	t.Logf("%d entries, and %d kinds served", len(compat.OldAPIs), len(served))
}
