package fix

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
)

var disruptions = map[edit.Kind]string{
	edit.GroupTag:       "the autoscaler will then add and remove the group's nodes",
	edit.VPCAttribute:   "it changes DNS for everything in the VPC",
	edit.Rule:           "it widens access",
	edit.AccessEntry:    "it lets the role sign in as a node",
	edit.AuthLine:       "it lets the role sign in as a node",
	edit.UserData:       "the group's next nodes boot with other user data",
	edit.DefaultVersion: "whatever uses the template's default version gets the new one",
	edit.GroupVersion:   "the group's next nodes boot with other user data",
	edit.Server:         "nodes will use another API address",
	edit.ProxyName:      "it restarts kube-proxy on every node",
	edit.Restart:        "it restarts kube-proxy on every node",
	edit.FileDNS:        "it restarts the kubelet",
	edit.SnapDNS:        "it restarts the kubelet",
}

// grade is for edits that their trial has borne out.
func (p *planner) grade(t *trial, edits []edit.Edit) (Grade, []string) {
	var causes []string
	switch {
	case len(t.moved) > 0:
		causes = append(causes, "the load balancer of "+prose.Some(distinct(t.moved), mostNamed)+" gets other subnets")
	case len(t.changed) > 0:
		causes = append(causes, "the controller changes the load balancer of "+prose.Some(distinct(t.changed), mostNamed))
	case t.unsure:
		causes = append(causes, "what was read does not tell whether a load balancer would move")
	}
	for _, e := range edits {
		if cause := p.disruption(e); cause != "" {
			causes = append(causes, cause)
		}
	}
	if len(causes) == 0 {
		return Safe, nil
	}
	return Disruptive, []string{"Disruptive, because " + strings.Join(distinct(causes), "; ") + "."}
}

func (p *planner) disruption(e edit.Edit) string {
	isRole := strings.HasPrefix(e.Field, "kubernetes.io/role/") && e.New.IsSet
	isShared := e.Field == aws.ClusterKey(p.Cluster.Name.Or("")) && e.New.Text == "shared"
	switch others := p.others(); {
	case e.Kind != edit.Tag:
		return disruptions[e.Kind]
	case e.Type() != "subnet":
		return "it changes which security group gets the load balancers' rules"
	case len(others) > 0:
		return prose.Pick(len(others), "cluster ", "clusters ") + prose.Some(others, mostNamed) + prose.Pick(len(others), " uses", " use") + " the VPC too"
	case !isRole && !isShared:
		return "other tools may rely on the tag " + e.Field
	case taggedClusters(p.Snapshot).Gap() != nil:
		return "what was read does not tell whether another cluster uses the VPC"
	}
	return ""
}

// touches returns the Services, Ingresses and machines that will feel a fix.
func (p *planner) touches(t *trial, fix *Fix) []string {
	all := slices.Concat(t.moved, t.changed, fix.Of.Subjects)
	for _, node := range kube.Nodes.Of(p.Snapshot).Seen() {
		instance, _ := aws.Instances.Of(p.Snapshot).Find(node.InstanceID())
		if slices.ContainsFunc(fix.Changes, func(e edit.Edit) bool {
			return e.Type() == "daemonset" || e.Type() == "vpc" || (instance != nil && (slices.Contains(instance.Groups, e.Key()) || instance.Tags["aws:autoscaling:groupName"] == e.Key()))
		}) {
			all = append(all, "node/"+node.Name)
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(subject string) bool {
		kind, _, _ := strings.Cut(subject, "/")
		return !slices.Contains([]string{"service", "ingress", "node", "instance", "nodegroup"}, kind)
	})
}
