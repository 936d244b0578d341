package kube

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/config"
)

func convertConfigMap(in *corev1.ConfigMap, meta snapshot.Meta) snapshot.Record {
	meta.Labels, meta.Annotations = nil, snapshot.OnlyIgnoreKey(meta.Annotations)
	out := &snapshot.ConfigMap{Meta: meta}
	each := func(key string, use func(raw []byte)) {
		documents, _ := config.Documents(in.Data[key]) // what does not parse stays unknown
		for _, raw := range documents {
			use(raw)
		}
	}
	keepKubeconfig := func(raw []byte) {
		if contexts, _ := config.Kubeconfig(raw, meta.From); len(contexts) > 0 {
			out.Kubeconfig = contexts[0]
		}
	}
	switch meta.Key() {
	case snapshot.AWSAuthMap:
		out.Auth = config.AWSAuth(in.Data)
	case snapshot.VPCCNIMap:
		out.WindowsIPAM = in.Data["enable-windows-ipam"]
	case snapshot.ClusterInfoMap, snapshot.ProxyMap:
		each("kubeconfig", keepKubeconfig)
		each("kubeconfig.conf", keepKubeconfig)
	case snapshot.KubeletConfigMap:
		each("kubelet", func(raw []byte) { out.KubeletConfig = config.Kubelet(config.Decode(raw), config.At(meta.From)) })
	case snapshot.KubeadmMap:
		each("ClusterConfiguration", func(raw []byte) {
			if kubeadm := (&snapshot.KubeadmConfig{From: meta.From}); config.AddKubeadm(kubeadm, raw, meta.From) == nil {
				out.Kubeadm = kubeadm
			}
		})
	}
	for key, text := range in.Data {
		keepValues(out, key, text)
		if strings.Contains(meta.Name, "proxy") && strings.Contains(text, "KubeProxyConfiguration") {
			each(key, func(raw []byte) {
				if out.ProxyConfigs == nil {
					out.ProxyConfigs = map[string]snapshot.Settings{}
				}
				out.ProxyConfigs[key] = config.Proxy(config.Decode(raw), config.At(meta.From))
			})
		}
	}
	return out
}

var ciliumKeys = setOf("routing-mode tunnel tunnel-protocol tunnel-port ipam cluster-pool-ipv4-cidr cni-chaining-mode kube-proxy-replacement")

func keepValues(out *snapshot.ConfigMap, key, text string) {
	keep := func(key, value string) {
		if out.Values == nil {
			out.Values = map[string]string{}
		}
		out.Values[key] = value
	}
	if value, kept := nginxSetting(key, text); kept {
		keep(key, value)
	}
	if out.Name == "cilium-config" && ciliumKeys[key] {
		keep(key, text)
	}
	if key == "net-conf.json" {
		network := config.Decode([]byte(text))
		backend, _ := network["Backend"].(map[string]any)
		keep("Network", config.Text(network["Network"]))
		keep("Type", config.Text(backend["Type"]))
		keep("Port", config.Text(backend["Port"]))
	}
}

// namedByFlags returns the keys of the ConfigMaps that ingress-nginx is told to read.
func namedByFlags(workloads []*snapshot.Read) (keys []string) {
	for _, kind := range []*snapshot.Kind{snapshot.Deployments, snapshot.DaemonSets} {
		for _, w := range snapshot.RecordsOf[*snapshot.Workload](kind, workloads...) {
			if c := snapshot.Running(w.Containers, snapshot.IngressNginx); c != nil && objectKey.MatchString(c.Flags["configmap"]) {
				keys = append(keys, c.Flags["configmap"])
			}
		}
	}
	return keys
}

// The API server would refuse the request for any other, and so fail the read of all.
var objectKey = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}/[a-z0-9][a-z0-9.-]{0,252}$`)

// readNamed asks for each of the keys. The answer that there is none proves that one absent, and no other.
func (c *Client) readNamed(ctx context.Context, kind *snapshot.Kind, keys []string) *snapshot.Read {
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	read := &snapshot.Read{Source: "get " + kind.Resource, Live: true, Format: "Kubernetes", Status: snapshot.StatusRead}
	records, faults := make([]snapshot.Record, len(keys)), make([]error, len(keys))
	// Any workload can name one, so their number has no bound.
	const mostAtOnce = 16
	var group errgroup.Group
	group.SetLimit(mostAtOnce)
	for i, key := range keys {
		group.Go(func() error {
			namespace, name, _ := strings.Cut(key, "/")
			faults[i] = c.getJSON(ctx, func(raw []byte) (err error) {
				records[i], err = LookupPlural(kind.Resource).Decode(raw, Place{Origin: fact.Origin{Source: "get configmap " + key, Live: true}})
				return err
			}, "/api/v1/namespaces", namespace, kind.Resource, name)
			return nil
		})
	}
	_ = group.Wait() // each has its own fault
	answered, denied := []string{}, []string(nil)
	for i, key := range keys {
		switch err := faults[i]; {
		case err == nil:
			records[i].(snapshot.Object).Metadata().Proposed = false
			read.Add(kind, records[i])
		case apierrors.IsNotFound(err):
			answered = append(answered, key)
		case apierrors.IsForbidden(err):
			denied = append(denied, key)
		default:
			read.Fail(c.Explain(ctx, err))
		}
	}
	read.Lists = []snapshot.List{{Kind: kind, Scopes: answered}}
	switch permission := "permission to get the " + kind.Resource + " " + prose.List(denied); {
	case read.Fatal:
		read.Miss(kind)
	case len(denied) > 0:
		read.Status, read.Detail = snapshot.StatusFailed, "denied: needs "+permission
		read.Deny(kind, permission)
	default:
		read.Detail = keptDetail(len(read.Records[kind]))
	}
	return read
}
