package terraform_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/collected"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const (
	balancerChart = "aws-load-balancer-controller"
	balancerKey   = "kube-system/" + balancerChart
	roleValue     = `serviceAccount.annotations.eks\.amazonaws\.com/role-arn`
	secret        = "hunter2"
)

var installed = HelmRelease(balancerChart, "3.5.0", Object{
	"set": Sets("clusterName", "prod", "vpcId", ID("vpc", "prod"), roleValue, RoleARN(balancerChart)),
})

func released(changes ...Change) *Cluster {
	return With(OnManagedEKS, ReadsIAM, AddReleasedBalancerController, Plans(changes...))()
}

func upgraded(changed Object) *Cluster {
	return released(Updates("helm_release.it", installed, changed))
}

func values(text string) Object { return Object{"values": []string{text}} }

func controllerIn(t *testing.T, s *snapshot.Snapshot, key string) (*kube.Workload, kube.Container) {
	t.Helper()
	w, ok := kube.Deployments.Find(s, key)
	if !ok {
		t.Fatalf("no Deployment %s among %v", key, kube.Deployments.Keys(s))
	}
	return w, w.Containers[0]
}

// allThatIsKept returns the snapshot, the remarks and the report.
func allThatIsKept(t *testing.T, c *Cluster) string {
	t.Helper()
	var text bytes.Buffer
	reads := Read(t, c.Files()).Reads
	for _, read := range reads {
		fmt.Fprintln(&text, read.Remark, read.Detail)
	}
	var saved bytes.Buffer
	if err := collected.Write(&saved, reads, collected.Header{}); err != nil {
		t.Fatal(err)
	}
	unpacked, err := gzip.NewReader(&saved)
	if err != nil {
		t.Fatal(err)
	}
	var plain bytes.Buffer
	if _, err := plain.ReadFrom(unpacked); err != nil || !strings.Contains(plain.String(), "helm_release.") {
		t.Fatal("the snapshot lacks the release: ", err)
	}
	// Its remarks are in the snapshot too.
	text.WriteString(strings.ReplaceAll(plain.String(), "for a chart", ""))
	result := run(t, c)
	if err := json.NewEncoder(&text).Encode([]any{result.Findings, result.Unknown}); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestAnUpgradeChangesOnlyWhatItsValuesSay(t *testing.T) {
	s := upgraded(Object{"version": "1.13.4", "set": Sets("clusterName", "prod", "region", Region)}).Snapshot(t)
	w, c := controllerIn(t, s, balancerKey)
	if fmt.Sprint(c.Flags) != "map[aws-region:us-east-1 cluster-name:prod default-target-type:ip]" || c.Tag() != "v2.13" {
		t.Errorf("got %+v", c)
	}
	if account := kube.ServiceAccounts.Require(s, balancerKey).Or(nil); account.Role != "" || !w.Exists() || !w.Proposed {
		t.Errorf("got %+v and %+v", account, w.Meta)
	}
	if _, old := controllerIn(t, s.Before, balancerKey); old.Flags["aws-vpc-id"] == "" || old.Tag() != "v3.5.0" {
		t.Errorf("the present has changed to %+v", old)
	}
}

func TestValuesThatNoModelReadsLeaveTheWorkloadAlone(t *testing.T) {
	c := upgraded(values("replicaCount: 3\nenv: {TOKEN: " + secret + "}\npodLabels: {a: " + secret + "}"))
	if w, _ := controllerIn(t, c.Snapshot(t), balancerKey); w.Proposed || strings.Contains(allThatIsKept(t, c), secret) {
		t.Errorf("got %+v, or a value is kept", w)
	}
}

func TestAnotherValueThatDecidesAFlagMakesThatUnknown(t *testing.T) {
	c := upgraded(values("defaultTargetType: " + secret))
	_, container := controllerIn(t, c.Snapshot(t), balancerKey)
	if !container.HidesFlag("default-target-type") || container.HidesFlag("ingress-class") ||
		strings.Contains(allThatIsKept(t, c), secret) {
		t.Errorf("got %+v, or the value is kept", container.Flags)
	}
}

func TestValuesAreMergedInTheProvidersOrder(t *testing.T) {
	for want, changed := range map[string]Object{
		"second": {"values": []string{"region: first", "", "region: second"}},
		"set":    {"values": []string{"region: first"}, "set": Sets("clusterName", "prod", "region", "set")},
		"comma":  {"set": Sets("clusterName", "prod,region=comma")},
		"":       {"values": []string{"region: first"}, "set": Sets("clusterName", "prod", "region", "null")},
		"reused": {"set": Sets("region", "reused"), "reuse_values": true},
		"$(…)":   {"values": []string{"region: first"}, "set_sensitive": Sets("region", secret)},
	} {
		if _, c := controllerIn(t, upgraded(changed).Snapshot(t), balancerKey); c.Flags["aws-region"] != want {
			t.Errorf("got %v, want the region %q", c.Flags, want)
		}
	}
}

func TestValuesThatCannotBeReadMakeTheReleaseUnknown(t *testing.T) {
	for name, changed := range map[string]Object{
		"no YAML":            values("a: [" + secret),
		"no map":             values(secret),
		"of the wrong type":  {"values": secret},
		"sensitive":          {"values": Secret("clusterName: " + secret)},
		"after apply":        {"values": Ref{"local.values"}},
		"no assignment":      {"set": Sets("clusterName", "prod,"+secret)},
		"a name after apply": {"set": Sets("clusterName", "prod", Ref{"local.name"}, secret)},
		"write-only":         {"set_wo_revision": 1},
		"post-rendered":      {"postrender": []Object{{"binary_path": secret}}},
		"a wrapper":          values(balancerChart + ": {clusterName: " + secret + "}"),
		"a hidden account":   {"set_sensitive": Sets("serviceAccount.name", secret)},
	} {
		c := upgraded(changed)
		if name == "sensitive" { // the provider has a list
			change := c.Extra["plan.json"].(Object)["resource_changes"].([]Object)[0]["change"].(Object)
			change["after"].(Object)["values"] = []string{"clusterName: " + secret}
		}
		kept := allThatIsKept(t, c)
		if kube.Deployments.Get(c.Snapshot(t), balancerKey).Gap() == nil || strings.Contains(kept, secret) {
			t.Errorf("%s: the workload is known, or a value is kept", name)
		}
	}
}

func TestARenamedAccountReplacesTheOldOne(t *testing.T) {
	s := upgraded(values("serviceAccount: {name: lb}")).Snapshot(t)
	w, _ := controllerIn(t, s, balancerKey)
	account := kube.ServiceAccounts.Require(s, "kube-system/lb").Or(&kube.ServiceAccount{})
	if w.ServiceAccount != "lb" || account.Role != RoleARN(balancerChart) ||
		!kube.ServiceAccounts.Get(s, balancerKey).IsAbsent() {
		t.Errorf("got %s, and %v", w.ServiceAccount, kube.ServiceAccounts.Keys(s))
	}
}

func TestARoleThatTheChartNeverWroteStays(t *testing.T) {
	before := HelmRelease(balancerChart, "3.5.0", Object{"set": Sets("clusterName", "prod")})
	s := released(Updates("helm_release.it", before, Object{"version": "3.6.0"})).Snapshot(t)
	if account := kube.ServiceAccounts.Require(s, balancerKey).Or(nil); account.Role != RoleARN(balancerChart) {
		t.Errorf("got %+v", account)
	}
}

func TestARoleAfterApplyIsThatOfItsResourceOrUnknown(t *testing.T) {
	for reference, want := range map[string]string{"aws_iam_role.it.arn": ":role/new", "local.arn": ""} {
		s := released(
			Creates("aws_iam_role.it", Object{"name": "new", "arn": Ref{}}),
			Updates("helm_release.it", installed, Object{"set": Sets("clusterName", "prod", roleValue, Ref{reference})}),
		).Snapshot(t)
		account, gap := kube.ServiceAccounts.Get(s, balancerKey).Unpack()
		if (gap != nil) != (want == "") || (gap == nil && !strings.HasSuffix(account.Role, want)) {
			t.Errorf("%s gives %+v and %v", reference, account, gap)
		}
	}
}

func TestANewReleaseHasItsChartsNames(t *testing.T) {
	for _, c := range []struct{ chart, release, values, workload, account string }{
		{"oci://public.ecr.aws/karpenter/karpenter", "nodes", "settings: {clusterName: prod}", "nodes-karpenter", "nodes-karpenter"},
		{"karpenter-1.8.0.tgz", "my-karpenter", "settings: {clusterName: prod}", "my-karpenter", "my-karpenter"},
		{"karpenter", "a", "settings: {clusterName: prod}\nserviceAccount: {create: false}", "a-karpenter", "default"},
		{"repo/external-dns", "a", "fullnameOverride: dns", "dns", "dns"},
		{"aws-ebs-csi-driver", "a", "", "ebs-csi-controller", "ebs-csi-controller-sa"},
		{"aws-efs-csi-driver", "a", "controller: {serviceAccount: {name: efs}}", "efs-csi-controller", "efs"},
		{"cluster-autoscaler", "a", "autoDiscovery: {clusterName: prod}", "a-aws-cluster-autoscaler", "a-aws-cluster-autoscaler"},
	} {
		release := HelmRelease(c.chart, "1.8.0", Object{"name": c.release, "values": []string{c.values}})
		s := released(Creates("helm_release.it", release)).Snapshot(t)
		w, container := controllerIn(t, s, "kube-system/"+c.workload)
		if w.ServiceAccount != c.account || container.Software() == "" ||
			!kube.ServiceAccounts.Get(s, "kube-system/"+c.account).IsKnown() {
			t.Errorf("%s: got %+v", c.chart, w)
		}
	}
}

func TestAnOldAutoscalerChartHasARegionOfItsOwn(t *testing.T) {
	for version, want := range map[string]string{"9.9.2": "us-east-1", "9.46.3": "us-east-1", "9.46.4": "", "9.146.0": ""} {
		release := HelmRelease("cluster-autoscaler", version, values("autoDiscovery: {clusterName: prod}\nfullnameOverride: it"))
		_, c := controllerIn(t, released(Creates("helm_release.it", release)).Snapshot(t), "kube-system/it")
		if c.Env["AWS_REGION"] != want || !strings.HasSuffix(c.Flags["node-group-auto-discovery"], "cluster-autoscaler/prod") {
			t.Errorf("%s: got %+v", version, c)
		}
	}
}

func manifest(objects ...Object) Object {
	byKey := Object{}
	for i, object := range objects {
		byKey[fmt.Sprint(i)] = object
	}
	text, _ := json.Marshal(byKey)
	return Object{"manifest": string(text), "name": "shop", "namespace": Namespace}
}

func object(kind, name string, annotations Object) Object {
	return Object{"apiVersion": "v1", "kind": kind, "metadata": Object{"name": name, "annotations": annotations}}
}

func TestAManifestIsLaidOverTheCluster(t *testing.T) {
	before := HelmRelease("shop", "1.0.0", manifest(
		object("Service", "dropped", nil), object("Service", "kept", Object{"helm.sh/resource-policy": "keep"})))
	after := manifest(
		object("Service", "new", nil),
		object("Secret", "a", Object{"a": secret}),
		object(
			"Service",
			"clear",
			Object{LB + "name": secret},
		),
		object("Service", "hashed", Object{LB + "name": "(sensitive value 0a)"}),
	)
	after["set_sensitive"] = Sets("name", secret)
	c := released(Updates("helm_release.it", before, after))
	c.AddService("dropped")
	c.AddService("kept")
	s := c.Snapshot(t)
	var known []string
	for _, service := range kube.Services.SeenIn(s, Namespace) {
		known = append(known, service.Name)
	}
	if !slices.Equal(known, []string{"kept", "new"}) || kube.Services.Get(s, "shop/clear").Gap() == nil {
		t.Errorf("got %v", known)
	}
	if kept := allThatIsKept(t, c); strings.Contains(kept, secret) || kube.Deployments.Unresolved(s) != nil {
		t.Errorf("a value is kept, or the release is unknown: %s", kept)
	}
}

func TestAChartMayBringWhatOthersReferTo(t *testing.T) {
	c := released(Creates("helm_release.a", HelmRelease("shop", "1.0.0", Object{"namespace": Namespace})),
		Creates("helm_release.b", HelmRelease("other", "1.0.0", Object{"namespace": Namespace})))
	s := c.Snapshot(t)
	if kube.Services.Get(s, "shop/api").Gap() == nil || kube.IngressClasses.Get(s, "nginx").Gap() == nil ||
		!kube.Services.Get(s, "kube-system/api").IsAbsent() || !kube.Services.Get(s.Before, "shop/api").IsAbsent() {
		t.Error("only the release's namespace may gain a Service")
	}
	if count := strings.Count(allThatIsKept(t, c), "for a chart, run helm template | kubeseam check --live -"); count != 1 {
		t.Errorf("the advice is given %d times", count)
	}
	s = released(Creates("helm_release.it", HelmRelease("aws-ebs-csi-driver", "2.50.0", nil))).Snapshot(t)
	if kube.CSIDrivers.Unresolved(s) == nil || kube.Deployments.Unresolved(s) != nil {
		t.Error("a driver's chart brings its driver, and no other controller")
	}
}

func TestADeletedReleaseTakesItsObjects(t *testing.T) {
	moved := Updates("helm_release.it", installed, Object{"namespace": Namespace})
	moved.Actions = "delete,create"
	for _, change := range []Change{Deletes("helm_release.it", installed), moved} {
		s := released(change, Creates("aws_sqs_queue.it", Object{"name": "a"})).Snapshot(t)
		if !kube.Deployments.Get(s, balancerKey).IsAbsent() || !kube.ServiceAccounts.Get(s, balancerKey).IsAbsent() {
			t.Errorf("%s leaves %v", change.Actions, kube.Deployments.Keys(s))
		}
	}
	again := Updates("helm_release.it", installed, nil)
	again.Actions = "delete,create"
	if _, c := controllerIn(t, released(again).Snapshot(t), balancerKey); c.Flags["default-target-type"] != "ip" {
		t.Errorf("a replacement under the same name gives %+v", c)
	}
}

func TestAReleaseOwnsByItsOwnNamespace(t *testing.T) {
	for marked, isDeleted := range map[string]bool{"kube-system": true, Namespace: false} {
		c := released(Deletes("helm_release.it", installed))
		service := c.AddService("metrics")
		MarkAsOfRelease(service, balancerChart)
		service.Annotations["meta.helm.sh/release-namespace"] = marked
		if got := kube.Services.Get(c.Snapshot(t), Namespace+"/metrics").IsAbsent(); got != isDeleted {
			t.Errorf("a Service that is marked for the release in %s is deleted: %t", marked, got)
		}
	}
}

func TestAReleaseThatMayBeAnotherClustersIsUnknown(t *testing.T) {
	other := HelmRelease(balancerChart, "3.5.0", Object{"set": Sets("clusterName", "staging")})
	for _, change := range []Change{Creates("helm_release.other", other), Deletes("helm_release.other", other)} {
		s := released(Keeps("helm_release.it", installed), change).Snapshot(t)
		if kube.Deployments.Get(s, balancerKey).Gap() == nil {
			t.Errorf("%+v is laid over the cluster", change)
		}
	}
}

func TestAChartsNameIsNeverTheClusters(t *testing.T) {
	c := upgraded(Object{"set": Sets("clusterName", "staging")})
	c.Withhold("aws/*")
	if s := c.Snapshot(t); !s.Name.Is("prod") {
		t.Errorf("with its workload the cluster is %q", s.Name.Or(""))
	}
	c.Withhold("k8s/*")
	if s := c.Snapshot(t); s.Name.IsKnown() || s.Before.Name.IsKnown() {
		t.Errorf("alone the cluster is %q", s.Name.Or(""))
	}
}

func TestAStateShowsAControllerOnlyWhereNoListDoes(t *testing.T) {
	metadata := Object{"app_version": "v2.13.3"}
	for _, form := range []any{[]Object{metadata}, metadata} { // providers 2 and 3
		release := HelmRelease(balancerChart, "1.13.4", Object{"metadata": form, "set": Sets("clusterName", "staging")})
		c := With(OnManagedEKS, Plans(Keeps("helm_release.it", release)))()
		expect(t, c)
		c.Withhold("k8s/*")
		if _, container := controllerIn(t, c.Snapshot(t), balancerKey); container.Tag() != "v2.13.3" {
			t.Errorf("got %+v", container)
		}
		says(t, expect(t, c, "existing controller-setting-mismatch"), "helm_release.it")
	}
}
