package lab

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix/apply"
	"github.com/kubeseam/kubeseam/internal/fix/journal"
	"github.com/kubeseam/kubeseam/internal/fix/live"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/testrights"
)

const awkward = `it's "a b" $(touch pwned) ` + "`id`" + `, x=[y] * \n`

const editTargets = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterissuers.cert-manager.io}
spec:
  group: cert-manager.io
  scope: Cluster
  names: {plural: clusterissuers, kind: ClusterIssuer}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: v1
kind: Service
metadata: {name: web, annotations: {old: value}}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp3, labels: {a: b}}
provisioner: ebs.csi.aws.com
parameters: {type: gp3, kmsKeyId: key}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-proxy, namespace: kube-system}
data:
  kubeconfig.conf: "clusters:\n- cluster: {server: https://10.30.0.1:443, certificate-authority: ca.crt}\n"
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: kube-proxy}}
  template:
    metadata: {labels: {k8s-app: kube-proxy}}
    spec:
      containers:
      - {name: sidecar, image: "example.com/sidecar:1"}
      - {name: kube-proxy, image: "registry.k8s.io/kube-proxy:v1.34.3", command: [kube-proxy], args: [--v=2], env: [{name: A, value: b}]}
`

// serveEntries stands in for the access entries of EKS, which moto lacks. It returns a copy of them, by principal.
func serveEntries(t *testing.T) func() map[string]string {
	var mu sync.Mutex
	entries := map[string]string{}
	name, address, _ := strings.Cut(awsProxy(t, func(w http.ResponseWriter, r *http.Request, body []byte) bool {
		_, principal, isEntry := strings.Cut(r.URL.Path, "/access-entries")
		mu.Lock()
		defer mu.Unlock()
		switch principal = strings.TrimPrefix(principal, "/"); {
		case !isEntry:
			return false
		case r.Method == http.MethodPost:
			var entry struct{ PrincipalArn, Type string }
			_ = json.Unmarshal(body, &entry) // the test sees what is missing
			entries[entry.PrincipalArn] = entry.Type
		case entries[principal] == "":
			w.Header().Set("X-Amzn-Errortype", "ResourceNotFoundException")
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodDelete:
			delete(entries, principal)
		}
		_, _ = fmt.Fprintf(w, `{"accessEntry": {"type": %q}}`, entries[principal])
		return true
	}), "=")
	t.Setenv(name, address)
	return func() map[string]string {
		mu.Lock()
		defer mu.Unlock()
		return maps.Clone(entries)
	}
}

// standInForNode puts programs on the PATH that keep a snap's setting and the restarts in files, and returns their folder.
func standInForNode(t *testing.T) string {
	dir := t.TempDir()
	for name, script := range map[string]string{
		"sudo": `exec "$@"`, "systemctl": `[ "$*" = "restart kubelet" ]`,
		"snap": `cd "$(dirname "$0")"; if [ "$1" = get ]; then cat setting; else echo "${3#cluster-dns=}" > setting; fi`,
	} {
		writeFile(t, path.Join(dir, name), "#!/bin/sh\n"+script+"\n")
	}
	writeFile(t, dir+"/setting", "172.20.0.10\n")
	writeFile(t, dir+"/"+awkward, "clusterDNS: [172.20.0.10]\n# not 172.20.0.100\n")
	sh(t, dir, "chmod +x sudo systemctl snap")
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

// Each kind is made under the generated role, undone, and then made by its printed command.
func TestEveryKindOfEdit(t *testing.T) {
	c := newCluster(t)
	c.setDNSHostnames(false)
	c.create(t, editTargets)
	sh(t, "", "kubectl wait --for condition=established crd/clusterissuers.cert-manager.io")
	c.create(
		t,
		`{"apiVersion": "cert-manager.io/v1", "kind": "ClusterIssuer", "metadata": {"name": "acme"}, "spec": {"acme": {"solvers": [{"dns01": {}}, {"http01": {"ingress": {"class": "old"}}}]}}}`,
	)
	t.Cleanup(func() {
		cleanUp(
			t,
			"kubectl delete --ignore-not-found storageclass gp3-wait; kubectl delete --ignore-not-found configmap aws-auth -n kube-system",
		)
	})
	var rules []rbacv1.PolicyRule
	for _, rule := range testrights.FixRules() {
		rules = append(rules, rbacv1.PolicyRule{
			APIGroups: rule.Groups, Resources: rule.Resources, ResourceNames: rule.Names, Verbs: rule.Verbs,
		})
	}
	c.allow("fixer", rules...)
	entries, node := serveEntries(t), standInForNode(t)
	snapshotState := func() state {
		s := c.state()
		maps.Copy(s, entries())
		s["node"] = sh(t, node, "cat setting it*")
		return s
	}

	world := live.Connect(t.Context(), live.Options{
		Kubernetes: &kubeapi.Options{As: "fixer"}, AWS: &awsapi.Options{}, Machine: true,
	})
	untested := edit.Kinds()
	for _, edits := range c.editsOfEveryKind(node) {
		t.Log(edits[0])
		before, fix := snapshotState(), &journal.Fix{}
		for _, e := range edits {
			fix.Entries = append(fix.Entries, &journal.Entry{Edit: e, State: journal.Planned})
			untested = slices.DeleteFunc(untested, func(kind edit.Kind) bool { return kind == e.Kind })
		}
		run := apply.Run{
			Journal: journal.Folder(t.TempDir()).New(world.Place, time.Now()),
			World:   world,
			Tell:    func(edit.Edit, edit.Value) {},
		}
		must(0, run.Apply(t.Context(), []*journal.Fix{fix}))(t)
		after := snapshotState()
		if maps.Equal(before, after) || len(run.Journal.Entries(journal.Done)) != len(edits) {
			t.Fatalf("not all of it was made: %+v", fix.Entries)
		}

		run.Journal = must(journal.Open(run.Journal.Path))(t)
		made, refused, err := run.ToRestore(t.Context())
		if err != nil || len(refused) > 0 {
			t.Fatal(err, refused)
		}
		must(0, run.Restore(t.Context(), made))(t)
		snapshotState().expect(t, before)

		script := "set -o pipefail\n"
		for _, command := range edit.Commands(snapshot.Cluster{Region: region}, edits) {
			script += command.String() + "\n"
		}
		sh(t, node, script+"test ! -e pwned")
		snapshotState().expect(t, after)
	}
	if len(untested) > 0 {
		t.Errorf("no edit is of the kinds %v", untested)
	}
}

func (c *cluster) editsOfEveryKind(node string) [][]edit.Edit {
	const solver = "/spec/acme/solvers/1/http01/ingress/"
	to, subnet, web := edit.To, &aws.Resource{
		ID:   c.subnets["public-a"],
		Tags: aws.Tags{"Name": "public-a"},
	}, &kube.Meta{
		Namespace: namespace,
		Name:      "web",
	}
	userData := func(template string, old edit.Value) edit.Edit {
		return edit.Edit{
			Kind:   edit.UserData,
			Target: subject.Parse("launchtemplate/" + template),
			Field:  "DNS address",
			Old:    old,
			New:    to(dnsAddress),
			Base:   "1",
		}
	}
	line := func(role, base string) edit.Edit {
		arn := "arn:aws:iam::123456789012:role/" + role
		return edit.Edit{
			Kind:   edit.AuthLine,
			Target: subject.Parse("configmap/" + kube.AWSAuthMap),
			Field:  arn,
			New:    to(`- {rolearn: "` + arn + `", username: "system:node:{{SessionName}}"}`),
			Base:   base,
		}
	}
	latest := c.addEmptyGroup("latest", "$Latest", "#!/bin/bash\n  sudo /etc/eks/bootstrap.sh demo\necho $1 \\1")
	standard, pinned := c.addEmptyGroup("standard", "$Default", bootstrap("172.20.0.10")), c.addEmptyGroup("pinned", "1",
		bootstrap("172.20.0.10"))
	wrongDNS := to("172.20.0.10")
	return [][]edit.Edit{
		{
			edit.SetTag(edit.SubnetTag, subnet, awkward, to(awkward)),
			edit.SetTag(edit.SubnetTag, subnet, "Name", to("")),
			edit.SetTag(edit.SubnetTag, subnet, "plain", to("1")),
		},
		{
			edit.SetTag(edit.SecurityGroupTag, &aws.Resource{ID: c.nodeGroup, Tags: aws.Tags{clusterKey: "owned"}}, clusterKey,
				edit.None),
		},
		{{Kind: edit.ScalingGroupTag, Target: subject.Parse("autoscalinggroup/latest"), Field: awkward, New: to(awkward)}},
		{
			{
				Kind:   edit.VPCAttribute,
				Target: subject.Parse("vpc/" + c.vpc),
				Field:  aws.DNSHostnames,
				Old:    to("false"),
				New:    to("true"),
			},
		},
		{
			edit.Allow(aws.RulePiece{
				Of: c.nodeGroup, GroupRule: aws.GroupRule{Ports: inet.Port(inet.UDP, 53), Group: c.nodeGroup},
			}),
			edit.Allow(
				aws.RulePiece{
					Of:        c.nodeGroup,
					GroupRule: aws.GroupRule{Ports: inet.Port(inet.IPInIP, 0), Range: netip.MustParsePrefix("fd00::/64")},
				},
			),
			edit.Allow(
				aws.RulePiece{
					Of:        c.nodeGroup,
					Egress:    true,
					GroupRule: aws.GroupRule{Ports: inet.Port(inet.TCP, 443), Range: netip.MustParsePrefix("10.20.0.0/22")},
				},
			),
		},
		{
			{
				Kind:   edit.AccessEntry,
				Target: subject.Parse("cluster/demo"),
				Field:  "arn:aws:iam::123456789012:role/team/node",
				New:    to("EC2_LINUX"),
			},
		},
		{userData(latest, edit.None)},
		{
			userData(standard, wrongDNS),
			{
				Kind:   edit.DefaultVersion,
				Target: subject.Parse("launchtemplate/" + standard),
				Old:    to("1"),
				New:    to(edit.NewVersion),
			},
		},
		{
			userData(pinned, wrongDNS),
			{
				Kind:   edit.GroupVersion,
				Target: subject.Parse("autoscalinggroup/pinned"),
				Field:  pinned,
				Old:    to("1"),
				New:    to(edit.NewVersion),
			},
		},
		{
			edit.Annotate(edit.Annotation, kube.Services, web, "a", awkward),
			{Kind: edit.Annotation, Target: subject.Parse("service/default/web"), Field: "old", Old: to("value"), New: to("")},
			edit.Nudge(kube.Services, web),
		},
		{line("first", edit.NoMap)},
		{line("second", "")},
		{
			{
				Kind:   edit.Server,
				Target: subject.Parse("configmap/" + kube.ProxyMap),
				Old:    to("https://10.30.0.1"),
				New:    to("https://[fd00::1]:6443"),
			},
			edit.RollOut(kube.ProxyMap),
		},
		{
			{
				Kind:   edit.ProxyName,
				Target: subject.Parse("daemonset/" + kube.ProxyMap),
				Field:  "kube-proxy",
				New:    to(edit.NameFlag),
				Base:   "1/args",
			},
		},
		{
			{Kind: edit.SolverClass, Target: subject.Parse("clusterissuer/acme"), Field: solver + "class", Old: to("old")},
			{
				Kind:   edit.SolverClass,
				Target: subject.Parse("clusterissuer/acme"),
				Field:  solver + "ingressClassName",
				New:    to(awkward),
			},
		},
		{
			edit.CopyClass("gp3", "gp3-wait"),
			edit.Annotate(edit.DefaultClass, kube.StorageClasses, &kube.Meta{Name: "gp3-wait"},
				"storageclass.kubernetes.io/is-default-class", "true"),
		},
		{
			{Kind: edit.FileDNS, Target: subject.Parse("file/" + node + "/" + awkward), Old: wrongDNS, New: to(dnsAddress)},
			{Kind: edit.RestartKubelet, Target: subject.Parse("unit/kubelet"), Old: to("running"), New: to("restarted")},
		},
		{{Kind: edit.SnapDNS, Target: subject.Parse("snap/kubelet-eks"), Old: wrongDNS, New: to(dnsAddress)}},
	}
}
