package trace

import . "github.com/kubeseam/kubeseam/internal/testcluster"

func hostPolicy(selector string, more ...func(*Cluster)) edits {
	return append(edits{
		PoliciesByCilium("enable-policy", "default"), ReadyForPolicies,
		func(c *Cluster) { c.AddPod("kube-system", "cilium-a", "quay.io/cilium/cilium:v1.17.3", c.Nodes[0]) },
		Policy("CiliumClusterwideNetworkPolicy", "hosts", `{nodeSelector: `+selector+`, ingress: [{fromEntities: [cluster]}]}`),
	}, more...)
}

func init() {
	const (
		from, to = "node/worker-a", "node/worker-b:10250"
		inZone   = `{matchLabels: {topology.kubernetes.io/zone: ` + Region
	)
	unlisted := Without(PolicyFile("CiliumClusterwideNetworkPolicy"))
	reachCases = append(reachCases, []reachCase{
		{"a host policy on the target", from, to, hostPolicy(inZone + `b}}`), Undecided, []string{"host policy", "hosts"}},
		{"one on the source", from, to, hostPolicy(inZone + `a}}`), Undecided, []string{"host policy"}},
		{"one on other nodes", from, to, hostPolicy(inZone + `c}}`), Allowed, nil},
		{"none were listed", from, to, hostPolicy(`{}`, unlisted), Undecided, []string{"CiliumClusterwideNetworkPolicies"}},
		{"a refusal stands beside one", from, to, hostPolicy(`{}`, admitting("nodes")), Refused, nil},
	}...)
}
