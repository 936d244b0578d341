//go:build unix

package join

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const joinConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  tlsBootstrapToken: TOKEN
  bootstrapToken: {apiServerEndpoint: "ADDRESS", token: TOKEN, caCertHashes: ["PIN"]}
`

func TestRefusalsWriteNothing(t *testing.T) {
	withConfig := func(text string) func(*world) { return func(w *world) { w.write("/join.yaml", text) } }
	for name, c := range map[string]struct {
		prepare    func(*world)
		line, says string
		// isTrusted is set if the server has proved itself, and so may be shown a token.
		isTrusted bool
	}{
		"wrong pin": {line: "ADDRESS --token TOKEN --discovery-token-ca-cert-hash sha256:" +
			strings.Repeat("0", 64), says: "matches the pin"},
		"wrong secret": {line: "USUAL --token abcdef.0000000000000000", says: "does not fit the token abcdef"},
		"altered cluster-info": {
			prepare: func(w *world) { w.maps["cluster-info"]["kubeconfig"] += "# more\n" }, line: "USUAL", says: "does not fit the token",
		},
		"token without a signature": {line: "USUAL --token zzzzzz." + secret +
			" --discovery-timeout 2s", says: "no signature for the token zzzzzz"},
		"token that cannot sign in": {line: "USUAL --tls-bootstrap-token zzzzzz." +
			secret, says: "refuses the token zzzzzz", isTrusted: true},
		"certificate of another CA": {prepare: func(w *world) { w.serving = issue(issue(nil), "other") }, line: "USUAL", says: "not from the cluster's CA"},
		"CA that is only beside the pinned one": {prepare: func(w *world) {
			other := issue(nil)
			w.publish(kubeconfigOf(elsewhere, w.ca, other))
			w.serving = issue(other, "127.0.0.1")
		}, line: "USUAL", says: "not from the cluster's CA"},
		"another second answer": {prepare: func(w *world) {
			w.before = func(n int, _ http.ResponseWriter) bool {
				if n == 2 {
					w.publish(kubeconfigOf("127.0.0.1:2", w.ca))
				}
				return false
			}
		}, line: "USUAL", says: "was another once the certificate was checked"},
		"redirect": {prepare: func(w *world) {
			w.before = func(_ int, out http.ResponseWriter) bool {
				out.Header().Set("Location", "https://"+elsewhere)
				out.WriteHeader(http.StatusFound)
				return true
			}
		}, line: "USUAL", says: "HTTP 302"},
		"name not in the certificate": {prepare: func(w *world) { w.serving = issue(w.ca, "a", "kubernetes") }, line: "USUAL", says: "--tls-server-name kubernetes"},
		"wrong server name":           {line: "USUAL --tls-server-name other", says: "lacks the name other. It has: kubernetes, 127.0.0.1"},
		"name of another node":        {line: "USUAL --control-plane --tls-server-name 127.0.0.1", says: "own API server must have the name"},
		"closed port": {line: elsewhere +
			" --token TOKEN --discovery-token-ca-cert-hash PIN --discovery-timeout 1s", says: "connection refused (gave up after 1s"},
		"no kubeadm":        {prepare: func(w *world) { w.t.Setenv("PATH", w.root) }, line: "USUAL", says: "kubeadm is not on the PATH"},
		"no kubeadm-config": {prepare: func(w *world) { delete(w.maps, "kubeadm-config") }, line: "USUAL", says: tokenGroup, isTrusted: true},
		"unsafe field": {
			prepare: withConfig(strings.Replace(joinConfig, "token: TOKEN", "unsafeSkipCAVerification: yes, token: TOKEN", 1)),
			line:    "--config join.yaml", says: "unsafeSkipCAVerification is refused",
		},
		"reserved label": {
			prepare: withConfig(joinConfig +
				"nodeRegistration: {kubeletExtraArgs: [{name: node-labels, value: 'a=b,node-role.kubernetes.io/worker='}]}"),
			line: "--config join.yaml", says: "may not set the label node-role.kubernetes.io/worker",
		},
		"YAML whose error quotes": {prepare: withConfig("token: *" + secret), line: "--config join.yaml", says: "not valid YAML"},
		"unverified discovery file": {
			prepare: withConfig("clusters: [{name: '', cluster: {server: 'https://ADDRESS', insecure-skip-tls-verify: true}}]"),
			line:    "--discovery-file join.yaml --token TOKEN", says: "insecure-skip-tls-verify is refused",
		},
		"discovery file without TLS": {
			prepare: withConfig("clusters: [{name: '', cluster: {server: 'http://ADDRESS'}}]"), line: "--discovery-file join.yaml --token TOKEN", says: "must be https://",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if c.prepare != nil {
				c.prepare(w)
			}
			before := w.files()
			said, err := w.run(c.line)
			w.expect(said, c.says)
			if err == nil || w.noted("args") != "" || w.files() != before {
				t.Errorf("error %v, kubeadm %q, files:\n%s", err, w.noted("args"), w.files())
			}
			if w.shown > 0 && !c.isTrusted {
				t.Error("the server was shown a token")
			}
		})
	}
}

func TestFlagsReachKubeadmAsTyped(t *testing.T) {
	w := newWorld(t)
	said := w.join(
		"--new-switch USUAL --new-flag value --new=1 -v5 --cri_socket unix:///a --discovery-token-unsafe-skip-ca-verification=false --tls-server-name kubernetes",
	)
	w.expect(w.noted("args"), "join --discovery-file /tmp/kubeseam-join-",
		"--node-name far --new-switch --new-flag value --new=1 -v5 --cri_socket unix:///a")
	if !strings.HasSuffix(w.noted("args"), "unix:///a\n") {
		t.Errorf("kubeadm was given more: %s", w.noted("args"))
	}
	w.expect(w.noted("discovery.conf"), "server: https://ADDRESS", "tls-server-name: kubernetes", "token: TOKEN")
	w.expect(string(must(os.ReadFile(w.root+kubeletConf))), "server: https://ADDRESS", "tls-server-name: kubernetes")
	w.expect(said, "token: abcdef.[hidden]", `with \x1b[2J and no end`, "kube-proxy: pending",
		`image: "example.com/k8s/kube-proxy:v1.34.3_a"`, "label node far", "Warning: pods")
}

func TestConfigKeepsWhatIsNotDiscovery(t *testing.T) {
	w := newWorld(t)
	w.write("/join.yaml",
		"# mine\n---\n"+strings.Replace(joinConfig, "ADDRESS", elsewhere, 1)+"future: {port: 10250}\n---\nkind: Other\n")
	w.expect(w.join("ADDRESS --config /join.yaml"), "ADDRESS is used in place of the file's", "It keeps ADDRESS")
	given := w.noted("join.yaml")
	w.expect(given, "kubeConfigPath: /tmp/kubeseam-join-", "future: port: 10250", "name: far", "--- kind: Other")
	if strings.Contains(given, "oken") {
		t.Errorf("kubeadm would drop tls-server-name, or discover again:\n%s", given)
	}
}

func TestCertificateKeyGoesIntoAFile(t *testing.T) {
	for release, api := range map[string]string{"v1.30.9": "v1beta3", "v1.31.0-rc.1": "v1beta4"} {
		t.Run(release, func(t *testing.T) {
			w := newWorld(t)
			t.Setenv("RELEASE", release)
			w.join(
				"USUAL --control-plane --certificate-key KEY --apiserver-bind-port 7443 --apiserver-advertise-address 127.0.0.2 --patches /p",
			)
			w.expect(w.noted("join.yaml"), api, "certificateKey: KEY", "advertiseAddress: 127.0.0.2 bindPort: 7443",
				"directory: /p")
		})
	}
}

func TestDiscoveryFile(t *testing.T) {
	w := newWorld(t)
	w.write("/cluster.conf", kubeconfigOf(elsewhere, w.ca))
	w.expect(w.join("ADDRESS --discovery-file file:///cluster.conf --tls-bootstrap-token TOKEN"), "It keeps ADDRESS",
		"advertised address "+elsewhere)
}

func TestFailureOfKubeadm(t *testing.T) {
	w := newWorld(t)
	t.Setenv("FAIL", "yes")
	if said, err := w.run("USUAL"); err == nil || !strings.Contains(said, "exit status 1") {
		t.Errorf("want a failure, got %s", said)
	}
}

func TestEarlierKubeletConfIsNoSuccess(t *testing.T) {
	w := newWorld(t)
	w.write(kubeletConf, kubeconfigOf(elsewhere)+"contexts: [{name: c, context: {cluster: ''}}]\ncurrent-context: c\n")
	if said, err := w.run("USUAL"); err == nil || !strings.Contains(said, "the kubelet uses "+elsewhere) {
		t.Errorf("want a failure, got %s", said)
	}
}

func TestDryRunOutlastsABusyServer(t *testing.T) {
	w := newWorld(t)
	t.Setenv("PATH", w.root)
	w.before = func(n int, out http.ResponseWriter) bool {
		if n == 1 {
			out.WriteHeader(http.StatusTooManyRequests)
		}
		return n == 1
	}
	w.write("/join.yaml", joinConfig+"dryRun: true\n")
	before := w.files()
	w.expect(w.join("--config join.yaml"), "trying again", "typed address ADDRESS", "advertised address "+elsewhere,
		"kubeadm join --config FOLDER/join.yaml")
	if w.files() != before {
		t.Error("a dry run wrote")
	}
}

func TestKubeProxyWithoutAManifest(t *testing.T) {
	for says, prepare := range map[string]func(*world){
		"kube-proxy: unknown":       func(w *world) { delete(w.maps, "kube-proxy") },
		"kube-proxy: nothing to do": func(w *world) { w.maps["kube-proxy"]["kubeconfig.conf"] = kubeconfigOf(w.address) },
		"No manifest is printed": func(w *world) {
			w.maps["kubeadm-config"]["ClusterConfiguration"] = `{kubernetesVersion: "v1\nEOF", imageRepository: a}`
		},
	} {
		w := newWorld(t)
		prepare(w)
		said := w.join("USUAL --dry-run")
		if w.expect(said, says); strings.Contains(said, "kubectl apply") {
			t.Errorf("want no manifest in:\n%s", said)
		}
	}
}

func TestKubeProxyNeedsTheServerNameToo(t *testing.T) {
	w := newWorld(t)
	w.serving, w.maps["kube-proxy"]["kubeconfig.conf"] = issue(w.ca, "kubernetes"), kubeconfigOf(w.address)
	w.expect(w.join("USUAL --dry-run --tls-server-name kubernetes"), "checks a name that the certificate lacks",
		`tls-server-name: "kubernetes"`)
}

func TestServersTextStaysText(t *testing.T) {
	for _, text := range []string{
		"a: b\n", "a\nEOF\n$(id)\n---\nkind: Pod\n", " indented\nb\n", "\nlate\n", "a\rEOF\r\n", "a\x1b[2J\u202e\u2028\u0085\tb\n", "${NAME}\n", "a\uffff\n", "a \nb\n",
	} {
		w := newWorld(t)
		w.maps["kube-proxy"]["config.conf"] = text
		_, manifest, _ := strings.Cut(w.join("USUAL --dry-run"), "<<'EOF'\n")
		manifest, _, _ = strings.Cut(manifest, "\nEOF\n")
		documents := strings.SplitAfter(manifest, "\n---\n")
		var got corev1.ConfigMap
		if err := yaml.UnmarshalStrict([]byte(documents[0]), &got); err != nil || len(documents) != 4 ||
			got.Data["config.conf"] != text {
			t.Errorf("%q came back as %q (%v) from:\n%s", text, got.Data["config.conf"], err, manifest)
		}
	}
}

func TestControlPlanePlan(t *testing.T) {
	r := must(
		parseRequest(
			strings.Fields(
				"127.0.0.1:2 --discovery-file f --node-name far --control-plane -v 2 --ignore-preflight-errors=Swap --skip-phases control-plane-prepare/certs",
			),
		),
	)
	p := (&joiner{request: r, settings: settings{Endpoint: elsewhere}}).planIn("d")
	var got []string
	for _, args := range append(p.early, p.last) {
		got = append(got, strings.ReplaceAll(strings.Join(args, " "), prepare, "P"))
	}
	if want := []string{
		"join phase preflight --config d/join.yaml -v 2 --ignore-preflight-errors=Swap",
		"join phase P download-certs --config d/join.yaml -v 2",
		"join phase P kubeconfig --config d/join.yaml -v 2",
		"join --config d/join.yaml --skip-phases preflight,P/download-certs,P/kubeconfig,P/certs -v 2 --ignore-preflight-errors=Swap",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
