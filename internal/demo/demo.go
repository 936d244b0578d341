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
type Incident struct {
	Name, Only, Story string
	// UpgradeTo is "" unless the incident lies in an upgrade to that version.
	UpgradeTo string
}

// Incidents lists the examples, the default first.
var Incidents = []Incident{
	{
		Name: "one-subnet", Only: "loadbalancer",
		Story: "A load balancer lands in one zone of three, and Kubernetes shows only Normal events.",
	},
	{
		Name: "two-security-groups", Only: "loadbalancer",
		Story: "After a Terraform upgrade the target groups are empty, and every pod is Ready.",
	},
	{
		Name: "windows-proxy-name", Only: "kube-proxy-name-mismatch",
		Story: "Services with several pods fail on a Windows node that is Ready.",
	},
	{
		Name: "guessed-dns", Only: "cluster-dns-mismatch",
		Story: "Pods on a new Ubuntu node resolve no names, and CoreDNS is healthy.",
	},
	{
		Name: "swapped-address", Only: "api-address-mismatch",
		Story: "kubeadm join is given a load balancer, and times out at an address that nobody typed.",
	},
	{
		Name: "challenge-401", Only: "ingress",
		Story: "A certificate is never issued: its challenge gets HTTP 401, although that path is meant to be exempt.",
	},
	{
		Name: "stranded-volume", Only: "volume-zone-stranded",
		Story: "A database waits for days on a volume, and the autoscaler adds no node in its zone.",
	},
	{
		Name: "locked-key", Only: "kms-key-unusable,failure-unexplained",
		Story: "A node group gets no further node, and EC2 blames the state of a key that is enabled.",
	},
	{
		Name: "module-upgrade", Only: "change",
		Story: "A Terraform plan takes the EKS module from 18 to 19, and its call is unchanged.",
	},
	{
		Name: "closed-database", Only: "dependency-unreachable",
		Story: "A Terraform plan tidies a database's security group, and cuts a service off.",
	},
	{
		Name: "unattached-route", Only: "gateway-unserved",
		Story: "A team's new host answers 404, and the shared Gateway and its targets are healthy.",
	},
	{
		Name: "overdue-upgrade", UpgradeTo: "1.33",
		Only:  "node-template-unlaunchable,controller-version-unsupported,upgrade-drain-blocked",
		Story: "A healthy cluster is due for 1.33, with an old image, an old Karpenter and a budget that blocks the drain.",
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
