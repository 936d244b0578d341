// Package demo embeds the saved files of example incidents. The clusters are made up.
package demo

import (
	"embed"
	"fmt"
	"io/fs"

	"github.com/kubeseam/kubeseam/internal/prose"
)

//go:embed incidents
var embedded embed.FS

// An Incident is one example. Its files are those that the topics or checks in Only read.
type Incident struct{ Name, Only, Story string }

// Incidents lists the examples, the default first.
var Incidents = []Incident{
	{"one-subnet", "loadbalancer", "A load balancer lands in one zone of three, and Kubernetes shows only Normal events."},
	{"two-security-groups", "loadbalancer", "After a Terraform upgrade the target groups are empty, and every pod is Ready."},
	{"windows-proxy-name", "kube-proxy-name-mismatch", "Services with several pods fail on a Windows node that is Ready."},
	{"guessed-dns", "cluster-dns-mismatch", "Pods on a new Ubuntu node resolve no names, and CoreDNS is healthy."},
	{
		"swapped-address",
		"api-address-mismatch",
		"kubeadm join is given a load balancer, and times out at an address that nobody typed.",
	},
	{
		"challenge-401",
		"ingress",
		"A certificate is never issued: its challenge gets HTTP 401, although that path is meant to be exempt.",
	},
	{
		"stranded-volume",
		"volume-zone-stranded",
		"A database waits for days on a volume, and the autoscaler adds no node in its zone.",
	},
	{
		"locked-key",
		"kms-key-unusable,failure-unexplained",
		"A node group gets no further node, and EC2 blames the state of a key that is enabled.",
	},
	{"module-upgrade", "change", "A Terraform plan takes the EKS module from 18 to 19, and its call is unchanged."},
	{"closed-database", "dependency-unreachable", "A Terraform plan tidies a database's security group, and cuts a service off."},
	{
		"unattached-route",
		"gateway-unserved",
		"A team's new host answers 404, and the shared Gateway and its targets are healthy.",
	},
}

// Find returns the named incident, or for "" the default.
func Find(name string) (Incident, error) {
	var names []string
	for _, incident := range Incidents {
		if incident.Name == name || name == "" {
			return incident, nil
		}
		names = append(names, incident.Name)
	}
	return Incident{}, fmt.Errorf("no demo is named %q; there are %s", name, prose.List(names))
}

// Files returns the incident's input.
func (i Incident) Files() fs.FS {
	files, _ := fs.Sub(embedded, "incidents/"+i.Name) // fails only on a name that is no valid path
	return files
}
