package aws

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// TagsGap returns nil if every resource still has the tags with these keys, as it does unless a selector came after TrimTags.
func TagsGap(s *snapshot.Snapshot, keys ...string) *fact.Gap {
	for _, key := range xslices.Sorted(keys) {
		lacks := func(selected []string) bool { return !slices.Contains(selected, key) }
		if !isAlwaysKept(key) && slices.ContainsFunc(s.SelectedTags, lacks) {
			return &fact.Gap{
				Needs: "the tag " + key + ", which was not kept, since no selector named it when AWS was read",
				Get:   "read AWS again, or collect the snapshot with this manifest among the PATHs", Tried: true,
			}
		}
	}
	return nil
}

// A tag can hold anything, so only those that a model reads are kept. A model that comes to read another adds it here.
var (
	tagKeys = []string{
		"Name",
		LegacyClusterKey,
		kube.IgnoreKey,
		terraform.AfterApply,
		"alpha.eksctl.io/cluster-name",
		"alpha.eksctl.io/nodegroup-name",
		"kops.k8s.io/instancegroup",
		"aws:autoscaling:groupName",
		"aws:cloudformation:stack-name",
		"aws:ec2launchtemplate:id",
		"aws:ec2launchtemplate:version",
		"aws:eks:cluster-name",
		"eks:cluster-name",
		"eks:eks-cluster-name",
		"eks:nodegroup-name",
		"karpenter.k8s.aws/ec2nodeclass",
		"karpenter.sh/discovery",
		"karpenter.sh/nodepool",
		"karpenter.sh/provisioner-name",
		"kubernetes.io/role/cni",
		"kubernetes.io/role/elb",
		"kubernetes.io/role/internal-elb",
		"kubernetes.io/service-name",
		"elbv2.k8s.aws/cluster",
		"gateway.k8s.aws.alb/resource",
		"gateway.k8s.aws.alb/stack",
		"gateway.k8s.aws.nlb/resource",
		"gateway.k8s.aws.nlb/stack",
		"ingress.k8s.aws/resource",
		"ingress.k8s.aws/stack",
		"service.k8s.aws/resource",
		"service.k8s.aws/stack",
		"ingress.eks.amazonaws.com/resource",
		"ingress.eks.amazonaws.com/stack",
		"service.eks.amazonaws.com/resource",
		"service.eks.amazonaws.com/stack",
	}
	// The AWS Load Balancer Controller takes a key for another cluster's even without the last slash.
	tagPrefixes = []string{"kubernetes.io/cluster", "k8s.io/cluster-autoscaler/", "k8s.io/role/"}
)

// KeptTags returns the keys of the tags that are always kept, and the prefixes of such keys.
func KeptTags() (keys, prefixes []string) {
	return xslices.Without(tagKeys, func(key string) bool { return key == terraform.AfterApply }), tagPrefixes
}

func isAlwaysKept(key string) bool {
	return slices.Contains(tagKeys, key) ||
		slices.ContainsFunc(tagPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// MarksTerraform reports whether a tag is one of those by which teams say that Terraform made a resource.
func MarksTerraform(key, value string) bool {
	key, value = strings.ToLower(key), strings.ToLower(value)
	namesTool := key == "iac" || strings.Contains(key, "by") || strings.Contains(key, "provision") ||
		strings.Contains(key, "tool")
	return (namesTool && (value == "terraform" || value == "opentofu")) || key == "terraform-aws-modules" ||
		(key == "terraform" && value != "false")
}

// selectorFlags hold KEY=VALUE pairs by which a controller finds resources.
var selectorFlags = []string{"node-group-auto-discovery", "service-target-eni-security-group-tags"}

// selectedTags returns the keys that the selectors in the reads name, sorted.
func selectedTags(reads snapshot.Reads) []string {
	keys := map[string]bool{}
	inFlags := func(containers []kube.Container) {
		for i := range containers {
			for _, name := range selectorFlags {
				for pair := range strings.SplitSeq(containers[i].Flags[name], ",") {
					key, _, _ := strings.Cut(strings.TrimPrefix(pair, "asg:tag="), "=")
					keys[strings.TrimSpace(key)] = true
				}
			}
		}
	}
	for _, read := range reads {
		read.EachRecord(func(_ snapshot.Kind, record snapshot.Record) {
			switch r := record.(type) {
			case kube.SelectingClass:
				for _, key := range r.Selects().Or(kube.Selectors{}).TagKeys() {
					keys[key] = true
				}
				if class, ok := r.(*kube.AutoNodeClass); ok {
					for _, key := range class.SelectsForPods().Or(kube.Selectors{}).TagKeys() {
						keys[key] = true
					}
				}
			case *kube.ClassParams:
				for key := range r.SubnetTags {
					keys[key] = true
				}
			case *kube.BalancerConfig:
				for key := range ptr.Deref(r.SubnetTags, nil) {
					keys[key] = true
				}
			case *kube.Workload:
				inFlags(r.Containers)
			case *kube.Pod:
				inFlags(r.Containers)
			}
		})
	}
	delete(keys, "")
	return xslices.SortedKeys(keys)
}

// TrimTags drops from the reads every tag that no model reads and no selector or policy among them names.
// It comes once all are there, and before anything else uses them. A read that has been trimmed is left as it is.
func TrimTags(reads snapshot.Reads) {
	inPolicies := tagsInPolicies(reads)
	selected, folded := append([]string{}, xslices.SortedSet(append(selectedTags(reads), inPolicies...))...), map[string]bool{}
	for _, key := range inPolicies {
		folded[strings.ToLower(key)] = true
	}
	for _, read := range reads {
		if read.SelectedTags != nil {
			continue
		}
		t := trimmer{selected: selected, folded: folded}
		read.EachRecord(t.trim)
		if t.dropped {
			read.SelectedTags = selected
		}
	}
}

type trimmer struct {
	selected []string
	// folded holds the keys that policies name, in lower case, since a condition takes a tag in any.
	folded  map[string]bool
	dropped bool
}

func (t *trimmer) keeps(key string) bool {
	_, isSelected := slices.BinarySearch(t.selected, key)
	return isSelected || isAlwaysKept(key) || t.folded[strings.ToLower(key)]
}

func (t *trimmer) trim(_ snapshot.Kind, record snapshot.Record) {
	if plan, ok := record.(interface{ PieceLists() []*snapshot.Pieces }); ok {
		for _, list := range plan.PieceLists() {
			*list = slices.DeleteFunc(*list, func(piece snapshot.Piece) bool {
				tag, isTag := piece.(TagPiece)
				isDropped := isTag && !t.keeps(tag.Key)
				t.dropped = t.dropped || isDropped
				return isDropped
			})
		}
	}
	resource, ok := record.(Record)
	if !ok {
		return
	}
	tags := resource.Common().Tags
	for key, value := range tags {
		if t.keeps(key) {
			continue
		}
		t.dropped = true
		switch {
		case !MarksTerraform(key, value):
			delete(tags, key)
		case !strings.EqualFold(value, "terraform") && !strings.EqualFold(value, "opentofu"):
			tags[key] = "true" // the key is the mark
		}
	}
}
