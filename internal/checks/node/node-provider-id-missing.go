package node

import (
	"cmp"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ProviderIDMissing is exported for the other packages that refer to it.
var ProviderIDMissing = &check.Check{
	Name:     "node-provider-id-missing",
	Title:    "A node that load balancers would register has no provider ID that names its instance",
	Severity: check.Error,
	Needs:    snapshot.Inputs{lbowner.Needs, aws.Interfaces},
	Hops:     hop.Registration | hop.ProviderID,
	Lines: check.Explains(`providerID is not specified for node: ip-10-0-1-5`, `providerID is not specified`,
		`did not have ProviderID set`),
	Applies: controllers.MayBeOnAWS,
	Run:     checkProviderIDs,
}

func checkProviderIDs(p *check.Pass) (verdict check.Verdict) {
	nodes, gap := kube.Nodes.All(p.Snapshot).Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	var suspects []*kube.Node
	for _, node := range nodes {
		if overdue := isOverdue(p.Snapshot, node); overdue.Is(true) {
			suspects = append(suspects, node)
		} else {
			verdict.Add(check.OK().Unless(overdue.Gap()).About(node.Subject()))
		}
	}
	if len(suspects) == 0 {
		return verdict
	}
	var unset, unusable []*kube.Node
	requests := balancers.BoundRequests(p)
	wanted, gap := wantedBy(p.Snapshot, requests.All)
	verdict.Add(requests.Rest)
	for _, node := range suspects {
		switch {
		case wanted[node] == nil:
			verdict.Add(check.OK().Unless(gap).About(node.Subject()))
		case node.ProviderID == "":
			unset = append(unset, node)
		default:
			unusable = append(unusable, node)
		}
	}
	if len(unset) > 0 {
		verdict.Add(check.Fail(providerIDFault("unset", unset, wanted, setProviderIDs(p.Snapshot, unset, wanted))))
	}
	if len(unusable) > 0 {
		replace := check.Do(
			"A provider ID cannot be changed once it is set. Correct the kubelet's providerID to aws:///ZONE/INSTANCE-ID, and replace the nodes.",
		)
		verdict.Add(
			check.Fail(providerIDFault("unusable", unusable, wanted, append(replace, setAside(p.Snapshot, unusable, wanted)...))))
	}
	return verdict
}

// isOverdue reports whether a node should have a provider ID that names an instance by now, and has none.
func isOverdue(s *snapshot.Snapshot, node *kube.Node) fact.Fact[bool] {
	isInstance := node.ComputeType() != "fargate" && node.ComputeType() != "hybrid"
	if node.InstanceID() != "" || !isInstance || node.Deleting {
		return fact.Known(false, node.From)
	}
	if node.ProviderID != "" {
		return fact.Known(true, node.From) // no controller will correct it
	}
	if node.CutShort {
		return fact.Unknown[bool](kube.Nodes.Need("the rest of a Node's description"))
	}
	return fact.Map(s.Clock.IsYoung(node.Created), func(young bool) bool { return !young })
}

// wantedBy returns, for each node without an ID that a load balancer would register, the backend that it harms most.
// The gap is set if there may be further such backends.
func wantedBy(s *snapshot.Snapshot, requests []*lbowner.Request) (map[*kube.Node]*lbowner.Backend, *fact.Gap) {
	gaps := []*fact.Gap{kube.Services.Unlisted(s)}
	if !controllers.LoadBalancer(s)[0].Installed.IsAbsent() {
		gaps = append(gaps, kube.Ingresses.Unlisted(s), kube.Bindings.Unlisted(s))
	}
	gaps = append(gaps, lbowner.UnlistedGateways(s)...)

	wanted, visited := map[*kube.Node]*lbowner.Backend{}, map[*targets.NodeSet]bool{}
	for _, r := range requests {
		if len(r.Backends) == 0 {
			gaps = append(gaps, r.Gap)
		}
		for _, b := range r.Backends {
			gaps = append(gaps, b.TargetType.Gap())
			if !b.TargetType.Is(inet.InstanceTargets) {
				continue
			}
			found := targets.Nodes(s, b)
			gaps = append(gaps, found.Gap())
			if set, ok := found.Get(); ok && !visited[set] {
				visited[set] = true
				for _, node := range set.WithoutID {
					if wanted[node] == nil || (targets.NeedsEveryID(b) && !targets.NeedsEveryID(wanted[node])) {
						wanted[node] = b
					}
				}
			}
		}
	}
	return wanted, fact.FirstGap(gaps...)
}

func providerIDFault(cause string, nodes []*kube.Node, wanted map[*kube.Node]*lbowner.Backend, remedy check.Remedy) check.Fault {
	fault := check.Fault{
		Cause:   cause,
		Summary: "Load balancers leave out " + prose.Count(len(nodes), "node") + " whose provider ID names no instance.",
		Why:     "The cloud controller finds a node's instance by spec.providerID, and skips a node without one. It sets the ID only where the kubelet runs with --cloud-provider=external.",
		Remedy:  remedy,
	}
	backend := wanted[nodes[0]]
	for i, node := range nodes {
		fault.Subjects = append(fault.Subjects, node.Subject())
		if i < check.MostExamples {
			fault.Evidence.Show("provider ID of "+node.Name, cmp.Or(node.ProviderID, "not set"), node.From)
		}
		if targets.NeedsEveryID(wanted[node]) && !targets.NeedsEveryID(backend) {
			backend = wanted[node]
		}
	}
	fault.Evidence.Show("target type of "+backend.Subject.String(), "instance ("+backend.TargetTypeBy+")",
		backend.TargetType.From())
	if targets.NeedsEveryID(backend) {
		fault.Summary = "Instance targets are no longer added or removed, because of " + prose.Count(len(nodes),
			"node") + " whose provider ID names no instance."
		fault.Why = "The AWS Load Balancer Controller finds a node's instance by spec.providerID. One eligible node without it fails the whole target group."
	}
	return fault
}

func setProviderIDs(s *snapshot.Snapshot, nodes []*kube.Node, wanted map[*kube.Node]*lbowner.Backend) check.Remedy {
	var patches []shell.Command
	var unmatched []*kube.Node
	for _, node := range nodes {
		if instance, ok := instanceAt(s, node); ok {
			patch := `{"spec":{"providerID":"aws:///` + instance.Zone + "/" + instance.ID + `"}}`
			patches = append(patches, s.Kubectl("", "patch", "node", node.Name, "--patch", patch))
		} else {
			unmatched = append(unmatched, node)
		}
	}
	var steps check.Remedy
	if len(patches) > 0 {
		steps.Add(check.Do("Give each node the ID of the instance that has its address:", patches...))
	}
	if len(unmatched) > 0 {
		steps.Add(
			check.Do(
				"Set spec.providerID to aws:///ZONE/INSTANCE-ID on each node whose address is on no instance that was read. With this reply among the inputs, kubeseam prints the commands:",
				s.AWS("ec2", "describe-instances"),
			),
		)
		steps = append(steps, setAside(s, unmatched, wanted)...)
	}
	return steps.Do(
		"For new nodes, run the kubelet with --cloud-provider=external beside a working cloud controller, or set providerID in its configuration.",
	)
}

// instanceAt finds a node's instance by its address. An ID can be set only once, so a name that merely looks right is not enough.
func instanceAt(s *snapshot.Snapshot, node *kube.Node) (*aws.Instance, bool) {
	eni, found := aws.InterfaceAt(s, s.VPC.Or(""), node.Address)
	if !found || !eni.Primary || !s.VPC.IsKnown() {
		return nil, false
	}
	if _, taken := kube.NodeOn(s, eni.Instance); taken {
		return nil, false
	}
	instance, found := aws.Instances.Find(s, eni.Instance)
	return instance, found && !instance.Gone && instance.Zone != ""
}

// setAside returns the step that lets a stopped controller go on without the nodes.
// With no other node to register, it would empty the target group, so there is none.
func setAside(s *snapshot.Snapshot, nodes []*kube.Node, wanted map[*kube.Node]*lbowner.Backend) check.Remedy {
	words, stopped := []string{"label", "nodes"}, false
	for _, node := range nodes {
		if set, ok := targets.Nodes(s, wanted[node]).Get(); !ok || len(set.Eligible) == 0 {
			return nil
		}
		words, stopped = append(words, node.Name), stopped || targets.NeedsEveryID(wanted[node])
	}
	if !stopped {
		return nil
	}
	return check.Do("Until then, keep them out of load balancers, so that the other nodes are registered:",
		s.Kubectl("", append(words, targets.ExcludeLabel+"=true")...))
}
