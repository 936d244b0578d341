package storage

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var driverMissing = &check.Check{
	Name:       "csi-driver-missing",
	Title:      "A claim in use needs a CSI driver that its pod's nodes lack",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{placement.Needs, controllers.Needs, kube.CSIDrivers},
	Hops:       hop.Driver,
	AffectedBy: []edit.Kind{edit.DefaultClass, edit.ClassCopy},
	Lines: check.Explains("Waiting for a volume to be created either by the external provisioner 'ebs.csi.aws.com' or manually by the system administrator.",
		"waiting for a volume to be created,? either by (?:the )?external provisioner").
		Or("driver name ebs.csi.aws.com not found in the list of registered CSI drivers", "not found in the list of registered CSI drivers").
		Or("CSINode ip-10-0-1-7.ec2.internal does not contain driver ebs.csi.aws.com", `CSINode \S+ does not contain driver`).
		Or("error generating accessibility requirements: no topology key found on CSINode ip-10-0-1-7.ec2.internal", "no topology key found (?:on CSINode|for node)").
		Or("timed out waiting for external-attacher of ebs.csi.aws.com CSI driver to attach volume", "timed out waiting for external-attacher").
		Or(`running PreBind plugin "VolumeBinding": binding volumes: timed out waiting for the condition`, "binding volumes: (?:timed out|context deadline exceeded)").
		Or("0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.", "unbound (?:immediate )?PersistentVolumeClaims").
		Or("Unable to attach or mount volumes: timed out waiting for the condition", `Unable to (?:attach or )?mount volumes`),
	Run: check.Each(check.Records(kube.Pods), judgeDrivers),
}

// A use is one pod's need of a driver.
type use struct {
	pod    *kube.Pod
	claim  *kube.Claim
	driver volumes.Driver
}

func judgeDrivers(s *snapshot.Snapshot, pod *kube.Pod) check.Verdict {
	if pod.Finished || pod.Deleting {
		return check.Skip()
	}
	return check.ForEach(pod.Claims, func(key string) check.Verdict {
		claim, gap := kube.Claims.Get(s, key).Unpack()
		if claim == nil {
			return check.Unknown(gap)
		}
		return judgeUse(s, pod, claim).About(pod.Subject(), claim.Subject())
	})
}

func judgeUse(s *snapshot.Snapshot, pod *kube.Pod, claim *kube.Claim) check.Verdict {
	found := volumes.DriverOf(s, claim)
	driver, ok := found.Get()
	switch u := (use{pod, claim, driver}); {
	case !ok:
		return check.Unknown(found.Gap())
	case pod.Node != "":
		return judgeOnNode(s, u, pod.Node)
	case claim.SelectedNode != "" && !claim.Bound:
		return judgeOnNode(s, u, claim.SelectedNode)
	case placement.IsOnFargate(pod):
		return check.Skip()
	default:
		return judgeUnplaced(s, u)
	}
}

// isSettled reports whether a node has had the time to register its drivers. A kubelet that is down tells nothing of them.
func isSettled(s *snapshot.Snapshot, node *kube.Node) fact.Fact[bool] {
	return fact.Map(s.Clock.IsYoung(node.Created, node.ReadySince), func(young bool) bool {
		return !young && (node.IsReady() || node.Ready == "")
	})
}

func judgeOnNode(s *snapshot.Snapshot, u use, name string) check.Verdict {
	node, gap := kube.Nodes.Get(s, name).Unpack()
	if node == nil {
		return check.Unknown(gap)
	}
	serves, settled := volumes.Serves(s, node, u.driver), isSettled(s, node)
	switch {
	case serves.Is(true):
		return check.OK()
	case settled.Is(false):
		return check.Unknown(
			fact.Need("the drivers of a node that is new or not Ready", "check again once it has been Ready for ten minutes"))
	}
	fault := driverFault(s, u, node, serves.From())
	fault.Subjects = subject.List(u.pod.Subject(), u.claim.Subject(), node.Subject())
	return check.Fail(fault).Unless(serves.Gap(), settled.Gap())
}

// judgeUnplaced is for a pod without a node. It fails if none of the nodes that the pod could get has the driver.
func judgeUnplaced(s *snapshot.Snapshot, u use) check.Verdict {
	request, gap := placement.RequestOf(s, u.pod).Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	lacking := lackingNode(s, need{request.Demand, u.driver.Name, u.driver.InTree})
	eks, described := aws.EKS(s)
	young, registered := s.Clock.IsYoung(u.pod.Created), len(volumes.Registered(s, u.driver.Name)) > 0
	node, gap := lacking.Unpack()
	switch {
	case lacking.IsAbsent(), u.driver.Name == volumes.AutoEBS && described && eks.AutoModeStorage:
		return check.OK()
	case registered && young.Is(true): // a node that has it may be on its way
		return check.OK()
	case gap != nil, registered && young.Gap() != nil:
		return check.Unknown(gap, young.Gap())
	case u.driver.Name == volumes.AutoEBS && !described && !kube.CSIDrivers.Get(s, volumes.AutoEBS).IsAbsent():
		return check.Unknown(aws.EKSClusters.GapForMore(s))
	}
	return check.Fail(driverFault(s, u, node, lacking.From()))
}

type need struct {
	demand *placement.Demand
	driver string
	inTree bool
}

// lackingNode returns one of the nodes that a pod could get, if they all lack the driver. Where it could get none,
// all nodes count, since a new one will be like them.
var lackingNode = snapshot.DeriveBy(func(s *snapshot.Snapshot, n need) fact.Fact[*kube.Node] {
	own := placement.Demand{Placement: n.demand.Placement}
	eligible := xslices.Filter(settledOf(s, placement.Selected(s, n.demand)), func(node *kube.Node) bool {
		return n.demand.Allows(node.Zone()) && own.Refuses(placement.Settled(node), false) == ""
	})
	if len(eligible) == 0 {
		return lackingAnywhere(s, search{strings.Join(n.demand.Keys(), "\n"), n.driver, n.inTree})
	}
	return lackingAmong(s, eligible, volumes.Driver{Name: n.driver, InTree: n.inTree}, kube.Nodes.Incomplete(s))
})

// A search is a need of which only the keys of the labels count, so that pods of all sizes and tenants share it.
type search struct {
	keys, driver string
	inTree       bool
}

var lackingAnywhere = snapshot.DeriveBy(func(s *snapshot.Snapshot, n search) fact.Fact[*kube.Node] {
	gap := kube.Nodes.Incomplete(s)
	if gap == nil && !kube.CSIDrivers.Get(s, n.driver).IsAbsent() {
		gap = fact.Need("a node that the pod could get, to show whether "+n.driver+" runs there", "check again once there is one")
	}
	return lackingAmong(s, settledOf(s, placement.ClassesBy(s, n.keys)), volumes.Driver{Name: n.driver, InTree: n.inTree}, gap)
})

// settledOf returns a node of each class that has had the time to register its drivers.
func settledOf(s *snapshot.Snapshot, classes []*placement.Class) (nodes []*kube.Node) {
	for _, class := range classes {
		if node := class.Nodes[0]; node.ComputeType() != "fargate" && isSettled(s, node).Is(true) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func lackingAmong(s *snapshot.Snapshot, eligible []*kube.Node, driver volumes.Driver, gap *fact.Gap) fact.Fact[*kube.Node] {
	var from fact.Origin
	for _, node := range slices.Backward(eligible) {
		serves := volumes.Serves(s, node, driver)
		if serves.Is(true) {
			return fact.Absent[*kube.Node](serves.From())
		}
		gap, from = fact.FirstGap(serves.Gap(), gap), serves.From()
	}
	if gap != nil || len(eligible) == 0 {
		return fact.Unknown[*kube.Node](fact.FirstGap(gap, kube.Nodes.Need("a Node that has been Ready for ten minutes")))
	}
	return fact.Known(eligible[0], from)
}

func driverFault(s *snapshot.Snapshot, u use, node *kube.Node, from fact.Origin) check.Fault {
	name := u.driver.Name
	fault := check.Fault{
		Cause:    name,
		Summary:  "Volumes cannot be made or mounted: their driver " + name + " is on no node.",
		Examples: fact.EvidenceList{u.driver.Step, fact.ShowsAbsence("drivers on node "+node.Name, "no "+name, from)},
		Why:      "A node mounts only the volumes of drivers that have registered with its kubelet. Until then claims stay Pending, and pods in ContainerCreating.",
	}
	if u.driver.InTree {
		fault.Why = "From Kubernetes 1.23 the EBS CSI driver does the work of " + kube.InTreeEBS +
			", and it does not come with the cluster."
	}
	if others := volumes.Registered(s, name); len(others) > 0 {
		fault.Summary = "Volumes cannot be mounted: their driver " + name + " is missing on their pods' nodes."
		fault.Evidence = fact.EvidenceList{
			fact.Shows("nodes that have it", strconv.Itoa(len(others)), fact.Origin{
				Source: others[0].From.Source, Live: others[0].From.Live,
			}),
		}
	}
	if plugin := nodePlugin(s, name, node); plugin != nil {
		why, step := pluginRemedy(s, plugin, node)
		fault.Examples, fault.Remedy = append(fault.Examples, why), step
	} else {
		fault.Remedy = installRemedy(s, name, node)
	}
	return fault
}
