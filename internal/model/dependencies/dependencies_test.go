package dependencies_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"sigs.k8s.io/yaml"

	"github.com/kubeseam/kubeseam/internal/model/dependencies"
	"github.com/kubeseam/kubeseam/internal/source/collected"
	"github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// rds ends the names of databases, for which the cases write .RDS.
const rds = ".c9akq2xw7tzu.us-east-1.rds.amazonaws.com"

func list(kind string, items ...string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %sList, items: [%s]}", kind, strings.Join(items, ",\n"))
}

func object(kind, name, rest string) string {
	namespace, name, _ := strings.Cut(name, "/")
	version := map[bool]string{true: "apps/v1", false: "v1"}[kind == "Deployment" || kind == "StatefulSet"]
	return fmt.Sprintf(
		"{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, %s}",
		version,
		kind,
		namespace,
		name,
		rest,
	)
}

func observed(kind, name, rest string) string {
	return strings.Replace(object(kind, name, rest), "metadata: {", "metadata: {uid: a, ", 1)
}

func podSpec(container string) string {
	return "spec: {containers: [{name: app, image: app, " + container + "}]}"
}

func replica(name, spec string) string {
	return strings.Replace(observed("Pod", "shop/"+name, spec), "metadata: {",
		"metadata: {ownerReferences: [{kind: ReplicaSet, name: app-1, controller: true}], ", 1)
}

func template(replicas int, container string) string {
	return fmt.Sprintf("spec: {replicas: %d, template: {%s}}", replicas, podSpec(container))
}

var services = list("Service", observed("Service", "shop/payments", "spec: {ports: [{port: 81}]}"),
	observed("Service", "kube-system/kube-dns", "spec: {}"))

func configMaps(data ...string) string {
	items := []string{observed("ConfigMap", "kube-system/other", "data: {}")}
	for i, one := range data {
		items = append(items, observed("ConfigMap", "shop/"+string(rune('a'+i)), "data: {"+one+"}"))
	}
	return list("ConfigMap", items...)
}

func filesOf(texts []string) fstest.MapFS {
	files := fstest.MapFS{}
	for i, text := range texts {
		data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(text, ".RDS", rds)))
		if err != nil {
			panic(err)
		}
		files[fmt.Sprint(i, ".json")] = &fstest.MapFile{Data: data}
	}
	return files
}

// describe has a line for each workload: its name, its pods' number, its hosts, and a question mark if there may be more.
func describe(t *testing.T, files fstest.MapFS) string {
	t.Helper()
	return strings.Join(xslices.Map(dependencies.Workloads(testcluster.Read(t, files).Clusters[0].After),
		func(w *dependencies.Workload) string {
			line := fmt.Sprint(w.Subject.Name, " ", len(w.Pods))
			for _, d := range w.All {
				line += " " + strings.Replace(d.Address(), rds, "", 1)
			}
			if w.Gap != nil {
				line += " ?"
			}
			return line
		}), "\n")
}

func collect(t *testing.T, files fstest.MapFS) (saved fstest.MapFS, text string) {
	t.Helper()
	var zipped bytes.Buffer
	input := testcluster.Read(t, files)
	if err := collected.Write(&zipped, input.Reads, collected.Header{Own: input.Collection}); err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(zipped.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	plain, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	return fstest.MapFS{"snapshot": {Data: zipped.Bytes()}}, string(plain)
}

const (
	fromA    = "envFrom: [{configMapRef: {name: a}}]"
	keyOfA   = "env: [{name: DB_HOST, valueFrom: {configMapKeyRef: {name: a, key: where}}}]"
	namesOne = "env: [{name: DB, value: one.RDS}]"
	namesTwo = "env: [{name: DB, value: two.RDS}]"
)

// Wherever a case has s3cr3t, it may not reach a snapshot. That has to give the same answer as its input.
func TestWorkloads(t *testing.T) {
	pod := func(container string) string { return replica("p", podSpec(container)) }
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"a port beside its host": {[]string{pod("env: [{name: DB_HOST, value: one.RDS}, {name: DB_PORT, value: '5433'}]")}, "app 1 one:5433"},
		"references": {[]string{pod(`env: [{name: PASSWORD, value: "x@s3cr3t.RDS/?a=b"}, {name: NAME, value: one},
			{name: URL, value: "postgres://u:$(PASSWORD)@$(NAME).RDS/db"}], args: ["--to=$(NAME).RDS:1"]`)}, "app 1 one one:1"},
		"an init container": {[]string{replica("p", "spec: {initContainers: [{name: migrate, args: [one.RDS]}], containers: [{name: app}]}")}, "app 1 one"},
		"short names": {[]string{services, pod(`env: [{name: A, value: "http://payments"}, {name: B, value: "http://s3cr3t.shop"},
			{name: C_HOST, value: s3cr3t}, {name: D_HOST, value: "kube-dns.kube-system:53"}]`)}, "app 1 payments.shop.svc kube-dns.kube-system.svc:53"},
		"short names without Services":  {[]string{pod(`env: [{name: A_HOST, value: s3cr3t}]`)}, "app 1 ?"},
		"a Service that does not exist": {[]string{services, pod(`args: ["http://gone.shop.svc"]`)}, "app 1"},

		"all keys of a ConfigMap": {[]string{services, pod(fromA), configMaps(
			`DB_HOST: one.RDS, DB_PORT: "5433", PAY_HOST: payments, NAME: s3cr3t, PASSWORD: s3cr3t.RDS`, "s3cr3t: s3cr3t.RDS")}, "app 1 one:5433 payments.shop.svc"},
		"one key":                   {[]string{services, pod(keyOfA), configMaps("where: payments, s3cr3t: s3cr3t.RDS")}, "app 1 payments.shop.svc"},
		"a key that is a password":  {[]string{pod("env: [{name: PASSWORD, valueFrom: {configMapKeyRef: {name: a, key: k}}}]"), configMaps("k: s3cr3t.RDS")}, "app 1"},
		"a prefix":                  {[]string{pod("envFrom: [{prefix: DB_, configMapRef: {name: a}}], env: [{name: DB_PORT, value: '1'}]"), configMaps("HOST: one.RDS")}, "app 1 one:1"},
		"env hides a key":           {[]string{pod(fromA + ", env: [{name: DB, valueFrom: {secretKeyRef: {name: s, key: k}}}]"), configMaps("DB: one.RDS")}, "app 1"},
		"a later ConfigMap wins":    {[]string{pod("envFrom: [{configMapRef: {name: a}}, {configMapRef: {name: b}}]"), configMaps("DB: one.RDS", "DB: two.RDS")}, "app 1 two"},
		"an unread ConfigMap":       {[]string{pod(fromA + ", " + namesOne)}, "app 1 one ?"},
		"a missing ConfigMap":       {[]string{pod(strings.Replace(fromA, "name: a", "name: b", 1)), configMaps("")}, "app 1 ?"},
		"a missing key":             {[]string{pod(keyOfA), configMaps("other: x")}, "app 1 ?"},
		"an optional key":           {[]string{pod(strings.Replace(keyOfA, "key:", "optional: true, key:", 1)), configMaps("other: x")}, "app 1"},
		"an optional ConfigMap":     {[]string{pod("envFrom: [{configMapRef: {name: b, optional: true}}]"), configMaps("")}, "app 1"},
		"a manifest of a ConfigMap": {[]string{pod(fromA), configMaps("DB: one.RDS"), object("ConfigMap", "shop/a", "data: {DB: two.RDS}")}, "app 1 two"},

		"old and new pods": {[]string{list("Pod", replica("a", podSpec(namesOne)), replica("b", podSpec(namesTwo)), replica("c", podSpec(namesOne)),
			replica("d", podSpec(namesOne)+", status: {phase: Succeeded}"))}, "app 2 one\napp 1 two"},
		"a manifest rolls out": {[]string{pod(namesOne), observed("Deployment", "shop/app", template(1, namesOne)),
			object("Deployment", "shop/app", template(1, namesTwo))}, "app 1 two"},
		"and over pods alone":  {[]string{pod(namesOne), object("Deployment", "shop/app", template(1, namesTwo))}, "app 1 two"},
		"a new StatefulSet":    {[]string{object("StatefulSet", "shop/db", template(3, namesOne))}, "db 1 one"},
		"pods that are unread": {[]string{observed("Deployment", "shop/app", template(3, namesOne))}, "app 1 one"},
		"scaled to zero":       {[]string{observed("Deployment", "shop/app", template(0, namesOne))}, ""},
		"a placeholder":        {[]string{object("Deployment", "shop/app", template(1, `env: [{name: DB_HOST, value: "${HOST}"}]`))}, "app 1 ?"},
		"one for a password":   {[]string{object("Deployment", "shop/app", template(1, `env: [{name: DB_URL, value: "mysql://u:${PW}@one.RDS"}]`))}, "app 1 one"},
	} {
		t.Run(name, func(t *testing.T) {
			saved, text := collect(t, filesOf(c.files))
			if got, again := describe(t, filesOf(c.files)), describe(t, saved); got != c.want || again != c.want {
				t.Errorf("got %q, and from a snapshot %q, want %q", got, again, c.want)
			}
			if strings.Contains(text, "s3cr3t") {
				t.Errorf("the snapshot holds the secret: %s", text[max(strings.Index(text, "s3cr3t")-200, 0):][:250])
			}
		})
	}
}

func TestWhatASnapshotDroppedIsUnknownToALaterManifest(t *testing.T) {
	saved, _ := collect(
		t,
		filesOf([]string{replica("p", podSpec(keyOfA)), configMaps("where: one.RDS, other: two.RDS", "DB: two.RDS")}),
	)
	for _, container := range []string{fromA, strings.Replace(keyOfA, "where", "other", 1), "envFrom: [{configMapRef: {name: b}}]"} {
		files := filesOf([]string{object("Deployment", "shop/new", template(1, container))})
		files["snapshot"] = saved["snapshot"]
		if got := describe(t, files); got != "app 1 one\nnew 1 ?" {
			t.Errorf("%s: got %q", container, got)
		}
	}
}
