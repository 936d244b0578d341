package picture

import (
	"cmp"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A machine is a Node, or an instance that is meant to have one. Its zone and subnet are "" where nothing tells them.
type machine struct {
	Part
	zone, subnet string
	isNode       bool
}

func (d *drawing) machines() (all []machine) {
	instances := map[*kube.Node]*aws.Instance{}
	for _, h := range hosts.All(d.Snapshot) {
		if h.Node != nil {
			instances[h.Node] = h.Instance
		} else if h.Instance != nil {
			all = append(all, d.loneInstance(h.Instance))
		}
	}
	for _, node := range kube.Nodes.Seen(d.Snapshot) {
		// Nodes that AWS sets up are no hosts, and have instances all the same.
		byID, _ := aws.Instances.Find(d.Snapshot, node.InstanceID())
		all = append(all, d.node(node, cmp.Or(instances[node], byID)))
	}
	return all
}

func (d *drawing) node(node *kube.Node, instance *aws.Instance) machine {
	m, id := machine{zone: node.Zone(), isNode: true}, node.InstanceID()
	if instance != nil {
		m.zone = cmp.Or(instance.Zone, m.zone)
		m.subnet = instance.Subnet
		id = instance.ID
	} else if subnet, ok := aws.SubnetAt(d.Snapshot, d.VPC.Or(""), node.Address); ok && (m.zone == "" || m.zone == subnet.Zone) {
		m.subnet = subnet.ID
	}
	m.Part = Part{
		Kind:    Node,
		Name:    node.Name,
		Details: []string{id},
		Marks:   d.marks(subject.List(node.Subject(), aws.Instances.Ref(id)), id, node.Name),
	}
	if node.Ready != "" && !node.IsReady() {
		m.State = "NotReady"
	}
	return m
}

func (d *drawing) loneInstance(instance *aws.Instance) machine {
	part := Part{
		Kind:    Node,
		Name:    instance.ID,
		Details: []string{instance.Group()},
		State:   "no Node",
		Marks:   d.marks(subject.List(instance.Subject()), instance.ID),
	}
	if kube.Nodes.Unlisted(d.Snapshot) != nil {
		part.State = "Node not read"
	}
	return machine{Part: part, zone: instance.Zone, subnet: instance.Subnet}
}
