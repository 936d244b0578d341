// Package images tells from an AMI's name which bootstrapper and kubelet it holds.
package images

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Family is a line of node images.
type Family string

// The values of Family, as findings name them.
const (
	AL2          Family = "Amazon Linux 2"
	AL2023       Family = "Amazon Linux 2023"
	Ubuntu       Family = "Ubuntu"
	Bottlerocket Family = "Bottlerocket"
	Windows      Family = "Windows"
)

// Bootstrapper returns the one that the family's images have.
func (f Family) Bootstrapper() machine.Bootstrapper {
	return map[Family]machine.Bootstrapper{
		AL2: machine.BootstrapScript, Ubuntu: machine.BootstrapScript, AL2023: machine.Nodeadm,
		Bottlerocket: machine.Bottlerocket, Windows: machine.WindowsScript,
	}[f]
}

// An Image is an AMI that was made for EKS.
type Image struct {
	Family Family
	// Label is its name, or what stands for it.
	Label string
	// Minor is the kubelet's minor version, or 0. Built is a date of the form 20240131, or "".
	Minor int
	Built string
	// Private is set for a build or a copy of someone's own, which may start the kubelet by itself.
	Private bool
}

// Before reports whether the image is known to have been built before the date.
func (i Image) Before(date string) bool { return i.Built != "" && i.Built < date }

// A name has to match whole: a suffix such as -hardened marks an image that may work otherwise.
var families = []struct {
	family Family
	name   *regexp.Regexp
}{
	{
		AL2023,
		regexp.MustCompile(
			`^amazon-eks-node-al2023-[\w-]+-1\.\d+-v\d{8}$|^/aws/service/eks/optimized-ami/1\.\d+/amazon-linux-2023/`),
	},
	{
		AL2,
		regexp.MustCompile(
			`^amazon-eks-(?:gpu-|arm64-)?node-1\.\d+-v\d{8}$|^/aws/service/eks/optimized-ami/1\.\d+/amazon-linux-2(?:-\w+)?/`),
	},
	{Ubuntu, regexp.MustCompile(`^ubuntu-eks[\w-]*/k8s_1\.\d+/images/.*-\d{8}(?:\.\d+)?$|^/aws/service/canonical/ubuntu/eks`)},
	{
		Bottlerocket,
		regexp.MustCompile(`^bottlerocket-aws-k8s-1\.\d+[\w-]*-v[\d.]+-[0-9a-f]+$|^/aws/service/bottlerocket/aws-k8s-`),
	},
	{
		Windows,
		regexp.MustCompile(
			`^(?:/aws/service/ami-windows-latest/)?Windows_Server-\w+-English-\w+-EKS_Optimized-1\.\d+(?:-[\d.]+|/image_id)$`),
	},
}

var (
	minorInName = regexp.MustCompile(`[-_/]1\.(\d\d)\b`)
	dateInName  = regexp.MustCompile(`(20\d\d)\.?(\d\d)\.?(\d\d)(?:\.\d+)?$`)
)

// Of returns the image with the id, or behind a reference to a public SSM parameter.
func Of(s *snapshot.Snapshot, id string) fact.Fact[Image] {
	if name, isParameter := strings.CutPrefix(id, "resolve:ssm:"); isParameter {
		return byName(name, false, fact.Origin{Source: "the launch template"})
	}
	described, ok := aws.Images.Find(s, id)
	if !ok {
		return fact.Unknown[Image](aws.Images.GapForMore(s))
	}
	return byName(described.Name, described.Private, described.From)
}

// OfClass returns those that an EC2NodeClass selects. There are none where it leaves the choice to Karpenter.
func OfClass(s *snapshot.Snapshot, class *kube.NodeClass) (all []fact.Fact[Image]) {
	own, gap := class.Images.Fact(class.From).Unpack()
	if gap != nil {
		return []fact.Fact[Image]{fact.Unknown[Image](gap)}
	}
	names := own.Selected
	if len(names) == 0 {
		names = own.Terms
	}
	return xslices.Map(names, func(name string) fact.Fact[Image] {
		if strings.HasPrefix(name, "ami-") {
			return Of(s, name)
		}
		return byName(name, false, class.From)
	})
}

func byName(name string, isPrivate bool, from fact.Origin) fact.Fact[Image] {
	image := Image{Private: isPrivate}
	for _, f := range families {
		if f.name.MatchString(name) {
			image.Family, image.Label = f.family, name
			if match := minorInName.FindStringSubmatch(name); match != nil {
				image.Minor, _ = strconv.Atoi(match[1])
			}
			if match := dateInName.FindStringSubmatch(name); match != nil {
				image.Built = strings.Join(match[1:], "")
			}
			return fact.Known(image, from)
		}
	}
	return fact.Unknown[Image](machine.Machines.Need("the bootstrapper of an AMI that is none of those made for EKS"))
}

// Named returns the family that a node group's amiType, Karpenter's amiFamily or a Node's osImage names, or "".
func Named(text string) Family {
	text = strings.ReplaceAll(strings.ToLower(text), "amazon linux ", "al")
	for _, f := range []struct {
		prefix string
		family Family
	}{{"al2023", AL2023}, {"al2", AL2}, {"ubuntu", Ubuntu}, {"bottlerocket", Bottlerocket}, {"windows", Windows}} {
		if strings.HasPrefix(text, f.prefix) {
			return f.family
		}
	}
	return ""
}
