package failures

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// machineRefs returns the names that findings may have for a node's machine.
func machineRefs(s *snapshot.Snapshot, name string) subject.Refs {
	refs := kube.Nodes.Refs(name)
	if node, ok := kube.Nodes.Find(s, name); ok && node.InstanceID() != "" {
		refs = append(refs, aws.Instances.Ref(node.InstanceID()))
	}
	return refs
}

// joining selects the findings that keep the machines from being Ready nodes.
func joining(machines ...subject.Ref) []hop.Scope {
	return []hop.Scope{(hop.Joining | hop.PodNetwork).On(machines...), hop.VPCDNS.Anywhere()}
}

// Joining selects the findings that keep the node with the name from being Ready.
func Joining(s *snapshot.Snapshot, name string) []hop.Scope { return joining(machineRefs(s, name)...) }

// OfNode returns the failure of a Node that is not Ready. Other conditions do not count: those of EKS's monitoring agent
// stay false until it restarts.
func OfNode(s *snapshot.Snapshot, node *kube.Node) Found {
	if node.IsReady() || node.Ready == "" {
		return Found{}
	}
	ready, _ := node.Unmet.Fact(node.From).Or(nil).Find("Ready")
	ready.Type, ready.Status = "Ready", node.Ready
	f := &Failure{
		Report: ReportOnCondition(node.Subject(), ready, node.From), Sort: Node, Hop: hop.Registration,
		Suspects: Joining(s, node.Name), Excuse: s.Clock.IsYoung(node.Created, node.ReadySince),
	}
	if !node.AwaitsCNI { // its kubelet has registered, and its trouble is not that of its pods' network
		f.Suspects = []hop.Scope{hop.Joining.On(machineRefs(s, node.Name)...), hop.VPCResolver.Anywhere()}
	}
	for _, pod := range controllers.PodsOn(s, node.Name) {
		if node.AwaitsCNI && !pod.Ready && controllers.Runs(pod, kube.Software.IsCNI) {
			f.More.Add(ReportOn(s, pod).Evidence())
			if c, lacksImage := xslices.Find(stateOf(pod).Containers, waitsForImage); lacksImage {
				f.Suspects = append(f.Suspects, pullsOf(c.Image, reportOnImage(s, pod, c).Message, pod.Subject()))
			} else {
				f.Suspects = append(f.Suspects, hop.Permissions.On(pod.Subject(), pod.Lasting()))
			}
		}
	}
	return one(f)
}

// OfNodeClaim returns the failure of a claim whose node has not come up. One whose Node is not Ready has that Node's.
func OfNodeClaim(s *snapshot.Snapshot, claim *kube.NodeClaim) Found {
	unmet := claim.Unmet.Fact(claim.From).Or(nil)
	step, isUnmet := unmet.Find("Launched", "Registered", "Initialized", "Ready")
	node, hasNode := kube.Nodes.Find(s, claim.Node)
	if claim.Ready || claim.Deleting || !isUnmet || (hasNode && (!node.IsReady() || node.Deleting)) {
		return Found{}
	}
	launchers := subject.List(kube.NodePools.Ref(claim.Pool), kube.NodeClasses.Ref(claim.Class))
	f := &Failure{
		Report: ReportOnCondition(claim.Subject(), step, claim.From), Sort: NodeClaim, Hop: hop.Template,
		Suspects: []hop.Scope{(hop.Template | hop.NodeClass).On(launchers...)}, Excuse: s.Clock.IsYoung(claim.Created),
	}
	if step.Type == "Launched" {
		f.Suspects = append(f.Suspects, keysOf(f.String(), launchers...), rightsOf(s, kube.Karpenter, f.String()))
	} else {
		f.Suspects = joining(slices.Concat(launchers, aws.Instances.Refs(claim.Instance), kube.Nodes.Refs(claim.Node))...)
	}
	if step.Type == "Registered" { // it takes no pod to register, so the pulls have no part in it
		f.Suspects = append(f.Suspects, (hop.Key | hop.Permissions).On(launchers...))
	}
	f.Suspects = append(f.Suspects, controller(s, kube.Karpenter))
	return one(f)
}

// OfNodeClass returns the failure of an EC2NodeClass that is not Ready, whether a pool uses it or not.
func OfNodeClass(s *snapshot.Snapshot, class *kube.NodeClass) Found {
	return ofKarpenter(s, kube.NodeClasses.Ref(class.Name), &class.Meta, class.Unmet, karpenter.PoolsOf(s, class)...)
}

// OfNodePool returns the failure of a NodePool that is not Ready.
func OfNodePool(s *snapshot.Snapshot, pool *kube.NodePool) Found {
	ref := kube.NodePools.Ref(pool.Name)
	found := ofKarpenter(s, ref, &pool.Meta, pool.Unmet)
	if pool.IsAutoMode() && len(found.All) > 0 { // there a class is not ready until its role has an access entry
		found.All[0].Suspects = append(found.All[0].Suspects, hop.SignIn.On(ref))
	}
	return found
}

func ofKarpenter(
	s *snapshot.Snapshot,
	ref subject.Ref,
	meta *kube.Meta,
	kept snapshot.Added[kube.Unmet],
	pools ...*kube.NodePool,
) Found {
	unmet, gap := kept.Fact(meta.From).Unpack()
	ready, _ := unmet.Find("Ready")
	if gap != nil || ready.Status != "False" || meta.Deleting {
		return Found{Gap: gap}
	}
	subjects := subject.List(ref)
	for _, pool := range pools {
		subjects = append(subjects, kube.NodePools.Ref(pool.Name))
	}
	report := ReportOnCondition(ref, beneath(unmet, ready), meta.From)
	return one(&Failure{
		Report: report, Sort: NodeClass, Hop: hop.NodeClass, Excuse: s.Clock.IsYoung(meta.Created, ready.Since),
		Suspects: []hop.Scope{(hop.Template | hop.NodeClass).On(subjects...), rightsOf(s, kube.Karpenter, report.String())},
	})
}

// beneath returns the condition that makes Ready false. NodeRegistrationHealthy has no part in it.
func beneath(unmet kube.Unmet, ready kube.Condition) kube.Condition {
	for _, c := range unmet {
		if c.Status == "False" && c.Type != "Ready" && c.Type != "NodeRegistrationHealthy" && c.Reason != "DependenciesNotReady" {
			return c
		}
	}
	return ready
}

// controller selects the findings that say that a controller is down.
func controller(s *snapshot.Snapshot, software kube.Software) hop.Scope {
	return hop.Controller.On(controllers.SubjectsOf(s, software)...)
}
