// Package nodename works out what a machine is called by EC2, by its kubelet, by kube-proxy and by the authenticator.
package nodename

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/model/releases"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{hosts.Needs, aws.VPCs, aws.DHCPOptions}

// A Scheme is a rule by which a machine gets its name. Its text is how findings speak of it.
type Scheme string

// The values of Scheme. A name that is spelt out has none.
const (
	PrivateDNS Scheme = "its private DNS name"
	InstanceID Scheme = "its instance id"
	OSHostname Scheme = "its host name"
)

// A Name is what one component calls a machine.
type Name struct {
	// Text is in lower case, as the kubelet and kube-proxy make it. It is "" where only the scheme is known.
	Text   string
	Scheme Scheme
	// Place is how evidence speaks of where it comes from.
	Place string
}

func (n Name) String() string { return cmp.Or(n.Text, string(n.Scheme)) }

func named(text, place string, scheme Scheme, from fact.Origin) fact.Fact[Name] {
	return fact.Known(Name{strings.ToLower(strings.TrimSpace(text)), scheme, place}, from)
}

func fromSetting(setting machine.Setting, place string) fact.Fact[Name] {
	if gap := setting.Fact("the value of " + place).Gap(); gap != nil {
		return fact.Unknown[Name](gap)
	}
	return named(setting.Value, place, "", setting.From)
}

// By returns the name that a scheme gives a host. Its text is filled in where the input tells it.
func By(s *snapshot.Snapshot, h *hosts.Host, scheme Scheme, place string, from fact.Origin) fact.Fact[Name] {
	switch {
	case scheme == InstanceID:
		return named(h.InstanceID(), place, scheme, from)
	case scheme == OSHostname:
		return Hostname(s, h, place)
	case h.Instance != nil:
		return named(h.Instance.PrivateDNSName, place, scheme, from)
	}
	return named("", place, scheme, from)
}

// Kubelet returns the name under which the kubelet registers, or will at its next start.
func Kubelet(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[Name] {
	name := fact.Unknown[Name](machine.Machines.Gap())
	if h.Files != nil {
		name = fromCommand(s, h)
	}
	logged, isLogged := h.Setting(machine.LoggedName)
	switch own, isKnown := name.Get(); {
	case isKnown && own.Text != "":
		return name
	case h.Node != nil:
		return named(h.Node.Name, "Node", "", h.Node.From)
	case isLogged:
		return fromSetting(logged, string(machine.LoggedName))
	case name.IsKnown():
		return name
	}
	return fromBootstrap(s, h)
}

func fromCommand(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[Name] {
	command, gap := kubelet.Command(h.Files).Unpack()
	if gap != nil {
		return fact.Unknown[Name](gap)
	}
	if provider, _ := command.Last("cloud-provider"); provider.Value == "aws" {
		return By(s, h, PrivateDNS, "kubelet --cloud-provider=aws", provider.From) // the in-tree provider ignores the override
	}
	if override, _ := command.Last("hostname-override"); override.Value != "" || override.Computed {
		return fromSetting(override, "kubelet --hostname-override")
	}
	if host, ok := h.Hostname(); ok {
		return named(host.Value, "the kubelet's host name", OSHostname, host.From)
	}
	return fact.Unknown[Name](hostnameGap)
}

// The first builds that ask EC2 for the private DNS name. Earlier ones leave the kubelet with the host name.
const (
	scriptAsksEC2  = "20230419"
	nodeadmAsksEC2 = "20240312"
	lastInTree     = 25
)

func fromBootstrap(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[Name] {
	found := h.Bootstrap()
	b, ok := found.Get()
	if !ok {
		return fact.Unknown[Name](found.Gap())
	}
	image, place := h.Image.Or(images.Image{}), "name that "+string(cmp.Or(b.By, "the bootstrap"))+" gives"
	override, overridden := b.KubeletFlags.Last("hostname-override")
	provider, _ := b.KubeletFlags.Last("cloud-provider")
	mayBeInTree := b.By != machine.Bottlerocket && provider.Value != "external"
	switch isNewer := releases.KubeletAtLeast(s, h, lastInTree+1); {
	case mayBeInTree && isNewer.IsAbsent():
		return By(s, h, PrivateDNS, place, b.From)
	case mayBeInTree && overridden && !isNewer.IsKnown():
		return fact.Unknown[Name](isNewer.Gap())
	case overridden:
		return fromSetting(override, "kubelet --hostname-override")
	case b.KubeletFlags.Open || b.Open:
		return fact.Unknown[Name](hosts.Unseen("works out the kubelet's flags at boot"))
	case b.Settings.Has(machine.NodeName):
		return fromSetting(b.Settings[machine.NodeName], "hostname-override")
	case b.Settings.Text(machine.NameByInstanceID) == "true":
		return By(s, h, InstanceID, place, b.Settings[machine.NameByInstanceID].From)
	case (image.Family == images.AL2 && image.Before(scriptAsksEC2)) ||
		(image.Family == images.AL2023 && image.Before(nodeadmAsksEC2)):
		return By(s, h, OSHostname, place, b.From)
	case b.By == machine.BootstrapScript && mayKeepHostname(s, h):
		return fact.Unknown[Name](h.Image.Gap())
	}
	return By(s, h, PrivateDNS, place, b.From)
}

// mayKeepHostname reports whether an AMI that was not read may be from before scriptAsksEC2, where that would matter.
func mayKeepHostname(s *snapshot.Snapshot, h *hosts.Host) bool {
	const firstBuiltLater = 27
	return !h.Image.IsKnown() && !hasEC2sDomain(s) && !releases.KubeletAtLeast(s, h, firstBuiltLater).IsKnown()
}

// Granted returns the name in a mapping's user name, as aws-iam-authenticator expands it. It is absent for a user that is no
// node.
func Granted(s *snapshot.Snapshot, h *hosts.Host, username string, from fact.Origin) fact.Fact[Name] {
	const place = "name that the role's mapping grants"
	switch name, isNode := strings.CutPrefix(username, "system:node:"); {
	case !isNode:
		return fact.Absent[Name](from)
	case name == "{{EC2PrivateDNSName}}":
		return By(s, h, PrivateDNS, place, from)
	case name == "{{SessionName}}" || name == "{{SessionNameRaw}}":
		return By(s, h, InstanceID, place, from)
	case strings.Contains(name, "{{SessionName}}") && h.InstanceID() != "":
		return named(strings.ReplaceAll(name, "{{SessionName}}", h.InstanceID()), place, "", from)
	case strings.Contains(name, "{{") && h.Instance != nil && h.Instance.PrivateDNSName != "":
		return named(strings.ReplaceAll(name, "{{EC2PrivateDNSName}}", h.Instance.PrivateDNSName), place, "", from)
	default:
		return named(name, place, "", from)
	}
}

// Same reports whether two names will be equal. It is unknown if that takes a name that was not read.
func Same(s *snapshot.Snapshot, a, b Name) fact.Fact[bool] {
	if a.Text == "" {
		a, b = b, a
	}
	switch {
	case b.Text != "" && a.Text != b.Text:
		if gap := redact.Gap("a node's name", a.Text, b.Text); gap != nil {
			return fact.Unknown[bool](gap)
		}
		return fact.Of(false)
	case b.Text != "":
		return fact.Of(true)
	case a.Text == "":
		return fact.Of(a.Scheme == b.Scheme)
	case !redact.Suspected(a.Text) && !b.Scheme.canGive(a.Text):
		return fact.Of(false)
	}
	return fact.Unknown[bool](aws.Instances.GapForMore(s))
}

func (scheme Scheme) canGive(name string) bool {
	if scheme == InstanceID {
		return strings.HasPrefix(name, "i-") && !strings.Contains(name, ".")
	}
	return IsPrivateDNSName(name)
}
