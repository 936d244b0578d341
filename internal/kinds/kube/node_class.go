package kube

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/parse/userdata"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// NodeClasses is the kind of EC2NodeClass objects.
var NodeClasses = define(Type{
	ID: "node-classes", Object: "EC2NodeClass",
}, version(convertNodeClass, "karpenter.k8s.aws/v1", "karpenter.k8s.aws/v1beta1"))

// A NodeClass is Karpenter's EC2NodeClass.
type NodeClass struct {
	Meta
	Selectors
	IMDS machine.Metadata `json:"IMDS"`
	// PublicAddress is nil if it is left to the subnet.
	PublicAddress *bool `json:"PublicAddress"`
	// Family is its amiFamily, or the one in its alias.
	Family string                      `json:"Family"`
	Images snapshot.Added[ClassImages] `json:"Images"`
	// Role and Profile are names, of which it has one.
	Role          string            `json:"Role"`
	Profile       string            `json:"Profile"`
	UserData      *machine.UserData `json:"UserData"`
	KubeletConfig machine.Settings  `json:"KubeletConfig"`

	Unmet snapshot.Added[Unmet] `json:"Unmet"`
	// Architectures holds those of the images in its status, as Kubernetes spells them.
	Architectures snapshot.Added[[]string] `json:"Architectures"`
	// Disks is empty if it leaves them to Karpenter.
	Disks snapshot.Added[[]machine.Disk] `json:"Disks"`
	// Tags are what Karpenter adds to all that it makes for the class. Their values are cut.
	Tags snapshot.Added[map[string]string] `json:"Tags"`
}

// ClassImages are the AMIs of an EC2NodeClass that has no alias. With one, Karpenter picks images that suit the family.
type ClassImages struct {
	// Terms holds the id, the name or the SSM parameter of each term, or "" for one that goes by tags.
	Terms []string `json:"Terms"`
	// Selected holds the names in its status.
	Selected []string `json:"Selected"`
}

// Subject returns the class as findings name it.
func (c *NodeClass) Subject() subject.Ref { return NodeClasses.Ref(c.Name) }

// Type implements SelectingClass.
func (c *NodeClass) Type() *Type { return TypeOf(NodeClasses) }

// Selects implements SelectingClass.
func (c *NodeClass) Selects() fact.Fact[Selectors] { return fact.Known(c.Selectors, c.From) }

// SetSelectors implements SelectingClass.
func (c *NodeClass) SetSelectors(to Selectors) { c.Selectors = to }

type ec2NodeClass struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		selectorSpec
		AMIFamily string `json:"amiFamily"`
		AMITerms  []struct {
			Alias     string `json:"alias"`
			ID        string `json:"id"`
			Name      string `json:"name"`
			Parameter string `json:"ssmParameter"`
		} `json:"amiSelectorTerms"`
		Role            string            `json:"role"`
		InstanceProfile string            `json:"instanceProfile"`
		UserData        string            `json:"userData"`
		Kubelet         map[string]any    `json:"kubelet"`
		PublicAddress   *bool             `json:"associatePublicIPAddress"`
		Tags            map[string]string `json:"tags"`
		Devices         []struct {
			Name string `json:"deviceName"`
			EBS  *struct {
				Encrypted bool   `json:"encrypted"`
				Key       string `json:"kmsKeyID"`
			} `json:"ebs"`
		} `json:"blockDeviceMappings"`
		Metadata struct {
			Endpoint string `json:"httpEndpoint"`
			HopLimit int32  `json:"httpPutResponseHopLimit"`
			Tokens   string `json:"httpTokens"`
		} `json:"metadataOptions"`
	} `json:"spec"`
	Status struct {
		Images []struct {
			Name         string                           `json:"name"`
			Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
		} `json:"amis"`
		selectorStatus
	} `json:"status"`
}

func convertNodeClass(in *ec2NodeClass, meta Meta) *NodeClass {
	spec := &in.Spec
	class := &NodeClass{
		Meta:          meta,
		Family:        spec.AMIFamily,
		Selectors:     convertSelectors(spec.selectorSpec, in.Status.selectorStatus, meta),
		Role:          spec.Role,
		Profile:       spec.InstanceProfile,
		PublicAddress: spec.PublicAddress,
		UserData:      userdata.Embedded(spec.UserData, meta.From),
		KubeletConfig: config.Kubelet(spec.Kubelet, config.At(meta.From)),
		IMDS: machine.Metadata{
			HopLimit: spec.Metadata.HopLimit,
			Tokens:   spec.Metadata.Tokens,
			Disabled: spec.Metadata.Endpoint == "disabled",
		},
	}
	var images ClassImages
	for _, term := range spec.AMITerms {
		family, _, _ := strings.Cut(term.Alias, "@")
		class.Family = cmp.Or(class.Family, family)
		if term.Alias == "" {
			images.Terms = append(images.Terms, cmp.Or(term.ID, term.Name, term.Parameter))
		}
	}
	var architectures []string
	for _, image := range in.Status.Images {
		for _, r := range image.Requirements {
			if r.Key == corev1.LabelArchStable && !meta.Proposed {
				architectures = append(architectures, r.Values...)
			}
		}
		if len(images.Terms) > 0 && !meta.Proposed {
			images.Selected = append(images.Selected, image.Name)
		}
	}
	class.Images, class.Architectures = snapshot.Keep(images), snapshot.Keep(xslices.SortedSet(architectures))
	var disks []machine.Disk
	for _, device := range spec.Devices {
		if device.EBS != nil {
			disks = append(disks, machine.Disk{Device: device.Name, Encrypted: device.EBS.Encrypted, Key: device.EBS.Key})
		}
	}
	class.Disks, class.Tags = snapshot.Keep(disks), snapshot.Keep(withoutValues(spec.Tags))
	class.Unmet = unmetOf(in.Status.Conditions, meta)
	return class
}

// Inherit keeps the status, unless the selectors that it is derived from change.
func (c *NodeClass) Inherit(present snapshot.Record) {
	old := present.(*NodeClass)
	c.Meta.Inherit(old)
	own := c.Images.Fact(c.From).Or(ClassImages{}).Terms
	if was, ok := old.Images.Fact(old.From).Get(); ok && slices.Equal(own, was.Terms) && !slices.Contains(own, "") {
		c.Images, c.Architectures = old.Images, old.Architectures
	}
	c.Selectors = c.withStatusOf(old.Selectors)
}

// withoutValues keeps only the keys of tags, since a value can hold anything.
func withoutValues(tags map[string]string) map[string]string {
	for key := range tags {
		tags[key] = redact.Cut
	}
	return tags
}
