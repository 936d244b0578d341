package credentials

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Need is something that a controller asks instance metadata for.
type Need string

// The needs.
const (
	ForRegion      Need = "region"
	ForVPC         Need = "VPC"
	ForCredentials Need = "credentials"
)

// A Dependence is what one controller needs of instance metadata, and whether it gets it.
type Dependence struct {
	Software kube.Software
	// Container is the controller's index among its pod's containers.
	Container int
	Needs     []Need
	// Facts show why it has each need.
	Facts fact.EvidenceList
	// MoreNeeds is set if it may have further needs.
	MoreNeeds *fact.Gap
	// Metadata is that of Nodes, where it runs or may run.
	Metadata Step
	Nodes    []string

	mayServeAnotherCloud bool
}

// Gap returns what keeps the dependence from a verdict.
func (d *Dependence) Gap() *fact.Gap {
	switch {
	case d.IsBroken(), len(d.Needs) == 0 && d.MoreNeeds == nil:
		return nil
	case d.Metadata.Problem != "":
		return d.MoreNeeds
	}
	return d.Metadata.Gap
}

// IsBroken reports whether it needs metadata and gets none.
func (d *Dependence) IsBroken() bool { return len(d.Needs) > 0 && d.Metadata.Problem != "" }

// controllerIn returns the index of the known controller that calls AWS, or -1.
func controllerIn(containers []kube.Container, name string) int {
	isRegistrar := func(c kube.Container) bool { return strings.HasSuffix(c.Program(), "node-driver-registrar") }
	for i := range containers {
		c := &containers[i]
		switch c.Software() {
		case kube.LoadBalancerController, kube.Karpenter:
			return i
		case kube.Autoscaler:
			if c.Flags["cloud-provider"] == "aws" || c.HidesFlag("cloud-provider") {
				return i
			}
		case kube.ExternalDNS:
			if strings.HasPrefix(c.Flags["provider"], "aws") || c.HidesFlag("provider") {
				return i
			}
		case kube.EBSDriver, kube.EFSDriver:
			if !strings.Contains(name, "csi-node") && !slices.ContainsFunc(containers, isRegistrar) {
				return i
			}
		}
	}
	return -1
}

// DependenceOf returns nil unless the pod is a known controller that has a node.
func DependenceOf(s *snapshot.Snapshot, pod *kube.Pod) *Dependence {
	i := controllerIn(pod.Containers, pod.Name)
	if i < 0 || pod.Node == "" || pod.Finished || pod.Deleting {
		return nil
	}
	c := &pod.Containers[i]
	if isCSI(c) && pod.IsOfDaemonSet() {
		return nil
	}
	d := &Dependence{
		Software:  c.Software(),
		Container: i,
		Nodes:     []string{pod.Node},
		Metadata:  MetadataOn(s, pod.Node, pod.HostNetwork),
	}
	d.addSettings(c, pod.From, false)
	switch {
	case sourceIn(pod.Containers[i:i+1]) != Nothing:
	case !pod.Exists(): // the webhook has yet to give it a role, and with that a region
		d.Needs, d.Facts, d.MoreNeeds = nil, nil, kube.Pods.Need("the controller's pods after the change")
	default:
		d.addCredentials(c, pod.From, pod.Ready)
	}
	return d
}

// DependenceToCome predicts that of a Deployment's next pods. It returns nil unless that is a known controller.
func DependenceToCome(s *snapshot.Snapshot, w *kube.Workload) *Dependence {
	i := controllerIn(w.Containers, w.Name)
	if i < 0 {
		return nil
	}
	c := &w.Containers[i]
	d := &Dependence{Software: c.Software(), Container: i}
	d.placeOnEveryNode(s, w)
	key := w.Namespace + "/" + w.ServiceAccount
	account, gap := kube.ServiceAccounts.Get(s, key).Unpack()
	association := AssociationOf(s, key)
	hasRole := association.IsKnown() || (account != nil && account.Role != "")
	if !hasRole {
		d.MoreNeeds = fact.FirstGap(gap, association.Gap())
	}
	// With a role, the webhook sets the region too.
	mayHaveRole := hasRole || d.MoreNeeds != nil
	d.addSettings(c, w.From, mayHaveRole)
	if !mayHaveRole && sourceIn(w.Containers[i:i+1]) == Nothing {
		d.addCredentials(c, w.From, true)
	}
	return d
}

// placeOnEveryNode finds a problem only if every node that could take the pod has one.
func (d *Dependence) placeOnEveryNode(s *snapshot.Snapshot, w *kube.Workload) {
	nodes, gap := kube.Nodes.All(s).Unpack()
	d.Metadata.Gap = fact.FirstGap(gap, kube.Pods.Need("the node that the controller's pod gets"))
	var steps []Step
	for _, node := range nodes {
		if _, repelled := placement.Untolerated(w.Placement, node.Taints); !repelled && placement.Selects(w.Placement, node) {
			d.Nodes, steps = append(d.Nodes, node.Name), append(steps, MetadataOn(s, node.Name, w.HostNetwork))
		}
	}
	differs := func(step Step) bool {
		return step.Problem != steps[0].Problem || (step.Gap == nil) != (steps[0].Gap == nil)
	}
	if len(steps) > 0 && !slices.ContainsFunc(steps, differs) {
		d.Metadata = steps[0]
	}
}

func isCSI(c *kube.Container) bool {
	return c.Software() == kube.EBSDriver || c.Software() == kube.EFSDriver
}

var variablesElsewhere = fact.Need(
	"a controller's variables that come from a Secret or a ConfigMap, which kubeseam does not read", "read the controller's log")

func (d *Dependence) add(need Need, setting string, from fact.Origin) {
	if d.mayServeAnotherCloud {
		d.MoreNeeds = variablesElsewhere
		return
	}
	d.Needs = append(d.Needs, need)
	d.Facts.Show(setting+" of the "+string(d.Software), "not set", from)
}

func (d *Dependence) addSettings(c *kube.Container, from fact.Origin, regionGiven bool) {
	d.mayServeAnotherCloud = (d.Software == kube.Autoscaler && c.HidesFlag("cloud-provider")) ||
		(d.Software == kube.ExternalDNS && c.HidesFlag("provider"))
	switch {
	case regionGiven, c.Flags["aws-region"] != "", c.Env["AWS_REGION"] != "", c.Env["AWS_DEFAULT_REGION"] != "":
	case d.Software == kube.ExternalDNS: // Route 53 is global
	case isCSI(c) && c.Env["CSI_NODE_NAME"] != "": // it falls back on its Node's labels
	case c.EnvFrom, c.HidesFlag("aws-region"):
		d.MoreNeeds = variablesElsewhere
	default:
		d.add(ForRegion, "AWS_REGION", from)
	}
	if d.Software != kube.LoadBalancerController || c.Flags["aws-vpc-id"] != "" || c.Flags["aws-vpc-tags"] != "" {
		return
	}
	if c.HidesFlag("aws-vpc-id") {
		d.MoreNeeds = variablesElsewhere
		return
	}
	// It falls back on describing the instance that its node is named after.
	isNamedByID := func(node string) bool { return strings.HasPrefix(node, "i-") }
	if c.Env["NODENAME"] == "" || !slices.ContainsFunc(d.Nodes, isNamedByID) {
		d.add(ForVPC, "--aws-vpc-id", from)
	}
}

// addCredentials leaves the need unknown where keys may come from a Secret. The EBS driver's chart
// always names an optional one, so that counts only while the pod shows no distress.
func (d *Dependence) addCredentials(c *kube.Container, from fact.Origin, seemsWell bool) {
	if c.EnvFrom || (c.Env[KeyVariable] == redact.PerhapsSet && seemsWell) {
		d.MoreNeeds = variablesElsewhere
		return
	}
	d.add(ForCredentials, "IRSA or Pod Identity role", from)
}
