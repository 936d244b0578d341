package join

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/shell"
)

const (
	stockProxy = "kube-proxy"
	// proxyLabel names, on a Node, the DaemonSet that serves it in place of the stock one.
	proxyLabel     = kube.OwnProxyLabel
	tokenGroup     = "system:bootstrappers:kubeadm:default-node-token"
	daemonSetsPath = "/apis/apps/v1/namespaces/kube-system/daemonsets/"

	exclusion = `{"spec":{"template":{"spec":{"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":` +
		`{"nodeSelectorTerms":[{"matchExpressions":[{"key":"` + proxyLabel + `","operator":"DoesNotExist"}]}]}}}}}}}`
)

// A proxy is what the cluster tells of kube-proxy, as far as a joining node may read it.
type proxy struct {
	// shared is nil if the ConfigMap could not be read.
	shared *machine.Kubeconfig
	config string
	// suits is set if the shared kubeconfig goes the way that this node does.
	suits bool
	// stock and own are nil until the manifest, which lets tokens read them, is applied.
	stock, own *appsv1.DaemonSet
	isLabelled bool
}

// ownProxy returns the name of the copy. Nodes that go the same way share it.
func (j *joiner) ownProxy() string {
	sum := sha256.Sum256([]byte(strings.ToLower(j.address.String() + " " + j.serverName)))
	return stockProxy + "-" + hex.EncodeToString(sum[:4])
}

func (j *joiner) readProxy(ctx context.Context) error {
	var shared corev1.ConfigMap
	if _, err := j.read(ctx, configMapsPath+stockProxy, &shared); err != nil {
		return err
	}
	p := &j.proxy
	p.shared, p.config = kubeconfigIn(shared.Data["kubeconfig.conf"]), shared.Data["config.conf"]
	if p.shared == nil {
		return nil
	}
	p.suits = p.shared.Server.Is(j.address) && covers(j.client.leaf, cmp.Or(p.shared.ServerName, j.address.Host))
	if p.suits {
		return nil
	}
	for name, into := range map[string]**appsv1.DaemonSet{stockProxy: &p.stock, j.ownProxy(): &p.own} {
		set := new(appsv1.DaemonSet)
		found, err := j.read(ctx, daemonSetsPath+name, set)
		if err != nil {
			return err
		}
		if found {
			*into = set
		}
	}
	var node corev1.Node
	_, err := j.read(ctx, "/api/v1/nodes/"+j.nodeName, &node)
	p.isLabelled = node.Labels[proxyLabel] == j.ownProxy()
	return err
}

// proxyReport says how kube-proxy stands, with the steps that an admin has yet to take.
func (j *joiner) proxyReport() check.Remedy {
	p, name := j.proxy, j.ownProxy()
	switch {
	case p.shared == nil:
		return check.Do(
			fmt.Sprintf("kube-proxy: unknown. Its ConfigMap is missing or may not be read, as in a cluster without it. "+
				"Whatever serves Services on this node needs %s too.", j.address),
		)
	case p.suits:
		return check.Do(fmt.Sprintf("kube-proxy: nothing to do. It uses %s too.", j.address))
	}
	upgrade := check.Do(
		"kubeadm upgrade rewrites the DaemonSet kube-proxy, which then runs on these nodes again beside the copy, and it never upgrades the copy. " +
			"After each upgrade, repeat the patch and give " + name +
			" the new image. This command with --dry-run prints what is left to do.",
	)
	steps := j.proxySteps()
	if len(steps) == 0 {
		return check.Do(fmt.Sprintf("kube-proxy: applied. The DaemonSet %s gives this node %s.", name, j.address)).Then(upgrade)
	}
	fault := "has " + p.shared.Server.String()
	if p.shared.Server.Is(j.address) {
		fault = "checks a name that the certificate lacks"
	}
	pending := check.Do(
		fmt.Sprintf("kube-proxy: pending. All nodes share its kubeconfig, which %s, and a joining node may not change that. "+
			"Unless that works from here, Services do not work on this node until an admin has done the following.", fault),
	)
	return slices.Concat(pending, numbered(steps), upgrade)
}

func (j *joiner) proxySteps() (steps check.Remedy) {
	p, name := j.proxy, j.ownProxy()
	kubectl := func(words ...string) shell.Command {
		return shell.Format("kubectl -n kube-system %s", shell.New(words...))
	}
	switch image := j.proxyImage(); {
	case p.own == nil && (image == "" || p.config == ""):
		steps.Add(
			check.Do(
				fmt.Sprintf(
					"Copy kube-proxy's ConfigMap and DaemonSet as %s, with the server %s, for nodes with the label %s=%[1]s. "+
						"No manifest is printed, since the cluster does not tell kube-proxy's image or its config.conf.",
					name,
					j.cluster.Server,
					proxyLabel,
				),
			),
		)
	case p.own == nil:
		steps.Add(
			check.Do("Give nodes that use "+j.address.String()+" a kube-proxy of their own:",
				shell.Printed("kubectl apply -f - <<'EOF'\n"+j.manifest(image)+"EOF")),
		)
	case image != "" && imageOf(p.own) != image:
		steps.Add(check.Do("Give the copy the cluster's image:", kubectl("set", "image", "daemonset/"+name, "kube-proxy="+image)))
	}
	if !isExcluding(p.stock) {
		steps.Add(
			check.Do(
				"Keep the shared kube-proxy off such nodes. This restarts it on the others one by one, and replaces any required node affinity that it has:",
				kubectl("patch", "daemonset", stockProxy, "-p", exclusion),
			),
		)
	}
	if !p.isLabelled {
		steps.Add(
			check.Do("Mark this node, once it has joined:",
				shell.New("kubectl", "label", "node", j.nodeName, proxyLabel+"="+name, "--overwrite")),
		)
	}
	return steps
}

var imageForm = regexp.MustCompile(`^\w[\w.:/@-]*$`)

// proxyImage returns the stock DaemonSet's, or else the one that kubeadm's GetKubernetesImage gives it, or "".
func (j *joiner) proxyImage() string {
	image := imageOf(j.proxy.stock)
	if s := j.settings; image == "" && s.Repository != "" && strings.HasPrefix(s.Version, "v") {
		image = s.Repository + "/kube-proxy:" + strings.ReplaceAll(s.Version, "+", "_")
	}
	return imageForm.FindString(image)
}

func imageOf(set *appsv1.DaemonSet) string {
	if set != nil {
		for _, container := range set.Spec.Template.Spec.Containers {
			if container.Name == stockProxy {
				return container.Image
			}
		}
	}
	return ""
}

// isExcluding reports whether a DaemonSet stays off labelled nodes. Its terms are alternatives, so each has to.
func isExcluding(set *appsv1.DaemonSet) bool {
	if set == nil {
		return false
	}
	affinity := set.Spec.Template.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil ||
		affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	return !slices.ContainsFunc(
		affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms,
		func(term corev1.NodeSelectorTerm) bool {
			return !slices.ContainsFunc(term.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool {
				return e.Key == proxyLabel && e.Operator == corev1.NodeSelectorOpDoesNotExist
			})
		},
	)
}
