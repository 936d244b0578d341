package bootstrap

import (
	"fmt"

	"github.com/pelletier/go-toml/v2"
)

func bottlerocketUserData(c Cluster, k Kubelet) (string, error) {
	settings := object{
		"cluster-name":        c.Name,
		"api-server":          c.Endpoint,
		"cluster-certificate": c.CA,
		"cluster-dns-ip":      c.DNS.String(),
	}
	if k.maxPods > 0 {
		settings["max-pods"] = k.maxPods
	}
	if len(k.labels) > 0 {
		settings["node-labels"] = k.labels
	}
	if len(k.taints) > 0 {
		taints := map[string][]string{}
		for _, taint := range k.taints {
			taints[taint.Key] = append(taints[taint.Key], taint.Value+":"+string(taint.Effect))
		}
		settings["node-taints"] = taints
	}
	document, err := toml.Marshal(object{"settings": object{"kubernetes": settings}})
	return fmt.Sprintf("# The service range is %s. Bottlerocket takes only the DNS address.\n%s", c.ServiceRange, document), err
}
