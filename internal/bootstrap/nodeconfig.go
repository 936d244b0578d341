package bootstrap

import (
	"fmt"

	"sigs.k8s.io/yaml"
)

type object = map[string]any

// NodeConfig returns nodeadm's document. Without a node's name, nodeadm asks EC2 for it.
func NodeConfig(c Cluster, k Kubelet, nodeName string, byInstanceID bool) ([]byte, error) {
	config := object{"clusterDNS": []string{c.DNS.String()}}
	if k.maxPods > 0 {
		config["maxPods"], k.maxPods = k.maxPods, 0
	}
	kubelet := object{"config": config}
	if flags := k.flags(nodeName); len(flags) > 0 {
		kubelet["flags"] = flags
	}
	spec := object{
		"cluster": object{
			"name":                 c.Name,
			"apiServerEndpoint":    c.Endpoint,
			"certificateAuthority": c.CA,
			"cidr":                 c.ServiceRange.String(),
		},
		"kubelet": kubelet,
	}
	if byInstanceID {
		spec["featureGates"] = object{"InstanceIdNodeName": true}
	}
	return yaml.Marshal(object{"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec})
}

// No line of the document begins with dashes, so any boundary will do, and a fixed one keeps a launch template from changing.
const multipart = `MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="BOUNDARY"

--BOUNDARY
Content-Type: application/node.eks.aws

%s
--BOUNDARY--
`

func nodeadmUserData(c Cluster, k Kubelet) (string, error) {
	document, err := NodeConfig(c, k, "", false)
	return fmt.Sprintf(multipart, document), err
}
