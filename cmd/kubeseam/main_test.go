package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kubeseam/kubeseam/internal/demo"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"kubeseam": main, "kubectl-seam": main, "kubectl_complete-seam": main})
}

func TestScripts(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("../../docs/report.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	fixSchema, err := jsonschema.NewCompiler().Compile("../../docs/fix.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	answerSchema, err := jsonschema.NewCompiler().Compile("../../docs/answer.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			for name, value := range testenv.Isolated() {
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "incident": incident, "serve": serve, "cut": cut, "unpack": unpack,
			"valid": valid(schema), "validfix": valid(fixSchema), "validanswer": valid(answerSchema),
		},
	})
}

// valid, validfix, validanswer: standard output is what the schema accepts.
func valid(schema *jsonschema.Schema) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, _ []string) {
		report, err := jsonschema.UnmarshalJSON(strings.NewReader(ts.ReadFile("stdout")))
		ts.Check(err)
		ts.Check(schema.Validate(report))
	}
}

// status CODE COMMAND...: the command exits with the code.
func status(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] || strings.Contains(ts.ReadFile("stderr"), "goroutine ") {
		ts.Fatalf("exit %d, want %s without a panic", code, args[0])
	}
}

// incident NAME DIR: write a demo's files.
func incident(ts *testscript.TestScript, _ bool, args []string) {
	found, err := demo.Find(args[0])
	ts.Check(err)
	ts.Check(os.CopyFS(ts.MkAbs(args[1]), found.Files()))
}

// unpack FILE [DIR]: print what a gzipped tar holds, and write its files into a folder.
func unpack(ts *testscript.TestScript, _ bool, args []string) {
	unzipped, err := gzip.NewReader(strings.NewReader(ts.ReadFile(args[0])))
	ts.Check(err)
	archive := tar.NewReader(unzipped)
	for header, err := archive.Next(); !errors.Is(err, io.EOF); header, err = archive.Next() {
		ts.Check(err)
		content, err := io.ReadAll(archive)
		ts.Check(err)
		_, _ = fmt.Fprintf(ts.Stdout(), "%s\n%s\n", header.Name, content)
		if len(args) > 1 {
			ts.Check(os.CopyFS(ts.MkAbs(args[1]), fstest.MapFS{header.Name: {Data: content}}))
		}
	}
}

// cut FILE BYTES: keep only the beginning of a file.
func cut(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.ParseInt(args[1], 10, 64)
	ts.Check(err)
	ts.Check(os.Truncate(ts.MkAbs(args[0]), size))
}

// serve VARIABLE STATUS BODY: start a server that gives one answer, or with status 0 none.
// Its URL goes in the variable, and in the file VARIABLE.kubeconfig; HOST:PORT goes in VARIABLE_ADDRESS.
func serve(ts *testscript.TestScript, _ bool, args []string) {
	code, err := strconv.Atoi(args[1])
	ts.Check(err)
	done := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if code == 0 {
			<-done
			return
		}
		w.WriteHeader(code)
		_, _ = fmt.Fprint(w, args[2])
	}))
	ts.Defer(server.Close)
	ts.Defer(func() { close(done) })
	ts.Setenv(args[0], server.URL)
	ts.Setenv(args[0]+"_ADDRESS", server.Listener.Addr().String())
	config := fmt.Sprintf(
		"{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}",
		server.URL,
	)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".kubeconfig"), []byte(config), 0o600))
}
