package calls

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// nodesOf returns what EKS's nodes need of their own role, or nil. Pulls are left out, and with them all that Fargate needs.
func nodesOf(s *snapshot.Snapshot) *User {
	if !controllers.MayBeEKS(s) {
		return nil
	}
	type use struct{ asksName, servesPods maybe }
	var order []use
	byUse := map[use][]*hosts.Host{}
	agents, podsGap := nodesWithAssociations(s)
	for _, h := range slices.Concat(hosts.All(s), hosts.Managed(s)) {
		if h.IsHybrid() || h.Compute == hosts.Fargate {
			continue
		}
		key := use{asksName: maybeOf(asksName(s, h))}
		if h.Node != nil {
			key.servesPods = maybeOf(exists(agents[h.Node.Name], podsGap))
		}
		// Gaps are made anew for each host, and any of them will do.
		if i := slices.IndexFunc(
			order,
			func(u use) bool { return u.asksName.isLike(key.asksName) && u.servesPods == key.servesPods },
		); i >= 0 {
			key = order[i]
		}
		order, byUse[key] = xslices.AppendNew(order, key), append(byUse[key], h)
	}
	user := &User{
		Name: "the nodes", Key: "nodes",
		Harm: "A node asks EC2 for its name before it can join, and fetches its pods' credentials from Pod Identity.",
	}
	for _, key := range order {
		l := newList(s).when(controllers.IsEKS(s))
		l.when(key.asksName.fact()).anywhere("ec2:DescribeInstances")
		l.when(key.servesPods.fact()).
			on(l.resource("eks", "cluster/"+s.Name.Or(iam.Some), tags{}), "eks-auth:AssumeRoleForPodIdentity")
		if len(*l.needs) > 0 {
			user.Parts = append(user.Parts, Part{access.OfHosts(s, byUse[key]...), *l.needs})
		}
	}
	if len(user.Parts) == 0 {
		return nil
	}
	return user
}

// asksName reports whether a machine looks up its private DNS name when it boots.
func asksName(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[bool] {
	switch {
	case h.Compute == hosts.AutoMode:
		return fact.Of(false)
	case h.Node != nil:
		return fact.Of(!strings.HasPrefix(h.Node.Name, "i-") || strings.Contains(h.Node.Name, "."))
	}
	return fact.Map(nodename.Kubelet(s, h), func(name nodename.Name) bool { return name.Scheme != nodename.InstanceID })
}

// nodesWithAssociations returns those on which a pod uses Pod Identity, and the gap if there may be more.
func nodesWithAssociations(s *snapshot.Snapshot) (nodes map[string]bool, gap *fact.Gap) {
	nodes = map[string]bool{}
	for pod := range kube.Pods.Unsorted(s) {
		if !pod.Finished && credentials.Variable(pod.Containers, credentials.AgentVariable) != "" {
			nodes[pod.Node] = true
		}
	}
	if all, ok := aws.Associations.All(s).Get(); ok && len(all) == 0 {
		return nodes, nil
	}
	return nodes, kube.Pods.Incomplete(s)
}

var instancesOf = snapshot.Derive(func(s *snapshot.Snapshot) (all []*aws.Instance) {
	for _, h := range hosts.All(s) {
		if h.Instance != nil && h.Node != nil {
			all = append(all, h.Instance)
		}
	}
	return all
})

// nodeInstances returns one for each way in which the nodes' instances are tagged for their cluster.
func nodeInstances(l list) (all []resource) {
	for _, own := range clusterTags(l.s) {
		all = append(all, l.resource("ec2", "instance/i-"+iam.Some, tags{Tags: access.Tags{Values: own}}))
	}
	return all
}

var clusterTags = snapshot.Derive(func(s *snapshot.Snapshot) (all []map[string]string) {
	isSeen := map[string]bool{}
	for _, instance := range instancesOf(s) {
		own := maps.Collect(maps.All(instance.Tags))
		maps.DeleteFunc(own, func(key, _ string) bool { return !strings.Contains(strings.ToLower(key), "cluster") })
		if key := fmt.Sprint(own); !isSeen[key] {
			isSeen[key], all = true, append(all, own)
		}
	}
	if len(all) == 0 {
		return []map[string]string{{}}
	}
	return all
})
