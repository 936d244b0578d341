//go:build unix

package join

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/cluster-bootstrap/token/jws"

	"github.com/kubeseam/kubeseam/internal/testenv"
)

const (
	secret = "plantedsecret123"
	token  = "abcdef." + secret
	key    = "5ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2"
	// elsewhere is what the cluster advertises. Nothing listens there.
	elsewhere = "127.0.0.1:1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// issue signs a certificate, with itself if there is no CA.
func issue(ca *tls.Certificate, names ...string) *tls.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		SerialNumber:          big.NewInt(1),
		NotAfter:              time.Now().Add(time.Hour),
		IsCA:                  ca == nil,
		BasicConstraintsValid: true,
	}
	template.Subject.CommonName = rand.Text()
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, ca.Leaf, public, ca.PrivateKey))
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: must(x509.ParseCertificate(der))}
}

func kubeconfigOf(address string, authorities ...*tls.Certificate) string {
	var bundle []byte
	for _, ca := range authorities {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Leaf.Raw})...)
	}
	return fmt.Sprintf(
		"apiVersion: v1\nkind: Config\nclusters: [{name: '', cluster: {server: 'https://%s', certificate-authority-data: %q}}]\n",
		address,
		base64.StdEncoding.EncodeToString(bundle),
	)
}

// A world is an API server on loopback, and a root with a stand-in for kubeadm.
type world struct {
	t            *testing.T
	ca, serving  *tls.Certificate
	address, pin string
	// root is the node's, and notes is where the stand-in records what it was given.
	root, notes string

	mu   sync.Mutex
	maps map[string]map[string]string
	// before may answer a request, of which it is told the number.
	before          func(n int, w http.ResponseWriter) (answered bool)
	requests, shown int
}

// The stand-in leaves the token's file, as kubeadm does when it fails, and writes kubelet.conf as the kubelet does.
const standIn = `#!/bin/sh
[ "$1" = version ] && { echo "${RELEASE:-v1.34.3}"; exit; }
echo "$*" >>"$NOTES/args"
cp "$ROOT"/tmp/*/* "$NOTES"
cp "$NOTES/discovery.conf" "$ROOT/etc/kubernetes/bootstrap-kubelet.conf"
cat "$ROOT"/tmp/*/*; cat "$ROOT"/tmp/*/* >&2; printf 'with \033[2J and no end'
[ -z "$FAIL" ] || exit 1
for file in kubelet admin; do
	[ -e "$ROOT/etc/kubernetes/$file.conf" ] || grep -v -e 'token:' -e tls-server-name "$NOTES/discovery.conf" >"$ROOT/etc/kubernetes/$file.conf"
done
`

func newWorld(t *testing.T) *world {
	testenv.Isolate(t)
	w := &world{t: t, ca: issue(nil), root: t.TempDir(), notes: t.TempDir()}
	w.serving, w.pin = issue(w.ca, "127.0.0.1", "kubernetes"), fmt.Sprintf("sha256:%x",
		sha256.Sum256(w.ca.Leaf.RawSubjectPublicKeyInfo))
	w.maps = map[string]map[string]string{
		"kubeadm-config": {"ClusterConfiguration": "{kubernetesVersion: v1.34.3+a, imageRepository: example.com/k8s}"},
		"kube-proxy": {
			"kubeconfig.conf": kubeconfigOf(elsewhere),
			"config.conf":     "kind: KubeProxyConfiguration\nmode: nftables",
		},
	}
	w.publish(kubeconfigOf(elsewhere, w.ca))
	server := httptest.NewUnstartedServer(w)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{*w.serving}}, nil
	}}
	server.StartTLS()
	t.Cleanup(server.Close)
	w.address = server.Listener.Addr().String()

	bin := t.TempDir()
	if err := errors.Join(os.MkdirAll(w.root+"/etc/kubernetes", 0o700), os.Mkdir(w.root+"/tmp", 0o700),
		os.WriteFile(bin+"/kubeadm", []byte(standIn), 0o700)); err != nil { //nolint:gosec // It is a program.
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":/usr/bin:/bin")
	t.Setenv("ROOT", w.root)
	t.Setenv("NOTES", w.notes)
	return w
}

func (w *world) publish(kubeconfig string) {
	w.maps["cluster-info"] = map[string]string{
		"kubeconfig":            kubeconfig,
		"jws-kubeconfig-abcdef": must(jws.ComputeDetachedSignature(kubeconfig, "abcdef", secret)),
	}
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	credential, name := r.Header.Get("Authorization"), filepath.Base(r.URL.Path)
	if w.requests++; credential != "" {
		w.shown++
	}
	switch {
	case w.before != nil && w.before(w.requests, out):
	case credential != "Bearer "+token && (credential != "" || name != "cluster-info"):
		out.WriteHeader(http.StatusUnauthorized)
	case w.maps[name] == nil || !strings.Contains(r.URL.Path, "/configmaps/") || name == "cluster-info" && credential != "":
		out.WriteHeader(http.StatusForbidden)
	default:
		_ = json.NewEncoder(out).Encode(map[string]any{"data": w.maps[name]})
	}
}

func (w *world) write(path, text string) {
	if err := os.WriteFile(w.root+path, []byte(w.expand(text)), 0o600); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) expand(text string) string {
	return strings.NewReplacer("USUAL", w.address+" --token "+token+" --discovery-token-ca-cert-hash "+w.pin,
		"ADDRESS", w.address, "TOKEN", token, "PIN", w.pin, "KEY", key).Replace(text)
}

// run returns all that a join says. It requires that no secret is said, handed to kubeadm as a word, or left behind.
func (w *world) run(line string) (said string, err error) {
	w.t.Helper()
	var out, complaints bytes.Buffer
	err = Run(w.t.Context(), strings.Fields(w.expand("--rootfs "+w.root+" --node-name far "+line)), Output{
		Out: &out, Err: &complaints,
	})
	said = out.String() + complaints.String()
	if refusal, ok := errors.AsType[*Error](err); ok {
		said += refusal.Message + "\n" + refusal.Remedy.String()
	}
	for _, never := range []string{secret, key, "\x1b"} {
		if all := said + w.noted("args"); strings.Contains(all, never) {
			w.t.Errorf("%q is in:\n%s", never, all)
		}
	}
	for _, pattern := range []string{"/tmp/*", bootstrapConf} {
		if left := must(filepath.Glob(w.root + pattern)); len(left) > 0 {
			w.t.Errorf("left behind: %v", left)
		}
	}
	return said, err
}

func (w *world) join(line string) string {
	w.t.Helper()
	said, err := w.run(line)
	if err != nil {
		w.t.Fatal(said)
	}
	return said
}

func (w *world) noted(name string) string {
	text, _ := os.ReadFile(filepath.Join(w.notes, name))
	return string(text)
}

// files returns each name under the root with its time, which for a folder changes even if a file comes and goes.
func (w *world) files() (list string) {
	_ = filepath.WalkDir(w.root, func(path string, entry fs.DirEntry, _ error) error {
		list += fmt.Sprintln(path, must(entry.Info()).ModTime())
		return nil
	})
	return list
}

func (w *world) expect(text string, words ...string) {
	w.t.Helper()
	for _, word := range words {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), w.expand(word)) {
			w.t.Errorf("want %q in:\n%s", word, text)
		}
	}
}
