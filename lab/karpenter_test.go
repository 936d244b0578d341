package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	poolKey      = "karpenter.sh/nodepool"
	discoveryKey = "karpenter.sh/discovery"
	// The role of Karpenter's nodes, and the instance profile that holds it.
	karpenterRole = "karpenter-node"
)

// removeFinalizers does what Karpenter no longer will, once it has stopped.
const removeFinalizers = `kubectl get -o name ec2nodeclasses,nodeclaims |
	xargs -r kubectl patch --type merge -p '{"metadata":{"finalizers":null}}'
`

// A karpenter is the real controller, running against the lab's API server and moto.
type karpenter struct {
	*cluster
	log   string
	calls *callLog
	stop  func()
}

// defineKarpenterKinds serves its custom resources until the test ends.
func (c *cluster) defineKarpenterKinds() {
	definitions := filepath.Join(os.Getenv("KUBESEAM_LAB_CACHE"), "karpenter-crds") + "/"
	sh(c.t, "", "kubectl create -f "+definitions+"; kubectl wait --for condition=Established -f "+definitions)
	c.t.Cleanup(func() { cleanUp(c.t, removeFinalizers+"kubectl delete -f "+definitions) })
}

// startKarpenter sets the account up as Karpenter's guide does, and runs the controller until it is stopped or the test ends.
func (c *cluster) startKarpenter() *karpenter {
	c.tag(map[string]string{discoveryKey: clusterName}, c.nodeGroup, c.subnets["private-a"], c.subnets["private-b"])
	sh(c.t, "", fmt.Sprintf(`
		aws eks create-cluster --name %[1]s --kubernetes-version 1.34 --role-arn arn:aws:iam::123456789012:role/cluster \
			--resources-vpc-config subnetIds=%[2]s --kubernetes-network-config serviceIpv4Cidr=%[3]s
		aws iam create-role --role-name %[4]s --assume-role-policy-document {}
		aws iam create-instance-profile --instance-profile-name %[4]s
		aws iam add-role-to-instance-profile --instance-profile-name %[4]s --role-name %[4]s`,
		clusterName, c.subnets["private-a"]+","+c.subnets["private-b"], serviceRange, karpenterRole))
	c.defineKarpenterKinds()
	flags := []string{
		"--cluster-name=" + clusterName,
		"--cluster-endpoint=" + c.config.Host,
		"--isolated-vpc",
		"--disable-leader-election",
	}
	c.addController("karpenter", "public.ecr.aws/karpenter/controller:1.14.0", flags...)

	ctx, cancel := context.WithCancel(c.t.Context())
	cmd := exec.CommandContext(ctx, "karpenter", flags...)
	calls := recordCalls(c.t)
	cmd.Env = append(os.Environ(), "AWS_ENDPOINT_URL="+calls.url)
	log := must(os.Create(filepath.Join(c.t.TempDir(), "karpenter.log")))(c.t)
	cmd.Stdout, cmd.Stderr = log, log
	must(0, cmd.Start())(c.t)
	k := &karpenter{cluster: c, log: log.Name(), calls: calls, stop: sync.OnceFunc(func() {
		cancel()
		_, _ = cmd.Wait(), log.Close() // it was killed
	})}
	c.t.Cleanup(func() {
		k.stop()
		if c.t.Failed() {
			c.t.Logf("Karpenter's log ends:\n%s", lastLines(must(os.ReadFile(k.log))(c.t)))
		}
	})
	return k
}

func (k *karpenter) create(objects []object) {
	dir := k.t.TempDir()
	writeFile(
		k.t,
		dir+"/list.json",
		string(must(json.Marshal(object{"apiVersion": "v1", "kind": "List", "items": objects}))(k.t)),
	)
	sh(k.t, dir, "kubectl create -f list.json")
}

// statements returns what Karpenter has said, by the name of the class or pool: whether it is ready, and all that is amiss.
func (k *karpenter) statements() map[string]string {
	said, pools := map[string]string{}, map[string]string{}
	add := func(name, statement string) {
		name = cmp.Or(pools[name], name) // a NodeClaim speaks for its pool
		if !strings.Contains(said[name], statement) {
			said[name] += "\n" + statement
		}
	}
	var list struct {
		Items []struct {
			Kind     string
			Metadata metav1.ObjectMeta
			Status   struct{ Conditions []metav1.Condition }
		}
	}
	must(0, json.Unmarshal([]byte(sh(k.t, "", "kubectl get -o json ec2nodeclasses,nodepools,nodeclaims")), &list))(k.t)
	for _, item := range list.Items {
		name := item.Metadata.Name
		pools[name] = item.Metadata.Labels[poolKey]
		for _, c := range item.Status.Conditions {
			if c.Type == "Ready" || c.Status != metav1.ConditionTrue {
				add(name, fmt.Sprintf("%s %s=%s %s: %s", item.Kind, c.Type, c.Status, c.Reason, c.Message))
			}
		}
	}
	for _, event := range must(k.kube.CoreV1().Events(namespace).List(k.t.Context(), metav1.ListOptions{}))(k.t).Items {
		if event.Type == corev1.EventTypeWarning {
			add(event.InvolvedObject.Name, fmt.Sprintf("%s event %s: %s", event.InvolvedObject.Kind, event.Reason, event.Message))
		}
	}
	for line := range strings.Lines(string(must(os.ReadFile(k.log))(k.t))) {
		var entry struct{ Name, Error string }
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Error != "" {
			add(entry.Name, "log: "+entry.Error)
		}
	}
	return said
}

// forget stops Karpenter and removes all that it has said.
func (k *karpenter) forget() {
	k.stop()
	sh(k.t, "", removeFinalizers+`kubectl delete nodeclaims --all
		kubectl get -o name ec2nodeclasses,nodepools | xargs kubectl patch --subresource status --type merge -p '{"status":null}'`)
	must(0, k.kube.CoreV1().Events(namespace).DeleteCollection(k.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))(k.t)
}
