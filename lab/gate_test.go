package lab

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
)

// A gate stands in front of the API server and moto, and records every request that is not a read.
type gate struct {
	variables []string
	journals  string

	mu     sync.Mutex
	writes []string
	// atWrite is nil to let all through.
	atWrite decision
	running *os.Process
}

// A decision is told a write's number, from 1. It calls pass to let the write through, with where its answer is to go.
type decision func(number int, w http.ResponseWriter, pass func(http.ResponseWriter))

var readAction = regexp.MustCompile(`^(Describe|Get|List|Search)`)

func (c *cluster) newGate(t *testing.T) *gate {
	t.Helper()
	state := t.TempDir()
	g := &gate{journals: state + "/kubeseam/journals"}
	toMoto := httputil.NewSingleHostReverseProxy(must(url.Parse(os.Getenv("AWS_ENDPOINT_URL")))(t))
	toKubernetes := httputil.NewSingleHostReverseProxy(must(url.Parse(c.config.Host))(t))
	toKubernetes.Transport = must(rest.TransportFor(c.config))(t)
	g.variables = []string{
		"AWS_ENDPOINT_URL=" + g.serve(t, toMoto),
		"KUBECONFIG=" + kubeconfigAt(t, g.serve(t, toKubernetes)),
		"XDG_STATE_HOME=" + state,
	}
	return g
}

// kubeconfigAt returns the file of one without credentials, for a proxy that adds its own.
func kubeconfigAt(t testing.TB, server string) string {
	file := t.TempDir() + "/kubeconfig"
	writeFile(t, file, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "proxy",
		"clusters": [{"name": "proxy", "cluster": {"server": %q}}], "contexts": [{"name": "proxy", "context": {"cluster": "proxy"}}]}`, server))
	return file
}

func (g *gate) serve(t *testing.T, next http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		form, _ := url.ParseQuery(string(body))
		if r.Method == http.MethodGet || readAction.MatchString(form.Get("Action")) {
			next.ServeHTTP(w, r)
			return
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.writes = append(g.writes, r.Method+" "+r.URL.Path+" "+form.Get("Action")); g.atWrite == nil {
			next.ServeHTTP(w, r)
		} else {
			g.atWrite(len(g.writes), w, func(w http.ResponseWriter) { next.ServeHTTP(w, r) })
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (g *gate) reset() { g.intercept(nil) }

func (g *gate) intercept(atWrite decision) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.writes, g.atWrite = nil, atWrite
}

func (g *gate) count() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.writes)
}

func (g *gate) expectWrites(t *testing.T, count int) {
	t.Helper()
	if g.count() != count {
		t.Fatalf("want %d writes, got:\n%s", count, strings.Join(g.writes, "\n"))
	}
}

func (g *gate) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "kubeseam", args...)
	cmd.Env = append(os.Environ(), g.variables...)
	return cmd
}

func (g *gate) kubeseam(t *testing.T, args ...string) outcome {
	t.Helper()
	return run(t, g.command(t, args...))
}

// killed runs kubeseam until the write with the number, and kills it before that is made, or after and before it hears so.
func (g *gate) killed(t *testing.T, number int, isMade bool, args ...string) {
	t.Helper()
	g.intercept(func(n int, w http.ResponseWriter, pass func(http.ResponseWriter)) {
		if n != number {
			pass(w)
			return
		}
		if isMade {
			pass(httptest.NewRecorder())
		}
		_ = g.running.Kill() // the caller sees if it lived
	})
	cmd := g.command(t, args...)
	g.mu.Lock()
	err := cmd.Start()
	g.running = cmd.Process
	g.mu.Unlock()
	if err != nil || cmd.Wait() == nil || cmd.ProcessState.Exited() {
		t.Fatalf("%v was not killed at write %d: %v %v", args, number, err, cmd.ProcessState)
	}
	g.reset()
}
