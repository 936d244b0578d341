package lab

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/subject"
)

const (
	unlaunchable, selectorMismatch = "node-template-unlaunchable", "karpenter-selector-mismatch"
	classChecks                    = "--only=" + unlaunchable + "," + selectorMismatch + "," + unexplained

	goneImage = "ami-0000000000000dead"
	oldZone   = "e" // it has no m5.large
)

// A classCase is an EC2NodeClass and a NodePool of one name, which differ in one way from a pair that works.
type classCase struct {
	name  string
	class object // fields of its spec, of which nil ones are removed
	pool  object // fields of its template's spec
	// karpenter is part of what Karpenter comes to say of them.
	karpenter string
	// check is the one that must fail, if any, and cause is what its finding must name.
	check, cause string
}

var classCases = []classCase{
	{name: "sound", karpenter: "NodePool Ready=True"},
	{name: "sound-profile", class: object{"role": nil, "instanceProfile": karpenterRole}, karpenter: "NodePool Ready=True"},
	{
		name: "one-type-of-two", class: images(object{"id": armImage}), pool: allowing("m5.large", "m6g.large"),
		karpenter: "NodePool Ready=True",
	},
	{
		name: "image", class: images(object{"id": goneImage}),
		karpenter: "AMIsReady=False AMINotFound", check: unlaunchable, cause: goneImage,
	},
	{
		name: "old-family", class: object{"amiFamily": nil, "amiSelectorTerms": []object{{"alias": "al2@latest"}}},
		karpenter: "AMIsReady=False UnsupportedAlias", check: unlaunchable, cause: "al2",
	},
	{
		name: "new-family", class: object{"amiFamily": nil, "amiSelectorTerms": []object{{"alias": "windows2025@latest"}}},
		karpenter: "AMIsReady=False UnsupportedAlias", check: unlaunchable, cause: "2025",
	},
	{
		// This Karpenter panics on a class whose image suits no type of any pool, and the class never gets a status.
		name: "processor", class: images(object{"id": armImage}),
		karpenter: "log: panic: runtime error: slice bounds out of range [:1]", check: unlaunchable, cause: "arm64",
	},
	{
		name: "processor-of-pool", pool: object{"nodeClassRef": classRef("one-type-of-two")},
		karpenter: "no instance types satisfy requirements of amis", check: unlaunchable, cause: "arm64",
	},
	{
		name: "zone", class: object{"subnetSelectorTerms": []object{{"tags": object{"Name": "old-zone"}}}},
		karpenter: "NodePool event NoCompatibleInstanceTypes", check: unlaunchable, cause: region + oldZone,
	},
	{
		name: "class", pool: object{"nodeClassRef": classRef("deleted-class")},
		karpenter: "NodeClassReady=False NodeClassNotFound", check: unlaunchable, cause: "deleted-class",
	},
	{
		name: "role", class: object{"role": "deleted-role"},
		karpenter: "role not found", check: unlaunchable, cause: "deleted-role",
	},
	{
		// This Karpenter does not look a profile up, and only a launch would fail.
		name: "profile", class: object{"role": nil, "instanceProfile": "deleted-profile"},
		karpenter: "NodePool Ready=True", check: unlaunchable, cause: "deleted-profile",
	},
	{
		name: "subnets", class: object{"subnetSelectorTerms": discovering("other")},
		karpenter: "SubnetsReady=False SubnetsNotFound", check: selectorMismatch, cause: "selects no subnet",
	},
	{
		name:      "groups",
		class:     object{"securityGroupSelectorTerms": discovering("other")},
		karpenter: "SecurityGroupsReady=False SecurityGroupsNotFound",
		check:     selectorMismatch,
		cause:     "selects no security group",
	},
	{
		name: "unused", class: images(object{"id": goneImage}), pool: object{"nodeClassRef": classRef("sound")},
		karpenter: "AMIsReady=False AMINotFound",
	},
}

func images(terms ...object) object { return object{"amiSelectorTerms": terms} }

func discovering(cluster string) []object { return []object{{"tags": object{discoveryKey: cluster}}} }

func classRef(name string) object {
	return object{"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": name}
}

func allowing(types ...string) object {
	return object{"requirements": []corev1.NodeSelectorRequirement{
		requirement(corev1.LabelInstanceTypeStable, corev1.NodeSelectorOpIn, types...),
	}}
}

func (c classCase) objects() []object {
	class := object{
		"amiFamily": "AL2023", "amiSelectorTerms": []object{{"id": amdImage}}, "role": karpenterRole,
		"subnetSelectorTerms": discovering(clusterName), "securityGroupSelectorTerms": discovering(clusterName),
	}
	pool := allowing("m5.large")
	pool["nodeClassRef"] = classRef(c.name)
	maps.Copy(class, c.class)
	maps.Copy(pool, c.pool)
	maps.DeleteFunc(class, func(_ string, value any) bool { return value == nil })
	name := object{"name": c.name}
	return []object{
		{"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": name, "spec": class},
		{"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": name, "spec": object{"template": object{"spec": pool}}},
	}
}

func TestBrokenClassesOfKarpenter(t *testing.T) {
	c := newStatefulCluster(t)
	c.addWorkers()
	c.addSubnet("old-zone", oldZone)
	k := c.startKarpenter()
	var objects []object
	for _, each := range classCases {
		objects = append(objects, each.objects()...)
	}
	k.create(objects)
	// Two pools look ready until a pod waits. Karpenter tries them only once, since a NodeClaim that is stuck holds it up.
	sh(t, "", "kubectl wait --timeout 2m --for condition=Ready nodepool/zone nodepool/processor-of-pool")
	c.startScheduler()
	pod := podAsking("waiting", "100m")
	pod.Spec.NodeSelector = map[string]string{poolKey: "processor-of-pool"}
	must(c.kube.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{}))(t)
	k.awaitVerdicts()

	t.Run("live", func(t *testing.T) { requireCauses(t, kubeseam(t, "check", classChecks, "-o", "json")) })
	t.Run("saved an hour later", func(t *testing.T) {
		requireCauses(t, kubeseam(t, "check", k.saveLater(t), classChecks, "-o", "json"))
	})
	t.Run("its calls are in its list", k.requireCallsListed)
	k.forget()
	t.Run("live without status", func(t *testing.T) { requireCauses(t, kubeseam(t, "check", classChecks, "-o", "json")) })
	t.Run("saved without status", func(t *testing.T) {
		// A saved list leaves deprecated images out too, and those launch.
		requireCauses(t, kubeseam(t, "check", k.saveLater(t), classChecks, "-o", "json"), goneImage)
	})
}

func (k *karpenter) awaitVerdicts() {
	var said map[string]string
	defer func() {
		for _, c := range classCases {
			k.t.Logf("%s, which should have %q:%s", c.name, c.karpenter, said[c.name])
		}
	}()
	eventually(k.t, "Karpenter has judged every class and pool", func() bool {
		said = k.statements()
		return !slices.ContainsFunc(classCases, func(c classCase) bool { return !strings.Contains(said[c.name], c.karpenter) })
	})
}

// saveLater saves the cluster as if an hour had passed, since failure-unexplained excuses the first minutes.
func (k *karpenter) saveLater(t *testing.T) string {
	dir := t.TempDir()
	sh(t, dir, `
		for r in ec2nodeclasses nodepools nodeclaims pods deployments daemonsets events; do kubectl get $r -A -o json > $r.json; done
		kubectl version -o json > version.json
		kubectl get nodes -o json | jq '.items[].status.conditions[].lastHeartbeatTime = "`+
		time.Now().Add(time.Hour).UTC().Format(time.RFC3339)+`"' > nodes.json
		for r in subnets security-groups instances images; do aws ec2 describe-$r > $r.json; done
		aws ec2 describe-instance-types --instance-types m5.large m6g.large > types.json
		aws ec2 describe-instance-type-offerings --location-type availability-zone \
			--filters Name=instance-type,Values=m5.large,m6g.large > offerings.json
		for r in roles instance-profiles; do aws iam list-$r > $r.json; done
		aws eks describe-cluster --name `+clusterName+` > cluster.json`)
	return dir
}

// requireCauses requires one finding for each broken case, which names its cause, and no other finding.
// For a cause that the input cannot prove, it requires that kubeseam asks about it instead.
func requireCauses(t *testing.T, o outcome, unprovable ...string) {
	r := o.expect(t, 1).report(t)
	rest := r.Findings
	for _, c := range classCases {
		isOwn := func(f check.Finding) bool { return f.Check == c.check && c.isAmong(f.Subjects) && names(t, f, c.cause) }
		switch i := slices.IndexFunc(rest, isOwn); {
		case slices.Contains(unprovable, c.cause):
			if !slices.ContainsFunc(c.gaps(r), func(m check.Missing) bool { return strings.Contains(m.Get, c.cause) }) {
				t.Errorf("%s: nothing asks about %s; unknown: %+v", c.name, c.cause, c.gaps(r))
			}
		case i >= 0:
			t.Logf("%s: %s", c.name, rest[i].Summary)
			rest = slices.Delete(rest, i, i+1)
		case c.check != "":
			t.Errorf("%s: no finding of %s names %q; unknown: %+v", c.name, c.check, c.cause, c.gaps(r))
		case len(c.gaps(r)) > 0:
			t.Errorf("%s was not judged: %+v", c.name, c.gaps(r))
		}
	}
	for _, f := range rest {
		t.Errorf("a finding too many, of %s on %v: %s %+v", f.Check, f.Subjects, f.Summary, f.Evidence)
	}
}

func (c classCase) isAmong(subjects subject.Refs) bool {
	return slices.ContainsFunc(subject.Strings(subjects), func(s string) bool { return strings.HasSuffix(s, "/"+c.name) })
}

func (c classCase) gaps(r report.Report) []check.Missing {
	return slices.DeleteFunc(slices.Clone(r.Unknown), func(m check.Missing) bool { return !c.isAmong(m.Subjects) })
}

// names reports whether the finding's summary or evidence has the words, in any case.
func names(t *testing.T, f check.Finding, words string) bool {
	return strings.Contains(strings.ToLower(f.Summary+string(must(json.Marshal(f.Evidence))(t))), words)
}
